//! Conversations: one writer wins each version, commits are shared, and deletion leaves nothing.

use std::path::Path;

use jiff::Timestamp;
use tackroom_core::RunId;
use tackroom_store::{Advance, Entry, HandoverChange, Store};
use tempfile::TempDir;
use tokio::task::JoinSet;

use crate::file;

/// The change that answers message `m{version}` with `text`.
fn turn(conversation: &str, version: i64, text: &str) -> Advance {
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

fn opening(id: &str, queue: &str, change: Advance) -> Advance {
    let (id, queue, body) = (id.to_owned(), queue.to_owned(), change.state.clone());
    Advance { handover: Some(HandoverChange::Open { id, queue, body }), ..change }
}

/// All at once, and their results in order.
async fn together(store: &Store, changes: Vec<Advance>) -> Vec<Result<bool, String>> {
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

/// Counted in the log: a frame that ends a transaction gives the database's size.
fn commits(database: &Path) -> usize {
    let log = std::fs::read(format!("{}-wal", database.display())).unwrap();
    log[32..].chunks(24 + 4096).filter(|frame| frame[4..8] != [0; 4]).count()
}

#[tokio::test]
async fn a_conversation_and_its_answers_come_back_after_reopening() {
    let dir = TempDir::new().unwrap();
    let store = Store::open(&file(&dir)).await.unwrap();
    assert!(store.advance(turn("c", 0, "one")).await.unwrap());
    let intent = Advance { unsettled: true, entry: None, ..turn("c", 1, "two") };
    assert!(store.advance(intent).await.unwrap());
    store.close().await;

    let store = Store::open(&file(&dir)).await.unwrap();
    let row = store.conversation("c", Some("m0")).await.unwrap().unwrap();
    assert_eq!((row.version, &*row.state), (2, "state two"));
    assert_eq!(row.answer.as_deref(), Some("answer one"));
    assert_eq!(store.conversation("c", None).await.unwrap().unwrap().answer, None);
    assert_eq!(store.conversation("other", Some("m0")).await.unwrap(), None);
    assert_eq!(store.unsettled_conversations().await.unwrap(), ["c"]);

    assert!(store.advance(turn("c", 2, "three")).await.unwrap());
    assert!(store.advance(turn("new", 0, "one")).await.unwrap());
    assert_eq!(store.entries("c").await.unwrap(), ["one", "three"]);
    assert!(store.unsettled_conversations().await.unwrap().is_empty());
    assert_eq!(store.conversations(1).await.unwrap()[0].0, "c");
}

#[tokio::test]
async fn a_change_from_an_old_version_or_a_deleted_conversation_stores_nothing() {
    let store = Store::in_memory().await.unwrap();
    for version in [0, 1] {
        let rivals = ["won", "lost"].map(|text| opening(text, "q", turn("c", version, text)));
        assert_eq!(together(&store, rivals.into()).await, [Ok(true), Ok(false)]);
    }
    assert_eq!(store.entries("c").await.unwrap(), ["won", "won"]);
    assert_eq!(store.handover("lost").await.unwrap(), None);

    assert!(store.delete_conversation("c").await.unwrap());
    assert!(!store.advance(turn("c", 1, "late")).await.unwrap());
    let anew = Advance { run: RunId::new("second"), ..turn("c", 0, "anew") };
    assert!(store.advance(anew).await.unwrap());
    assert!(!store.advance(turn("c", 1, "late")).await.unwrap());
    assert_eq!(store.entries("c").await.unwrap(), ["anew"]);
    assert_eq!(Store::in_memory().await.unwrap().conversation("c", None).await.unwrap(), None);
}

#[tokio::test(flavor = "multi_thread")]
async fn writers_on_separate_connections_lose_no_change() {
    let dir = TempDir::new().unwrap();
    let mut writers = JoinSet::new();
    for _ in 0..4 {
        let store = Store::open(&file(&dir)).await.unwrap();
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
    let entries = Store::open(&file(&dir)).await.unwrap().entries("c").await.unwrap();
    assert_eq!(entries, (0..60).map(|n| n.to_string()).collect::<Vec<_>>());
}

#[tokio::test]
async fn changes_that_arrive_together_share_one_commit() {
    let dir = TempDir::new().unwrap();
    let store = Store::open(&file(&dir)).await.unwrap();
    for version in [0, 1] {
        let before = commits(&file(&dir));
        let changes = (0..50).map(|n| turn(&format!("c{n}"), version, "text")).collect();
        assert_eq!(together(&store, changes).await, vec![Ok(true); 50]);
        assert_eq!(commits(&file(&dir)) - before, 1);
    }
}

#[tokio::test]
async fn a_second_answer_to_one_message_is_refused_and_its_neighbours_are_stored() {
    let store = Store::in_memory().await.unwrap();
    store.advance(turn("c", 0, "one")).await.unwrap();
    let again = Advance { version: 1, ..turn("c", 0, "two") };
    let results = together(&store, vec![turn("a", 0, "a"), again, turn("z", 0, "z")]).await;
    assert!(matches!(results[..], [Ok(true), Err(_), Ok(true)]), "{results:?}");
    assert_eq!(store.conversation("c", None).await.unwrap().unwrap().state, "state one");
}

#[tokio::test]
async fn a_handover_is_queued_once_until_its_own_conversation_releases_it() {
    let store = Store::in_memory().await.unwrap();
    let open = async |queue| {
        let rows = store.handovers(queue).await.unwrap();
        rows.into_iter().map(|row| row.id).collect::<Vec<_>>()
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
    let row = store.handover("z").await.unwrap().unwrap();
    assert_eq!((row.released, &*row.body), (true, "state one"));
}

#[tokio::test]
async fn no_byte_of_a_deleted_conversation_is_left_in_the_files() {
    let dir = TempDir::new().unwrap();
    let store = Store::open(&file(&dir)).await.unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let name = |n: usize| format!("{}-{n}", if n.is_multiple_of(3) { "GONE" } else { "kept" });
    // Rows that grow and shrink side by side move between pages, which may leave copies behind.
    for version in 0..20 {
        let change = |n| {
            let text = name(n).repeat(1 << random.u8(..10));
            opening(&name(n), "q", turn(&name(n), version, &text))
        };
        together(&store, (0..60).map(change).collect()).await;
    }
    let occurrences = |word: &[u8]| -> usize {
        let files = std::fs::read_dir(dir.path()).unwrap();
        let contents = files.map(|file| std::fs::read(file.unwrap().path()).unwrap());
        contents.map(|bytes| bytes.windows(4).filter(|it| *it == word).count()).sum()
    };
    assert!(occurrences(b"GONE") > 0);
    for n in (0..60).step_by(3) {
        assert!(store.delete_conversation(&name(n)).await.unwrap());
    }
    assert_eq!(occurrences(b"GONE"), 0);
    assert_eq!(store.entries("kept-1").await.unwrap().len(), 20);
    assert_eq!(store.handovers(None).await.unwrap().len(), 40);
    assert!(!store.delete_conversation("GONE-0").await.unwrap());
}
