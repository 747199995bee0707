//! A server that goes away, and a connection that breaks at the worst moment.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tackroom_core::RunId;
use tackroom_store::Progress;
use tackroom_testkit::Postgres;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;

use crate::conversations::{entries, turn};
use crate::db::Db;
use crate::runs::{begin_eval, create, tick, trial};

/// The same database through a relay. While the flag is set, it hangs up in place of passing on the
/// receipt for a commit, and clears the flag.
async fn losing_receipts(url: &str) -> (Db, Arc<AtomicBool>) {
    let server = url.split(['@', '/']).nth(3).unwrap().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let db = Db::Postgres(url.replace(&server, &listener.local_addr().unwrap().to_string()));
    let flag = Arc::new(AtomicBool::new(false));
    let armed = flag.clone();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client, TcpStream::connect(&server).await.unwrap(), armed.clone()));
        }
    });
    (db, flag)
}

async fn relay(mut client: TcpStream, mut server: TcpStream, armed: Arc<AtomicBool>) {
    let ((mut asked, mut to_client), (mut said, mut to_server)) = (client.split(), server.split());
    let back = async {
        let mut bytes = [0; 8192];
        while let Ok(count @ 1..) = said.read(&mut bytes).await {
            let is_receipt = bytes[..count].windows(7).any(|word| word == b"COMMIT\0");
            if (is_receipt && armed.swap(false, SeqCst))
                || to_client.write_all(&bytes[..count]).await.is_err()
            {
                break;
            }
        }
    };
    tokio::select! {
        _ = tokio::io::copy(&mut asked, &mut to_server) => {}
        () = back => {}
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_write_whose_receipt_is_lost_succeeds_and_is_stored_once() {
    let (db, armed) = losing_receipts(&Postgres::new_database()).await;
    let store = db.open().await;
    begin_eval(&store, "e").await;
    armed.store(true, SeqCst);
    let was_lost = || assert!(!armed.swap(true, SeqCst));

    let mut lease = create(&store, "abc", 0).await;
    was_lost();
    store.append(&mut lease, &[tick()], &Progress::default()).await.unwrap();
    was_lost();
    store.add_trials("e", &[trial("t", 1)]).await.unwrap();
    was_lost();
    for (version, text) in [(0, "one"), (1, "two")] {
        assert!(store.advance(turn("c", version, text)).await.unwrap());
        was_lost();
    }
    assert!(!store.advance(turn("c", 1, "rival")).await.unwrap());
    was_lost();

    assert_eq!(store.events(&RunId::new("abc")).await.unwrap().len(), 3);
    assert_eq!(store.trial_results("e").await.unwrap().len(), 1);
    assert_eq!(entries(&store, "c").await, ["one", "two"]);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn work_waits_for_a_server_that_is_down_and_says_so() {
    let server = Postgres::start();
    let store = Db::Postgres(server.url()).open().await;
    let mut lease = create(&store, "abc", 0).await;
    server.stop();

    let (tell, mut told) = mpsc::unbounded_channel();
    let mend = async {
        assert!(told.recv().await.is_some_and(|news: String| news.contains("is away")));
        assert!(store.is_away());
        server.restart();
        assert_eq!(told.recv().await.unwrap(), "the database is back");
    };
    let (events, progress) = ([tick()], Progress::default());
    let work = async {
        tokio::join!(
            store.append(&mut lease, &events, &progress),
            store.advance(turn("c", 0, "one")),
            mend
        )
    };
    tokio::select! {
        never = store.report_outages(|news| tell.send(news.to_owned()).unwrap()) => match never {},
        (appended, advanced, ()) = work => assert!(appended.is_ok() && advanced.unwrap()),
    }
    assert_eq!(store.events(&RunId::new("abc")).await.unwrap().len(), 3);
    assert!(!store.is_away() && store.regained().is_some());
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_stall_counts_as_an_outage_though_nothing_fails() {
    let db = Db::postgres();
    let store = db.open().await;
    let notice = async {
        while store.regained().is_none() {
            store.conversation("c", None).await.unwrap();
        }
    };
    let stall = db.tamper("BEGIN; LOCK TABLE conversations; SELECT pg_sleep(2); COMMIT");
    tokio::join!(tokio::time::timeout(std::time::Duration::from_secs(60), notice), stall)
        .0
        .unwrap();
}
