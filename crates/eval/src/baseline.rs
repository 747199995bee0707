//! `.tackroom/baseline.json`: how the cases did when somebody last said that this is normal.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tackroom_core::{Diagnostic, Harness, Source};

use crate::{Case, Report, Tally};

pub const FILE: &str = ".tackroom/baseline.json";
const FORMAT: u64 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Baseline {
    format: u64,
    pub harness: Harness,
    pub cases: BTreeMap<String, Entry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub trials: u32,
    pub passes: u32,
    /// Means over its trials.
    pub cost_usd: Option<f64>,
    pub seconds: f64,
    pub model: Option<String>,
    pub agent_version: Option<String>,
    /// Of the case and its files. Figures for a case that has since been edited say nothing of it.
    pub digest: String,
}

impl Baseline {
    pub fn read(root: &Path) -> Result<Option<Self>, Diagnostic> {
        if !root.join(FILE).exists() {
            return Ok(None);
        }
        let source = Source::read(root, FILE)?;
        let unreadable = |why: String| Diagnostic::new(format!("cannot read {FILE}: {why}"));
        let damaged =
            |error: Diagnostic| error.help("restore it from git, or delete it and save a new one");
        let json: serde_json::Value = source.whole().json("a baseline").map_err(damaged)?;
        if let Some(format) = json["format"].as_u64().filter(|format| *format > FORMAT) {
            return Err(unreadable(format!(
                "it has format {format}, and this tackroom reads up to {FORMAT}"
            ))
            .help("upgrade tackroom"));
        }
        let baseline: Self = source.whole().json("a baseline").map_err(damaged)?;
        match baseline.cases.iter().find(|(_, entry)| entry.passes > entry.trials) {
            Some((id, _)) => Err(unreadable(format!("case `{id}` has more passes than trials"))),
            None => Ok(Some(baseline)),
        }
    }

    /// The results in `report`, over those of an earlier baseline.
    pub fn new(report: &Report, earlier: Option<Self>) -> Self {
        let mut entries = earlier.map(|earlier| earlier.cases).unwrap_or_default();
        for result in &report.cases {
            let entry = Entry {
                trials: result.tally.trials,
                passes: result.tally.passes,
                cost_usd: result.cost.usd().map(|usd| (usd * 1e6).round() / 1e6),
                seconds: (result.seconds * 1e3).round() / 1e3,
                model: result.model.clone(),
                agent_version: result.agent_version.clone(),
                digest: result.digest.clone(),
            };
            entries.insert(result.id.clone(), entry);
        }
        Self { format: FORMAT, harness: report.harness.clone(), cases: entries }
    }

    /// The ids that it holds and `ids` does not.
    pub fn others_than(&self, ids: &[String]) -> Vec<String> {
        let ids: BTreeSet<_> = ids.iter().collect();
        self.cases.keys().filter(|id| !ids.contains(id)).cloned().collect()
    }

    /// What it holds on `case`, unless that is new or has been edited.
    pub fn entry(&self, case: &Case) -> Option<&Entry> {
        self.cases.get(&case.id).filter(|entry| entry.digest == case.digest)
    }
}

impl Entry {
    pub fn tally(&self) -> Tally {
        Tally { trials: self.trials, passes: self.passes, errors: 0 }
    }
}
