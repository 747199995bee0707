//! The jobs of a cluster.

use std::time::Duration;

use tackroom_core::{Cost, RunId};
use tackroom_store::{Ending, Hold, Progress, Store, StoreError};

use crate::db::Db;
use crate::runs::{create, tick};

on_both!(
    only_the_latest_worker_can_end_a_job_or_write_its_run,
    a_batch_counts_what_each_worker_spent_once,
    a_job_is_done_again_only_if_its_outcome_is_not_final,
    a_released_job_waits_for_a_worker_until_its_batch_is_withdrawn,
    a_batch_is_idle_only_when_its_jobs_are_too,
);

async fn posted(db: &Db) -> Store {
    let store = db.open().await;
    store.open_batch("b", "errand").await.unwrap();
    store.post_job("b", "j", "task").await.unwrap();
    store
}

async fn take(store: &Store, turn: i64) -> Hold {
    store.take_job("j", "worker", turn).await.unwrap().unwrap().0
}

fn ending(outcome: &str, is_final: bool) -> Ending {
    Ending { outcome: Some(outcome.to_owned()), is_final }
}

async fn only_the_latest_worker_can_end_a_job_or_write_its_run(db: Db) {
    let (store, run) = (posted(&db).await, RunId::new("r"));
    create(&store, "r", 0).await;
    let slow = take(&store, 10).await;
    let (mut stale, _) = store.borrow_run(&run, &slow).await.unwrap();
    let quick = take(&store, 30).await;
    assert!(store.take_job("j", "woke up late", 20).await.unwrap().is_none());
    let (mut lease, _) = store.borrow_run(&run, &quick).await.unwrap();

    let (events, progress) = ([tick()], Progress::default());
    let refused = store.append(&mut stale, &events, &progress).await;
    assert!(matches!(refused, Err(StoreError::LeaseLost(_))), "{refused:?}");
    assert!(store.borrow_run(&run, &slow).await.is_err());
    assert_eq!(store.pulse_job(&slow, Cost::ZERO).await.unwrap(), None);
    assert!(!store.end_job(&slow, &ending("slow", true)).await.unwrap());
    store.append(&mut lease, &events, &progress).await.unwrap();

    store.close_job("j").await.unwrap();
    assert!(store.borrow_run(&run, &quick).await.is_err());
    assert!(store.take_job("j", "after the end", 40).await.unwrap().is_none());
}

async fn a_batch_counts_what_each_worker_spent_once(db: Db) {
    let store = posted(&db).await;
    let pulse = async |hold, cost| store.pulse_job(hold, cost).await.unwrap();
    let dead = take(&store, 10).await;
    for (own, total) in [(1.0, 1.0), (1.0, 1.0), (1.5, 1.5)] {
        assert_eq!(pulse(&dead, Cost::Known(own)).await, Some(Cost::Known(total)));
    }
    let next = take(&store, 20).await;
    assert_eq!(pulse(&next, Cost::Estimate(2.0)).await, Some(Cost::Estimate(3.5)));

    store.withdraw_job("j").await.unwrap();
    assert_eq!(pulse(&next, Cost::Estimate(3.0)).await, None);
    assert_eq!(store.batch("b").await.unwrap().unwrap().spent, Cost::Estimate(4.5));
    pulse(&next, Cost::Unknown).await;
    assert_eq!(store.job("j").await.unwrap().unwrap().spent, Cost::Unknown);
}

async fn a_job_is_done_again_only_if_its_outcome_is_not_final(db: Db) {
    let store = posted(&db).await;
    for (ended, after) in [(ending("error", false), None), (ending("pass", true), Some("pass"))] {
        assert!(store.end_job(&take(&store, 10).await, &ended).await.unwrap());
        store.post_job("b", "j", "task").await.unwrap();
        let job = store.job("j").await.unwrap().unwrap();
        assert_eq!((job.is_open, job.outcome.as_deref()), (after.is_none(), after));
    }
    store.forget_batch("b").await.unwrap();
    assert!(store.job("j").await.unwrap().is_none());
}

async fn a_released_job_waits_for_a_worker_until_its_batch_is_withdrawn(db: Db) {
    let store = posted(&db).await;
    let standing = async || {
        let job = store.job("j").await.unwrap().unwrap();
        (job.is_open, job.silent_for.is_some())
    };
    let hold = take(&store, 10).await;
    assert_eq!(standing().await, (true, true));
    store.release_job(&hold).await.unwrap();
    assert_eq!(standing().await, (true, false));
    store.withdraw_batch("b").await.unwrap();
    assert_eq!(standing().await, (false, false));
}

async fn a_batch_is_idle_only_when_its_jobs_are_too(db: Db) {
    let store = posted(&db).await;
    let idle = async || store.batches_idle_for(Duration::from_hours(1)).await.unwrap();
    store.open_batch("b", "a newer errand").await.unwrap();
    assert_eq!(store.errand("b").await.unwrap().as_deref(), Some("a newer errand"));
    take(&store, 10).await;
    db.tamper("UPDATE batches SET opened_us = 0").await;
    assert!(idle().await.is_empty());
    db.tamper("UPDATE jobs SET pulse_us = 0").await;
    assert_eq!(idle().await, [("b".to_owned(), "a newer errand".to_owned())]);
}
