//! A thousand conversations, with every message sent twice, while the server is killed at random.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use futures::{StreamExt, join, stream};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::bank::{Bank, Mood};
use super::{Caller, Served, answer, confirming, eventually, project};
use crate::world::World;

const CONVERSATIONS: usize = 1000;
const AT_ONCE: usize = 150;

/// Every message and answer of one conversation that the server acknowledged.
type Acknowledged = Vec<(Value, Value)>;

struct Users {
    /// Whichever server is the latest.
    server: watch::Sender<Caller>,
    answers: AtomicUsize,
    /// Requests that a kill left without an answer.
    unanswered: AtomicUsize,
    acknowledged: Mutex<BTreeMap<String, Acknowledged>>,
}

impl Users {
    async fn try_once(
        &self,
        server: &Caller,
        conversation: &str,
        message: &Value,
    ) -> Option<Value> {
        let Ok((status, answer)) = answer(server.message(conversation, message)).await else {
            self.unanswered.fetch_add(1, SeqCst);
            return None;
        };
        assert_eq!(status, 200, "{conversation}: {message} got {answer}");
        self.answers.fetch_add(1, SeqCst);
        let mut acknowledged = self.acknowledged.lock().unwrap();
        let earlier = acknowledged.entry(conversation.to_owned()).or_default();
        match earlier.iter().find(|(sent, _)| sent == message) {
            Some((_, first)) => assert_eq!(first, &answer, "{conversation}: {message}"),
            None => earlier.push((message.clone(), answer.clone())),
        }
        Some(answer)
    }

    async fn insist(&self, conversation: &str, message: &Value) -> Value {
        let mut servers = self.server.subscribe();
        loop {
            let server = servers.borrow_and_update().clone();
            if let Some(answer) = self.try_once(&server, conversation, message).await {
                return answer;
            }
            servers.changed().await.unwrap();
        }
    }

    async fn send_twice(&self, conversation: &str, message: Value) -> Value {
        join!(self.insist(conversation, &message), self.insist(conversation, &message)).0
    }

    /// Says what happened, gives two fields at once, and then confirms twice or goes away.
    async fn dispute(&self, number: usize) {
        let (id, user) = (&format!("c{number}"), json!({"id": "u1"}));
        self.send_twice(id, json!({"id": "text", "user": user, "text": "I never bought this"}))
            .await;
        let field =
            |name: &str| json!({"id": name, "user": user, "fields": {name: payload(number)[name]}});
        let both = join!(self.send_twice(id, field("amount")), self.send_twice(id, field("note")));
        let complete: Vec<_> = [both.0, both.1]
            .into_iter()
            .filter(|answer| answer["state"]["phase"] == "awaiting_confirmation")
            .collect();
        assert_eq!(complete.len(), 1, "{id}: one of two messages must have seen the other");
        let [yes, again] = ["yes", "yes again"].map(|name| confirming(name, &complete[0]));
        if goes_away(number) {
            let server = self.server.borrow().clone();
            self.try_once(&server, id, &yes).await;
        } else {
            join!(self.send_twice(id, yes), self.send_twice(id, again));
        }
    }
}

fn goes_away(number: usize) -> bool {
    number.is_multiple_of(5)
}

fn payload(number: usize) -> Value {
    json!({"amount": number + 1, "reason": "fraud", "note": format!("Note {number}")})
}

/// Kills and restarts the server until it is dropped.
async fn havoc(
    world: &World,
    bank: &Bank,
    users: &Users,
    served: &mut Option<Served>,
    kills: &mut u32,
) {
    let mut random = fastrand::Rng::with_seed(9);
    loop {
        let due = users.answers.load(SeqCst) + random.usize(1..500);
        while users.answers.load(SeqCst) < due {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        // Half the kills come while the bank has acted and has not said so yet.
        bank.be(if random.bool() { Mood::Silent } else { Mood::Working });
        tokio::time::sleep(Duration::from_millis(random.u64(..30))).await;
        *served = None;
        *kills += 1;
        bank.be(Mood::Working);
        users.server.send_replace(served.insert(start(world).await).caller.clone());
    }
}

async fn start(world: &World) -> Served {
    Served::start(world, &["--max-texts", "100000", "--max-requests", "1000000"]).await
}

#[tokio::test]
#[expect(clippy::print_stdout, reason = "docs/serve.md quotes its counts")]
async fn no_acknowledged_turn_is_lost_and_no_action_is_lost_or_repeated() {
    let bank = Bank::open().await;
    let world = project(&bank, "");
    let first = start(&world).await;
    let users = Users {
        server: watch::Sender::new(first.caller.clone()),
        answers: AtomicUsize::new(0),
        unanswered: AtomicUsize::new(0),
        acknowledged: Mutex::default(),
    };
    let (mut served, mut kills) = (Some(first), 0);
    let talk = stream::iter(0..CONVERSATIONS).for_each_concurrent(AT_ONCE, |n| users.dispute(n));
    tokio::select! {
        () = talk => {}
        () = havoc(&world, &bank, &users, &mut served, &mut kills) => {}
        () = tokio::time::sleep(Duration::from_secs(600)) => panic!("the conversations stalled"),
    }
    drop(served);
    bank.be(Mood::Working);
    let served = start(&world).await;

    let acknowledged = users.acknowledged.into_inner().unwrap();
    let settled = async |number: usize| {
        let (id, path) = (format!("c{number}"), format!("/v1/conversations/c{number}"));
        let at_rest =
            async || Some(served.get(&path).await).filter(|it| it["state"]["phase"] != "executing");
        let history = eventually("an action to be finished", at_rest).await;
        let messages = history["messages"].as_array().unwrap();
        for (message, answer) in &acknowledged[&id] {
            let stored =
                messages.iter().filter(|it| it["role"] == "user" && it["id"] == message["id"]);
            assert_eq!(stored.count(), 1, "{id} has lost or repeated {message}");
            assert_eq!(&served.send(&id, message.clone()).await, answer, "{id}: {message}");
        }
        (number, history)
    };
    let histories = stream::iter(0..CONVERSATIONS).map(settled).buffer_unordered(AT_ONCE);
    let histories: Vec<_> = histories.collect().await;

    let requests = bank.requests();
    let disputes = || requests.iter().filter(|request| request.path == "/disputes");
    let mut done = 0;
    for (number, history) in histories {
        let id = format!("c{number}");
        let own: Vec<_> = disputes().filter(|request| request.conversation == id).collect();
        let was_confirmed = acknowledged[&id].iter().any(|(message, _)| message["id"] == "yes");
        if !was_confirmed && history["state"]["phase"] == "awaiting_confirmation" {
            assert!(own.is_empty(), "{id} acted with no record of it: {own:?}");
            continue;
        }
        assert_eq!(history["state"]["phase"], "done", "{id}: {history:#}");
        assert_eq!(
            own.iter().map(|request| &request.key).collect::<BTreeSet<_>>().len(),
            1,
            "{own:?}"
        );
        assert_eq!(own.iter().filter(|request| request.had_effect).count(), 1, "{own:?}");
        assert!(own.iter().all(|request| request.body == payload(number)), "{own:?}");
        let case = requests.iter().position(|request| request == own[0]).unwrap() + 1;
        assert!(
            history["messages"].to_string().contains(&format!("Opened D-{case}.")),
            "{history:#}"
        );
        done += 1;
    }
    assert_eq!(served.get("/v1/handovers").await, json!([]));

    // Had no kill come at a bad moment, the test would have shown nothing.
    let (repeats, unanswered) = (disputes().count() - done, users.unanswered.into_inner());
    assert!(kills >= 10 && repeats > 0 && unanswered > 0, "{kills} {repeats} {unanswered}");
    let turns: usize = acknowledged.values().map(Vec::len).sum();
    println!(
        "{kills} kills cut {unanswered} requests short; {turns} acknowledged turns were all kept; \
         {done} actions had one key and one effect each, in {} requests",
        done + repeats
    );
}
