//! A workspace with `claude` or `codex` set up in it: the real one on a loopback model, or a stub.

use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::Value;
use tackroom_agent::{Agent, Outcome};
use tackroom_core::{Action, Activity, Cost, Schema, ToolResult, Usage};
use tackroom_host::{Environment, Host, Sandbox, Shell, Site};
use tackroom_testkit::{Provider, Reply, Repo, Scratch};

use crate::bench::{self, Visit};

/// Far less than either CLI would spend in its own retries.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Rig {
    pub(crate) provider: Provider,
    pub(crate) repo: Repo,
    pub(crate) environment: Environment,
    pub(crate) agent: Agent,
    pub(crate) visit: Visit,
    pub(crate) scratch: Scratch,
}

impl Rig {
    /// `spec` is what stands between the braces of the agent's YAML.
    pub(crate) fn new(spec: &str, replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::on(spec, Provider::scripted(replies))
    }

    pub(crate) fn on(spec: &str, provider: Provider) -> Self {
        let scratch = Scratch::new();
        let repo = Repo::new(&scratch, &[("notes.txt", "the content of notes\n")]);
        let environment = provider.configure(&scratch, scratch.environment());
        let agent = bench::agent(&scratch, &format!("{{ {spec} }}"), "{}");
        let shell = shell(&scratch, &environment, repo.path(), &Sandbox::default());
        let mut visit = Visit::new(&scratch, shell, "Do the task");
        visit.private = scratch.state().join("a run/agent");
        std::fs::create_dir_all(&visit.private).unwrap();
        Self { provider, repo, environment, agent, visit, scratch }
    }

    pub(crate) fn set_environment(&mut self, change: impl FnOnce(Environment) -> Environment) {
        self.environment = change(self.environment.clone());
        self.set_sandbox(&Sandbox::default());
    }

    pub(crate) fn set_sandbox(&mut self, sandbox: &Sandbox) {
        self.visit.shell = shell(&self.scratch, &self.environment, self.repo.path(), sandbox);
    }

    pub(crate) fn require(&mut self, schema: Value) {
        self.visit.output = Some(Schema::new(schema).unwrap());
    }

    /// Puts first on PATH a program that saves its arguments and input, and prints `events`.
    pub(crate) fn stub(&mut self, name: &str, events: &[Value]) {
        let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
        std::fs::write(self.scratch.home().join("events"), format!("not JSON\n{lines}")).unwrap();
        self.stub_script(name, r#"echo "$@" > ~/arguments; cat > ~/input; cat ~/events"#);
    }

    pub(crate) fn stub_script(&mut self, name: &str, script: &str) {
        let bin = self.scratch.path().join("bin");
        self.write_program(&bin.join(name), script);
        let path = format!("{}:{}", bin.display(), self.environment.get("PATH").unwrap());
        self.set_environment(|environment| environment.with("PATH", path));
    }

    /// Another process writes it. While this one has a file open for writing, a child that another
    /// test forks has it open too, and it cannot be executed.
    pub(crate) fn write_program(&self, path: &Path, script: &str) {
        let draft = self.scratch.path().join("draft");
        write(&draft, &format!("#!/bin/sh\n{script}\n"));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        self.repo.sh(&format!("install -m 755 {draft:?} {path:?}"));
    }

    /// What the stub saved as `arguments` or `input`.
    pub(crate) fn stub_got(&self, what: &str) -> String {
        std::fs::read_to_string(self.scratch.home().join(what)).unwrap()
    }

    pub(crate) async fn attempt(&mut self, feedback: Option<&str>) -> Outcome {
        tokio::time::timeout(PATIENCE, self.visit.attempt(&self.agent, feedback)).await.unwrap()
    }

    /// An attempt that must end in an answer.
    pub(crate) async fn answer(&mut self, feedback: Option<&str>) -> tackroom_core::Reply {
        match self.attempt(feedback).await {
            Outcome::Replied(reply) if reply.failure.is_none() => reply,
            other => panic!("{other:?} after {:#?}", self.visit.trace),
        }
    }

    /// An attempt that is stopped, or else dropped as by a crash, once the model has had `requests`.
    pub(crate) async fn cut_short(&mut self, requests: usize, gently: bool) -> Option<Outcome> {
        let (provider, stop) = (&self.provider, self.visit.stop.clone());
        // What is dropped cannot report afterwards, so it is given the time to do so first.
        let due = if gently { 0 } else { requests as u64 * Reply::USAGE.output };
        let reported = self.visit.reported.clone();
        let cut = async {
            let ready = async {
                while provider.requests().len() < requests || reported.load(Ordering::Relaxed) < due
                {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
            };
            tokio::time::timeout(PATIENCE, ready).await.unwrap();
            // The CLIs write their transcripts a moment after the fact.
            tokio::time::sleep(Duration::from_secs(1)).await;
            if gently {
                stop.cancel();
                tokio::time::sleep(PATIENCE).await;
            }
        };
        let outcome = tokio::select! {
            outcome = self.visit.attempt(&self.agent, None) => Some(outcome),
            () = cut => None,
        };
        self.visit.shell.settled().await;
        (self.visit.stop, self.visit.interrupted) = (Default::default(), true);
        outcome
    }

    /// The text of the model's latest request.
    pub(crate) fn asked(&self) -> String {
        self.provider.requests().last().unwrap().text()
    }

    pub(crate) fn sessions(&self) -> Vec<String> {
        self.each(|activity| match activity {
            Activity::Session { id, .. } => id.clone(),
            _ => None,
        })
    }

    pub(crate) fn prompts(&self) -> Vec<String> {
        self.each(|activity| match activity {
            Activity::Prompt { text } => Some(text.clone()),
            _ => None,
        })
    }

    pub(crate) fn actions(&self) -> Vec<Action> {
        self.each(|activity| match activity {
            Activity::ToolCall(call) => call.action.clone(),
            _ => None,
        })
    }

    pub(crate) fn results(&self) -> Vec<ToolResult> {
        self.each(|activity| match activity {
            Activity::ToolResult(result) => Some(result.clone()),
            _ => None,
        })
    }

    /// All that tools told the model.
    pub(crate) fn shown(&self) -> String {
        self.results().into_iter().map(|result| result.output + "\n").collect()
    }

    /// Model calls, tokens, and their cost to a millionth of a dollar.
    pub(crate) fn spent(&self) -> (u32, Usage, Cost) {
        let (mut calls, mut usage, mut cost) = (0, Usage::default(), Cost::ZERO);
        for activity in &self.visit.trace {
            if let Activity::Spent(spend) = activity {
                calls += spend.calls;
                usage += spend.usage;
                cost += spend.cost;
            }
        }
        if let Cost::Known(usd) | Cost::Estimate(usd) = &mut cost {
            *usd = (*usd * 1e6).round() / 1e6;
        }
        (calls, usage, cost)
    }

    pub(crate) fn each<T>(&self, pick: impl Fn(&Activity) -> Option<T>) -> Vec<T> {
        self.visit.trace.iter().filter_map(pick).collect()
    }
}

/// The state folder has a space in its name, as it has on macOS.
fn shell(
    scratch: &Scratch,
    environment: &Environment,
    workspace: &Path,
    sandbox: &Sandbox,
) -> Shell {
    let host = Host::new(environment.clone(), std::env::current_exe().unwrap());
    let (checkout, state) = (scratch.path().join("checkout"), scratch.state());
    let sandbox = Sandbox::probe().map_or(&Sandbox::Off, |_| sandbox);
    let scratch = &state.join("a run/scratch");
    Shell::new(&host, Site { workspace, checkout: &checkout, state: &state, scratch, sandbox })
        .unwrap()
}

pub(crate) fn write(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

pub(crate) fn tokens(input: u64, output: u64) -> Usage {
    Usage { input, output, ..Usage::default() }
}

pub(crate) fn running(command: &str) -> Action {
    Action::RunCommand { command: command.to_owned() }
}

/// The reason of an outcome that must be `Broken`.
pub(crate) fn broken(outcome: Outcome) -> String {
    let Outcome::Broken { reason } = outcome else { panic!("{outcome:?}") };
    reason
}

/// The wait of an outcome that must be `Unavailable`, in seconds.
pub(crate) fn unavailable(outcome: Outcome) -> Option<u64> {
    let Outcome::Unavailable { retry_after, .. } = outcome else { panic!("{outcome:?}") };
    retry_after.map(|wait| wait.as_secs())
}

/// The failure of an outcome that must be a reply with nothing else in it.
pub(crate) fn failure(outcome: Outcome) -> String {
    let Outcome::Replied(reply) = outcome else { panic!("{outcome:?}") };
    assert_eq!((reply.text.as_str(), &reply.output), ("", &None));
    reply.failure.unwrap()
}

/// What is wrong with an agent's YAML.
pub(crate) fn mistakes(spec: &str) -> String {
    let models = tackroom_model::Models::new([], Path::new("/"), &|_| None).unwrap();
    let spec = tackroom_core::yaml::parse(&tackroom_core::Source::new("agent.yaml", spec)).unwrap();
    Agent::new(&spec, &models).unwrap_err().to_string()
}
