//! Runs that wait for a person.

use serde_json::json;

use crate::world::{World, assert_has};

const ASKING: &str = "
checks: [{ tests: true }, { unchanged: [README.md], on_fail: ask }]
steps:
  - { id: a, prompt: Go }
  - { id: b, prompt: Look, access: read }
";

fn asking(agent: &str) -> World {
    let world = World::with_flow(ASKING, agent);
    world.configure("test: echo ran >> $NOTES/tests");
    world
}

#[test]
fn a_check_that_asks_pauses_with_no_process_and_one_approval_sees_that_tree_through() {
    let world = asking("[ $N = 2 ] || echo new > README.md");
    let paused = world.run().paused("README.md");
    assert!(world.changed(&paused).is_empty());
    #[cfg(target_os = "linux")]
    assert_eq!(world.processes(), [""; 0]);
    world.resume().paused("README.md");

    let ran = world.ask(&["runs", "approve", "last"]).done();
    assert_eq!(world.on_branch(&ran, "README.md"), "new");
    assert_eq!((world.prompts().len(), world.note("tests").as_str()), (2, "ran\n"));
    assert_has(ran.json["steps"][0]["checks"][0]["log"].as_str().unwrap(), "Approved by a person");
    assert_has(&world.say(&["runs", "approve", "last"]).exits(2).stderr, "is not waiting");
}

#[test]
fn a_rejection_goes_back_to_the_agent_with_its_reason() {
    let world =
        asking("[ $N = 1 ] && echo new > README.md; [ $N = 2 ] && git checkout README.md; true");
    world.run().paused("");
    let ran = world.ask(&["runs", "reject", "last", "--reason", "Leave the README alone."]).done();
    assert_has(&world.prompts()[1], "Leave the README alone.");
    assert!(world.changed(&ran).is_empty());
}

#[test]
fn an_approval_is_bound_to_the_tree_that_was_shown() {
    let world = asking("[ $N = 2 ] || echo new > README.md");
    let shown = world.run().paused("");
    world.worktree(&shown).write("README.md", "swapped\n");
    assert_has(&world.say(&["runs", "approve", "last"]).exits(2).stderr, "has changed since");
    assert!(world.changed(&shown).is_empty());

    assert_ne!(world.resume().paused("README.md").json["awaiting"], shown.json["awaiting"]);
    assert_eq!(
        world.on_branch(&world.ask(&["runs", "approve", "last"]).done(), "README.md"),
        "swapped"
    );
}

#[test]
fn a_later_change_is_asked_about_again() {
    let world = asking("echo $N > README.md");
    world.repo.write(".tackroom/flows/f.yaml", &ASKING.replace("access: read", "access: write"));
    world.run().paused("");
    assert_eq!(world.ask(&["runs", "approve", "last"]).paused("").steps("id"), json!(["a", "b"]));
}

#[test]
fn an_approval_is_for_the_check_that_asked_and_not_for_others_of_its_name() {
    let flow = "
steps:
  - { id: a, prompt: Go, checks: [{ run: 'echo style; false', on_fail: ask }] }
  - { id: b, run: 'true', checks: [{ run: 'echo security; false', on_fail: ask }] }
";
    let world = World::with_flow(flow, "");
    world.run().paused("style");
    world.ask(&["runs", "approve", "last"]).paused("security");
    world.ask(&["runs", "cancel", "last"]).exits(0);
    assert_has(&world.say(&["runs", "approve", "last"]).exits(2).stderr, "is not waiting");
}

#[test]
fn judges_that_waited_for_an_approval_still_run() {
    let flow = "steps: [{ id: a, prompt: Go, attempts: 1, checks: [{ judge: Neat, on_fail: ask }, { judge: Safe }] }]";
    let world = World::with_flow(flow, "");
    world.configure("model: m\nmodels: { m: { script: replies.yaml } }");
    let fail = |reason: &str| json!({"output": {"reason": reason, "verdict": "fail"}});
    world
        .repo
        .write(".tackroom/replies.yaml", &json!([fail("untidy"), fail("unsafe")]).to_string());
    world.run().paused("untidy");
    world.ask(&["runs", "approve", "last"]).blocked("unsafe");
}

const PLANNED: &str = "
steps:
  - { id: plan, prompt: 'Plan. {{ steps.agree.log }}' }
  - id: agree
    approval: 'Go ahead with {{ steps.plan.log }}'
    routes: [{ to: done, when: res.ok }, { to: plan, else: true }]
";

#[test]
fn an_approval_step_asks_its_question_and_its_answer_steers_the_routes() {
    let world = World::with_flow(PLANNED, "printf 'plan %s' $N");
    world.run().paused("Go ahead with plan 1");
    world.ask(&["runs", "reject", "last", "--reason", "Smaller."]).paused("Go ahead with plan 2");
    assert_eq!(world.prompts()[1], "Plan. Smaller.");
    assert_eq!(
        world.ask(&["runs", "approve", "last"]).done().steps("ok"),
        json!([true, false, true, true])
    );
}

#[test]
fn files_changed_during_an_approval_step_pass_the_flows_checks_before_they_are_committed() {
    let world = World::with_flow(&format!("checks: [{{ run: '! test -f bad' }}]{PLANNED}"), "");
    world.worktree(&world.run().paused("")).write("bad", "");
    let blocked = world.resume().blocked("by hand");
    assert!(world.changed(&blocked).is_empty());

    world.worktree(&blocked).sh("mv bad good");
    world.resume().paused("Go ahead");
    assert_eq!(world.changed(&world.ask(&["runs", "approve", "last"]).done()), ["good"]);
}
