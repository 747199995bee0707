//! `sync`: what becomes of a run whose base branch moves while it works.

use serde_json::json;

use super::{each, end, kill, project};
use crate::world::assert_has;

const CONFLICT: &str = "echo theirs >> list; git commit -qam Theirs";

#[test]
fn a_base_that_has_not_moved_costs_no_commit_and_no_test_run() {
    let world = project("");
    let ran = world.ask(&["run", "f", "$ touch mine"]).done();
    assert_eq!(ran.steps("commits")[1], json!([]));
    assert_eq!((world.lines("tests"), world.lines("merges")), (1, 0));
}

#[test]
fn a_clean_merge_calls_no_agent_and_is_set_up_and_checked_again() {
    let world = project("setup: echo >> $NOTES/setups");
    // The agent is not blamed for what the base did to a protected file.
    let theirs = "echo new > AGENTS.md; git add .; git commit -qm Theirs";
    let ran = end(world.overtaken("$ touch mine", theirs)).done();

    assert_eq!(ran.steps("agent_ran"), json!([true, false, false]));
    assert_eq!(each(&ran.steps("checks")[1], "name"), json!(["setup", "tests"]));
    assert_eq!((world.lines("tests"), world.lines("setups")), (2, 2));
    assert_eq!(
        ran.text("base"),
        world.repo.git(&["rev-parse", &format!("{}^2", ran.text("head"))])
    );
    assert_eq!(world.changed(&ran), ["mine"]);
    assert!(!world.say(&["runs", "diff", "last"]).exits(0).stdout.contains("AGENTS.md"));
    world.ask(&["runs", "apply", "last"]).exits(0);
    assert_eq!(world.repo.git(&["status", "--short"]), "?? mine");
}

#[test]
fn a_conflict_goes_to_the_agent() {
    let world = project("");
    let ran = end(world.overtaken("$ echo ours >> list", CONFLICT)).done();
    assert_has(&world.note("last-prompt"), "Merge conflict in list");
    assert_eq!(world.on_branch(&ran, "list"), "first\nours\ntheirs");
    assert_eq!((world.lines("merges"), world.lines("tests")), (1, 2));
}

#[test]
fn a_marker_that_is_left_blocks_the_run_until_a_person_takes_it_out() {
    let world = project("deliver: merge");
    let task = "$ echo ours >> list\n! sed -i '/^[<>]/d' list";
    let ran = end(world.overtaken(task, CONFLICT)).blocked("markers are left in: list");
    assert_eq!((world.lines("merges"), world.landed().len()), (3, 0));

    world.worktree(&ran).write("list", "first\nboth\n");
    world.resume().done();
    assert_eq!((world.lines("merges"), world.repo.read("list")), (3, "first\nboth\n".to_owned()));
}

#[test]
fn what_the_base_brings_survives_a_kill_even_if_it_is_ignored_or_a_submodule() {
    let world = project("deliver: merge");
    world.repo.sh(
        "git init -q ../lib; git -C ../lib commit -q --allow-empty -m One; echo '*.gen' > .gitignore
         git -c protocol.file.allow=always submodule add -q ../lib; git add .; git commit -qm Lib",
    );
    let theirs =
        "cd lib; touch two; git add .; git commit -qm Two; cd ..; touch a.gen; git add -f a.gen";
    let task = "$ echo ours >> list\n! hold it; test -f lib/two && echo both > list";
    let runner = world.overtaken(task, &format!("{theirs}; {CONFLICT}"));
    world.wait_for_note("it.held");
    kill(runner);
    world.free("it");
    assert_eq!(world.changed(&world.resume().done()), ["list"]);
    assert_eq!(world.repo.sh("git status --short; cat list a.gen"), "both");
}

#[test]
fn a_clean_merge_that_breaks_the_tests_is_mended_before_it_lands() {
    let world = project("deliver: merge");
    let task = "$ echo 'test -f list' > tests/mine.sh\n! echo 'test -f roll' > tests/mine.sh";
    let ran = end(world.overtaken(task, "git mv list roll; git commit -qm Rename")).done();
    assert_eq!(each(&ran.steps("earlier_failures")[1], "name"), json!(["tests"]));
    world.repo.sh("sh tests/mine.sh");
}

#[test]
fn a_conflict_without_markers_that_the_agent_leaves_asks_a_person() {
    let world = project("deliver: merge");
    let ran =
        end(world.overtaken("$ echo ours >> list\n! true", "git rm -q list; git commit -qm Drop"));
    ran.paused("one side's change is dropped: list");
    world.ask(&["runs", "approve", "last"]).done();
    assert_eq!(world.repo.read("list"), "first\nours\n");
}

#[test]
fn history_that_was_rewritten_is_neither_merged_in_nor_brought_back() {
    let world = project("deliver: merge");
    world.repo.sh("echo oops > private; git add .; git commit -qm Oops");
    let ran = end(world.overtaken("$ touch mine", "git reset -q --hard HEAD^"));
    assert_has(&ran.blocked("`main` does not hold").stderr, "nothing is merged in");
    assert!(!world.repo.path().join("private").exists());
}

#[test]
fn a_rewind_undoes_a_merge_and_the_base_with_it() {
    let world = project("");
    let start = world.repo.git(&["rev-parse", "main"]);
    end(world.overtaken("$ echo ours >> list", CONFLICT)).done();
    assert_eq!(world.ask(&["runs", "rewind", "last", "--to", "sync"]).text("base"), start);
    assert_eq!(world.on_branch(&world.resume().done(), "list"), "first\nours\ntheirs");
}
