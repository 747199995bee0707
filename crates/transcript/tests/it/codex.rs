use serde_json::{Value, json};
use tackroom_core::{Action, Activity, Usage};

use crate::logs::{Folder, Log};

/// UUIDs of version 7 that sort as their numbers do.
fn uuid(number: u32) -> String {
    format!("019d{number:04}-0000-7000-8000-000000000000")
}

fn rollout(number: u32, more: Value) -> Log {
    let mut meta = json!({
        "id": uuid(number), "cwd": "/home/u/shop", "cli_version": "0.120.0", "source": "cli",
        "git": { "commit_hash": "abc123", "branch": "main" },
    });
    meta.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let mut log = Log::new(&uuid(number));
    log.codex("session_meta", meta).codex("turn_context", json!({ "model": "gpt-5.4" }));
    log
}

fn used(input: u64) -> Value {
    json!({ "input_tokens": input, "cached_input_tokens": input / 2, "output_tokens": input / 10 })
}

impl Log {
    fn event(&mut self, kind: &str, mut fields: Value) -> &mut Self {
        fields["type"] = kind.into();
        self.codex("event_msg", fields)
    }

    fn item(&mut self, kind: &str, mut fields: Value) -> &mut Self {
        fields["type"] = kind.into();
        self.codex("response_item", fields)
    }

    fn turn(&mut self, number: u32, prompt: &str) -> &mut Self {
        self.event("task_started", json!({ "turn_id": uuid(number) }))
            .item("message", json!({ "role": "user", "content": [{ "text": prompt }] }))
            .event("user_message", json!({ "message": prompt }))
            .item("message", json!({ "role": "assistant", "content": [{ "text": "On it" }] }))
    }

    fn counts(&mut self, total: u64, last: u64) -> &mut Self {
        self.event(
            "token_count",
            json!({ "info": { "total_token_usage": used(total), "last_token_usage": used(last) } }),
        )
    }

    fn call(&mut self, id: &str, name: &str, arguments: Value, output: &str) -> &mut Self {
        self.item(
            "function_call",
            json!({ "call_id": id, "name": name, "arguments": arguments.to_string() }),
        )
        .item("function_call_output", json!({ "call_id": id, "output": output }))
    }

    fn calls(&self) -> Vec<(Option<Action>, bool)> {
        let transcript = self.read();
        let activities = || transcript.entries.iter().filter_map(|entry| entry.activity());
        let ok = |id: &str| {
            activities().any(|it| matches!(it, Activity::ToolResult(it) if it.id == id && it.ok))
        };
        let calls = activities().filter_map(|it| match it {
            Activity::ToolCall(call) => Some((call.action.clone(), ok(&call.id))),
            _ => None,
        });
        calls.collect()
    }
}

fn run(command: &str) -> Option<Action> {
    Some(Action::RunCommand { command: command.to_owned() })
}

#[test]
fn prompts_come_from_events_and_not_from_the_context_that_codex_adds() {
    let typed = |text: &str| json!({ "item": { "type": "UserMessage", "content": [{ "type": "text", "text": text }] } });
    let mut log = rollout(1, json!({}));
    log.item("message", json!({ "role": "user", "content": [{ "text": "# AGENTS.md instructions" }] }))
        .event("user_message", json!({ "message": "<environment_context>", "kind": "environment_context" }))
        .turn(2, "# Context from my IDE setup:\n\n## My request for Codex:\nFix it\n")
        .event("turn_aborted", json!({ "reason": "interrupted" }))
        .turn(3, "Not that way")
        .event("item_completed", typed("Not that way"))
        .event("item_completed", typed("And be quick"))
        .event("turn_aborted", json!({ "reason": "replaced" }))
        .event("item_completed", json!({ "item": { "type": "CommandExecution", "source": "user_shell", "command": ["bash", "-lc", "ls"] } }));

    assert_eq!(
        log.turns(),
        ["prompt: Fix it", "prompt: Not that way", "queued: And be quick", "command: !ls"]
    );
    let transcript = log.read();
    assert_eq!(
        transcript.turns.iter().map(|it| it.after_interrupt).collect::<Vec<_>>(),
        [false, true, false, false]
    );
    assert_eq!(
        (&transcript.turns[1].id, transcript.commit.as_deref()),
        (&Some(uuid(3)), Some("abc123"))
    );
    assert_eq!(
        (log.tally().human_turns, log.tally().interrupts, log.tally().tool_calls),
        (3, 1, 0)
    );
    assert_eq!(rollout(1, json!({ "source": "exec" })).turn(2, "Go").turns(), ["headless: Go"]);
}

#[test]
fn a_cumulative_count_adds_a_response_only_when_it_moves() {
    let mut log = rollout(1, json!({}));
    log.turn(2, "Go").event("token_count", json!({ "info": null }));
    log.counts(100, 100).counts(100, 100).counts(300, 200).counts(300, 200).counts(40, 40);

    let spending = log.tally().spending;
    assert_eq!(spending.requests, 3);
    assert_eq!(spending.usage, Usage { input: 170, output: 34, cache_read: 170, cache_write: 0 });
}

#[test]
fn a_record_of_a_response_is_not_counted_again_with_the_total() {
    let mut log = rollout(1, json!({}));
    log.turn(2, "Begun by an old version").counts(100, 100);
    log.turn(3, "Resumed by a new one");
    log.codex("token_usage_record", json!({ "model": "gpt-5.5", "usage": used(200) }));
    log.counts(100, 100).counts(300, 200).counts(300, 0);

    let corpus = Folder::of(&[&log]).corpus();
    let outputs: Vec<_> = corpus.conversations[0]
        .models
        .iter()
        .map(|(name, it)| (name.as_str(), it.requests, it.usage.output))
        .collect();
    assert_eq!(outputs, [("gpt-5.4", 1, 10), ("gpt-5.5", 1, 20)]);
}

#[test]
fn a_fork_does_not_own_the_history_that_it_repeats() {
    let mut parent = rollout(10, json!({}));
    parent
        .turn(11, "First")
        .call("c1", "exec_command", json!({ "cmd": "ls" }), "")
        .counts(100, 100);
    let forked = |more: Value, history: &[Value], with_turn_ids: bool| {
        let mut fork = rollout(20, more);
        fork.records.truncate(1);
        for record in history {
            let burst = fork.records[0]["timestamp"].clone();
            fork.raw(record.clone()).with(json!({ "timestamp": burst }));
        }
        fork.turn(21, "Second").counts(300, 200).counts(300, 200);
        fork.records.retain(|record| with_turn_ids || record["payload"]["type"] != "task_started");
        fork.records.iter_mut().enumerate().for_each(|(at, it)| it["ordinal"] = at.into());
        fork
    };
    let from = uuid(10);
    let by_ordinal = json!({ "forked_from_id": from, "subagent_history_start_ordinal": parent.records.len() + 1 });
    let by_reference = json!({ "forked_from_id": from, "history_base": { "thread_id": from } });
    for fork in [
        forked(json!({ "forked_from_id": from }), &parent.records, true),
        forked(json!({ "forked_from_id": from }), &parent.records, false),
        forked(by_ordinal, &parent.records, true),
        forked(by_reference, &parent.records[parent.records.len() - 1..], true),
    ] {
        let tally = fork.tally();
        assert_eq!(fork.turns(), ["prompt: Second"]);
        assert_eq!(
            (tally.tool_calls, tally.spending.requests, tally.spending.usage.output),
            (0, 1, 20)
        );
    }
}

#[test]
fn subagents_belong_to_the_conversation_that_began_them_and_their_prompts_are_nobodys() {
    let spawned = |by: u32| json!({ "source": { "subagent": { "thread_spawn": { "parent_thread_id": uuid(by) } } } });
    let mut logs = [rollout(30, spawned(20)), rollout(20, spawned(10)), rollout(10, json!({}))];
    for log in &mut logs {
        log.turn(99, "Work").counts(100, 100);
    }

    let corpus = Folder::of(&logs.each_ref()).corpus();
    let [conversation] = &corpus.conversations[..] else { panic!("{corpus:#?}") };
    assert_eq!((&conversation.id, conversation.subagents.len()), (&uuid(10), 2));
    assert_eq!((conversation.tally.human_turns, conversation.tally.spending.requests), (1, 3));
}

#[test]
fn a_failed_command_is_known_in_each_versions_way_of_saying_so() {
    let mut log = rollout(1, json!({}));
    log.call("c1", "shell", json!({ "command": ["bash", "-lc", "make"] }), r#"{"output":"no","metadata":{"exit_code":2}}"#)
        .call("c2", "shell_command", json!({ "command": "make" }), "Exit code: 2\nOutput:\nno")
        .call("c3", "exec_command", json!({ "cmd": "cat log" }), "Process exited with code 0\nOutput:\nExit code: 2")
        .item("function_call", json!({ "call_id": "c4", "name": "exec_command", "arguments": r#"{"cmd":"make"}"# }))
        .event("exec_command_end", json!({ "call_id": "c4", "exit_code": 2 }))
        .item("function_call_output", json!({ "call_id": "c4", "output": "no" }))
        .item("custom_tool_call", json!({ "call_id": "c5", "name": "apply_patch", "input": "*** Update File: /home/u/shop/a.rs\n" }))
        .item("custom_tool_call_output", json!({ "call_id": "c5", "output": "Exit code: 0\n" }))
        .item("custom_tool_call", json!({ "call_id": "c6", "name": "exec", "input": "await tools.exec_command()" }))
        .event("item_completed", json!({ "item": { "type": "CommandExecution", "id": "inner", "command": ["sh", "-c", "make"], "exit_code": 2 } }))
        .item("custom_tool_call_output", json!({ "call_id": "c6", "output": [{ "text": "Script completed" }] }));

    let (failed, patch) =
        ((run("make"), false), Some(Action::ApplyPatch { paths: vec!["a.rs".into()] }));
    assert_eq!(
        log.calls(),
        [
            failed.clone(),
            failed.clone(),
            (run("cat log"), true),
            failed.clone(),
            (patch, true),
            (None, true),
            failed
        ]
    );
    let tally = log.tally();
    assert_eq!((tally.tool_calls, tally.nested.tool_calls, tally.failures), (6, 1, 4));
}

#[test]
fn a_call_that_the_provider_runs_is_a_call_with_a_result() {
    let mut log = rollout(1, json!({}));
    log.item("web_search_call", json!({ "id": "w1", "status": "completed" }))
        .item("image_generation_call", json!({ "id": "i1", "status": "failed" }));
    assert_eq!(log.calls(), [(None, true), (None, false)]);
}

#[test]
fn the_earliest_format_has_bare_items_and_one_timestamp() {
    let said = |text: &str| json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": text }] });
    let mut log = Log::new("");
    log.raw(json!({ "id": uuid(1), "instructions": null, "git": { "commit_hash": "abc123" } }));
    log.records.extend([
        json!({ "record_type": "state" }),
        said("<user_instructions>Be brief</user_instructions>"),
        said("<environment_context>\n<cwd>/home/u/old</cwd>\n</environment_context>"),
        said("yes"),
        json!({ "type": "local_shell_call", "call_id": "c1", "action": { "command": ["ls", "a b"] } }),
        json!({ "type": "function_call_output", "call_id": "c1", "output": "a b" }),
        said("yes"),
    ]);

    assert_eq!(log.turns(), ["prompt: yes", "prompt: yes"]);
    assert_eq!(log.calls(), [(run("ls 'a b'"), true)]);
    let transcript = log.read();
    assert_eq!(
        (transcript.cwd, transcript.turns[0].at),
        (Some("/home/u/old".into()), Some(log.now))
    );
    assert!(transcript.damage.is_empty());
}

#[test]
fn a_rollout_that_is_also_there_compressed_counts_once() {
    let mut log = rollout(1, json!({}));
    log.turn(2, "Go").call("c1", "exec_command", json!({ "cmd": "ls" }), "").counts(100, 100);
    let folder = Folder::new();
    folder.add("archived/a.jsonl.zst", zstd::encode_all(log.text().as_bytes(), 0).unwrap());
    assert_eq!(folder.tally(), log.tally());
    folder.add("a.jsonl", log.text());
    assert_eq!(folder.tally(), log.tally());
    assert_eq!(log.tally().spending.requests, 1);
}
