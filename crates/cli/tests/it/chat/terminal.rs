//! Conversations in the terminal.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;
use tackroom_testkit::{Provider, Reply};

use super::{DISPUTE, calling, scripted, understanding};
use crate::world::{Ran, World, assert_has};

fn typing(world: &World, args: &[&str], lines: &str) -> Ran {
    let mut child =
        world.command(&[&["chat"], args].concat()).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_conversation_goes_on_in_another_process_and_can_be_shown_and_deleted() {
    let world = scripted();
    let first = typing(
        &world,
        &["-c", "c", "--user", "ann"],
        "\u{feff}I never bought this, 40\r\n\r\n/set charge c1\r\n",
    )
    .exits(0);
    let proposal = "Please check this: Dispute a card charge\n- amount: 40\n- charge: Cafe\nShall I go ahead?\n";
    assert_eq!(first.stdout, format!("Please choose: charge\n- Cafe\n{proposal}"));
    assert_has(
        &world.say(&["chat", "-c", "c", "--user", "bob", "-m", "/confirm"]).exits(2).stderr,
        "another user",
    );

    let second = world.ask(&["chat", "-c", "c", "-m", "/confirm"]).exits(0);
    assert_eq!(second.json["answers"][0]["reply"], "Opened D-1.");
    assert_eq!(world.note("disputes"), "{\"amount\":40,\"charge\":\"c1\"}\n");
    assert_eq!(world.ask(&["chat", "show", "c"]).json["messages"].as_array().unwrap().len(), 6);
    let trace = world.say(&["chat", "show", "c", "--trace"]).stdout;
    for line in ["start dispute\n", "set amount = 40 (quote: “40”)\n", "effect: done"] {
        assert_has(&trace, line);
    }
    world.say(&["chat", "list", "--limit", "0"]).exits(2);
    assert_has(&world.say(&["chat", "list"]).stdout, "dispute, done");

    world.say(&["chat", "delete", "c"]).exits(0);
    assert_has(&world.say(&["chat", "show", "c"]).exits(2).stderr, "there is no conversation `c`");
}

#[test]
fn an_operator_answers_and_releases_from_the_terminal() {
    let world = scripted();
    world
        .say(&["chat", "-c", "c", "-m", r#"{"start": "dispute", "fields": {"amount": 900}}"#])
        .exits(0);
    let waiting = world.ask(&["chat", "handovers", "--queue", "large"]).json;
    let id = waiting[0]["id"].as_str().unwrap();
    world.say(&["chat", "reply", id, "Hello \u{1b}[2J"]).exits(0);
    world.say(&["chat", "release", id]).exits(0);
    assert_has(&world.say(&["chat", "show", "c"]).stdout, "Hello \\u{1b}[2J");
    assert_eq!(world.ask(&["chat", "handovers"]).json, json!([]));
}

#[test]
fn with_the_model_down_buttons_work_and_the_developer_is_told_why() {
    let provider = Provider::answering(|_| Reply::error(503).saying("overloaded"));
    let world = calling(&provider, "anthropic/claude-opus-5-5");
    let ran =
        typing(&world, &[], "hello\n/start dispute\n/set amount 4\n/set charge c1\n/confirm\n")
            .exits(3);
    assert!(
        ran.stdout.starts_with("I cannot read messages right now.")
            && ran.stdout.ends_with("Opened D-1.\n")
    );
    assert_has(&ran.stderr, "overloaded");
    assert_eq!(provider.requests().len(), 1);
}

fn understands_through(model: &str) -> Provider {
    let provider = Provider::answering(understanding);
    let world = calling(&provider, model);
    let ran = world.ask(&["chat", "-m", "The cafe took 40 from me"]).exits(0);
    assert_eq!(
        ran.json["answers"][0]["state"]["pendingAction"]["payload"],
        json!({"amount": 40, "charge": "c1"})
    );
    assert_eq!(provider.requests().len(), 2);
    let yards = std::fs::read_dir(world.scratch.state().join("evals"));
    assert_eq!(yards.into_iter().flatten().count(), 0);
    provider
}

#[test]
fn each_api_carries_a_turn_and_anthropics_is_asked_to_cache_the_prefix() {
    understands_through("responses");
    assert_eq!(understands_through("chat").requests()[0].body["temperature"], 0);
    let body = understands_through("anthropic/claude-opus-5-5").requests().remove(1).body;
    let messages = body["messages"].as_array().unwrap();
    let is_cached = |part: &serde_json::Value| part.to_string().contains("cache_control");
    assert!(is_cached(&body["system"]) && is_cached(&messages[messages.len() - 2]));
    assert!(!is_cached(&messages[messages.len() - 1]));
}

#[test]
#[ignore = "needs claude"]
fn claude_can_stand_in_for_the_model() {
    understands_through("claude");
}

#[test]
#[ignore = "needs codex"]
fn codex_can_stand_in_for_the_model() {
    understands_through("codex");
}

#[test]
fn by_default_the_default_agent_stands_in() {
    let world = scripted();
    world.configure(super::TOOLS);
    world.agent(r#"echo '{"intents": ["out_of_scope"]}'"#);
    assert_has(
        &world.say(&["chat", "-m", "$(touch x) a poem"]).exits(0).stdout,
        "I cannot help with that here.",
    );
    assert_has(&world.prompts()[0], "\"$(touch x) a poem\"");
}

#[test]
fn validate_reads_use_cases_even_outside_a_repository() {
    let world = scripted();
    std::fs::remove_dir_all(world.repo.path().join(".git")).unwrap();
    assert_eq!(world.ask(&["validate"]).exits(0).json["use_cases"], json!(["dispute"]));
    world.repo.write(DISPUTE, &world.repo.read(DISPUTE).replace("fields.amount", "fields.amuont"));
    let error = &world.ask(&["validate"]).exits(2).json["errors"][0];
    assert_eq!(
        (&error["file"], &error["line"], &error["help"]),
        (&json!(DISPUTE), &json!(7), &json!("did you mean `amount`?"))
    );
    world.say(&["chat", "-m", "hello"]).exits(2);
}
