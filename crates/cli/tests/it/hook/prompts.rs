//! The primer, the snapshots, and what becomes of the hooks inside a run.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{feed, noticed, project};
use crate::world::{World, assert_has};

const PRIMER: &str = "hooks: { primer: 'Verify \"{{ it }}\" $HOME.' }";

fn days(world: &World) -> Vec<String> {
    let folders = fs::read_dir(world.scratch.state().join("hooks")).unwrap();
    folders.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn the_primer_goes_with_every_prompt_as_it_was_written() {
    let world = project(PRIMER);
    let context = json!({ "hookEventName": "UserPromptSubmit", "additionalContext": "Verify \"{{ it }}\" $HOME." });
    let below = json!({ "cwd": world.repo.path().join("tests"), "prompt": "" });
    for said in [world.prompt(), world.event("UserPromptSubmit", below)] {
        assert_eq!(said, json!({ "hookSpecificOutput": context }));
    }
    assert_eq!(world.event("SomethingNew", json!({})), Value::Null);
}

#[test]
fn a_prompt_is_never_refused_and_the_person_hears_of_trouble() {
    let world = project("");
    assert_eq!(world.prompt(), Value::Null);
    world.configure("test: 'true'");
    assert_has(noticed(&world.prompt()), "has changed since the last prompt");
    world.stop();
    world.configure("hooks: { primr: x }");
    assert_has(noticed(&world.prompt()), "did you mean `primer`?");
}

#[test]
fn snapshots_are_private_hold_no_prompt_and_expire() {
    let world = project("hooks: { keep_days: 2 }");
    world.repo.write("loose", "not committed");
    let in_two_days =
        || (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(48)).to_string();
    let earliest = in_two_days();
    world.prompt();
    let state = world.scratch.state();
    assert_eq!(fs::metadata(&state).unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(world.repo.sh("grep -rl 'Mend it' ../state || echo none"), "none");
    assert_eq!(world.repo.sh("git cat-file -e $(git hash-object loose) || echo none"), "none");
    let [day] = &days(&world)[..] else { panic!("{:?}", days(&world)) };
    assert!([&earliest[..10], &in_two_days()[..10]].contains(&&day[..10]), "{day}");

    fs::rename(state.join("hooks").join(day), state.join("hooks/2020-01-01.v1")).unwrap();
    world.ask(&["runs"]).exits(0);
    assert_eq!(days(&world), [""; 0]);
}

#[test]
fn inside_a_run_only_the_primer_speaks() {
    let world = project(PRIMER);
    let write = json!({ "tool_name": "Write", "tool_input": { "file_path": "ci/run" } });
    let ask = |event, fields: Value| {
        let mut payload: Value = serde_json::from_str(&world.payload(event, fields)).unwrap();
        payload["cwd"] = Value::Null;
        format!("echo '{payload}' | \"$TACKROOM_PROGRAM\" hook run >> $NOTES/said")
    };
    let events = [
        ask("UserPromptSubmit", json!({})),
        ask("PreToolUse", write),
        "echo x > ci/run".into(),
        ask("Stop", json!({})),
    ];
    world.agent(&events.join("\n"));
    world.repo.write(".tackroom/flows/f.yaml", "steps: [{ id: a, prompt: Go, unprotect: [ci] }]");
    assert_eq!(world.changed(&world.run().done()), ["ci/run"]);
    assert!(!world.scratch.state().join("hooks").exists());

    let primer = feed(
        world.command(&["hook", "run", "primer"]),
        &world.payload("UserPromptSubmit", json!({})),
    );
    assert_has(&primer.stdout, "Verify");
    assert_eq!(world.note("said"), primer.stdout);
}
