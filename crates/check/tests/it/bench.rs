//! A workspace to change, a trace to fill in, and checks to judge them by.

use std::future::ready;
use std::time::Duration;

use futures::FutureExt;
use serde_json::{Value, json};
use tackroom_check::{Check, CheckSpec, Evidence, Memo, Tests};
use tackroom_core::{
    Action, Activity, Diagnostics, Finding, Globs, Redactor, Schema, Source, Spanned, ToolCall,
    ToolResult, TreeId, Verdict, yaml,
};
use tackroom_host::Shell;
use tackroom_host::git::Desk;
use tackroom_testkit::{Repo, Scratch};

pub const SECRET: &str = "correct-horse-battery";

/// A scripted grader.
pub type Replies<'a> = dyn Fn(String, Schema) -> Result<Value, String> + Sync + 'a;

pub struct Bench {
    /// The workspace's files, as an agent would change them.
    pub files: Repo,
    pub shell: Shell,
    pub tests: Tests,
    pub trace: Vec<Activity>,
    pub answer: String,
    pub scope: Value,
    pub seconds: f64,
    pub inputs_key: &'static str,
    pub memo: Memo,
    desk: Desk,
    before: TreeId,
    _scratch: Scratch,
}

pub fn tests(command: &str, files: &[&str]) -> Tests {
    Tests { command: Some(command.to_owned()), files: Globs::new(files).unwrap() }
}

pub fn check(text: &str, tests: &Tests) -> Result<Check, Diagnostics> {
    let spec: Spanned<CheckSpec> = yaml::parse(&Source::new("flow.yaml", text))?;
    Check::new(&spec, tests)
}

impl Bench {
    pub async fn new(files: &[(&str, &str)]) -> Self {
        let scratch = Scratch::new();
        let workspace = Repo::new(&scratch, files).workspace(&scratch).await;
        Self {
            files: Repo::at(&scratch, workspace.dir()),
            shell: scratch.shell(workspace.dir()).with_timeout(Duration::from_secs(300)),
            tests: tests("sh test.sh", &["tests/**"]),
            trace: Vec::new(),
            answer: String::new(),
            scope: json!({}),
            seconds: 0.0,
            inputs_key: "inputs",
            memo: Memo::default(),
            before: workspace.snapshot().await.unwrap(),
            desk: workspace.into(),
            _scratch: scratch,
        }
    }

    /// Makes the files as they are now the `before` of what follows.
    pub async fn begin(&mut self) {
        self.before = self.desk.open().await.unwrap().snapshot().await.unwrap();
    }

    /// Undoes all changes, and empties the trace.
    pub async fn reset(&mut self) {
        self.desk.open().await.unwrap().restore(&self.before).await.unwrap();
        self.trace.clear();
    }

    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.files.read(path);
        assert!(text.contains(old), "{path} lacks {old:?}");
        self.files.write(path, &text.replacen(old, new, 1));
    }

    pub async fn judge(&self, text: &str) -> Finding {
        self.judge_by(&check(text, &self.tests).unwrap(), None).await
    }

    /// Also holds every check to leaving the files as it found them.
    pub async fn judge_by(&self, check: &Check, grader: Option<&Replies<'_>>) -> Finding {
        let after = self.desk.open().await.unwrap().snapshot().await.unwrap();
        let changes = self.desk.repository().changes(&self.before, &after).await.unwrap();
        let redactor = Redactor::new([SECRET]);
        let grader =
            grader.map(|grader| move |prompt, schema| ready(grader(prompt, schema)).boxed());
        let evidence = Evidence {
            desk: &self.desk,
            shell: &self.shell,
            before: &self.before,
            after: &after,
            changes: &changes,
            trace: &self.trace,
            task: "Mend the cart.",
            answer: &self.answer,
            scope: self.scope.as_object().unwrap(),
            seconds: self.seconds,
            redactor: &redactor,
            memo: &self.memo,
            inputs_key: self.inputs_key,
            grader: grader.as_ref().map(|grader| grader as _),
        };
        let finding = sendable(check.judge(&evidence)).await;
        assert_eq!(self.desk.open().await.unwrap().snapshot().await.unwrap(), after);
        finding
    }

    pub fn session(&mut self, agent: &str) {
        let agent = agent.to_owned();
        self.trace.push(Activity::Session { agent, version: None, model: None, id: None });
    }

    pub fn call(&mut self, name: &str, action: Option<Action>, ok: bool, output: &str) {
        let id = format!("call-{}", self.trace.len());
        let input = json!({ "subject": action.as_ref().map(Action::subject) });
        let call = ToolCall { id: id.clone(), name: name.to_owned(), input, action };
        let result = ToolResult { id, ok, malformed: false, output: output.to_owned() };
        self.trace.extend([Activity::ToolCall(call), Activity::ToolResult(result)]);
    }

    /// Records a shell command that succeeded, without running it.
    pub fn claim(&mut self, command: &str) {
        self.call("Bash", Some(Action::RunCommand { command: command.to_owned() }), true, "");
    }

    /// Runs a shell command, and records what it printed.
    pub fn run(&mut self, command: &str) {
        let output = self.files.sh(command);
        self.call("Bash", Some(Action::RunCommand { command: command.to_owned() }), true, &output);
    }
}

fn sendable<F: Future + Send>(future: F) -> F {
    future
}

pub trait Expect {
    fn is(&self, verdict: Verdict, log: &str) -> &Self;

    #[track_caller]
    fn passes(&self) -> &Self {
        self.is(Verdict::Pass, "")
    }

    #[track_caller]
    fn fails(&self, log: &str) -> &Self {
        self.is(Verdict::Fail, log)
    }

    #[track_caller]
    fn errs(&self, log: &str) -> &Self {
        self.is(Verdict::Error, log)
    }
}

impl Expect for Finding {
    #[track_caller]
    fn is(&self, verdict: Verdict, log: &str) -> &Self {
        let fits = self.verdict == verdict && self.log.contains(log);
        assert!(fits, "expected {verdict} with {log:?}, got {}:\n{}", self.verdict, self.log);
        self
    }
}
