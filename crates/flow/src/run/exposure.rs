//! Secrets that a run wrote into its files, which only the process that drove it can recognise.

use tackroom_core::{EventKind, text};
use tackroom_host::git::{DiffStyle, GitError};

use super::Run;
use super::trial::MAX_DIFF_BYTES;

impl Run {
    /// Where git's own patch has a secret, keeps one without for whoever exports the run later.
    pub(super) async fn note_exposure(&mut self) -> Result<(), GitError> {
        let (from, to) = (&self.state().base_tree, &self.state().tree);
        if from == to {
            return Ok(());
        }
        let diff = self.desk.repository().diff(from, to, DiffStyle::Patch).await?;
        let diff = String::from_utf8_lossy(&diff);
        let clean = self.journal.redactor().text(&diff);
        if clean != diff {
            let diff = text::clip(&clean, MAX_DIFF_BYTES).into_owned();
            self.journal.note(None, EventKind::Changed { diff });
        }
        Ok(())
    }
}
