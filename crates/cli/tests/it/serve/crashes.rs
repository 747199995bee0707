//! A thousand conversations, with every message sent twice, while the server is killed at random.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use serde_json::json;

use super::bank::{Bank, Mood};
use super::crowd::{Audit, Crowd, UNLIMITED};
use super::{Caller, Served, project};
use crate::world::World;

fn twice(served: &Served) -> [Caller; 2] {
    [served.caller.clone(), served.caller.clone()]
}

/// Kills and restarts the server until it is dropped.
async fn havoc(
    world: &World,
    bank: &Bank,
    crowd: &Crowd,
    served: &mut Option<Served>,
    kills: &mut u32,
) {
    let mut random = fastrand::Rng::with_seed(9);
    loop {
        let due = crowd.answers.load(SeqCst) + random.usize(1..500);
        while crowd.answers.load(SeqCst) < due {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        // Half the kills come while the bank has acted and has not said so yet.
        bank.be(if random.bool() { Mood::Silent } else { Mood::Working });
        tokio::time::sleep(Duration::from_millis(random.u64(..30))).await;
        *served = None;
        *kills += 1;
        bank.be(Mood::Working);
        crowd.servers.send_replace(twice(served.insert(Served::start(world, UNLIMITED).await)));
    }
}

#[tokio::test]
#[expect(clippy::print_stdout, reason = "docs/serve.md quotes its counts")]
async fn no_acknowledged_turn_is_lost_and_no_action_is_lost_or_repeated() {
    let bank = Bank::open().await;
    let world = project(&bank, "");
    let first = Served::start(&world, UNLIMITED).await;
    let crowd = Crowd::new(1000, 150, twice(&first));
    let (mut served, mut kills) = (Some(first), 0);
    tokio::select! {
        () = crowd.talk() => {}
        () = havoc(&world, &bank, &crowd, &mut served, &mut kills) => {}
    }
    drop(served);
    bank.be(Mood::Working);
    let served = Served::start(&world, UNLIMITED).await;
    crowd.servers.send_replace(twice(&served));

    let Audit { turns, actions, handed_off, requests } = crowd.audit(&bank).await;
    assert_eq!((handed_off, served.get("/v1/handovers").await), (0, json!([])));
    // Had no kill come at a bad moment, the test would have shown nothing.
    let unanswered = crowd.unanswered.into_inner();
    assert!(kills >= 10 && requests > actions && unanswered > 0, "{kills} {requests} {unanswered}");
    println!(
        "{kills} kills cut {unanswered} requests short; {turns} acknowledged turns were all kept; \
         {actions} actions had one key and one effect each, in {requests} requests"
    );
}
