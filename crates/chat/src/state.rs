//! All that a conversation remembers. Each part is bounded, so a turn costs the same however late.

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tackroom_core::text;

use crate::contract::{Contracts, Item};
use crate::phrase::Line;
use crate::{
    Attachment, ChatError, CollectedFact, Ending, Origin, PendingAction, Phase, Role, Standing,
    ToolReport,
};

const FORMAT: u32 = 1;

/// How much of the talk the model is shown again.
const RECENT_LINES: usize = 4;
const RECENT_BYTES: usize = 1000;
const KEPT_ATTACHMENTS: usize = 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    format: u32,
    /// An object with an `id`, or null.
    pub(crate) user: Value,
    pub(crate) language: Option<String>,
    /// Phrases in that language. They are not shared: one user's words shaped them.
    pub(crate) translations: IndexMap<String, String>,
    /// The use cases under way, each at most once. The last is active.
    pub(crate) tasks: Vec<Task>,
    /// Numbers tasks, handovers and operators' replies.
    serial: u64,
    pub(crate) ended: Option<Ended>,
    pub(crate) answered_aside: bool,
    pub(crate) tool_results: Vec<ToolReport>,
    pub(crate) recent: Vec<(Role, String)>,
    pub(crate) attachments: Vec<Attachment>,
    /// The turn that is committed and not yet answered, because it acts.
    pub(crate) open: Option<Draft>,
    pub(crate) intent: Option<Intent>,
    pub(crate) desk: Option<Desk>,
    pub(crate) outbox: Vec<Letter>,
    pub(crate) worked_ms: u64,
}

/// One go at a use case.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) use_case: String,
    pub(crate) serial: u64,
    pub(crate) facts: IndexMap<String, Fact>,
    /// What the `prefill` tool answered.
    pub(crate) prefill: Option<Value>,
    /// The fields that it has been tried for. A value that the user takes away does not come back.
    pub(crate) prefilled: Vec<String>,
    pub(crate) form: Option<Form>,
    /// The field that the last reply asked for.
    pub(crate) asked: Option<String>,
    pub(crate) missing: Vec<String>,
    /// What the last reply asked the user to confirm.
    pub(crate) pending: Option<PendingAction>,
    /// The hash that the user has had before them, and since when.
    pub(crate) seen: Option<(String, Timestamp)>,
    /// A `readOnly` field for which `prefill` gave a value that does not fit.
    pub(crate) misfilled: Option<String>,
    /// The hash that the user said no to. It is not put to them again until they ask.
    pub(crate) declined: Option<String>,
    /// The user has said yes in this turn, to this hash. A yes never outlives its turn.
    #[serde(skip)]
    pub(crate) consent: Option<String>,
    /// Something in this turn was meant for it and not taken, so no yes in this turn counts.
    #[serde(skip)]
    pub(crate) is_in_doubt: bool,
    /// Even an action with `confirm: false` now needs a yes, since the moment for it has passed.
    pub(crate) needs_consent: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fact {
    pub(crate) value: Value,
    pub(crate) origin: Origin,
    pub(crate) quote: Option<String>,
    /// Code could not check that it is meant for this request, so no action takes it unconfirmed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_unsure: bool,
    /// The catalog's items that `value` names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) items: Vec<Item>,
}

/// The fields that a backend asked for, and what it was told.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Form {
    pub(crate) arguments: Map<String, Value>,
    pub(crate) schema: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ended {
    pub(crate) use_case: String,
    pub(crate) ending: Ending,
    pub(crate) facts: Vec<CollectedFact>,
    /// What the user was told, and the short envelope that it came from.
    pub(crate) said: Vec<Line>,
    pub(crate) result: Option<Value>,
}

/// An answer in the making.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Draft {
    pub(crate) message: String,
    pub(crate) lines: Vec<Line>,
    pub(crate) files: Vec<Value>,
    pub(crate) tool_results: Vec<ToolReport>,
    /// When its process last showed that it lives.
    pub(crate) pulse: Timestamp,
}

/// An action that is recorded, and may or may not have reached its tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Intent {
    pub(crate) action: PendingAction,
    pub(crate) key: String,
}

/// The open handover.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Desk {
    pub(crate) id: String,
    pub(crate) has_replied: bool,
}

/// A reply that no caller is waiting for, and that the webhook has not taken yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Letter {
    pub(crate) id: String,
    pub(crate) key: String,
    pub(crate) from: Role,
    pub(crate) text: String,
    pub(crate) files: Vec<Value>,
    pub(crate) written: Timestamp,
    pub(crate) has_failed: bool,
}

impl State {
    pub(crate) fn new() -> Self {
        Self { format: FORMAT, ..Self::default() }
    }

    pub(crate) fn read(stored: &str) -> Result<Self, ChatError> {
        let state: Self = serde_json::from_str(stored)?;
        if state.format != FORMAT {
            let found = state.format;
            let why = format!("its state has format {found}, and this tackroom reads {FORMAT}");
            return Err(ChatError::Damaged(why));
        }
        Ok(state)
    }

    pub(crate) fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// Whether it has work that nobody may come back to ask for.
    pub(crate) fn is_unsettled(&self) -> bool {
        self.open.is_some() || !self.outbox.is_empty()
    }

    pub(crate) fn remember(&mut self, role: Role, said: &str) {
        self.recent.push((role, text::clip(said, RECENT_BYTES).into_owned()));
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_LINES));
    }

    pub(crate) fn attach(&mut self, files: &[Attachment]) {
        self.attachments.retain(|old| files.iter().all(|new| new.handle() != old.handle()));
        self.attachments.extend_from_slice(files);
        self.attachments.drain(..self.attachments.len().saturating_sub(KEPT_ATTACHMENTS));
    }

    /// Drops the tasks whose use case has been removed since they began, and counts them.
    pub(crate) fn drop_orphans(&mut self, contracts: &Contracts) -> usize {
        let before = self.tasks.len();
        self.tasks.retain(|task| contracts.get(&task.use_case).is_some());
        before - self.tasks.len()
    }

    pub(crate) fn standing(&self) -> Standing {
        let mut standing =
            Standing { last_tool_results: self.tool_results.clone(), ..Standing::default() };
        let mut waiting = self.tasks.iter().rev();
        // A use case that ended in a handover is what the operator has to see.
        let ended = self.ended.as_ref().filter(|ended| match ended.ending {
            Ending::HandedOff => self.desk.is_some(),
            Ending::Cancelled => false,
            Ending::Ok | Ending::Failed | Ending::Refused => self.tasks.is_empty(),
        });
        if let Some(ended) = ended {
            standing.active_use_case = Some(ended.use_case.clone());
            standing.collected_facts = ended.facts.clone();
            standing.phase = Phase::Done;
            standing.outcome = self.desk.is_none().then_some(ended.ending);
        } else if let Some(task) = waiting.next() {
            standing.active_use_case = Some(task.use_case.clone());
            standing.collected_facts = task.collected();
            standing.missing_fields = task.missing.clone();
            standing.pending_action = task.pending.clone();
            standing.phase = match &task.pending {
                Some(_) => Phase::AwaitingConfirmation,
                None => Phase::Collecting,
            };
        }
        standing.waiting_use_cases = waiting.map(|task| task.use_case.clone()).collect();
        if let Some(desk) = &self.desk {
            (standing.phase, standing.handover) = (Phase::HandedOff, Some(desk.id.clone()));
        } else if self.open.is_some() {
            standing.phase = Phase::Executing;
        } else if self.answered_aside && standing.phase != Phase::Done {
            standing.phase = Phase::AnsweringSideQuestion;
        }
        standing
    }
}

impl Task {
    pub(crate) fn values(&self) -> Map<String, Value> {
        self.facts.iter().map(|(id, fact)| (id.clone(), fact.value.clone())).collect()
    }

    pub(crate) fn collected(&self) -> Vec<CollectedFact> {
        let shown = |(id, fact): (&String, &Fact)| CollectedFact {
            field_id: id.clone(),
            value: fact.value.clone(),
            source: fact.origin,
            quote: fact.quote.clone(),
        };
        self.facts.iter().map(shown).collect()
    }

    pub(crate) fn doubt(&mut self) {
        (self.is_in_doubt, self.needs_consent) = (true, true);
    }

    /// Whatever it had put to the user no longer stands.
    pub(crate) fn suspend(&mut self) {
        (self.asked, self.pending, self.seen, self.consent) = (None, None, None, None);
    }
}

impl Fact {
    pub(crate) fn new(value: Value, origin: Origin) -> Self {
        Self { value, origin, quote: None, is_unsure: false, items: Vec::new() }
    }
}
