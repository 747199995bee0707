//! `hook replay`.

use serde_json::{Value, json};

use super::project;
use super::recorded::{call, denied, prompt};
use crate::world::{Ran, World, assert_has};

fn world() -> World {
    let world = project("");
    world.claude_said(&[
        prompt("p", "Tidy up."),
        call("1", "Bash", json!({ "command": "touch $NOTES/ran; git push --force" })),
        call("2", "Write", json!({ "file_path": world.repo.path().join("old/file") })),
        denied("2", "Not in old/."),
        call("3", "Edit", json!({ "file_path": world.repo.path().join("ci/run") })),
    ]);
    world.codex_said("", "And push.", "touch $NOTES/ran; git push --force");
    world
}

fn replay(world: &World, hook: &str, more: &[&str]) -> Ran {
    world.ask(&[&["hook", "replay", "--hook", hook], more].concat())
}

/// Each flip as `TOOL BEFORE AFTER`, in the order of the alphabet.
fn flips(ran: &Ran) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("prompt").to_owned();
    let flip = |it: &Value| {
        [&it["tool"], &it["before"]["decision"], &it["after"]["decision"]].map(text).join(" ")
    };
    let mut flips = Vec::from_iter(ran.json["flips"].as_array().unwrap().iter().map(flip));
    flips.sort();
    flips
}

#[test]
fn flips_are_listed_both_ways_and_no_recorded_command_is_run() {
    let world = world();
    let hook = r#"! grep -q '"tool_name":"Bash","tool_input":{"command":".*--force' || { echo No >&2; exit 2; }"#;
    let ran = replay(&world, hook, &[]).exits(0);
    assert_eq!(flips(&ran), ["Bash silent deny", "Bash silent deny", "Write deny silent"]);
    assert_eq!([&ran.json["prompts"], &ran.json["tool_calls"]], [2, 4]);
    assert!(!world.note_path("ran").exists());

    let said = world.say(&["hook", "replay", "--hook", hook]).exits(0).stdout;
    for part in
        ["silent → deny: 2", "git push --force\n    No\n", "s.jsonl:3", "4 tool calls: 3 flipped."]
    {
        assert_has(&said, part);
    }
}

#[test]
fn a_hook_can_be_set_against_its_old_self_on_some_of_the_events() {
    let world = world();
    let asks = r#"echo '{"hookSpecificOutput": {"permissionDecision": "ask"}}'"#;
    let ran = replay(&world, asks, &["--against", "exit 2", "--matcher", "Edit|Wri"]).exits(0);
    assert_eq!(flips(&ran), ["Edit deny ask"]);
    let ran = replay(&world, "echo new", &["--against", "echo old", "--event", "UserPromptSubmit"]);
    assert_eq!(
        (flips(&ran).len(), &ran.json["reworded"], &ran.json["tool_calls"]),
        (0, &json!(2), &json!(0))
    );
}

#[test]
fn our_own_hook_answers_by_todays_settings_and_captures_nothing() {
    let world = world();
    let ran = replay(&world, &format!("{} hook run", env!("CARGO_BIN_EXE_tackroom")), &[]).exits(0);
    assert_eq!(flips(&ran), ["Edit silent deny", "Write deny silent"]);
    assert!(!world.scratch.state().join("hooks").exists());
}

#[test]
fn a_hook_that_crashes_or_is_shown_nothing_has_not_been_judged() {
    let world = world();
    assert_eq!(replay(&world, "no-such-hook", &[]).exits(3).json["failed"], 6);
    assert_eq!(replay(&world, "true", &["--matcher", "Nothing"]).exits(3).json["tool_calls"], 0);
}

#[test]
fn every_way_that_a_hook_can_answer_is_read() {
    let world = world();
    let answers = [
        ("echo words", "silent"),
        (r#"echo '{"decision": "block", "reason": "No"}'"#, "deny"),
        (r#"echo '{"continue": false}'"#, "deny"),
        (r#"echo '{"decision": "approve"}'"#, "allow"),
        (r#"echo '{"hookSpecificOutput": {"additionalContext": "Mind"}}'"#, "context"),
        (r#"echo '{"decision": "block"}'; exit 1"#, "failed"),
    ];
    let asks = r#"echo '{"hookSpecificOutput": {"permissionDecision": "ask"}}'"#;
    for (hook, decision) in answers {
        let ran = replay(&world, hook, &["--against", asks, "--matcher", "Edit"]);
        assert_eq!(flips(&ran), [format!("Edit ask {decision}")], "{hook}");
    }
    let ran = replay(&world, "sleep 60", &["--matcher", "Edit", "--timeout", "1"]);
    assert_eq!(flips(&ran), ["Edit silent failed"]);
}
