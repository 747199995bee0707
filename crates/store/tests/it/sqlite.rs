//! What only a file can show: commits are shared, and deletion leaves nothing.

use std::path::Path;

use crate::conversations::{entries, opening, together, turn};
use crate::db::Db;

/// Counted in the log: a frame that ends a transaction gives the database's size.
fn commits(database: &Path) -> usize {
    let log = std::fs::read(format!("{}-wal", database.display())).unwrap();
    log[32..].chunks(24 + 4096).filter(|frame| frame[4..8] != [0; 4]).count()
}

#[tokio::test]
async fn changes_that_arrive_together_share_one_commit() {
    let db = Db::sqlite();
    let store = db.open().await;
    for version in [0, 1] {
        let before = commits(&db.file());
        let changes = (0..50).map(|n| turn(&format!("c{n}"), version, "text")).collect();
        assert_eq!(together(&store, changes).await, vec![Ok(true); 50]);
        assert_eq!(commits(&db.file()) - before, 1);
    }
}

#[tokio::test]
async fn no_byte_of_a_deleted_conversation_is_left_in_the_files() {
    let db = Db::sqlite();
    let store = db.open().await;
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
        let files = std::fs::read_dir(db.file().parent().unwrap()).unwrap();
        let contents = files.map(|file| std::fs::read(file.unwrap().path()).unwrap());
        contents.map(|bytes| bytes.windows(4).filter(|it| *it == word).count()).sum()
    };
    assert!(occurrences(b"GONE") > 0);
    for n in (0..60).step_by(3) {
        assert!(store.delete_conversation(&name(n)).await.unwrap());
    }
    assert_eq!(occurrences(b"GONE"), 0);
    assert_eq!(entries(&store, "kept-1").await.len(), 20);
    assert_eq!(store.handovers("", None, None, 100).await.unwrap().len(), 40);
    assert!(!store.delete_conversation("GONE-0").await.unwrap());
}
