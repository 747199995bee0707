//! Two machines on one Postgres database, with checkouts at the same path.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use tackroom_core::RunId;
use tackroom_store::{Filter, Progress, StoreError};

use crate::db::Db;
use crate::runs::{begin_eval, create, ids, tick};

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_machine_sees_the_runs_of_another_but_never_takes_them_for_its_own() {
    let db = Db::postgres();
    let (here, there) = (db.open().await, db.open_as("there").await.unwrap());
    create(&here, "ours", 0).await;
    let mut lease = create(&there, "theirs", 1).await;
    begin_eval(&there, "e").await;

    assert_eq!(ids(&here, Filter::All).await, ["theirs", "ours"]);
    assert_eq!(ids(&here, Filter::Ours).await, ["ours"]);
    assert_eq!(ids(&here, Filter::Checkout(Path::new("/repo"))).await, ["ours"]);
    assert!(ids(&here, Filter::CommandKey("key of theirs")).await.is_empty());
    for (store, found) in [(&here, None), (&there, Some("e".to_owned()))] {
        assert_eq!(store.unfinished_eval("key", Timestamp::UNIX_EPOCH).await.unwrap(), found);
    }
    let refused = here.take_over(&RunId::new("theirs")).await;
    assert!(matches!(refused, Err(StoreError::LeaseLost(_))), "{refused:?}");
    there.append(&mut lease, &[tick()], &Progress::default()).await.unwrap();
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_run_that_writes_nothing_has_a_pulse_as_long_as_its_lease_is_held() {
    let db = Db::postgres();
    let (here, there) = (db.open().await, db.open_as("there").await.unwrap());
    drop(create(&there, "dead", 0).await);
    let _lease = create(&there, "live", 0).await;
    let seen = async |id| here.whereabouts(&RunId::new(id)).await.unwrap();
    assert_eq!(seen("live").await.elsewhere.as_deref(), Some("there"));

    db.tamper("UPDATE runs SET pulse_us = pulse_us - 60000000").await;
    let beat = async {
        while !seen("live").await.is_held_afar {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), beat).await.unwrap();
    assert!(!seen("dead").await.is_held_afar);
}
