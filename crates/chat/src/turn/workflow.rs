//! The workflow's second half: what the active task needs next.

use serde_json::{Map, Value};
use tackroom_core::{Decision, Scope};

use super::composer;
use super::gate::{self, Passage};
use super::policy::{self, Ruling};
use super::resolver::Data;
use crate::answer::word;

use crate::contract::{Action, Contracts, DEFAULT_QUEUE, Field, Then, UseCase};
use crate::phrase::{Line, Part, Stock};
use crate::state::{Ended, State, Task};
use crate::{Ending, PendingAction};

/// What a decision has for the user, and for the trace.
#[derive(Debug, Default)]
pub(super) struct Notes {
    pub(super) lines: Vec<Line>,
    pub(super) decisions: Vec<Decision>,
}

#[derive(Debug)]
pub(super) enum Next {
    /// The user has been asked something.
    Wait,
    Act(PendingAction),
    HandOver {
        queue: String,
        reason: String,
    },
    End(Ending),
}

impl Notes {
    pub(super) fn say(&mut self, line: impl Into<Line>) {
        self.lines.push(line.into());
    }
}

/// Ends the active task, and turns to the one that it had interrupted.
pub(super) fn end(state: &mut State, contracts: &Contracts, ending: Ending, notes: &mut Notes) {
    let Some(task) = state.tasks.pop() else { return };
    let (use_case, fields) = (task.use_case.clone(), task.values().into());
    notes.decisions.push(Decision::Finished { use_case, outcome: word(ending), fields });
    let facts = task.collected();
    state.ended =
        Some(Ended { use_case: task.use_case, ending, facts, said: Vec::new(), result: None });
    // What was said for one request is not to be taken for the next.
    state.recent.clear();
    if state.tasks.is_empty() {
        state.attachments.clear();
    }
    let resumed = state.tasks.last().and_then(|task| contracts.get(&task.use_case));
    if let Some(use_case) = resumed.filter(|_| state.desk.is_none()) {
        notes.say(Stock::Resume.with(Part::phrase(&use_case.description)));
    }
}

/// What the active task needs now. It notes in the task what the user is being asked.
pub(super) fn next(use_case: &UseCase, state: &mut State, data: &Data, notes: &mut Notes) -> Next {
    let (user, has_answered) = (&state.user, state.answered_aside);
    let Some(task) = state.tasks.last_mut() else { return Next::Wait };
    let is_missing = |field: &&Field| field.is_required && !task.facts.contains_key(&field.id);
    let missing: Vec<_> = data.fields(use_case).filter(is_missing).collect();
    let value = |field: &Field| {
        let given = task.facts.get(&field.id).map(|fact| &fact.value);
        Some((field.id.clone(), given.or(field.default.as_ref())?.clone()))
    };
    let payload: Map<_, _> = data.fields(use_case).filter_map(value).collect();
    let scope = policy::scope(task, payload.clone(), user);
    let lacks_prefill = use_case.prefill.is_some() && task.prefill.is_none();
    let is_cut_off =
        data.has_failed || (lacks_prefill && data.fields(use_case).any(|field| field.is_read_only));
    let is_complete = missing.is_empty() && !is_cut_off && !data.lacks_form;

    (task.missing, task.asked) = (missing.iter().map(|field| field.id.clone()).collect(), None);
    let shown = task.pending.take().filter(|shown| shown.payload == payload && missing.is_empty());
    if let Some(id) = &task.misfilled {
        return Next::to_anyone(format!("The backend gave no valid `{id}`."));
    }
    let ruling = policy::rule(use_case, task, &scope, is_complete);
    let mut step = Step { use_case, task, data, scope, notes };
    if matches!(ruling, Ruling::Broken(_)) && lacks_prefill {
        return step.stall(shown);
    }
    if let Some(next) = step.enforce(ruling).or_else(|| step.ask(&missing)) {
        return next;
    }
    if let Some(field) = missing.iter().find(|field| field.is_read_only && !is_cut_off) {
        return Next::to_anyone(format!("The backend gave no valid `{}`.", field.id));
    }
    match &use_case.action {
        _ if !is_complete => step.stall(shown),
        Action::Tool { name, needs_consent } => step.propose(name, payload, user, *needs_consent),
        Action::Handoff { queue } => {
            Next::HandOver { queue: queue.clone(), reason: use_case.description.clone() }
        }
        Action::None => {
            step.notes.lines.extend(composer::completion(use_case, &step.scope, has_answered));
            Next::End(Ending::Ok)
        }
    }
}

impl Next {
    fn to_anyone(reason: String) -> Self {
        Self::HandOver { queue: DEFAULT_QUEUE.to_owned(), reason }
    }
}

struct Step<'a> {
    use_case: &'a UseCase,
    task: &'a mut Task,
    data: &'a Data,
    scope: Scope,
    notes: &'a mut Notes,
}

impl Step<'_> {
    /// `None` if the policies let it go on.
    fn enforce(&mut self, ruling: Ruling<'_>) -> Option<Next> {
        let use_case = self.use_case.name.clone();
        let policy = match ruling {
            Ruling::Holds(policy) if policy.then != Then::Allow => policy,
            Ruling::Holds(_) | Ruling::Open => return None,
            Ruling::Broken(why) => {
                let next = Next::to_anyone(format!("A policy could not be judged: {why}"));
                self.notes.decisions.push(Decision::Ruled {
                    use_case,
                    then: "error".to_owned(),
                    reason: why,
                });
                return Some(next);
            }
        };
        let reason = policy.reason.as_deref().unwrap_or(policy.when.source()).to_owned();
        self.notes.decisions.push(Decision::Ruled {
            use_case,
            then: word(policy.then),
            reason: reason.clone(),
        });
        let next = if policy.then == Then::Refuse {
            self.notes.say(Stock::Refused);
            Next::End(Ending::Refused)
        } else {
            Next::HandOver { queue: policy.queue.clone(), reason }
        };
        self.notes.lines.extend(policy.reason.as_deref().map(Part::phrase).map(Line::from));
        Some(next)
    }

    /// `None` if the user can give none of the missing fields now.
    fn ask(&mut self, missing: &[&Field]) -> Option<Next> {
        let has_choices =
            |field: &Field| field.catalog().is_none() || self.data.items(field).is_some();
        let field = missing.iter().find(|field| !field.is_read_only && has_choices(field))?;
        if self.data.items(field).is_some_and(|items| items.iter().all(|item| !item.can_deliver)) {
            self.notes.say(Stock::NothingToChoose.with(Part::phrase(&field.title)));
            return Some(Next::End(Ending::Failed));
        }
        // The answer will be a fresh request, whatever went wrong before.
        (self.task.asked, self.task.needs_consent) = (Some(field.id.clone()), false);
        self.notes.lines.extend(composer::question(field, self.data));
        Some(Next::Wait)
    }

    fn propose(
        &mut self,
        tool: &str,
        payload: Map<String, Value>,
        user: &Value,
        needs_consent: bool,
    ) -> Next {
        let Self { use_case, task, data, scope, notes } = self;
        let action = gate::seal(tool, payload, task, user);
        let hash = action.payload_hash.clone();
        match gate::pass(task, &action, needs_consent) {
            Passage::Free => return Next::Act(action),
            Passage::Confirmed => {
                notes.decisions.push(Decision::Confirmed { hash });
                return Next::Act(action);
            }
            Passage::Declined => notes.say(Stock::Declined),
            Passage::Unconfirmed => {
                let (tool, payload) = (tool.to_owned(), action.payload.clone());
                notes.lines.extend(composer::proposal(use_case, task, data, &payload, scope));
                notes.decisions.push(Decision::Proposed { tool, payload: payload.into(), hash });
                task.pending = Some(action);
            }
        }
        Next::Wait
    }

    /// The backend cannot tell us what we need. What was `shown` stands, so that the same yes can be
    /// given again. Nothing runs unasked afterwards, since the user may have moved on.
    fn stall(&mut self, shown: Option<PendingAction>) -> Next {
        self.task.needs_consent |= self.task.missing.is_empty();
        self.task.pending = shown;
        self.notes.say(Stock::Unavailable);
        Next::Wait
    }
}
