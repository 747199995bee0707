//! `eval --cluster`.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::Signal;
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};
use tackroom_testkit::{Provider, Reply, Temporal};

use super::Fleet;
use crate::world::{World, assert_has, wait_until};

const MODEL: &str = "agent: { kind: builtin, model: anthropic/claude-opus-5-5, tools: [] }";

/// Cases for a model on loopback, whose key only workers are given.
fn asking(provider: &Provider, cases: &[Value]) -> Fleet {
    let mut world = World::with_cases(cases, "");
    world.configure(MODEL);
    world.set("ANTHROPIC_BASE_URL", provider.url());
    Fleet::new(world)
}

fn count(fleet: &Fleet, sql: &'static str) -> i64 {
    let url = fleet.world.environment.get("TACKROOM_DB").unwrap();
    let count =
        async { sqlx::query_scalar(sql).fetch_one(&mut PgConnection::connect(url).await?).await };
    tokio::runtime::Runtime::new().unwrap().block_on(count).unwrap()
}

/// Waits for as long as the number of calls keeps growing.
fn reaches(calls: &AtomicUsize, goal: usize) {
    for next in 1..=goal {
        wait_until(&format!("call {next}"), || calls.load(Ordering::SeqCst) >= next);
    }
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn five_hundred_trials_outlive_a_worker_and_their_client_with_the_verdicts_of_one_machine() {
    // The first worker's model falls silent after 50 calls, so that it dies with four trials in hand.
    let (answered, of_first) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let counts = (answered.clone(), of_first.clone());
    let provider = Provider::answering(move |request| {
        let is_first = request.headers.get("x-api-key").is_some_and(|key| key == "key-of-first");
        if is_first && counts.1.fetch_add(1, Ordering::SeqCst) >= 50 {
            return Reply::stall();
        }
        counts.0.fetch_add(1, Ordering::SeqCst);
        Reply::text(if request.text().contains("(hard)") { "No idea." } else { "Done." })
    });
    let case = |n| {
        let prompt = format!("Task {n}{}", if n % 7 == 0 { " (hard)" } else { "" });
        json!({ "id": format!("c{n}"), "prompt": prompt, "must_include": ["Done"] })
    };
    // A server of its own, since its load would have the workers of other tests taken for dead.
    let temporal = Temporal::start();
    let address = temporal.address().to_owned();
    let fleet = Fleet { address, ..asking(&provider, &Vec::from_iter((0..100).map(case))) };
    let worker = |name| {
        fleet.hire(
            fleet.worker_command(name, &[]).env("ANTHROPIC_API_KEY", format!("key-of-{name}")),
        )
    };
    let order = ["eval", "--trials", "5", "--worker-timeout", "15"];

    let (first, client) = (worker("first"), fleet.start(&order));
    reaches(&of_first, 54);
    let others = [worker("second"), worker("third")];
    reaches(&answered, 250);
    first.kill();
    client.kill();
    let ran = fleet.ask(&order).exits(1);

    assert_has(&ran.stderr, "Going on with an unfinished eval");
    assert_eq!((&ran.json["agent_runs"], answered.load(Ordering::SeqCst)), (&json!(500), 500));
    assert!(others.iter().all(|worker| worker.said().contains("a trial of")));
    assert_eq!(fleet.refs(), "refs/heads/main");
    assert_eq!(count(&fleet, "SELECT count(*) FROM trials"), 500);

    let mut alone = fleet.world.command(&["eval", "--trials", "5", "--json"]);
    let alone = fleet.spawn(alone.env("ANTHROPIC_API_KEY", "key-of-here")).end().exits(1);
    for field in ["id", "verdict", "passes", "trials", "reason"] {
        assert_eq!(ran.cases(field), alone.cases(field), "{field}");
    }
    assert_eq!(ran.text("reason"), "15 of 100 cases failed");
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn workers_get_both_harnesses_with_edits_fixtures_and_scripts_that_were_never_pushed() {
    let wanting =
        |word: &str| json!({ "id": word, "prompt": "cat AGENTS.md", "must_include": [word] });
    let with_files = json!({
        "id": "files", "workspace": "HEAD", "files": ["data/new.txt"],
        "prompt": "cat data/new.txt unpushed.txt", "must_include": ["fixture", "commit"],
        "checks": [{ "run": "$TACKROOM_STEP/grade.sh" }],
    });
    let fleet = Fleet::with_cases(&[wanting("ant"), wanting("bee"), with_files]);
    let repo = &fleet.world.repo;
    repo.write("AGENTS.md", "ant bee");
    repo.write("unpushed.txt", "commit");
    repo.commit();
    repo.write("AGENTS.md", "ant");
    repo.write("data/new.txt", "fixture");
    repo.write(".tackroom/evals/grade.sh", "#!/bin/sh\necho \"graded $WORKER\" >> $NOTES/log\n");
    repo.sh("chmod +x .tackroom/evals/grade.sh");
    let before = (repo.git(&["status", "--short"]), fleet.remote.git(&["rev-parse", "main"]));

    let _worker = fleet.worker("w");
    let ran = fleet.ask(&["eval", "--against", "HEAD"]).exits(1);
    assert_eq!(ran.json["regressed"], json!(["bee"]));
    assert_eq!(ran.cases("verdict"), json!(["pass", "fail", "pass"]));
    assert_eq!(HashSet::from_iter(fleet.log()), HashSet::from(["graded w".to_owned()]));
    assert_eq!(
        (repo.git(&["status", "--short"]), fleet.remote.git(&["rev-parse", "main"])),
        before
    );
    assert_eq!(fleet.refs(), "refs/heads/main");
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn tapes_come_back_from_workers_and_go_out_to_them() {
    let provider = Provider::answering(|_| Reply::text("Done."));
    let case = |prompt: &str| json!({ "id": "a", "prompt": prompt, "must_include": ["Done"] });
    let fleet = asking(&provider, &[case("Go")]);
    let _worker =
        fleet.hire(fleet.worker_command("w", &[]).env("ANTHROPIC_API_KEY", Provider::KEY));

    fleet.ask(&["eval", "--record"]).exits(0);
    fleet.world.ask(&["eval", "--replay"]).exits(0);
    fleet.ask(&["eval", "--replay"]).exits(0);
    assert_eq!(provider.requests().len(), 1);

    fleet.world.cases(&[case("Go on")]);
    assert_eq!(fleet.ask(&["eval", "--replay"]).exits(3).cases("verdict"), json!(["stale"]));
    fleet.ask(&["eval", "--changed"]).exits(0);
    assert_eq!((provider.requests().len(), fleet.refs().as_str()), (2, "refs/heads/main"));
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn the_cost_cap_stops_a_trial_on_its_worker_and_a_higher_one_lets_it_finish() {
    let cases = [json!({ "id": "long", "flow": "f", "prompt": "Go", "must_include": ["ok"] })];
    let fleet = Fleet::with_cases(&cases);
    let steps: String = (0..6).map(|n| format!("  - {{ id: s{n}, prompt: Go }}\n")).collect();
    fleet.world.repo.write(".tackroom/flows/f.yaml", &format!("steps:\n{steps}"));
    fleet
        .world
        .configure("agent: { kind: command, run: 'echo >> $NOTES/log; echo ok', cost_usd: 1 }");
    let _worker = fleet.worker("w");

    let ran = fleet.ask(&["eval", "--max-cost", "2.5"]).exits(3);
    assert_has(ran.text("reason"), "cost cap of $2.5");
    assert!((3..=4).contains(&fleet.log().len()), "{:?}", fleet.log());
    let spent = ran.json["cost_usd"].as_f64().unwrap();
    assert!((3.0..=4.0).contains(&spent), "{spent}");
    assert_eq!(fleet.ask(&["eval", "--max-cost", "20"]).exits(0).json["cost_usd"], spent + 6.0);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs Temporal and Postgres"]
fn ctrl_c_stops_the_trials_at_work_and_those_that_wait_never_begin() {
    let case = |n| json!({ "id": format!("c{n}"), "prompt": "log began; hold all", "must_not_include": ["x"] });
    let fleet = Fleet::with_cases(&Vec::from_iter((0..4).map(case)));
    let _worker = fleet.hire(&mut fleet.worker_command("w", &["--jobs", "1"]));
    let client = fleet.start(&["eval"]);
    fleet.world.wait_for_note("all.held");
    client.signal(Signal::INT);
    assert_has(client.end().exits(130).text("reason"), "interrupted");
    wait_until("the agent to end", || !fleet.world.processes().concat().contains("agent.sh"));
    assert_eq!((fleet.log().len(), fleet.refs().as_str()), (1, "refs/heads/main"));

    fleet.free("all");
    assert_eq!(fleet.ask(&["eval"]).exits(0).json["agent_runs"], 4);
    assert_eq!(fleet.log().len(), 1 + 4);
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn what_a_killed_eval_left_on_the_remote_goes_with_another_two_days_later() {
    let fleet = Fleet::with_cases(&[
        json!({ "id": "a", "prompt": "hold a; echo ok", "must_include": ["ok"] }),
    ]);
    let (worker, client) = (fleet.worker("w"), fleet.start(&["eval"]));
    fleet.world.wait_for_note("a.held");
    client.kill();
    fleet.free("a");
    worker.wait_to_say("pass");
    fleet.ask(&["eval", "--fresh"]).exits(0);
    assert_has(&fleet.refs(), "refs/tackroom/cluster/");

    count(&fleet, "UPDATE batches SET opened_us = opened_us - 2e11 RETURNING opened_us");
    count(&fleet, "UPDATE jobs SET pulse_us = pulse_us - 2e11 RETURNING pulse_us");
    fleet.ask(&["eval", "--fresh"]).exits(0);
    assert_eq!(
        (fleet.refs().as_str(), count(&fleet, "SELECT count(*) FROM jobs")),
        ("refs/heads/main", 0)
    );
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn the_same_command_beside_a_live_one_is_an_eval_of_its_own() {
    let case = json!({ "id": "a", "prompt": "log a; hold a; echo ok", "must_include": ["ok"] });
    let fleet = Fleet::with_cases(&[case]);
    let (_worker, first) = (fleet.worker("w"), fleet.start(&["eval"]));
    fleet.world.wait_for_note("a.held");
    let second = fleet.start(&["eval"]);
    wait_until("a second trial", || fleet.log().len() == 2);
    second.signal(Signal::TERM);
    second.end().exits(130);
    fleet.free("a");
    first.end().exits(0);
}
