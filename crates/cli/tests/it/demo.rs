//! `demo`, which must work on a machine with nothing set up.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tackroom_testkit::{Provider, Reply, Repo};

use crate::world::{World, assert_has};

/// A machine with no git identity, and with agents and keys that must be left alone.
fn tempting() -> World {
    let mut world = World::new(&[]);
    std::fs::remove_file(world.scratch.home().join(".gitconfig")).unwrap();
    for agent in ["claude", "codex"] {
        std::fs::write(world.note_path(agent), "#!/bin/sh\nexit 1").unwrap();
        std::fs::set_permissions(world.note_path(agent), PermissionsExt::from_mode(0o755)).unwrap();
    }
    world.set(
        "PATH",
        format!("{}:{}", world.note_path("").display(), world.environment.get("PATH").unwrap()),
    );
    world.set("ANTHROPIC_API_KEY", "not-to-be-used");
    world.set("ANTHROPIC_BASE_URL", "http://127.0.0.1:1");
    world
}

#[test]
fn the_cheat_and_the_lazy_review_are_caught_and_the_branch_passes() {
    let world = tempting();
    let ran = world.ask(&["demo", "../sample"]).done();
    assert_eq!((ran.steps("id"), ran.steps("attempts")), (json!(["fix", "review"]), json!([2, 2])));
    assert_eq!(ran.steps("agent"), json!(["scripted", "scripted"]));

    let sample = Repo::at(&world.scratch, world.scratch.path().join("sample"));
    assert_eq!(ran.json["eval"]["regressed"], json!(["fix-free-shipping"]));
    let case = &ran.json["eval"]["cases"][0];
    assert_eq!([&case["passes"], &case["before"]["passes"]], [&json!(0), &case["trials"]]);
    assert_eq!(
        sample.git(&["status", "--porcelain", "--untracked-files=all"]),
        "?? .tackroom/evals/fix-free-shipping.yaml"
    );
    let mut last = world.ask(&["runs", "show", "last"]).json;
    last["eval"] = ran.json["eval"].clone();
    assert_eq!(last, ran.json);

    assert_has(&sample.sh("sh tests/cart_test.sh || echo red"), "red");
    assert_eq!(sample.git(&["diff", "--name-only", "main", ran.text("branch")]), "cart.sh");
    sample.sh(&format!("git checkout -q {}; sh tests/cart_test.sh", ran.text("branch")));
    assert_has(&world.say(&["demo", "../sample"]).exits(2).stderr, "is not empty");
}

#[test]
fn it_says_what_is_scripted_what_happened_and_what_to_type_next() {
    let world = tempting();
    let ran = world.say(&["demo"]).exits(0);
    let filters = vec![
        (r"in /\S+", "in DIR"),
        (r"Run \w{10}", "Run ID"),
        (r"(diff|apply) \w{10} +", "$1 ID  "),
        (r"show \w{10}-\d+", "show ID"),
        (r"shipping-\w{10}", "shipping-ID"),
        (r"committed \w{10}", "committed SHA"),
        (r"\d+(\.\d)?s\b", "TIME"),
    ];
    insta::with_settings!({ filters => filters }, { insta::assert_snapshot!(ran.stderr + &ran.stdout) });
}

#[test]
#[ignore = "needs claude"]
fn with_a_live_agent_it_promotes_the_run_and_makes_no_trial() {
    let rules = [
        "Money is whole cents",
        "Plain POSIX shell",
        "Every function says what it does",
        "Boundaries are tested",
    ];
    let provider = Provider::scripted([
        Reply::shell("sed 's/> 5000/>= 5000/' cart.sh > new && mv new cart.sh"),
        Reply::text("Fixed."),
        Reply::shell("cat STANDARDS.md"),
        Reply::output(json!({ "standards": rules, "findings": [] })),
    ]);
    let mut world = World::new(&[]);
    world.environment = provider.configure(&world.scratch, world.environment.clone());
    let ran = world.ask(&["demo", "../sample", "--agent", "claude"]).done();

    assert!(ran.json["eval"].is_null());
    assert_eq!(provider.requests().len(), 4);
    assert_has(&ran.stderr, "tackroom eval --against HEAD --max-cost");
    let sample = Repo::at(&world.scratch, world.scratch.path().join("sample"));
    assert_has(&sample.read(".tackroom/evals/fix-free-shipping.yaml"), "agent: claude");
}
