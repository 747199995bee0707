//! The store, on real SQLite files.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod conversations;

use std::path::{Path, PathBuf};

use serde_json::json;
use sqlx::ConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use tackroom_core::{Cost, Event, RunId, Status};
use tackroom_store::{Filter, Lease, Progress, Store, StoreError};
use tempfile::TempDir;

fn file(dir: &TempDir) -> PathBuf {
    dir.path().join("a store? #é%20.db")
}

fn started(id: &str, second: u32) -> Event {
    serde_json::from_value(json!({
        "at": format!("2027-01-01T00:00:{second:02}Z"), "worked_ms": 0, "type": "run_started",
        "run": id, "flow": "fix", "work": {"id": id, "title": "It's", "body": "a\u{0}b"},
        "checkout": "/repo", "base": "c", "base_tree": "t", "left_out": 0, "branch": "b",
        "worktree": "/w", "harness": {"hash": "h", "commit": "c"}, "agent": null, "version": "0",
    }))
    .unwrap()
}

fn tick() -> Event {
    serde_json::from_value(json!({"at": "2027-01-01T00:01:00Z", "worked_ms": 1, "type": "tick"}))
        .unwrap()
}

async fn create(store: &Store, id: &str, second: u32) -> Lease {
    let mut lease = Lease::first(RunId::new(id), format!("key of {id}"));
    store.append(&mut lease, &[started(id, second), tick()], &Progress::default()).await.unwrap();
    lease
}

async fn tamper(path: &Path, sql: &'static str) {
    let mut connection = SqliteConnectOptions::new().filename(path).connect().await.unwrap();
    sqlx::raw_sql(sql).execute(&mut connection).await.unwrap();
}

async fn ids(store: &Store, filter: Filter<'_>) -> Vec<String> {
    store.runs(filter, 10).await.unwrap().iter().map(|row| row.id.to_string()).collect()
}

#[tokio::test]
async fn a_trace_and_its_progress_come_back_after_reopening() {
    let dir = TempDir::new().unwrap();
    let store = Store::open(&file(&dir)).await.unwrap();
    let mut lease = create(&store, "abc", 0).await;
    let status = Some(Status::Blocked);
    let progress = Progress {
        status,
        reason: "why".into(),
        cost: Cost::Estimate(0.1),
        worked_ms: 5_000_000_000,
    };
    store.append(&mut lease, &[tick()], &progress).await.unwrap();
    store.close().await;

    assert!(file(&dir).exists());
    let store = Store::open(&file(&dir)).await.unwrap();
    assert_eq!(
        store.events(&RunId::new("abc")).await.unwrap(),
        [started("abc", 0), tick(), tick()]
    );
    assert_eq!(store.runs(Filter::All, 10).await.unwrap()[0].progress, progress);
}

#[tokio::test]
async fn runs_are_found_newest_first() {
    let dir = TempDir::new().unwrap();
    let store = Store::open(&file(&dir)).await.unwrap();
    for (second, id) in (0..).zip(["ab1", "xy", "ab2"]) {
        create(&store, id, second).await;
    }
    assert_eq!(ids(&store, Filter::Checkout(Path::new("/repo"))).await, ["ab2", "xy", "ab1"]);
    assert_eq!(ids(&store, Filter::IdPrefix("ab")).await, ["ab2", "ab1"]);
    assert!(ids(&store, Filter::IdPrefix("%")).await.is_empty());
    assert_eq!(ids(&store, Filter::CommandKey("key of xy")).await, ["xy"]);
    store.forget_command(&RunId::new("xy")).await.unwrap();
    assert!(ids(&store, Filter::CommandKey("key of xy")).await.is_empty());
}

#[tokio::test]
async fn taking_a_run_over_shuts_out_its_last_writer() {
    let dir = TempDir::new().unwrap();
    let store = Store::open(&file(&dir)).await.unwrap();
    let mut old = create(&store, "abc", 0).await;
    let (mut new, _) = store.take_over(&RunId::new("abc")).await.unwrap();

    let refused = store.append(&mut old, &[tick()], &Progress::default()).await;
    assert!(matches!(refused, Err(StoreError::LeaseLost(_))), "{refused:?}");
    store.append(&mut new, &[tick()], &Progress::default()).await.unwrap();
    assert_eq!(store.events(&RunId::new("abc")).await.unwrap().len(), 3);
}

#[tokio::test]
async fn a_damaged_run_does_not_hide_the_others() {
    let dir = TempDir::new().unwrap();
    let store = Store::open(&file(&dir)).await.unwrap();
    for (second, id) in (0..).zip(["bad", "gap", "good"]) {
        create(&store, id, second).await;
    }
    tamper(
        &file(&dir),
        "UPDATE events SET body = '{' WHERE run = 'bad' AND seq = 1;
         UPDATE runs SET cost_usd = 'x', worked_ms = 'y', status = 'z' WHERE id = 'bad';
         DELETE FROM events WHERE run = 'gap' AND seq = 0",
    )
    .await;

    assert_eq!(ids(&store, Filter::All).await, ["good", "gap", "bad"]);
    assert_eq!(store.events(&RunId::new("good")).await.unwrap().len(), 2);
    for (id, message) in [("bad", "event 1 of run bad is damaged"), ("gap", "it is missing")] {
        let error = store.events(&RunId::new(id)).await.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[tokio::test]
async fn a_store_from_a_later_release_is_refused() {
    let dir = TempDir::new().unwrap();
    Store::open(&file(&dir)).await.unwrap().close().await;
    tamper(&file(&dir), "INSERT INTO migrations VALUES (99)").await;
    let error = Store::open(&file(&dir)).await.unwrap_err().to_string();
    assert!(error.contains("format 99") && error.contains("upgrade tackroom"), "{error}");
}

#[tokio::test]
async fn many_may_open_a_new_store_at_once() {
    let dir = TempDir::new().unwrap();
    let mut openers = tokio::task::JoinSet::new();
    for n in 0..8 {
        let path = file(&dir);
        openers.spawn(async move {
            drop(create(&Store::open(&path).await.unwrap(), &format!("r{n}"), n).await)
        });
    }
    openers.join_all().await;
    assert_eq!(ids(&Store::open(&file(&dir)).await.unwrap(), Filter::All).await.len(), 8);
}
