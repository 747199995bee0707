//! `chat` and scenarios, with a scripted model or one on loopback.

mod scenarios;
mod terminal;

use serde_json::{Value, json};
use tackroom_testkit::{Provider, Received, Reply};

use crate::world::World;

const DISPUTE: &str = ".tackroom/usecases/dispute.yaml";

const TOOLS: &str = r#"
tools:
  open_dispute: { run: 'cat >> "$NOTES/disputes"; echo "{\"id\": \"D-1\"}"' }
  list_charges: { run: 'echo "[{\"id\": \"c1\", \"label\": \"Cafe\"}]"' }
"#;

const FILES: [(&str, &str); 3] = [
    (
        DISPUTE,
        "description: Dispute a card charge
catalogs: { charges: { tool: list_charges } }
fields:
  amount: { type: number }
  charge: { type: string, catalog: charges }
knowledge: [help/disputes.md]
policies: [{ when: fields.amount > 500, then: handoff, queue: large }]
action: { tool: open_dispute }
replies: { ok: 'Opened {{ result.data.id }}.' }
",
    ),
    ("help/disputes.md", "A dispute takes ten days.\n"),
    (
        ".tackroom/replies.yaml",
        "- when: never bought
  output: { commands: [dispute, { do: set, field: amount, value: 40, quote: '40' }] }
- { when: the cafe, output: { commands: [{ do: select, field: charge, ids: [c1], confidence: 1 }] } }
- { when: yes please, output: { commands: [confirm] } }
- { when: How can I help, output: { say: 'I never bought this, 40 euros' } }
- { when: Please choose, output: { say: the cafe } }
- { when: Shall I go ahead, output: { say: yes please } }
- { when: Opened, output: { say: '' } }
",
    ),
];

fn scripted() -> World {
    let world = World::new(&FILES);
    world.configure(&format!(
        "model: canned\nmodels: {{ canned: {{ script: replies.yaml }} }}{TOOLS}"
    ));
    world.repo.commit();
    world
}

/// A project whose `model` ends up at `provider`.
fn calling(provider: &Provider, model: &str) -> World {
    let mut world = World::new(&FILES);
    world.environment = provider.configure(&world.scratch, world.environment.clone());
    let agents = "agents: { claude: { kind: claude, model: claude-opus-5-5 }, codex: { kind: codex, model: gpt-5.5 } }";
    let server = |api| format!("{{ api: {api}, base_url: '{}/v1', name: m }}", provider.url());
    let (chat, responses) = (server("openai-chat"), server("openai-responses"));
    let logins = "claude: { agent: claude }, codex: { agent: codex }";
    let models = format!("models: {{ {logins}, chat: {chat}, responses: {responses} }}");
    world.configure(&format!("model: {model}\n{agents}\n{models}{TOOLS}"));
    world.repo.commit();
    world
}

/// The same understanding of every message: a whole dispute, which is then only to be confirmed.
fn dispute() -> Value {
    let amount = json!({"do": "set", "field": "amount", "quote": "40", "value": 40});
    let charge =
        json!({"do": "select", "field": "charge", "ids": ["c1"], "reason": "r", "confidence": 1});
    json!([amount, charge])
}

fn understanding(request: &Received) -> Reply {
    Reply::output(match request.text() {
        text if text.contains("Grade an agent's work") => {
            let verdict = if text.contains("[its effect: done]") { "pass" } else { "fail" };
            json!({"reason": "Seen.", "verdict": verdict})
        }
        text if text.contains("You route") => json!({"intents": ["dispute"]}),
        _ => json!({ "commands": dispute() }),
    })
}
