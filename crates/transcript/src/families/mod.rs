//! Kinds of drift, and which redirects and notes are of each.

mod sorting;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tackroom_core::{Diagnostic, Source};

use crate::Turn;
use crate::pointer::{ByTurn, Pointer, seen_from};
pub use sorting::{Grievance, Sorting};

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Family {
    pub name: String,
    pub description: String,
}

/// What a [`Sorting`] came to, as it is stored.
#[derive(Debug, Default)]
pub struct Families {
    all: Vec<Family>,
    places: ByTurn<usize>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    families: Vec<Members>,
}

#[derive(Serialize, Deserialize)]
struct Members {
    #[serde(flatten)]
    family: Family,
    turns: Vec<Pointer>,
    #[serde(default)]
    notes: Vec<PathBuf>,
}

impl Families {
    pub fn read(file: &Path) -> Result<Self, Diagnostic> {
        let unreadable = |why: String| {
            Diagnostic::new(format!("{} holds no families: {why}", file.display()))
                .help("`tackroom transcripts families` writes it anew")
        };
        let stored: Stored = serde_json::from_str(Source::read(Path::new(""), file)?.text())
            .map_err(|why| unreadable(why.to_string()))?;
        if stored.version != VERSION {
            return Err(unreadable(format!("its version is {}, not {VERSION}", stored.version)));
        }
        let mut families = Self::default();
        for (place, Members { family, turns, .. }) in stored.families.into_iter().enumerate() {
            families.all.push(family);
            turns.into_iter().for_each(|pointer| families.places.insert(file, pointer, place));
        }
        Ok(families)
    }

    /// The content for `file`, which [`Self::read`] takes.
    pub fn stored(file: &Path, groups: &[(Family, Vec<&Grievance<'_>>)]) -> impl Serialize + use<> {
        let members = |(family, grievances): &(Family, Vec<&Grievance<'_>>)| {
            let (mut turns, mut notes) = (Vec::new(), Vec::new());
            for grievance in grievances {
                match grievance {
                    Grievance::Redirect(turn) => turns.push(Pointer::to(turn, file)),
                    Grievance::Note { file: note, .. } => notes.push(seen_from(file, note)),
                }
            }
            Members { family: family.clone(), turns, notes }
        };
        Stored { version: VERSION, families: groups.iter().map(members).collect() }
    }

    pub fn all(&self) -> &[Family] {
        &self.all
    }

    pub fn of(&self, turn: &Turn) -> Option<&Family> {
        self.places.get(turn).next().map(|place| &self.all[*place])
    }
}
