//! Tells an outage from a fault, by what codex said when its turn failed.

use serde_json::Value;

use super::rollout::Facts;
use crate::Outcome;
use crate::headless::{fell_short, is_transient, quote, status_after};

/// Failures that may pass: by codex's name for them, and by how it begins their message.
const OUTAGES: [&str; 8] = [
    "http_connection_failed",
    "internal_server_error",
    "rate_limit_exceeded",
    "response_stream_connection_failed",
    "response_stream_disconnected",
    "response_too_many_failed_attempts",
    "server_overloaded",
    "usage_limit_exceeded",
];
const OUTAGE_MESSAGES: [&str; 7] = [
    "Connection failed",
    "Quota exceeded",
    "Reconnecting...",
    "We’re currently experiencing high demand",
    "You’ve hit your usage limit",
    "rate limit exceeded",
    "stream disconnected before completion",
];
const OUT_OF_ROOM_MESSAGES: [&str; 2] =
    ["Codex ran out of room", "Incomplete response returned, reason: max_output_tokens"];

/// Whether `message` announces a retry, after a wait that codex does not state and that may be
/// long. It skips the first notice for a WebSocket, whose few retries end in a fallback to HTTP.
pub(super) fn starts_waiting(message: &str) -> bool {
    message.strip_prefix("Reconnecting... ").is_some_and(|rest| {
        rest.starts_with("1/") || rest.starts_with("waiting") || status(rest) == Some(429)
    })
}

pub(super) fn classify(message: &str, facts: &Facts) -> Outcome {
    let (kind, details) = match &facts.error {
        Value::Object(error) => error.iter().next().map(|(kind, it)| (kind.as_str(), it)).unzip(),
        other => (other.as_str(), None),
    };
    let kind = kind.unwrap_or_default();
    let status = details.and_then(|it| it["http_status_code"].as_u64()).or_else(|| status(message));
    let begins = |openings: &[&str]| openings.iter().any(|opening| message.starts_with(opening));
    let reason = format!("codex: {}", quote(message));

    if kind == "context_window_exceeded" || begins(&OUT_OF_ROOM_MESSAGES) {
        return fell_short(&reason);
    }
    if status.map_or(OUTAGES.contains(&kind) || begins(&OUTAGE_MESSAGES), is_transient) {
        return Outcome::Unavailable { reason, retry_after: facts.resets_in };
    }
    let advice = match (kind, status) {
        ("unauthorized", _) | (_, Some(401 | 403)) => "run `codex login`, or check its API key",
        ("model_not_found", _) => "check the agent's `model`",
        _ => "check the agent's `model` and `args`, and codex's config.toml",
    };
    Outcome::Broken { reason: format!("{reason} ({advice})") }
}

fn status(message: &str) -> Option<u64> {
    status_after("unexpected status ", message).or_else(|| status_after("last status: ", message))
}
