//! A place in a list that is ordered by a number and then by an id.

use std::fmt;
use std::str::FromStr;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// It stays good whatever is added or removed, the row that it came from too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub rank: i64,
    pub id: String,
}

/// As text that a URL or a command line can hold as it is.
impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = utf8_percent_encode(&self.id, NON_ALPHANUMERIC).to_string();
        write!(f, "{}.{}", self.rank, id.replace('%', "_"))
    }
}

impl FromStr for Cursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (rank, id) = text.split_once('.').ok_or(())?;
        let id =
            percent_decode_str(&id.replace('_', "%")).decode_utf8().map_err(drop)?.into_owned();
        Ok(Self { rank: rank.parse().map_err(drop)?, id })
    }
}
