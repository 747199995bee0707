//! How the starter flows end: `smoke`, the reviews of `task`, and a runner that is not there.

use serde_json::json;

use super::play::{configure, play, read, review, say, shell};
use super::samples::{RULES, Sample, put_on_path};
use crate::world::{World, assert_has};

const MAKE: Sample = Sample {
    files: &[("Makefile", "test:\n\tsh tests/a.sh\n"), ("tests/a.sh", "test -f Makefile\n")],
    fix: "",
    equip: |_| {},
};

#[test]
#[ignore = "needs make"]
fn smoke_is_done_and_changes_nothing() {
    let world = MAKE.world("");
    let ran = play(&world, "smoke", [shell("ls; touch new"), say("A project.")]).done();
    assert_eq!(world.repo.git(&["rev-parse", ran.text("branch")]), ran.text("base"));
}

#[test]
#[ignore = "needs make"]
fn task_has_at_most_three_reviews() {
    let round = |findings| {
        [shell("echo x >> work"), say("Done."), read(1, 1000), review(1..=RULES, findings)]
    };
    let visits = ["implement", "review", "fix", "review", "fix", "review"];
    let world = MAKE.world("");

    let ran = play(&world, "task", [round(&["a"]), round(&["b"]), round(&[])].concat()).done();
    assert_eq!(ran.steps("id"), json!([&visits[..], &["sync", "deliver"]].concat()));
    let endless = std::iter::repeat_n(round(&["a"]), 4).flatten();
    assert_eq!(play(&world, "task", endless).blocked("review").steps("id"), json!(visits));
}

#[test]
#[ignore = "needs make"]
fn feature_plans_until_a_person_agrees_and_lands_its_parts_as_one() {
    let plan = |titles: &[&str]| {
        let parts = titles.iter().map(|title| json!({ "title": title, "body": "Make it." }));
        [json!({ "output": { "parts": Vec::from_iter(parts) } })]
    };
    let part = |line| [shell(line), say("Done."), read(1, 1000), review(1..=RULES, &[])];
    let world = MAKE.world("");
    configure(&world, "deliver: merge");
    let replies =
        [&plan(&["All"])[..], &plan(&["One", "Two"]), &part("touch one"), &part("touch two")];
    play(&world, "feature", replies.concat()).paused("1. All");
    world.ask(&["runs", "reject", "last", "--reason", "Too big"]).paused("2. Two");
    assert_has(&world.say(&["runs", "show", "last", "--trace"]).stdout, "Their reason: Too big");
    world.repo.sh("touch theirs; git add theirs; git commit -qm Theirs");

    let ran = world.ask(&["runs", "approve", "last"]).done();
    assert_eq!(world.changed(&ran), ["one", "two"]);
    let landed = world.repo.git(&["log", "--first-parent", "--format=%s", "-2"]);
    assert_eq!(landed, "Merge: Take the discount off.\nTheirs");
}

fn exits_3_before_any_agent(world: &World, reason: &str) {
    world.ask(&["init"]).exits(0);
    assert_eq!(play(world, "fix", [say("Done.")]).errs(reason).steps("id"), json!([]));
}

#[test]
#[ignore = "needs python3 and uv"]
fn a_python_without_pytest_stops_the_run_before_any_agent() {
    let manifest = "[project]\nname = 'a'\nversion = '1'\nrequires-python = '>=3.8'";
    let files = [("pyproject.toml", manifest), ("test_a.py", "def test_a(): pass")];
    let mut world = World::new(&files);
    // It is found behind another language's runner, too.
    world.repo.write("Cargo.toml", "");
    world.repo.sh("python3 -m venv --without-pip ../bare");
    let bare = world.scratch.path().join("bare/bin");
    put_on_path(&mut world, &bare);
    exits_3_before_any_agent(&world, "`python3` has no module `pytest`");

    let world = World::new(&files);
    world.repo.sh("uv lock --offline -q");
    world.repo.commit();
    exits_3_before_any_agent(&world, "has no module `pytest`");
}

#[test]
#[ignore = "needs npm and pnpm"]
fn a_package_without_its_runner_stops_the_run_before_any_agent() {
    let package = r#"{ "name": "a", "scripts": { "test": "no-such-runner --all" } }"#;
    let projects: [&[_]; _] = [
        &[("package.json", package)],
        &[("package.json", r#"{ "workspaces": ["a"] }"#), ("a/package.json", package)],
        &[
            ("package.json", "{}"),
            ("pnpm-workspace.yaml", "packages: [a]"),
            ("a/package.json", package),
        ],
    ];
    for files in projects {
        let mut world = World::new(files);
        world.set("npm_config_offline", "true");
        exits_3_before_any_agent(&world, "`no-such-runner` is missing");
    }
}
