//! Evals: they are listed by checkout, can be taken up again, and give their trials by case.

use std::path::Path;

use tackroom_core::{EventKind, RunId};
use tackroom_store::{Beginning, Store, TrialRow};

use crate::db::Db;
use crate::runs::{begin_eval, started, tick, trial};

on_both!(
    an_eval_that_is_taken_up_loses_its_report_and_gains_the_newer_trials,
    evals_are_listed_by_checkout_newest_first
);

fn trial_of(case: &str, id: &str) -> TrialRow {
    let mut row = TrialRow { result: id.to_owned(), ..trial(id, 0) };
    if let EventKind::RunStarted(start) = &mut row.trace[0].kind {
        start.case = Some(case.to_owned());
    }
    row
}

async fn listed(store: &Store, checkout: Option<&str>, skip: u32) -> Vec<String> {
    let rows = store.evals(checkout.map(Path::new), skip, 2).await.unwrap();
    rows.into_iter().map(|row| row.id).collect()
}

async fn an_eval_that_is_taken_up_loses_its_report_and_gains_the_newer_trials(db: Db) {
    let (store, long_ago) = (db.open().await, started("", 0).at);
    let results = |texts: [&str; 2]| ["z", "a'"].into_iter().zip(texts.map(String::from));
    begin_eval(&store, "old").await;
    store.add_trials("old", &[trial_of("a'", "1"), trial_of("z", "2")]).await.unwrap();
    store.end_eval("old", "cut short", results(["z?", "a?"]), false).await.unwrap();
    assert_eq!(store.unfinished_eval("key", long_ago).await.unwrap().as_deref(), Some("old"));

    begin_eval(&store, "new").await;
    store.add_trials("new", &[trial_of("a'", "3")]).await.unwrap();
    let (checkout, at, heading) = (Path::new("/repo"), tick().at, "again".to_owned());
    let again = Beginning { id: "old", checkout, resume_key: "key", at, heading, absorbs: "new" };
    store.enter_eval(&again).await.unwrap();
    let row = store.eval("old").await.unwrap().unwrap();
    assert_eq!((&*row.heading, row.report, row.is_here), ("again", None, true));
    assert_eq!(listed(&store, None, 0).await, ["old"]);
    assert_eq!(store.count_trials("old").await.unwrap(), 3);
    assert_eq!(store.eval_of(&RunId::new("3"), "a'").await.unwrap().as_deref(), Some("old"));
    let many = [["absent"; 150].as_slice(), &["a'"]].concat();
    assert_eq!(store.trial_results_of("old", &many).await.unwrap(), ["1", "3"]);

    store.end_eval("old", "pass", results(["z!", "a!"]), true).await.unwrap();
    assert_eq!(store.case_results("old").await.unwrap(), ["z!", "a!"]);
    assert_eq!(store.case_result("old", "a'").await.unwrap().as_deref(), Some("a!"));
    assert_eq!(store.unfinished_eval("key", long_ago).await.unwrap(), None);
}

async fn evals_are_listed_by_checkout_newest_first(db: Db) {
    let store = db.open().await;
    for (second, (id, checkout)) in (0..).zip([("a", "/one"), ("b", "/two"), ("c", "/one")]) {
        let (checkout, at, heading) = (Path::new(checkout), started(id, second).at, String::new());
        let eval = Beginning { id, checkout, resume_key: "", at, heading, absorbs: id };
        store.enter_eval(&eval).await.unwrap();
    }
    assert_eq!(listed(&store, Some("/one"), 0).await, ["c", "a"]);
    assert_eq!(listed(&store, None, 0).await, ["c", "b"]);
    assert_eq!(listed(&store, None, 2).await, ["a"]);
    assert_eq!(store.evals_like("b").await.unwrap(), ["b"]);
}
