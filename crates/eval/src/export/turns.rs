//! Gathers a trace's events into model calls, each with what it said, asked for and spent.
//!
//! Some agents report a call's tokens before its content and some after, and any may correct them.

use std::collections::HashMap;

use tackroom_core::{Activity, Cost, Event, EventKind, Spend, ToolCall, ToolResult, Usage};

/// Positions are those of events in the trace.
#[derive(Debug, Default)]
pub(super) struct Turn<'a> {
    pub(super) first: usize,
    /// Where the model's reply was complete.
    pub(super) last: usize,
    /// The kind of agent.
    pub(super) agent: Option<&'a str>,
    pub(super) model: Option<&'a str>,
    pub(super) reasoning: Vec<&'a str>,
    pub(super) messages: Vec<&'a str>,
    pub(super) tools: Vec<ToolUse<'a>>,
    pub(super) spends: Vec<&'a Spend>,
    began_with_spend: bool,
}

#[derive(Debug)]
pub(super) struct ToolUse<'a> {
    pub(super) at: usize,
    pub(super) call: &'a ToolCall,
    pub(super) result: Option<(usize, &'a ToolResult)>,
}

/// What some spends add up to.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Total {
    pub(super) calls: u32,
    pub(super) usage: Usage,
    pub(super) cost: Cost,
    pub(super) latency_ms: Option<u64>,
}

/// The conversation of one visit.
#[derive(Default)]
struct Thread<'a> {
    agent: Option<&'a str>,
    model: Option<&'a str>,
    turns: Vec<Turn<'a>>,
    /// False once we have spoken, until the agent answers.
    is_answering: bool,
}

/// In the order in which they began.
pub(super) fn turns(trace: &[Event]) -> Vec<Turn<'_>> {
    let mut threads = HashMap::<_, Thread<'_>>::new();
    for (index, event) in trace.iter().enumerate() {
        let place = event.place.as_ref().map(|place| (&place.step, place.visit));
        let thread = threads.entry(place).or_default();
        match &event.kind {
            EventKind::AttemptStarted { .. } => thread.is_answering = false,
            EventKind::Agent(activity) => thread.take(index, activity),
            _ => {}
        }
    }
    let mut turns = Vec::from_iter(threads.into_values().flat_map(|thread| thread.turns));
    turns.sort_by_key(|turn| turn.first);
    turns
}

impl<'a> Thread<'a> {
    fn take(&mut self, index: usize, activity: &'a Activity) {
        match activity {
            Activity::Session { agent, model, .. } => {
                (self.agent, self.model) = (Some(agent.as_str()), model.as_deref());
            }
            Activity::Prompt { .. } => self.is_answering = false,
            Activity::Reasoning { text, .. } => self.turn(index, activity).reasoning.push(text),
            Activity::Message { text } => self.turn(index, activity).messages.push(text),
            Activity::ToolCall(call) => {
                self.turn(index, activity).tools.push(ToolUse { at: index, call, result: None });
            }
            Activity::Spent(spend) => {
                let turn = self.turn(index, activity);
                if spend.calls > 0 || turn.model.is_none() {
                    turn.model = spend.model.as_deref().or(turn.model);
                }
                turn.spends.push(spend);
            }
            Activity::ToolResult(result) => {
                let mut tools = self.turns.iter_mut().rev().flat_map(|turn| &mut turn.tools);
                if let Some(tool) = tools.find(|it| it.call.id == result.id && it.result.is_none())
                {
                    tool.result = Some((index, result));
                }
            }
            Activity::Instructions { .. } | Activity::Notice { .. } => {}
        }
    }

    /// The turn that `activity` belongs to, begun if need be.
    fn turn(&mut self, index: usize, activity: &Activity) -> &mut Turn<'a> {
        let open = self.turns.last().filter(|_| self.is_answering);
        if !open.is_some_and(|turn| turn.admits(activity)) {
            self.turns.push(Turn {
                first: index,
                agent: self.agent,
                model: self.model,
                began_with_spend: matches!(activity, Activity::Spent(_)),
                ..Turn::default()
            });
        }
        self.is_answering = true;
        let latest = self.turns.len() - 1;
        let turn = &mut self.turns[latest];
        if turn.tools.iter().all(|tool| tool.result.is_none()) {
            turn.last = index;
        }
        turn
    }
}

impl Turn<'_> {
    pub(super) fn total(&self) -> Total {
        Total::of(self.spends.iter().copied())
    }

    fn admits(&self, activity: &Activity) -> bool {
        let is_counted = self.spends.iter().any(|spend| spend.calls > 0);
        let is_waiting = self.tools.iter().any(|tool| tool.result.is_none());
        match activity {
            Activity::Spent(spend) => spend.calls == 0 || !is_counted,
            // Such as a command that a script of this turn runs.
            Activity::ToolCall(_) if is_waiting => true,
            _ if is_counted => self.began_with_spend,
            // An agent may report no tokens until it has finished.
            _ => is_waiting || self.tools.is_empty(),
        }
    }
}

impl Total {
    pub(super) fn of<'a>(spends: impl IntoIterator<Item = &'a Spend>) -> Self {
        let mut total = Self::default();
        for spend in spends {
            total.calls += spend.calls;
            total.usage += spend.usage;
            total.cost += spend.cost;
            total.latency_ms = spend.latency_ms.or(total.latency_ms);
        }
        total
    }

    /// Both formats count cached tokens as input.
    pub(super) fn input(self) -> u64 {
        self.usage.input + self.usage.cache_read + self.usage.cache_write
    }

    /// True, or else nothing to say.
    pub(super) fn is_estimate(self) -> Option<bool> {
        matches!(self.cost, Cost::Estimate(_)).then_some(true)
    }
}
