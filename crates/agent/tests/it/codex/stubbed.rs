//! Translation of codex's stdout, for when it has written no transcript.

use serde_json::{Value, json};
use tackroom_core::{Action, Cost, Usage};

use crate::bench;
use crate::headless::rig::{Rig, broken, mistakes, running, unavailable};

fn started() -> Value {
    json!({ "type": "thread.started", "thread_id": "t1" })
}

fn item(item: Value) -> Value {
    json!({ "type": "item.completed", "item": item })
}

fn completed(calls: u64) -> Value {
    let usage = json!({ "input_tokens": 1000 * calls, "cached_input_tokens": 400 * calls, "output_tokens": 100 * calls });
    json!({ "type": "turn.completed", "usage": usage })
}

#[tokio::test]
async fn items_become_common_actions_and_totals_become_differences() {
    let mut rig = Rig::new("kind: codex, price: { input: 1, output: 10 }", []);
    let long = format!("{0}the middle\n{0}", "a line\n".repeat(5000));
    rig.stub("codex", &[
        started(),
        json!({ "type": "error", "message": "only a warning" }),
        item(json!({ "type": "command_execution", "id": "1", "command": "/bin/bash -lc 'cat \"a b\"'", "aggregated_output": long, "exit_code": 1 })),
        item(json!({ "type": "file_change", "id": "2", "changes": [{ "path": rig.repo.path().join("a.rs") }] })),
        item(json!({ "type": "agent_message", "text": "Done" })),
        completed(1),
    ]);
    assert_eq!(rig.answer(None).await.text, "Done");
    assert_eq!(
        rig.actions(),
        [running("cat \"a b\""), Action::ApplyPatch { paths: vec!["a.rs".into()] }]
    );
    assert_eq!(Vec::from_iter(rig.results().iter().map(|result| result.ok)), [false, true]);
    assert!(rig.shown().starts_with("a line") && !rig.shown().contains("the middle"));

    rig.stub("codex", &[started(), completed(3)]);
    rig.answer(Some("Again")).await;
    assert!(rig.stub_got("arguments").ends_with("resume t1 -\n"));
    assert_eq!(rig.stub_got("input"), "Again");
    let usage = Usage { input: 1800, output: 300, cache_read: 1200, cache_write: 0 };
    assert_eq!(rig.spent(), (2, usage, Cost::Known(0.006)));
}

#[tokio::test]
async fn a_failed_turn_is_no_answer_whatever_was_said_before() {
    let mut rig = Rig::new("kind: codex", []);
    let failed = |message: &str| {
        let said = item(json!({ "type": "agent_message", "text": "Done" }));
        [started(), said, json!({ "type": "turn.failed", "error": { "message": message } })]
    };
    rig.stub("codex", &failed("unexpected status 503 Service Unavailable"));
    unavailable(rig.attempt(None).await);
    rig.stub("codex", &failed("something new"));
    assert!(broken(rig.attempt(None).await).contains("something new"));
}

#[tokio::test]
async fn its_own_waiting_is_cut_short() {
    let mut rig = Rig::new("kind: codex", []);
    let waiting =
        json!({ "type": "error", "message": "Reconnecting... waiting for network (refused)" });
    rig.stub("codex", &[started(), waiting]);
    rig.stub_script("codex", "cat ~/events; sleep 600");
    unavailable(rig.attempt(None).await);
}

#[tokio::test]
async fn a_prompt_over_the_limit_is_refused_with_the_limit() {
    let mut rig = Rig::new("kind: codex", []);
    rig.stub("codex", &[started(), completed(1)]);
    rig.visit.task = "é".repeat(1 << 20);
    rig.answer(None).await;
    assert_eq!(rig.spent().2, Cost::Unknown, "no model is named");
    rig.visit.task.push('x');
    assert!(broken(rig.attempt(None).await).contains("codex takes 1048576"));
}

#[test]
fn it_is_priced_by_a_listed_model_or_a_price() {
    let scratch = tackroom_testkit::Scratch::new();
    let priced =
        |rest: &str| bench::agent(&scratch, &format!("{{ kind: codex, {rest} }}"), "{}").priced();
    assert_eq!(priced("model: gpt-5.5"), Ok(()));
    assert_eq!(priced("price: { input: 1, output: 2 }"), Ok(()));
    assert!(priced("model: unheard-of").unwrap_err().contains("price:"));
}

#[test]
fn a_list_of_tools_is_a_mistake() {
    assert!(mistakes("{ kind: codex, tools: [read_file] }").contains("cannot be limited"));
}
