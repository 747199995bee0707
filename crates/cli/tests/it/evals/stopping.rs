//! Evals that end early, and go on later.

use serde_json::json;
use sqlx::ConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;

use super::gate::ruled;
use crate::world::{World, assert_has, wait_until};

const WORDS: [&str; 6] = ["ant", "bee", "cat", "dog", "eel", "fox"];

fn stored_trials(world: &World) -> Option<i64> {
    let file = SqliteConnectOptions::new().filename(world.scratch.state().join("store.db"));
    let count = sqlx::query_scalar("SELECT count(*) FROM trials");
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async { count.fetch_one(&mut file.connect().await?).await }).ok()
}

/// Kills an eval during its fourth trial, once the three before it are stored.
fn killed() -> World {
    let world = ruled(&WORDS);
    world.agent("[ $N = 4 ] && touch $NOTES/stuck && sleep 600; cat AGENTS.md");
    let mut runner = world.start(&["eval", "--jobs", "1"]);
    world.wait_for_note("stuck");
    wait_until("three trials to be stored", || stored_trials(&world) == Some(3));
    runner.kill().unwrap();
    runner.wait().unwrap();
    #[cfg(target_os = "linux")]
    wait_until("the trial to end", || world.processes().is_empty());
    world
}

#[test]
fn a_killed_eval_goes_on_without_repeating_a_trial() {
    let world = killed();
    let ran = world.eval(&[]).exits(0);
    assert_has(&ran.stderr, "which has 3 trials");
    assert_eq!((&ran.json["agent_runs"], world.prompts().len()), (&json!(6), 4 + 3));
}

#[test]
fn results_from_another_harness_are_never_taken_up() {
    let world = killed();
    world.repo.write("AGENTS.md", "dog eel fox");
    assert_eq!(
        world.eval(&[]).exits(1).cases("verdict"),
        json!(["fail", "fail", "fail", "pass", "pass", "pass"])
    );
}

#[test]
fn a_cost_cap_stops_the_eval_even_with_many_jobs_and_a_higher_one_lets_it_finish() {
    let world = ruled(&WORDS);
    assert_has(&world.eval(&["--max-cost", "9"]).exits(3).stderr, "cost_usd");
    assert!(world.prompts().is_empty());

    world.configure(
        "agent: { kind: command, run: 'echo >> $NOTES/calls; cat AGENTS.md', cost_usd: 1 }",
    );
    let ran = world.ask(&["eval", "--jobs", "6", "--max-cost", "3.5"]).exits(3);
    assert_has(ran.text("reason"), "cost cap of $3.5");
    assert_eq!(
        (&ran.json["cost_usd"], ran.cases("passes")),
        (&json!(4.0), json!([1, 1, 1, 1, 0, 0]))
    );

    assert_eq!(world.ask(&["eval", "--max-cost", "10"]).exits(0).json["cost_usd"], 6.0);
    assert_eq!(world.note("calls").len(), 6);
}

#[test]
fn a_command_with_a_price_is_held_to_a_cases_budget() {
    let case = |id: &str, usd: f64| json!({"id": id, "prompt": "Go", "max_cost_usd": usd});
    let world = World::with_cases(&[case("within", 2.0), case("over", 0.5)], "");
    world.configure("agent: { kind: command, run: echo, cost_usd: 1 }");
    assert_eq!(world.eval(&[]).exits(1).cases("verdict"), json!(["pass", "fail"]));
}

#[test]
fn a_provider_that_is_down_ends_the_eval_after_a_few_trials() {
    let world = ruled(&WORDS);
    world.configure("limits: { outage_seconds: 1 }");
    world.agent("exit 75");
    let ran = world.eval(&[]).exits(3);
    assert_has(ran.text("reason"), "unavailable to 3 trials in a row");
    assert_eq!(ran.json["agent_runs"], 3);
}
