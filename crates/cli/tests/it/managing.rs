//! `runs` and its subcommands.

use std::path::Path;

use serde_json::json;

use crate::world::{Ran, World, assert_has};

const TWO_STEPS: &str = "steps: [{ id: a, prompt: A }, { id: b, prompt: B, attempts: 1, checks: [{ run: '! test -f $NOTES/fail' }] }]";

fn two_steps() -> World {
    World::with_flow(TWO_STEPS, "echo $N > $(cat $PROMPT)")
}

fn blocked_run(world: &World) -> Ran {
    std::fs::write(world.note_path("fail"), "").unwrap();
    let ran = world.ask(&["run", "f", "--fresh"]).blocked("");
    std::fs::remove_file(world.note_path("fail")).unwrap();
    ran
}

#[test]
fn runs_are_listed_newest_first_and_found_by_a_prefix() {
    let world = two_steps();
    let (first, second) = (world.run().done(), blocked_run(&world));
    let listed = world.ask(&["runs"]).json;
    let listed: Vec<_> =
        listed.as_array().unwrap().iter().map(|run| json!([run["run"], run["status"]])).collect();
    assert_eq!(
        listed,
        [json!([second.text("run"), "blocked"]), json!([first.text("run"), "done"])]
    );
    assert_eq!(world.ask(&["runs", "show", &first.text("run")[..6]]).exits(0).json, first.json);
    assert_has(
        &world.say(&["runs", "show", "nothing"]).exits(2).stderr,
        "there is no run `nothing`",
    );
}

#[test]
fn diff_shows_the_run_or_one_step_with_unchecked_work_included() {
    let world = two_steps();
    blocked_run(&world);
    assert_eq!(world.ask(&["runs", "diff", "last"]).json["files"], json!(["A", "B"]));
    assert_eq!(world.ask(&["runs", "diff", "last", "--step", "a"]).json["files"], json!(["A"]));
    assert_has(
        &world.say(&["runs", "diff", "last", "--step", "b"]).stdout,
        "+++ b/B\n@@ -0,0 +1 @@\n+2\n",
    );
}

#[test]
fn apply_takes_only_a_finished_run_and_changes_all_or_nothing() {
    let world = two_steps();
    blocked_run(&world);
    assert_has(&world.say(&["runs", "apply", "last"]).exits(2).stderr, "not known to be good");
    world.resume().done();

    world.repo.write("B", "mine\n");
    assert_has(&world.say(&["runs", "apply", "last"]).exits(1).stderr, "B");
    assert!(!world.repo.path().join("A").exists());
    world.repo.sh("rm B");
    world.say(&["runs", "apply", "last"]).exits(0);
    assert_eq!(world.repo.sh("cat A B; git diff --cached --name-only"), "1\n2");

    assert_has(&world.say(&["runs", "apply", "last"]).exits(0).stdout, "No file was changed");
    world.repo.sh("rm B");
    assert_eq!(world.ask(&["runs", "apply", "last"]).exits(0).json["files"], json!(["B"]));
}

#[test]
fn last_shows_the_run_of_another_repository_but_writes_nothing_there() {
    let world = World::with_flow("steps: [{ id: a, prompt: Go }]", "touch work");
    let id = world.run().done().text("run").to_owned();
    let other = world.repo.sh("git clone -q . ../other; cd ../other; pwd");
    let there =
        |args: &[&str]| Ran::from(world.command(args).current_dir(&other).output().unwrap());
    assert_has(&there(&["runs", "show", "last"]).exits(0).stdout, &id);
    for writing in [["runs", "apply", "last"], ["eval", "promote", "last"]] {
        assert_has(&there(&writing).exits(2).stderr, &format!("to mean {id} of"));
    }
    assert!(!world.repo.path().join("work").exists());
    there(&["runs", "apply", &id]).exits(0);
    assert!(world.repo.path().join("work").exists());
}

#[test]
fn export_prints_one_event_a_line() {
    let world = two_steps();
    world.run().done();
    let lines = world.say(&["runs", "export", "last"]).exits(0).stdout;
    let events: Vec<serde_json::Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        (&events[0]["type"], &events.last().unwrap()["status"]),
        (&json!("run_started"), &json!("done"))
    );
    assert_eq!(world.ask(&["runs", "export", "last"]).json, json!(events));
}

#[test]
fn rewind_restores_files_branch_and_state_together() {
    let world = two_steps();
    let done = world.run().done();
    let rewound = world.ask(&["runs", "rewind", "last", "--to", "b"]).ends(0, "paused", "rewound");
    assert_eq!(rewound.steps("id"), json!(["a"]));
    assert_eq!(world.changed(&done), ["A"]);
    assert!(!world.worktree(&done).path().join("B").exists());

    let ran = world.resume().done();
    assert_eq!(ran.steps("visit"), json!([1, 1]));
    assert_eq!((world.on_branch(&ran, "A"), world.on_branch(&ran, "B")), ("1".into(), "3".into()));
    assert_has(
        &world.say(&["runs", "rewind", "last", "--to", "c"]).exits(2).stderr,
        "no visit to step `c`",
    );
}

#[test]
fn rewind_keeps_unsaved_work_in_a_snapshot_and_spares_a_branch_that_the_user_took_over() {
    let world = two_steps();
    world.worktree(&blocked_run(&world)).write("mine", "precious\n");
    let rewound = world.ask(&["runs", "rewind", "last", "--to", "a"]).exits(0);
    let tree = rewound.text("reason").rsplit(' ').next().unwrap();
    world.repo.git(&["gc", "--quiet", "--prune=now"]);
    assert_eq!(world.repo.git(&["show", &format!("{tree}:mine")]), "precious");

    let done = world.resume().done();
    let tip = world.repo.sh(&format!(
        "git checkout -q {}; git commit -q --allow-empty -m more; git rev-parse HEAD",
        done.text("branch")
    ));
    assert_ne!(world.say(&["runs", "rewind", "last", "--to", "a"]).code, Some(0));
    assert_eq!(world.repo.git(&["rev-parse", done.text("branch")]), tip);
    world.ask(&["runs", "show", "last"]).done();
}

#[test]
fn rewind_returns_to_a_turn_of_the_built_in_agent_with_its_files() {
    let world = World::with_flow("steps: [{ id: a, prompt: Go }]", "");
    world.configure("agent: { kind: builtin, model: m }\nmodels: { m: { script: replies.yaml } }");
    let write = |path: &str| json!({"call": "write_file", "with": {"path": path, "content": "x"}});
    world.repo.write(
        ".tackroom/replies.yaml",
        &json!([write("one"), write("two"), {"say": "Done."}]).to_string(),
    );
    let done = world.run().done();

    world.ask(&["runs", "rewind", "last", "--to", "a", "--turn", "1"]).exits(0);
    assert_eq!(world.worktree(&done).sh("ls"), "README.md\none");
    world.repo.write(
        ".tackroom/replies.yaml",
        &json!([write("one"), write("other"), {"say": "Done."}]).to_string(),
    );
    assert_eq!(world.changed(&world.ask(&["resume", "last", "--reload"]).done()), ["one", "other"]);
}

#[test]
fn cancel_stops_a_live_run_and_the_same_command_then_starts_anew() {
    let world = World::with_flow(
        "steps: [{ id: a, prompt: Go }]",
        "[ $N = 2 ] || { touch half $NOTES/started; sleep 600; }",
    );
    let mut runner = world.start(&["run", "f", "the task"]);
    world.wait_for_note("started");
    assert_eq!(world.ask(&["runs", "show", "last"]).text("status"), "running");
    assert_has(
        &world.say(&["resume", "last"]).exits(2).stderr,
        &format!("is being driven by process {}", runner.id()),
    );

    let cancelled = world.ask(&["runs", "cancel", "last"]).ends(0, "blocked", "cancelled");
    assert_eq!(runner.wait().unwrap().code(), Some(130));
    assert!(world.worktree(&cancelled).path().join("half").exists());
    assert_ne!(world.run().done().json["run"], cancelled.json["run"]);
}

#[test]
fn clean_frees_finished_workspaces_and_never_one_with_unsaved_work() {
    let world = two_steps();
    let (done, edited, blocked) = (world.run().done(), world.run().done(), blocked_run(&world));
    world.worktree(&edited).write("notes.txt", "unsaved");
    let exists = || [&done, &edited, &blocked].map(|ran| Path::new(ran.text("worktree")).exists());

    assert_has(&world.say(&["runs", "clean"]).exits(0).stdout, "Freed 1 workspace.");
    world.say(&["runs", "clean", blocked.text("run")]).exits(0);
    assert_eq!(exists(), [false, true, true]);
    assert_eq!(world.changed(&done), ["A", "B"]);
    assert_eq!(world.ask(&["runs", "diff", done.text("run")]).json["files"], json!(["A", "B"]));
    assert!(!world.repo.git(&["worktree", "list"]).contains(done.text("run")));
}
