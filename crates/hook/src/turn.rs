//! What is remembered from a prompt, for the guard, the gate and promotion.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tackroom_core::{Digest, TreeId};
use tackroom_host::git::Shot;

use crate::sabotage::is_switched_off;
use crate::{Event, Payload, Rules};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub session: String,
    /// The CLI's own name for it.
    pub id: Option<String>,
    /// A digest, since the words are in the transcript. Absent if no hook saw the prompt.
    pub(crate) prompt: Option<String>,
    pub at: Timestamp,
    /// The checkout.
    pub root: PathBuf,
    /// The text of `tackroom.yaml`, or why it could not be read.
    pub settings: Result<String, String>,
    /// Taken from them, unless they have a mistake, since an agent waits for the guard at each edit.
    pub rules: Option<Rules>,
    pub shot: Option<Shot>,
    /// Whether claude's local settings had the hooks off, as a person who uses codex may have.
    pub(crate) was_switched_off: bool,
    /// How often the gate has sent the agent back.
    pub(crate) blocks: u32,
    /// Whether the agent is at work, as far as hooks can tell.
    pub is_open: bool,
    /// The files with which the gate last let the agent stop.
    pub settled: Option<TreeId>,
    /// New files that the gate's own commands wrote, each with the id of its content.
    pub leftovers: BTreeMap<String, String>,
    /// The same turn in each other worktree that the agent has stopped in.
    pub elsewhere: Vec<Self>,
    /// The shelf's folder that holds it and its shot.
    #[serde(skip)]
    pub(crate) day: PathBuf,
}

impl Turn {
    /// `payload` is a prompt's, or that of a later event if the prompt was missed.
    pub fn new(
        payload: &Payload,
        root: PathBuf,
        settings: Result<String, String>,
        at: Timestamp,
    ) -> Self {
        let is_prompt = payload.event == Event::UserPromptSubmit;
        Self {
            session: payload.session_id.clone(),
            id: payload.turn_id().map(str::to_owned),
            prompt: is_prompt.then(|| digest(&payload.prompt)),
            at,
            was_switched_off: is_switched_off(&root),
            root,
            settings,
            rules: None,
            shot: None,
            blocks: 0,
            is_open: true,
            settled: None,
            leftovers: BTreeMap::new(),
            elsewhere: Vec::new(),
            day: PathBuf::new(),
        }
    }

    /// Takes out its records of other worktrees that are still there, with a new one for `entered`
    /// if that has none. A new one has no shot.
    pub fn take_elsewhere(&mut self, entered: Option<PathBuf>) -> Vec<Self> {
        let mut others = std::mem::take(&mut self.elsewhere);
        others.retain(|other| other.root.is_dir());
        if let Some(root) = entered.filter(|root| others.iter().all(|other| other.root != *root)) {
            let leftovers = BTreeMap::new();
            others.push(Self { root, shot: None, settled: None, leftovers, ..self.clone() });
        }
        others.into_iter().map(|other| Self { day: self.day.clone(), ..other }).collect()
    }

    pub(crate) fn saw_prompt(&self) -> bool {
        self.prompt.is_some()
    }

    pub fn began_with(&self, prompt: &str) -> bool {
        self.prompt == Some(digest(prompt))
    }

    /// The folder of the mirror that holds its shot. The name is short, since the gate's commands
    /// have their temporary files there, and the path of a socket may not be long.
    pub fn mirror(&self) -> PathBuf {
        self.day.join(&name(self.root.as_os_str().as_encoded_bytes())[..12])
    }
}

fn digest(prompt: &str) -> String {
    name(prompt.trim())
}

/// A file name for anything, whatever it holds.
pub(crate) fn name(of: impl AsRef<[u8]>) -> String {
    Digest::of(of)[..24].to_owned()
}
