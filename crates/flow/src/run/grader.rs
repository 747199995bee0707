//! The model behind `judge` checks: one call to an agent without tools.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tackroom_agent::{NamedAgent, Outcome, Request, Signal, Sink};
use tackroom_core::{Activity, Globs, Reply, Schema, Spend};
use tackroom_host::Shell;
use tokio_util::sync::CancellationToken;

pub(super) struct Consultation<'a> {
    agent: &'a NamedAgent,
    shell: &'a Shell,
    private: &'a Path,
    timeout: Duration,
    isolated: bool,
    aftermath: Mutex<Aftermath>,
}

/// What the run must know of a call, beside the answer that the check got.
#[derive(Debug, Default)]
pub(super) struct Aftermath {
    pub(super) spent: Vec<Spend>,
    /// Why the provider was unavailable, and when to try again.
    pub(super) outage: Option<(String, Option<Duration>)>,
}

impl<'a> Consultation<'a> {
    pub(super) fn new(
        agent: &'a NamedAgent,
        shell: &'a Shell,
        private: &'a Path,
        timeout: Duration,
        isolated: bool,
    ) -> Self {
        Self { agent, shell, private, timeout, isolated, aftermath: Mutex::default() }
    }

    pub(super) async fn ask(&self, prompt: String, schema: Schema) -> Result<Value, String> {
        let request = Request {
            task: &prompt,
            feedback: None,
            history: &[],
            interrupted: false,
            output: Some(&schema),
            shell: &self.shell.read_only(),
            private: self.private,
            isolated: self.isolated,
            test: None,
            protected: &Globs::default(),
            unprotected: &Globs::default(),
            budget_usd: None,
            stop: &CancellationToken::new(),
        };
        let (sink, mut signals) = Sink::new();
        let call = async move {
            tokio::time::timeout(self.timeout, self.agent.run(&request, &sink)).await
        };
        let tally = async {
            while let Some(signal) = signals.recv().await {
                if let Signal::Did(Activity::Spent(spend)) = signal {
                    self.aftermath().spent.push(spend);
                }
            }
        };
        match tokio::join!(call, tally).0 {
            Ok(Outcome::Replied(Reply { output: Some(output), failure: None, .. })) => Ok(output),
            Ok(Outcome::Replied(reply)) => {
                Err(reply.failure.unwrap_or_else(|| "its reply held no verdict".to_owned()))
            }
            Ok(Outcome::Broken { reason }) => Err(reason),
            Ok(Outcome::Unavailable { reason, retry_after }) => {
                self.aftermath().outage = Some((reason.clone(), retry_after));
                Err(reason)
            }
            Ok(Outcome::Stopped) | Err(_) => {
                Err(format!("it gave no answer in {} seconds", self.timeout.as_secs()))
            }
        }
    }

    pub(super) fn aftermath(&self) -> std::sync::MutexGuard<'_, Aftermath> {
        self.aftermath.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
