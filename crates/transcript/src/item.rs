//! What a reader finds in either format, before anything is decoded, counted or kept.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;
use tackroom_core::Usage;

use crate::Turn;
use crate::json::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Agent {
    Claude,
    Codex,
}

impl Agent {
    pub const ALL: [Self; 2] = [Self::Claude, Self::Codex];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }
}

/// What a file says of itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Header {
    /// The session's id. In a subagent's file, claude gives the parent's and codex its own.
    pub(crate) id: Option<String>,
    pub(crate) parent: Option<String>,
    pub(crate) is_subagent: bool,
    pub(crate) version: Option<String>,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) branch: Option<String>,
    pub(crate) commit: Option<String>,
    pub(crate) title: Option<String>,
}

/// The same wherever the thing it stands for is repeated, within a file or across files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(u64);

impl Key {
    pub(crate) fn of(identity: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        identity.hash(&mut hasher);
        Self(hasher.finish())
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Spot {
    pub(crate) line: u64,
    pub(crate) at: Option<Timestamp>,
    pub(crate) voice: Voice,
}

/// Whose doing an item is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Voice {
    Main,
    Subagent,
    /// A subagent's, as its parent's progress report repeats it.
    Relayed,
    /// A script's, which the model ran with one call.
    Script,
}

impl Voice {
    pub(crate) fn is_nested(self) -> bool {
        matches!(self, Self::Relayed | Self::Script)
    }
}

/// Those of one response. They are kept narrow, since a corpus holds them for every response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tokens([u32; 5]);

impl Tokens {
    /// `hour_writes` are the cache writes that are kept for an hour, at a higher price.
    pub(crate) fn new(usage: Usage, hour_writes: u64) -> Self {
        let counts = [usage.input, usage.output, usage.cache_read, usage.cache_write, hour_writes];
        Self(counts.map(|count| count.try_into().unwrap_or(u32::MAX)))
    }

    pub(crate) fn usage(self) -> Usage {
        let [input, output, cache_read, cache_write, _] = self.0.map(u64::from);
        Usage { input, output, cache_read, cache_write }
    }

    pub(crate) fn hour_writes(self) -> u64 {
        self.0[4].min(self.0[3]).into()
    }

    /// One response is reported several times while it grows, and a copy may have its counts zeroed.
    pub(crate) fn raise_to(&mut self, other: Self) {
        self.0 = std::array::from_fn(|at| self.0[at].max(other.0[at]));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Ok,
    Failed,
    /// The tool is unknown, or the arguments did not fit it.
    Malformed,
    /// The person said no.
    Refused,
    /// A hook said no.
    Denied,
}

/// Each `Json` is content: a string, or blocks with a `text`.
#[derive(Debug)]
pub(crate) enum Item<'a> {
    Typed(Box<Turn>),
    /// What a program said to the model in the user's place.
    Told {
        source: &'static str,
        content: Json<'a>,
    },
    /// What a subagent was asked to do.
    Delegated(Json<'a>),
    Message(Json<'a>),
    Reasoning(Json<'a>),
    Call {
        key: Key,
        id: Json<'a>,
        name: Cow<'a, str>,
        input: Input<'a>,
    },
    Result {
        key: Key,
        id: Json<'a>,
        outcome: Outcome,
        output: Json<'a>,
    },
    Response {
        key: Key,
        model: Option<&'a str>,
        tokens: Tokens,
    },
    Interrupt(Key),
    /// The provider failed, and the CLI gave up on the turn.
    Outage {
        key: Key,
        content: Json<'a>,
    },
    Compacted,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Input<'a> {
    Plain(Json<'a>),
    /// A string that holds JSON.
    Encoded(Json<'a>),
    /// The words of a command.
    Argv(Json<'a>),
}

/// Counts items, or keeps them.
pub(crate) trait Listener {
    fn hear(&mut self, spot: Spot, item: Item<'_>);

    /// Whether its turns need [`Turn::before`], for which every message has to be kept a while.
    fn wants_context(&self) -> bool {
        true
    }
}
