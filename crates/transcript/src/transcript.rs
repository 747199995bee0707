//! One file, read in full as our trace.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::json;
use tackroom_core::action::script;
use tackroom_core::{
    Action, Activity, Cost, Diagnostic, Event, EventKind, Place, Redactor, Spend, StepId, ToolCall,
    ToolResult,
};

use crate::item::{Input, Item, Key, Listener, Outcome, Spot, Tokens, Voice};
use crate::lines::Lines;
use crate::prices::Prices;
use crate::reader::{self, Clock};
use crate::{Agent, Damage, Kind, Turn, corpus};

/// The step under which a subagent's events stand.
const SUBAGENT: &str = "subagent";

#[derive(Clone, Debug)]
pub struct Transcript {
    pub file: PathBuf,
    pub agent: Agent,
    /// The session's id, as the CLI's hooks get it.
    pub id: String,
    pub version: Option<String>,
    pub cwd: Option<PathBuf>,
    pub branch: Option<String>,
    /// HEAD when the session began. Only codex writes it down.
    pub commit: Option<String>,
    pub entries: Vec<Entry>,
    pub turns: Vec<Turn>,
    /// The ids of the tool calls that a hook kept from running.
    pub denied_by_hook: HashSet<String>,
    pub damage: Damage,
}

/// An event, and the line that it came from. A subagent's has a `place`.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub line: u64,
    pub event: Event,
}

impl Entry {
    pub fn activity(&self) -> Option<&Activity> {
        match &self.event.kind {
            EventKind::Agent(activity) => Some(activity),
            _ => None,
        }
    }
}

impl Transcript {
    pub fn read(file: &Path) -> Result<Self, Diagnostic> {
        let mut scribe = Scribe::default();
        let reading = reader::read(&mut Lines::default(), file, &mut scribe);
        let Some(agent) = reading.agent else {
            return Err(corpus::no_transcript(file, &reading.damage));
        };
        let header = reading.header;
        let id = header.id.unwrap_or_else(|| corpus::stem(file));
        scribe.price();
        let Scribe { mut drafts, mut turns, first_model: model, denied_by_hook, .. } = scribe;
        // What only claude's queue knows of is told last.
        drafts.sort_by_key(|draft| draft.spot.line);
        turns.sort_by_key(|turn| turn.line);

        let mut at = drafts.iter().find_map(|draft| draft.spot.at).unwrap_or(Timestamp::UNIX_EPOCH);
        let version = header.version.clone();
        let activity =
            Activity::Session { agent: agent.name().into(), version, model, id: Some(id.clone()) };
        let opening =
            Draft { spot: Spot { line: 1, at: None, voice: Voice::Main }, ms: 0, activity };
        let relative = |path: &str| {
            let inside = header.cwd.as_ref().and_then(|cwd| Path::new(path).strip_prefix(cwd).ok());
            inside.map_or(path.to_owned(), |inside| inside.display().to_string())
        };
        let mut worked_ms = 0;
        let entries =
            [opening].into_iter().chain(drafts).map(|Draft { spot, ms, mut activity }| {
                (at, worked_ms) = (spot.at.unwrap_or(at), worked_ms + u64::from(ms));
                if let Activity::ToolCall(call) = &mut activity {
                    call.action = Action::of(&call.name, &call.input, relative);
                }
                let is_apart = matches!(spot.voice, Voice::Subagent | Voice::Relayed);
                let place = (is_apart && !header.is_subagent)
                    .then(|| Place { step: StepId::new(SUBAGENT), visit: 1 });
                let event = Event { at, worked_ms, place, kind: EventKind::Agent(activity) };
                Entry { line: spot.line, event }
            });
        Ok(Self {
            file: file.to_owned(),
            agent,
            entries: entries.collect(),
            id,
            version: header.version,
            cwd: header.cwd,
            branch: header.branch,
            commit: header.commit,
            turns,
            denied_by_hook,
            damage: reading.damage,
        })
    }

    /// From a turn up to the next prompt or command. Words typed while the agent worked are within.
    pub fn span(&self, turn: &Turn) -> &[Entry] {
        let starts_work = |it: &&Turn| !matches!(it.kind, Kind::Queued | Kind::Aside);
        let next = self.turns.iter().filter(starts_work).find(|it| it.line > turn.line);
        let before = |line: u64| self.entries.partition_point(|entry| entry.line < line).max(1);
        &self.entries[before(turn.line)..before(next.map_or(u64::MAX, |next| next.line))]
    }

    pub fn redact(&mut self, redactor: &Redactor) {
        self.entries.iter_mut().for_each(|entry| redactor.event(&mut entry.event.kind));
        self.turns.iter_mut().for_each(|turn| turn.text = redactor.text(&turn.text).into());
    }

    pub fn events(&self) -> Vec<Event> {
        self.entries.iter().map(|entry| entry.event.clone()).collect()
    }

    pub fn warning(&self) -> Option<Diagnostic> {
        Damage::warning([(self.file.as_path(), &self.damage)])
    }
}

struct Draft {
    spot: Spot,
    ms: u32,
    activity: Activity,
}

#[derive(Default)]
struct Scribe {
    drafts: Vec<Draft>,
    turns: Vec<Turn>,
    /// Where each response stands among the drafts.
    responses: HashMap<Key, (usize, Tokens)>,
    seen: HashSet<Key>,
    first_model: Option<String>,
    denied_by_hook: HashSet<String>,
    clock: Clock,
}

impl Listener for Scribe {
    fn hear(&mut self, spot: Spot, item: Item<'_>) {
        let ms = self.clock.tick(spot, &item);
        let notice = |text: &str| Activity::Notice { text: text.to_owned() };
        if let Item::Result { id, outcome: Outcome::Denied, .. } = &item {
            self.denied_by_hook.insert(id.text().into());
        }
        let activity = match item {
            Item::Response { key, model, tokens } => {
                if let Some((at, known)) = self.responses.get_mut(&key) {
                    self.drafts[*at].ms = self.drafts[*at].ms.saturating_add(ms);
                    return known.raise_to(tokens);
                }
                self.responses.insert(key, (self.drafts.len(), tokens));
                let (model, usage) = (model.map(str::to_owned), tokens.usage());
                self.first_model = self.first_model.take().or_else(|| model.clone());
                Activity::Spent(Spend {
                    model,
                    calls: 1,
                    usage,
                    cost: Cost::Unknown,
                    latency_ms: None,
                })
            }
            // A report repeats calls without their results.
            _ if spot.voice == Voice::Relayed => return,
            Item::Typed(turn) if self.seen.insert(Key::of(&turn.key)) => {
                let text = turn.text.clone();
                self.turns.push(*turn);
                Activity::Prompt { text }
            }
            Item::Call { key, id, name, input } if self.seen.insert(key) => {
                let input = match input {
                    Input::Plain(input) => input.value(),
                    Input::Encoded(text) => {
                        serde_json::from_str(&text.text()).unwrap_or_else(|_| text.value())
                    }
                    Input::Argv(words) => json!({ "cmd": script(&words.value()) }),
                };
                let (id, name) = (id.text().into(), name.into());
                Activity::ToolCall(ToolCall { id, name, input, action: None })
            }
            Item::Typed(_) | Item::Call { .. } => return,
            Item::Result { id, outcome, output, .. } => Activity::ToolResult(ToolResult {
                id: id.text().into(),
                ok: outcome == Outcome::Ok,
                malformed: outcome == Outcome::Malformed,
                output: output.joined(),
            }),
            Item::Delegated(content) => Activity::Prompt { text: content.joined() },
            Item::Told { source, content } => {
                Activity::Instructions { source: source.to_owned(), text: content.joined() }
            }
            Item::Message(content) => Activity::Message { text: content.joined() },
            Item::Reasoning(content) => {
                Activity::Reasoning { text: content.joined(), opaque: None }
            }
            Item::Interrupt(_) => notice("The user interrupted."),
            Item::Outage { content, .. } => notice(&content.joined()),
            Item::Compacted => notice("The conversation was compacted."),
        };
        match &activity {
            Activity::Message { text } | Activity::Reasoning { text, .. }
                if text.trim().is_empty() => {}
            _ => self.drafts.push(Draft { spot, ms, activity }),
        }
    }
}

impl Scribe {
    fn price(&mut self) {
        let mut prices = Prices::default();
        for (at, tokens) in self.responses.values() {
            if let Draft { spot, activity: Activity::Spent(spend), .. } = &mut self.drafts[*at] {
                spend.usage = tokens.usage();
                spend.cost =
                    prices.cost(spend.model.as_deref().unwrap_or_default(), spot.at, *tokens);
            }
        }
    }
}
