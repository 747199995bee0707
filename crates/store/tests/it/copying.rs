//! Copying a SQLite file into Postgres.

use std::path::Path;

use tackroom_core::RunId;
use tackroom_store::{Copied, Filter, Progress, Store};

use crate::conversations::{entries, opening, turn};
use crate::db::Db;
use crate::runs::{begin_eval, create, ids, tick, trial};

/// More runs than a batch has, and a trace that is longer than one.
async fn filled() -> (Db, Store) {
    let db = Db::sqlite();
    let store = db.open().await;
    create(&store, "Run", 0).await;
    begin_eval(&store, "e").await;
    let trials: Vec<_> = (0..150).map(|n| trial(&format!("t{n:03}"), 0)).collect();
    store.add_trials("e", &trials).await.unwrap();
    store.add_trials("e", &[trial("z", 247)]).await.unwrap();
    store.end_eval("e", "{}", [("case", "{}".to_owned())], true).await.unwrap();
    store.advance(turn("c", 0, "one")).await.unwrap();
    store.advance(opening("h", "q", turn("c", 1, "two"))).await.unwrap();
    (db, store)
}

/// Rows copied, there already and left out, over all tables.
fn totals(copied: &Copied) -> [u64; 3] {
    copied
        .tables
        .iter()
        .fold([0; 3], |[a, b, c], it| [a + it.copied, b + it.there_already, c + it.left_out])
}

const ROWS: u64 = 152 + 400 + 1 + 151 + 1 + 1 + 2 + 1;

#[tokio::test]
#[ignore = "needs Postgres"]
async fn every_row_arrives_once_and_the_file_is_not_touched() {
    let ((file, source), db) = (filled().await, Db::postgres());
    source.close().await;
    let (target, before) = (db.open().await, std::fs::read(file.file()).unwrap());

    let copied = target.copy_from(&file.file()).await.unwrap();
    assert_eq!(totals(&copied), [ROWS, 0, 0]);
    assert_eq!(totals(&target.copy_from(&file.file()).await.unwrap()), [0, ROWS, 0]);
    assert!(before == std::fs::read(file.file()).unwrap());

    let source = file.open().await;
    let rows = async |store: &Store| store.runs(Filter::All, 200).await.unwrap();
    assert_eq!(rows(&target).await, rows(&source).await);
    assert_eq!(target.events(&RunId::new("z")).await.unwrap(), trial("z", 247).trace);
    assert_eq!(
        target.conversation("c", Some("m1")).await.unwrap(),
        source.conversation("c", Some("m1")).await.unwrap()
    );
    assert_eq!(target.evals(Some(Path::new("/repo")), 0, 9).await.unwrap().len(), 1);
    target.take_over(&RunId::new("Run")).await.unwrap();

    // A table that a later change adds must be copied too. These others hold nothing to keep.
    let known = copied.tables.iter().map(|tally| tally.table).chain([
        "batches",
        "jobs",
        "tackroom_format",
        "unnamed_project",
    ]);
    db.tamper(&format!("DROP TABLE {}", known.collect::<Vec<_>>().join(", "))).await;
    db.tamper("DROP SCHEMA public RESTRICT").await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_copy_that_breaks_off_leaves_no_half_of_a_run_and_goes_on_when_repeated() {
    let ((file, _source), db) = (filled().await, Db::postgres());
    let target = db.open().await;
    db.tamper("ALTER TABLE events ADD CONSTRAINT obstacle CHECK (seq < 200)").await;
    assert!(target.copy_from(&file.file()).await.is_err());
    assert_eq!(ids(&target, Filter::IdPrefix("Run")).await, ["Run"]);
    assert!(ids(&target, Filter::IdPrefix("z")).await.is_empty());

    db.tamper("ALTER TABLE events DROP CONSTRAINT obstacle").await;
    assert_eq!(totals(&target.copy_from(&file.file()).await.unwrap()), [ROWS - 201, 201, 0]);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn what_has_gone_on_in_postgres_is_never_overwritten_or_mixed_with_the_file() {
    let ((file, source), db) = (filled().await, Db::postgres());
    let target = db.open().await;
    target.copy_from(&file.file()).await.unwrap();
    target.advance(turn("c", 2, "there")).await.unwrap();
    assert!(target.copy_from(&file.file()).await.unwrap().differing.is_empty());

    for (version, text) in [(2, "here"), (3, "and on")] {
        source.advance(turn("c", version, text)).await.unwrap();
    }
    let (mut lease, _) = source.take_over(&RunId::new("Run")).await.unwrap();
    source.append(&mut lease, &[tick()], &Progress::default()).await.unwrap();
    let copied = target.copy_from(&file.file()).await.unwrap();
    assert_eq!(totals(&copied), [0, ROWS, 3]);
    assert_eq!(Vec::from_iter(copied.differing), ["conversation c", "run Run"]);
    assert_eq!(entries(&target, "c").await, ["one", "two", "there"]);
}
