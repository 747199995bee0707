//! What an eval did with tapes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tackroom_core::{Cost, text};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tapes {
    /// How many cases were judged on their tapes, and how many had none that fits.
    pub replayed: usize,
    pub stale: usize,
    /// What one live trial of each replayed case took when it was recorded.
    pub model_calls_saved: u32,
    pub usd_saved: Option<f64>,
    /// The files that were written.
    pub recorded: Vec<String>,
    /// Why a case got no new tape, by its id.
    pub unrecorded: BTreeMap<String, String>,
    /// Files of the harness that no case shows to a model. Absent unless every case has a tape.
    pub never_loaded: Option<Vec<String>>,
}

impl Tapes {
    /// What a person should know of them, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let list = |names: &[String]| text::headline(&names.join(", "), 600);
        let mut notes = Vec::new();
        if self.replayed > 0 {
            let money = self.usd_saved.map(|usd| format!(" and {}", Cost::Known(usd)));
            notes.push(format!(
                "Replayed {}, which saved {}{}.",
                text::count(self.replayed, "case"),
                text::count(self.model_calls_saved as usize, "model call"),
                money.unwrap_or_default()
            ));
        }
        if !self.recorded.is_empty() {
            let tapes = text::count(self.recorded.len(), "tape");
            notes.push(format!("Recorded {tapes}, to be committed: {}.", list(&self.recorded)));
        }
        notes.extend(self.unrecorded.iter().map(|(id, why)| format!("No tape of {id}: {why}.")));
        let unloaded = self.never_loaded.iter().filter(|files| !files.is_empty());
        notes.extend(unloaded.map(|files| format!("No case loads {}.", list(files))));
        notes
    }
}
