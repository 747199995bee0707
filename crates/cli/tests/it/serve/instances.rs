//! Two instances that share nothing but a Postgres database.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use tackroom_testkit::{POSTGRES_PASSWORD, Postgres};
use tokio::task::spawn_blocking;

use super::bank::{Bank, Mood};
use super::crowd::{Audit, Crowd, UNLIMITED};
use super::{Served, accepted, answer, eventually, project};
use crate::world::{World, assert_has};

/// Longer than an instance may be silent before another takes up its work.
const LONG: Duration = Duration::from_secs(4);

async fn two(world: &mut World, database: &str) -> [Served; 2] {
    world.set("TACKROOM_DB", database);
    let first = Served::start(world, UNLIMITED).await;
    world.set("TACKROOM_HOME", world.scratch.path().join("second"));
    [first, Served::start(world, UNLIMITED).await]
}

async fn comes_to(served: &Served, status: u16) {
    let ask = async || answer(served.request(Method::GET, "/v1/handovers")).await.unwrap().0;
    eventually(&format!("status {status}"), async || (ask().await == status).then_some(())).await;
}

/// The bank is not trusted to tell a repeat by its key, so it must get each action exactly once.
#[tokio::test]
#[ignore = "needs Postgres"]
#[expect(clippy::print_stdout, reason = "docs/postgres.md quotes its counts")]
async fn a_restart_of_postgres_loses_no_acknowledged_turn_and_repeats_no_action() {
    let (bank, postgres) = (Bank::open().await, Arc::new(Postgres::start()));
    // Left to itself, this server would forget its last seconds.
    postgres.write("data/postgresql.auto.conf", "synchronous_commit = off\nwal_writer_delay = 10s");
    postgres.sql("SELECT pg_reload_conf()");
    let mut world = project(&bank, "idempotent: false, timeout_seconds: 300");
    let instances = two(&mut world, &postgres.url()).await;
    let crowd = Crowd::new(200, 40, instances.each_ref().map(|served| served.caller.clone()));

    // It crashes amid turns of every kind, and while the bank has acted and not yet said so.
    let havoc = async {
        bank.asked(50).await;
        bank.be(Mood::Silent);
        bank.asked(bank.requests().len() + 5).await;
        let server = postgres.clone();
        spawn_blocking(move || server.stop()).await.unwrap();
        let (acted, answered) = (bank.requests().len(), crowd.answers.load(SeqCst));
        tokio::time::sleep(LONG).await;
        for served in &instances {
            comes_to(served, 503).await;
        }
        bank.be(Mood::Working);
        let server = postgres.clone();
        spawn_blocking(move || server.restart()).await.unwrap();
        for served in &instances {
            comes_to(served, 200).await;
        }
        (acted, answered)
    };
    let ((), (acted, answered)) = tokio::join!(crowd.talk(), havoc);

    let Audit { turns, actions, handed_off, requests } = crowd.audit(&bank).await;
    assert_eq!(requests, actions, "an action was repeated");
    assert!(acted < actions, "the restart came too late to show anything");
    assert_has(&postgres.log(), "automatic recovery in progress");
    for served in instances {
        served.terminate();
        let (code, log) = served.ended().await;
        assert_has(&log, "the database is back");
        assert!(code == Some(0) && !log.contains(POSTGRES_PASSWORD), "{code:?}: {log}");
    }
    println!(
        "Postgres crashed after {answered} of {} answers and {acted} actions; {turns} acknowledged \
         turns were all kept; {actions} actions made {requests} requests; {handed_off} went to a person",
        crowd.answers.into_inner()
    );
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn the_instance_that_survives_finishes_the_action_of_the_other_and_tells_the_user() {
    let bank = Bank::open().await;
    let mut world = project(&bank, "");
    let [doomed, survivor] = two(&mut world, &Postgres::new_database()).await;
    let yes = survivor.prepare("c", 40).await;
    bank.be(Mood::Silent);
    tokio::spawn(doomed.message("c", &yes).send());
    bank.asked(1).await;
    drop(doomed);
    bank.be(Mood::Working);

    let [first, again, letter] = &bank.asked(3).await[..] else { panic!("{:?}", bank.requests()) };
    assert_eq!((&again.key, again.had_effect), (&first.key, false));
    assert_eq!((&*letter.path, &letter.body["message"]["text"]), ("/inbox", &json!("Opened D-1.")));
    assert_eq!(survivor.send("c", yes).await["reply"], "Opened D-1.");
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn operators_may_use_either_instance_and_a_slow_webhook_gets_each_reply_once_and_in_order() {
    let bank = Bank::open().await;
    let mut world = project(&bank, "");
    let [one, two] = two(&mut world, &Postgres::new_database()).await;
    one.prepare("c", 9000).await;
    let handover = two.get("/v1/handovers").await[0]["id"].as_str().unwrap().to_owned();
    let post = |served: &Served, what| {
        served.request(Method::POST, &format!("/v1/handovers/{handover}/{what}"))
    };

    bank.be(Mood::Silent);
    for (served, text) in [(&one, "One."), (&two, "One."), (&two, "Two."), (&one, "Three.")] {
        accepted(post(served, "reply").json(&json!({"id": text, "text": text}))).await;
    }
    bank.asked(1).await;
    tokio::time::sleep(LONG).await;
    bank.be(Mood::Working);
    let texts = bank.asked(3).await.into_iter().map(|it| it.body["message"]["text"].clone());
    assert_eq!(Vec::from_iter(texts), ["One.", "Two.", "Three."]);

    accepted(post(&one, "release")).await;
    assert_eq!(two.get("/v1/handovers").await, json!([]));
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_project_without_a_name_is_known_in_another_folder_and_not_taken_for_another() {
    let (bank, database) = (Bank::open().await, Postgres::new_database());
    let [first, second] = [(); 2].map(|()| {
        let mut world = project(&bank, "");
        world.set("TACKROOM_DB", &database);
        world
    });
    first.ask(&["chat", "-c", "c", "-m", "/human"]).exits(0);
    let list = |world: &World| world.ask(&["chat", "list"]);
    assert_eq!(list(&second).json[0]["conversation"], "c");

    let add_use_case = |world: &World| {
        world.repo.write(
            ".tackroom/usecases/more.yaml",
            "description: More\nfields: { a: { type: string } }",
        );
    };
    add_use_case(&second);
    assert_has(&list(&second).exits(2).stderr, first.repo.path().to_str().unwrap());
    add_use_case(&first);
    for world in [&first, &second] {
        assert_eq!(list(world).json[0]["conversation"], "c");
    }
    first.repo.sh("rm .tackroom/usecases/*");
    first.repo.write(
        ".tackroom/usecases/other.yaml",
        "description: Other\nfields: { a: { type: string } }",
    );
    assert_has(&list(&first).exits(2).stderr, "`chat.name`");
}
