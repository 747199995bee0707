//! Asks a project's judge outside any run.

use std::path::Path;
use std::time::Duration;

use futures::FutureExt;
use serde_json::Value;
use tackroom_check::Specimen;
use tackroom_core::{Cost, Finding, Redactor, Schema, Spend};
use tackroom_host::Shell;

use super::Rig;
use super::grader::Consultation;

/// What came of one question to the project's model.
#[derive(Debug)]
pub struct Consulted {
    /// Not yet checked against the schema.
    pub reply: Result<Value, String>,
    pub spent: Vec<Spend>,
    /// Why the provider was unavailable, and when to try again.
    pub outage: Option<(String, Option<Duration>)>,
}

impl Rig {
    /// Asks the model that answers `judge` checks for structured output.
    pub async fn consult(
        &self,
        prompt: String,
        schema: Schema,
        shell: &Shell,
        private: &Path,
    ) -> Consulted {
        let consultation =
            Consultation::new(&self.grader, shell, private, self.limits.idle(), true);
        let reply = consultation.ask(prompt, schema).await;
        let aftermath = std::mem::take(&mut *consultation.aftermath());
        Consulted { reply, spent: aftermath.spent, outage: aftermath.outage }
    }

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
