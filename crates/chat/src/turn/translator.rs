//! Puts a reply's lines into words, in the user's language.
//!
//! For another language the model translates phrases, with holes for their values, and the
//! conversation keeps them. It gets the phrases for success and for failure before either is known.

use std::time::Duration;

use serde_json::Value;
use tackroom_core::Activity;

use super::resolver::Data;
use super::{Turn, context, prompts};
use crate::Silence;
use crate::contract::UseCase;
use crate::phrase::{Line, Part, Stock, fill, holes};

const KEPT_TRANSLATIONS: usize = 200;

/// A reply in the wrong language is better than a button that seems dead.
const TRANSLATION_PATIENCE: Duration = Duration::from_secs(30);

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
