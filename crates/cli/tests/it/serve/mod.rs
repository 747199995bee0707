//! `serve`, through the real binary, with a scripted model and a backend on loopback.

mod api;
pub(crate) mod bank;
mod crashes;
mod crowd;
mod example;
mod handovers;
mod instances;
mod limits;
mod paging;
mod stopping;

use std::io::{BufReader, Read};
use std::process::Child;
use std::thread::JoinHandle;

use reqwest::{Client, Method, RequestBuilder};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use self::bank::Bank;
use crate::world::World;

const TOKEN: &str = "a-token-for-the-tests";

const DISPUTE: &str = "
description: Dispute a card charge
fields:
  amount: { type: number }
  reason: { type: string, enum: [fraud, duplicate] }
  note: { type: string }
policies:
  - { when: fields.amount > 5000, then: handoff, reason: Large disputes need a person }
action: { tool: open_dispute }
replies: { ok: 'Opened {{ result.data.case }}.' }
";

const REPLIES: &str = "
- when: never bought
  output:
    commands:
      - { do: start, use_case: dispute }
      - { do: set, field: reason, value: fraud, quote: never bought }
";

/// A project whose one use case acts at `bank`. `more` goes into the settings of that tool.
pub(crate) fn project(bank: &Bank, more: &str) -> World {
    let settings = format!(
        "model: canned\nmodels: {{ canned: {{ script: replies.yaml }} }}\nchat: {{ webhook: notify }}\n\
         tools:\n  open_dispute: {{ http: {{ method: POST, url: '{0}/disputes' }}, {more} }}\n  \
         notify: {{ http: {{ method: POST, url: '{0}/inbox' }} }}\n",
        bank.url
    );
    let mut world = World::new(&[
        (".tackroom/tackroom.yaml", &settings),
        (".tackroom/replies.yaml", REPLIES),
        (".tackroom/usecases/dispute.yaml", DISPUTE),
    ]);
    world.set("TACKROOM_TOKEN", TOKEN);
    world
}

/// The binary, serving. Dropping it is `kill -9`.
struct Served {
    child: Child,
    stderr: Option<JoinHandle<String>>,
    caller: Caller,
}

impl Served {
    async fn start(world: &World, flags: &[&str]) -> Self {
        let mut child = world.start(&[&["serve", "--listen", "127.0.0.1:0"], flags].concat());
        let (stdout, mut stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        let stderr = Some(std::thread::spawn(move || {
            let mut text = String::new();
            stderr.read_to_string(&mut text).unwrap();
            text
        }));
        let read =
            || serde_json::Deserializer::from_reader(BufReader::new(stdout)).into_iter().next();
        let said: Value = tokio::task::spawn_blocking(read).await.unwrap().unwrap().unwrap();
        let url = said["url"].as_str().unwrap_or_else(|| panic!("it did not start: {said:#}"));
        Self { child, stderr, caller: Caller::new(url) }
    }

    fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    /// Its exit code and all that it logged.
    async fn ended(mut self) -> (Option<i32>, String) {
        let status = eventually("the server to end", async || self.child.try_wait().unwrap()).await;
        (status.code(), self.stderr.take().unwrap().join().unwrap())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl std::ops::Deref for Served {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}

/// The backend that calls the API on behalf of its users.
#[derive(Clone)]
struct Caller {
    url: String,
    client: Client,
}

impl Caller {
    fn new(url: &str) -> Self {
        let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { url: url.to_owned(), client }
    }

    fn without_token(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.without_token(method, path).bearer_auth(TOKEN)
    }

    fn message(&self, conversation: &str, message: &Value) -> RequestBuilder {
        self.request(Method::POST, &format!("/v1/conversations/{conversation}/messages"))
            .json(message)
    }

    async fn get(&self, path: &str) -> Value {
        accepted(self.request(Method::GET, path)).await
    }

    async fn send(&self, conversation: &str, message: Value) -> Value {
        accepted(self.message(conversation, &message)).await
    }

    /// Fills in a whole dispute, and gives the message that would confirm it.
    async fn prepare(&self, conversation: &str, amount: u32) -> Value {
        let fields =
            json!({"amount": amount, "reason": "fraud", "note": format!("Note of {conversation}")});
        let form =
            json!({"id": "form", "user": {"id": "u1"}, "start": "dispute", "fields": fields});
        confirming("yes", &self.send(conversation, form).await)
    }
}

fn confirming(id: &str, answer: &Value) -> Value {
    json!({"id": id, "user": {"id": "u1"}, "confirm": answer["state"]["pendingAction"]["payloadHash"]})
}

async fn answer(request: RequestBuilder) -> reqwest::Result<(u16, Value)> {
    let response = request.send().await?;
    Ok((response.status().as_u16(), response.json().await?))
}

async fn accepted(request: RequestBuilder) -> Value {
    let (status, body) = answer(request).await.unwrap();
    assert_eq!(status, 200, "{body:#}");
    body
}

/// The status, and the message of the error.
async fn refused(request: RequestBuilder) -> (u16, String) {
    let (status, body) = answer(request).await.unwrap();
    let message = body["error"]["message"].as_str();
    (status, message.unwrap_or_else(|| panic!("{status} is no refusal: {body:#}")).to_owned())
}

async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(60);
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(std::time::Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
}
