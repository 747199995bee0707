//! Taking up a run that was blocked.

use serde_json::json;

use crate::flows::reviewed;
use crate::world::{World, assert_has};

const STUBBORN: &str = "
steps:
  - { id: first, run: 'echo once >> $NOTES/first' }
  - { id: second, prompt: Go, attempts: 2, checks: [{ run: grep -q right work }] }
";

#[test]
fn a_fix_by_hand_is_checked_first_and_costs_no_agent_call() {
    for again in [&["run", "f", "the task"][..], &["resume", "last"]] {
        let world = World::with_flow(STUBBORN, "echo wrong > work; exit $((N - 1))");
        let blocked = world.run().blocked("step `second`");
        world.worktree(&blocked).write("work", "right\n");

        let ran = world.ask(again).done();
        assert_eq!(ran.json["run"], blocked.json["run"]);
        assert_eq!((world.prompts().len(), world.note("first").as_str()), (2, "once\n"));
        assert_eq!(world.on_branch(&ran, "work"), "right");
    }
}

#[test]
fn a_fix_committed_by_hand_counts_too() {
    let world = World::with_flow(STUBBORN, "echo wrong > work");
    let worktree = world.worktree(&world.run().blocked(""));
    worktree.write("work", "right\n");
    worktree.commit();
    assert_eq!(world.on_branch(&world.resume().done(), "work"), "right");
    assert_eq!(world.prompts().len(), 2);
}

#[test]
fn with_no_fix_the_step_gets_fresh_attempts() {
    let world = World::with_flow(STUBBORN, "[ $N = 4 ] && echo right > work; true");
    world.run().blocked("after 2 attempts");
    assert_eq!(world.resume().done().steps("attempts"), json!([1, 4]));
}

#[test]
fn other_task_text_or_fresh_starts_a_new_run() {
    let world = World::with_flow(STUBBORN, "");
    let runs = [
        world.run(),
        world.ask(&["run", "f", "another task"]),
        world.ask(&["run", "f", "the task", "--fresh"]),
    ];
    let ids: std::collections::BTreeSet<_> = runs.iter().map(|ran| ran.text("run")).collect();
    assert_eq!((ids.len(), world.note("first").lines().count()), (3, 3));
}

#[test]
fn resuming_a_finished_run_repeats_nothing_and_the_same_command_starts_anew() {
    let world = World::with_flow(STUBBORN, "echo right > work");
    let ran = world.run().done();
    assert_eq!(world.resume().done().json, ran.json);
    assert_eq!(world.prompts().len(), 1);
    assert_ne!(world.run().done().json["run"], ran.json["run"]);
}

#[test]
fn a_run_keeps_its_frozen_flow_until_it_is_reloaded() {
    let world = World::with_flow(STUBBORN, "echo wrong > work");
    let blocked = world.run().blocked("");
    world.repo.write(".tackroom/flows/f.yaml", &STUBBORN.replace("right", "wrong"));
    assert_has(&world.run().blocked("after 4 attempts").stderr, "--reload");

    let ran = world.ask(&["resume", "last", "--reload"]).done();
    assert_ne!(ran.json["harness"]["hash"], blocked.json["harness"]["hash"]);
    assert_eq!(world.prompts().len(), 4);
}

#[test]
fn a_run_that_never_began_gives_way_to_mended_settings() {
    let world = World::with_flow("steps: [{ id: a, prompt: Go }]", "");
    world.configure("setup: exit 1");
    world.run().errs("`setup` failed");
    world.configure("setup: 'true'");
    world.run().done();
}

#[test]
fn after_a_route_to_blocked_a_fix_by_hand_is_committed_and_the_step_looks_again() {
    let world =
        reviewed(r#"[ -f mended ] && echo '{"findings": []}' || echo '{"findings": ["x"]}'"#);
    world.worktree(&world.run().blocked("")).write("mended", "");
    let ran = world.resume().done();
    assert_eq!(world.changed(&ran), ["mended", "work"]);
    assert_eq!(world.prompts().len(), 7);
}

#[test]
fn a_fix_by_hand_during_a_read_only_step_is_kept_and_the_step_starts_over() {
    let world = reviewed(r#"[ -f mended ] && echo '{"findings": []}' || echo Prose"#);
    world.worktree(&world.run().blocked("step `review`")).write("mended", "");
    let ran = world.resume().done();
    assert_eq!(world.changed(&ran), ["mended", "work"]);
    assert_eq!(ran.steps("attempts"), json!([1, 1]));
}

#[test]
fn a_fix_by_hand_between_steps_must_pass_the_flows_checks() {
    let world = World::with_flow(
        "checks: [{ run: '! test -f bad' }]\nsteps: [{ id: a, run: test -f good }]",
        "",
    );
    let worktree = world.worktree(&world.run().blocked("it is not ok"));
    worktree.sh("touch good bad");
    assert!(world.changed(&world.resume().blocked("the changes made by hand")).is_empty());
    worktree.sh("rm bad");
    assert_eq!(world.changed(&world.resume().done()), ["good"]);
}

#[test]
fn a_deleted_worktree_is_made_again_with_its_work_and_set_up_again() {
    let world = World::with_flow(
        STUBBORN,
        "[ $N = 1 ] && touch early; [ $N = 3 ] && [ -f installed ] && echo right > work; true",
    );
    world.configure("setup: touch installed");
    std::fs::remove_dir_all(world.run().blocked("").text("worktree")).unwrap();
    assert_eq!(world.changed(&world.resume().done()), ["early", "work"]);
}

#[test]
fn an_unfinished_run_of_a_clone_that_is_gone_does_not_hold_up_the_next() {
    let flow = "steps: [{ id: a, run: touch work }, { id: b, approval: Go on? }]";
    let world = World::with_flow(flow, "");
    let first = world.run().paused("Go on?");
    world
        .repo
        .sh(r#"git clone -q --single-branch "file://$PWD" ../new; rm -rf .git; mv ../new/.git ."#);
    assert_ne!(world.run().paused("Go on?").text("run"), first.text("run"));
}
