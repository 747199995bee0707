//! Makes conversations of files, and counts once what several of them hold.
//!
//! A resumed conversation copies its history, and a subagent's work may be both in its own file
//! and in its parent's. What is repeated belongs to the file that began first.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use tackroom_core::text;

use super::digest::{Digest, TITLE_CHARS, What};
use super::{Conversation, Filter, Spending, Tally, stem};
use crate::item::Key;
use crate::prices::Prices;
use crate::{Agent, Kind};

/// No real chain of subagents is this long, and a circle has no end.
const MAX_ANCESTORS: usize = 32;

pub(super) fn conversations(mut files: Vec<Digest>, filter: &Filter) -> Vec<Conversation> {
    files.sort_by_cached_key(|file| file.period);
    drop_repeated_responses(&mut files);
    drop_repeated_marks(&mut files);
    drop_repeated_turns(&mut files);

    let (mut prices, mut conversations) = (Prices::default(), Vec::new());
    for ((agent, id), places) in group(&files) {
        let mut own: Vec<_> = places.into_iter().map(|at| std::mem::take(&mut files[at])).collect();
        own.sort_by_key(|file| file.header.is_subagent);
        let selected = Conversation::begin(agent, id, &own)
            .filter(|it| filter.selects(agent, it.cwd.as_deref()));
        if let Some(mut conversation) = selected {
            own.into_iter().for_each(|file| conversation.count(file, filter, &mut prices));
            conversations.extend(conversation.finish());
        }
    }
    conversations.sort_by_cached_key(|conversation| conversation.started);
    conversations
}

fn drop_repeated_responses(files: &mut [Digest]) {
    let all = files.iter().map(|file| file.responses.len()).sum();
    let mut owners = HashMap::<Key, (u32, u32)>::with_capacity(all);
    for index in 0..files.len() {
        let responses = std::mem::take(&mut files[index].responses);
        files[index].responses.reserve_exact(responses.len());
        for response in responses {
            match owners.entry(response.key) {
                Entry::Vacant(slot) => {
                    slot.insert((index as u32, files[index].responses.len() as u32));
                    files[index].responses.push(response);
                }
                Entry::Occupied(owner) => {
                    let &(file, place) = owner.get();
                    let first = &mut files[file as usize].responses[place as usize];
                    first.tokens.raise_to(response.tokens);
                    first.is_nested &= response.is_nested;
                    if file as usize == index {
                        first.worked_ms = first.worked_ms.saturating_add(response.worked_ms);
                    }
                }
            }
        }
    }
}

/// A call is nested only if no file has it on a line of its own, so those come second.
fn drop_repeated_marks(files: &mut [Digest]) {
    let mut seen = HashSet::with_capacity(files.iter().map(|file| file.marks.len()).sum());
    for nested in [false, true] {
        for file in &mut *files {
            file.marks.retain(|mark| {
                let is_call = matches!(mark.what, What::Call | What::NestedCall);
                (mark.what == What::NestedCall) != nested || seen.insert((mark.key, is_call))
            });
        }
    }
}

fn drop_repeated_turns(files: &mut [Digest]) {
    let mut owners = HashMap::<Key, (usize, usize)>::new();
    for index in 0..files.len() {
        for turn in std::mem::take(&mut files[index].turns) {
            let own = (index, files[index].turns.len());
            match *owners.entry(Key::of(&turn.key)).or_insert(own) {
                owner if owner == own => files[index].turns.push(turn),
                (file, place) => files[file].turns[place].copies.push((turn.file, turn.line)),
            }
        }
    }
}

/// The places of each conversation's files, its subagents' included.
fn group(files: &[Digest]) -> BTreeMap<(Agent, String), Vec<usize>> {
    let link = |file: &Digest| file.header.id.clone().zip(file.header.parent.clone());
    let parents: HashMap<_, _> = files.iter().filter_map(link).collect();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (place, file) in files.iter().enumerate() {
        let Some(agent) = file.agent else { continue };
        let own = file.header.id.clone().unwrap_or_else(|| stem(&file.file));
        let line = std::iter::successors(Some(&own), |id| parents.get(*id));
        let root = line.take(MAX_ANCESTORS).last().unwrap_or(&own).clone();
        groups.entry((agent, root)).or_default().push(place);
    }
    groups
}

impl Conversation {
    fn begin(agent: Agent, id: String, files: &[Digest]) -> Option<Self> {
        let (first, others) = files.split_first()?;
        let paths = |is_subagent| {
            let files = others.iter().filter(|file| file.header.is_subagent == is_subagent);
            files.map(|file| file.file.clone()).collect()
        };
        let header = first.header.clone();
        Some(Self {
            agent,
            id,
            title: header.title.unwrap_or_default(),
            file: first.file.clone(),
            continued: paths(false),
            subagents: paths(true),
            version: header.version,
            cwd: header.cwd,
            branch: header.branch,
            started: None,
            ended: None,
            tally: Tally::default(),
            days: Vec::new(),
            models: Vec::new(),
            turns: Vec::new(),
        })
    }

    fn count(&mut self, file: Digest, filter: &Filter, prices: &mut Prices) {
        let mut by_model = vec![Spending::default(); file.models.len()];
        for response in &file.responses {
            let Some(day) = self.day(response.at.get(), filter) else { continue };
            let model = usize::from(response.model);
            let cost = prices.cost(&file.models[model], response.at.get(), response.tokens);
            let spending = Spending::of_one(response.tokens.usage(), cost);
            by_model[model] += spending;
            day.spending += spending;
            day.worked_ms += u64::from(response.worked_ms);
            if response.is_nested {
                day.nested.requests += 1;
                day.nested.tokens += spending.tokens();
            }
        }
        for (model, spending) in file.models.into_iter().zip(by_model) {
            if spending.requests > 0 {
                *entry(&mut self.models, model) += spending;
            }
        }
        for mark in file.marks {
            let Some(day) = self.day(mark.at.get(), filter) else { continue };
            *match mark.what {
                What::Call => &mut day.tool_calls,
                What::NestedCall => &mut day.nested.tool_calls,
                What::Failure => &mut day.failures,
                What::Refusal => &mut day.refusals,
                What::Interrupt => &mut day.interrupts,
            } += 1;
        }
        for turn in file.turns {
            let Some(day) = self.day(turn.at, filter) else { continue };
            day.human_turns += u64::from(turn.kind.is_human());
            day.asides += u64::from(turn.kind == Kind::Aside);
            day.commands += u64::from(turn.kind == Kind::Command);
            self.turns.push(turn);
        }
    }

    /// The tally that something at this time adds to, unless the filter leaves it out.
    fn day(&mut self, at: Option<Timestamp>, filter: &Filter) -> Option<&mut Tally> {
        filter.admits(at).then_some(())?;
        self.started = self.started.into_iter().chain(at).min();
        self.ended = self.ended.max(at);
        Some(entry(&mut self.days, at.map(|at| filter.zone.to_datetime(at).date())))
    }

    /// `None` if nothing happened in it that counts.
    fn finish(mut self) -> Option<Self> {
        self.tally = self.days.iter().map(|(_, tally)| *tally).sum();
        self.days.shrink_to_fit();
        self.models.shrink_to_fit();
        self.turns.shrink_to_fit();
        let opening = self.turns.iter().min_by_key(|turn| turn.kind == Kind::Command);
        let title =
            Some(&self.title).filter(|it| !it.is_empty()).or(opening.map(|turn| &turn.text));
        self.title = text::headline(title.map_or("", String::as_str), TITLE_CHARS);
        (!self.days.is_empty()).then_some(self)
    }
}

/// A sorted list stands in for a map, whose smallest node has room for more than most ever hold.
fn entry<K: Ord, V: Default>(list: &mut Vec<(K, V)>, key: K) -> &mut V {
    let place = list.binary_search_by(|(known, _)| known.cmp(&key)).unwrap_or_else(|place| {
        list.insert(place, (key, V::default()));
        place
    });
    &mut list[place].1
}
