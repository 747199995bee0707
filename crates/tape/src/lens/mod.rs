//! Sees a request without what differs between machines, days and runs of the same command.

mod handles;
mod masks;
mod output;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use tackroom_core::Digest;

pub(crate) use handles::Handles;
pub use handles::Places;
use masks::Masked;
pub use masks::Masks;

use crate::tape::Item;
use crate::wire::{Kind, Piece};

const DIGEST_CHARS: usize = 16;
/// Lines after this many have no mark, so a report cannot point at one of them.
const MARKED_LINES: usize = 400;

/// A piece, as a tape would hold it and as the model got it.
#[derive(Debug)]
pub(crate) struct Seen {
    pub(crate) item: Item,
    /// With nothing bound or masked.
    pub(crate) text: String,
    pub(crate) lines: Vec<String>,
    /// For an output: the tool's name and arguments.
    pub(crate) call: String,
}

/// One request.
#[derive(Debug)]
pub(crate) struct View {
    /// Of the model's own earlier replies, which says where in which conversation it stands.
    pub(crate) place: String,
    pub(crate) shown: Vec<Arc<Seen>>,
}

#[derive(Debug)]
pub(crate) struct Lens {
    pub(crate) handles: Handles,
    masks: Masks,
    /// The tape's ids for calls, by the provider's.
    pub(crate) call_ids: HashMap<String, String>,
    /// Each request repeats most of the one before.
    seen: HashMap<Arc<Piece>, Arc<Seen>>,
}

impl Lens {
    pub(crate) fn new(places: &Places, masks: Masks) -> Self {
        let handles = Handles::new(places);
        Self { handles, masks, call_ids: HashMap::new(), seen: HashMap::new() }
    }

    /// `caller` names the handles that a message brings. An output's are named after its call.
    pub(crate) fn view(&mut self, pieces: &[Arc<Piece>], caller: &str) -> View {
        let (mut place, mut shown) = (Digest::default(), Vec::new());
        for piece in pieces {
            let seen = match self.seen.get(piece) {
                Some(seen) => seen.clone(),
                None => {
                    let seen = Arc::new(self.see(piece, caller));
                    self.seen.insert(piece.clone(), seen.clone());
                    seen
                }
            };
            match piece.kind {
                Kind::Said => place = place.part(&seen.item.name).part(&seen.item.digest),
                _ => shown.push(seen),
            }
        }
        View { place: place.finish()[..DIGEST_CHARS].to_owned(), shown }
    }

    fn see(&mut self, piece: &Piece, caller: &str) -> Seen {
        let name = self.call_ids.get(&piece.name).unwrap_or(&piece.name).clone();
        let (text, origin) = match piece.kind {
            Kind::Output => (output::unwrapped(&piece.text).into_owned(), Some(name.as_str())),
            Kind::Said => (piece.text.clone(), None),
            _ => (self.with_own_ids(&piece.text), Some(caller)),
        };
        if piece.kind == Kind::Output && piece.call.contains("git ") {
            self.handles.learn_commits(&text, &name);
        }
        let bound = self.handles.bind(&text, origin);
        let Masked { lines, close } = match piece.kind {
            Kind::Said | Kind::Setting => {
                Masked { lines: bound.lines().map(str::to_owned).collect(), close: None }
            }
            kind => self.masks.apply(&bound, kind, &piece.call),
        };
        let state = match piece.kind {
            Kind::Output => Some(output::status(&text, piece.failed)),
            Kind::Setting if lines.len() == 1 => Some(bound),
            _ => None,
        };
        let item = Item {
            shown: piece.kind,
            name,
            state,
            digest: short_digest(&lines),
            close: close.map(|lines| short_digest(&lines)),
            marks: if lines.len() > 1 { marks(&lines).concat() } else { String::new() },
            quotes: Default::default(),
        };
        Seen { item, text, lines, call: self.handles.bind(&piece.call, None) }
    }

    /// claude names the call in its notice that a background task has ended.
    fn with_own_ids(&self, text: &str) -> String {
        const TAG: &str = "<tool-use-id>";
        let named = text.split(TAG).skip(1).filter_map(|rest| rest.split('<').next());
        named.filter_map(|id| Some((id, self.call_ids.get(id)?))).fold(
            text.to_owned(),
            |text, (theirs, ours)| {
                text.replace(&format!("{TAG}{theirs}<"), &format!("{TAG}{ours}<"))
            },
        )
    }
}

pub(crate) fn short_digest(lines: &[impl AsRef<str>]) -> String {
    let digest = lines.iter().fold(Digest::default(), |digest, line| digest.part(line.as_ref()));
    digest.finish()[..DIGEST_CHARS].to_owned()
}

/// Three digits for each line: enough to tell a person which one is new, and too few to judge by.
pub(crate) fn marks(lines: &[String]) -> Vec<String> {
    lines.iter().take(MARKED_LINES).map(|line| Digest::of(line)[..3].to_owned()).collect()
}

/// Changes every string in a reply.
pub(crate) fn each_text(value: &mut Value, change: &mut impl FnMut(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_text(field, change)),
        _ => {}
    }
}
