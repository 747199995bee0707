//! Runs: their traces come back whole, they can be found, and each has one writer.

use std::path::Path;

use serde_json::json;
use tackroom_core::{Cost, Event, EventKind, RunId, Status};
use tackroom_store::{Beginning, Filter, Lease, Progress, Store, StoreError, TrialRow};

use crate::db::Db;

pub(crate) fn started(id: &str, second: u32) -> Event {
    serde_json::from_value(json!({
        "at": format!("2027-01-01T00:00:{second:02}Z"), "worked_ms": 0, "type": "run_started",
        "run": id, "flow": "fix", "work": {"id": id, "title": "It's", "body": "a\u{0}b"},
        "checkout": "/repo", "base": "c", "base_tree": "t", "left_out": 0, "branch": "b",
        "worktree": "/w", "harness": {"hash": "h", "commit": "c"}, "agent": null, "version": "0",
    }))
    .unwrap()
}

pub(crate) fn tick() -> Event {
    serde_json::from_value(json!({"at": "2027-01-01T00:01:00Z", "worked_ms": 1, "type": "tick"}))
        .unwrap()
}

pub(crate) async fn create(store: &Store, id: &str, second: u32) -> Lease {
    let mut lease = Lease::first(RunId::new(id), format!("key of {id}"));
    store.append(&mut lease, &[started(id, second), tick()], &Progress::default()).await.unwrap();
    lease
}

pub(crate) async fn begin_eval(store: &Store, id: &str) {
    let (checkout, at, heading) = (Path::new("/repo"), tick().at, "{}".to_owned());
    let eval = Beginning { id, checkout, resume_key: "key", at, heading, absorbs: id };
    store.enter_eval(&eval).await.unwrap();
}

pub(crate) fn trial(id: &str, ticks: usize) -> TrialRow {
    let trace = [vec![started(id, 0)], vec![tick(); ticks]].concat();
    let (progress, result) = (Progress::default(), format!("{ticks} ticks"));
    TrialRow { run: RunId::new(id), trace, progress, result }
}

pub(crate) async fn ids(store: &Store, filter: Filter<'_>) -> Vec<String> {
    store.runs(filter, 10).await.unwrap().iter().map(|row| row.id.to_string()).collect()
}

on_both!(
    failed_trials_are_found_by_their_checkout,
    text_that_postgres_cannot_hold_is_stored_alike_by_both,
    an_unknown_cost_does_not_spoil_a_later_one,
    a_new_run_never_takes_the_place_of_its_namesake,
    of_two_trials_with_one_id_the_first_stays_whole,
    a_trace_and_its_progress_come_back_after_reopening,
    runs_are_found_newest_first,
    taking_a_run_over_shuts_out_its_last_writer,
    a_damaged_run_does_not_hide_the_others
);

async fn a_trace_and_its_progress_come_back_after_reopening(db: Db) {
    let store = db.open().await;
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

    let store = db.open().await;
    assert_eq!(
        store.events(&RunId::new("abc")).await.unwrap(),
        [started("abc", 0), tick(), tick()]
    );
    assert_eq!(store.events_from(&RunId::new("abc"), 2).await.unwrap(), [tick()]);
    assert_eq!(store.runs(Filter::All, 10).await.unwrap()[0].progress, progress);
}

async fn runs_are_found_newest_first(db: Db) {
    let store = db.open().await;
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

async fn taking_a_run_over_shuts_out_its_last_writer(db: Db) {
    let store = db.open().await;
    let mut old = create(&store, "abc", 0).await;
    let (mut new, _) = store.take_over(&RunId::new("abc")).await.unwrap();

    let refused = store.append(&mut old, &[tick()], &Progress::default()).await;
    assert!(matches!(refused, Err(StoreError::LeaseLost(_))), "{refused:?}");
    store.append(&mut new, &[tick()], &Progress::default()).await.unwrap();
    assert_eq!(store.events(&RunId::new("abc")).await.unwrap().len(), 3);
}

async fn a_damaged_run_does_not_hide_the_others(db: Db) {
    let store = db.open().await;
    for (second, id) in (0..).zip(["bad", "gap", "good"]) {
        create(&store, id, second).await;
    }
    db.tamper(
        "UPDATE events SET body = '{' WHERE run = 'bad' AND seq = 1;
             UPDATE runs SET worked_ms = -1, status = 'z' WHERE id = 'bad';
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

async fn text_that_postgres_cannot_hold_is_stored_alike_by_both(db: Db) {
    let store = db.open().await;
    let mut start = started("abc", 0);
    let EventKind::RunStarted(run) = &mut start.kind else { unreachable!() };
    run.work.title = "a\0b 🎉".to_owned();
    let progress = Progress { reason: "\0".to_owned(), ..Progress::default() };
    let mut lease = Lease::first(RunId::new("abc"), String::new());
    store.append(&mut lease, &[start.clone()], &progress).await.unwrap();

    let row = store.runs(Filter::All, 1).await.unwrap().remove(0);
    assert_eq!((&*row.title, &*row.progress.reason), ("a\u{fffd}b 🎉", "\u{fffd}"));
    assert_eq!(store.events(&row.id).await.unwrap(), [start]);
    assert!(ids(&store, Filter::IdPrefix("\0")).await.is_empty());
}

async fn an_unknown_cost_does_not_spoil_a_later_one(db: Db) {
    let store = db.open().await;
    let mut lease = Lease::first(RunId::new("abc"), String::new());
    for cost in [Cost::Unknown, Cost::Known(0.1 + 0.2), Cost::Unknown] {
        let progress = Progress { cost, ..Progress::default() };
        store.append(&mut lease, &[started("abc", 0)], &progress).await.unwrap();
        assert_eq!(store.runs(Filter::All, 1).await.unwrap()[0].progress, progress);
    }
}

async fn a_new_run_never_takes_the_place_of_its_namesake(db: Db) {
    let store = db.open().await;
    create(&store, "abc", 0).await;
    let mut lease = Lease::first(RunId::new("abc"), String::new());
    let events = [started("abc", 1), tick(), tick()];
    assert!(store.append(&mut lease, &events, &Progress::default()).await.is_err());
    assert_eq!(store.events(&RunId::new("abc")).await.unwrap(), [started("abc", 0), tick()]);
}

async fn of_two_trials_with_one_id_the_first_stays_whole(db: Db) {
    let store = db.open().await;
    begin_eval(&store, "e").await;
    store.add_trials("e", &[trial("t", 1), trial("t", 2)]).await.unwrap();
    store.add_trials("e", &[trial("t", 3), trial("u", 4)]).await.unwrap();
    assert_eq!(store.trial_results("e").await.unwrap(), ["1 ticks", "4 ticks"]);
    assert_eq!(store.events(&RunId::new("t")).await.unwrap().len(), 2);
}

async fn failed_trials_are_found_by_their_checkout(db: Db) {
    let store = db.open().await;
    begin_eval(&store, "e").await;
    let mut failed = trial("failed", 1);
    failed.progress.status = Some(Status::Blocked);
    let EventKind::RunStarted(start) = &mut failed.trace[0].kind else { unreachable!() };
    start.case = Some("case".to_owned());
    store.add_trials("e", &[failed, trial("passed", 2)]).await.unwrap();
    assert_eq!(store.failed_trials(Path::new("/repo"), 9).await.unwrap(), ["1 ticks"]);
    assert!(store.failed_trials(Path::new("/other"), 9).await.unwrap().is_empty());
    assert!(store.is_trial(&RunId::new("failed")).await.unwrap());
    assert!(!store.is_trial(&RunId::new("none")).await.unwrap());
}
