//! The workflow: what commands do to the state, and what must happen next. It does no I/O.

use serde_json::{Map, json};
use tackroom_core::Decision;

use super::composer;
use super::gate::{self, Passage};
use super::policy::{self, Ruling};
use super::resolver::Data;
use crate::answer::word;
use crate::command::Command;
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

#[derive(Debug, Default)]
pub(super) struct Steered {
    /// The task that was started or taken up again.
    pub(super) started: Option<usize>,
    pub(super) wants_a_person: bool,
}

impl Notes {
    pub(super) fn say(&mut self, line: impl Into<Line>) {
        self.lines.push(line.into());
    }
}

/// Commands take effect in a fixed order, whatever order the model gave them in. Each that holds
/// an action back comes before the yes that would let it go.
pub(super) fn steer(
    state: &mut State,
    contracts: &Contracts,
    mut commands: Vec<Command>,
    notes: &mut Notes,
) -> Steered {
    commands.sort_by_key(|command| match command {
        Command::SideQuestion { .. } | Command::Recap | Command::Clarify { .. } => 0,
        Command::Decline | Command::HandOver => 1,
        Command::Cancel => 2,
        Command::Confirm => 3,
        _ => 4,
    });
    commands.dedup();
    let is_all = |command: &Command| {
        matches!(command, Command::OutOfScope | Command::SmallTalk | Command::Clarify { .. })
    };
    let says_no_more = commands.iter().all(is_all);
    let (mut steered, mut started) = (Steered::default(), Vec::new());
    for command in commands {
        let no_task = "no use case is under way";
        let result = match &command {
            Command::Start { use_case } => start(state, contracts, use_case, started.len(), notes)
                .map(|has_moved| started.extend(has_moved.then(|| use_case.clone()))),
            Command::Confirm if steered.wants_a_person => Err("the user also asked for a person"),
            Command::Confirm => state.tasks.last_mut().map_or(Err(no_task), gate::agree),
            Command::Decline => state.tasks.last_mut().map_or(Err(no_task), gate::decline),
            Command::Cancel => cancel(state, contracts, notes).ok_or(no_task),
            Command::HandOver => Ok(steered.wants_a_person = true),
            Command::Recap => Ok(notes.lines.extend(composer::recap(state, contracts))),
            Command::SideQuestion { use_case, passage, translation } => {
                let name = use_case.as_ref().or(state.tasks.last().map(|task| &task.use_case));
                let knowledge = name.and_then(|name| contracts.get(name)).map(|it| &it.knowledge);
                let found = knowledge.zip(passage.and_then(|number| number.checked_sub(1)));
                let translation = translation
                    .as_ref()
                    .filter(|text| state.language.is_some() && !text.trim().is_empty());
                notes.say(match (found.and_then(|(all, index)| all.get(index)), translation) {
                    (Some(_), Some(translation)) => Part::Text(translation.clone()),
                    (Some(passage), None) => Part::phrase(&passage.text),
                    (None, _) => Part::Stock(Stock::NoAnswer),
                });
                Ok(state.answered_aside = true)
            }
            Command::Clarify { question } => {
                state.tasks.last_mut().into_iter().for_each(Task::doubt);
                let question = question.as_deref().and_then(Line::question);
                notes.lines.extend(question.or(says_no_more.then(|| Stock::Clarify.into())));
                if says_no_more && state.tasks.is_empty() {
                    notes.lines.extend(composer::choices(contracts));
                }
                Ok(())
            }
            Command::OutOfScope if says_no_more => {
                notes.say(Stock::OutOfScope);
                notes.lines.extend(
                    state
                        .tasks
                        .is_empty()
                        .then(|| composer::choices(contracts))
                        .into_iter()
                        .flatten(),
                );
                Ok(())
            }
            Command::OutOfScope | Command::SmallTalk => Ok(()),
            Command::Set(_) | Command::Correct(_) | Command::Select(_) => {
                Err("that is the collector's to judge")
            }
        };
        notes.decisions.push(Decision::Commanded {
            command: json!(command),
            refused: result.err().map(str::to_owned),
        });
    }
    steered.started = state.tasks.iter().position(|task| Some(&task.use_case) == started.first());
    steered
}

/// Puts a use case's task on top, but beneath the `ahead` that the same message asked for first,
/// and beneath one that has just been confirmed. False if it was among those already.
fn start(
    state: &mut State,
    contracts: &Contracts,
    name: &str,
    ahead: usize,
    notes: &mut Notes,
) -> Result<bool, &'static str> {
    contracts.get(name).ok_or("there is no such use case")?;
    let is_confirmed = state.tasks.last().is_some_and(|task| task.consent.is_some());
    let ahead = ahead + usize::from(is_confirmed);
    let task = match state.tasks.iter().position(|task| task.use_case == name) {
        Some(place) if place + ahead.max(1) >= state.tasks.len() => {
            state.tasks[place].declined = None;
            return Ok(false);
        }
        Some(place) => Task { declined: None, ..state.tasks.remove(place) },
        None => {
            notes.decisions.push(Decision::Started { use_case: name.to_owned() });
            Task { use_case: name.to_owned(), serial: state.next_serial(), ..Task::default() }
        }
    };
    let place = state.tasks.len() - ahead;
    state.tasks[..place].iter_mut().for_each(Task::suspend);
    // Nobody reads this message for it, so it may lack something that was said.
    state.tasks.insert(place, Task { needs_consent: task.needs_consent || ahead > 0, ..task });
    Ok(true)
}

fn cancel(state: &mut State, contracts: &Contracts, notes: &mut Notes) -> Option<()> {
    let use_case = contracts.get(&state.tasks.last()?.use_case)?;
    notes.say(Stock::Cancelled.with(Part::phrase(&use_case.description)));
    end(state, contracts, Ending::Cancelled, notes);
    Some(())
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
    if state.tasks.is_empty() {
        state.recent.clear();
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
    let fields = data.fields(use_case);
    let missing: Vec<_> = fields
        .clone()
        .filter(|field| field.is_required && !task.facts.contains_key(&field.id))
        .collect();
    task.missing = missing.iter().map(|field| field.id.clone()).collect();
    task.asked = None;
    let lacks_prefill = use_case.prefill.is_some() && task.prefill.is_none();
    let is_cut_off =
        data.has_failed || (lacks_prefill && fields.clone().any(|field| field.is_read_only));
    let is_complete = missing.is_empty() && !is_cut_off && !data.lacks_form;
    let value = |field: &Field| {
        let given = task.facts.get(&field.id).map(|fact| &fact.value);
        Some((field.id.clone(), given.or(field.default.as_ref())?.clone()))
    };
    let payload: Map<_, _> = fields.filter_map(value).collect();
    // What was shown stands through an outage, so that the same yes can be given again.
    let shown = task.pending.take().filter(|shown| shown.payload == payload && missing.is_empty());

    let scope = policy::scope(task, payload.clone(), user);
    let mut ruled = |then: String, reason: &str| {
        let (use_case, reason) = (use_case.name.clone(), reason.to_owned());
        notes.decisions.push(Decision::Ruled { use_case, then, reason });
    };
    match policy::rule(use_case, task, &scope, is_complete) {
        Ruling::Open => {}
        Ruling::Holds(policy) if policy.then == Then::Allow => {}
        Ruling::Holds(policy) => {
            let reason = policy.reason.as_deref().unwrap_or(policy.when.source());
            ruled(word(policy.then), reason);
            let said = policy.reason.as_deref().map(Part::phrase);
            if policy.then == Then::Refuse {
                notes.say(Stock::Refused);
                notes.lines.extend(said.map(Line::from));
                return Next::End(Ending::Refused);
            }
            notes.lines.extend(said.map(Line::from));
            return Next::HandOver { queue: policy.queue.clone(), reason: reason.to_owned() };
        }
        Ruling::Broken(_) if lacks_prefill => return stall(task, shown, notes),
        Ruling::Broken(why) => {
            ruled("error".to_owned(), &why);
            return Next::HandOver {
                queue: DEFAULT_QUEUE.to_owned(),
                reason: format!("A policy could not be judged: {why}"),
            };
        }
    }

    let can_ask = |field: &&&Field| {
        !field.is_read_only && (field.catalog().is_none() || data.items(field).is_some())
    };
    if let Some(field) = missing.iter().find(can_ask) {
        if data.items(field).is_some_and(|items| items.iter().all(|item| !item.can_deliver)) {
            notes.say(Stock::NothingToChoose.with(Part::phrase(&field.title)));
            return Next::End(Ending::Failed);
        }
        // The answer will be a fresh request, whatever went wrong before.
        (task.asked, task.needs_consent) = (Some(field.id.clone()), false);
        notes.lines.extend(composer::question(field, data));
        return Next::Wait;
    } else if let Some(field) = missing.iter().find(|field| field.is_read_only && !is_cut_off) {
        return Next::HandOver {
            queue: DEFAULT_QUEUE.to_owned(),
            reason: format!("The backend gave no valid `{}`.", field.id),
        };
    } else if !is_complete {
        return stall(task, shown, notes);
    }

    match &use_case.action {
        Action::None => {
            notes.lines.extend(composer::completion(use_case, &scope, has_answered));
            Next::End(Ending::Ok)
        }
        Action::Handoff { queue } => {
            Next::HandOver { queue: queue.clone(), reason: use_case.description.clone() }
        }
        Action::Tool { name, needs_consent } => {
            let action = gate::seal(name, payload, task, user);
            let (tool, hash) = (name.clone(), action.payload_hash.clone());
            match gate::pass(task, &action, *needs_consent) {
                Passage::Free => return Next::Act(action),
                Passage::Confirmed => {
                    notes.decisions.push(Decision::Confirmed { hash });
                    return Next::Act(action);
                }
                Passage::Declined => notes.say(Stock::Declined),
                Passage::Unconfirmed => {
                    notes.lines.extend(composer::proposal(
                        use_case,
                        task,
                        data,
                        &action.payload,
                        &scope,
                    ));
                    notes.decisions.push(Decision::Proposed {
                        tool,
                        payload: action.payload.clone().into(),
                        hash,
                    });
                    task.pending = Some(action);
                }
            }
            Next::Wait
        }
    }
}

/// The backend cannot tell us what we need. When it can again, the user may have moved on.
fn stall(task: &mut Task, shown: Option<PendingAction>, notes: &mut Notes) -> Next {
    task.needs_consent |= task.missing.is_empty();
    task.pending = shown;
    notes.say(Stock::Unavailable);
    Next::Wait
}
