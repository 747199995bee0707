//! What a model is asked so as to sort redirects and notes, and what is made of its answers.
//!
//! It first names the kinds from a sample, and then puts each item under one of those names. It
//! never counts: the counts are of its answers, and every item must have one.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tackroom_core::{Diagnostic, Redactor, text};

use super::Family;
use crate::question::object;
use crate::{Request, Turn};

const MOST_FAMILIES: usize = 12;
/// How many items the kinds are named from, and how many are placed with one call.
const SAMPLE: usize = 120;
const BATCH: usize = 20;
const ITEM_BYTES: usize = 900;
const CONTEXT_BYTES: usize = 240;
const OTHER: &str = "other";

const SETTING: &str = "Each item below shows a time when a coding agent drifted from what a \
    person wanted: either the person's correction, or a note that the agent wrote to remember one.";

/// A sign that an agent drifted.
#[derive(Debug)]
pub enum Grievance<'a> {
    Redirect(&'a Turn),
    Note { file: &'a Path, text: String },
}

#[derive(Debug)]
pub struct Sorting<'a> {
    grievances: &'a [Grievance<'a>],
    redactor: &'a Redactor,
    families: Vec<Family>,
    /// The family of each grievance so far.
    placed: Vec<usize>,
}

impl<'a> Sorting<'a> {
    pub fn new(grievances: &'a [Grievance<'a>], redactor: &'a Redactor) -> Self {
        Self { grievances, redactor, families: Vec::new(), placed: Vec::new() }
    }

    pub fn calls(&self) -> usize {
        1 + self.grievances.len().div_ceil(BATCH)
    }

    /// What to ask next. `None` once everything is placed.
    pub fn next_request(&self) -> Option<Result<Request, Diagnostic>> {
        if self.families.is_empty() {
            return Some(self.naming());
        }
        (!self.batch().is_empty()).then(|| self.placing())
    }

    /// Takes the reply to the last request.
    pub fn take(&mut self, reply: &Value) -> Result<(), String> {
        if self.families.is_empty() {
            self.families = named(reply)?;
            return Ok(());
        }
        let place = |number| {
            let name = &reply[tag(number)];
            let place = self.families.iter().position(|family| *name == family.name);
            place.ok_or_else(|| format!("the model put item {} in no known family", number + 1))
        };
        let places: Vec<_> = (0..self.batch().len()).map(place).collect::<Result<_, _>>()?;
        self.placed.extend(places);
        Ok(())
    }

    /// The families that have members, largest first.
    pub fn groups(&self) -> Vec<(Family, Vec<&'a Grievance<'a>>)> {
        let mut groups: Vec<_> = self.families.iter().map(|it| (it.clone(), Vec::new())).collect();
        self.placed.iter().zip(self.grievances).for_each(|(place, it)| groups[*place].1.push(it));
        groups.retain(|(_, members)| !members.is_empty());
        groups.sort_by_key(|(it, members)| (it.name == OTHER, std::cmp::Reverse(members.len())));
        groups
    }

    fn batch(&self) -> &'a [Grievance<'a>] {
        self.grievances[self.placed.len()..].chunks(BATCH).next().unwrap_or_default()
    }

    fn naming(&self) -> Result<Request, Diagnostic> {
        let task = format!(
            "{SETTING} Name the kinds of drift among them, {MOST_FAMILIES} at most. A kind is a \
             habit of the agent's that one rule could address, not a topic or a project."
        );
        let family = object(json!({
            "name": { "type": "string", "description": "Two to five plain words." },
            "description": { "type": "string", "description": "What the agent does, in a sentence." },
        }));
        let sample = self.grievances.iter().step_by(self.grievances.len().div_ceil(SAMPLE).max(1));
        let fields = json!({ "families": { "type": "array", "items": family } });
        Request::new(&task, &self.quoted(sample), fields)
    }

    fn placing(&self) -> Result<Request, Diagnostic> {
        let task = format!("{SETTING} Put each item in the one listed family that fits it best.");
        let listed = self.families.iter().map(|it| format!("{}: {}", it.name, it.description));
        let mut parts = vec![("families".to_owned(), listed.collect::<Vec<_>>().join("\n"))];
        parts.extend(self.quoted(self.batch().iter()));
        let names: Vec<_> = self.families.iter().map(|family| &family.name).collect();
        let field = |number| (tag(number), json!({ "type": "string", "enum": names }));
        Request::new(&task, &parts, Map::from_iter((0..self.batch().len()).map(field)).into())
    }

    fn quoted(&self, grievances: impl Iterator<Item = &'a Grievance<'a>>) -> Vec<(String, String)> {
        let clipped =
            |words: &str| text::clip(&self.redactor.outbound(words), ITEM_BYTES).into_owned();
        let shown = grievances.map(|grievance| match grievance {
            Grievance::Redirect(turn) => {
                let before = self.redactor.outbound(&turn.before);
                let end = before.ceil_char_boundary(before.len().saturating_sub(CONTEXT_BYTES));
                format!("Agent: …{}\nPerson: {}", &before[end..], clipped(&turn.text))
            }
            Grievance::Note { text, .. } => format!("Note: {}", clipped(text)),
        });
        shown.enumerate().map(|(number, text)| (tag(number), text)).collect()
    }
}

fn tag(number: usize) -> String {
    format!("item_{}", number + 1)
}

fn named(reply: &Value) -> Result<Vec<Family>, String> {
    let proposed = Vec::<Family>::deserialize(&reply["families"])
        .map_err(|why| format!("the model's families cannot be read: {why}"))?;
    let mut families = Vec::<Family>::new();
    for Family { name, description } in proposed {
        let (name, description) = (text::headline(&name, 60), text::headline(&description, 300));
        let taken = families.iter().map(|it| it.name.as_str());
        let is_new = !taken.chain(["", OTHER]).any(|it| it.eq_ignore_ascii_case(&name));
        if is_new && families.len() < MOST_FAMILIES {
            families.push(Family { name, description });
        }
    }
    if families.is_empty() {
        return Err("the model named no family".to_owned());
    }
    families.push(Family { name: OTHER.into(), description: "None of the others fits.".into() });
    Ok(families)
}
