//! Recording and replaying, with a scripted model on loopback.

mod changed;
mod narrowing;
mod portable;
mod promoting;
mod recording;
mod stale;

use serde_json::Value;
use tackroom_testkit::{Provider, Received, Reply};

use crate::world::World;

const TAPE: &str = ".tackroom/evals/suite.tapes/a.jsonl";

const AGENTS: &str = "agents:
  own: { kind: builtin, model: anthropic/claude-opus-5-5 }
  claude: { kind: claude, model: claude-opus-5-5 }
  plain: { kind: codex, model: gpt-5.5, args: [--dangerously-bypass-hook-trust] }
  scripts: { kind: codex, args: [--dangerously-bypass-hook-trust] }
";

/// A model that gives these replies in each conversation, in order, and then the last again.
fn in_turn(replies: impl IntoIterator<Item = Reply>) -> impl Fn(&Received) -> Reply {
    let replies = Vec::from_iter(replies);
    move |request| replies[request.turns().min(replies.len() - 1)].clone()
}

/// A committed project whose `agent` calls `provider`.
pub(crate) fn project(
    provider: &Provider,
    agent: &str,
    files: &[(&str, &str)],
    cases: &[Value],
) -> World {
    let mut world = World::new(&[files, &[("README.md", "A project.\n")]].concat());
    world.environment = provider.configure(&world.scratch, world.environment.clone());
    world.settings(agent, "");
    world.cases(cases);
    world.repo.commit();
    world
}

impl World {
    fn settings(&self, agent: &str, more: &str) {
        let sandbox = if tackroom_host::Sandbox::probe().is_ok() { "" } else { "sandbox: off\n" };
        let settings = format!("agent: {agent}\n{AGENTS}{sandbox}{more}\n");
        self.repo.write(".tackroom/tackroom.yaml", &settings);
    }

    /// A clone of all that is here, with another home, state folder and time zone, and no key.
    fn elsewhere(&self) -> Self {
        self.repo.commit();
        let mut other = Self::new(&[("README.md", "")]);
        let path = other.scratch.path().join("some/deeper/clone");
        let [from, to] = [self.repo.path(), &path].map(|path| path.to_str().unwrap());
        other.repo.git(&["clone", "--quiet", from, to]);
        other.repo = tackroom_testkit::Repo::at(&other.scratch, path);
        other.set("TACKROOM_HOME", other.scratch.path().join("another/longer/state"));
        other.set("TZ", "Pacific/Kiritimati");
        other
    }

    /// The tape of case `a`, less the time that the model took, which depends on the machine.
    fn untimed_tape(&self) -> String {
        let untimed = |line: &str| {
            let mut line: Value = line.parse().unwrap();
            line.as_object_mut().unwrap().shift_remove("seconds");
            format!("{line}\n")
        };
        self.repo.read(TAPE).lines().map(untimed).collect()
    }

    fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.repo.read(path);
        assert!(text.contains(old), "{path} has no {old:?}");
        self.repo.write(path, &text.replace(old, new));
    }
}
