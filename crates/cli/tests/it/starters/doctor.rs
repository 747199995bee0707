//! `doctor`, on a PATH that holds only git, sh and stubs.

use super::play::configure;
use super::samples::only_programs;
use crate::world::{Ran, World, assert_has};

fn world(stubs: &[&str]) -> World {
    let mut world = World::new(&[("go.mod", "")]);
    only_programs(&mut world, &["git", "sh"], stubs);
    world
}

fn initialised(stubs: &[&str]) -> World {
    let world = world(stubs);
    world.ask(&["init"]).exits(0);
    configure(&world, "");
    world
}

fn problems(ran: &Ran) -> Vec<&str> {
    let items = ran.json["items"].as_array().unwrap().iter();
    items.filter(|it| it["health"] == "problem").map(|it| it["name"].as_str().unwrap()).collect()
}

#[test]
fn a_machine_that_has_everything_is_well_and_nothing_is_written() {
    let world = initialised(&["claude", "go"]);
    world.repo.commit();
    let report = world.say(&["doctor"]).exits(0).stdout;
    for detail in ["9.9.9", "go test ./...", "fix, smoke, task"] {
        assert_has(&report, detail);
    }
    assert_eq!(world.repo.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn it_names_what_a_run_would_fail_on() {
    assert_eq!(problems(&initialised(&["go"]).ask(&["doctor"]).exits(1)), ["agent claude"]);
    assert_eq!(problems(&initialised(&["codex"]).ask(&["doctor"]).exits(1)), ["test"]);

    let world = initialised(&["claude", "go"]);
    world.repo.write(".tackroom/flows/fix.yaml", "stepz: []");
    assert_eq!(problems(&world.ask(&["doctor"]).exits(1)), ["flows"]);
}

#[test]
#[ignore = "needs a sandbox"]
fn before_init_a_missing_agent_is_only_a_note() {
    assert_has(&world(&[]).say(&["doctor"]).exits(0).stdout, "not on PATH");
}

#[test]
fn a_chat_agent_needs_its_model_and_its_tools_and_no_coding_agent() {
    let mut world = world(&[]);
    world.ask(&["init", "--chat"]).exits(0);
    world.repo.sh("rm -rf .git");
    let settings = "{ sandbox: off, model: anthropic/claude-haiku-4-5,
        tools: { open_return: { http: { url: '{env.SHOP_URL}/returns' } } } }";
    world.repo.write(".tackroom/tackroom.yaml", settings);
    assert_eq!(problems(&world.ask(&["doctor"]).exits(1)), ["tools", "model"]);

    world.set("SHOP_URL", "http://127.0.0.1:9");
    world.set("ANTHROPIC_API_KEY", "a-made-up-key");
    assert_has(&world.say(&["doctor"]).exits(0).stdout, "return_order");
}

#[test]
fn a_tool_whose_program_is_missing_is_named_before_any_conversation() {
    let world = world(&[]);
    world.ask(&["init", "--chat"]).exits(0);
    let settings = "sandbox: off\nmodel: m\nmodels: { m: { script: replies.yaml } }\ntools:
      open_return: { run: ./open.sh --now }
      served: { mcp: { run: no-such-server } }
      optional: { run: no-such-program || echo 1 }";
    world.repo.write(".tackroom/tackroom.yaml", settings);
    assert_eq!(problems(&world.ask(&["doctor"]).exits(1)), ["tools"]);
    for (command, code) in [(&["validate"][..], 0), (&["chat", "-m", "Hello"], 2)] {
        let ran = world.say(command).exits(code);
        let said = ran.stdout + &ran.stderr;
        assert_has(&said, "tool `open_return` cannot start: `./open.sh` is missing");
        assert_has(&said, "tool `served` cannot start: `no-such-server` is missing");
        assert!(!said.contains("tool `optional`"), "{said}");
    }

    // What only a script's own text names shows when it runs.
    world.repo.write(".tackroom/tackroom.yaml", &settings.replace("no-such-server", "sh"));
    world.repo.write("open.sh", "#!/bin/sh\nno-such-program\n");
    let program = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    std::fs::set_permissions(world.repo.path().join("open.sh"), program).unwrap();
    let form = r#"{"start": "return_order", "fields": {"order": "7", "reason": "damaged"}}"#;
    let said = world.say(&["chat", "--trace", "-m", form, "-m", "/confirm"]).stderr;
    assert_has(&said, "a program that it runs is missing or not executable");
}

#[test]
#[ignore = "needs claude and codex"]
fn an_agent_that_nobody_has_logged_in_to_is_a_problem() {
    for (agent, key) in [("claude", "ANTHROPIC_API_KEY"), ("codex", "CODEX_API_KEY")] {
        let mut world = World::new(&[("README.md", "A project.")]);
        world.configure(&format!("agent: {agent}"));
        let report = world.say(&["doctor"]).exits(1).stdout;
        assert_has(&report, &format!("{agent} is not logged in"));
        assert!(!report.contains("can be recorded"), "{report}");

        world.set(key, "a-made-up-key");
        assert_has(&world.say(&["doctor"]).exits(0).stdout, &format!("can be recorded with {key}"));
    }
}
