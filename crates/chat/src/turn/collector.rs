//! The collector: the one way by which a value gets into a task, whatever its field and its source.

use serde_json::{Map, Value, json};
use tackroom_core::{Decision, text};

use super::citation::{Cited, Place, Sources};
use super::composer::shown;
use super::resolver::Data;
use super::validity::Refusal;
use super::workflow::Notes;
use crate::command::{Command, Extract, Selection};
use crate::contract::{Field, Kind, UseCase};
use crate::phrase::{Line, Part, Stock};
use crate::state::{Fact, Task};
use crate::{Attachment, Origin};

pub(super) struct Collector<'a> {
    pub(super) use_case: &'a UseCase,
    pub(super) data: &'a Data,
    pub(super) attachments: &'a [Attachment],
    pub(super) task: &'a mut Task,
    pub(super) notes: &'a mut Notes,
}

/// What one answer of the model has cited so far.
#[derive(Default)]
struct Claims<'a> {
    places: Vec<Place>,
    /// Values that are not in the words as they are. They wait until the others are judged.
    readings: Vec<(&'a Command, &'a Field, Cited)>,
    has_invented: bool,
}

enum Taken {
    Now,
    Deferred,
}

impl Claims<'_> {
    /// A reading cannot be checked, so it counts only from words of its own, and only in an answer
    /// whose other claims all held.
    fn allow(&mut self, reading: &Cited) -> Result<(), Refusal> {
        let is_taken = |place: &Place| self.places.iter().any(|other| place.is_within(other));
        let why = if self.has_invented {
            "it cannot be checked, and comes with a value that nobody gave"
        } else if reading.places.iter().any(is_taken) {
            "those words are another field's"
        } else {
            self.places.extend(reading.places.iter().cloned());
            return Ok(());
        };
        Err(why.to_owned().into())
    }
}

impl<'a> Collector<'a> {
    /// Takes a form's values. Returns those to try again once the others have had their effect.
    pub(super) fn take_form(&mut self, fields: Map<String, Value>) -> Map<String, Value> {
        let (now, later) = self.by_rounds(fields.into_iter().collect(), |(id, _)| id);
        for (id, value) in now {
            let taken = self.field(&id).and_then(|field| match &value {
                Value::Null => {
                    self.task.facts.shift_remove(&id);
                    Ok(())
                }
                value => self.fact(field, value, Origin::Form).map(|fact| self.put(field, fact)),
            });
            let taken = taken.map_err(|mut refusal| {
                if refusal.say.is_empty() {
                    refusal.say.push(Stock::Invalid.with(Part::Text(text::headline(&id, 60))));
                }
                refusal
            });
            self.conclude(json!({ "do": "set", "field": id, "value": value }), &id, taken);
        }
        later.into_iter().collect()
    }

    /// Files that come when one was asked for are the answer, with no model needed to say so.
    pub(super) fn take_attachments(&mut self, files: &[Attachment]) {
        let asked = self.task.asked.as_ref().filter(|id| !self.task.facts.contains_key(*id));
        let Some(field) = asked.and_then(|id| self.field(id).ok()) else { return };
        if field.kind == Kind::Attached && (field.takes_several() || files.len() == 1) {
            let names: Value = files.iter().map(Attachment::handle).collect();
            let taken =
                self.fact(field, &names, Origin::Attachment).map(|fact| self.put(field, fact));
            self.conclude(
                json!({ "do": "set", "field": field.id, "value": names }),
                &field.id,
                taken,
            );
        }
    }

    /// Takes the model's values. Returns those to try again once the others have had their effect.
    pub(super) fn take_commands(
        &mut self,
        commands: Vec<Command>,
        sources: &Sources<'_>,
    ) -> Vec<Command> {
        let (mut now, later) =
            self.by_rounds(commands, |command| command.field().unwrap_or_default());
        // Words that could fill two fields go to the one that was asked for.
        now.sort_by_key(|command| command.field() != self.task.asked.as_deref());
        let mut claims = Claims::default();
        for command in &now {
            let id = command.field().unwrap_or_default();
            let taken =
                self.field(id).and_then(|field| self.take(field, command, sources, &mut claims));
            if !matches!(taken, Ok(Taken::Deferred)) {
                self.conclude(json!(command), id, taken.map(drop));
            }
        }
        for (command, field, cited) in std::mem::take(&mut claims.readings) {
            let taken = claims.allow(&cited).and_then(|()| self.state(field, cited, command));
            self.conclude(json!(command), &field.id, taken);
        }
        later
    }

    fn take<'c>(
        &mut self,
        field: &'c Field,
        command: &'c Command,
        sources: &Sources<'_>,
        claims: &mut Claims<'c>,
    ) -> Result<Taken, Refusal> {
        match (command, &field.kind) {
            (Command::Select(selection), _) => self.select(field, selection)?,
            (Command::Set(named) | Command::Correct(named), Kind::Attached) => {
                self.fact(field, &named.value, Origin::Attachment)
                    .map(|fact| self.put(field, fact))?;
            }
            (Command::Set(stated) | Command::Correct(stated), Kind::Stated) => {
                let cited = self.cite(field, stated, sources, &claims.places);
                claims.has_invented |= cited.is_err();
                match cited? {
                    None => {}
                    Some(cited) if cited.is_literal => {
                        claims.places.extend(cited.places.iter().cloned());
                        self.state(field, cited, command)?;
                    }
                    Some(cited) => {
                        claims.readings.push((command, field, cited));
                        return Ok(Taken::Deferred);
                    }
                }
            }
            _ => return Err("this field is chosen from a catalog, by `select`".to_owned().into()),
        }
        Ok(Taken::Now)
    }

    /// `None` for a value that the field has already.
    fn cite(
        &self,
        field: &Field,
        stated: &Extract,
        sources: &Sources<'_>,
        taken: &[Place],
    ) -> Result<Option<Cited>, String> {
        let value = fitted(field, &stated.value);
        if self.task.facts.get(&field.id).map_or(value.is_null(), |fact| fact.value == value) {
            return Ok(None);
        }
        let cite = |value: &Value| sources.cite(field, value, &stated.quote, taken).map(Some);
        let cited = cite(&value);
        if cited.is_err() && field.is_free_text() && self.task.asked.as_ref() == Some(&field.id) {
            // The model has reworded the answer to our question. The user's own words will do.
            return cite(&stated.quote.as_str().into()).or(cited);
        }
        cited
    }

    /// Drops the facts that no longer hold, and adds what the backend knows. True if any changed.
    pub(super) fn reconcile(&mut self) -> bool {
        let mut changed = false;
        for (id, fact) in std::mem::take(&mut self.task.facts) {
            let renewed = match self.data.fields(self.use_case).find(|field| field.id == id) {
                None if self.data.lacks_form => Ok(fact),
                None => Err("the use case has no such field any more".to_owned().into()),
                Some(field) if field.kind == Kind::Attached || self.is_waiting(field) => Ok(fact),
                Some(field) if field.is_read_only && fact.origin != Origin::Backend => {
                    Err("only the backend may give it now".to_owned().into())
                }
                Some(field) => self.fact(field, &fact.value, fact.origin).map(|new| Fact {
                    quote: fact.quote,
                    is_unsure: fact.is_unsure,
                    ..new
                }),
            };
            match renewed {
                Ok(fact) => drop(self.task.facts.insert(id, fact)),
                Err(Refusal { why, say }) => {
                    changed = true;
                    self.notes.lines.extend(say);
                    let command = json!({ "do": "keep", "field": id });
                    self.notes.decisions.push(Decision::Commanded { command, refused: Some(why) });
                }
            }
        }
        for field in self.data.fields(self.use_case).filter(|field| field.kind != Kind::Attached) {
            let known = self.task.prefill.as_ref().and_then(|known| known.get(&field.id));
            let is_due = !self.task.prefilled.contains(&field.id) && !self.is_waiting(field);
            let Some(known) = known.filter(|known| is_due && !known.is_null()) else { continue };
            let fact = self.fact(field, known, Origin::Backend).ok();
            self.task.prefilled.push(field.id.clone());
            if fact.is_none() && field.is_read_only {
                self.task.misfilled = Some(field.id.clone());
            }
            if let Some(fact) = fact.filter(|_| !self.task.facts.contains_key(&field.id)) {
                self.task.facts.insert(field.id.clone(), fact);
                changed = true;
            }
        }
        changed
    }

    /// Splits what names fields into what can be judged now and what is better judged after it.
    /// The first part is never empty.
    fn by_rounds<T>(&self, all: Vec<T>, id: impl Fn(&T) -> &str) -> (Vec<T>, Vec<T>) {
        let place = |item: &T| {
            let own = self.use_case.fields.iter().position(|field| field.id == id(item));
            match own.map(|place| (place, &self.use_case.fields[place].kind)) {
                Some((place, Kind::Chosen { .. })) => place + 1,
                Some(_) => 0,
                None if self.use_case.form.is_some() => usize::MAX,
                None => 0,
            }
        };
        let first = all.iter().map(place).min();
        all.into_iter().partition(|item| Some(place(item)) == first)
    }

    fn field(&self, id: &str) -> Result<&'a Field, Refusal> {
        match self.data.fields(self.use_case).find(|field| field.id == id) {
            Some(field) if field.is_read_only => {
                Err(format!("only the backend may give `{id}`").into())
            }
            Some(field) => Ok(field),
            None => Err(format!("there is no field `{id}`").into()),
        }
    }

    /// Its catalog could not be had, or not yet.
    fn is_waiting(&self, field: &Field) -> bool {
        field.catalog().is_some() && self.data.items(field).is_none()
    }

    fn select(&mut self, field: &Field, selection: &Selection) -> Result<(), Refusal> {
        let Selection { ids, confidence, question, .. } = selection;
        let Kind::Chosen { min_confidence, .. } = field.kind else {
            return Err("this field has no catalog".to_owned().into());
        };
        let is_ambiguous = ids.is_empty() || (ids.len() > 1 && !field.takes_several());
        if is_ambiguous || !(min_confidence..=1.0).contains(confidence) {
            let why = format!(
                "{} at confidence {confidence} is no clear choice",
                text::count(ids.len(), "id")
            );
            return Err(Refusal {
                why,
                say: question.as_deref().and_then(Line::question).into_iter().flatten().collect(),
            });
        }
        self.fact(field, &ids.clone().into(), Origin::User).map(|fact| self.put(field, fact))
    }

    fn state(&mut self, field: &Field, cited: Cited, command: &Command) -> Result<(), Refusal> {
        if let Some(old) = self.task.facts.get(&field.id) {
            let is_answering = self.task.asked.as_ref().is_some_and(|asked| *asked != field.id);
            if !cited.is_new {
                return Err("only new words can change a known value".to_owned().into());
            } else if matches!(command, Command::Set(_))
                && is_answering
                && old.origin != Origin::Backend
            {
                return Err("another field was asked for, and only `correct` changes this one"
                    .to_owned()
                    .into());
            }
        }
        if cited.value.is_null() {
            self.task.facts.shift_remove(&field.id);
            return Ok(());
        }
        let fact = self.fact(field, &cited.value, cited.origin)?;
        let is_unsure = !cited.is_new || (!cited.is_literal && cited.value.is_number());
        self.put(field, Fact { quote: Some(cited.quote), is_unsure, ..fact });
        Ok(())
    }

    fn put(&mut self, field: &Field, fact: Fact) {
        self.task.facts.insert(field.id.clone(), fact);
    }

    /// A refusal leaves the earlier value, and nothing is done on the strength of this turn.
    fn conclude(&mut self, command: Value, id: &str, result: Result<(), Refusal>) {
        let refused = result.err().map(|Refusal { why, say }| {
            self.task.doubt();
            let kept = self.task.facts.get(id).filter(|_| !say.is_empty()).zip(self.field(id).ok());
            let kept =
                kept.map(|(fact, field)| Stock::Kept.with(shown(field, &fact.value, &fact.items)));
            self.notes.lines.extend(say.into_iter().chain(kept));
            why
        });
        self.notes.decisions.push(Decision::Commanded { command, refused });
    }
}

/// `"2"` for a number, or `2` for a string, is the same value in the wrong JSON type.
fn fitted(field: &Field, value: &Value) -> Value {
    let other = match value {
        _ if field.schema.check(value).is_ok() => None,
        Value::String(text) => serde_json::from_str(text).ok(),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        _ => None,
    };
    other.filter(|other| field.schema.check(other).is_ok()).unwrap_or_else(|| value.clone())
}
