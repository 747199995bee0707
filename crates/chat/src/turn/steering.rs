//! The workflow's first half: what the commands that fill no field do to the state.

use serde_json::json;
use tackroom_core::Decision;

use super::workflow::{self, Notes};
use super::{composer, gate};
use crate::Ending;
use crate::command::Command;
use crate::contract::Contracts;
use crate::phrase::{Line, Part, Stock};
use crate::state::{State, Task};

const NO_TASK: &str = "no use case is under way";

#[derive(Debug)]
pub(super) struct Steered {
    /// The task that was started or taken up again.
    pub(super) started: Option<usize>,
    pub(super) wants_a_person: bool,
}

struct Helm<'a> {
    state: &'a mut State,
    contracts: &'a Contracts,
    notes: &'a mut Notes,
    /// The message holds nothing to act on, so it is worth saying why not.
    is_adrift: bool,
    started: Vec<String>,
    wants_a_person: bool,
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
    let is_adrift = commands.iter().all(|command| {
        matches!(command, Command::OutOfScope | Command::SmallTalk | Command::Clarify { .. })
    });
    let mut helm =
        Helm { state, contracts, notes, is_adrift, started: Vec::new(), wants_a_person: false };
    for command in commands {
        let refused = helm.obey(&command).err().map(str::to_owned);
        helm.notes.decisions.push(Decision::Commanded { command: json!(command), refused });
    }
    let started =
        helm.state.tasks.iter().position(|task| Some(&task.use_case) == helm.started.first());
    Steered { started, wants_a_person: helm.wants_a_person }
}

impl Helm<'_> {
    fn obey(&mut self, command: &Command) -> Result<(), &'static str> {
        let Self { state, contracts, notes, .. } = self;
        match command {
            Command::Start { use_case } => {
                if start(state, contracts, use_case, self.started.len(), notes)? {
                    self.started.push(use_case.clone());
                }
            }
            Command::Confirm if self.wants_a_person => {
                return Err("the user also asked for a person");
            }
            Command::Confirm => gate::agree(state.tasks.last_mut().ok_or(NO_TASK)?)?,
            Command::Decline => gate::decline(state.tasks.last_mut().ok_or(NO_TASK)?)?,
            Command::Cancel => cancel(state, contracts, notes).ok_or(NO_TASK)?,
            Command::HandOver => self.wants_a_person = true,
            Command::Recap => notes.lines.extend(composer::recap(state, contracts)),
            Command::SideQuestion { use_case, passage, translation } => {
                let answer = self.passage(use_case.as_deref(), *passage, translation.as_deref());
                self.notes.say(answer.unwrap_or(Part::Stock(Stock::NoAnswer)));
                self.state.answered_aside = true;
            }
            Command::Clarify { question } => match question.as_deref().and_then(Line::question) {
                Some(asking) => notes.lines.extend(asking),
                None => self.redirect(Stock::Clarify),
            },
            Command::OutOfScope => self.redirect(Stock::OutOfScope),
            Command::SmallTalk => {}
            Command::Set(_) | Command::Correct(_) | Command::Select(_) => {
                return Err("that is the collector's to judge");
            }
        }
        Ok(())
    }

    fn passage(
        &self,
        use_case: Option<&str>,
        number: Option<usize>,
        translation: Option<&str>,
    ) -> Option<Part> {
        let name = use_case.or(self.state.tasks.last().map(|task| task.use_case.as_str()))?;
        let passage = self.contracts.get(name)?.knowledge.get(number?.checked_sub(1)?)?;
        let translation = translation.filter(|text| {
            self.state.language.is_some() && super::translator::is_faithful(text, &passage.text)
        });
        Some(
            translation
                .map_or_else(|| Part::phrase(&passage.text), |text| Part::Text(text.to_owned())),
        )
    }

    fn redirect(&mut self, why: Stock) {
        if std::mem::take(&mut self.is_adrift) {
            self.notes.say(why);
            if self.state.tasks.is_empty() {
                self.notes.lines.extend(composer::choices(self.contracts));
            }
        }
    }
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
            state.ended.iter_mut().for_each(|ended| ended.said.clear());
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
    workflow::end(state, contracts, Ending::Cancelled, notes);
    Some(())
}
