//! What does one step's work. Every kind of agent takes a [`Request`], reports what it does to a
//! [`Sink`], and ends in an [`Outcome`]. None of them runs a check or decides what happens next.

mod builtin;
mod claude;
mod codex;
mod command;
mod detour;
mod headless;
mod idle;
mod request;
mod roster;
mod sink;
mod spec;

use std::path::Path;

use tackroom_host::{Environment, Host};
use tackroom_tape::Via;

pub use builtin::Builtin;
pub use claude::Claude;
pub use codex::Codex;
pub use command::CommandAgent;
pub use request::{Outcome, Request};
pub use roster::{Choice, NamedAgent, Roster};
pub use sink::{Signal, Sink};
pub use spec::{AgentSpec, Kind};

#[derive(Clone, Debug)]
pub enum Agent {
    Claude(Claude),
    Codex(Codex),
    Command(CommandAgent),
    Builtin(Builtin),
    /// Does nothing, which shows up a case that passes with no work done.
    Idle,
}

impl Agent {
    /// Says what would run, or why it cannot, without spending anything.
    pub async fn probe(&self, host: &Host) -> Result<String, String> {
        match self {
            Self::Claude(_) => claude::PROGRAM.probe(host).await,
            Self::Codex(_) => codex::PROGRAM.probe(host).await,
            Self::Command(agent) => agent.probe(host),
            Self::Builtin(agent) => agent.probe(),
            Self::Idle => Ok("an agent that does nothing".to_owned()),
        }
    }

    /// An error if its CLI says that nobody is logged in. No provider is asked whether a login works.
    pub async fn has_login(&self, host: &Host, dir: &Path) -> Result<(), String> {
        match self {
            Self::Claude(agent) => agent.has_login(host, dir).await,
            Self::Codex(agent) => agent.has_login(host, dir).await,
            Self::Command(_) | Self::Builtin(_) | Self::Idle => Ok(()),
        }
    }

    /// Like [`Agent::probe`], but starts no process, so that every run can afford to ask.
    pub fn available(&self, host: &Host) -> Result<(), String> {
        match self {
            Self::Claude(_) => claude::PROGRAM.find(host).map(drop),
            Self::Codex(_) => codex::PROGRAM.find(host).map(drop),
            Self::Command(agent) => agent.probe(host).map(drop),
            Self::Builtin(agent) => agent.probe().map(drop),
            Self::Idle => Ok(()),
        }
    }

    /// The npm package that it comes from and the version that is installed, by which CI pins it.
    pub async fn npm_release(&self, host: &Host) -> Result<Option<(&'static str, String)>, String> {
        match self {
            Self::Claude(_) => claude::PROGRAM.release(host).await.map(Some),
            Self::Codex(_) => codex::PROGRAM.release(host).await.map(Some),
            Self::Command(_) | Self::Builtin(_) | Self::Idle => Ok(None),
        }
    }

    /// From now on its model calls go through a gateway.
    fn reroute(&mut self, via: Via) {
        match self {
            Self::Claude(agent) => agent.via = Some(via),
            Self::Codex(agent) => agent.via = Some(via),
            Self::Command(agent) => agent.via = Some(via),
            Self::Builtin(agent) => agent.reroute(&via),
            Self::Idle => {}
        }
    }

    /// Says how its calls would be recorded in `dir`, or why they cannot be.
    pub fn recordable(&self, environment: &Environment, dir: &Path) -> Result<String, String> {
        match self {
            Self::Claude(_) => claude::recordable(environment, dir),
            Self::Codex(agent) => agent.recordable(environment, dir),
            Self::Command(_) => Ok("if it calls ANTHROPIC_BASE_URL or OPENAI_BASE_URL".to_owned()),
            Self::Builtin(_) | Self::Idle => Ok("with any model".to_owned()),
        }
    }

    /// Whether it can take its conversation up again, and so knows of the work it has done.
    pub fn remembers(&self) -> bool {
        !matches!(self, Self::Command(_) | Self::Idle)
    }

    /// False if it at most calls a model, so that [`Request::shell`]'s folder need not exist.
    pub fn needs_workspace(&self) -> bool {
        match self {
            Self::Builtin(agent) => agent.has_tools(),
            Self::Idle => false,
            Self::Claude(_) | Self::Codex(_) | Self::Command(_) => true,
        }
    }

    /// Whether its cost can be known. If not, says how to give it a price.
    pub fn priced(&self) -> Result<(), String> {
        match self {
            Self::Claude(_) | Self::Idle => Ok(()),
            Self::Codex(agent) => agent.priced(),
            Self::Command(agent) => agent.priced(),
            Self::Builtin(agent) => agent.priced(),
        }
    }

    /// One attempt. It records the [`Request::prompt`] as it sends it.
    pub async fn run(&self, request: &Request<'_>, sink: &Sink) -> Outcome {
        match self {
            Self::Claude(agent) => agent.run(request, sink).await,
            Self::Codex(agent) => agent.run(request, sink).await,
            Self::Command(agent) => agent.run(request, sink).await,
            Self::Builtin(agent) => agent.run(request, sink).await,
            Self::Idle => idle::run(request, sink).await,
        }
    }
}
