//! Many users who each dispute a charge and send everything twice, and the audit of what came of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use futures::{StreamExt, join, stream};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::bank::Bank;
use super::{Caller, answer, confirming, eventually};

pub(super) const UNLIMITED: &[&str] = &["--max-texts", "100000", "--max-requests", "1000000"];

/// Every message and answer of one conversation that the server acknowledged.
type Acknowledged = Vec<(Value, Value)>;

pub(super) struct Crowd {
    size: usize,
    at_once: usize,
    /// Where the first and the second copy of each message go.
    pub(super) servers: watch::Sender<[Caller; 2]>,
    pub(super) answers: AtomicUsize,
    /// Requests that were cut short, or turned away for now.
    pub(super) unanswered: AtomicUsize,
    acknowledged: Mutex<BTreeMap<String, Acknowledged>>,
}

/// What an audit has counted.
#[derive(Debug, Default)]
pub(super) struct Audit {
    pub(super) turns: usize,
    /// Each had one key and one effect.
    pub(super) actions: usize,
    /// Of the actions, those whose outcome a person has to look up.
    pub(super) handed_off: usize,
    pub(super) requests: usize,
}

impl Crowd {
    pub(super) fn new(size: usize, at_once: usize, servers: [Caller; 2]) -> Self {
        let (answers, unanswered, acknowledged) = Default::default();
        Self {
            size,
            at_once,
            servers: watch::Sender::new(servers),
            answers,
            unanswered,
            acknowledged,
        }
    }

    pub(super) async fn talk(&self) {
        let all = stream::iter(0..self.size).for_each_concurrent(self.at_once, |n| self.dispute(n));
        tokio::time::timeout(Duration::from_secs(600), all)
            .await
            .expect("the conversations stalled");
    }

    async fn try_once(
        &self,
        server: &Caller,
        conversation: &str,
        message: &Value,
    ) -> Option<Value> {
        let answered = answer(server.message(conversation, message)).await;
        let Ok((status @ ..503, answer)) = answered else {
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

    async fn insist(&self, copy: usize, conversation: &str, message: &Value) -> Value {
        let mut servers = self.servers.subscribe();
        loop {
            let server = servers.borrow_and_update()[copy].clone();
            if let Some(answer) = self.try_once(&server, conversation, message).await {
                return answer;
            }
            tokio::time::timeout(Duration::from_secs(1), servers.changed()).await.ok();
        }
    }

    async fn send_twice(&self, conversation: &str, message: Value) -> Value {
        join!(self.insist(0, conversation, &message), self.insist(1, conversation, &message)).0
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
            let server = self.servers.borrow()[number % 2].clone();
            self.try_once(&server, id, &yes).await;
        } else {
            join!(self.send_twice(id, yes), self.send_twice(id, again));
        }
    }

    /// The conversation once it is at rest, which must have each acknowledged turn once, and give
    /// the same answer to it again.
    async fn history(&self, number: usize) -> Value {
        let (id, served) = (format!("c{number}"), self.servers.borrow()[number % 2].clone());
        let path = format!("/v1/conversations/{id}");
        let at_rest =
            async || Some(served.get(&path).await).filter(|it| it["state"]["phase"] != "executing");
        let history = eventually("an action to be finished", at_rest).await;
        let messages = history["messages"].as_array().unwrap();
        let acknowledged = self.acknowledged.lock().unwrap()[&id].clone();
        for (message, answer) in acknowledged {
            let stored =
                messages.iter().filter(|it| it["role"] == "user" && it["id"] == message["id"]);
            assert_eq!(stored.count(), 1, "{id} has lost or repeated {message}");
            assert_eq!(served.send(&id, message.clone()).await, answer, "{id}: {message}");
        }
        history
    }

    pub(super) async fn audit(&self, bank: &Bank) -> Audit {
        let histories = stream::iter(0..self.size).map(|n| self.history(n)).buffered(self.at_once);
        let histories: Vec<_> = histories.collect().await;
        let (acknowledged, requests) = (self.acknowledged.lock().unwrap(), bank.requests());
        let mut audit =
            Audit { turns: acknowledged.values().map(Vec::len).sum(), ..Audit::default() };
        for (number, history) in histories.iter().enumerate() {
            let (id, phase) = (format!("c{number}"), &history["state"]["phase"]);
            let own = requests.iter().filter(|it| it.path == "/disputes" && it.conversation == id);
            let own: Vec<_> = own.collect();
            let was_confirmed = acknowledged[&id].iter().any(|(message, _)| message["id"] == "yes");
            if !was_confirmed && phase == "awaiting_confirmation" {
                assert!(own.is_empty(), "{id} acted with no record of it: {own:?}");
                continue;
            }
            let keys: BTreeSet<_> = own.iter().map(|request| &request.key).collect();
            let effects = own.iter().filter(|request| request.had_effect).count();
            assert_eq!((keys.len(), effects), (1, 1), "{id}: {own:?}");
            assert!(own.iter().all(|request| request.body == payload(number)), "{own:?}");
            let case = requests.iter().position(|request| request == own[0]).unwrap() + 1;
            let was_told = history["messages"].to_string().contains(&format!("Opened D-{case}."));
            assert!(phase == "handed_off" || (phase == "done" && was_told), "{id}: {history:#}");
            audit.actions += 1;
            audit.handed_off += usize::from(phase == "handed_off");
            audit.requests += own.len();
        }
        audit
    }
}

fn goes_away(number: usize) -> bool {
    number.is_multiple_of(5)
}

fn payload(number: usize) -> Value {
    json!({"amount": number + 1, "reason": "fraud", "note": format!("Note {number}")})
}
