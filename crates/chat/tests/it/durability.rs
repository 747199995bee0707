//! Repeats, races, crashes and deletion, among engines that share one store.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tackroom_chat::{ChatError, Phase};
use tackroom_store::{Identity, Store};
use tackroom_testkit::{Postgres, Scratch};

use crate::bank::{Bank, PAY, contracts, facts, usual};

/// Another process, with a connection of its own.
async fn process(scratch: &Scratch, beside: Option<&Bank>, clock: fn() -> Timestamp) -> Bank {
    let store = Store::open(&scratch.path().join("store.db")).await.unwrap();
    Bank::on(
        store,
        usual(),
        beside.map(|bank| bank.books.clone()).unwrap_or_default(),
        "bank",
        clock,
    )
}

fn later() -> Timestamp {
    Timestamp::now() + SignedDuration::from_mins(1)
}

/// Leaves a payment whose tool has been called, by a process that then died.
fn crash_while_paying(scratch: &Scratch) -> Bank {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let bank = process(scratch, None, Timestamp::now).await;
        let confirm = json!({"id": "yes", "confirm": bank.propose().await});
        bank.books.0.lock().unwrap().slowness = Duration::from_secs(600);
        let doomed = bank.clone();
        tokio::spawn(async move { doomed.send(confirm).await });
        while bank.acts().is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        bank.books.0.lock().unwrap().slowness = Duration::ZERO;
        bank
    })
}

#[test]
fn a_message_that_comes_again_after_a_crash_finishes_its_action_under_the_same_key() {
    let scratch = Scratch::new();
    let dead = crash_while_paying(&scratch);
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let bank = process(&scratch, Some(&dead), later).await;
        assert_eq!(bank.engine.standing("c").await.unwrap().phase, Phase::Executing);
        assert_eq!(
            bank.send(json!({"id": "yes", "confirm": "whatever"})).await.reply,
            "Paid 40 as P-7."
        );
        assert_eq!(bank.engine.recover().await.unwrap(), 0);
        let acts = bank.acts();
        assert_eq!(
            (acts.len(), acts[0].again, acts[1].again, &acts[0].key),
            (2, false, true, &acts[1].key)
        );
    });
}

#[test]
fn if_it_never_comes_again_one_process_finishes_it_and_the_webhook_tells_the_user() {
    let scratch = Scratch::new();
    let dead = crash_while_paying(&scratch);
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (one, two) = (
            process(&scratch, Some(&dead), later).await,
            process(&scratch, Some(&dead), later).await,
        );
        let (first, second) = tokio::join!(one.engine.recover(), two.engine.recover());
        assert!(first.unwrap() + second.unwrap() >= 2);
        let (payments, letters): (Vec<_>, Vec<_>) =
            one.acts().into_iter().partition(|act| act.tool == "pay");
        assert_eq!((payments.len(), &payments[0].key), (2, &payments[1].key));
        assert_eq!(
            letters[0].payload["message"],
            json!({"id": "yes", "from": "assistant", "text": "Paid 40 as P-7."})
        );
    });
}

#[tokio::test]
async fn a_yes_does_not_confirm_what_a_recovered_turn_proposed_to_nobody() {
    let bank = Bank::new().await;
    let fields = json!({"card": "ann-card", "charge": 1, "reason": "late", "days": 3});
    bank.send(json!({"start": "dispute", "fields": fields})).await;
    let confirm = json!({"confirm": bank.propose().await});
    bank.books.0.lock().unwrap().slowness = Duration::from_secs(600);
    let stuck = bank.clone();
    tokio::spawn(async move { stuck.send(confirm).await });
    while bank.acts().is_empty() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    let next = Bank::on(bank.store.clone(), usual(), Default::default(), "bank", later);
    next.engine.recover().await.unwrap();
    assert_eq!(
        next.say("yes, did it work?", json!(["confirm"])).await.state.phase,
        Phase::AwaitingConfirmation
    );
    assert!(next.acts().iter().all(|act| act.tool != "open_dispute"));
}

#[tokio::test]
async fn a_slow_action_of_a_live_process_is_waited_for_and_not_repeated() {
    let scratch = Scratch::new();
    let one = process(&scratch, None, Timestamp::now).await;
    let two = process(&scratch, Some(&one), Timestamp::now).await;
    let confirm = json!({"id": "yes", "confirm": one.propose().await});
    one.books.0.lock().unwrap().slowness = Duration::from_secs(4);
    let (first, second) = tokio::join!(one.send(confirm.clone()), two.send(confirm));
    assert_eq!((first, one.acts().len()), (second, 1));
}

/// An action takes long on one instance, while another, whose clock is ahead, waits for it.
async fn is_not_taken_from_a_live_instance(trouble: fn(&Postgres)) {
    let postgres = Arc::new(Postgres::start());
    let address = postgres.url().parse().unwrap();
    let connect = async || Store::connect(&address, Identity::default()).await.unwrap();
    let one = Bank::on(connect().await, usual(), Default::default(), "bank", Timestamp::now);
    let two = Bank::on(connect().await, usual(), one.books.clone(), "bank", later);
    let confirm = json!({"id": "yes", "confirm": one.propose().await});
    one.books.0.lock().unwrap().slowness = Duration::from_secs(7);
    let meanwhile = async {
        while one.acts().is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        let outage = async {
            tokio::time::sleep(Duration::from_millis(500)).await;
            let postgres = postgres.clone();
            tokio::task::spawn_blocking(move || trouble(&postgres)).await.unwrap();
        };
        tokio::join!(two.send(confirm.clone()), two.engine.recover(), outage).0
    };
    let (first, second) = tokio::join!(one.send(confirm.clone()), meanwhile);
    assert_eq!((first, one.acts().len()), (second, 1));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Postgres"]
async fn no_clock_outage_or_stall_makes_a_live_instance_seem_dead() {
    let outage = |postgres: &Postgres| {
        postgres.stop();
        std::thread::sleep(Duration::from_secs(4));
        postgres.restart();
    };
    let stall = |postgres: &Postgres| {
        postgres.sql("BEGIN; LOCK TABLE conversations; SELECT pg_sleep(4); COMMIT");
    };
    tokio::join!(
        is_not_taken_from_a_live_instance(outage),
        is_not_taken_from_a_live_instance(stall)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_processes_act_once_and_lose_no_turn() {
    let scratch = Scratch::new();
    let one = process(&scratch, None, Timestamp::now).await;
    let two = process(&scratch, Some(&one), Timestamp::now).await;
    let shown = one.propose().await;
    let racers = (0..24).map(|n| {
        [&one, &two][n % 2].send(json!({"id": format!("yes-{}", n / 4), "confirm": shown}))
    });
    let answers = join_all(racers).await;
    assert!(answers.chunks(4).all(|same| same.iter().all(|answer| *answer == same[0])));
    assert_eq!((one.acts().len(), two.messages().await.len()), (1, 14));
}

#[tokio::test]
async fn messages_are_handled_in_the_order_of_their_arrival() {
    let bank = Bank::new().await;
    bank.send(json!({"start": "pay"})).await;
    let answers = join_all((1..=20).map(|n| bank.send(json!({"fields": {"amount": n}})))).await;
    assert_eq!(facts(&answers[19]), json!({"amount": 20}));
    assert_eq!(bank.engine.standing("c").await.unwrap(), answers[19].state);
}

#[tokio::test]
async fn a_late_turn_stores_no_more_and_asks_no_more_than_an_early_one() {
    let bank = Bank::new().await;
    let key = async || bank.store.conversations("", None, 1).await.unwrap().remove(0).0.id;
    let mut sizes = Vec::new();
    for _ in 0..60 {
        bank.say("pay", json!(["pay"])).await;
        bank.send(json!({"confirm": bank.propose().await})).await;
        let state = bank.store.conversation(&key().await, None).await.unwrap().unwrap().state;
        sizes.push((state.len(), bank.asked().last().unwrap().situation.len()));
    }
    // Only the digits of counters are more.
    assert!(sizes[59].0 <= sizes[3].0 + 8 && sizes[59].1 == sizes[3].1, "{sizes:?}");
}

#[tokio::test]
async fn a_deleted_conversation_is_gone_and_its_successor_has_other_keys() {
    let bank = Bank::new().await;
    for _ in 0..2 {
        bank.send(json!({"id": "yes", "confirm": bank.propose().await})).await;
        bank.send(json!({"hand_over": true})).await;
        bank.engine.delete("c").await.unwrap();
        assert!(matches!(bank.engine.trace("c").await, Err(ChatError::NotFound(_))));
        assert!(bank.waiting(None).await.is_empty());
    }
    assert_ne!(bank.acts()[0].key, bank.acts()[1].key);
    assert!(matches!(bank.engine.delete("c").await, Err(ChatError::NotFound(_))));
}

#[tokio::test]
async fn projects_that_share_a_store_do_not_see_each_other() {
    let bank = Bank::new().await;
    let id = bank.send(json!({"hand_over": true})).await.state.handover.unwrap();
    let shop = Bank::on(bank.store.clone(), usual(), bank.books.clone(), "shop", Timestamp::now);
    assert!(shop.engine.seems_moved().await.unwrap() && shop.waiting(None).await.is_empty());
    assert!(matches!(shop.engine.release(&id).await, Err(ChatError::NotFound(_))));
    assert_eq!(
        shop.send(json!({"start": "pay", "user": {"id": "bob"}})).await.state.phase,
        Phase::Collecting
    );
}

#[tokio::test]
async fn a_contract_that_has_changed_is_applied_to_what_was_collected_under_the_old_one() {
    let bank = Bank::new().await;
    bank.send(json!({"start": "statement"})).await;
    let shown = bank.propose().await;
    let stricter =
        contracts("{}", &[("pay", &PAY.replace("maximum: 1000", "maximum: 10"))]).unwrap();
    let next =
        Bank::on(bank.store.clone(), stricter.into(), bank.books.clone(), "bank", Timestamp::now);
    let answer = next.send(json!({"confirm": shown})).await;
    assert_eq!(
        (answer.state.missing_fields, answer.state.waiting_use_cases.len(), bank.acts().len()),
        (vec!["amount".to_owned()], 0, 0)
    );
}

#[tokio::test]
async fn a_secret_that_is_typed_reaches_neither_the_model_nor_the_store() {
    let bank = Bank::new().await;
    bank.say("my key is our-own-secret", json!(["out_of_scope"])).await;
    let key = bank.store.conversations("", None, 1).await.unwrap().remove(0).0.id;
    let stored = (
        bank.store.conversation(&key, None).await.unwrap(),
        bank.store.entries(&key, i64::MAX, 10).await.unwrap(),
    );
    let all = format!("{stored:?} {:?}", bank.asked());
    assert!(all.contains("my key is [redacted]") && !all.contains("our-own-secret"));
}
