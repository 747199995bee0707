//! The engine inside another program, as docs/chat.md shows it.

use futures::future::BoxFuture;
use serde_json::json;
use tackroom_chat::{Backend, ChatSpec, Contracts, Engine, Message, NoModel, Parts};
use tackroom_core::Source;
use tackroom_store::Store;
use tackroom_tool::{Call, Outcome};

#[derive(Debug)]
struct Shop;

impl Backend for Shop {
    fn tools(&self) -> Vec<&str> {
        vec!["refund"]
    }

    fn call<'a>(&'a self, _tool: &'a str, call: Call<'a>) -> BoxFuture<'a, Outcome> {
        Box::pin(async move { Outcome::answered(json!({ "order": call.arguments["order"] })) })
    }
}

const REFUND: &str = "
description: Refund an order
fields: { order: { type: integer } }
action: { tool: refund }
replies: { ok: 'Order {{ result.data.order }} is refunded.' }
";

#[tokio::test]
async fn a_program_brings_its_own_backend() -> Result<(), Box<dyn std::error::Error>> {
    let sources = [Source::new("refund.yaml", REFUND)];
    let contracts = Contracts::new(&sources, ".".as_ref(), &ChatSpec::default(), &Shop)?;
    let engine =
        Engine::new(Parts::new("shop", contracts, NoModel, Shop, Store::in_memory().await?));

    let form = json!({"id": "1", "start": "refund", "fields": {"order": 7}});
    let shown = engine.send("c1", serde_json::from_value(form)?).await?;
    let confirm = shown.state.pending_action.map(|action| action.payload_hash);
    let done = engine.send("c1", Message { id: "2".into(), confirm, ..Message::default() }).await?;
    assert_eq!(done.reply, "Order 7 is refunded.");
    Ok(())
}
