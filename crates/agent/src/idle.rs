//! An agent that does nothing. A case that it passes tests nothing.

use tackroom_core::{Activity, Cost, Reply, Spend, Usage};

use crate::{Outcome, Request, Sink};

pub(crate) async fn run(request: &Request<'_>, sink: &Sink) -> Outcome {
    let agent = "idle".to_owned();
    sink.record(Activity::Session { agent, version: None, model: None, id: None }).await;
    sink.record(Activity::Prompt { text: request.prompt(false) }).await;
    let (usage, cost) = (Usage::default(), Cost::ZERO);
    let spend = Spend { model: None, calls: 0, usage, cost, latency_ms: None };
    sink.record(Activity::Spent(spend)).await;
    Outcome::Replied(Reply::default())
}
