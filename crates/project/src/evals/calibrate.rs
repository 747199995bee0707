//! `eval calibrate`: measures the project's judge.

mod setting;

use std::path::{Path, PathBuf};

use tackroom_check::Specimen;
use tackroom_core::{Diagnostic, Redactor, text};
use tackroom_eval::calibrate::{self, Calibration, Judge, Record, Score, Setting};
use tackroom_eval::{Meter, Outcome};
use tokio_util::sync::CancellationToken;

use crate::yard::Yard;
use crate::{Error, Project, Result, Runs};

#[derive(Debug)]
pub struct CalibrateOrder {
    pub files: Vec<PathBuf>,
    /// How often the judge is asked about each example.
    pub trials: u32,
    pub jobs: usize,
    pub max_cost_usd: Option<f64>,
    pub min_agreement: Option<f64>,
}

impl Runs {
    /// `announce` is told the number of examples and any warnings, before anything is spent.
    pub async fn calibrate(
        &self,
        order: &CalibrateOrder,
        interrupt: &CancellationToken,
        announce: impl FnOnce(usize, &[Diagnostic]),
    ) -> Result<Calibration> {
        let repository = self.repository_here().await?;
        let (root, host) = (repository.root(), &self.machine.host);
        let project = Project::load(root, host.environment(), None)?;
        let judges = Judge::find(root, &self.machine.dir, &order.files)?;
        let (mut record, setting) = (Record::read(root)?, project.setting(None)?);
        let grader = &project.rig.grader;
        grader.available(host).map_err(Error::Unusable)?;
        if order.max_cost_usd.is_some() {
            let unknown =
                |how| format!("there is a cost cap, but the judge's cost is unknown: {how}");
            grader.priced().map_err(|how| Error::Unusable(unknown(how)))?;
        }
        let examples = judges.iter().map(|judge| judge.examples.len()).sum();
        announce(examples, &unused(&judges, &setting));

        let meter = Meter::new(order.max_cost_usd);
        let (scores, stopped) = self.examine(&project, &judges, order, &meter, interrupt).await?;
        let (verdict, reason) = calibrate::conclude(&scores, order.min_agreement, stopped);
        // A record names its files, and a path outside the repository means nothing to a clone.
        let saved = verdict == Outcome::Pass
            && judges.iter().all(|judge| Path::new(&judge.file).is_relative());
        if saved {
            record.update(root, &scores, &setting);
            super::save(&record, &root.join(calibrate::FILE))?;
        }
        let (model, cost) = (setting.model, meter.total());
        Ok(Calibration { verdict, reason, model, judges: scores, saved, cost })
    }

    /// Each judge's score, and why not every call was made.
    async fn examine(
        &self,
        project: &Project,
        judges: &[Judge],
        order: &CalibrateOrder,
        meter: &Meter,
        interrupt: &CancellationToken,
    ) -> Result<(Vec<Score>, Option<&'static str>)> {
        let yard = Yard::open(&self.machine, None).await?;
        let host = project.host_on(&self.machine);
        let shell = yard.shell(&host, &project.root, &project.rig)?;
        let (redactor, stopped) = (Redactor::new(host.secrets()), std::sync::OnceLock::new());

        let ask = async |specimen: Specimen<'_>| {
            if meter.left() <= 0.0 {
                stopped.get_or_init(|| "it reached its cost cap");
                return None;
            }
            let Ok(private) = yard.apart(&(self.machine.new_id)()) else {
                stopped.get_or_init(|| "it cannot write to the state folder");
                return None;
            };
            let opinion = project.rig.opinion(specimen, &shell, &private.0, &redactor);
            let Some((finding, cost)) = interrupt.run_until_cancelled(opinion).await else {
                stopped.get_or_init(|| "it was interrupted");
                return None;
            };
            meter.add(cost);
            Some(finding)
        };
        let mut scores = Vec::new();
        for judge in judges {
            scores.push(calibrate::examine(judge, order.trials, order.jobs, &ask).await);
        }
        shell.settled().await;
        Ok((scores, stopped.get().copied()))
    }
}

/// A rubric that is not word for word a check's measures some other judge.
fn unused(judges: &[Judge], setting: &Setting) -> Vec<Diagnostic> {
    let is_used = |judge: &&Judge| setting.rubrics.values().flatten().any(|it| *it == judge.rubric);
    let warning = |judge: &Judge| {
        let rubric = text::headline(&judge.rubric, 60);
        Diagnostic::new(format!("no `judge` check has the rubric “{rubric}” of {}", judge.file))
            .help("a calibration holds only for the same words")
            .as_warning()
    };
    judges.iter().filter(|judge| !is_used(judge)).map(warning).collect()
}
