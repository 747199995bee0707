//! OpenTelemetry spans, named by its conventions for generative AI. As those advise, they hold no
//! prompts, replies or tool arguments.

use std::collections::{BTreeMap, HashMap};

use jiff::SignedDuration;
use serde_json::{Value, json};
use tackroom_core::{Activity, Digest, Event, EventKind, Status, Verdict};

use super::span::{Key, Role, Span, attributes};
use super::turns::{ToolUse, Total, Turn, turns};
use super::{id, session, standing, start};

const RUN: Key = Key(0, Role::Run);
const CHECK: &str = "gen_ai.evaluation.name";

/// An `ExportTraceServiceRequest`, as a collector takes it at `/v1/traces`.
pub fn otlp(trace: &[Event]) -> Value {
    let start = start(trace);
    let began = trace.first().map(|event| event.at.to_string()).unwrap_or_default();
    let run = Digest::default().part(id(trace).unwrap_or_default()).part(began);
    let (trace_id, standing) = (&run.finish()[..32], standing(trace));
    let spans = Tree::grow(trace).spans.into_iter().map(|(key, mut span)| {
        span.attributes["tackroom.rewound"] = (!standing.contains(&key.0)).then_some(true).into();
        span.encode(key, trace_id)
    });
    let version = start.map(|start| &start.version);
    let service = json!({ "service.name": "tackroom", "service.version": version });
    json!({ "resourceSpans": [{
        "resource": { "attributes": attributes(&service) },
        "scopeSpans": [{
            "scope": { "name": "tackroom", "version": env!("CARGO_PKG_VERSION") },
            "spans": Vec::from_iter(spans),
        }],
    }]})
}

struct Tree<'a> {
    trace: &'a [Event],
    spans: BTreeMap<Key, Span>,
    /// The span that a step inside each of these steps would belong to.
    holders: HashMap<&'a str, Key>,
}

/// The latest spans of one visit, or of the run itself.
#[derive(Clone, Copy, Default)]
struct Open {
    visit: Option<Key>,
    /// The flow that the visit runs, until that has ended.
    flow: Option<Key>,
    attempt: Option<Key>,
    check: Option<Key>,
}

impl<'a> Tree<'a> {
    fn grow(trace: &'a [Event]) -> Self {
        let mut tree = Self { trace, spans: BTreeMap::new(), holders: HashMap::new() };
        if trace.is_empty() {
            return tree;
        }
        tree.begin_run();
        let turns = turns(trace);
        let mut turns = turns.iter().peekable();
        let mut places = HashMap::<_, Open>::new();
        for (index, event) in trace.iter().enumerate() {
            let place = event.place.as_ref().map(|place| (&place.step, place.visit));
            let open = places.entry(place).or_default();
            tree.take(index, open);
            if let Some(turn) = turns.next_if(|turn| turn.first == index) {
                tree.add_turn(turn, open.attempt.or(open.visit).unwrap_or(RUN));
            }
        }
        tree
    }

    fn begin_run(&mut self) {
        let total = Total::of(self.trace.iter().filter_map(|event| event.kind.spend()));
        let start = start(self.trace);
        let flow = start.map(|start| start.flow.as_str());
        let (agent, conversation) = session(self.trace).unzip();
        let operation = if agent.is_some() { "invoke_agent" } else { "invoke_workflow" };
        let attributes = json!({
            "gen_ai.operation.name": operation,
            "gen_ai.agent.name": agent,
            "gen_ai.conversation.id": conversation,
            "gen_ai.workflow.name": flow,
            "tackroom.run": start.map(|start| &start.run),
            "tackroom.harness.hash": start.map(|start| &start.harness.hash),
            "tackroom.harness.commit": start.map(|start| &start.harness.commit),
            "tackroom.cost_usd": total.cost.usd(),
            "tackroom.cost_is_estimate": total.is_estimate(),
        });
        self.begin(
            RUN,
            None,
            format!("{operation} {}", flow.or(agent).unwrap_or_default()),
            attributes,
        );
        let resting = self.trace.iter().rev().find_map(|event| match &event.kind {
            EventKind::RunStopped { status, reason } => Some(Some((*status, reason))),
            EventKind::RunResumed { .. } => Some(None),
            _ => None,
        });
        if let Some(((status, reason), run)) = resting.flatten().zip(self.spans.get_mut(&RUN)) {
            run.attributes["tackroom.status"] = status.to_string().into();
            if matches!(status, Status::Blocked | Status::Error) {
                run.fail(&status.to_string(), reason);
            }
        }
    }

    fn take(&mut self, index: usize, open: &mut Open) {
        let event = &self.trace[index];
        let visit = open.flow.or(open.visit).unwrap_or(RUN);
        let mut within = visit;
        match &event.kind {
            EventKind::VisitStarted { .. } => {
                let Some(place) = &event.place else { return };
                let facts = json!({ "tackroom.step": place.step, "tackroom.visit": place.visit });
                within = Key(index, Role::Visit);
                let holder = place.step.parent().and_then(|step| self.holders.get(step).copied());
                self.begin(within, holder.or(Some(RUN)), format!("step {}", place.step), facts);
                self.holders.insert(place.step.as_str(), within);
                *open = Open { visit: Some(within), ..Open::default() };
            }
            EventKind::Called { flow, part, .. } => {
                let Some(place) = &event.place else { return };
                let facts = json!({
                    "gen_ai.operation.name": "invoke_workflow",
                    "gen_ai.workflow.name": flow,
                    "tackroom.part": part.as_ref().map(|part| part.number),
                });
                within = *open.flow.insert(Key(index, Role::Run));
                self.begin(within, open.visit, format!("invoke_workflow {flow}"), facts);
                self.holders.insert(place.step.as_str(), within);
            }
            EventKind::Returned { .. } => open.flow = None,
            EventKind::AttemptStarted { attempt, agent } => {
                let facts = json!({
                    "gen_ai.operation.name": agent.as_ref().map(|_| "invoke_agent"),
                    "gen_ai.agent.name": agent,
                    "tackroom.attempt": attempt,
                });
                let name = agent.as_ref().map_or("run".into(), |it| format!("invoke_agent {it}"));
                within = *open.attempt.insert(Key(index, Role::Attempt));
                self.begin(within, Some(visit), name, facts);
            }
            EventKind::Agent(_) | EventKind::AttemptEnded { .. } | EventKind::AttemptCut { .. } => {
                within = open.attempt.unwrap_or(visit);
                if let Some(attempt) = open.attempt.and_then(|key| self.spans.get_mut(&key)) {
                    describe_attempt(attempt, &event.kind);
                }
            }
            EventKind::Checking { name } => {
                within = *open.check.insert(self.begin_check(index, visit, name));
            }
            EventKind::Graded(spend) => {
                let (total, model) = (Total::of([spend]), spend.model.as_deref());
                self.add_model_call(
                    [index, index],
                    open.check.unwrap_or(visit),
                    None,
                    model,
                    total,
                );
            }
            EventKind::Checked(finding) => {
                // A check that a crash cut short is still open, and may be another one.
                let is_it = |key: &Key| self.spans[key].attributes[CHECK] == *finding.name;
                let begun = open.check.take().filter(is_it);
                within = begun.unwrap_or_else(|| self.begin_check(index, visit, &finding.name));
                if let Some(check) = self.spans.get_mut(&within) {
                    let verdict = finding.verdict.to_string();
                    check.attributes["gen_ai.evaluation.score.label"] = verdict.as_str().into();
                    if finding.verdict != Verdict::Pass {
                        check.fail(&verdict, &finding.log);
                    }
                }
            }
            _ => {}
        }
        self.extend(within, index);
    }

    fn begin_check(&mut self, index: usize, parent: Key, name: &str) -> Key {
        let key = Key(index, Role::Check);
        self.begin(key, Some(parent), format!("check {name}"), json!({ CHECK: name }));
        key
    }

    fn add_turn(&mut self, turn: &Turn<'_>, parent: Key) {
        let total = turn.total();
        // Of a command, we do not know that it called a model.
        if turn.model.is_some() {
            self.add_model_call([turn.first, turn.last], parent, turn.agent, turn.model, total);
        }
        for ToolUse { at, call, result } in &turn.tools {
            let facts = json!({
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": call.name,
                "gen_ai.tool.call.id": call.id,
                "tackroom.action": call.action.as_ref().map(|action| action.name()),
            });
            let key = Key(*at, Role::ToolCall);
            let span = self.begin(key, Some(parent), format!("execute_tool {}", call.name), facts);
            match result {
                None => span.fail("no_result", "the call has no result"),
                Some((_, result)) if !result.ok => span.fail("tool_error", "the tool failed"),
                Some(_) => {}
            }
            self.extend(key, result.map_or(*at, |(index, _)| index));
        }
    }

    fn add_model_call(
        &mut self,
        [first, last]: [usize; 2],
        parent: Key,
        agent: Option<&str>,
        model: Option<&str>,
        total: Total,
    ) {
        let mut facts = json!({
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": agent.and_then(provider),
            "gen_ai.request.model": model,
        });
        if total.calls > 0 || total.usage != Default::default() {
            facts["gen_ai.usage.input_tokens"] = total.input().into();
            facts["gen_ai.usage.output_tokens"] = total.usage.output.into();
            facts["gen_ai.usage.cache_read.input_tokens"] = total.usage.cache_read.into();
            facts["gen_ai.usage.cache_creation.input_tokens"] = total.usage.cache_write.into();
            facts["tackroom.cost_usd"] = total.cost.usd().into();
            facts["tackroom.cost_is_estimate"] = total.is_estimate().into();
        }
        // The trace says when a reply came. It was asked for after the event before it.
        let mut before = self.trace[parent.0..first].iter().rev();
        let before = before.find(|event| matches!(event.kind, EventKind::Agent(_)));
        let earliest = before.unwrap_or(&self.trace[parent.0]).at;
        let latency = total.latency_ms.and_then(|ms| ms.try_into().ok());
        let measured = latency
            .and_then(|ms| self.trace[last].at.checked_sub(SignedDuration::from_millis(ms)).ok());

        let key = Key(first, Role::ModelCall);
        let name = format!("chat {}", model.unwrap_or_default());
        self.begin(key, Some(parent), name, facts).start =
            earliest.max(measured.unwrap_or(earliest));
        self.extend(key, last);
    }

    fn begin(
        &mut self,
        key: Key,
        parent: Option<Key>,
        name: String,
        attributes: Value,
    ) -> &mut Span {
        let (at, name) = (self.trace[key.0].at, name.trim_end().to_owned());
        let span = Span { parent, name, start: at, end: at, attributes, error: None };
        self.spans.entry(key).or_insert(span)
    }

    /// Makes a span and those around it last until that event, so that one left open still ends.
    fn extend(&mut self, key: Key, index: usize) {
        let mut next = Some(key);
        while let Some(span) = next.and_then(|key| self.spans.get_mut(&key)) {
            span.end = span.end.max(self.trace[index].at);
            next = span.parent;
        }
    }
}

fn describe_attempt(span: &mut Span, kind: &EventKind) {
    match kind {
        EventKind::Agent(Activity::Session { agent, version, model, id }) => {
            span.attributes["gen_ai.provider.name"] = provider(agent).into();
            span.attributes["gen_ai.agent.version"] = version.clone().into();
            span.attributes["gen_ai.request.model"] = model.clone().into();
            span.attributes["gen_ai.conversation.id"] = id.clone().into();
        }
        EventKind::AttemptCut { .. } => span.fail("cut_short", "the attempt was cut short"),
        EventKind::AttemptEnded { reply, .. } => {
            reply.failure.iter().for_each(|failure| span.fail("failed", failure));
        }
        _ => {}
    }
}

/// Whose API an agent speaks, where its kind tells.
fn provider(agent: &str) -> Option<&'static str> {
    match agent {
        "claude" => Some("anthropic"),
        "codex" => Some("openai"),
        _ => None,
    }
}
