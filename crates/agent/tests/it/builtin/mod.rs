//! The `builtin` agent. Its model is always scripted: these tests prove plumbing, not skill.

mod apis;
mod formats;
mod harness;
mod limits;
mod output;
mod resume;
mod tools;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tackroom_agent::{Agent, Outcome};
use tackroom_core::{Activity, Reply, ToolResult};
use tackroom_testkit::{Provider, Scratch};

use crate::bench::{self, Visit};

const APIS: [&str; 3] = ["anthropic", "openai-responses", "openai-chat"];

/// A workspace and a visit to it.
struct Desk {
    visit: Visit,
    root: PathBuf,
    scratch: Scratch,
}

impl Desk {
    fn new(files: &[(&str, &str)]) -> Self {
        let scratch = Scratch::new();
        let root = scratch.path().join("workspace");
        fs::create_dir_all(&root).unwrap();
        let visit = Visit::new(&scratch, scratch.shell(&root), "Do the task.");
        let desk = Self { visit, root, scratch };
        files.iter().for_each(|(path, text)| desk.write(path, text));
        desk
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// An agent with more keys in its YAML, whose model is a script.
    fn scripted(&self, more: &str, replies: Value) -> Agent {
        fs::write(self.scratch.path().join("replies.yaml"), replies.to_string()).unwrap();
        let spec = format!("{{kind: builtin, model: m, {more}}}");
        bench::agent(&self.scratch, &spec, "m: {script: replies.yaml}")
    }

    /// An agent whose model is on loopback, with more keys for the agent and for the model.
    fn served(&self, api: &str, provider: &Provider, agent: &str, model: &str) -> Agent {
        let model = format!("m: {{api: {api}, base_url: '{}', name: n, {model}}}", provider.url());
        bench::agent(&self.scratch, &format!("{{kind: builtin, model: m, {agent}}}"), &model)
    }

    async fn attempt(&mut self, agent: &Agent) -> Outcome {
        self.visit.attempt(agent, None).await
    }

    /// The result of one call, in a new conversation.
    async fn call(&mut self, tool: &str, with: Value) -> ToolResult {
        self.visit.trace.clear();
        let agent = self.scripted("", json!([{"call": tool, "with": with}, {"say": "Done."}]));
        assert_eq!(replied(self.attempt(&agent).await).failure, None);
        self.results().remove(0)
    }

    fn results(&self) -> Vec<ToolResult> {
        let results = self.visit.trace.iter().filter_map(|activity| match activity {
            Activity::ToolResult(result) => Some(result.clone()),
            _ => None,
        });
        results.collect()
    }
}

#[track_caller]
fn replied(outcome: Outcome) -> Reply {
    match outcome {
        Outcome::Replied(reply) => reply,
        other => panic!("it did not reply: {other:?}"),
    }
}

#[track_caller]
fn assert_refused(result: &ToolResult, why: &str) {
    assert!(!result.ok && result.output.contains(why), "expected {why:?}: {result:?}");
}
