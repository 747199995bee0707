//! A repository, a home and a state folder to run the binary in, with nothing of the real machine's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tackroom_host::{Environment, Sandbox};
use tackroom_testkit::{Repo, Scratch};

/// Keeps each prompt in `$NOTES/prompt.N`, where `$N` counts the agent's calls. Calls may run side
/// by side, so each takes its number by creating that file.
const AGENT_PRELUDE: &str = r#"
N=$(($(ls "$NOTES" | grep -c '^prompt\.') + 1))
set -C
until true 2>/dev/null > "$NOTES/prompt.$N" || [ ! -e "$NOTES/prompt.$N" ]; do N=$((N + 1)); done
set +C
PROMPT=$NOTES/prompt.$N
cat > "$PROMPT"
"#;

pub(crate) struct World {
    pub(crate) repo: Repo,
    pub(crate) environment: Environment,
    pub(crate) scratch: Scratch,
}

impl World {
    /// `files` are committed. `$NOTES` is a folder outside the repository that commands may write.
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let scratch = Scratch::new();
        let notes = scratch.path().join("notes");
        fs::create_dir(&notes).unwrap();
        let environment =
            scratch.environment().with("TACKROOM_HOME", scratch.state()).with("NOTES", notes);
        Self { repo: Repo::new(&scratch, files), environment, scratch }
    }

    /// A project with one flow, `f`, whose default agent is a shell script.
    pub(crate) fn with_flow(flow: &str, agent: &str) -> Self {
        let world = Self::new(&[("README.md", "A project.\n")]);
        world.configure("");
        world.repo.write(".tackroom/flows/f.yaml", flow);
        world.agent(agent);
        world
    }

    /// Writes the settings: `more`, beside the script agent and leave to write notes.
    pub(crate) fn configure(&self, more: &str) {
        let agent = self.scratch.path().join("agent.sh");
        let sandbox = match Sandbox::probe() {
            Ok(_) => format!("{{ writable: [{:?}] }}", self.note_path("")),
            Err(_) => "off".to_owned(),
        };
        let agent = format!("agent: {{ kind: command, run: sh {} }}\n", agent.display());
        let agent = if more.lines().any(|line| line.starts_with("agent:")) { "" } else { &agent };
        self.repo.write(".tackroom/tackroom.yaml", &format!("{agent}sandbox: {sandbox}\n{more}\n"));
    }

    pub(crate) fn agent(&self, script: &str) {
        fs::write(self.scratch.path().join("agent.sh"), format!("{AGENT_PRELUDE}{script}\n"))
            .unwrap();
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<std::ffi::OsString>) {
        self.environment = self.environment.clone().with(name, value);
    }

    pub(crate) fn note_path(&self, name: &str) -> PathBuf {
        self.scratch.path().join("notes").join(name)
    }

    /// Empty if nothing wrote it.
    pub(crate) fn note(&self, name: &str) -> String {
        fs::read_to_string(self.note_path(name)).unwrap_or_default()
    }

    /// What the script agent was told, call by call.
    pub(crate) fn prompts(&self) -> Vec<String> {
        (1..)
            .map_while(|call| fs::read_to_string(self.note_path(&format!("prompt.{call}"))).ok())
            .collect()
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tackroom"));
        command.args(args).current_dir(self.repo.path()).env_clear().envs(self.environment.iter());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn start(&self, args: &[&str]) -> Child {
        self.command(args).arg("--json").spawn().unwrap()
    }

    /// Runs a command for people.
    pub(crate) fn say(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    /// Runs a command for scripts.
    pub(crate) fn ask(&self, args: &[&str]) -> Ran {
        self.start(args).wait_with_output().unwrap().into()
    }

    pub(crate) fn run(&self) -> Ran {
        self.ask(&["run", "f", "the task"])
    }

    pub(crate) fn resume(&self) -> Ran {
        self.ask(&["resume", "last"])
    }

    /// A file as the run's branch has it.
    pub(crate) fn on_branch(&self, ran: &Ran, path: &str) -> String {
        self.repo.git(&["show", &format!("{}:{path}", ran.text("branch"))])
    }

    /// The files that the run's branch changes.
    pub(crate) fn changed(&self, ran: &Ran) -> Vec<String> {
        let names = self.repo.git(&["diff", "--name-only", ran.text("base"), ran.text("branch")]);
        names.lines().map(str::to_owned).collect()
    }

    pub(crate) fn worktree(&self, ran: &Ran) -> Repo {
        Repo::at(&self.scratch, ran.text("worktree"))
    }

    pub(crate) fn wait_for_note(&self, name: &str) {
        wait_until(&format!("the note {name}"), || self.note_path(name).exists());
    }

    /// The processes that have this world's state folder in their environment.
    pub(crate) fn processes(&self) -> Vec<String> {
        let mark = format!("NOTES={}\0", self.scratch.path().join("notes").display());
        let read = |process: &Path, file| {
            String::from_utf8_lossy(&fs::read(process.join(file)).unwrap_or_default()).into_owned()
        };
        let processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        processes
            .filter(|process| read(process, "environ").contains(&mark))
            .map(|process| read(&process, "cmdline"))
            .collect()
    }
}

pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    /// Null unless stdout is exactly one JSON value.
    pub(crate) json: Value,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self {
            code: output.status.code(),
            json: serde_json::from_str(&stdout).unwrap_or_default(),
            stdout,
            stderr,
        }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn done(self) -> Self {
        self.ends(0, "done", "")
    }

    #[track_caller]
    pub(crate) fn blocked(self, reason: &str) -> Self {
        self.ends(1, "blocked", reason)
    }

    #[track_caller]
    pub(crate) fn errs(self, reason: &str) -> Self {
        self.ends(3, "error", reason)
    }

    #[track_caller]
    pub(crate) fn paused(self, reason: &str) -> Self {
        self.ends(4, "paused", reason)
    }

    #[track_caller]
    pub(crate) fn ends(self, code: i32, status: &str, reason: &str) -> Self {
        let ran = self.exits(code);
        assert_eq!(ran.text("status"), status, "{}", ran.stderr);
        assert_has(ran.text("reason"), reason);
        ran
    }

    #[track_caller]
    pub(crate) fn text(&self, field: &str) -> &str {
        self.json[field].as_str().unwrap_or_else(|| panic!("no `{field}` in {self:#?}"))
    }

    /// One field of each visit, as a JSON list.
    pub(crate) fn steps(&self, field: &str) -> Value {
        self.json["steps"].as_array().unwrap().iter().map(|step| step[field].clone()).collect()
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
