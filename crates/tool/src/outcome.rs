//! What came of a call: the envelope that a model may see, and whether anything happened.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tackroom_core::text;

/// The most that a tool may answer.
pub(crate) const MAX_ANSWER_BYTES: usize = 1 << 20;

const MAX_DETAIL_BYTES: usize = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub envelope: Envelope,
    pub effect: Effect,
    /// The technical cause of a failure, for the trace and for operators. Never for a model or user.
    /// Its first line holds nothing that the backend or the user wrote.
    pub detail: String,
}

/// The one form of every tool's result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    pub status: Status,
    pub reason_code: Option<String>,
    pub agent_hint: Option<String>,
    #[serde(default)]
    pub data: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ToolStatus")]
pub enum Status {
    Ok,
    /// The same call may succeed later.
    RetryableError,
    FatalError,
}

/// What an action did to the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Done,
    /// It surely did not happen.
    None,
    /// It may have happened. Nobody may be told that it did, or that it did not.
    Unknown,
}

impl Envelope {
    /// The envelope that a backend wrote itself, if `answer` is one.
    pub(crate) fn within(answer: &Value) -> Option<Self> {
        let status = Status::deserialize(answer.get("status").filter(|it| it.is_string())?).ok()?;
        let line = |key, limit| Some(text::headline(answer.get(key)?.as_str()?, limit));
        let (reason_code, agent_hint) = (line("reasonCode", 80), line("agentHint", 300));
        let data = match answer.get("data") {
            Some(data) => data.clone(),
            // `{"status": "ok", "id": 7}` is everyday JSON, and its `id` is the result.
            None if status == Status::Ok => answer.clone(),
            None => Value::Null,
        };
        Some(Self { status, reason_code, agent_hint, data })
    }
}

impl Outcome {
    /// What a backend's JSON means: an envelope is taken at its word, and all else is `ok` data.
    pub fn answered(answer: Value) -> Self {
        let envelope = Envelope::within(&answer).unwrap_or(Envelope {
            status: Status::Ok,
            reason_code: None,
            agent_hint: None,
            data: answer,
        });
        let effect = if envelope.status == Status::Ok { Effect::Done } else { Effect::None };
        Self { envelope, effect, detail: String::new() }
    }
}

/// The failures that we name ourselves, since a backend's own error text is not for a model.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    InvalidArguments,
    Misconfigured,
    Unreachable,
    Timeout,
    ConnectionLost,
    Busy,
    ServerError,
    Unauthorized,
    NotFound,
    Conflict,
    Refused,
    TooLarge,
    Failed,
    Interrupted,
}

impl Fault {
    #[rustfmt::skip]
    fn envelope(self) -> Envelope {
        use Status::{FatalError as Fatal, RetryableError as Retryable};
        let (status, code, hint) = match self {
            Self::InvalidArguments => (Fatal, "invalid_arguments", "The service does not accept these details."),
            Self::Misconfigured => (Fatal, "misconfigured", "The service is not set up correctly."),
            Self::Unreachable => (Retryable, "unreachable", "The service cannot be reached right now."),
            Self::Timeout => (Retryable, "timeout", "The service did not answer in time."),
            Self::ConnectionLost => (Retryable, "connection_lost", "The service's answer did not arrive."),
            Self::Busy => (Retryable, "busy", "The service is busy right now."),
            Self::ServerError => (Retryable, "server_error", "The service has a problem right now."),
            Self::Unauthorized => (Fatal, "unauthorized", "The service does not allow this."),
            Self::NotFound => (Fatal, "not_found", "The service does not know this item."),
            Self::Conflict => (Fatal, "conflict", "This conflicts with what the service has on record."),
            Self::Refused => (Fatal, "refused", "The service refused this."),
            Self::TooLarge => (Fatal, "too_large", "The service's answer is too large."),
            Self::Failed => (Fatal, "failed", "The service reported a failure."),
            Self::Interrupted => (Fatal, "interrupted", "The request was interrupted."),
        };
        let (reason_code, agent_hint) = (Some(code.to_owned()), Some(hint.to_owned()));
        Envelope { status, reason_code, agent_hint, data: Value::Null }
    }

    /// An attempt that failed this way.
    pub(crate) fn with(self, effect: Effect, detail: impl AsRef<str>) -> Attempt {
        Attempt::from(Outcome { envelope: self.envelope(), effect, detail: String::new() })
            .because(detail)
    }
}

/// One try at a call.
#[derive(Debug)]
pub(crate) struct Attempt {
    pub(crate) outcome: Outcome,
    /// The backend itself turned down this very request, so no earlier copy of it took effect.
    pub(crate) is_verdict: bool,
    pub(crate) retry_after: Option<Duration>,
}

impl From<Outcome> for Attempt {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, is_verdict: false, retry_after: None }
    }
}

impl Attempt {
    /// A tool ran to its end and gave `answer`.
    pub(crate) fn answered(answer: Value) -> Self {
        let outcome = Outcome::answered(answer);
        Self { is_verdict: outcome.envelope.status == Status::FatalError, ..outcome.into() }
    }

    /// A tool that signalled failure may still say why, in an envelope.
    pub(crate) fn explained(answer: &Value) -> Option<Self> {
        Envelope::within(answer).filter(|envelope| envelope.status != Status::Ok)?;
        Some(Self::answered(answer.clone()))
    }

    /// The arguments were never sent.
    pub(crate) fn unfit(why: &str) -> Self {
        Fault::InvalidArguments
            .with(Effect::None, format!("the arguments do not fit its schema\n{why}"))
    }

    /// A tool succeeded, but with more than may be kept. An action is done all the same.
    pub(crate) fn oversized(is_action: bool) -> Self {
        let detail = format!("its answer is over the limit of {} MiB", MAX_ANSWER_BYTES >> 20);
        if is_action {
            Self::answered(Value::Null).because(detail)
        } else {
            Fault::TooLarge.with(Effect::None, detail)
        }
    }

    pub(crate) fn because(mut self, detail: impl AsRef<str>) -> Self {
        self.outcome.detail = text::clip(detail.as_ref().trim(), MAX_DETAIL_BYTES).into_owned();
        self
    }
}

/// JSON if it is that, and else the text itself.
pub(crate) fn read_answer(text: &str) -> Value {
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Value::Null,
        text => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    }
}
