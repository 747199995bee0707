//! Opening a store: its format, and many who come at once.

use futures::future::join_all;
use tackroom_store::Filter;

use crate::db::Db;
use crate::runs::{create, ids};

on_both!(a_store_from_a_later_release_is_refused, many_may_open_a_new_store_at_once);

async fn a_store_from_a_later_release_is_refused(db: Db) {
    db.open().await.close().await;
    db.tamper("INSERT INTO tackroom_format VALUES (99)").await;
    let error = db.open_as("here").await.unwrap_err().to_string();
    assert!(error.contains("format 99") && error.contains("upgrade tackroom"), "{error}");
}

async fn many_may_open_a_new_store_at_once(db: Db) {
    let begin = async |n| drop(create(&db.open().await, &format!("r{n}"), n).await);
    join_all((0..8).map(begin)).await;
    assert_eq!(ids(&db.open().await, Filter::All).await.len(), 8);
}
