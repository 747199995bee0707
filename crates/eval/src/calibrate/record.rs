//! The committed record of what was calibrated, by which a later change is noticed.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tackroom_check::Specimen;
use tackroom_core::{Diagnostic, Source, text};

use super::{Judge, Score};

pub const FILE: &str = ".tackroom/evals/judges/calibration.json";
const FORMAT: u64 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    format: u64,
    judges: Vec<Entry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    file: String,
    rubric: String,
    /// A digest of our judging prompt.
    prompt: String,
    model: String,
    /// The flows and cases whose checks had this rubric.
    used_by: Vec<String>,
    examples: usize,
    agreement: Option<f64>,
    kappa: Option<f64>,
    repeatability: Option<f64>,
}

/// How a project judges today.
#[derive(Debug)]
pub struct Setting {
    pub model: String,
    /// The rubrics of each flow and case that has any.
    pub rubrics: BTreeMap<String, Vec<String>>,
}

impl Record {
    /// Empty if there is none.
    pub fn read(root: &Path) -> Result<Self, Diagnostic> {
        if !root.join(FILE).exists() {
            return Ok(Self { format: FORMAT, judges: Vec::new() });
        }
        let damaged = |error| {
            Diagnostic::new(format!("{FILE} cannot be read: {error}"))
                .help("delete it, and run `tackroom eval calibrate`")
        };
        let json: Value =
            serde_json::from_str(Source::read(root, FILE)?.text()).map_err(damaged)?;
        if let Some(newer) = json["format"].as_u64().filter(|format| *format > FORMAT) {
            let error = format!("{FILE} has format {newer}, and this version reads {FORMAT}");
            return Err(Diagnostic::new(error).help("upgrade tackroom"));
        }
        serde_json::from_value(json).map_err(damaged)
    }

    pub fn is_empty(&self) -> bool {
        self.judges.is_empty()
    }

    /// Replaces what it holds of the files that `scores` come from, and forgets files that are gone.
    pub fn update(&mut self, root: &Path, scores: &[Score], setting: &Setting) {
        self.judges.retain(|entry| {
            root.join(&entry.file).exists() && scores.iter().all(|score| score.file != entry.file)
        });
        let rounded = |figure: f64| (figure * 1000.0).round() / 1000.0;
        let users = |rubric: &String| {
            let users = setting.rubrics.iter().filter(|(_, rubrics)| rubrics.contains(rubric));
            users.map(|(user, _)| user.clone()).collect()
        };
        self.judges.extend(scores.iter().map(|score| Entry {
            file: score.file.clone(),
            rubric: score.rubric.clone(),
            prompt: Specimen::prompt_digest(),
            model: setting.model.clone(),
            used_by: users(&score.rubric),
            examples: score.examples,
            agreement: score.agreement.map(|it| rounded(it.estimate)),
            kappa: score.kappa.map(rounded),
            repeatability: score.repeatability.map(|it| rounded(it.estimate)),
        }));
        self.judges.sort_by(|a, b| a.file.cmp(&b.file));
    }

    /// One for each judge that is no longer the one that was measured.
    pub fn warnings(&self, root: &Path, setting: &Setting) -> Vec<Diagnostic> {
        let warning = |entry: &Entry| {
            let changes = entry.changes(root, setting);
            let message = format!(
                "the judge of “{}” has changed since it was calibrated: {}",
                text::headline(&entry.rubric, 60),
                changes.join("; ")
            );
            let help = format!("measure it again: `tackroom eval calibrate {}`", entry.file);
            (!changes.is_empty()).then(|| Diagnostic::new(message).help(help).as_warning())
        };
        self.judges.iter().filter_map(warning).collect()
    }
}

impl Entry {
    fn changes(&self, root: &Path, setting: &Setting) -> Vec<String> {
        let judges = Source::read(root, &self.file).and_then(|source| Judge::read(&source));
        let in_file = judges.is_ok_and(|all| all.iter().all(|judge| judge.rubric != self.rubric));
        let users = self.used_by.iter().filter(|user| {
            setting.rubrics.get(*user).is_some_and(|rubrics| !rubrics.contains(&self.rubric))
        });
        let places: Vec<_> =
            in_file.then_some(&self.file).into_iter().chain(users).cloned().collect();
        let changes = [
            (!places.is_empty()).then(|| format!("the rubric differs in {}", places.join(", "))),
            (self.prompt != Specimen::prompt_digest())
                .then(|| "tackroom's judging prompt differs".to_owned()),
            (self.model != setting.model)
                .then(|| format!("the model was {}, and is {}", self.model, setting.model)),
        ];
        changes.into_iter().flatten().collect()
    }
}
