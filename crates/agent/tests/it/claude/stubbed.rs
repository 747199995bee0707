//! Translation of claude's events, from lines that a stub prints.

use serde_json::{Value, json};
use tackroom_core::{Action, Activity, Cost};

use crate::headless::rig::{Rig, broken, failure, mistakes, running, tokens, unavailable};

fn stubbed(events: &[Value]) -> Rig {
    let mut rig = Rig::new("kind: claude", []);
    rig.stub("claude", events);
    rig
}

fn init() -> Value {
    json!({ "type": "system", "subtype": "init", "session_id": "s1", "model": "new", "claude_code_version": "9.9" })
}

fn said(id: &str, block: Value) -> Value {
    let usage = json!({ "input_tokens": 1000, "output_tokens": 100 });
    json!({ "type": "assistant", "message": { "id": id, "model": "new", "content": [block], "usage": usage } })
}

fn text(id: &str) -> Value {
    said(id, json!({ "type": "text", "text": "Working" }))
}

fn result(usd: f64, calls: u64) -> Value {
    let usage = json!({ "new": { "inputTokens": 1000 * calls, "outputTokens": 100 * calls } });
    json!({ "type": "result", "subtype": "success", "result": "Done", "total_cost_usd": usd, "modelUsage": usage })
}

#[tokio::test]
async fn a_bare_result_is_an_answer_of_unknown_cost() {
    let mut rig =
        stubbed(&[json!({ "type": "news" }), json!({ "type": "result", "result": "Done" })]);
    assert_eq!(rig.answer(None).await.text, "Done");
    assert_eq!(rig.prompts(), ["Do the task"]);
    assert_eq!(rig.spent(), (1, tokens(0, 0), Cost::Unknown));
    assert!(rig.stub_got("input").contains("Do the task"));
    assert!(!rig.stub_got("arguments").contains("Do the task"));
}

#[tokio::test]
async fn calls_become_common_actions() {
    let mut rig = stubbed(&[]);
    let path = rig.repo.path().join("src/a.rs");
    let call = |name: &str, input: Value| {
        said("m1", json!({ "type": "tool_use", "id": name, "name": name, "input": input }))
    };
    let refusal = "<tool_use_error>InputValidationError: no path</tool_use_error>";
    let results = json!([
        { "type": "tool_result", "tool_use_id": "Read", "content": [{ "type": "text", "text": "1\tfn a" }] },
        { "type": "tool_result", "tool_use_id": "Write", "content": refusal, "is_error": true },
    ]);
    rig.stub(
        "claude",
        &[
            init(),
            call("Read", json!({ "file_path": path })),
            call("Edit", json!({ "file_path": "/elsewhere/b.rs" })),
            call("Write", json!({})),
            call("Bash", json!({ "command": "ls" })),
            call("Skill", json!({ "skill": "deploy" })),
            json!({ "type": "user", "message": { "content": results } }),
            result(0.5, 1),
        ],
    );
    rig.answer(None).await;
    assert_eq!(
        rig.actions(),
        [
            Action::ReadFile { path: "src/a.rs".into() },
            Action::EditFile { path: "/elsewhere/b.rs".into() },
            running("ls"),
            Action::LoadSkill { name: "deploy".into() },
        ]
    );
    let results = rig.results().into_iter().map(|it| (it.ok, it.malformed, it.output));
    assert_eq!(
        Vec::from_iter(results),
        [(true, false, "1\tfn a".into()), (false, true, refusal.into())]
    );
    assert_eq!(rig.spent(), (1, tokens(1000, 100), Cost::Known(0.5)));
}

#[tokio::test]
async fn totals_that_carry_across_a_resume_are_not_counted_twice() {
    let mut rig = stubbed(&[init(), text("m1"), result(0.5, 1)]);
    rig.answer(None).await;
    rig.stub("claude", &[init(), text("m2"), result(0.75, 2), text("m3"), result(1.0, 3)]);
    rig.answer(Some("Again")).await;
    assert!(rig.stub_got("arguments").contains("--resume s1"));
    assert_eq!(rig.spent(), (3, tokens(3000, 300), Cost::Known(1.0)));
}

#[tokio::test]
async fn tokens_that_claude_never_priced_are_of_unknown_cost() {
    let mut rig = stubbed(&[init(), text("m1")]);
    broken(rig.attempt(None).await);
    assert_eq!(rig.spent().2, Cost::Unknown);
}

#[tokio::test]
async fn an_error_dressed_as_success_is_no_answer() {
    let error = |status: u16| {
        let result = json!({ "type": "result", "subtype": "success", "is_error": true, "result": "Oh", "api_error_status": status });
        stubbed(&[init(), result])
    };
    unavailable(error(529).attempt(None).await);
    let mut rig = error(401);
    broken(rig.attempt(None).await);
    assert!(
        !rig.visit
            .trace
            .iter()
            .any(|it| matches!(it, Activity::Message { .. } | Activity::Spent(_)))
    );
    let out_of_turns = json!({ "type": "result", "subtype": "error_max_turns" });
    failure(stubbed(&[init(), out_of_turns]).attempt(None).await);
}

#[test]
fn a_tool_that_claude_cannot_be_limited_to_is_a_mistake() {
    let found = mistakes("{ kind: claude, tools: [Read, run_tests] }");
    assert!(
        found.starts_with("agent.yaml:1:31: claude cannot be limited to `run_tests`"),
        "{found}"
    );
}
