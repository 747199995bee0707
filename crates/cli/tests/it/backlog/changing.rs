//! An issue that is closed, marked again, renamed or put back by git, under a run or after it.

use serde_json::json;

use super::{each, end, kill, project};
use crate::world::{Ran, World, assert_has, wait_until};

fn with_issue(work: &str) -> World {
    let world = project("tracker: { folder: issues }\ndeliver: merge");
    world.file_issue("1", "status: ready", &format!("Mine\n$ {work}"));
    world.repo.commit();
    world
}

/// Its run waits to merge into a checkout that is in use.
fn with_paused_run() -> (World, Ran) {
    let world = with_issue("echo ours >> list");
    world.repo.sh("echo busy >> README.md");
    let ran = take(&world, &[]).paused("must wait");
    (world, ran)
}

fn take(world: &World, more: &[&str]) -> Ran {
    world.ask(&[&["run", "f", "--issue", "1"], more].concat())
}

fn watch(world: &World) -> Ran {
    world.ask(&["watch", "f", "--once"])
}

fn mark(world: &World, status: &str) {
    world.repo.sh(&format!("sed -i 's/^status: .*/status: {status}/' issues/1*.md"));
}

fn passes_over(world: &World, why: &str) {
    let issues = &watch(world).done().json["issues"];
    assert_eq!(each(issues, "status"), json!([null]));
    assert_has(issues[0]["reason"].as_str().unwrap(), why);
}

#[test]
fn an_issue_that_git_puts_back_is_done_again_only_if_a_person_asks() {
    let world = with_issue("echo ours >> list");
    world.repo.sh("git branch older");
    watch(&world).done();
    world.repo.sh("git stash -q");
    passes_over(&world, "has done issue 1");
    world.repo.sh("git switch -q older");
    take(&world, &[]).ends(2, "error", "has done issue 1");
    world.repo.sh("git switch -q main");
    assert_eq!(world.landed().len(), 1);

    take(&world, &["--fresh"]).done();
    mark(&world, "ready");
    watch(&world).done();
    assert_eq!(world.landed().len(), 3);
}

#[test]
fn a_stash_that_frees_the_checkout_lets_the_same_run_land() {
    let (world, ran) = with_paused_run();
    world.repo.sh("git stash -q");
    assert_eq!(each(&watch(&world).done().json["issues"], "run"), json!([ran.text("run")]));
    assert_eq!((world.landed().len(), world.status_of("1").as_str()), (1, "done"));
}

#[test]
fn a_withdrawn_issue_is_neither_resumed_nor_delivered() {
    let (world, _) = with_paused_run();
    world.repo.sh("git checkout -q README.md");
    mark(&world, "closed");
    passes_over(&world, "is `closed` by now");
    world.resume().blocked("is `closed` by now");
    assert_eq!((world.landed().len(), world.status_of("1").as_str()), (0, "closed"));

    for is_killed in [true, false] {
        let world = with_issue("hold it; touch mine");
        let watcher = world.start(&["watch", "f", "--once"]);
        world.wait_for_note("it.held");
        mark(&world, "draft");
        if is_killed {
            kill(watcher);
            world.free("it");
            wait_until("the agent to end", || world.processes().is_empty());
            passes_over(&world, "is `draft` by now");
        } else {
            world.free("it");
            end(watcher).exits(1);
        }
        assert_eq!((world.landed().len(), world.lines("tasks")), (0, 1));
    }
}

#[test]
fn after_a_claim_that_failed_the_issue_is_read_anew() {
    let world = project("tracker: { run: sh .tackroom/tracker.sh }\ndeliver: merge");
    let script = r#"case $1 in
      ready) test -e $NOTES/up && echo [] || echo '[{"id": 1, "title": "Old"}]' ;;
      claim) test -e $NOTES/up && echo '{"claimed": true}' ;;
    esac"#;
    world.repo.write(".tackroom/tracker.sh", script);
    take(&world, &[]).errs("failed at `claim`");
    std::fs::write(world.note_path("up"), "").unwrap();
    assert_eq!(watch(&world).done().json["issues"], json!([]));

    let world = with_issue("touch old");
    world.file_issue("1", "{ status: ready }", "Old\n$ touch old");
    take(&world, &[]).exits(2);
    world.file_issue("1", "status: ready", "New\n$ touch new");
    watch(&world).done();
    assert_eq!(world.landed(), ["New"]);
}

#[test]
fn marking_again_retires_the_earlier_run_and_its_report_is_no_part_of_the_task() {
    let (world, first) = with_paused_run();
    world.repo.sh("git checkout -q README.md; printf '\\nA hint.\\n' >> issues/1.md");
    mark(&world, "ready");
    watch(&world).done();
    assert_has(&world.note("last-prompt"), "Mine\n\n$ echo ours >> list\n\nA hint.");
    assert!(!world.note("last-prompt").contains(first.text("run")));

    world.repo.sh("git stash -q");
    world.ask(&["resume", first.text("run")]).ends(2, "error", "was taken anew");
    assert_eq!(world.landed().len(), 1);
}

#[test]
fn a_run_follows_its_issue_through_a_rename() {
    for name in ["1-better-name", "no-number"] {
        let (world, _) = with_paused_run();
        world.repo.sh(&format!("git checkout -q README.md; mv issues/1.md issues/{name}.md"));
        watch(&world).done();
        assert_eq!((world.landed().len(), world.status_of(name).as_str()), (1, "done"));
        assert_eq!(watch(&world).done().json["issues"], json!([]));
    }
}

#[test]
fn a_watch_keeps_trying_a_merge_that_an_untracked_file_holds_up() {
    let world = with_issue("touch mine");
    world.repo.write("mine", "precious");
    let watcher = world.start(&["watch", "f", "--every", "1"]);
    wait_until("three tries", || {
        let trace = world.say(&["runs", "show", "last", "--trace"]).stdout;
        trace.matches("must wait until").count() > 3
    });
    world.repo.sh("rm mine");
    wait_until("the merge", || world.status_of("1") == "done");
    kill(watcher);
    assert_eq!(world.repo.read("issues/1.md").matches("## Run").count(), 2);
}
