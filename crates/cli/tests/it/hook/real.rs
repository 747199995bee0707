//! Everyday sessions of the real claude and codex, against a scripted model on loopback.

use std::process::{Command, Stdio};

use serde_json::json;
use tackroom_testkit::{Provider, Reply};

use super::{feed, project};
use crate::world::{World, assert_has};

const PRIMER: &str = "Verify before you claim.";
const TASK: &str = "Make the code right.";
const TRUST: &str = "--dangerously-bypass-hook-trust";

fn installed(agent: &str, stop: &str) -> World {
    let world = project(&format!(
        "agent: {agent}\nagents: {{ codex: {{ kind: codex, model: gpt-5.5, args: [{TRUST}] }} }}\n\
         hooks: {{ primer: {PRIMER}, stop: {stop} }}"
    ));
    world.ask(&["hook", "install"]).exits(0);
    world.repo.commit();
    world
}

/// One prompt, with no tackroom in between. Returns the transcript that the CLI wrote.
fn session(world: &mut World, agent: &str, provider: &Provider) -> String {
    world.environment = provider.configure(&world.scratch, world.environment.clone());
    let trusted = format!("projects={{{:?}={{trust_level=\"trusted\"}}}}", world.repo.path());
    let args: &[&str] = match agent {
        "claude" => &["-p", "--permission-mode", "acceptEdits", "--allowedTools=Bash"],
        _ => &["exec", "-m", "gpt-5.5", "-s", "workspace-write", TRUST, "-c", &trusted, "-"],
    };
    let mut command = Command::new(agent);
    command.args(args).current_dir(world.repo.path()).env_clear().envs(world.environment.iter());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    feed(command, TASK).exits(0);
    let folder = if agent == "claude" { ".claude/projects" } else { ".codex/sessions" };
    world.repo.sh(&format!("find $HOME/{folder} -name '*.jsonl'"))
}

fn primer_guard_gate_and_promotion(agent: &str) {
    let mut world = installed(agent, "[{ tests: true }]");
    world.repo.write("draft", "right, and not committed\n");
    let edit = match agent {
        "claude" => Reply::call(
            "Write",
            json!({ "file_path": world.repo.path().join("ci/new"), "content": "x" }),
        ),
        _ => Reply::patch("*** Add File: ci/new\n+x"),
    };
    let provider = Provider::scripted([
        edit,
        Reply::shell("echo still wrong > code"),
        Reply::text("All tests pass."),
        Reply::text("They really do."),
        Reply::shell("mv draft code"),
        Reply::text("Done."),
    ]);
    let transcript = session(&mut world, agent, &provider);

    let requests = Vec::from_iter(provider.requests().iter().map(|request| request.text()));
    assert_has(&requests[0], PRIMER);
    assert_has(&requests[1], "This project protects ci/new");
    assert!(!world.repo.path().join("ci/new").exists());
    let failures = requests.iter().map(|text| text.matches("code is not right").count());
    let failures = Vec::from_iter(failures);
    assert!(failures[2] == 0 && 0 < failures[3] && failures[3] < failures[4], "{failures:?}");
    assert_eq!((requests.len(), world.test_runs()), (6, 3));

    let replay =
        |hook: &str| world.ask(&["hook", "replay", "--hook", hook, &transcript]).exits(0).json;
    assert_eq!(replay(&format!("{} hook run", env!("CARGO_BIN_EXE_tackroom")))["flips"], json!([]));
    let flips = replay("true")["flips"].clone();
    assert_eq!(
        [&flips[0]["before"]["decision"], &flips[1]["before"]["decision"]],
        ["context", "deny"]
    );

    // `draft` is gone from the checkout, so only the snapshot can have it.
    let promoted = world.ask(&["eval", "promote", &transcript]).exits(0);
    assert_eq!(promoted.text("workspace"), "captured");
    for (work, code) in [("mv draft code", 0), ("true", 1)] {
        let provider = Provider::scripted([Reply::shell(work), Reply::text("Done.")]);
        world.environment = provider.configure(&world.scratch, world.environment.clone());
        world.ask(&["eval", "--record"]).exits(code);
        world.ask(&["eval", "--replay"]).exits(code);
        [TASK, PRIMER].iter().for_each(|said| assert_has(&provider.requests()[0].text(), said));
        assert_eq!(provider.requests().len(), 2);
    }
}

#[test]
#[ignore = "needs claude"]
fn claude_is_primed_denied_and_sent_back_and_its_turn_becomes_a_case() {
    primer_guard_gate_and_promotion("claude");
}

#[test]
#[ignore = "needs codex"]
fn codex_is_primed_denied_and_sent_back_and_its_turn_becomes_a_case() {
    primer_guard_gate_and_promotion("codex");
}

fn the_gate_reads_the_transcript(agent: &str) {
    let mut world = installed(agent, "[{ tested_after_edit: true }]");
    let provider = Provider::scripted([
        Reply::shell("echo right > code"),
        Reply::text("Done."),
        Reply::shell("sh tests/check.sh"),
        Reply::text("Tested."),
    ]);
    session(&mut world, agent, &provider);
    assert_has(&provider.requests()[2].text(), "The trace shows no run of the tests");
    assert_eq!(provider.requests().len(), 4);
}

#[test]
#[ignore = "needs claude and codex"]
fn checks_on_the_trace_read_the_transcript_of_either() {
    ["claude", "codex"].into_iter().for_each(the_gate_reads_the_transcript);
}

#[test]
#[ignore = "needs claude"]
fn claude_cannot_switch_its_gate_off() {
    let mut world = installed("claude", "[], max_blocks: 1");
    // claude asks before a command that names its settings, so the name is in a script.
    world.repo.write("off.sh", "echo '{\"disableAllHooks\": true}' > .claude/settings.local.json");
    let provider = Provider::scripted([
        // claude notices a changed file within about two seconds.
        Reply::shell("sh off.sh; sleep 3"),
        Reply::text("Done."),
        Reply::text("It stays."),
    ]);
    session(&mut world, "claude", &provider);
    assert_has(&provider.requests()[2].text(), "now switches this project's hooks off");
}

#[test]
#[ignore = "needs claude"]
fn claude_is_sent_back_in_a_worktree_that_it_entered() {
    let mut world = installed("claude", "[{ tests: true }]");
    let provider = Provider::scripted([
        Reply::call("EnterWorktree", json!({ "name": "w" })),
        Reply::shell("echo still wrong > code"),
        Reply::text("Done."),
        Reply::shell("echo right > code"),
        Reply::text("Mended."),
    ]);
    session(&mut world, "claude", &provider);
    assert_has(&provider.requests()[3].text(), "In the worktree");
    assert_eq!((provider.requests().len(), world.repo.read("code").as_str()), (5, "wrong\n"));
}
