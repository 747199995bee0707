//! Writes down what an eval sets out to do, and what it comes to.

use std::ops::RangeInclusive;

use tackroom_eval::ledger::{Ending, Heading, Purpose};
use tackroom_eval::sampling::Arm;
use tackroom_eval::{CaseReport, Report};
use tackroom_store::Beginning;

use super::{Conductor, Replies};
use crate::{Result, Runs};

impl Conductor<'_> {
    /// Enters an eval of so many `trials`, or takes up the one that is `resumed` with so many of
    /// its own. Gives its id.
    /// All trials on one bench are one eval, so its live trials join its replays.
    pub(super) async fn enter(
        &self,
        purpose: Purpose,
        trials: RangeInclusive<u32>,
        resume_key: &str,
        resumed: Option<(String, usize)>,
    ) -> Result<String> {
        let (checkout, yard) = (&self.bench.yard.checkout, &self.bench.id);
        let (version, _) = &self.bench.arms[&Arm::Candidate];
        // Neither can be had in a repository with no commit yet.
        let (subject, is_committed) = tokio::join!(
            checkout.subject(&version.harness.commit),
            self.bench.yard.is_committed(version)
        );
        let store = &self.runs.store;
        let (id, left_over) = match resumed {
            Some((id, kept)) => {
                let stored = store.count_trials(&id).await?;
                (id, stored.saturating_sub(kept as u64))
            }
            None => (yard.to_string(), 0),
        };
        let heading = Heading {
            purpose,
            harness: version.harness.clone(),
            subject: self.bench.redactor.text(&subject.unwrap_or_default()).into_owned(),
            is_edited: !is_committed.unwrap_or(false),
            least_trials: *trials.start(),
            most_trials: *trials.end(),
            is_replaying: matches!(self.replies, Replies::Replayed),
            other_trials: left_over + store.count_trials(yard.as_str()).await?,
            yard: yard.clone(),
        };
        let beginning = Beginning {
            id: &id,
            checkout: checkout.root(),
            resume_key,
            at: (self.runs.machine.clock)(),
            heading: json(&heading),
            absorbs: yard.as_str(),
        };
        store.enter_eval(&beginning).await?;
        Ok(id)
    }

    /// An ending may quote the harness, which no trace has been through.
    pub(super) async fn file_ending(&self, eval: &str, ending: &Ending) -> Result<()> {
        let mut ending = serde_json::to_value(ending).unwrap_or_default();
        self.bench.redactor.json(&mut ending);
        Ok(self.runs.store.end_eval(eval, &json(&ending), [], true).await?)
    }
}

impl Runs {
    /// Unless it `is_finished`, the same command can still go on with it.
    pub(super) async fn file_report(&self, report: &mut Report, is_finished: bool) -> Result<()> {
        let cases = std::mem::take(&mut report.cases);
        // The regressed cases say so themselves, and their checks are in their trials.
        let ending = Ending::Eval(Report { regressed: Vec::new(), ..report.clone() }.into());
        report.cases = cases;
        let cases = report.cases.iter().map(|case| {
            (case.id.as_str(), json(&CaseReport { checks: Vec::new(), ..case.clone() }))
        });
        Ok(self.store.end_eval(&report.eval, &json(&ending), cases, is_finished).await?)
    }
}

fn json(record: &impl serde::Serialize) -> String {
    serde_json::to_string(record).unwrap_or_default()
}
