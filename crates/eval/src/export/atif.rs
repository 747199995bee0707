//! The Agent Trajectory Interchange Format: a whole run as one conversation.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use tackroom_core::{Activity, Event, EventKind, Finding};

use super::turns::{ToolUse, Total, Turn, turns};
use super::{id, known, session, standing, start};

const NOTES: &str = "One run of a tackroom flow. `extra.step` and `extra.visit` tell its \
    conversations apart. A system step with `extra.event` is the engine's record, which no model \
    saw. Steps with `extra.rewound` were undone. Totals include those steps and the judges' calls.";
const TRANSCRIPT_NOTES: &str = "One transcript. Steps with `extra.step` are a subagent's. A system \
    step with `extra.event` is a notice, which no model saw.";

pub fn atif(trace: &[Event]) -> Value {
    let (turns, standing) = (turns(trace), standing(trace));
    let beginnings = HashMap::<_, _>::from_iter(turns.iter().map(|turn| (turn.first, turn)));
    let results = turns.iter().flat_map(|turn| &turn.tools).filter_map(|tool| tool.result);
    let answers = HashSet::<_>::from_iter(results.map(|(index, _)| index));

    let mut steps = Vec::new();
    for (index, event) in trace.iter().enumerate().filter(|(index, _)| !answers.contains(index)) {
        let turn = beginnings.get(&index).map(|turn| agent_step(turn));
        let Some(mut step) = turn.or_else(|| other_step(&event.kind)) else { continue };
        step["step_id"] = (steps.len() + 1).into();
        step["timestamp"] = event.at.to_string().into();
        if let Some(place) = &event.place {
            step["extra"]["step"] = place.step.as_str().into();
            step["extra"]["visit"] = place.visit.into();
        }
        if !standing.contains(&index) {
            step["extra"]["rewound"] = true.into();
        }
        steps.push(step);
    }
    if steps.is_empty() {
        // The format demands a step.
        steps.push(json!({ "step_id": 1, "source": "system", "message": "Nothing was recorded." }));
    }

    let total = Total::of(trace.iter().filter_map(|event| event.kind.spend()));
    let start = start(trace);
    known(json!({
        "schema_version": "ATIF-v1.7",
        "session_id": id(trace),
        "agent": agent(trace),
        "notes": if session(trace).is_some() { TRANSCRIPT_NOTES } else { NOTES },
        "final_metrics": known(json!({
            "total_prompt_tokens": total.input(),
            "total_completion_tokens": total.usage.output,
            "total_cached_tokens": total.usage.cache_read,
            "total_cost_usd": total.cost.usd(),
            "total_steps": steps.len(),
            "extra": total.is_estimate().map(|it| json!({ "cost_is_estimate": it })),
        })),
        "steps": steps,
        "extra": start.map(|start| json!({
            "flow": start.flow,
            "work": start.work,
            "base": start.base,
            "harness": start.harness,
        })),
    }))
}

/// The run's agent if it had only one, or else tackroom with a list of them.
fn agent(trace: &[Event]) -> Value {
    let mut agents = Vec::new();
    for event in trace {
        if let EventKind::Agent(Activity::Session { agent, version, model, .. }) = &event.kind {
            let version = version.as_deref().unwrap_or("unknown");
            let agent = known(json!({ "name": agent, "version": version, "model_name": model }));
            if !agents.contains(&agent) {
                agents.push(agent);
            }
        }
    }
    if let [only] = &agents[..] {
        return only.clone();
    }
    let version = start(trace).map_or(env!("CARGO_PKG_VERSION"), |start| &start.version);
    json!({ "name": "tackroom", "version": version, "extra": { "agents": agents } })
}

fn agent_step(turn: &Turn<'_>) -> Value {
    let total = turn.total();
    let list = |items: Vec<Value>| (!items.is_empty()).then_some(items);
    let results = list(turn.tools.iter().filter_map(observation).collect());
    known(json!({
        "source": "agent",
        "model_name": turn.model,
        "message": turn.messages.join("\n\n"),
        "reasoning_content": Some(turn.reasoning.join("\n\n")).filter(|text| !text.is_empty()),
        "tool_calls": list(turn.tools.iter().map(tool_call).collect()),
        "observation": results.map(|results| json!({ "results": results })),
        "llm_call_count": (total.calls > 0).then_some(total.calls),
        "metrics": (!turn.spends.is_empty()).then(|| metrics(total)),
        "extra": known(json!({ "agent": turn.agent })),
    }))
}

fn metrics(total: Total) -> Value {
    known(json!({
        "prompt_tokens": total.input(),
        "completion_tokens": total.usage.output,
        "cached_tokens": total.usage.cache_read,
        "cost_usd": total.cost.usd(),
        "extra": known(json!({
            "cache_write_tokens": total.usage.cache_write,
            "cost_is_estimate": total.is_estimate(),
            "latency_ms": total.latency_ms,
        })),
    }))
}

fn tool_call(ToolUse { call, .. }: &ToolUse<'_>) -> Value {
    known(json!({
        "tool_call_id": call.id,
        "function_name": call.name,
        "arguments": if call.input.is_object() { call.input.clone() } else { json!({ "input": call.input }) },
        "extra": call.action.as_ref().map(|action| json!({ "action": action })),
    }))
}

fn observation(tool: &ToolUse<'_>) -> Option<Value> {
    let (_, result) = tool.result?;
    Some(
        json!({ "source_call_id": result.id, "content": result.output, "extra": { "ok": result.ok } }),
    )
}

/// What was said to an agent, and what the engine did around it.
fn other_step(kind: &EventKind) -> Option<Value> {
    let said = |source: &str, text: &str| json!({ "source": source, "message": text });
    let (event, message) = match kind {
        EventKind::Agent(Activity::Prompt { text }) => return Some(said("user", text)),
        EventKind::Agent(Activity::Instructions { text, .. }) => return Some(said("system", text)),
        EventKind::Agent(Activity::Notice { text }) => ("notice", text.clone()),
        EventKind::Agent(Activity::ToolResult(stray)) => ("tool_result", stray.output.clone()),
        EventKind::RunStarted(start) => {
            ("run_started", format!("{}: {}", start.flow, start.work.title))
        }
        EventKind::AttemptEnded { reply, .. } => {
            let mut step = said("system", reply.failure.as_ref().unwrap_or(&reply.text));
            step["extra"] = known(json!({ "event": "attempt_ended", "output": reply.output }));
            return Some(step);
        }
        EventKind::Called { flow, part: None, .. } => ("called", flow.clone()),
        EventKind::Called { flow, part: Some(part), .. } => {
            ("called", format!("{flow}, {part}: {}", part.work.title))
        }
        EventKind::Joined { reply } => {
            let mut step = said("system", &reply.text);
            step["extra"] = known(json!({ "event": "joined", "output": reply.output }));
            return Some(step);
        }
        EventKind::Waiting { reason, .. } => ("waiting", reason.clone()),
        EventKind::Checked(Finding { name, verdict, log, .. }) => {
            ("checked", format!("{name}: {verdict}\n{log}"))
        }
        EventKind::Asked { question, .. } => ("asked", question.clone()),
        EventKind::Answered { approved, reason } => {
            ("answered", format!("{}\n{reason}", if *approved { "approved" } else { "rejected" }))
        }
        EventKind::Rewound { .. } => ("rewound", "The run was taken back.".to_owned()),
        EventKind::RunStopped { status, reason } => ("run_stopped", format!("{status}\n{reason}")),
        _ => return None,
    };
    let mut step = said("system", message.trim_end());
    step["extra"]["event"] = event.into();
    Some(step)
}
