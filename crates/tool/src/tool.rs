//! One tool: checks its arguments, calls it, and tries again only where that is safe.

use std::time::Duration;

use serde_json::{Map, Value};
use tackroom_core::{Expr, Schema, Scope};

use crate::command::Command;
use crate::connection::Connection;
use crate::http::Http;
use crate::mcp::Mcp;
use crate::outcome::{Attempt, Fault};
use crate::{Call, Effect, Outcome, Purpose, Status};

/// The wait before the second attempt. It doubles after each.
const FIRST_WAIT: Duration = Duration::from_millis(200);

/// Someone is waiting for a reply, so a backend that asks for longer is given up on.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

const IN_DOUBT: &str =
    "It is not known whether this was done. Say neither that it was, nor that it was not.";

#[derive(Debug)]
pub struct Tool {
    pub(crate) transport: Transport,
    pub(crate) input: Option<Schema>,
    pub(crate) ok: Option<Expr>,
    /// Whether an action that may already have arrived can be sent again, with the same key.
    pub(crate) is_repeatable: bool,
    pub(crate) patience: Duration,
    pub(crate) attempts: u8,
}

#[derive(Debug)]
pub(crate) enum Transport {
    Http(Box<Http>),
    Mcp(Mcp),
    Command(Command),
}

impl Tool {
    /// The arguments that its URL cannot do without.
    pub fn needs(&self) -> impl Iterator<Item = &str> {
        self.connection().into_iter().flat_map(|connection| connection.address.fields())
    }

    /// Says where `arguments` do not fit its `input` schema.
    pub fn check(&self, arguments: &Map<String, Value>) -> Result<(), String> {
        self.input.as_ref().map_or(Ok(()), |schema| schema.check(&arguments.clone().into()))
    }

    /// Says which environment variable it lacks.
    pub fn ready(&self) -> Result<(), String> {
        self.connection().map_or(Ok(()), |connection| connection.ready().map(drop))
    }

    pub async fn call(&self, call: Call<'_>) -> Outcome {
        let mut in_doubt = matches!(call.purpose, Purpose::Act { again: true, .. });
        let mut wait = FIRST_WAIT;
        let mut attempts_left = self.attempts;
        loop {
            let Attempt { mut outcome, is_verdict, retry_after } =
                self.attempt(&call, in_doubt).await;
            attempts_left -= 1;
            // That this copy of a request did nothing says nothing about an earlier one.
            in_doubt = call.key().is_some()
                && match outcome.effect {
                    Effect::Done => false,
                    Effect::None => in_doubt && !is_verdict,
                    Effect::Unknown => true,
                };
            let pause = retry_after.unwrap_or_default().max(wait);
            if outcome.envelope.status == Status::RetryableError
                && (self.is_repeatable || !in_doubt)
                && attempts_left > 0
                && pause <= LONGEST_WAIT
            {
                tokio::time::sleep(pause).await;
                wait = LONGEST_WAIT.min(wait * 2);
                continue;
            }
            if in_doubt {
                outcome.effect = Effect::Unknown;
                outcome.envelope.agent_hint = Some(IN_DOUBT.to_owned());
            } else if outcome.effect == Effect::Unknown {
                outcome.effect = Effect::None;
            }
            return outcome;
        }
    }

    /// What a call would come to if the backend gave `answer`. Nothing is sent.
    pub fn rehearse(&self, call: &Call<'_>, answer: Outcome) -> Outcome {
        let address = self.connection().map(|connection| connection.address.filled(call));
        match (self.check(call.arguments).and(address.transpose()), &self.ok) {
            (Err(why), _) => Attempt::unfit(&why).outcome,
            (Ok(_), Some(ok)) if answer.effect == Effect::Done => {
                held_to(ok, answer.into()).outcome
            }
            (Ok(_), _) => answer,
        }
    }

    async fn attempt(&self, call: &Call<'_>, in_doubt: bool) -> Attempt {
        if in_doubt && !self.is_repeatable {
            let why = "an earlier call may have arrived, and the tool is not `idempotent`";
            return Fault::Interrupted.with(Effect::Unknown, why);
        }
        if let Err(why) = self.check(call.arguments) {
            return Attempt::unfit(&why);
        }
        let attempt = match &self.transport {
            Transport::Http(http) => http.send(call, self.patience, in_doubt).await,
            // Its future is so large that every call would pay for it.
            Transport::Mcp(mcp) => Box::pin(mcp.send(call, self.patience)).await,
            Transport::Command(command) => command.send(call, self.patience).await,
        };
        match &self.ok {
            Some(ok) if attempt.outcome.effect == Effect::Done => held_to(ok, attempt),
            _ => attempt,
        }
    }

    pub(crate) fn connection(&self) -> Option<&Connection> {
        match &self.transport {
            Transport::Http(http) => Some(&http.connection),
            Transport::Mcp(mcp) => mcp.connection(),
            Transport::Command(_) => None,
        }
    }
}

/// A seeming success, once the tool's `ok` condition has had its say.
fn held_to(ok: &Expr, attempt: Attempt) -> Attempt {
    let data = &attempt.outcome.envelope.data;
    match ok.test(&Scope::from_iter([("data".to_owned(), data.clone())])) {
        Ok(true) => attempt,
        Ok(false) => Fault::Refused
            .with(Effect::None, format!("`{}` is false of its answer\n{data}", ok.source())),
        Err(error) => {
            Fault::Failed.with(Effect::Unknown, format!("`ok` cannot be judged\n{error}\n{data}"))
        }
    }
}
