//! Whether a call went well: an event says so where there is one, or else the head of its result.

use std::collections::HashMap;

use crate::item::{Key, Outcome};
use crate::json::{Index, Json};

/// The calls that the model made, and how each ended if an event has said.
#[derive(Default)]
pub(super) struct Outcomes(HashMap<Key, Option<Outcome>>);

impl Outcomes {
    pub(super) fn asked(&mut self, id: Json<'_>) {
        self.0.insert(Key::of(id.text()), None);
    }

    pub(super) fn was_asked(&self, id: Json<'_>) -> bool {
        self.0.contains_key(&Key::of(id.text()))
    }

    pub(super) fn ended(&mut self, id: Json<'_>, event: Json<'_>) {
        self.0.insert(Key::of(id.text()), Some(of_event(event)));
    }

    pub(super) fn of(&self, id: Json<'_>, output: Json<'_>) -> Outcome {
        self.0.get(&Key::of(id.text())).copied().flatten().unwrap_or_else(|| of_result(output))
    }
}

pub(super) fn of_event(event: Json<'_>) -> Outcome {
    let [status, code, success] = event.pick(["status", "exit_code", "success"]);
    if status.is("declined") {
        Outcome::Refused
    } else if status.is("failed") || success.exists() && !success.is_true() {
        Outcome::Failed
    } else {
        of_code(code.integer())
    }
}

fn of_result(output: Json<'_>) -> Outcome {
    let opening = output.opening();
    let opens = |leads: &[&str]| leads.iter().any(|lead| opening.starts_with(lead));
    if opens(&["{\"output\":"]) {
        let (whole, mut index) = (output.joined(), Index::default());
        let code = |(result, _): (Json<'_>, _)| result.get("metadata").get("exit_code").integer();
        of_code(index.object(&whole).and_then(code))
    } else if opens(&["exec command rejected by user", "patch rejected by user"]) {
        Outcome::Refused
    } else if opens(&["Command blocked by PreToolUse hook", "Tool call blocked by PreToolUse hook"])
    {
        Outcome::Denied
    } else if opens(&["unsupported call", "unsupported custom tool", "failed to parse function"]) {
        Outcome::Malformed
    } else if opens(&["apply_patch verification failed", "exec_command failed", "Script failed"]) {
        Outcome::Failed
    } else {
        let mut header = opening.lines().take_while(|line| *line != "Output:").take(6);
        of_code(header.find_map(|line| {
            let leads = ["Process exited with code ", "Exit code: "];
            leads.iter().find_map(|lead| line.strip_prefix(lead))?.parse().ok()
        }))
    }
}

fn of_code(code: Option<i64>) -> Outcome {
    if code.is_some_and(|code| code != 0) { Outcome::Failed } else { Outcome::Ok }
}
