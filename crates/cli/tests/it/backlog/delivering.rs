//! `deliver` by branch and by merge, and all that it must leave alone.

use std::time::Instant;

use serde_json::json;

use super::{FLOW, end, kill, project};
use crate::world::{World, assert_has};

const TASK: [&str; 3] = ["run", "f", "Add mine\n$ echo ours >> list; touch mine"];

fn with_remote(world: &World) -> impl Fn() -> String {
    world.repo.sh("git clone -q --bare . ../remote; git remote add origin ../remote");
    || world.repo.git(&["ls-remote", "origin"])
}

#[test]
fn nothing_is_merged_or_pushed_unless_the_settings_say_so() {
    for (settings, landed) in [("", 0), ("deliver: merge", 1)] {
        let world = project(settings);
        let remote = with_remote(&world);
        let before = remote();
        let ran = world.ask(&TASK).done();
        assert_eq!((world.landed().len(), remote()), (landed, before));
        assert_eq!(ran.json["delivery"].is_null(), landed == 0);
    }
}

#[test]
fn a_merge_brings_a_clean_checkout_along_with_exactly_the_checked_files() {
    let world = project("deliver: merge");
    world.repo.write("notes", "untracked");
    let ran = world.ask(&TASK).done();
    let tip = world.repo.git(&["rev-parse", "main"]);
    assert_eq!(ran.json["delivery"], json!({ "by": "merge", "into": "main", "commit": tip }));
    assert_eq!(world.repo.git(&["diff", "main", ran.text("head")]), "");
    assert_eq!(world.repo.git(&["status", "--short"]), "?? notes");
    assert_eq!((world.repo.read("list"), world.lines("tests")), ("first\nours\n".to_owned(), 1));
}

#[test]
fn a_checkout_in_use_is_left_as_it_is_and_the_merge_waits() {
    let rebase = "GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD";
    for (work, undo, why) in [
        ("echo mine >> README.md", "git commit -qam Mine", "uncommitted changes to 1 file"),
        ("echo mine >> list; git add list", "git reset -q --hard", "first list"),
        ("echo precious > mine", "rm mine", "git will not merge"),
        ("echo mine > .gitignore; echo precious > mine", "rm mine", "git will not merge"),
        (rebase, "git rebase --abort", "is being rebased"),
    ] {
        let world = project("deliver: { by: merge, base: main }");
        let look =
            || world.repo.sh("git rev-parse main; git status -s; git diff HEAD; cat mine || :");
        world.repo.sh(work);
        let before = look();
        world.ask(&TASK).paused(why);
        assert_eq!(look(), before, "{work}");

        world.repo.sh(undo);
        world.resume().done();
        assert_eq!((world.landed(), world.lines("tasks")), (vec!["Add mine".to_owned()], 1));
    }
}

#[test]
fn a_base_that_is_not_checked_out_moves_alone() {
    let world = project("deliver: merge");
    end(world.overtaken("$ touch mine", "git switch -qc other; echo busy >> list")).done();
    assert_eq!(world.landed(), ["The task"]);
    assert_eq!(world.repo.git(&["status", "--short", "--branch"]), "## other\n M list");
}

#[test]
fn a_base_that_moves_after_the_sync_sends_the_run_back_to_it() {
    let world = project("deliver: merge");
    let dawdle = "  - { id: dawdle, access: read, prompt: $ meanwhile }\n  - uses: deliver";
    world.repo.write(".tackroom/flows/f.yaml", &FLOW.replace("  - uses: deliver", dawdle));
    let runner = world.start(&TASK);
    world.wait_for_note("meanwhile.held");
    world.repo.sh("touch theirs; git add theirs; git commit -qm Theirs");
    world.free("meanwhile");

    let lap = ["sync", "dawdle", "deliver"];
    assert_eq!(end(runner).done().steps("id"), json!([&["implement"][..], &lap, &lap].concat()));
    assert_eq!(world.repo.sh("ls mine theirs"), "mine\ntheirs");
    assert_has(&world.say(&["graph", "f"]).stdout, "deliver -->|\"output.moved\"| sync");
}

#[test]
fn runs_of_several_processes_take_turns_and_none_syncs_twice() {
    let world = project("deliver: merge");
    let start = |n| world.start(&["run", "f", &format!("$ touch {n} $NOTES/{n}; hold all")]);
    let runners = ["a", "b", "c"].map(start);
    ["a", "b", "c"].iter().for_each(|n| world.wait_for_note(n));
    world.free("all");
    for runner in runners {
        assert_eq!(end(runner).done().steps("id"), json!(["implement", "sync", "deliver"]));
    }
    assert_eq!((world.repo.sh("ls a b c | xargs").as_str(), world.lines("merges")), ("a b c", 0));
}

#[test]
fn work_that_fails_the_final_checks_is_not_delivered() {
    let world = project("deliver: merge");
    world.repo.sh("echo busy >> README.md");
    world.ask(&TASK).paused("must wait");
    world.repo.sh("git checkout -q README.md");
    world.repo.write(".tackroom/flows/f.yaml", &FLOW.replace("tests: true", "run: 'false'"));
    world.ask(&["resume", "last", "--reload"]).blocked("nothing was delivered");
    assert!(world.landed().is_empty());
}

#[test]
fn what_would_take_other_commits_along_is_refused_before_any_agent() {
    let world = project("deliver: pull_request");
    let remote = with_remote(&world);
    let before = remote();
    world.repo.sh("touch private; git add .; git commit -qm Private");
    world.ask(&TASK).ends(2, "error", "`origin/main` does not hold");
    world.ask(&[&TASK[..], &["--dirty"]].concat()).ends(2, "error", "uncommitted changes");
    assert_eq!((world.lines("tasks"), remote()), (0, before));
}

#[test]
fn a_trial_reaches_neither_the_repository_nor_the_remote_and_notifies_nobody() {
    for way in ["merge", "pull_request"] {
        let notify = "notify: touch $NOTES/notified";
        let world = project(&format!("deliver: {{ by: {way}, base: main }}\n{notify}"));
        let remote = with_remote(&world);
        let case = json!({ "id": "a", "flow": "f", "task": TASK[2], "workspace": "HEAD", "checks": [{ "run": "test -f mine" }] });
        world.repo.write(".tackroom/evals/a.jsonl", &case.to_string());
        let look =
            || (world.repo.sh("git for-each-ref; git status -s; git count-objects"), remote());
        let before = look();

        let run = world.ask(&["eval"]).exits(0).json["cases"][0]["run"].clone();
        let trial = world.ask(&["runs", "show", run.as_str().unwrap()]);
        assert_eq!(trial.steps("id"), json!(["implement", "sync", "deliver"]));
        assert_eq!((look(), world.note_path("notified").exists()), (before, false));
    }
}

#[test]
fn killed_at_any_moment_of_a_merge_the_work_lands_once() {
    let begin = || {
        let world = project("deliver: merge");
        let runner =
            world.overtaken("$ echo ours >> list", "echo theirs >> list; git commit -qam Theirs");
        (world, runner, Instant::now())
    };
    let (_world, runner, began) = begin();
    end(runner).done();
    let span = began.elapsed();

    for seed in 0..8 {
        let (world, runner, _) = begin();
        std::thread::sleep(span.mul_f64(fastrand::Rng::with_seed(seed).f64()));
        kill(runner);
        let ran = world.resume().done();
        assert_eq!(world.landed(), ["The task"], "seed {seed}");
        assert_eq!(ran.json["delivery"]["commit"], world.repo.git(&["rev-parse", "main"]));
        assert_eq!(
            world.repo.sh("git status --short; cat list"),
            "first\nours\ntheirs",
            "seed {seed}"
        );
    }
}

#[test]
fn mistakes_in_the_settings_and_the_two_steps_are_named_at_their_place() {
    let world = project("");
    let reasons = |settings: &str, steps: &str| {
        world.configure(settings);
        world.repo.write(".tackroom/flows/f.yaml", &format!("steps: [{steps}]"));
        world.ask(&["validate"]).exits(2).text("reason").to_owned()
    };
    for (settings, mistake) in [
        (
            "deliver: pull-request",
            "3:10: unknown value `pull-request` (did you mean `pull_request`?)",
        ),
        ("deliver: { by: merge, draft: true }", "`draft` has no effect"),
        ("deliver: { base: --force }", "git allows no such name"),
        ("deliver: { by: pull_request, repo: shop }", "OWNER/NAME"),
        ("tracker: jira", "there is no tracker `jira`"),
        ("tracker: { folder: a, run: b }", "one tracker"),
        ("tracker: { github: { lable: go } }", "did you mean `label`"),
        ("notify: { run: x, on: [finished] }", "unknown value `finished`"),
        ("notify: echo ${{ ctx.work.title }}", "cannot stand in a command"),
    ] {
        assert_has(&reasons(settings, "{ uses: deliver }"), mistake);
    }
    for (steps, mistake) in [
        ("{ uses: deliver, with: { by: merge } }", "under `deliver` in the settings"),
        ("{ uses: deliver, checks: [{ run: x }] }", "`checks` cannot be used"),
        ("{ uses: deliver, agent: codex }", "`agent` cannot be used"),
        ("{ uses: sync, run: git pull }", "`run` cannot be used"),
        ("{ id: a, parallel: [{ uses: sync }] }", "cannot stand inside `parallel`"),
        ("{ uses: synk }", "did you mean `sync`"),
    ] {
        assert_has(&reasons("", steps), mistake);
    }
}

#[test]
fn work_that_comes_to_nothing_makes_no_merge() {
    let world = project("deliver: merge");
    let undo = "  - { id: undo, run: rm mine }\n  - uses: sync";
    world.repo.write(".tackroom/flows/f.yaml", &FLOW.replace("  - uses: sync", undo));
    let ran = world.ask(&["run", "f", "$ touch mine"]).done();
    assert_eq!((&ran.json["delivery"], world.landed().len()), (&json!(null), 0));
    assert_has(&ran.stderr, "Nothing was changed");

    let world = project("deliver: merge");
    let task = "$ echo ours > list\n! echo theirs > list";
    end(world.overtaken(task, "echo theirs > list; git commit -qam Theirs"))
        .paused("dropping all of the run's work");
    let ran = world.ask(&["runs", "approve", "last"]).done();
    assert_eq!((&ran.json["delivery"], world.landed().len()), (&json!(null), 0));
}

#[test]
fn a_change_after_the_delivery_is_not_reported_as_delivered() {
    let world = project("tracker: { folder: issues }\ndeliver: merge");
    world
        .repo
        .write(".tackroom/flows/f.yaml", &format!("{FLOW}  - {{ id: late, run: touch late }}"));
    world.file_issue("1", "status: ready", "Mine\n$ touch mine");
    assert_has(&world.say(&["validate"]).exits(0).stderr, "`late` changes comes too late");
    world.ask(&["run", "f", "--issue", "1"]).blocked("files changed after the work was merged");
    assert_eq!(world.status_of("1"), "blocked");
}

#[test]
fn a_deliver_whose_only_sync_is_in_a_sub_flow_is_refused() {
    let world = project("deliver: merge");
    world.repo.write(".tackroom/flows/o.yaml", "steps: [{ id: a, flow: f }, { uses: deliver }]");
    world.ask(&["run", "o", "Anything"]).ends(2, "error", "the `sync` inside step `a`");
}
