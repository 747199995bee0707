//! The edit guard.

use serde_json::{Value, json};

use super::{SETTINGS, blocked, feed, project};
use crate::world::assert_has;

#[test]
fn a_protected_file_is_denied_by_any_name_and_others_are_not() {
    let world = project("");
    world.repo.sh("ln -s ci door; ln -s ci/new dangling; ln -s ../tmp ci/out; ln -s repo ../alias");
    let denied = [
        "ci/run",
        "ci/a/new/file",
        "src/../ci/./run",
        "deep/er/yarn.lock",
        "door/run",
        "dangling",
        "ci/out/file",
        "../alias/ci/run",
        SETTINGS,
        ".claude/settings.local.json",
        ".codex/hooks.json",
    ];
    assert_eq!(denied.into_iter().find(|path| world.may_write(path)), None);
    let free = ["code", "circle", "ci/../code", "src/ci/run", "AGENTS.md", "../tmp/yarn.lock"];
    assert_eq!(free.into_iter().find(|path| !world.may_write(path)), None);
}

#[test]
fn each_editor_of_both_agents_is_understood() {
    let world = project("");
    let patch =
        |body: &str| json!({ "command": format!("*** Begin Patch\n{body}\n*** End Patch") });
    let edits = [
        ("Edit", json!({ "file_path": "ci/run" })),
        ("MultiEdit", json!({ "file_path": "ci/run" })),
        ("NotebookEdit", json!({ "notebook_path": "ci/run" })),
        ("apply_patch", patch("*** Add File: a\n+x\n*** Delete File: ci/run")),
        ("apply_patch", patch("*** Update File: code\n*** Move to: ci/run")),
        ("apply_patch", patch("  *** Update File: ci/run \r")),
    ];
    for (tool, input) in edits {
        assert_has(&world.denial(tool, input).unwrap_or_default(), "protects ci/run");
    }
    assert_eq!(world.denial("apply_patch", patch("*** Add File: a\n+*** Add File: ci/run")), None);
    assert_eq!(world.denial("Read", json!({ "file_path": "ci/run" })), None);

    let input = patch("*** Update File: run");
    let below = json!({ "cwd": world.repo.path().join("ci"), "tool_name": "apply_patch", "tool_input": input });
    assert_has(&world.event("PreToolUse", below).to_string(), "protects ci/run");
}

#[test]
fn a_guard_that_cannot_decide_denies_and_says_why() {
    let world = project("");
    assert_has(&world.denial("Write", json!({})).unwrap(), "names no file");
    assert_has(&world.denial("apply_patch", json!({ "command": "?" })).unwrap(), "names no file");
    for (part, code) in [(&["guard"][..], 2), (&[], 2), (&["gate"], 3), (&["primer"], 3)] {
        let ran = feed(world.command(&[&["hook", "run"], part].concat()), "{\"tool_na").exits(code);
        assert_has(&ran.stderr, "cannot read the event");
    }
    world.configure("protct: [ci]");
    let why = world.denial("Write", json!({ "file_path": "code" })).unwrap();
    assert_has(&why, "tackroom.yaml:3:1: unknown key `protct`");

    for (mistake, place) in
        [("protct: [ci]", "3:1: unknown"), ("protect: ['a[']", "3:11: bad glob")]
    {
        world.configure(mistake);
        world.prompt();
        assert_has(&world.denial("Write", json!({ "file_path": "code" })).unwrap(), place);
    }
}

#[test]
fn it_goes_by_the_settings_of_the_last_prompt() {
    let world = project("");
    world.prompt();
    world.repo.sh("mv .tackroom ../aside");
    assert!(!world.may_write("ci/run"));

    world.configure("protect: [ci]\nhooks: { unprotect: [ci/run, .tackroom/flows] }");
    assert!(!world.may_write("ci/run"));
    world.prompt();
    assert!(world.may_write("ci/run") && world.may_write(".tackroom/flows/f.yaml"));
    assert!(!world.may_write("ci/other") && !world.may_write(SETTINGS));
}

#[test]
fn claude_may_not_take_up_settings_that_end_the_hooks_while_the_agent_works() {
    let world = project("");
    world.ask(&["hook", "install"]).exits(0);
    let change = |file: &str, text: &str| {
        world.repo.write(file, text);
        world.event("ConfigChange", json!({ "file_path": world.repo.path().join(file) }))
    };
    let (shared, local) = (".claude/settings.json", ".claude/settings.local.json");
    let installed = world.repo.read(shared);
    world.prompt();
    blocked(&change(local, r#"{ "disableAllHooks": true }"#));
    blocked(&change(local, "\u{feff}{ \"disableAllHooks\": true }"));
    assert_eq!(change(shared, &format!("\u{feff}{installed}")), Value::Null);
    blocked(&change(local, r#"{ "env": { "TACKROOM_PROGRAM": "true" } }"#));
    assert_has(blocked(&world.stop()), "now switches this project's hooks off");
    blocked(&change(shared, "{}"));
    assert_eq!(change(shared, &installed), Value::Null);
    assert_eq!(change(local, r#"{ "permissions": { "allow": ["Bash"] } }"#), Value::Null);

    world.repo.write("code", "right");
    assert_eq!(world.stop(), Value::Null);
    assert_eq!(change(shared, "{}"), Value::Null);
}
