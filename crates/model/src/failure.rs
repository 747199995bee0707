//! Why a model gave no answer, and whether waiting would help.

use std::error::Error as _;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::HeaderMap;
use serde_json::Value;
use tackroom_core::text;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// A rate limit, an overload, a server's error, or a lost connection.
    #[error("{reason}")]
    Unavailable { reason: String, retry_after: Option<Duration> },
    /// The question does not fit the context window. A shorter one may.
    #[error("{reason}")]
    Overflow { reason: String },
    /// A missing or bad key, or a request that the server refuses.
    #[error("{reason}")]
    Broken { reason: String },
}

/// The codes and fixed messages by which servers report an overflow: there is no status for it.
const OVERFLOW: [&str; 8] = [
    "context_length_exceeded",
    "exceed_context_size_error",
    "request_too_large",
    "prompt is too long",
    "exceed context limit",
    "maximum context length",
    "exceeds the context window",
    "exceeds the available context size",
];

/// Errors inside a stream that would have had a 4xx status before it.
const REFUSALS: [&str; 5] = [
    "invalid_request_error",
    "invalid_prompt",
    "authentication_error",
    "permission_error",
    "not_found_error",
];

const HUNG_UP: &str = "lost the connection to";

impl Failure {
    /// The server closed the connection, as one does with an idle one just as it is used again.
    pub fn is_hang_up(&self) -> bool {
        matches!(self, Self::Unavailable { reason, .. } if reason.starts_with(HUNG_UP))
    }

    pub(crate) fn lost(reason: String) -> Self {
        Self::Unavailable { reason, retry_after: None }
    }

    /// `key_hint` says what to do if the server refused the key.
    pub(crate) fn of(error: &genai::Error, server: &str, key_hint: &str) -> Self {
        use genai::Error::{ChatResponse, HttpError, StreamParse, WebStream};
        match error {
            HttpError { status, body, headers, .. } => {
                let status = status.as_u16();
                let reason = format!("{server} answered {status}: {}", message(body));
                let hopeless = headers.get("x-should-retry").is_some_and(|retry| retry == "false");
                match status {
                    408 | 429 | 500..
                        if !hopeless && (status == 429 || !names(body, &OVERFLOW)) =>
                    {
                        Self::Unavailable { reason, retry_after: retry_after(headers) }
                    }
                    401 | 403 => Self::Broken { reason: format!("{reason} ({key_hint})") },
                    404 | 300..=399 => {
                        Self::Broken { reason: format!("{reason} (check `base_url` and `name`)") }
                    }
                    _ if status == 413 || names(body, &OVERFLOW) => Self::Overflow { reason },
                    _ => Self::Broken { reason },
                }
            }
            ChatResponse { body, .. } => Self::in_stream(server, &body.to_string()),
            StreamParse { serde_error, .. } => Self::in_stream(server, &serde_error.to_string()),
            WebStream { error, .. } => match (error.downcast_ref(), error.downcast_ref()) {
                (Some(inner), _) => Self::of(inner, server, key_hint),
                (_, Some(inner)) => Self::in_transport(server, inner, key_hint),
                _ => Self::lost(format!("the reply from {server} broke off: {error}")),
            },
            other => Self::Broken { reason: format!("cannot ask {server}: {other}") },
        }
    }

    fn in_stream(server: &str, body: &str) -> Self {
        let reason = format!("{server} failed in mid-reply: {}", message(body));
        if names(body, &OVERFLOW) {
            Self::Overflow { reason }
        } else if names(body, &REFUSALS) {
            Self::Broken { reason }
        } else {
            Self::lost(reason)
        }
    }

    fn in_transport(server: &str, error: &reqwest::Error, key_hint: &str) -> Self {
        // The outer error only repeats the URL, which may hold a secret.
        let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
        let cause = cause.map_or_else(|| "no cause given".to_owned(), ToString::to_string);
        if error.is_builder() {
            Self::Broken { reason: format!("cannot make a request: {cause} ({key_hint})") }
        } else if error.is_connect() {
            Self::lost(format!("cannot connect to {server}: {cause}"))
        } else {
            Self::lost(format!("{HUNG_UP} {server}: {cause}"))
        }
    }
}

fn names(body: &str, marks: &[&str]) -> bool {
    marks.iter().any(|mark| body.contains(mark))
}

/// The server's own words, out of whichever envelope it uses.
fn message(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = ["/error/message", "/message", "/error", "/detail"];
    let said = places.iter().find_map(|place| json.pointer(place)?.as_str());
    text::headline(&said.unwrap_or(body).replace('\n', " "), 500)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let seconds = |name: &str| Duration::try_from_secs_f64(header(name)?.parse().ok()?).ok();
    let until_date = || {
        let date = DateTimeParser::new().parse_timestamp(header("retry-after")?).ok()?;
        Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    };
    let precise = seconds("retry-after-ms").map(|millis| millis / 1000);
    precise.or_else(|| seconds("retry-after")).or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_milliseconds_or_a_date() {
        let read = |name: &'static str, value: &str| {
            let mut headers = HeaderMap::new();
            headers.insert(name, value.parse().unwrap());
            retry_after(&headers)
        };
        assert_eq!(read("retry-after", "7"), Some(Duration::from_secs(7)));
        assert_eq!(read("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        assert_eq!(read("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert!(read("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT").unwrap().as_secs() > 3600);
        assert_eq!(read("retry-after", "-1"), None);
    }
}
