//! What both CLIs' reports of an error are read by.

use std::time::Duration;

use serde_json::Value;
use tackroom_core::{Reply, text};

use crate::Outcome;

/// How much of a CLI's own words a reason quotes.
const QUOTED_BYTES: usize = 2000;

/// The agent stopped short by its own fault.
pub(crate) fn fell_short(why: &str) -> Outcome {
    Outcome::Replied(Reply { failure: Some(quote(why)), ..Reply::default() })
}

pub(crate) fn quote(words: &str) -> String {
    text::clip(words.trim(), QUOTED_BYTES).into_owned()
}

/// Whether a request that got this HTTP status may succeed later.
pub(crate) fn is_transient(status: u64) -> bool {
    matches!(status, 408 | 429 | 500..)
}

/// The HTTP status that follows `label` in a CLI's error message.
pub(crate) fn status_after(label: &str, message: &str) -> Option<u64> {
    message.split_once(label)?.1.get(..3)?.parse().ok()
}

/// How long it is until a Unix time, unless that has passed.
pub(crate) fn until(unix_seconds: &Value) -> Option<Duration> {
    let left = unix_seconds.as_i64()?.checked_sub(jiff::Timestamp::now().as_second())?;
    Some(Duration::from_secs(left.try_into().ok()?))
}
