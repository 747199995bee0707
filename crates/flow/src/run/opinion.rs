//! Asks a project's judge outside any run.

use std::path::Path;

use futures::FutureExt;
use tackroom_check::Specimen;
use tackroom_core::{Cost, Finding, Redactor};
use tackroom_host::Shell;

use super::Rig;
use super::grader::Consultation;

impl Rig {
    /// What the judge finds, asked as in a trial, and what that cost. An outage is not waited out.
    pub async fn opinion(
        &self,
        specimen: Specimen<'_>,
        shell: &Shell,
        private: &Path,
        redactor: &Redactor,
    ) -> (Finding, Cost) {
        let consultation =
            Consultation::new(&self.grader, shell, private, self.limits.idle(), true);
        let grader = |prompt, schema| consultation.ask(prompt, schema).boxed();
        let mut finding = specimen.judge(redactor, &grader).await;
        finding.log = redactor.text(&finding.log).into_owned();
        let cost = consultation.aftermath().spent.iter().map(|spend| spend.cost).sum();
        (finding, cost)
    }
}
