//! What an agent is asked, and how its attempt can end.

use std::path::Path;
use std::time::Duration;

use tackroom_core::{Activity, Globs, Reply, Schema};
use tackroom_host::Shell;
use tokio_util::sync::CancellationToken;

#[derive(Debug)]
pub struct Request<'a> {
    /// The task. It is only ever text.
    pub task: &'a str,
    /// Why the last attempt was sent back, if it was.
    pub feedback: Option<&'a str>,
    /// The conversation so far, as the agent reported it. An agent keeps no other state: this is
    /// how it continues after a failed check, an outage or a crash.
    pub history: &'a [Activity],
    /// True if this attempt had begun when an outage, a limit or a crash cut it short.
    pub interrupted: bool,
    pub output: Option<&'a Schema>,
    /// Where its commands run. A read-only shell means a read-only agent.
    pub shell: &'a Shell,
    /// A folder for files that it must be handed, made on first use. Its commands cannot write there.
    pub private: &'a Path,
    /// True in a trial: the user's own rules, skills, hooks and servers are left out, their login
    /// is kept, and the conversation is stored in `private`.
    pub isolated: bool,
    /// The project's test command.
    pub test: Option<&'a str>,
    /// Paths that it may not change, unless they are also `unprotected`.
    pub protected: &'a Globs,
    pub unprotected: &'a Globs,
    /// What it may still spend.
    pub budget_usd: Option<f64>,
    /// Once cancelled, the agent reports what it spent and returns within a few seconds.
    pub stop: &'a CancellationToken,
}

impl Request<'_> {
    /// What to say to an agent that holds the conversation so far, or to one that holds nothing.
    pub fn prompt(&self, remembers: bool) -> String {
        const GO_ON: &str = "Your work was interrupted. Look at the state of the files, and go on.";
        let news = self.feedback.into_iter().chain(self.interrupted.then_some(GO_ON));
        let task = (!remembers || news.clone().next().is_none()).then_some(self.task);
        task.into_iter().chain(news).collect::<Vec<_>>().join("\n\n")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// It had its turn. If it stopped short by its own fault, [`Reply::failure`] says how.
    Replied(Reply),
    /// A rate limit, quota, overload or lost connection. Worth waiting for; uses no attempt.
    Unavailable { reason: String, retry_after: Option<Duration> },
    /// A missing program, a bad key, a refused request. Waiting will not help.
    Broken { reason: String },
    /// [`Request::stop`] was cancelled, or [`Request::budget_usd`] ran out.
    Stopped,
}
