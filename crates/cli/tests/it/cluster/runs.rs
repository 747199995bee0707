//! `run --cluster` and `watch --cluster`, and what can be done with such a run afterwards.

use rustix::process::Signal;
use serde_json::json;

use super::Fleet;
use crate::world::{assert_has, wait_until};

/// The second step waits on the worker `first`, with half of its work done.
const FLOW: &str = r#"
checks: [{ run: 'test -f a' }]
steps:
  - { id: a, prompt: 'log a; echo a > a' }
  - { id: b, prompt: 'log b; [ "$WORKER" != first ] || { touch half; hold b; }; cat a > b' }
  - { id: c, prompt: 'log c; cat a b > c' }
"#;

const SETUP: &str = "setup: 'echo \"setup ${WORKER:-here}\" >> $NOTES/log'";
const RUN: [&str; 3] = ["run", "f", "the task"];
const IMPATIENT: [&str; 5] = ["run", "f", "the task", "--worker-timeout", "10"];
const TAKEN_OVER: [&str; 6] =
    ["setup first", "a first", "b first", "setup second", "b second", "c second"];

#[test]
#[ignore = "needs Temporal and Postgres"]
fn a_flow_whose_worker_is_killed_finishes_on_another_and_repeats_no_finished_step() {
    let fleet = Fleet::with_flow(FLOW, SETUP);
    let (first, client) = (fleet.worker("first"), fleet.start(&IMPATIENT));
    fleet.world.wait_for_note("b.held");
    first.kill();
    std::fs::rename(fleet.state_of("first"), fleet.state_of("nobody")).unwrap();
    let _second = fleet.worker("second");

    let ran = client.end().done();
    assert_eq!(fleet.log(), TAKEN_OVER);
    assert_eq!(
        (ran.steps("id"), ran.steps("attempts")),
        (json!(["a", "b", "c"]), json!([1, 1, 1]))
    );
    assert_has(&ran.stderr, "on worker second");
    assert_eq!(fleet.world.changed(&ran), ["a", "b", "c"]);
    assert_eq!(fleet.world.on_branch(&ran, "c"), "a\na");
    assert_eq!(fleet.refs(), "refs/heads/main");
    assert_has(&fleet.world.say(&["runs", "diff", "last", "--step", "a"]).exits(0).stdout, "+a");
    fleet.world.ask(&["runs", "apply", "last"]).exits(0);
    assert_eq!(fleet.world.repo.read("c"), "a\na\n");
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn a_worker_that_wakes_after_another_took_over_writes_nothing() {
    let fleet = Fleet::with_flow(&FLOW.replace("log c;", "log c; hold c;"), SETUP);
    // With a slot to spare, it would be sent the job again while it sleeps, and be waited for again.
    let first = fleet.hire(&mut fleet.worker_command("first", &["--jobs", "1"]));
    let client = fleet.start(&IMPATIENT);
    fleet.world.wait_for_note("b.held");
    first.signal(Signal::STOP);
    let _second = fleet.worker("second");
    fleet.world.wait_for_note("c.held");
    fleet.free("b");
    first.signal(Signal::CONT);
    first.wait_to_say("left to another worker");
    first.kill();
    fleet.free("c");

    let ran = client.end().done();
    assert_eq!(fleet.log(), TAKEN_OVER);
    assert_eq!(fleet.world.changed(&ran), ["a", "b", "c"]);
    assert_eq!(fleet.refs(), "refs/heads/main");
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn a_worker_that_is_asked_to_stop_hands_its_run_on_at_once() {
    let fleet = Fleet::with_flow(FLOW, SETUP);
    let first = fleet.hire(&mut fleet.worker_command("first", &["--grace", "0"]));
    let client = fleet.start(&["run", "f", "the task", "--worker-timeout", "3600"]);
    fleet.world.wait_for_note("b.held");
    first.signal(Signal::TERM);
    first.end().exits(0);
    let _second = fleet.worker("second");
    assert_eq!(fleet.world.changed(&client.end().done()), ["a", "b", "c"]);
    assert_eq!(fleet.log(), TAKEN_OVER);
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn a_run_goes_on_without_its_client_and_the_same_command_collects_it() {
    let fleet = Fleet::with_flow(FLOW, "");
    let (_worker, client) = (fleet.worker("first"), fleet.start(&RUN));
    fleet.world.wait_for_note("b.held");
    client.kill();
    let show = || fleet.world.ask(&["runs", "show", "last"]).exits(0);
    assert_eq!(show().text("status"), "running");
    let rewound = fleet.world.say(&["runs", "rewind", "last", "--to", "a"]).exits(2);
    assert_has(&rewound.stderr, "is with the cluster");

    fleet.free("b");
    wait_until("the run to be done", || show().text("status") == "done");
    assert_has(show().text("reason"), "brings its work to the branch");
    assert_has(&fleet.world.say(&["runs", "diff", "last"]).exits(0).stdout, "b/c");
    let ran = fleet.ask(&RUN).done();
    assert_eq!(fleet.world.changed(&ran), ["a", "b", "c", "half"]);
    assert_eq!(fleet.log(), ["a first", "b first", "c first"]);
    assert_eq!(fleet.refs(), "refs/heads/main");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs Temporal and Postgres"]
fn cancel_reaches_the_worker_with_or_without_a_client_and_the_run_can_go_on_here() {
    let fleet = Fleet::with_flow(FLOW, SETUP);
    let (world, _worker) = (&fleet.world, fleet.worker("first"));
    let cancel = || {
        let cancelled = world.ask(&["runs", "cancel", "last"]).exits(0);
        assert_eq!(cancelled.text("reason"), "cancelled");
        wait_until("the agent to end", || !world.processes().concat().contains("agent.sh"));
        assert_eq!(fleet.refs(), "refs/heads/main");
        std::fs::remove_file(world.note_path("b.held")).unwrap();
        cancelled
    };
    let client = fleet.start(&RUN);
    world.wait_for_note("b.held");
    assert_eq!(world.worktree(&cancel()).git(&["status", "--short"]), "?? half");
    client.end().exits(130);

    let client = fleet.spawn(&mut world.command(&["resume", "last"]));
    world.wait_for_note("b.held");
    client.kill();
    cancel();

    world.ask(&["resume", "last", "--here"]).done();
    assert_eq!(fleet.log()[3..], ["setup first", "b first", "setup here", "b here", "c here"]);
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn an_approval_and_a_fix_by_hand_go_back_to_the_workers() {
    let flow = "
steps:
  - { id: a, prompt: 'log a; cat dirty > a' }
  - { id: ask, approval: 'Go on?' }
  - { id: b, run: 'echo \"b $WORKER\" >> $NOTES/log; cat by-hand > b', access: write }
";
    let fleet = Fleet::with_flow(flow, "");
    fleet.world.repo.write("dirty", "uncommitted");
    let _worker = fleet.worker("w");
    let paused = fleet.ask(&["run", "f", "the task", "--dirty"]).paused("Go on?");
    assert_eq!(fleet.world.on_branch(&paused, "a"), "uncommitted");
    assert_eq!(fleet.refs(), "refs/heads/main");

    fleet.world.worktree(&paused).write("by-hand", "mended");
    fleet.world.resume().paused("Go on?");
    let ran = fleet.world.ask(&["runs", "approve", "last"]).done();
    assert_eq!(fleet.world.on_branch(&ran, "b"), "mended");
    assert_eq!(fleet.log(), ["a w", "b w"]);
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn a_watch_merges_what_workers_made_into_the_checkout_and_never_into_the_remote() {
    let flow = r#"
checks: [{ run: 'echo "checked $WORKER" >> $NOTES/log' }]
steps:
  - { id: work, prompt: '{{ ctx.work.body }}' }
  - uses: sync
  - uses: deliver
"#;
    let fleet = Fleet::with_flow(flow, "tracker: { folder: issues }\ndeliver: merge");
    let (world, pushed) = (&fleet.world, fleet.remote.git(&["rev-parse", "main"]));
    for id in ["one", "two"] {
        let issue = format!("---\nstatus: ready\n---\n# true\nhold {id}; touch {id}\n");
        world.repo.write(&format!("issues/{id}.md"), &issue);
    }
    world.repo.commit();
    let (_worker, client) = (fleet.worker("w"), fleet.start(&["watch", "f", "--once"]));
    ["one.held", "two.held"].into_iter().for_each(|note| world.wait_for_note(note));
    ["one", "two"].into_iter().for_each(|hold| fleet.free(hold));

    client.end().exits(0);
    assert_eq!(world.repo.git(&["ls-tree", "--name-only", "main", "one", "two"]), "one\ntwo");
    assert_eq!(world.repo.sh("cat issues/* | grep -c 'status: done'"), "2");
    // The later one was checked again, with the earlier one merged in.
    assert_eq!(fleet.log(), ["checked w"; 3]);
    assert_eq!(fleet.remote.git(&["rev-parse", "main"]), pushed);
    assert_eq!(fleet.refs(), "refs/heads/main");
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn a_remote_that_fails_for_a_while_costs_no_step_and_gets_nothing_that_the_clone_excludes() {
    let flow = r#"
steps:
  - { id: a, prompt: 'log a; touch a .env global.txt "$NOTES/fail.1" "$NOTES/fail.2"' }
  - { id: b, prompt: 'log b; touch b' }
"#;
    let fleet = Fleet::with_flow(flow, "");
    let (repo, pushed_to) = (&fleet.world.repo, fleet.remote.path().display());
    repo.sh(
        r#"mkdir -p .git/info && echo .env > .git/info/exclude && echo global.txt > .git/ours"#,
    );
    repo.git(&["config", "core.excludesFile", ".git/ours"]);
    // It is fetched from another address than it is pushed to.
    repo.sh(&format!(
        "git remote set-url origin . && git remote set-url --push origin {pushed_to}"
    ));
    let hook = "#!/bin/sh\nfor f in \"$NOTES\"/fail.*; do ! rm \"$f\" 2> /dev/null; exit; done\n";
    fleet.remote.write("hooks/pre-receive", hook);
    fleet.remote.sh("chmod +x hooks/pre-receive");

    let _worker = fleet.worker("w");
    let ran = fleet.ask(&RUN).done();
    assert!(!fleet.world.note_path("fail.2").exists());
    assert_eq!(fleet.log(), ["a w", "b w"]);
    assert_eq!(fleet.world.changed(&ran), ["a", "b"]);
    assert_eq!(fleet.refs(), "refs/heads/main");
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn a_secret_of_the_worker_in_the_files_stops_the_run_before_they_are_pushed() {
    const SECRET: &str = "only-the-worker-has-this";
    let fleet = Fleet::with_flow("steps: [{ id: a, prompt: 'log a; env -0 > debug.bin' }]", "");
    let _worker = fleet.hire(fleet.worker_command("w", &[]).env("DEPLOY_TOKEN", SECRET));
    fleet.ask(&RUN).errs("wrote a secret into debug.bin");
    assert_eq!(fleet.log(), ["a w"]);
    let everything = "git cat-file --batch-all-objects --batch | tr -cd '[:print:]'";
    let everything = fleet.remote.sh(everything);
    assert!(everything.contains("env -0 > debug.bin") && !everything.contains(SECRET));
}
