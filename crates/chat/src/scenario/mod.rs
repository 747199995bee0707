//! Scenarios: conversations as eval cases. They run the real engine, with fixtures for its tools.

mod actor;
mod draft;
mod expect;
mod fixtures;
mod player;
mod spec;

use indexmap::IndexMap;
use serde_json::{Map, Value};
use tackroom_core::yaml::WordOr;
use tackroom_core::{Diagnostic, Diagnostics, Span, Spanned};

pub use draft::draft;
pub use player::{Played, Stage};
pub use spec::{ExpectSpec, ScenarioSpec, SimulateSpec, StateSpec};

use self::spec::{Text, tool_of};
use crate::{Contracts, Message};

#[derive(Debug)]
pub struct Scenario {
    user: Option<Map<String, Value>>,
    state: Option<StateSpec>,
    speaker: Speaker,
    fixtures: IndexMap<String, Spanned<Value>>,
    expect: ExpectSpec,
}

#[derive(Debug)]
enum Speaker {
    Fixed(Vec<Cue>),
    Simulated(SimulateSpec),
}

/// One fixed turn.
#[derive(Debug)]
struct Cue {
    message: Message,
    /// It presses the button of whichever action is pending.
    confirms: bool,
    span: Span,
}

impl Scenario {
    /// `None` for a case that has none of a scenario's keys.
    pub fn new(spec: ScenarioSpec) -> Result<Option<Self>, Diagnostics> {
        let ScenarioSpec { user, state, turns, simulate, fixtures, expect } = spec;
        let mut found = Diagnostics::default();
        let speaker = match (turns, simulate) {
            (Some(_), Some(both)) => {
                return Err(both
                    .span
                    .key("simulate")
                    .error("a scenario has `turns` or `simulate`, not both")
                    .into());
            }
            (Some(none), None) if none.is_empty() => {
                return Err(none.span.error("a scenario needs a turn").into());
            }
            (Some(turns), None) => {
                Speaker::Fixed(turns.iter().filter_map(|turn| found.take(Cue::new(turn))).collect())
            }
            (None, Some(simulate)) => Speaker::Simulated(match simulate.value {
                WordOr::Word(goal) => SimulateSpec { goal, ..SimulateSpec::default() },
                WordOr::Map(spec) => spec,
            }),
            (None, None) => {
                let keys = [
                    ("user", user.map(|it| it.span)),
                    ("state", state.map(|it| it.span)),
                    ("fixtures", fixtures.map(|it| it.span)),
                    ("expect", expect.map(|it| it.span)),
                ];
                for (key, span) in keys.into_iter().filter_map(|(key, span)| Some((key, span?))) {
                    found
                        .push(span.key(key).error(format!(
                            "`{key}` is for a case that has `turns` or `simulate`"
                        )));
                }
                return found.or(None);
            }
        };
        if let Some(user) = &user {
            let vouched = Message { user: Some(user.value.clone()), ..Message::text("1", "Hello") };
            found.take(vouched.check().map_err(|why| user.span.error(why.to_string())));
        }
        found.or(Some(Self {
            user: user.map(|user| user.value),
            state: state.map(|state| state.value),
            speaker,
            fixtures: fixtures.map(|fixtures| fixtures.value).unwrap_or_default(),
            expect: expect.map(|expect| expect.value).unwrap_or_default(),
        }))
    }

    /// What the user first says or wants, for a title.
    pub fn opening(&self) -> String {
        match &self.speaker {
            Speaker::Fixed(cues) => {
                cues.first().map(|cue| cue.message.summary()).unwrap_or_default()
            }
            Speaker::Simulated(user) => user.goal.clone(),
        }
    }

    /// Finds the names that the project does not have. An expectation about one could never hold,
    /// or never fail.
    pub fn check(&self, contracts: &Contracts) -> Result<(), Diagnostics> {
        let mut found = Diagnostics::default();
        let mut known = |what: &str, name: &str, span: &Span, names: Vec<&str>| {
            if !names.contains(&name) {
                found.push(span.error(format!("there is no {what} `{name}`")).suggest(name, names));
            }
        };
        let (use_cases, tools) = (
            || contracts.names().collect(),
            || contracts.tools.iter().map(String::as_str).collect(),
        );
        let expected = self.expect.use_case.as_ref().and_then(Option::as_ref);
        for Text { value, span } in
            expected.into_iter().chain(self.state.as_ref().map(|state| &state.use_case))
        {
            known("use case", value, span, use_cases());
        }
        if let Speaker::Fixed(cues) = &self.speaker {
            for (name, span) in
                cues.iter().filter_map(|cue| Some((cue.message.start.as_ref()?, &cue.span)))
            {
                known("use case", name, span, use_cases());
            }
        }
        for (tool, answer) in &self.fixtures {
            known("tool", tool, &answer.span.key(tool), tools());
        }
        for action in self.expect.actions.iter().flatten() {
            known("tool", tool_of(action), &action.span, tools());
        }
        for (id, span, use_case) in self.fields_named() {
            let meant = || contracts.all().filter(|it| use_case.is_none_or(|name| it.name == name));
            if meant().next().is_some() && meant().all(|it| it.form.is_none()) {
                let fields = meant().flat_map(|it| &it.fields).map(|field| field.id.as_str());
                known("field", id, &span, fields.collect());
            }
        }
        found.or(())
    }

    /// Each field that it names, where, and of which use case if that is said.
    fn fields_named(&self) -> Vec<(&str, Span, Option<&str>)> {
        let expected =
            self.expect.use_case.as_ref().and_then(Option::as_ref).map(|name| name.as_str());
        let fields = self.expect.fields.iter();
        let mut named: Vec<_> =
            fields.map(|(id, value)| (id.as_str(), value.span.key(id), expected)).collect();
        for action in self.expect.actions.iter().flatten() {
            if let WordOr::Map(spec) = &action.value {
                named.extend(spec.with.keys().map(|id| (id.as_str(), action.span.clone(), None)));
            }
        }
        if let Speaker::Fixed(cues) = &self.speaker {
            for Cue { message, span, .. } in cues {
                let ids = message.fields.iter().flat_map(Map::keys);
                named.extend(ids.map(|id| (id.as_str(), span.clone(), message.start.as_deref())));
            }
        }
        named
    }
}

impl Cue {
    fn new(Spanned { value, span }: &Spanned<Value>) -> Result<Self, Diagnostic> {
        let mut keys = match value {
            Value::Object(keys) => keys.clone(),
            Value::String(_) => Map::from_iter([("text".to_owned(), value.clone())]),
            // YAML has read `40.50` or `007` as a number, and how it was typed matters.
            Value::Number(_) | Value::Bool(_) => {
                Map::from_iter([("text".to_owned(), span.text().into())])
            }
            Value::Null | Value::Array(_) => {
                return Err(
                    span.error("a turn is some text, or a message such as `{confirm: true}`")
                );
            }
        };
        let confirms = keys.get("confirm") == Some(&Value::Bool(true));
        if confirms {
            keys["confirm"] = "".into();
        }
        let has_id = keys.contains_key("id");
        keys.entry("id").or_insert("1".into());
        let mut message: Message =
            serde_json::from_value(keys.into()).map_err(|why| span.error(why.to_string()))?;
        message.check().map_err(|why| span.error(why.to_string()))?;
        if !has_id {
            message.id.clear();
        }
        Ok(Self { message, confirms, span: span.clone() })
    }
}
