//! A backend that honours idempotency keys, notes every request, and can be made slow or broken.

use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::watch;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Request {
    pub(crate) path: String,
    pub(crate) conversation: String,
    pub(crate) key: String,
    pub(crate) body: Value,
    /// It was the first with its key that the bank took.
    pub(crate) had_effect: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mood {
    Working,
    /// It acts, but does not answer until it is working again.
    Silent,
    /// It answers 429 and does nothing.
    Busy,
}

#[derive(Clone)]
pub(crate) struct Bank {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    mood: watch::Sender<Mood>,
}

impl Bank {
    pub(crate) async fn open() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let bank = Self { url, requests: Arc::default(), mood: watch::Sender::new(Mood::Working) };
        let app = Router::new().fallback(attend).with_state(bank.clone());
        tokio::spawn(axum::serve(listener, app).into_future());
        bank
    }

    pub(crate) fn be(&self, mood: Mood) {
        self.mood.send_replace(mood);
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// Waits until it has had at least `count`.
    pub(crate) async fn asked(&self, count: usize) -> Vec<Request> {
        let enough = async || Some(self.requests()).filter(|requests| requests.len() >= count);
        super::eventually("requests at the bank", enough).await
    }
}

async fn attend(
    State(bank): State<Bank>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> (StatusCode, Json<Value>) {
    let header = |name: &str| headers[name].to_str().unwrap().to_owned();
    let (conversation, key) = (header("tackroom-conversation"), header("idempotency-key"));
    let is_busy = *bank.mood.borrow() == Mood::Busy;
    let case = {
        let mut requests = bank.requests.lock().unwrap();
        let earlier = requests.iter().position(|earlier| earlier.had_effect && earlier.key == key);
        let had_effect = earlier.is_none() && !is_busy;
        requests.push(Request { path: uri.path().to_owned(), conversation, key, body, had_effect });
        earlier.map_or(requests.len(), |earlier| earlier + 1)
    };
    if is_busy {
        return (StatusCode::TOO_MANY_REQUESTS, Json(Value::Null));
    }
    bank.mood.subscribe().wait_for(|mood| *mood != Mood::Silent).await.unwrap();
    (StatusCode::CREATED, Json(json!({"case": format!("D-{case}")})))
}
