//! Conversations: one writer wins each version, and what lost stores nothing.

use std::time::Duration;

use jiff::Timestamp;
use tackroom_core::RunId;
use tackroom_store::{Advance, Cursor, Entry, HandoverChange, Store};
use tokio::task::JoinSet;

use crate::db::Db;

/// The change that answers message `m{version}` with `text`.
pub(crate) fn turn(conversation: &str, version: i64, text: &str) -> Advance {
    Advance {
        conversation: conversation.to_owned(),
        run: RunId::new("first"),
        version,
        state: format!("state {text}"),
        unsettled: false,
        at: Timestamp::from_second(version).unwrap(),
        entry: Some(Entry {
            message: Some(format!("m{version}")),
            answer: Some(format!("answer {text}")),
            events: text.to_owned(),
        }),
        handover: None,
    }
}

pub(crate) fn opening(id: &str, queue: &str, change: Advance) -> Advance {
    let (id, queue, body) = (id.to_owned(), queue.to_owned(), change.state.clone());
    Advance { handover: Some(HandoverChange::Open { id, queue, body }), ..change }
}

pub(crate) async fn entries(store: &Store, conversation: &str) -> Vec<String> {
    let newest_first = store.entries(conversation, i64::MAX, u32::MAX).await.unwrap();
    newest_first.into_iter().rev().map(|(_, events)| events).collect()
}

/// All at once, and their results in order.
pub(crate) async fn together(store: &Store, changes: Vec<Advance>) -> Vec<Result<bool, String>> {
    let start = |change| {
        let store = store.clone();
        tokio::spawn(async move { store.advance(change).await.map_err(|error| error.to_string()) })
    };
    let mut results = Vec::new();
    for task in changes.into_iter().map(start).collect::<Vec<_>>() {
        results.push(task.await.unwrap());
    }
    results
}

on_both!(
    pages_follow_the_bytes_of_ids_and_keep_to_their_prefix,
    one_courier_at_a_time_delivers_until_it_lets_go_or_falls_silent,
    groups_of_two_processes_that_cross_each_other_all_end,
    a_conversation_and_its_answers_come_back_after_reopening,
    a_change_from_an_old_version_or_a_deleted_conversation_stores_nothing,
    writers_on_separate_connections_lose_no_change,
    a_second_answer_to_one_message_is_refused_and_its_neighbours_are_stored,
    a_handover_is_queued_once_until_its_own_conversation_releases_it
);

async fn a_conversation_and_its_answers_come_back_after_reopening(db: Db) {
    let store = db.open().await;
    assert!(store.advance(turn("c", 0, "one")).await.unwrap());
    let intent = Advance { unsettled: true, entry: None, ..turn("c", 1, "two") };
    assert!(store.advance(intent).await.unwrap());
    store.close().await;

    let store = db.open().await;
    let row = store.conversation("c", Some("m0")).await.unwrap().unwrap();
    assert_eq!((row.version, &*row.state), (2, "state two"));
    assert_eq!(row.answer.as_deref(), Some("answer one"));
    assert_eq!(store.conversation("c", None).await.unwrap().unwrap().answer, None);
    assert_eq!(store.conversation("other", Some("m0")).await.unwrap(), None);
    assert_eq!(store.unsettled_conversations("").await.unwrap(), [("c".to_owned(), 2)]);

    assert!(store.advance(turn("c", 2, "three")).await.unwrap());
    assert!(store.advance(turn("new", 0, "one")).await.unwrap());
    assert_eq!(entries(&store, "c").await, ["one", "three"]);
    assert!(store.unsettled_conversations("").await.unwrap().is_empty());
    assert_eq!(store.conversations("", None, 1).await.unwrap()[0].0.id, "c");
}

async fn a_change_from_an_old_version_or_a_deleted_conversation_stores_nothing(db: Db) {
    let store = db.open().await;
    for version in [0, 1] {
        let rivals = ["won", "lost"].map(|text| opening(text, "q", turn("c", version, text)));
        assert_eq!(together(&store, rivals.into()).await, [Ok(true), Ok(false)]);
    }
    assert_eq!(entries(&store, "c").await, ["won", "won"]);
    assert_eq!(store.handed_over("lost").await.unwrap(), None);

    assert!(store.delete_conversation("c").await.unwrap());
    assert!(!store.advance(turn("c", 1, "late")).await.unwrap());
    let anew = Advance { run: RunId::new("second"), ..turn("c", 0, "anew") };
    assert!(store.advance(anew).await.unwrap());
    assert!(!store.advance(turn("c", 1, "late")).await.unwrap());
    assert_eq!(entries(&store, "c").await, ["anew"]);
}

async fn writers_on_separate_connections_lose_no_change(db: Db) {
    let mut writers = JoinSet::new();
    for _ in 0..4 {
        let store = db.open().await;
        writers.spawn(async move {
            let mut stored = 0;
            while stored < 15 {
                let row = store.conversation("c", None).await.unwrap();
                let version = row.map_or(0, |row| row.version);
                let change = turn("c", version, &version.to_string());
                stored += u8::from(store.advance(change).await.unwrap());
            }
        });
    }
    writers.join_all().await;
    let entries = entries(&db.open().await, "c").await;
    assert_eq!(entries, (0..60).map(|n| n.to_string()).collect::<Vec<_>>());
}

async fn a_second_answer_to_one_message_is_refused_and_its_neighbours_are_stored(db: Db) {
    let store = db.open().await;
    store.advance(turn("c", 0, "one")).await.unwrap();
    let again = Advance { version: 1, ..turn("c", 0, "two") };
    let results = together(&store, vec![turn("a", 0, "a"), again, turn("z", 0, "z")]).await;
    assert!(matches!(results[..], [Ok(true), Err(_), Ok(true)]), "{results:?}");
    assert_eq!(store.conversation("c", None).await.unwrap().unwrap().state, "state one");
}

async fn a_handover_is_queued_once_until_its_own_conversation_releases_it(db: Db) {
    let store = db.open().await;
    let open = async |queue| {
        let rows = store.handovers("", queue, None, 100).await.unwrap();
        rows.into_iter().map(|(_, row)| row.id).collect::<Vec<_>>()
    };
    let releasing = |change| Advance {
        handover: Some(HandoverChange::Release { id: "z".to_owned() }),
        ..change
    };
    store.advance(opening("z", "fraud", turn("c", 0, "one"))).await.unwrap();
    store.advance(opening("z", "fraud", turn("c", 1, "two"))).await.unwrap();
    store.advance(releasing(turn("d", 0, "one"))).await.unwrap();
    store.advance(opening("a", "general", turn("d", 1, "two"))).await.unwrap();
    assert_eq!(open(None).await, ["z", "a"]);
    assert_eq!(open(Some("fraud")).await, ["z"]);

    store.advance(releasing(turn("c", 2, "three"))).await.unwrap();
    assert_eq!(open(None).await, ["a"]);
    assert_eq!(store.handed_over("z").await.unwrap().as_deref(), Some("c"));
}

async fn pages_follow_the_bytes_of_ids_and_keep_to_their_prefix(db: Db) {
    let store = db.open().await;
    // A language would sort these otherwise. All are of the same moment.
    let ours = ["p/ z", "p/%.1", "p/B", "p/_", "p/a", "p/é"];
    for id in ours.into_iter().chain(["P/a", "p0", "q/a"]) {
        store.advance(opening(id, "q", turn(id, 0, "text"))).await.unwrap();
    }
    let as_sent = |place: &Cursor| place.to_string().parse::<Cursor>().ok();
    let (mut seen, mut after) = (Vec::new(), None);
    while let [(place, _)] = &store.handovers("p/", None, after.as_ref(), 1).await.unwrap()[..] {
        seen.push(place.id.clone());
        after = as_sent(place);
    }
    assert_eq!(seen, ours);

    after = None;
    while let [(place, _)] = &store.conversations("p/", after.as_ref(), 1).await.unwrap()[..] {
        assert_eq!(seen.pop().as_ref(), Some(&place.id));
        store.delete_conversation(&place.id).await.unwrap();
        after = as_sent(place);
    }
    assert!(seen.is_empty(), "{seen:?}");
}

async fn one_courier_at_a_time_delivers_until_it_lets_go_or_falls_silent(db: Db) {
    let (store, long) = (db.open().await, Duration::from_secs(600));
    let claim = async |courier, time| store.claim_deliveries("c", courier, time).await.unwrap();
    assert!(!claim("a", long).await);
    store.advance(turn("c", 0, "one")).await.unwrap();
    assert!(claim("a", long).await && claim("a", long).await && !claim("b", long).await);
    assert!(!claim("b", Duration::ZERO).await && !claim("b", long).await);
    assert!(claim("a", Duration::ZERO).await && claim("b", long).await);
    db.tamper("UPDATE conversations SET courier_until_us = courier_until_us - 601000000").await;
    assert!(claim("a", long).await);
}

async fn groups_of_two_processes_that_cross_each_other_all_end(db: Db) {
    let (one, two) = (db.open().await, db.open().await);
    for version in 0..10 {
        let changes = |text| (0..50).map(|n| turn(&format!("c{n}"), version, text)).collect();
        let both = tokio::join!(together(&one, changes("one")), together(&two, changes("two")));
        let one_won = |(one, two): (_, Result<bool, _>)| one == Ok(!two.unwrap());
        assert!(both.0.into_iter().zip(both.1).all(one_won));
    }
    assert_eq!(entries(&one, "c49").await.len(), 10);
}
