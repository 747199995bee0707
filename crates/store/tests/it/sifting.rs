//! Searching, sorting and counting runs.

use std::path::Path;

use tackroom_core::{Cost, EventKind, RunId, Status};
use tackroom_store::{Lease, Progress, Sieve, Sort, Store};

use crate::db::Db;
use crate::runs::started;

on_both!(runs_are_narrowed_sorted_paged_and_counted);

async fn fill(store: &Store) {
    let runs = [
        ("a1", "fix", "Mend the Cart: Größe ÄNDERN", Some(Status::Done), Cost::Known(2.0)),
        ("b2", "fix", "100% of a_b\\", Some(Status::Blocked), Cost::Unknown),
        ("c3", "task", "cart, then till", Some(Status::Done), Cost::Estimate(1.0)),
        ("d4", "task", "100 of aXb", None, Cost::ZERO),
    ];
    for (second, (id, flow, title, status, cost)) in (0..).zip(runs) {
        let mut event = started(id, second);
        if let EventKind::RunStarted(start) = &mut event.kind {
            (start.flow, start.work.title) = (flow.to_owned(), title.to_owned());
        }
        let progress =
            Progress { status, cost, worked_ms: (9 - second).into(), ..Progress::default() };
        let mut lease = Lease::first(RunId::new(id), id.to_owned());
        store.append(&mut lease, &[event], &progress).await.unwrap();
    }
}

async fn runs_are_narrowed_sorted_paged_and_counted(db: Db) {
    let store = db.open().await;
    fill(&store).await;
    let all = Sieve { checkout: Some(Path::new("/repo")), ..Sieve::default() };
    let ids = async |sieve, sort, skip, limit| {
        let rows = store.sift(sieve, sort, skip, limit).await.unwrap();
        rows.iter().map(|row| row.id.as_str()).collect::<Vec<_>>().join(" ")
    };
    let searches = [
        ("CART", "c3 a1"),
        ("the cart mend", "a1"),
        ("D4", "d4"),
        ("ändern GRÖßE", "a1"),
        ("4", ""),
    ];
    for (words, found) in searches.into_iter().chain(["%", "a_b", "\\"].map(|it| (it, "b2"))) {
        assert_eq!(ids(Sieve { words, ..all }, Sort::Newest, 0, 9).await, found, "{words}");
    }
    assert_eq!(ids(all, Sort::Newest, 1, 2).await, "c3 b2");
    assert_eq!(ids(all, Sort::Costliest, 0, 9).await, "a1 c3 d4 b2");
    assert_eq!(ids(all, Sort::Longest, 0, 9).await, "a1 b2 c3 d4");

    let unstopped = [RunId::new("d4")];
    for (sieve, found) in [
        (Sieve { checkout: Some(Path::new("/other")), ..all }, ""),
        (Sieve { flow: Some("fix"), standing: Some((Some(Status::Done), &[])), ..all }, "a1"),
        (Sieve { standing: Some((Some(Status::Blocked), &unstopped)), ..all }, "d4 b2"),
        (Sieve { standing: Some((None, &unstopped)), ..all }, "d4"),
    ] {
        assert_eq!(ids(sieve, Sort::Newest, 0, 9).await, found, "{sieve:?}");
    }
    let hundreds = Sieve { words: "100", ..all };
    let counts = store.count_stopped(hundreds).await.unwrap();
    assert_eq!(counts, [(Status::Blocked, "fix".to_owned(), 1)]);
    assert_eq!(store.unstopped(hundreds).await.unwrap()[0].id, unstopped[0]);
}
