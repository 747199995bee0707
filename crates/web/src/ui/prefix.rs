//! The random first segment under which a browser has the pages, and which alone gets the cookie.
//!
//! Pages know nothing of it. It is taken off a request here, and put into the answer's links.

use std::fmt::{self, Display};

use axum::body::to_bytes;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use axum::http::{HeaderValue, Uri};
use axum::response::Response;
use uuid::Uuid;

use super::{Problem, Result};

const MARK: &str = "/~";

/// How a link to one of our pages begins. Users' text cannot hold these, as its quotes are escaped.
const LINKS: [&str; 2] = ["href=\"", "action=\""];

pub(super) struct Prefix(String);

impl Prefix {
    pub(super) fn random() -> Self {
        Self(format!("{MARK}{:016x}", Uuid::new_v4().as_u64_pair().1))
    }

    /// The prefix that `uri` has, which may be that of an earlier start, and the page that it
    /// names. A slash at the end makes no other page.
    pub(super) fn split(uri: &Uri) -> Result<(&str, Uri)> {
        let path = uri.path();
        let length =
            path.strip_prefix(MARK).map(|it| MARK.len() + it.find('/').unwrap_or(it.len()));
        let (prefix, page) = path.split_at(length.unwrap_or(0));
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let page = format!("/{}{query}", page.trim_matches('/'));
        Ok((prefix, page.parse().map_err(Problem::invalid)?))
    }

    /// Makes a redirect or a page's links stay under the prefix. A file that is saved never gets it.
    pub(super) async fn apply(&self, response: Response) -> Result<Response> {
        let (mut head, body) = response.into_parts();
        let header = |name| head.headers.get(name).and_then(|it: &HeaderValue| it.to_str().ok());
        let is_page = header(CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/html"))
            && header(CONTENT_DISPOSITION).is_none();
        if let Some(onward) = header(LOCATION).map(|page| format!("{self}{page}")) {
            head.headers.insert(LOCATION, onward.parse().map_err(Problem::internal)?);
        }
        if !is_page {
            return Ok(Response::from_parts(head, body));
        }
        let page = to_bytes(body, usize::MAX).await.map_err(Problem::internal)?;
        let page = String::from_utf8(page.into()).map_err(Problem::internal)?;
        let page = LINKS
            .iter()
            .fold(page, |page, link| page.replace(&format!("{link}/"), &format!("{link}{self}/")));
        head.headers.remove(CONTENT_LENGTH);
        Ok(Response::from_parts(head, page.into()))
    }
}

impl Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_names_one_page_with_any_prefix_and_any_slash_at_its_end() {
        for (address, prefix, page) in [
            ("/", "", "/"),
            ("/~a", "/~a", "/"),
            ("/~a/?q=/", "/~a", "/?q=/"),
            ("/runs/", "", "/runs"),
            ("/~a/runs/last/?q=1", "/~a", "/runs/last?q=1"),
            ("/runs/~a", "", "/runs/~a"),
        ] {
            let uri = address.parse().unwrap();
            assert_eq!(Prefix::split(&uri).unwrap(), (prefix, page.parse().unwrap()), "{address}");
        }
    }
}
