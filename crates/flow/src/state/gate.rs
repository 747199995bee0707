//! Where a set of checks stands.

use tackroom_core::{EventKind, Finding, TreeId, Verdict};

/// The latest round of checks, and the failures of earlier ones.
#[derive(Clone, Debug, Default)]
pub(crate) struct Gate {
    pub(crate) tree: Option<TreeId>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) earlier: Vec<Finding>,
    pub(crate) ruling: Ruling,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Ruling {
    #[default]
    Open,
    Asking(String),
    /// A person said yes, with these words. Any checks that were waiting for that are still to run.
    Approved(String),
    Rejected(String),
    Passed,
    Failed(String),
    Undecided(String),
}

impl Gate {
    pub(super) fn apply(&mut self, event: &EventKind) {
        use EventKind as E;
        match event {
            E::Judging { tree } => {
                self.earlier.extend(self.findings.drain(..).filter(|finding| !finding.passed()));
                (self.tree, self.ruling) = (Some(tree.clone()), Ruling::Open);
            }
            E::Checked(finding) => self.findings.push(finding.clone()),
            E::Judged { verdict: Verdict::Pass, .. } => self.ruling = Ruling::Passed,
            E::Judged { verdict: Verdict::Fail, reason } => {
                self.ruling = Ruling::Failed(reason.clone())
            }
            E::Judged { verdict: Verdict::Error, reason } => {
                self.ruling = Ruling::Undecided(reason.clone())
            }
            E::Asked { tree, question } => {
                (self.tree, self.ruling) = (Some(tree.clone()), Ruling::Asking(question.clone()))
            }
            E::Answered { approved: true, reason } => {
                self.findings
                    .iter_mut()
                    .filter(|finding| !finding.passed())
                    .for_each(Finding::approve);
                self.ruling = Ruling::Approved(reason.clone());
            }
            E::Answered { approved: false, reason } => {
                self.ruling = Ruling::Rejected(reason.clone())
            }
            _ => {}
        }
    }

    /// A ruling holds only for the files and checks that it was made on, and a block is there to be
    /// looked at again.
    pub(super) fn reopen(&mut self, stale: bool, blocked: bool) {
        if stale || blocked || matches!(self.ruling, Ruling::Undecided(_)) {
            self.ruling = Ruling::Open;
        }
    }
}
