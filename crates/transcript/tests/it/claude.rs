use serde_json::{Value, json};
use tackroom_core::{Action, Activity, Cost, Usage};
use tackroom_transcript::Nested;

use crate::logs::{Folder, Log, bash, response};

const REFUSAL: &str = "The user doesn't want to proceed with this tool use.";

#[test]
fn what_claude_files_under_user_on_its_own_is_no_turn() {
    let mut log = Log::new("s");
    log.raw(json!({ "type": "file-history-snapshot" }));
    for flags in [
        json!({ "isMeta": true }),
        json!({ "isSidechain": true }),
        json!({ "isCompactSummary": true }),
        json!({ "origin": { "kind": "task-notification" } }),
        json!({ "promptSource": "system" }),
    ] {
        log.user("looks like a prompt").with(flags);
    }
    for text in [
        "<local-command-stdout>ok</local-command-stdout>",
        "<bash-stdout>hi</bash-stdout>",
        "Unknown skill: x",
        "<task-notification>done</task-notification>",
        "<teammate-message from=\"a\">hi</teammate-message>",
        "Implement the following plan:\n1.",
        "Stop hook feedback:\ntests fail",
        "This session is being continued from a previous conversation",
        "<system-reminder>be brief</system-reminder>",
        "[Request interrupted by user]",
    ] {
        log.user(text);
    }
    log.result("t", "a result", false);
    log.raw(
        json!({ "type": "api-request-blob", "message": { "role": "user", "content": "sent" } }),
    );
    log.user("Stop, that is wrong").with(json!({ "origin": { "kind": "human" } }));

    assert_eq!(log.turns(), ["prompt: Stop, that is wrong"]);
    assert!(log.read().turns[0].after_interrupt);
    assert!(log.read().damage.is_empty());
    assert_eq!((log.tally().human_turns, log.tally().interrupts), (1, 1));
}

#[test]
fn a_prompt_that_a_person_began_with_one_of_claudes_marks_is_a_prompt() {
    let anywhere = [
        "[Request interrupted by user] keeps showing up. Why?",
        "Tool loaded. Now try it",
        "<task-notification> is printed twice",
        "<command-name> should be escaped",
        "<bash-input> is not a tag of ours",
    ];
    let submitted = ["Implement the following plan: rename it", "Stop hook feedback: is too loud"];
    let pasted = ["<bash-stdout>ok</bash-stdout> is all that I get"];
    for (signs, prompts) in [
        (json!({}), &anywhere[..]),
        (json!({ "permissionMode": "default" }), &submitted),
        (json!({ "thinkingMetadata": {} }), &submitted),
        (json!({ "promptSource": "typed" }), &pasted),
        (json!({ "origin": { "kind": "human" } }), &[&anywhere[..], &submitted, &pasted].concat()),
    ] {
        let mut log = Log::new("s");
        prompts.iter().for_each(|prompt| _ = log.user(*prompt).with(signs.clone()));
        let typed: Vec<_> = prompts.iter().map(|prompt| format!("prompt: {prompt}")).collect();
        assert_eq!((log.turns(), log.tally().interrupts), (typed, 0), "{signs}");
    }

    let mut log = Log::new("s");
    log.user("Implement the following plan:\n1.").with(json!({ "planContent": "1." }));
    log.user("<task-notification>done</task-notification>\nRead the output");
    log.user("<command-name>/review</command-name>").with(json!({ "origin": { "kind": "human" } }));
    log.records.iter_mut().for_each(|record| record["permissionMode"] = "default".into());
    assert_eq!(log.turns(), ["command: /review"]);
}

#[test]
fn each_way_of_speaking_is_its_own_kind_and_loses_what_editors_add() {
    let text = |text: &str| json!({ "type": "text", "text": text });
    let mut log = Log::new("s");
    log.user(json!([text("<ide_opened_file>a.rs</ide_opened_file>"), text("Fix it"), { "type": "image" }]))
        .user("<command-message>review</command-message>\n<command-name>/review</command-name>\n<command-args>12</command-args>")
        .user("<bash-input>git status</bash-input>")
        .result("t1", &format!("{REFUSAL} To tell you how to proceed, the user said:\nuse pnpm"), true)
        .result("t2", &format!("{REFUSAL} The user provided the following reason for the rejection: too big"), true)
        .result("t3", "a log in which the user said: nothing", true)
        .user(json!([{ "type": "tool_result", "tool_use_id": "t4", "content": "ok" }, text("and then lint")]))
        .user("From a script")
        .with(json!({ "entrypoint": "sdk-cli" }));

    assert_eq!(
        log.turns(),
        [
            "prompt: Fix it",
            "command: /review 12",
            "command: !git status",
            "aside: use pnpm",
            "aside: too big",
            "aside: and then lint",
            "headless: From a script",
        ]
    );
    let tally = log.tally();
    assert_eq!(
        [tally.human_turns, tally.asides, tally.commands, tally.refusals, tally.failures],
        [1, 3, 2, 2, 1]
    );
}

#[test]
fn a_queued_prompt_counts_once_however_it_was_delivered() {
    let queue = |operation: &str, content: Value| json!({ "type": "queue-operation", "operation": operation, "content": content });
    let attached = |prompt: &str, mode: &str| json!({ "type": "attachment", "attachment": { "type": "queued_command", "prompt": prompt, "commandMode": mode } });
    let mut log = Log::new("s");
    log.user("Start")
        .claude(queue("enqueue", "as the next prompt".into()))
        .claude(queue("dequeue", Value::Null))
        .user("as the next prompt")
        .claude(queue("enqueue", "as an attachment".into()))
        .claude(queue("remove", "as an attachment".into()))
        .claude(attached("as an attachment", "prompt"))
        .claude(queue("enqueue", "with no trace".into()))
        .claude(queue("remove", Value::Null))
        .claude(queue("enqueue", "taken back".into()))
        .claude(queue("popAll", "taken back".into()))
        .claude(queue("enqueue", "<task-notification></task-notification>".into()))
        .claude(queue("remove", Value::Null))
        .claude(attached("<task-notification></task-notification>", "prompt"))
        .claude(attached("finished", "task-notification"))
        .user("End");

    assert_eq!(
        log.turns(),
        [
            "prompt: Start",
            "prompt: as the next prompt",
            "queued: as an attachment",
            "aside: with no trace",
            "prompt: End"
        ]
    );
}

#[test]
fn a_response_on_several_lines_counts_once_at_its_largest() {
    let mut log = Log::new("s");
    log.user("Go")
        .assistant("m1", json!({ "type": "thinking", "thinking": "Hm" }), 1)
        .assistant("m1", bash("t1", "ls"), 80)
        .result("t1", "a.txt", false)
        .assistant("m1", bash("t2", "pwd"), 40)
        .says("m2", "API Error: 529")
        .with(json!({ "isApiErrorMessage": true }));
    log.records[5]["message"]["model"] = "<synthetic>".into();

    let tally = log.tally();
    let usage = Usage { input: 100, output: 80, cache_read: 1000, cache_write: 10 };
    assert_eq!((tally.spending.requests, tally.spending.usage), (1, usage));
    assert_eq!((tally.tool_calls, tally.failures, tally.worked_ms), (2, 1, 40_000));
    let spends: Vec<_> =
        log.read().events().iter().filter_map(|it| it.kind.spend().cloned()).collect();
    assert_eq!(spends.iter().map(|spend| spend.usage).collect::<Vec<_>>(), [usage]);
}

#[test]
fn cache_writes_for_an_hour_cost_more_and_an_unlisted_model_costs_an_unknown_sum() {
    let mut log = Log::new("s");
    log.says("m1", "Hi");
    log.records[0]["message"]["usage"] = json!({
        "input_tokens": 1000, "output_tokens": 1000, "cache_creation_input_tokens": 3000,
        "cache_creation": { "ephemeral_5m_input_tokens": 2000, "ephemeral_1h_input_tokens": 1000 },
    });
    // Per million: $3 of input, $15 of output, $3.75 and $6 of writes.
    let usd = log.tally().spending.bill.usd().unwrap();
    assert!((usd - 0.0315).abs() < 1e-9, "{usd}");

    log.says("m2", "Hi");
    log.records[1]["message"]["model"] = "home-made".into();
    let bill = log.tally().spending.bill;
    assert_eq!((bill.usd(), bill.priced_usd, bill.unpriced_requests), (None, usd, 1));
    assert_eq!(
        log.read().events().iter().rev().find_map(|it| it.kind.spend()).unwrap().cost,
        Cost::Unknown
    );
}

#[test]
fn a_subagents_usage_counts_once_whether_it_is_nested_in_its_own_file_or_both() {
    let progress = |id: &str, call: &str| json!({ "type": "progress", "data": { "message": response(id, bash(call, "ls"), 3) } });
    let mut parent = Log::new("s");
    parent.user("Go").claude(progress("both", "t1")).claude(progress("nested", "t2"));
    let mut subagent = Log::new("s");
    subagent.user("Look around").with(json!({ "isSidechain": true, "uuid": "a" }));
    subagent
        .assistant("both", bash("t1", "ls"), 50)
        .with(json!({ "isSidechain": true, "uuid": "b" }));

    let corpus = Folder::of(&[&subagent, &parent]).corpus();
    let [conversation] = &corpus.conversations[..] else { panic!("{corpus:#?}") };
    let tally = conversation.tally;
    assert!(
        conversation.file.ends_with("1.jsonl") && conversation.subagents[0].ends_with("0.jsonl")
    );
    assert_eq!((tally.human_turns, tally.tool_calls), (1, 1));
    assert_eq!((tally.spending.requests, tally.spending.usage.output), (2, 53));
    assert_eq!(tally.nested, Nested { requests: 1, tokens: 1113, tool_calls: 1 });
}

#[test]
fn the_trace_has_calls_in_common_terms_and_a_turns_span_holds_its_work() {
    let edit = json!({ "type": "tool_use", "id": "t1", "name": "Edit", "input": { "file_path": "/home/u/shop/src/a.rs" } });
    let mut log = Log::new("s");
    log.user("Edit it")
        .assistant("m1", edit, 9)
        .result("t1", "<tool_use_error>InputValidationError: old_string</tool_use_error>", true)
        .says("m2", "It \"failed\".")
        .user("Again")
        .says("m3", "Done");

    let transcript = log.read();
    let span: Vec<_> =
        transcript.span(&transcript.turns[0]).iter().filter_map(|it| it.activity()).collect();
    let [
        Activity::Prompt { text },
        Activity::Spent(_),
        Activity::ToolCall(call),
        Activity::ToolResult(result),
        Activity::Spent(_),
        Activity::Message { .. },
    ] = &span[..]
    else {
        panic!("{span:#?}")
    };
    assert_eq!(
        (text.as_str(), &call.action),
        ("Edit it", &Some(Action::EditFile { path: "src/a.rs".into() }))
    );
    assert!(!result.ok && result.malformed);
    assert_eq!(
        (transcript.turns[1].line, transcript.turns[1].before.as_str()),
        (5, "It \"failed\".")
    );
    let exchanges = transcript.exchanges();
    let seen: Vec<_> = exchanges
        .iter()
        .map(|it| (it.tool_calls, it.failed_calls, it.seconds, it.answer.as_deref()))
        .collect();
    assert_eq!(seen, [(1, 1, 30.0, Some("It \"failed\".")), (0, 0, 10.0, Some("Done"))]);
}
