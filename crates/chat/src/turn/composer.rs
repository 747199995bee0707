//! The response composer: code chooses every line of a reply, and fills in every value.

use serde_json::{Map, Value};
use tackroom_core::{Scope, text};

use super::resolver::Data;
use crate::contract::{Contracts, Field, Item, Kind, UseCase};
use crate::phrase::{Line, Part, Stock};
use crate::state::{State, Task};
use crate::{Ending, FormField, FormOption};

const LISTED: usize = 10;
const FORM_OPTIONS: usize = 50;

pub(super) fn menu(contracts: &Contracts) -> Vec<Line> {
    [Stock::Offer.into()].into_iter().chain(choices(contracts)).collect()
}

/// Nothing, where there are too many to list.
pub(super) fn choices(contracts: &Contracts) -> Vec<Line> {
    let all = contracts.all().map(|use_case| Line::item(Part::phrase(&use_case.description), None));
    let lines: Vec<_> = [Stock::Menu.into()].into_iter().chain(all).collect();
    if lines.len() > LISTED + 1 { Vec::new() } else { lines }
}

pub(super) fn question(field: &Field, data: &Data) -> Vec<Line> {
    let stock = match field.kind {
        Kind::Stated => Stock::Ask,
        Kind::Chosen { .. } => Stock::Choose,
        Kind::Attached => Stock::Attach,
    };
    let asking = field
        .ask
        .as_deref()
        .map_or_else(|| stock.with(Part::phrase(field.meaning())), |ask| Part::phrase(ask).into());
    let options = field.each().get("enum").map(|options| Stock::OneOf.with(Part::value(options)));
    let items: Vec<_> = deliverable(field, data).take(LISTED + 1).collect();
    let listed = items.iter().enumerate().map(|(place, item)| {
        Line::item(
            Part::Text(if place < LISTED { one_line(&item.label) } else { "…".to_owned() }),
            None,
        )
    });
    [asking].into_iter().chain(options).chain(listed).collect()
}

/// Every value of the payload is shown, whatever the use case's own words above it.
pub(super) fn proposal(
    use_case: &UseCase,
    task: &Task,
    data: &Data,
    payload: &Map<String, Value>,
    scope: &Scope,
) -> Vec<Line> {
    let own = use_case.replies.confirm.as_ref().and_then(|wording| wording.line(scope).ok());
    let opening = own.unwrap_or_else(|| Stock::Confirm.with(Part::phrase(&use_case.description)));
    let values = data.fields(use_case).filter_map(|field| {
        let items = task.facts.get(&field.id).map_or(&[][..], |fact| &fact.items);
        Some(Line::item(
            Part::phrase(&field.title),
            Some(shown(field, payload.get(&field.id)?, items)),
        ))
    });
    [opening].into_iter().chain(values).chain([Stock::GoAhead.into()]).collect()
}

/// For a use case that has no action.
pub(super) fn completion(use_case: &UseCase, scope: &Scope, has_answered: bool) -> Option<Line> {
    let own = use_case.replies.ok.as_ref().and_then(|wording| wording.line(scope).ok());
    own.or_else(|| match use_case.is_reference() {
        true => (!has_answered).then(|| Stock::NoAnswer.into()),
        false => Some(Stock::Noted.with(Part::phrase(&use_case.description))),
    })
}

/// What an action came to, and what is wrong with the use case's own words for it, if anything is.
pub(super) fn outcome(
    use_case: Option<&UseCase>,
    ending: Ending,
    scope: &Scope,
) -> (Vec<Line>, Option<String>) {
    let what = Part::phrase(use_case.map_or("", |use_case| &use_case.description));
    let (stock, own) = match ending {
        Ending::Ok => (Stock::Ok.with(what), use_case.and_then(|it| it.replies.ok.as_ref())),
        Ending::HandedOff => (Stock::InDoubt.into(), None),
        _ => (Stock::Failed.into(), use_case.and_then(|it| it.replies.failed.as_ref())),
    };
    match own.map(|wording| wording.line(scope)) {
        Some(Ok(line)) => (vec![line], None),
        Some(Err(why)) => {
            (vec![stock], Some(format!("the use case's reply cannot be used: {why}")))
        }
        None => (vec![stock], None),
    }
}

pub(super) fn recap(state: &State, contracts: &Contracts) -> Vec<Line> {
    let outcome = state.ended.iter().flat_map(|ended| ended.said.clone());
    let Some(task) =
        state.tasks.last().filter(|task| task.pending.is_none() && !task.facts.is_empty())
    else {
        return outcome.collect();
    };
    let fields = contracts.get(&task.use_case).map_or(&[][..], |use_case| &use_case.fields);
    let facts =
        task.facts.iter().map(|(id, fact)| match fields.iter().find(|field| field.id == *id) {
            Some(field) => {
                Line::item(Part::phrase(&field.title), Some(shown(field, &fact.value, &fact.items)))
            }
            None => Line::item(Part::Text(id.clone()), Some(Part::value(&fact.value))),
        });
    outcome.chain([Stock::SoFar.into()]).chain(facts).collect()
}

/// A field's value for a person. It takes one line, so that it cannot pass for other fields.
pub(super) fn shown(field: &Field, value: &Value, items: &[Item]) -> Part {
    let file_name = |file: &Value| file.get("name").or(file.get("id")).unwrap_or(file).clone();
    let plain = match (&field.kind, value) {
        (Kind::Chosen { .. }, _) => items.iter().map(|item| item.label.as_str()).collect(),
        (Kind::Attached, Value::Array(files)) => files.iter().map(file_name).collect(),
        (Kind::Attached, file) => file_name(file),
        (Kind::Stated, value) => value.clone(),
    };
    match Part::value(&plain) {
        Part::Text(text) => Part::Text(one_line(&text)),
        word => word,
    }
}

pub(super) fn form(use_case: &UseCase, task: &Task, data: &Data) -> Vec<FormField> {
    let missing = data
        .fields(use_case)
        .filter(|field| !field.is_read_only && task.missing.contains(&field.id));
    let option = |item: &Item| FormOption { id: item.id.clone(), label: item.label.clone() };
    let entry = |field: &Field| FormField {
        field_id: field.id.clone(),
        schema: field.schema.json().clone(),
        options: deliverable(field, data).take(FORM_OPTIONS).map(option).collect(),
    };
    missing.map(entry).collect()
}

fn deliverable<'a>(field: &Field, data: &'a Data) -> impl Iterator<Item = &'a Item> + use<'a> {
    data.items(field).unwrap_or_default().iter().filter(|item| item.can_deliver)
}

fn one_line(text: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(steers, " ")
}

impl Line {
    /// The model's own question, beneath our word that nothing was done, whatever it may imply.
    pub(super) fn question(question: &str) -> Option<[Self; 2]> {
        let question = text::headline(question, 300);
        let is_one_sentence = ![". ", "! ", "。"].iter().any(|end| question.contains(end));
        (is_one_sentence && question.ends_with(['?', '？', '؟']))
            .then(|| [Stock::NotActed.into(), Part::Text(one_line(&question)).into()])
    }
}
