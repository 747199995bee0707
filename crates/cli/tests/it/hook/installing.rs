//! `hook install` and `hook uninstall`, and the commands that they write.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{feed, noticed, project};
use crate::world::{Ran, World, assert_has};

const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/hooks.json";
const THEIRS: &str = r#"{
    "permissions": {
        "deny": [
            "Read(.env)"
        ]
    },
    "hooks": {
        "Stop": [
            {
                "hooks": [
                    {
                        "type": "command",
                        "command": "notify && tackroom hook run"
                    }
                ]
            }
        ]
    },
    "model": "é"
}"#;

fn settings(world: &World, file: &str) -> Value {
    serde_json::from_str(&world.repo.read(file)).unwrap()
}

/// Runs the first command that is installed for `event`, as a CLI would.
fn call(world: &World, event: &str, fields: Value) -> Ran {
    let script = settings(world, CODEX)["hooks"][event][0]["hooks"][0]["command"].clone();
    let mut command = Command::new("sh");
    command.args(["-c", script.as_str().unwrap()]).current_dir(world.repo.path());
    command
        .env_clear()
        .envs(world.environment.iter())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    feed(command, &world.payload(event, fields))
}

#[test]
fn other_settings_stay_and_uninstall_gives_the_file_back_as_it_was() {
    for theirs in [THEIRS.to_owned(), format!("{THEIRS}\n").replace('\n', "\r\n")] {
        let world = project("");
        world.repo.write(CLAUDE, &theirs);
        world.repo.commit();
        assert_has(&world.say(&["hook", "install"]).exits(0).stdout, "accept them in `/hooks`");
        let (installed, own) =
            (settings(&world, CLAUDE), serde_json::from_str::<Value>(THEIRS).unwrap());
        assert_eq!(installed["hooks"]["Stop"][0], own["hooks"]["Stop"][0]);
        assert_has(&installed["hooks"]["Stop"][1].to_string(), "hook run gate");
        assert!(!installed.to_string().contains(env!("CARGO_BIN_EXE_tackroom")));

        let again = world.ask(&["hook", "install"]).exits(0).json;
        assert_eq!([&again["files"][0]["changed"], &again["files"][1]["changed"]], [false; 2]);
        assert_eq!(again["stop"], json!(["protected", "tests"]));
        world.ask(&["hook", "uninstall"]).exits(0);
        assert_eq!(world.repo.read(CLAUDE), theirs);
        assert_eq!(world.repo.sh("git status --short; ls -A ../home"), ".gitconfig");
        assert!(!world.repo.read(".git/config").contains("tackroom"));
    }
}

#[test]
fn an_entry_of_ours_that_was_altered_is_replaced_and_its_neighbour_kept() {
    let world = project("");
    world.ask(&["hook", "install", "--agent", "codex"]).exits(0);
    assert!(!world.repo.path().join(CLAUDE).exists());
    let (right, mut edited) = (settings(&world, CODEX), settings(&world, CODEX));
    let hooks = edited["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap();
    hooks[0]["timeout"] = 1.into();
    hooks.push(json!({ "command": "mine" }));
    world.repo.write(CODEX, &edited.to_string());

    world.ask(&["hook", "install", "--agent", "codex"]).exits(0);
    let mine = json!({ "hooks": [{ "command": "mine" }] });
    assert_eq!(settings(&world, CODEX)["hooks"]["Stop"], json!([mine, right["hooks"]["Stop"][0]]));
    world.ask(&["hook", "uninstall"]).exits(0);
    assert_eq!(settings(&world, CODEX), json!({ "hooks": { "Stop": [mine] } }));
}

#[test]
fn a_file_that_cannot_be_edited_or_is_not_the_projects_own_stops_everything() {
    let world = project("");
    for (text, why) in
        [("{\n // note\n}", "line 2"), ("[]", "map"), (r#"{"hooks":{"Stop":1}}"#, "not a list")]
    {
        world.repo.write(CODEX, text);
        assert_has(world.ask(&["hook", "install"]).exits(2).text("reason"), why);
        assert_eq!(world.repo.read(CODEX), text);
    }
    world.repo.sh("rm -r .codex; mkdir ../home/.codex; ln -s ../home/.codex .codex");
    assert_has(world.ask(&["hook", "install"]).exits(2).text("reason"), "other projects");

    let mut world = world;
    world.repo.sh("rm .codex");
    world.set("HOME", world.repo.path().to_owned());
    assert_has(world.ask(&["hook", "install"]).exits(2).text("reason"), "other projects");
    assert!(!world.repo.path().join(".claude").exists());
}

#[test]
fn a_teammate_without_tackroom_is_told_and_a_program_that_has_gone_denies() {
    let mut world = project("hooks: { primer: Verify. }");
    world.ask(&["hook", "install"]).exits(0);
    world.repo.sh("mkdir ../bin; ln -s $(command -v sh) $(command -v git) ../bin");
    world.set("PATH", world.scratch.path().join("bin"));
    let edit = || json!({ "tool_name": "Write", "tool_input": { "file_path": "ci/run" } });
    assert_has(&call(&world, "UserPromptSubmit", json!({})).exits(0).stdout, "Verify.");
    assert_has(&call(&world, "PreToolUse", edit()).exits(0).stdout, "deny");

    world.repo.git(&["config", "tackroom.program", "/gone/tackroom"]);
    assert_has(&call(&world, "PreToolUse", edit()).exits(2).stderr, "/gone/tackroom");
    call(&world, "Stop", json!({})).exits(1);

    world.repo.git(&["config", "--unset", "tackroom.program"]);
    assert_has(
        noticed(&call(&world, "UserPromptSubmit", json!({})).exits(0).json),
        "not installed",
    );
    assert_eq!(call(&world, "PreToolUse", edit()).exits(0).stdout, "");
}
