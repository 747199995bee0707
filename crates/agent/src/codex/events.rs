//! Reads codex's stdout for how its turn begins and ends, and its transcripts for what it did.

use serde_json::Value;
use tackroom_core::{Activity, Cost, Reply, Spend, Usage};

use super::rollout::{self, Rollouts};
use super::{PROGRAM, calls, failure};
use crate::Outcome;
use crate::headless::{Conversation, OutputSchema, Reader, beyond, string, total};

pub(super) struct Events {
    rollouts: Rollouts,
    schema: Option<OutputSchema>,
    thread: Option<String>,
    began: bool,
    /// What is to follow the start of the session in the trace.
    pending: Vec<Activity>,
    /// The conversation's tokens before this turn, and whether this turn's have been counted.
    earlier: Usage,
    counted: bool,
    answer: String,
    /// How the turn ended: well, or with an error's message.
    ending: Option<Result<(), String>>,
    gave_up: bool,
}

impl Reader for Events {
    fn read(&mut self, event: &Value, trace: &mut Vec<Activity>) {
        if let Some(id) = string(&event["thread_id"]).filter(|_| event["type"] == "thread.started")
        {
            self.rollouts.follow(&id);
            self.thread = Some(id);
        }
        let known = self.pending.len();
        self.rollouts.poll(&mut self.pending);
        self.counted |= self.pending[known..].iter().any(|it| matches!(it, Activity::Spent(_)));

        let kind = event["type"].as_str().unwrap_or_default();
        match kind {
            "item.completed" => self.item(&event["item"]),
            "turn.completed" => {
                if !self.counted {
                    self.count_turn(&event["usage"]);
                }
                self.ending = Some(Ok(()));
            }
            "turn.failed" => {
                self.ending = Some(Err(string(&event["error"]["message"]).unwrap_or_default()));
            }
            "error" => {
                let message = string(&event["message"]).unwrap_or_default();
                if !self.gave_up && failure::starts_waiting(&message) {
                    (self.gave_up, self.ending) = (true, Some(Err(message)));
                }
            }
            _ => {}
        }
        // The transcript names the version and the model a moment after stdout names the thread.
        if self.rollouts.facts.under_way || self.ending.is_some() || kind == "item.started" {
            self.begin(trace);
        }
        if self.began {
            trace.append(&mut self.pending);
        }
    }

    fn gave_up(&self) -> bool {
        self.gave_up
    }

    fn finish(mut self, trace: &mut Vec<Activity>) -> Option<Outcome> {
        self.read(&Value::Null, trace);
        if self.thread.is_some() {
            self.begin(trace);
        }
        trace.append(&mut self.pending);
        self.rollouts.close(trace);
        if let Err(message) = self.ending? {
            return Some(failure::classify(&message, &self.rollouts.facts));
        }
        let output =
            self.schema.and_then(|it| Some(it.restore(serde_json::from_str(&self.answer).ok()?)));
        let text = if output.is_some() { String::new() } else { self.answer };
        Some(Outcome::Replied(Reply { text, output, failure: None }))
    }
}

impl Events {
    pub(super) fn new(
        mut rollouts: Rollouts,
        resumes: Option<Conversation<'_>>,
        schema: Option<OutputSchema>,
        notice: Option<Activity>,
    ) -> Self {
        let unrecorded = resumes.and_then(|conversation| catch_up(&mut rollouts, conversation));
        Self {
            rollouts,
            schema,
            thread: None,
            began: false,
            pending: notice.into_iter().chain(unrecorded.map(Activity::Spent)).collect(),
            earlier: resumes.map(Conversation::usage).unwrap_or_default(),
            counted: false,
            answer: String::new(),
            ending: None,
            gave_up: false,
        }
    }

    fn begin(&mut self, trace: &mut Vec<Activity>) {
        if !std::mem::replace(&mut self.began, true) {
            trace.push(Activity::Session {
                agent: PROGRAM.name.to_owned(),
                version: self.rollouts.facts.version.clone(),
                model: self.rollouts.facts.model.clone(),
                id: self.thread.clone(),
            });
        }
    }

    fn item(&mut self, item: &Value) {
        let text = string(&item["text"]).unwrap_or_default();
        if item["type"] == "agent_message" {
            self.answer.clone_from(&text);
        }
        match item["type"].as_str().unwrap_or_default() {
            "error" => {
                self.pending.extend(string(&item["message"]).map(|text| Activity::Notice { text }))
            }
            _ if self.rollouts.is_found() => {}
            "agent_message" => self.pending.push(Activity::Message { text }),
            "reasoning" => self.pending.push(Activity::Reasoning { text, opaque: None }),
            _ => self.pending.extend(calls::from_stdout(item, &self.rollouts.workspace)),
        }
    }

    /// Where no transcript gave each call's tokens, stdout's total for the conversation must do.
    fn count_turn(&mut self, total: &Value) {
        let (conversation, is_given) = (rollout::usage(total), total.is_object());
        let fresh = beyond(self.earlier, conversation);
        let spend = self.rollouts.spend(
            None,
            1,
            if fresh == Usage::default() { conversation } else { fresh },
        );
        let cost = if is_given { spend.cost } else { Cost::Unknown };
        self.pending.push(Activity::Spent(Spend { cost, ..spend }));
    }
}

/// Skips what the transcripts already hold. Returns what codex spent after its runner was killed.
fn catch_up(rollouts: &mut Rollouts, conversation: Conversation<'_>) -> Option<Spend> {
    let mut past = Vec::new();
    rollouts.follow(conversation.id);
    rollouts.poll(&mut past);
    rollouts.close(&mut past);
    let facts = &mut rollouts.facts;
    (facts.under_way, facts.error, facts.resets_in) = (false, Value::Null, None);

    let spends = past.iter().filter_map(Activity::spend).map(|spend| spend.usage);
    let recorded: u32 = conversation.spends().map(|spend| spend.calls).sum();
    let calls = u32::try_from(spends.clone().count()).ok()?.saturating_sub(recorded);
    (calls > 0).then(|| rollouts.spend(None, calls, beyond(conversation.usage(), total(spends))))
}
