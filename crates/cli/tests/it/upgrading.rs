//! What an earlier release stored opens whole. The folder of a released format is never edited.

use serde_json::json;
use sqlx::ConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;

use crate::world::World;

const RUN: &str = "mexxa95yxd";
const HARNESS: &str = "3cde0021a355fae0";

#[tokio::test]
async fn a_run_that_format_1_left_in_mid_flight_is_shown_and_goes_on() {
    let world = World::new(&[]);
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/format-1");
    // The same commit as the stored run began from, and its frozen harness.
    world.repo.sh(&format!(
        "rm -rf .git; git init -q; echo 'A project.' > README.md; git add README.md
         GIT_AUTHOR_DATE=2027-01-01T00:00Z GIT_COMMITTER_DATE=2027-01-01T00:00Z git commit -qm Start
         frozen=../state/runs/{RUN}/harness/{HARNESS}
         mkdir -p $frozen; cp -r '{fixture}/harness' $frozen/.tackroom"
    ));
    let dump = include_str!("format-1/store.sql")
        .replace("@SCRATCH@", world.scratch.path().to_str().unwrap());
    let file = SqliteConnectOptions::new()
        .filename(world.scratch.state().join("store.db"))
        .create_if_missing(true);
    sqlx::raw_sql(sqlx::AssertSqlSafe(dump))
        .execute(&mut file.connect().await.unwrap())
        .await
        .unwrap();

    let shown = world.ask(&["runs", "show", RUN]).ends(0, "paused", "Go on?");
    assert_eq!(shown.steps("output"), json!([{"n": 7}, null]));
    assert_eq!(world.on_branch(&world.ask(&["runs", "approve", "last"]).done(), "result"), "7");
}
