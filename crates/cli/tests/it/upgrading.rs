//! What an earlier release stored opens whole. The folder of a released format is never edited.

use serde_json::json;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};
use tackroom_core::RunId;
use tackroom_host::Host;
use tackroom_project::{Machine, Runs};
use tackroom_testkit::Postgres;

use crate::world::{World, assert_has};

/// A run that waits for approval, an eval, a conversation that waits for a yes, and a handover.
async fn as_format_1_left_it() -> World {
    let world = World::new(&[]);
    let dump = include_str!("format-1/store.sql")
        .replace("@SCRATCH@", world.scratch.path().to_str().unwrap());
    let file = SqliteConnectOptions::new().filename(world.scratch.state().join("store.db"));
    let mut store = file.create_if_missing(true).connect().await.unwrap();
    sqlx::raw_sql(sqlx::AssertSqlSafe(dump)).execute(&mut store).await.unwrap();
    let frozen = "SELECT run || '/harness/' || (body ->> '$.harness.hash') FROM events \
                  JOIN runs ON id = run WHERE seq = 0 AND is_trial = 0";
    let frozen: String = sqlx::query_scalar(frozen).fetch_one(&mut store).await.unwrap();
    store.close().await.unwrap();

    // The same commit as the stored run began from, and its frozen harness.
    let project = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/format-1/project");
    world.repo.sh(&format!(
        "rm -rf .git; git init -q; echo 'A project.' > README.md; git add README.md
         GIT_AUTHOR_DATE=2027-01-01T00:00Z GIT_COMMITTER_DATE=2027-01-01T00:00Z git commit -qm Start
         mkdir -p ../state/runs/{frozen}
         cp -r '{project}' ../state/runs/{frozen}/.tackroom; cp -r '{project}' .tackroom"
    ));
    world
}

async fn all_of_it_is_read_and_goes_on(world: &World) {
    let shown = world.ask(&["runs", "show", "last"]).ends(0, "paused", "Go on?");
    assert_eq!(shown.steps("output"), json!([{"n": 7}, null]));
    assert_eq!(world.on_branch(&world.ask(&["runs", "approve", "last"]).done(), "result"), "7");

    let runs = Runs::open(machine(world)).await.unwrap();
    let [eval] = &runs.evals(false, 0, 9).await.unwrap()[..] else { panic!("not one eval") };
    let sheet = runs.sheet(&eval.id).await.unwrap().unwrap();
    let row = runs.rows(&eval.id, &[&sheet.cases[0]]).await.unwrap().remove(0);
    assert!(eval.report().is_some() && row.case.id == "reads", "{sheet:?}");
    let trial = json!(row.trials)[0]["run"].as_str().unwrap().to_owned();
    assert_has(&world.say(&["runs", "show", &trial, "--trace"]).exits(0).stdout, "read_file");
    runs.close().await;

    let chat = |args: &[&str]| world.ask(&[&["chat"], args].concat()).exits(0).json;
    assert_eq!(chat(&["show", "waiting"])["messages"].as_array().unwrap().len(), 4);
    assert_has(&chat(&["show", "waiting", "--trace"]).to_string(), "received");
    assert_eq!(
        chat(&["-c", "waiting", "-m", "/confirm"])["answers"][0]["reply"],
        "Refunded as 12."
    );
    let handover = chat(&["handovers"])[0].clone();
    assert_eq!(handover["user"], json!({"id": "u2"}));
    chat(&["release", handover["id"].as_str().unwrap()]);
    assert_eq!(chat(&["show", "handed"])["state"]["phase"], "routing");
}

fn machine(world: &World) -> Machine {
    Machine {
        host: Host::new(world.environment.clone(), std::env::current_exe().unwrap()),
        dir: world.repo.path().to_owned(),
        state: world.scratch.state(),
        name: String::new,
        clock: jiff::Timestamp::now,
        new_id: || RunId::new("unused"),
    }
}

#[tokio::test]
async fn a_store_of_format_1_opens_whole() {
    all_of_it_is_read_and_goes_on(&as_format_1_left_it().await).await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_store_of_format_1_is_whole_in_postgres_too() {
    let mut world = as_format_1_left_it().await;
    world.ask(&["runs"]).exits(0);
    world.set("TACKROOM_DB", Postgres::new_database());
    let copied = world.ask(&["store", "copy"]).exits(0).json;
    assert!(
        copied["tables"].as_array().unwrap().iter().all(|table| table["copied"] != 0),
        "{copied}"
    );
    std::fs::remove_file(world.scratch.state().join("store.db")).unwrap();
    all_of_it_is_read_and_goes_on(&world).await;
}
