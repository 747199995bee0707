//! From a tracker to the base branch or a pull request. The agent is a script that does what a task says.

mod changing;
mod delivering;
mod github;
mod issues;
mod notifying;
mod syncing;
mod watching;

use std::process::Child;

use serde_json::Value;

use crate::world::World;

const FLOW: &str = "
checks: [{ tests: true }]
steps:
  - { id: implement, prompt: '{{ ctx.work.body }}' }
  - uses: sync
  - uses: deliver
";

/// Runs each line of the task that begins with `$ `. In a merge it runs those with `! `, or if there
/// are none keeps both sides. `hold NAME` waits until the test lets go.
const AGENT: &str = r#"
hold() { touch "$NOTES/$1.held"; until [ -e "$NOTES/$1.free" ]; do sleep 0.02; done; }
meanwhile() { hold meanwhile; }
lines() { sed -n "s/^$1 //p" $PROMPT; }
PROMPT=$TMPDIR/prompt; cat > $PROMPT; cp $PROMPT "$NOTES/last-prompt"
if grep -q 'it is being merged in' $PROMPT; then
  echo $TACKROOM_RUN >> "$NOTES/merges"
  eval "$(lines ! | grep . || echo "sed -i '/^[<=>]\{7\}/d' list")"
else
  echo $TACKROOM_RUN >> "$NOTES/tasks"
  eval "$(lines '\$')"
fi
"#;

const TEST: &str = r#"test: 'echo >> $NOTES/tests; for t in tests/*; do sh $t || exit; done'"#;

/// A project with the flow `f`, all of it committed. `settings` come on top of `test`.
fn project(settings: &str) -> World {
    let world = World::with_flow(FLOW, "");
    std::fs::write(world.scratch.path().join("agent.sh"), AGENT).unwrap();
    world.configure(&format!("{TEST}\n{settings}"));
    world.repo.write("list", "first\n");
    world.repo.write("tests/base.sh", "test -f README.md\n");
    world.repo.commit();
    world
}

impl World {
    fn file_issue(&self, id: &str, front: &str, text: &str) {
        self.repo.write(&format!("issues/{id}.md"), &format!("---\n{front}\n---\n# {text}\n"));
    }

    fn status_of(&self, id: &str) -> String {
        self.repo.sh(&format!("sed -n 's/^status: //p' 'issues/{id}.md'"))
    }

    fn lines(&self, note: &str) -> usize {
        self.note(note).lines().count()
    }

    fn free(&self, hold: &str) {
        std::fs::write(self.note_path(&format!("{hold}.free")), "").unwrap();
    }

    /// Starts a run whose task calls `meanwhile`, and has `script` run in the checkout at that moment.
    fn overtaken(&self, task: &str, script: &str) -> Child {
        let runner = self.start(&["run", "f", &format!("The task\n$ meanwhile\n{task}")]);
        self.wait_for_note("meanwhile.held");
        self.repo.sh(script);
        self.free("meanwhile");
        runner
    }

    /// The subjects of what came to `main` since its start, oldest first.
    fn landed(&self) -> Vec<String> {
        let log = self.repo.git(&["log", "--first-parent", "--reverse", "--format=%s", "main"]);
        log.lines().filter_map(|line| line.strip_prefix("Merge: ")).map(str::to_owned).collect()
    }
}

fn end(runner: Child) -> crate::world::Ran {
    runner.wait_with_output().unwrap().into()
}

fn kill(mut runner: Child) {
    runner.kill().unwrap();
    runner.wait().unwrap();
}

/// One field of each entry of a list.
fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
}

/// Titles that a shell, git, Markdown or a terminal might take for more than text.
const TITLES: [&str; 5] = [
    r#"Say "it's" `touch pwned` $(touch pwned)"#,
    "../a/b..c.lock @{1} ~^:?*[\\",
    "🎉 修复 🚀",
    "--force -rf",
    "{{ ctx.base }} ${{ 1 }} <b>@all</b> \u{1b}[2J",
];
