//! All that passed through a gateway, and the making of a tape from it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tackroom_core::{Activity, CommitId, Event, EventKind, REDACTED, Redactor, TreeId, Verdict};

use crate::lens::{Lens, Seen, View, each_text};
use crate::tape::{Call, Header, Heading, Item, Reply};
use crate::wire::{Api, Kind, Piece};
use crate::{Caller, Masks, Mismatch, Places, StartingFile, Tape, files};

/// How much of a blob's id a tape keeps.
const BLOB_CHARS: usize = 12;

/// A request that was answered to the end.
#[derive(Debug)]
pub(crate) struct Exchange {
    pub(crate) api: Api,
    pub(crate) caller: Caller,
    pub(crate) pieces: Vec<Arc<Piece>>,
    pub(crate) reply: Reply,
    pub(crate) is_live: bool,
    /// When it was asked and when it ended, by a count of all that happened.
    pub(crate) asked: u64,
    pub(crate) ended: u64,
    pub(crate) took: Duration,
}

#[derive(Debug)]
pub struct Recording {
    pub(crate) exchanges: Vec<Exchange>,
    pub(crate) places: Places,
    pub(crate) commits: Vec<CommitId>,
    pub(crate) plan: Option<String>,
    /// What callers sent to prove who they are. No reply may repeat one.
    pub(crate) credentials: BTreeSet<String>,
    /// An agent was pointed at the gateway, and never called it.
    pub(crate) was_bypassed: bool,
    pub(crate) mismatch: Option<Mismatch>,
}

impl Recording {
    /// Why the tape that was played does not fit the run, if it does not.
    pub fn mismatch(&self) -> Option<&Mismatch> {
        self.mismatch.as_ref()
    }

    /// How many replies came from a tape.
    pub fn played(&self) -> u32 {
        self.exchanges.iter().filter(|exchange| !exchange.is_live).count() as u32
    }

    /// Every word in the model's calls and their outputs that could be a file's name.
    pub fn names(&self) -> HashSet<&str> {
        let pieces = self.exchanges.iter().flat_map(|exchange| &exchange.pieces);
        let outputs: HashSet<_> = pieces.filter(|piece| piece.kind == Kind::Output).collect();
        let texts = outputs.into_iter().flat_map(|output| [&output.call, &output.text]);
        texts.flat_map(|text| files::names(text)).collect()
    }

    /// The tape of a run that started from `tree`, or why a replay of it could not be trusted.
    pub fn tape(
        &self,
        (trace, verdict): (&[Event], Verdict),
        (tree, files): (&TreeId, &[StartingFile]),
        masks: &Masks,
        redactor: &Redactor,
    ) -> Result<Tape, &'static str> {
        if self.was_bypassed {
            return Err("its agent called no model through ANTHROPIC_BASE_URL or OPENAI_BASE_URL");
        } else if was_told_to_go_on(trace) {
            return Err("an outage cut an attempt short, which no replay would repeat");
        }
        let mut lens = Lens::new(&self.places, masks.clone());
        self.commits.iter().for_each(|commit| lens.handles.commit(commit.as_str()));
        let mut replies: Vec<_> = self.exchanges.iter().map(|it| it.reply.clone()).collect();
        lens.call_ids = self.number_calls(&mut replies);

        let redactor = redactor.and(self.credentials.iter().cloned().collect());
        let (mut views, mut holds_secret) = (Vec::new(), false);
        for (exchange, reply) in self.exchanges.iter().zip(&mut replies) {
            views.push(lens.view(&exchange.pieces, &exchange.caller.name()));
            each_text(&mut reply.reply, &mut |text| {
                holds_secret |= redactor.finds_secret(text);
                lens.handles.bind(text, None)
            });
        }
        // With the secret taken out, a replay could pass a check that the run failed.
        if holds_secret || was_redacted(trace) {
            return Err("a reply holds a secret, or what looks like one");
        }

        let items = items(&views, files, &redactor);
        let quoted: HashSet<_> = items.values().flat_map(|item| item.quotes.keys()).collect();
        let listed = files.iter().filter(|file| file.is_harness || quoted.contains(&file.path));
        let calls = self.exchanges.iter().zip(views).zip(replies).map(|((it, view), reply)| Call {
            shown: view.shown.iter().map(|seen| items[&Arc::as_ptr(seen)].clone()).collect(),
            heading: self.heading(it, view.place),
            reply,
        });
        Ok(Tape {
            header: Header::new(verdict, tree.to_string(), trace, self.plan.clone()),
            masks: masks.clone(),
            files: listed
                .map(|file| (file.path.clone(), file.blob.chars().take(BLOB_CHARS).collect()))
                .collect(),
            calls: calls.collect(),
        })
    }

    fn heading(&self, exchange: &Exchange, place: String) -> Heading {
        let earlier = self.exchanges.iter().filter(|it| it.ended < exchange.ended);
        let before: Duration = earlier.map(|it| it.took).sum();
        let awaited = exchange.asked..exchange.ended;
        Heading {
            api: exchange.api,
            caller: exchange.caller.clone(),
            place,
            overtaken: self.exchanges.iter().filter(|it| awaited.contains(&it.ended)).count(),
            seconds: (before + exchange.took).as_secs() - before.as_secs(),
        }
    }

    /// Gives calls ids that are the same in every recording. Ids that repeat or are malformed stay
    /// as they are, since an agent may have acted on that.
    fn number_calls(&self, replies: &mut [Reply]) -> HashMap<String, String> {
        let mut ids = Vec::new();
        for (number, (exchange, reply)) in (1..).zip(self.exchanges.iter().zip(replies)) {
            let stem = if exchange.api == Api::Messages { "toolu" } else { "call" };
            let theirs = (1..).zip(exchange.api.call_ids(&mut reply.reply));
            ids.extend(theirs.map(|(place, id)| (id, format!("{stem}_{number}_{place}"))));
        }
        let is_plain = |id: &str| {
            (1..=40).contains(&id.len())
                && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        let plain: HashSet<_> = ids.iter().map(|(id, _)| &**id).filter(|id| is_plain(id)).collect();
        if plain.len() < ids.len() {
            return HashMap::new();
        }
        ids.into_iter().map(|(id, ours)| (std::mem::replace(id, ours.clone()), ours)).collect()
    }
}

/// What the tape holds for each thing that was seen.
fn items(
    views: &[View],
    files: &[StartingFile],
    redactor: &Redactor,
) -> HashMap<*const Seen, Arc<Item>> {
    let all: HashMap<_, _> =
        views.iter().flat_map(|view| &view.shown).map(|seen| (Arc::as_ptr(seen), seen)).collect();
    let texts: Vec<_> = all.values().map(|seen| (seen.call.as_str(), seen.text.as_str())).collect();
    let item = |seen: &Seen, quotes: BTreeMap<_, _>| {
        let close = seen.item.close.clone().filter(|_| !quotes.is_empty());
        let state = seen.item.state.clone().filter(|state| !redactor.finds_secret(state));
        Arc::new(Item { quotes, state, close, ..seen.item.clone() })
    };
    let quotes = files::quotes(&texts, files);
    all.iter().zip(quotes).map(|((key, seen), quotes)| (*key, item(seen, quotes))).collect()
}

/// The version of each kind of agent in a trace.
pub(crate) fn versions(trace: &[Event]) -> BTreeMap<String, String> {
    let version = |event: &Event| match &event.kind {
        EventKind::Agent(Activity::Session { agent, version, .. }) => {
            Some((agent.clone(), version.clone()?))
        }
        _ => None,
    };
    trace.iter().filter_map(version).collect()
}

/// Whether the run found a secret in what the model wrote. It knows those of copied files too.
fn was_redacted(trace: &[Event]) -> bool {
    trace.iter().any(|event| match &event.kind {
        EventKind::Agent(Activity::Message { text }) => text.contains(REDACTED),
        EventKind::Agent(Activity::ToolCall(call)) => call.input.to_string().contains(REDACTED),
        _ => false,
    })
}

/// Whether an agent was told anything between a cut and its next reply.
fn was_told_to_go_on(trace: &[Event]) -> bool {
    let after_cuts =
        trace.split(|event| matches!(event.kind, EventKind::AttemptCut { .. })).skip(1);
    after_cuts
        .flat_map(|rest| rest.iter().take_while(|event| event.kind.spend().is_none()))
        .any(|event| matches!(event.kind, EventKind::Agent(Activity::Prompt { .. })))
}

/// What a tape keeps of a provider's answer. An outage is no part of a run: the agent asks again.
pub(crate) fn reply(api: Api, status: u16, body: &str) -> Option<Reply> {
    match status {
        200 => Some(Reply { reply: api.reply(body)?, refused: None }),
        400 | 413 | 422 => {
            let reply = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
            Some(Reply { reply, refused: Some(status) })
        }
        _ => None,
    }
}
