//! The response composer: code chooses every line of a reply, and fills in every value.
//!
//! For another language the model translates phrases, with holes for their values, and the
//! conversation keeps them. It gets the phrases for success and for failure before either is known.

use std::time::Duration;

use serde_json::{Map, Value};
use tackroom_core::{Activity, Scope, text};

use super::resolver::Data;
use super::{Turn, context, prompts};
use crate::contract::{Contracts, Field, Item, Kind, UseCase};
use crate::phrase::{Line, Part, Stock, fill, holes};
use crate::state::{State, Task};
use crate::{Ending, FormField, FormOption, Silence};

const LISTED: usize = 10;
const FORM_OPTIONS: usize = 50;
const KEPT_TRANSLATIONS: usize = 200;

/// A reply in the wrong language is better than a button that seems dead.
const TRANSLATION_PATIENCE: Duration = Duration::from_secs(30);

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

/// All that code can tell of a translation: it has the holes of its original, no number of its
/// own, and a length that fits.
pub(super) fn is_faithful(translation: &str, original: &str) -> bool {
    let numbers = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_ascii_digit())
            .filter(|run| !run.is_empty())
            .map(str::to_owned)
            .collect()
    };
    let known = numbers(original);
    (1..=4 * original.len() + 40).contains(&translation.trim().len())
        && holes(translation) == holes(original)
        && numbers(translation).iter().all(|number| known.contains(number))
}

fn is_same_tongue(one: &str, other: &str) -> bool {
    one.split('-').next() == other.split('-').next()
}

/// All that a use case may have to say, but for its knowledge.
fn phrasebook(use_case: &UseCase, data: &Data) -> Vec<Part> {
    let fields = data
        .fields(use_case)
        .flat_map(|field| [field.ask.as_deref().unwrap_or(field.meaning()), &field.title]);
    let reasons = use_case.policies.iter().filter_map(|policy| policy.reason.as_deref());
    let replies = [&use_case.replies.confirm, &use_case.replies.ok, &use_case.replies.failed];
    let own =
        [use_case.description.as_str()].into_iter().chain(fields).chain(reasons).map(Part::phrase);
    let stock = Stock::ALL.iter().copied().map(Part::Stock);
    stock
        .chain(own)
        .chain(replies.into_iter().flatten().filter_map(|wording| wording.phrase()))
        .collect()
}

impl Turn<'_> {
    pub(super) fn language(&self) -> &str {
        self.state.language.as_deref().unwrap_or(&self.parts.contracts.settings.language)
    }

    pub(super) fn speak(&mut self, language: &str) {
        if !is_same_tongue(language, self.language()) {
            let is_foreign = !is_same_tongue(language, &self.parts.contracts.settings.language);
            self.state.language = is_foreign.then(|| language.to_owned());
            self.state.translations.clear();
        }
    }

    /// A part's own words, and whether they are in the user's language.
    fn source<'p>(&'p self, part: &'p Part) -> (&'p str, bool) {
        let settings = &self.parts.contracts.settings;
        let (words, language) = match part {
            Part::Text(text) => return (text, true),
            Part::Phrase(phrase) => (phrase.as_str(), settings.language.as_str()),
            Part::Stock(stock) => match settings.replies.get(stock) {
                Some(own) => (own.as_str(), settings.language.as_str()),
                None => (stock.english(), "en"),
            },
        };
        (words, is_same_tongue(language, self.language()))
    }

    /// The phrases of the reply so far, and of `use_case`, that the user could not read.
    pub(super) fn untranslated(&self, use_case: Option<(&UseCase, &Data)>) -> Vec<String> {
        if self.state.language.is_none() && self.language() == "en" {
            return Vec::new();
        }
        let said =
            self.draft.lines.iter().flat_map(|line| line.values.iter().chain([&line.pattern]));
        let foreseen =
            use_case.map(|(use_case, data)| phrasebook(use_case, data)).unwrap_or_default();
        let mut phrases = indexmap::IndexSet::new();
        for (words, is_readable) in said.chain(&foreseen).map(|part| self.source(part)) {
            if !is_readable
                && words.contains(char::is_alphabetic)
                && !self.state.translations.contains_key(words)
            {
                phrases.insert(words.to_owned());
            }
        }
        phrases.into_iter().take(KEPT_TRANSLATIONS / 2).collect()
    }

    /// Keeps each translation that has the holes of its phrase.
    pub(super) fn learn(&mut self, phrases: &[String], numbered: &Value) {
        let known = &mut self.state.translations;
        for (number, phrase) in (1_usize..).zip(phrases) {
            let Some(translation) = numbered[number.to_string()].as_str().map(str::trim) else {
                continue;
            };
            if is_faithful(translation, phrase) {
                known.insert(phrase.clone(), translation.to_owned());
            }
        }
        known.drain(..known.len().saturating_sub(KEPT_TRANSLATIONS));
    }

    /// Uses a model call, if one is left and anything needs it.
    pub(super) async fn translate(&mut self) {
        let (active, no_data) = (self.active().map(|index| self.use_case(index)), Data::default());
        let phrases = self.untranslated(active.map(|use_case| (use_case, &no_data)));
        if phrases.is_empty() || self.calls_left == 0 {
            return;
        }
        let Ok(brief) = prompts::translating(phrases.len()) else { return };
        let request = context::for_translating(&phrases, self.language());
        let why = match tokio::time::timeout(
            TRANSLATION_PATIENCE,
            self.consult(brief.asking("", &request)),
        )
        .await
        {
            Ok(Ok(output)) => return self.learn(&phrases, &output["phrases"]),
            Ok(Err(Silence::Down(why) | Silence::Garbled(why))) => why,
            Err(_) => "it took too long".to_owned(),
        };
        self.calls_left = 0;
        self.recorder
            .did(Activity::Notice { text: format!("the reply was not translated: {why}") });
    }

    pub(super) fn compose(&self) -> String {
        let words = |part| match self.source(part) {
            (words, false) => self.state.translations.get(words).map_or(words, String::as_str),
            (words, true) => words,
        };
        let mut lines: Vec<String> = Vec::new();
        for Line { pattern, values } in &self.draft.lines {
            lines.push(fill(words(pattern), &values.iter().map(words).collect::<Vec<_>>()));
        }
        lines.dedup();
        self.parts.redactor.text(&lines.join("\n")).into_owned()
    }
}
