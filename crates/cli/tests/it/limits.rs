//! Limits on money and time, and outages, which use up neither.

use std::time::Instant;

use serde_json::json;

use crate::world::{World, assert_has};

fn priced(world: &World, usd: f64, limits: &str) {
    let script = world.scratch.path().join("agent.sh");
    world.configure(&format!(
        "agent: {{ kind: command, run: sh {}, cost_usd: {usd} }}\nlimits: {limits}",
        script.display()
    ));
}

#[test]
fn a_cost_limit_survives_a_resume_until_it_is_raised() {
    let world = World::with_flow(
        "steps: [{ id: a, prompt: Go }, { id: b, prompt: Go }, { id: c, prompt: Go }]",
        "",
    );
    priced(&world, 1.0, "{ cost_usd: 1.5 }");
    assert_eq!(world.run().blocked("the run reached its cost limit of $1.5").json["cost_usd"], 2.0);
    world.resume().blocked("cost limit");
    assert_eq!(world.prompts().len(), 2);

    priced(&world, 1.0, "{ cost_usd: 5 }");
    assert_eq!(world.ask(&["resume", "last", "--reload"]).done().json["cost_usd"], 3.0);
}

#[test]
fn a_steps_limit_or_budget_ends_its_attempts() {
    for bound in [
        "limits: { cost_usd: 2 }, checks: [{ run: 'false' }]",
        "checks: [{ run: 'false' }, { max_cost_usd: 2 }]",
    ] {
        let world = World::with_flow(
            &format!("steps: [{{ id: a, prompt: Go, attempts: 9, {bound} }}]"),
            "",
        );
        priced(&world, 1.0, "{}");
        world.run().blocked("step `a` reached its cost limit of $2");
        assert_eq!(world.prompts().len(), 2);
    }
}

#[test]
fn under_a_cost_limit_an_unknown_cost_is_an_error_that_says_how_to_give_a_price() {
    let world = World::with_flow("steps: [{ id: a, prompt: Go }]", "");
    world.configure("limits: { cost_usd: 5 }");
    world.run().errs("cost_usd");
    assert!(world.prompts().is_empty());
}

#[test]
fn a_time_limit_stops_an_agent_or_a_check_and_survives_a_resume() {
    for step in ["prompt: Go", "run: 'true', checks: [{ run: test -f $NOTES/quick || sleep 600 }]"]
    {
        let world = World::with_flow(
            &format!("steps: [{{ id: a, {step} }}, {{ id: b, prompt: Go }}]"),
            "touch half; sleep 600",
        );
        world.configure("limits: { seconds: 2 }");
        assert!(world.changed(&world.run().blocked("time limit of 2 seconds")).is_empty());
        let calls = world.prompts().len();

        std::fs::write(world.note_path("quick"), "").unwrap();
        world.resume().blocked("time limit of 2 seconds");
        assert_eq!(world.prompts().len(), calls);
    }
}

#[test]
fn a_check_that_hangs_fails_and_goes_back_to_the_agent() {
    // On a busy machine the check can run out of time once more, though it no longer hangs.
    let flow = "steps: [{ id: a, prompt: Go, attempts: 20, limits: { check_seconds: 1 }, checks: [{ run: test -f work || sleep 600 }] }]";
    let world = World::with_flow(flow, "[ $N = 1 ] || touch work");
    world.run().done();
    assert_has(&world.prompts()[1], "timed out");
}

#[test]
fn silence_ends_at_the_idle_limit_and_output_holds_it_off() {
    let flow = "steps: [{ id: a, prompt: Go, limits: { idle_seconds: 4 } }]";
    let world = World::with_flow(flow, "sleep 600");
    world.run().errs("idle limit");
    world.agent("for i in $(seq 23); do echo .; sleep 0.2; done");
    assert_eq!(world.resume().done().steps("attempts"), json!([1]));
}

#[test]
fn an_outage_uses_no_attempt_and_no_time_and_leaves_no_half_done_work() {
    let world = World::with_flow(
        "steps: [{ id: a, prompt: Go, attempts: 1 }]",
        "echo $N >> work; [ $N = 3 ] || exit 75",
    );
    let began = Instant::now();
    let ran = world.run().done();
    // It has waited for one second, and then for two.
    assert!(ran.json["seconds"].as_f64().unwrap() < began.elapsed().as_secs_f64() - 2.9);
    assert_eq!(ran.steps("attempts"), json!([1]));
    assert_eq!(world.on_branch(&ran, "work"), "3");
    assert_eq!(world.prompts(), ["Go"; 3]);
    assert_has(&ran.stderr, "waiting until");
}

#[test]
fn an_outage_that_lasts_is_an_error() {
    let world = World::with_flow("steps: [{ id: a, prompt: Go }]", "exit 75");
    world.configure("limits: { outage_seconds: 2 }");
    assert_eq!(world.run().errs("the provider is unavailable").steps("attempts"), json!([1]));
}
