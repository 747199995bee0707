//! Workers, with the real Temporal and Postgres. Every agent and model is a script.

mod evals;
mod refusing;
mod runs;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tackroom_testkit::{Postgres, Repo, Temporal};

use crate::world::{Ran, World, wait_until};

/// For a script agent: `hold NAME` waits until the test lets go, and `log` names its worker.
const PRELUDE: &str = r#"
hold() { touch "$NOTES/$1.held"; until [ -e "$NOTES/$1.free" ]; do sleep 0.05; done; }
log() { echo "$1 ${WORKER:-here}" >> "$NOTES/log"; }
"#;

/// A world with a remote, a database and a task queue of its own.
struct Fleet {
    world: World,
    remote: Repo,
    address: String,
    queue: String,
}

/// A process that is killed when the test ends, and whose stderr can be read while it lives.
struct Process {
    child: Option<Child>,
    log: PathBuf,
}

impl Fleet {
    fn new(mut world: World) -> Self {
        let remote = world.scratch.path().join("remote.git");
        let url = remote.to_str().unwrap();
        world.repo.git(&["clone", "--quiet", "--bare", ".", url]);
        world.repo.git(&["remote", "add", "origin", url]);
        world.set("TACKROOM_DB", Postgres::new_database());
        let queue = format!("q{}", fastrand::u64(..));
        let address = Temporal::shared().address().to_owned();
        Self { remote: Repo::at(&world.scratch, remote), world, address, queue }
    }

    /// With the flow `f`, whose agent runs each step's prompt as a script.
    fn with_flow(flow: &str, settings: &str) -> Self {
        let world = World::with_flow(flow, &format!("{PRELUDE}. $PROMPT"));
        world.configure(settings);
        Self::new(world)
    }

    /// With cases whose prompts are scripts too.
    fn with_cases(cases: &[Value]) -> Self {
        Self::new(World::with_cases(cases, &format!("{PRELUDE}. $PROMPT")))
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.world.command(args);
        command.args(["--cluster", &self.address, "--queue", &self.queue]);
        command
    }

    /// It knows nothing of the checkout, and has a state folder of its own.
    fn worker_command(&self, name: &str, args: &[&str]) -> Command {
        let mut command = self.command(&[&["worker", "--name", name], args].concat());
        command.current_dir("/").env("WORKER", name).env("TACKROOM_HOME", self.state_of(name));
        command
    }

    fn worker(&self, name: &str) -> Process {
        self.hire(&mut self.worker_command(name, &[]))
    }

    fn hire(&self, command: &mut Command) -> Process {
        let (mut worker, mut line) = (self.spawn(command), String::new());
        let stdout = worker.child.as_mut().unwrap().stdout.as_mut().unwrap();
        BufReader::new(stdout).read_line(&mut line).unwrap();
        assert!(line.starts_with("Worker "), "{}", worker.said());
        worker
    }

    fn state_of(&self, worker: &str) -> PathBuf {
        self.world.scratch.path().join(format!("state-of-{worker}"))
    }

    fn spawn(&self, command: &mut Command) -> Process {
        let log = self.world.scratch.path().join(format!("{}.log", fastrand::u64(..)));
        Process { child: Some(command.stderr(File::create(&log).unwrap()).spawn().unwrap()), log }
    }

    fn start(&self, args: &[&str]) -> Process {
        self.spawn(self.command(args).arg("--json"))
    }

    fn ask(&self, args: &[&str]) -> Ran {
        self.start(args).end()
    }

    fn free(&self, hold: &str) {
        fs::write(self.world.note_path(&format!("{hold}.free")), "").unwrap();
    }

    /// Each `log` of a script, with its worker.
    fn log(&self) -> Vec<String> {
        self.world.note("log").lines().map(str::to_owned).collect()
    }

    fn refs(&self) -> String {
        self.remote.git(&["for-each-ref", "--format=%(refname)"])
    }

    /// The history of each of this queue's workflows, with payloads as JSON rather than in base 64.
    fn histories(&self) -> Vec<String> {
        let (temporal, query) = (Temporal::shared(), format!("TaskQueue = '{}'", self.queue));
        let mut listed = Vec::new();
        wait_until("Temporal to list a workflow", || {
            let list = temporal.ask(&["workflow", "list", "--query", &query, "--output", "json"]);
            listed = serde_json::from_str::<Vec<Value>>(&list.unwrap()).unwrap();
            !listed.is_empty()
        });
        let ids = listed.iter().map(|it| it["execution"]["workflowId"].as_str().unwrap());
        ids.map(|id| temporal.ask(&["workflow", "show", "--detailed", "-w", id]).unwrap()).collect()
    }
}

impl Process {
    fn said(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    fn wait_to_say(&self, text: &str) {
        wait_until(&format!("{text:?} in {}", self.log.display()), || self.said().contains(text));
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.child.as_ref().unwrap()), signal).unwrap();
    }

    fn end(mut self) -> Ran {
        let ran = Ran::from(self.child.take().unwrap().wait_with_output().unwrap());
        Ran { stderr: self.said(), ..ran }
    }

    fn kill(self) {}
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().ok();
            child.wait().ok();
        }
    }
}
