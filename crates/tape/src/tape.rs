//! What a tape holds, and the parts of it that a case can take.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tackroom_core::{Event, EventKind, Place, Verdict};

use crate::Masks;
use crate::format::FORMAT;
use crate::lens::short_digest;
use crate::recording::versions;
use crate::wire::{Api, Kind};

#[derive(Clone, Debug)]
pub struct Tape {
    pub(crate) header: Header,
    pub(crate) masks: Masks,
    /// The ids of the harness's files, and of those that the model was shown, by path.
    pub(crate) files: BTreeMap<String, String>,
    /// In the order in which their replies ended.
    pub(crate) calls: Vec<Call>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) tape: u32,
    /// How the recorded run was judged.
    pub(crate) verdict: Verdict,
    pub(crate) calls: usize,
    /// The git tree that it started from.
    pub(crate) tree: String,
    /// The digest of the task, in which nothing is masked.
    pub(crate) task: String,
    /// The whole seconds after which `max_seconds` stopped it, if it did.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) overran: Option<u64>,
    /// The version of each kind of agent.
    pub(crate) agents: BTreeMap<String, String>,
    /// See [`Via::plan`](crate::Via::plan).
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) plan: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) masks: Vec<String>,
}

/// On whose behalf a model is called.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    /// Absent outside any step.
    #[serde(flatten)]
    pub place: Option<Place>,
    /// A replay need not use a judge's replies: checks may come and go.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_judge: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) heading: Heading,
    pub(crate) shown: Vec<Arc<Item>>,
    pub(crate) reply: Reply,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Heading {
    pub(crate) api: Api,
    #[serde(flatten)]
    pub(crate) caller: Caller,
    /// See [`View::place`](crate::lens::View::place).
    pub(crate) place: String,
    /// How many other replies ended while this one was awaited.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) overtaken: usize,
    /// The whole seconds that this call adds to the time that the model has taken so far.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) seconds: u64,
}

/// One thing that the model was shown. Its text is not kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) shown: Kind,
    pub(crate) name: String,
    /// A short setting's value, or how a tool ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) state: Option<String>,
    pub(crate) digest: String,
    /// The digest without sorting and loose masks. It counts once a file in `quotes` has changed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) close: Option<String>,
    /// For each file that it quotes or that its call names, the digest of the quoted lines.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) quotes: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) marks: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub(crate) reply: Value,
    /// The HTTP status, if the provider refused the request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) refused: Option<u16>,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Header {
    pub(crate) fn new(
        verdict: Verdict,
        tree: String,
        trace: &[Event],
        plan: Option<String>,
    ) -> Self {
        let overruns = |event: &&Event| matches!(&event.kind, EventKind::Checked(it) if !it.passed() && it.name == "max_seconds");
        let overran = trace.iter().find(overruns).map(|event| event.worked_ms.div_ceil(1000));
        let (task, agents) = (task(trace), versions(trace));
        Self {
            tape: FORMAT,
            verdict,
            calls: 0,
            tree,
            task,
            overran,
            agents,
            plan,
            masks: Vec::new(),
        }
    }
}

fn task(trace: &[Event]) -> String {
    let start = trace.first().and_then(|event| match &event.kind {
        EventKind::RunStarted(start) => Some(start.work.body.as_str()),
        _ => None,
    });
    short_digest(start.as_slice())
}

impl Tape {
    /// How the recorded run was judged.
    pub fn verdict(&self) -> Verdict {
        self.header.verdict
    }

    /// The git tree that the recorded run started from.
    pub fn tree(&self) -> &str {
        &self.header.tree
    }

    /// The paths and git ids of the harness's files, and of those that the model was shown.
    pub fn files(&self) -> &BTreeMap<String, String> {
        &self.files
    }

    /// The files of which the model was shown a line.
    pub fn quoted(&self) -> impl Iterator<Item = &str> {
        let items = self.calls.iter().flat_map(|call| &call.shown);
        items.flat_map(|item| item.quotes.keys()).map(String::as_str)
    }

    /// Whether the run with this trace has the task that the recorded one had.
    pub fn has_task_of(&self, trace: &[Event]) -> bool {
        self.header.task == task(trace)
    }

    /// The seconds after which `max_seconds` stopped the recorded run, if it did.
    pub fn overran(&self) -> Option<u64> {
        self.header.overran
    }

    /// With no usage but the last reply's, as when only that one is paid for.
    #[must_use]
    pub fn paid_last(mut self) -> Self {
        self.calls.iter_mut().rev().skip(1).for_each(|call| call.reply.make_free());
        self
    }

    /// How long the model took in all.
    pub fn seconds(&self) -> u64 {
        self.calls.iter().fold(0, |sum, call| call.heading.seconds.saturating_add(sum))
    }

    /// For each reply to an agent, the name of its step and the ids of its tool calls.
    pub fn replies(&self) -> Vec<(String, Vec<String>)> {
        let own = self.calls.iter().filter(|call| !call.heading.caller.is_judge);
        let ids = |call: &Call| {
            let mut reply = call.reply.reply.clone();
            call.heading.api.call_ids(&mut reply).into_iter().map(std::mem::take).collect()
        };
        own.map(|call| (call.heading.caller.name(), ids(call))).collect()
    }

    /// Only the calls of these visits, whose `task` may have been a part of the run's.
    #[must_use]
    pub fn of_visits(mut self, places: &[Place], task: &str) -> Self {
        self.header.task = short_digest(&[task]);
        let is_kept =
            |call: &Call| call.heading.caller.place.as_ref().is_some_and(|it| places.contains(it));
        let kept: Vec<_> = self.calls.iter().map(is_kept).collect();
        // A call cannot wait its turn behind those of a step that ran beside it, and is left out.
        for (index, Call { heading, .. }) in self.calls.iter_mut().enumerate() {
            let meanwhile = &kept[index.saturating_sub(heading.overtaken)..index];
            heading.overtaken = meanwhile.iter().filter(|is_kept| **is_kept).count();
        }
        self.calls.retain(is_kept);
        self
    }

    /// The calls up to and with the agent's reply number `last`, counted from 1.
    #[must_use]
    pub fn up_to(mut self, last: usize) -> Self {
        let own = self.calls.iter().enumerate().filter(|(_, it)| !it.heading.caller.is_judge);
        let end = own.take(last).last().map_or(0, |(index, _)| index + 1);
        self.calls.truncate(end);
        self
    }
}

impl Reply {
    pub(crate) fn make_free(&mut self) {
        fn zero(usage: &mut Value) {
            match usage {
                Value::Number(_) => *usage = 0.into(),
                Value::Object(fields) => fields.values_mut().for_each(zero),
                _ => {}
            }
        }
        self.reply.get_mut("usage").into_iter().for_each(zero);
    }
}

impl Caller {
    /// Whether the two are different steps inside one, and so may have been at work together.
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        let (Some(one), Some(another)) = (&self.place, &other.place) else { return false };
        let holder = one.step.parent();
        one.step != another.step && holder.is_some() && holder == another.step.parent()
    }

    pub(crate) fn name(&self) -> String {
        let step = self.place.as_ref().map_or("", |place| place.step.name());
        if self.is_judge { "judge".to_owned() } else { step.to_owned() }
    }
}
