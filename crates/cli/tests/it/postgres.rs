//! `TACKROOM_DB`: runs on a store that machines share, its outages, and its password.

use serde_json::{Value, json};
use tackroom_testkit::{POSTGRES_PASSWORD, Postgres};

use crate::world::{Ran, World, assert_has, wait_until};

const FLOW: &str = "steps:\n  - { id: work, prompt: Work }\n";

/// Says that it is at work, and goes on when it is told to.
const WAITING: &str =
    r#"touch "$NOTES/working"; until [ -e "$NOTES/go" ]; do sleep 0.02; done; echo x > x"#;

fn on(database: &str, flow: &str, agent: &str) -> World {
    let mut world = World::with_flow(flow, agent);
    world.set("TACKROOM_DB", database);
    world
}

/// On another machine, whose checkout has the same path.
fn elsewhere(world: &World, args: &[&str]) -> Ran {
    let mut command = world.command(args);
    command.arg("--json").env("TACKROOM_HOME", world.scratch.path().join("elsewhere"));
    command.output().unwrap().into()
}

fn store_in(doctor: &Ran) -> Value {
    let items = doctor.json["items"].as_array().unwrap();
    items.iter().find(|item| item["name"] == "store").unwrap().clone()
}

#[test]
#[ignore = "needs Postgres"]
fn another_machine_sees_a_run_as_it_is_and_cannot_touch_it() {
    let postgres = Postgres::start();
    let world = on(&postgres.url(), FLOW, WAITING);
    let mut runner = world.start(&["run", "f", "the task"]);
    world.wait_for_note("working");
    let listed = || elsewhere(&world, &["runs", "--all"]).exits(0).json[0].clone();
    let run = &listed()["run"].as_str().unwrap().to_owned();

    assert!(listed()["status"] == "running" && listed()["machine"].is_string(), "{}", listed());
    assert_eq!(elsewhere(&world, &["runs", "show", run]).text("status"), "running");
    assert_eq!(elsewhere(&world, &["runs"]).json, json!([]));
    assert_has(elsewhere(&world, &["resume", "last"]).exits(2).text("reason"), "no runs yet");
    for command in [&["resume", run][..], &["runs", "cancel", run]] {
        assert_has(elsewhere(&world, command).exits(2).text("reason"), "another state folder");
    }

    runner.kill().unwrap();
    runner.wait().unwrap();
    assert_eq!(world.ask(&["runs"]).json[0]["status"], "error");
    wait_until("the pulse to be missed", || {
        postgres.sql("UPDATE runs SET pulse_us = pulse_us - 15000000");
        listed()["status"] == "error"
    });
    std::fs::write(world.note_path("go"), "").unwrap();
    let theirs = elsewhere(&world, &["run", "f", "the task"]).done();
    assert_ne!(theirs.text("run"), run);
    assert_eq!(world.say(&["runs", "--all"]).stdout.matches("the task (on ").count(), 1);
    for command in ["diff", "apply"] {
        let refused = world.ask(&["runs", command, theirs.text("run")]).exits(2);
        assert_has(refused.text("reason"), "another state folder");
    }
    elsewhere(&world, &["runs", "clean", "--all"]).exits(0);
    let resumed = world.resume().done();
    assert_eq!((resumed.text("run"), &*world.on_branch(&resumed, "x")), (&**run, "x"));
    assert!(!world.scratch.state().join("store.db").exists());
}

#[test]
#[ignore = "needs Postgres"]
fn a_run_waits_out_an_outage_and_repeats_nothing() {
    let postgres = Postgres::start();
    let world = on(&postgres.url(), FLOW, WAITING);
    let log = std::fs::File::create(world.note_path("log")).unwrap();
    let runner = world.command(&["run", "f", "the task", "--json"]).stderr(log).spawn().unwrap();
    world.wait_for_note("working");
    postgres.stop();
    std::fs::write(world.note_path("go"), "").unwrap();
    wait_until("the outage to be told", || world.note("log").contains("the database is away"));

    assert_has(world.ask(&["runs"]).exits(3).text("reason"), "Connection refused");
    assert_eq!(store_in(&world.ask(&["doctor"]))["health"], "problem");
    postgres.restart();
    let ran = Ran::from(runner.wait_with_output().unwrap()).done();
    assert_eq!((world.prompts().len(), &*world.on_branch(&ran, "x")), (1, "x"));
}

#[test]
#[ignore = "needs Postgres"]
fn the_password_reaches_no_agent_check_trace_or_report() {
    let flow = "steps:\n  - { id: work, prompt: Look, checks: [{ run: 'env >> $NOTES/env' }] }\n  \
                - { id: tell, run: 'env >> $NOTES/env; cat $NOTES/found' }\n";
    let world = on(&Postgres::new_database(), flow, r#"env >> "$NOTES/env""#);
    std::fs::write(world.note_path("found"), format!("It is {POSTGRES_PASSWORD}.")).unwrap();
    let ran = world.run().done();
    assert_eq!(world.note("env").matches("NOTES=").count(), 3);
    let trace = world.say(&["runs", "export", "last"]).stdout;
    assert_has(&trace, "It is [redacted].");

    let doctor = world.ask(&["doctor"]);
    assert_has(store_in(&doctor)["detail"].as_str().unwrap(), "at postgres://tester@127.0.0.1:");
    for text in [world.note("env"), trace, ran.stdout, ran.stderr, doctor.stdout] {
        assert!(!text.contains(POSTGRES_PASSWORD), "{text}");
    }
}

#[test]
fn a_url_that_is_wrong_is_refused_without_being_shown_and_no_file_takes_its_place() {
    for url in
        ["postgres://me:top/secret@127.0.0.1/x", "mysql://me:secret@127.0.0.1/x", "secret.db"]
    {
        let world = on(url, FLOW, "");
        let ran = world.run().exits(2);
        assert_has(&ran.stderr, "TACKROOM_DB cannot be used");
        assert!(!(ran.stdout + &ran.stderr).contains("secret"));
        assert!(!world.scratch.state().join("store.db").exists());
    }
}

#[test]
#[ignore = "needs Postgres"]
fn a_store_is_not_copied_under_a_run_that_is_writing_it() {
    let mut world = World::with_flow(FLOW, WAITING);
    assert_has(&world.ask(&["store", "copy"]).exits(2).stderr, "TACKROOM_DB");
    let runner = world.start(&["run", "f", "the task"]);
    world.wait_for_note("working");
    world.set("TACKROOM_DB", Postgres::new_database());
    assert_has(&world.ask(&["store", "copy"]).exits(2).stderr, "is under way");

    std::fs::write(world.note_path("go"), "").unwrap();
    let ran = Ran::from(runner.wait_with_output().unwrap()).done();
    world.ask(&["store", "copy"]).exits(0);
    assert_eq!(world.ask(&["runs", "show", "last"]).json, ran.json);
}
