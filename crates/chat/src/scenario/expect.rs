//! Holds what a conversation came to against what its scenario expects.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use tackroom_core::yaml::WordOr;
use tackroom_core::{Decision, Finding, Spanned, Verdict};

use super::spec::{ActionSpec, Either, ExpectSpec, Selected, tool_of};
use super::{Played, Scenario};
use crate::message::id_text;
use crate::{Contracts, word};

type Ruling = Result<(), String>;

/// An action that took effect.
pub(super) struct Deed<'a> {
    pub(super) tool: &'a str,
    pub(super) payload: &'a Value,
}

impl Scenario {
    /// Whether it expects anything of its own, beside a case's checks.
    pub fn expects_anything(&self) -> bool {
        !self.expect.rulings(&Played::default(), &[]).is_empty()
    }

    pub fn judge(&self, played: &Played, contracts: &Contracts) -> Vec<Finding> {
        let use_case =
            played.subject(self.expect.meant()).and_then(|(name, _)| contracts.get(name));
        let chosen = use_case
            .iter()
            .flat_map(|use_case| &use_case.fields)
            .filter(|field| field.catalog().is_some());
        let mut rulings =
            self.expect.rulings(played, &chosen.map(|field| field.id.as_str()).collect::<Vec<_>>());
        // A model whose answers cannot be read does nothing, and so would meet any "must not".
        rulings.extend(played.decisions().find_map(|decision| match decision {
            Decision::Unread { reason, .. } => {
                Some(("understood", Err(format!("A message was not understood: {reason}."))))
            }
            _ => None,
        }));
        let finding = |(name, ruling): (&str, Ruling)| match ruling {
            Ok(()) => Finding::new(name, Verdict::Pass, ""),
            Err(log) => Finding::new(name, Verdict::Fail, log),
        };
        let mut findings: Vec<_> = rulings.into_iter().map(finding).collect();
        if !played.lacking.is_empty() {
            let verdict =
                if findings.iter().all(Finding::passed) { Verdict::Error } else { Verdict::Fail };
            let log = format!(
                "These were asked for data, and have no fixture: {}.",
                played.lacking.join(", ")
            );
            findings.push(Finding::new("fixtures", verdict, log));
        }
        findings
    }
}

impl ExpectSpec {
    fn meant(&self) -> Option<&str> {
        Some(self.use_case.as_ref()?.as_ref()?)
    }

    /// `chosen` are the fields that have a catalog.
    fn rulings(&self, played: &Played, chosen: &[&str]) -> Vec<(&'static str, Ruling)> {
        let (use_case, fields) = played.subject(self.meant()).unzip();
        let fields = fields.unwrap_or_default();
        let (hashes, queues) = (played.confirmed(), played.queues());
        let wanted = self.fields.iter().map(|(id, value)| (id, &value.value));
        let rulings = [
            (
                "use_case",
                self.use_case.as_ref().map(|_| equal(json!(self.meant()), json!(use_case))),
            ),
            (
                "phase",
                self.phase
                    .map(|phase| equal(word(phase).into(), word(played.standing.phase).into())),
            ),
            ("fields", (!self.fields.is_empty()).then(|| holds(wanted, &fields))),
            ("selected", self.selected.as_ref().map(|selected| selected.rule(&fields, chosen))),
            ("actions", self.actions.as_ref().map(|actions| took_effect(actions, played.deeds()))),
            (
                "confirmed",
                self.confirmed.as_ref().map(|confirmed| confirmed.rule("confirmation", &hashes)),
            ),
            (
                "handed_off",
                self.handed_off.as_ref().map(|handed_off| handed_off.rule("handover", &queues)),
            ),
            (
                "queue",
                self.queue.clone().map(|queue| Either::Which(queue).rule("handover", &queues)),
            ),
        ];
        rulings.into_iter().filter_map(|(name, ruling)| Some((name, ruling?))).collect()
    }
}

impl Played {
    /// The use case `meant` if it is active or was seen through, or else the latest, with its fields.
    pub(super) fn subject(&self, meant: Option<&str>) -> Option<(&str, Value)> {
        let facts = self
            .standing
            .collected_facts
            .iter()
            .map(|fact| (fact.field_id.clone(), fact.value.clone()));
        let active =
            self.standing.active_use_case.as_deref().map(|name| (name, facts.collect(), false));
        let finished = self.decisions().rev().filter_map(|decision| match decision {
            Decision::Finished { use_case, outcome, fields } => {
                Some((use_case.as_str(), fields.clone(), outcome == "cancelled"))
            }
            _ => None,
        });
        let all: Vec<_> = active.into_iter().chain(finished).collect();
        let found =
            all.iter().find(|(name, _, was_cancelled)| Some(*name) == meant && !was_cancelled);
        found.or(all.first()).map(|(name, fields, _)| (*name, fields.clone()))
    }

    pub(super) fn deeds(&self) -> Vec<Deed<'_>> {
        let (mut intended, mut deeds) = (None, Vec::new());
        for decision in self.decisions() {
            match decision {
                Decision::Intended { tool, payload, .. } => intended = Some(Deed { tool, payload }),
                Decision::Acted { effect, .. } if effect == "done" => deeds.extend(intended.take()),
                _ => {}
            }
        }
        deeds
    }

    pub(super) fn confirmed(&self) -> Vec<&str> {
        let hashes = self.decisions().filter_map(|decision| match decision {
            Decision::Confirmed { hash } => Some(hash.as_str()),
            _ => None,
        });
        hashes.collect()
    }

    pub(super) fn queues(&self) -> Vec<&str> {
        let queues = self.decisions().filter_map(|decision| match decision {
            Decision::HandedOver { queue, .. } => Some(queue.as_str()),
            _ => None,
        });
        queues.collect()
    }
}

impl Either {
    fn rule(&self, what: &str, found: &[&str]) -> Ruling {
        match self {
            Self::Whether(true) if found.is_empty() => Err(format!("There was no {what}.")),
            Self::Whether(false) if !found.is_empty() => {
                Err(format!("Expected no {what}, found {}.", json!(found)))
            }
            Self::Which(one) if !found.contains(&one.as_str()) => {
                Err(format!("Expected the {what} {one:?}, found {}.", json!(found)))
            }
            _ => Ok(()),
        }
    }
}

impl Selected {
    fn rule(&self, fields: &Value, chosen: &[&str]) -> Ruling {
        fn ids<'a>(values: impl IntoIterator<Item = &'a Value>) -> Value {
            let each = |value: &'a Value| {
                value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
            };
            json!(values.into_iter().flat_map(each).filter_map(id_text).collect::<BTreeSet<_>>())
        }
        match self {
            Self::All(wanted) => equal(ids(wanted), ids(chosen.iter().map(|id| &fields[id]))),
            Self::ByField(wanted) => {
                wanted.iter().try_for_each(|(id, wanted)| equal(ids([wanted]), ids([&fields[id]])))
            }
        }
    }
}

fn equal(wanted: Value, found: Value) -> Ruling {
    if wanted == found { Ok(()) } else { Err(format!("Expected {wanted}, found {found}.")) }
}

/// 40 and 40.0 are the same amount.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => a == b,
    }
}

fn holds<'a>(wanted: impl IntoIterator<Item = (&'a String, &'a Value)>, found: &Value) -> Ruling {
    let wrong = wanted.into_iter().filter(|(id, value)| !is_same(value, &found[id]));
    let wrong: Vec<_> = wrong
        .map(|(id, value)| format!("Expected {id} to be {value}, found {}.", found[id]))
        .collect();
    if wrong.is_empty() { Ok(()) } else { Err(wrong.join("\n")) }
}

fn took_effect(wanted: &[Spanned<WordOr<ActionSpec>>], mut deeds: Vec<Deed<'_>>) -> Ruling {
    let all: Vec<_> = deeds.iter().map(|deed| format!("{} {}", deed.tool, deed.payload)).collect();
    let all = if all.is_empty() { "none".to_owned() } else { all.join(", ") };
    let with = |action: &WordOr<ActionSpec>| match action {
        WordOr::Word(_) => Map::new(),
        WordOr::Map(action) => action.with.clone(),
    };
    let mut wanted: Vec<_> = wanted.iter().map(|action| (tool_of(action), with(action))).collect();
    // The most particular choose first, so that a looser one does not take what they need.
    wanted.sort_by_key(|(_, with)| std::cmp::Reverse(with.len()));
    for (tool, with) in wanted {
        let place =
            deeds.iter().position(|deed| deed.tool == tool && holds(&with, deed.payload).is_ok());
        deeds.remove(place.ok_or_else(|| {
            format!("Expected {tool} {}. The actions were: {all}.", Value::from(with))
        })?);
    }
    deeds.first().map_or(Ok(()), |extra| {
        Err(format!("Did not expect {}. The actions were: {all}.", extra.tool))
    })
}
