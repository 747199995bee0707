//! A small bank's agent: its use cases, a model that answers as it is told, and its backend.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::BoxFuture;
use jiff::Timestamp;
use serde_json::{Map, Value, json};
use tackroom_chat::{
    Answer, Backend, ChatError, Contracts, Engine, Handover, Interpretation, Interpreter, Message,
    Paging, Parts, Prompt, Realm, Silence, Utterance,
};
use tackroom_core::{Decision, Diagnostics, EventKind, Redactor, RunId, Source, Spanned, yaml};
use tackroom_store::Store;
use tackroom_testkit::Scratch;
use tackroom_tool::{Call, Effect, Outcome, Purpose, ToolSpec, Tools};

const TOOLS: &str = "
pay: { run: 'true' }
send: { run: 'true' }
open_dispute: { run: 'true' }
accounts: { run: 'true' }
charges: { run: 'true' }
form: { run: 'true' }
profile: { run: 'true' }
notify: { run: 'true' }
by_card: { http: { url: 'http://127.0.0.1:9/cards/{fields.card}' } }
";

pub(crate) const PAY: &str = "
description: Pay somebody
examples: [send money to Ann]
fields:
  amount: { type: number, minimum: 1, maximum: 1000, description: The amount }
  payee: { type: string, ask: Who is it for? }
  speed: { enum: [slow, fast], default: slow }
knowledge: [faq.md]
policies:
  - { when: fields.amount > 500, then: handoff, reason: Large payments need a person, queue: payments }
  - { when: \"fields.payee == 'Mallory'\", then: refuse, reason: That payee is blocked }
action: { tool: pay }
replies: { ok: 'Paid {{ fields.amount }} as {{ result.data.id }}.' }
";

pub(crate) const STATEMENT: &str = "
description: Send a statement
catalogs: { own: { tool: accounts } }
fields: { accounts: { type: array, catalog: own, min_confidence: 0.7 } }
action: { tool: send, confirm: false }
";

pub(crate) const DISPUTE: &str = "
description: Dispute a charge
catalogs:
  cards: { file: cards.yaml }
  charges: { tool: charges, with: { card: fields.card } }
prefill: { tool: profile }
form: { tool: form, with: { reason: fields.reason } }
fields:
  card: { type: string, catalog: cards }
  charge: { type: integer, catalog: charges }
  reason: { enum: [fraud, late] }
  email: { type: string, format: email }
  tier: { type: string, readOnly: true }
policies:
  - { when: selected.charge.metadata.disputed, then: refuse }
action: { tool: open_dispute }
";

const FILES: [(&str, &str); 2] = [
    (
        "faq.md",
        "# How long does it take?\nOne working day.\n\n# Is there a fee?\nThere is no fee.\n",
    ),
    (
        "cards.yaml",
        "- {id: ann-card, label: Visa, user: ann}\n- {id: bob-card, label: Amex, user: bob}\n",
    ),
];

pub(crate) fn contracts(
    settings: &str,
    use_cases: &[(&str, &str)],
) -> Result<Contracts, Diagnostics> {
    let scratch = Scratch::new();
    for (name, text) in FILES {
        std::fs::write(scratch.path().join(name), text).unwrap();
    }
    let specs: BTreeMap<String, Spanned<ToolSpec>> =
        yaml::parse(&Source::new("tools", TOOLS)).unwrap();
    let tools = Tools::new(&specs, &scratch.host(), scratch.path(), Path::new("/nowhere")).unwrap();
    let sources: Vec<_> = use_cases
        .iter()
        .map(|(name, text)| Source::new(format!("{name}.yaml"), text.trim_start()))
        .collect();
    let settings = yaml::parse(&Source::new("tackroom.yaml", settings))?;
    Contracts::new(&sources, scratch.path(), &settings, &tools)
}

pub(crate) fn usual() -> Arc<Contracts> {
    contracts("webhook: notify", &[("dispute", DISPUTE), ("pay", PAY), ("statement", STATEMENT)])
        .unwrap()
        .into()
}

/// Gives the queued answers in order, and is down once there are none.
#[derive(Debug, Default)]
pub(crate) struct Mind {
    pub(crate) answers: Mutex<VecDeque<Value>>,
    pub(crate) asked: Mutex<Vec<Asked>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Asked {
    /// The system prompt and the examples.
    pub(crate) prefix: String,
    pub(crate) situation: String,
    pub(crate) message: String,
}

impl Interpreter for Mind {
    fn interpret<'a>(&'a self, prompt: Prompt<'a>) -> BoxFuture<'a, Interpretation> {
        let prefix = format!("{}{:?}", prompt.system, prompt.examples);
        let (situation, message) = (prompt.situation.to_owned(), prompt.message.to_owned());
        self.asked.lock().unwrap().push(Asked { prefix, situation, message });
        let output =
            self.answers.lock().unwrap().pop_front().ok_or_else(|| Silence::Down("503".to_owned()));
        Box::pin(std::future::ready(Interpretation { output, spent: Vec::new() }))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Act {
    pub(crate) tool: String,
    pub(crate) payload: Value,
    pub(crate) user: Value,
    pub(crate) key: String,
    pub(crate) again: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    pub(crate) acts: Vec<Act>,
    /// What a tool answers in place of its usual answer.
    pub(crate) answers: BTreeMap<&'static str, Outcome>,
    pub(crate) slowness: Duration,
}

#[derive(Debug, Default)]
pub(crate) struct Books(pub(crate) Mutex<Ledger>);

pub(crate) fn failure(status: &str, effect: Effect) -> Outcome {
    Outcome {
        effect,
        detail: "Traceback (most recent call last)".to_owned(),
        ..Outcome::answered(json!({ "status": status }))
    }
}

impl Backend for Books {
    fn tools(&self) -> Vec<&str> {
        unreachable!("contracts are checked against `TOOLS`")
    }

    fn call<'a>(&'a self, tool: &'a str, call: Call<'a>) -> BoxFuture<'a, Outcome> {
        let mut ledger = self.0.lock().unwrap();
        let (user, mut wait) = (call.user["id"].as_str().unwrap_or_default(), Duration::ZERO);
        if let Purpose::Act { key, again } = call.purpose {
            let (tool, payload) = (tool.to_owned(), call.arguments.clone().into());
            ledger.acts.push(Act {
                tool,
                payload,
                user: call.user.clone(),
                key: key.to_owned(),
                again,
            });
            wait = ledger.slowness;
        }
        let usual = match tool {
            "accounts" => json!([
                {"id": format!("{user}-1"), "label": "Current"},
                {"id": format!("{user}-2"), "label": "Savings"},
                {"id": format!("{user}-3"), "label": "Closed", "canDeliver": false},
            ]),
            "charges" => json!({"items": [
                {"id": 1, "label": format!("Cafe on {}", call.arguments["card"]), "metadata": {"disputed": false}},
                {"id": 2, "label": "Hotel", "metadata": {"disputed": true}},
            ]}),
            "form" if call.arguments["reason"] == "late" => {
                json!({"fields": {"days": {"type": "integer", "minimum": 1}}})
            }
            "form" => {
                json!({"properties": {"stolen": {"type": "boolean"}, "note": {"type": "string"}}, "required": ["stolen"]})
            }
            "profile" => {
                json!({"email": format!("{user}@example.org"), "tier": "basic", "secret": "hunter2"})
            }
            "send" => json!({"files": [{"name": "statement.pdf"}]}),
            _ => json!({"id": "P-7"}),
        };
        let outcome = ledger.answers.get(tool).cloned().unwrap_or_else(|| Outcome::answered(usual));
        Box::pin(async move {
            if !wait.is_zero() {
                tokio::time::sleep(wait).await;
            }
            outcome
        })
    }
}

#[derive(Clone)]
pub(crate) struct Bank {
    pub(crate) engine: Engine,
    pub(crate) store: Store,
    pub(crate) mind: Arc<Mind>,
    pub(crate) books: Arc<Books>,
}

static SERIAL: AtomicU32 = AtomicU32::new(1_000_000);

pub(crate) fn fresh_id() -> String {
    SERIAL.fetch_add(1, Ordering::Relaxed).to_string()
}

impl Bank {
    pub(crate) async fn new() -> Self {
        Self::with(usual()).await
    }

    pub(crate) async fn with(contracts: Arc<Contracts>) -> Self {
        Self::on(
            Store::in_memory().await.unwrap(),
            contracts,
            Arc::default(),
            "bank",
            Timestamp::now,
        )
    }

    pub(crate) fn on(
        store: Store,
        contracts: Arc<Contracts>,
        books: Arc<Books>,
        realm: &str,
        clock: fn() -> Timestamp,
    ) -> Self {
        let mind = Arc::<Mind>::default();
        let engine = Engine::new(Parts {
            contracts,
            interpreter: mind.clone(),
            backend: books.clone(),
            store: store.clone(),
            realm: Realm::new(realm),
            redactor: Redactor::new(["our-own-secret"]),
            clock,
            new_id: || RunId::new(fresh_id()),
            observer: None,
        });
        Self { engine, store, mind, books }
    }

    /// Sends a message to `conversation`. By default it is Ann's, and has a new id.
    pub(crate) async fn try_in(
        &self,
        conversation: &str,
        message: Value,
    ) -> Result<Answer, ChatError> {
        let mut keys = Map::from_iter([
            ("id".to_owned(), json!(fresh_id())),
            ("user".to_owned(), json!({"id": "ann"})),
        ]);
        keys.extend(message.as_object().unwrap().clone());
        self.engine
            .send(conversation, serde_json::from_value::<Message>(keys.into()).unwrap())
            .await
    }

    pub(crate) async fn send(&self, message: Value) -> Answer {
        self.try_in("c", message).await.unwrap()
    }

    /// Says `text`, of which the model makes `commands` however often it is asked.
    pub(crate) async fn say(&self, text: &str, commands: Value) -> Answer {
        let answer = json!({ "commands": commands });
        self.hear(json!({ "text": text }), [answer.clone(), answer]).await
    }

    pub(crate) async fn hear(&self, message: Value, answers: impl Into<VecDeque<Value>>) -> Answer {
        *self.mind.answers.lock().unwrap() = answers.into();
        let answer = self.send(message).await;
        self.mind.answers.lock().unwrap().clear();
        answer
    }

    /// Brings a payment of 40 to Bo up to its confirmation, and returns the hash.
    pub(crate) async fn propose(&self) -> String {
        hash(&self.send(json!({"start": "pay", "fields": {"amount": 40, "payee": "Bo"}})).await)
    }

    pub(crate) async fn waiting(&self, queue: Option<&str>) -> Vec<Handover> {
        self.engine.handovers(queue, &Paging::default()).await.unwrap().items
    }

    pub(crate) async fn messages(&self) -> Vec<Utterance> {
        self.engine.history("c", &Paging::default()).await.unwrap().messages
    }

    pub(crate) fn acts(&self) -> Vec<Act> {
        self.books.0.lock().unwrap().acts.clone()
    }

    pub(crate) fn answer_with(&self, tool: &'static str, outcome: Outcome) {
        self.books.0.lock().unwrap().answers.insert(tool, outcome);
    }

    pub(crate) fn mend(&self) {
        self.books.0.lock().unwrap().answers.clear();
    }

    pub(crate) fn asked(&self) -> Vec<Asked> {
        self.mind.asked.lock().unwrap().clone()
    }

    pub(crate) async fn last_refusal(&self) -> String {
        let trace = self.engine.trace("c").await.unwrap();
        let mut refusals = trace.into_iter().filter_map(|event| match event.kind {
            EventKind::Decided(Decision::Commanded { refused, .. }) => refused,
            _ => None,
        });
        refusals.next_back().unwrap_or_default()
    }
}

pub(crate) fn hash(answer: &Answer) -> String {
    answer
        .state
        .pending_action
        .as_ref()
        .unwrap_or_else(|| panic!("nothing is pending: {answer:#?}"))
        .payload_hash
        .clone()
}

pub(crate) fn facts(answer: &Answer) -> Value {
    answer
        .state
        .collected_facts
        .iter()
        .map(|fact| (fact.field_id.clone(), fact.value.clone()))
        .collect()
}

pub(crate) fn set(field: &str, quote: &str, value: impl Into<Value>) -> Value {
    json!({"do": "set", "field": field, "quote": quote, "value": value.into()})
}

pub(crate) fn correct(field: &str, quote: &str, value: impl Into<Value>) -> Value {
    json!({"do": "correct", "field": field, "quote": quote, "value": value.into()})
}

pub(crate) fn select(field: &str, ids: Value, confidence: f64) -> Value {
    json!({"do": "select", "field": field, "ids": ids, "confidence": confidence, "reason": "it fits"})
}
