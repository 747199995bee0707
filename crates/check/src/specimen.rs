//! Work that is given as text, so that the `judge` check can be tried with no workspace.

use tackroom_core::{Digest, Finding, Redactor, Verdict};

use crate::ruling::Objection;
use crate::{Grader, judge};

#[derive(Clone, Copy, Debug)]
pub struct Specimen<'a> {
    pub rubric: &'a str,
    pub task: &'a str,
    pub answer: &'a str,
    pub diff: &'a str,
}

impl Specimen<'_> {
    /// What the check `judge` finds of it.
    pub async fn judge(self, redactor: &Redactor, grader: &Grader<'_>) -> Finding {
        let (verdict, log) =
            match judge::grade(self.rubric, &self.work(), redactor, Some(grader)).await {
                Ok(log) => (Verdict::Pass, log),
                Err(Objection::Fail(log)) => (Verdict::Fail, log),
                Err(Objection::Error(log)) => (Verdict::Error, log),
            };
        Finding::new("judge", verdict, log)
    }

    /// Identifies all that a judge is told beside the rubric and the work.
    pub fn prompt_digest() -> String {
        let blank = Specimen { rubric: "", task: "", answer: "", diff: "" };
        let prompt = judge::prompt(blank.rubric, &blank.work(), &Redactor::new([""]));
        let schema = judge::schema().map(|schema| schema.json().to_string()).unwrap_or_default();
        Digest::default().part(prompt).part(schema).finish()[..16].to_owned()
    }

    fn work(&self) -> judge::Work<'_> {
        judge::Work { task: self.task, answer: self.answer, diff: self.diff }
    }
}
