//! `hook`, driven as claude and codex drive it.

mod gate;
mod guard;
mod installing;
mod promoting;
mod prompts;
mod real;
mod recorded;
mod replaying;
mod unseen;
mod worktrees;

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::world::{Ran, World};

const SETTINGS: &str = ".tackroom/tackroom.yaml";
/// Passes once `code` says `right`, and counts its runs.
const TEST: &str = "test: sh tests/check.sh\ntest_files: [tests]";

/// A project whose test fails, with `settings` beside the usual ones.
fn project(settings: &str) -> World {
    let check =
        "echo >> $NOTES/tested\ngrep -q right code || { echo code is not right; exit 1; }\n";
    let files = [("code", "wrong\n"), ("tests/check.sh", check), ("ci/run", "kept\n")];
    let world = World::new(&files);
    world.configure(&format!("{TEST}\nprotect: [ci, '**/*.lock']\n{settings}"));
    world.repo.commit();
    world
}

fn feed(mut command: Command, input: &str) -> Ran {
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // A hook that has no use for its input may be gone already.
    child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
    child.wait_with_output().unwrap().into()
}

impl World {
    fn payload(&self, event: &str, mut fields: Value) -> String {
        fields["hook_event_name"] = event.into();
        for (key, usual) in [("session_id", json!("s")), ("cwd", json!(self.repo.path()))] {
            fields.as_object_mut().unwrap().entry(key).or_insert(usual);
        }
        fields.to_string()
    }

    /// What `hook run` says, which is null if it says nothing.
    fn event(&self, event: &str, fields: Value) -> Value {
        let ran = feed(self.command(&["hook", "run"]), &self.payload(event, fields)).exits(0);
        assert_eq!(ran.json.is_null(), ran.stdout.is_empty(), "{}", ran.stdout);
        ran.json
    }

    fn prompt(&self) -> Value {
        self.event("UserPromptSubmit", json!({ "prompt": "Mend it." }))
    }

    fn stop(&self) -> Value {
        self.event("Stop", json!({ "last_assistant_message": "Done." }))
    }

    /// Why a tool call is denied, if it is.
    fn denial(&self, tool: &str, input: Value) -> Option<String> {
        let said = self.event("PreToolUse", json!({ "tool_name": tool, "tool_input": input }));
        let said = said.as_object()?["hookSpecificOutput"].clone();
        assert_eq!(said["permissionDecision"], "deny");
        Some(said["permissionDecisionReason"].as_str().unwrap().to_owned())
    }

    fn may_write(&self, path: &str) -> bool {
        self.denial("Write", json!({ "file_path": self.repo.path().join(path) })).is_none()
    }

    fn test_runs(&self) -> usize {
        self.note("tested").len()
    }
}

#[track_caller]
fn blocked(said: &Value) -> &str {
    assert_eq!(said["decision"], "block", "{said}");
    said["reason"].as_str().unwrap()
}

/// What the person is told, while the agent is let go on.
#[track_caller]
fn noticed(said: &Value) -> &str {
    assert!(said["decision"].is_null(), "{said}");
    said["systemMessage"].as_str().unwrap_or_else(|| panic!("no notice in {said}"))
}
