//! `watch` on a folder of issues.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{each, end, kill, project};
use crate::world::{World, assert_has, wait_until};

const SETTINGS: &str = "tracker: { folder: issues }\ndeliver: merge";
const READY: &str = "status: ready";

fn watch(world: &World, more: &[&str]) -> std::process::Child {
    world.start(&[&["watch", "f"], more].concat())
}

/// Issues 1 and 2 change the same line, and start before either lands. Issue 3 needs what 9 makes.
/// Each adds a line that its own test wants exactly once, and notes how many agents are at work.
fn ten_issues() -> World {
    let world = project(SETTINGS);
    for n in 1..=10 {
        let (front, more) = match n {
            1 => (READY, "hold 1; echo one >> list"),
            2 => (READY, "hold 2; echo two >> list"),
            3 => ("status: ready\nblocked_by: [9]", "test -f part9 || exit 1"),
            _ => (READY, &*format!("hold {n}")),
        };
        let work =
            format!("echo {n} >> part{n}; echo 'test \"$(cat part{n})\" = {n}' > tests/{n}.sh");
        world.file_issue(&n.to_string(), front, &format!("Issue {n}\n$ {more}; {work}"));
    }
    world.repo.commit();
    world
}

fn all_land_once(world: &World) {
    let ran = end(watch(world, &["--once", "--jobs", "3"])).done();
    let mut landed = world.landed();
    let place = |title: &str| landed.iter().position(|it| it == title);
    assert!(place("Issue 9") < place("Issue 3"), "{landed:?}\n{}", ran.stderr);
    landed.sort_by_key(|title| (title.len(), title.clone()));
    assert_eq!(landed, Vec::from_iter((1..=10).map(|n| format!("Issue {n}"))));

    // Every commit that the base has had passes its tests, and not only the last.
    world.repo.sh("git clone -q . ../replay; cd ../replay
        for commit in $(git rev-list --first-parent --merges main); do
          git checkout -q $commit; for t in tests/*; do sh $t; done
        done");
    assert_eq!(world.repo.sh("sort list; git status --short -- . :!issues"), "first\none\ntwo");
    assert_eq!(world.repo.sh("grep -h '^status' issues/* | uniq -c | xargs"), "10 status: done");
    assert_eq!(world.repo.sh("grep -c '^## Run' issues/* | cut -d: -f2 | uniq"), "1");

    let runs = each(&world.ask(&["runs"]).json, "run");
    let merged_by_agent = |run: &&serde_json::Value| {
        let shown = world.ask(&["runs", "show", run.as_str().unwrap()]).json;
        shown["steps"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["id"] == "sync" && it["agent_ran"] == true)
    };
    let runs = runs.as_array().unwrap();
    assert_eq!((runs.len(), runs.iter().filter(merged_by_agent).count()), (10, 1));
}

#[test]
fn ten_issues_three_at_a_time_all_land_once_through_a_kill() {
    let world = ten_issues();
    let watcher = watch(&world, &["--once", "--jobs", "3"]);
    let claimed = || world.repo.sh("grep -l '^status: claimed' issues/* | xargs");
    ["1", "2", "4"].iter().for_each(|n| world.wait_for_note(&format!("{n}.held")));
    assert_eq!(claimed(), "issues/1.md issues/2.md issues/4.md");
    end(watch(&world, &["--once"])).ends(2, "error", "watches this checkout");

    ["1", "4"].iter().for_each(|n| world.free(n));
    ["5", "6"].iter().for_each(|n| world.wait_for_note(&format!("{n}.held")));
    assert_eq!(claimed(), "issues/2.md issues/5.md issues/6.md");
    kill(watcher);

    (1..=10).for_each(|n| world.free(&n.to_string()));
    all_land_once(&world);
    // The three that were cut short start again. Only the conflict needs one more.
    assert_eq!((world.lines("tasks"), world.lines("merges")), (10 + 3, 1));
}

#[test]
fn they_do_so_when_it_is_killed_again_and_again() {
    let world = ten_issues();
    let mut watcher = watch(&world, &["--once", "--jobs", "3"]);
    ["1", "2"].iter().for_each(|n| world.wait_for_note(&format!("{n}.held")));
    (1..=10).for_each(|n| world.free(&n.to_string()));
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..12 {
        std::thread::sleep(std::time::Duration::from_millis(random.u64(..400)));
        kill(watcher);
        watcher = watch(&world, &["--once", "--jobs", "3"]);
    }
    kill(watcher);
    all_land_once(&world);
}

#[test]
fn the_cost_limit_holds_across_restarts() {
    let world = project(SETTINGS);
    (1..=4)
        .for_each(|n| world.file_issue(&n.to_string(), READY, &format!("Issue {n}\n$ touch {n}")));
    let under =
        |limit: &[&str]| end(watch(&world, &[&["--once", "-j1", "--max-cost"], limit].concat()));
    under(&["1"]).ends(2, "error", "is unknown");

    world.repo.sh("sed -i 's/kind: command/&, cost_usd: 0.5/' .tackroom/tackroom.yaml");
    assert_eq!(under(&["1"]).blocked("cost limit of $1").json["cost_usd"], 1.0);
    under(&["1"]).blocked("cost limit");
    assert_eq!((world.landed().len(), world.status_of("3")), (2, "ready".to_owned()));
    // A run that takes the sum past the limit is stopped, and is the first to go on.
    under(&["1.2"]).blocked("cost limit");
    assert_eq!((world.landed().len(), world.status_of("3")), (2, "claimed".to_owned()));
    under(&["1", "--fresh"]).done();
    assert_eq!(world.landed(), ["Issue 1", "Issue 2", "Issue 3", "Issue 4"]);
}

#[test]
fn it_waits_for_new_issues_and_for_a_checkout_in_use_and_outlives_a_cancel() {
    let world = project(SETTINGS);
    world.file_issue("1", READY, "Endless\n$ hold it");
    let watcher = watch(&world, &["--every", "1"]);
    world.wait_for_note("it.held");
    world.ask(&["runs", "cancel", "last"]);
    assert_eq!(world.status_of("1"), "blocked");

    world.repo.sh("echo busy >> list");
    world.file_issue("2", READY, "Later\n$ touch mine");
    wait_until("the merge to wait", || world.status_of("2") == "paused");
    // Work goes to the branch that the watch began on.
    world.repo.sh("git switch -qc other");
    wait_until("the merge", || world.status_of("2") == "done");
    kill_process(Pid::from_child(&watcher), Signal::TERM).unwrap();
    let ran = end(watcher).exits(130);
    assert_eq!(each(&ran.json["issues"], "status"), json!(["error", "paused", "done"]));
    assert_eq!((world.landed(), world.lines("tasks")), (vec!["Later".to_owned()], 2));
}

#[test]
fn a_broken_machine_does_not_use_up_the_backlog() {
    let world = project(&format!("{SETTINGS}\nsetup: test -e $NOTES/mended"));
    (1..=5)
        .for_each(|n| world.file_issue(&n.to_string(), READY, &format!("Issue {n}\n$ touch {n}")));
    end(watch(&world, &["-j1"])).errs("3 issues in a row");
    assert_eq!([world.status_of("3"), world.status_of("4")], ["error", "ready"]);

    std::fs::write(world.note_path("mended"), "").unwrap();
    let said = world.say(&["watch", "f", "--once"]).exits(0).stdout;
    assert_has(&said, "merged into main as");
    assert_eq!((world.landed().len(), world.lines("tasks")), (5, 5));
    assert_eq!(world.repo.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn work_that_has_not_landed_keeps_what_it_blocks_waiting() {
    let world = project("tracker: { folder: issues }");
    world.file_issue("1", READY, "First\n$ touch mine");
    world.file_issue("2", "status: ready\nblocked_by: 1", "Second");
    world.file_issue("3", READY, "Broken\n$ echo false > tests/mine.sh");
    let ran = end(watch(&world, &["--once"])).blocked("no more issues");
    assert_eq!(ran.json["waiting"], json!([{ "id": "2", "title": "Second", "blocked_by": ["1"] }]));
    assert_eq!(end(watch(&world, &["--once"])).done().json["issues"], json!([]));
}

#[test]
fn a_flow_that_no_issue_could_start_is_refused_at_once() {
    let world = project("tracker: { folder: issues }");
    world.repo.write(".tackroom/flows/f.yaml", "inputs: [n]\nsteps: [{ id: a, run: 'true' }]");
    world.file_issue("one", "status: ready", "A task");
    assert_has(&world.ask(&["watch", "f", "--once"]).exits(2).stderr, "needs the input `n`");
}
