//! `eval promote`: turns a run into a case, or lists the runs that are worth it.

mod conversation;
mod turns;

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;
use tackroom_core::{Diagnostic, Place, RunId, Verdict, text};
use tackroom_eval::promote::{Candidate, Draft, Habits, Origin, Passage, Sighting, candidates};
use tackroom_eval::{FOLDER, Suite, workflow};
use tackroom_flow::Report;

use super::Bench;
use super::drafting::{Drafted, Drafter, written_cases};
use crate::launch::slug;
use crate::transcripts::{self, Subject};
use crate::{Error, Result, Runs};

/// How many of the newest runs are looked at for candidates.
const RUNS_SURVEYED: u32 = 500;
const MAX_ID_BYTES: usize = 100;
const REASON_CHARS: usize = 200;

#[derive(Debug, Default)]
pub struct PromoteOrder {
    /// Only a visit to this step: number `visit`, or else the last.
    pub step: Option<String>,
    pub visit: Option<u32>,
    /// Which prompt of a transcript, counted from 1.
    pub turn: Option<usize>,
    /// What a turn's case starts from, whatever else is known.
    pub commit: Option<String>,
    pub id: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Promotion {
    pub id: String,
    /// Absent for a turn of a transcript, which has `workspace` instead.
    pub run: Option<RunId>,
    pub workspace: Option<Origin>,
    /// The repository that the run was made in, which the paths start from.
    pub checkout: PathBuf,
    pub file: PathBuf,
    pub patches: Vec<PathBuf>,
    /// Present if the run was recorded.
    pub tape: Option<PathBuf>,
    /// The names of the case's checks, and of those that only the flow holds.
    pub checks: Vec<String>,
    pub left_in_flow: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

impl Runs {
    /// `name` is that of a conversation, a run or a transcript: a file, `FILE:LINE` or a session's id.
    pub async fn promote_named(&self, name: &str, order: &PromoteOrder) -> Result<Promotion> {
        self.keep_to_here(name).await?;
        if let Some(promotion) = self.promote_conversation(name, order).await? {
            return Ok(promotion);
        }
        let transcript = match turns::place(name) {
            _ if order.step.is_some() => return self.promote(&self.find(name).await?, order).await,
            (name, None) if order.turn.is_none() && order.commit.is_none() => {
                match self.subject(name).await? {
                    Subject::Run(record) => return self.promote(&record.report.run, order).await,
                    Subject::Transcript(transcript) => *transcript,
                }
            }
            (name, _) => transcripts::open(&self.machine, name)?,
        };
        self.promote_turn(&transcript, name, order).await
    }

    pub async fn promote(&self, run: &RunId, order: &PromoteOrder) -> Result<Promotion> {
        let record = self.record(run).await?;
        let passage = record.passage(order.step.as_deref(), order.visit)?;
        let drafter = Drafter::new(self, &record).await?;
        let (root, project) = (drafter.checkout.root(), &drafter.project);
        let title = drafter.redactor.text(&record.report.title);
        let id = choose_id(root, order.id.as_deref(), &title, order.step.as_deref())?;

        let Drafted { mut draft, left, was_ok, mut warnings } =
            drafter.draft(&id, &passage, true).await?;
        draft.set("source", source(&passage));
        if was_ok {
            draft.add_checks(vec![json!({ "name": "ok", "expr": "res.ok" })]);
        }
        draft.expect(&Habits::new(&passage, &project.rig.tests));

        if passage.asked_a_person() {
            let asked = Diagnostic::new("the run asked a person, and a trial that does so fails");
            warnings.push(asked.help("promote a step that did not, with `--step`").as_warning());
        } else if !passage.is_finished() {
            warnings.push(never_passed(&record.report));
        }
        let visits = passage.visit.map(|_| passage.places());
        let promotion = self.publish(&drafter, draft, Some((run, visits)), warnings).await?;
        Ok(Promotion { run: Some(run.clone()), left_in_flow: left, ..promotion })
    }

    /// Writes a case, once it has been seen to load, and the tape of the run or visit that it is of.
    async fn publish(
        &self,
        drafter: &Drafter<'_>,
        mut draft: Draft,
        recording: Option<(&RunId, Option<Vec<Place>>)>,
        mut warnings: Vec<Diagnostic>,
    ) -> Result<Promotion> {
        let (root, project) = (drafter.checkout.root(), &drafter.project);
        draft.add_tag(workflow::TAG);
        let mut cases = [drafter.load(&draft)?];
        let checkout = drafter.checkout.clone();
        let bench =
            Bench::new(&self.machine, &self.home, checkout, project, None, &mut cases).await?;
        bench.check(&cases)?;
        warnings.extend(bench.first_idle_warning(&cases[0]).await?);

        let mut files = write(root, &draft)?;
        let (tape, misfit) = match recording {
            Some((run, visits)) => {
                self.carry_tape(run, visits.as_deref(), &bench, &cases[0]).await?
            }
            None => (None, None),
        };
        warnings.extend(misfit);
        let seen = drafter.checkout.checkout_files().await?;
        warnings.extend(files.iter().chain(&tape).filter(|file| !seen.contains(file)).map(
            |file| {
                Diagnostic::new(format!("git ignores {}, so a clone would lack it", file.display()))
                    .help("add it with `git add --force`")
                    .as_warning()
            },
        ));
        Ok(Promotion {
            id: draft.id().to_owned(),
            run: None,
            workspace: None,
            checkout: root.to_owned(),
            file: files.pop().unwrap_or_default(),
            patches: files,
            tape,
            checks: cases[0].checks.iter().map(|check| check.name().to_owned()).collect(),
            left_in_flow: Vec::new(),
            warnings,
        })
    }

    /// This repository's runs that would make good cases and are not yet one, newest first.
    pub async fn candidates(&self) -> Result<Vec<Candidate>> {
        let promoted = written_cases(self.repository_here().await?.root());
        let mut sightings = Vec::new();
        for listed in self.list(false, RUNS_SURVEYED).await? {
            // A damaged trace can make no case, and should hide none of the others.
            if let Ok(record) = self.record(&listed.run).await {
                sightings.extend(Sighting::new(record.report, &record.trace));
            }
        }
        let mut found = candidates(sightings);
        found.retain(|it| promoted.iter().all(|case| case["source"]["run"] != it.run.as_str()));
        Ok(found)
    }
}

/// For a case of a run that is not done.
fn never_passed(report: &Report) -> Diagnostic {
    let (what, help) = match report.status.verdict() {
        Verdict::Fail => (
            "the run did not pass, so as the harness stands this case will fail",
            "mend the harness until it passes; until then a plain `tackroom eval` exits 1",
        ),
        Verdict::Pass | Verdict::Error => (
            "the run ended in an error, so nothing shows that this case can pass",
            "try the case before you commit it",
        ),
    };
    let reason = text::headline(&report.reason, REASON_CHARS);
    Diagnostic::new(format!("{what}: {reason}")).help(help).as_warning()
}

fn source(passage: &Passage<'_>) -> serde_json::Value {
    let report = passage.report;
    let mut source = json!({ "run": report.run, "status": report.status });
    if let Some(case) = &report.case {
        source["trial_of"] = json!(case);
    }
    if let Some(visit) = passage.visit {
        source["visit"] = json!(visit.visit);
    }
    source["harness"] = json!(report.harness.hash);
    source
}

/// The id that was asked for, or else one made of the title and numbered until it is free.
fn choose_id(root: &Path, given: Option<&str>, title: &str, step: Option<&str>) -> Result<String> {
    let ids: Vec<_> = written_cases(root).iter().filter_map(Suite::id_of).collect();
    let is_free = |id: &String| {
        let exists = |name: &String| root.join(FOLDER).join(name).symlink_metadata().is_ok();
        !ids.contains(id) && !Draft::file_names(id).iter().any(exists)
    };
    let is_plain = |id: &str| {
        id.starts_with(char::is_alphanumeric)
            && id.len() <= MAX_ID_BYTES
            && id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    match given.map(str::to_owned) {
        Some(id) if !is_plain(&id) => Err(Error::invalid(format!(
            "`--id` names a file too: give it up to {MAX_ID_BYTES} letters, digits, `-`, `_` and `.`, starting with a letter or a digit"
        ))),
        Some(id) if !is_free(&id) => Err(Error::invalid(format!(
            "{FOLDER} already has a case or a file called `{id}`: choose another `--id`"
        ))),
        Some(id) => Ok(id),
        None => {
            let stem = slug(title) + &step.map(slug).unwrap_or_default();
            let stem = stem.strip_suffix('-').unwrap_or("case");
            Ok(Draft::ids_like(stem).find(is_free).unwrap_or_default())
        }
    }
}

/// All of the files or none, and over no other. Returns their paths from `root`.
fn write(root: &Path, draft: &Draft) -> Result<Vec<PathBuf>> {
    std::fs::create_dir_all(root.join(FOLDER)).map_err(Error::writing(&root.join(FOLDER)))?;
    let mut made = Vec::new();
    for (name, content) in draft.files() {
        let path = Path::new(FOLDER).join(name);
        let written = std::fs::File::create_new(root.join(&path)).and_then(|mut file| {
            made.push(path.clone());
            file.write_all(&content)
        });
        if let Err(error) = written {
            made.iter().for_each(|path| drop(std::fs::remove_file(root.join(path))));
            return Err(Error::writing(&path)(error));
        }
    }
    Ok(made)
}
