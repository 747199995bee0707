//! A run made for an eval: on a plot of its own, with a trace that is stored when it has ended.

use tackroom_core::{Event, EventKind, Start, Status, text};
use tackroom_host::Shell;
use tackroom_host::git::{Desk, DiffStyle, GitError, Plot};
use tokio_util::sync::CancellationToken;

use super::{Folders, Journal, Post, Recorder, Rig, Run, driver};
use crate::Flow;

/// How much of a trial's changes its trace holds.
pub(super) const MAX_DIFF_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub struct TrialRun {
    pub recorder: Recorder,
    pub start: Start,
    /// Its folder is `folders.run`.
    pub plot: Plot,
    pub folders: Folders,
    /// A shell in any folder that exists. A trial that has a use for its own folder moves it there.
    pub shell: Shell,
}

impl TrialRun {
    /// Drives it as any run is driven, deletes its files, and returns its trace, redacted.
    pub async fn drive(self, flow: &Flow, rig: &Rig, interrupt: &CancellationToken) -> Vec<Event> {
        let Self { recorder, start, plot, folders, shell } = self;
        let mut journal = Journal::unstored(recorder, start);
        let seed = plot.seed();
        if seed.tip() != seed.base() {
            journal.note(
                None,
                EventKind::Adopted { tree: seed.tip_tree().clone(), commit: seed.tip().clone() },
            );
        }
        let first_tree = seed.tip_tree().clone();
        let host = shell.host().clone();
        let shell =
            if flow.needs_workspace(rig) { move_in(&plot, &shell).await } else { Ok(shell) };

        let mut run = Run::at(Desk::Plot(Box::new(plot)), journal, host, folders);
        let driven = match shell {
            Ok(shell) => {
                let driven = driver::drive(&mut run, (Post::Alone, shell), flow, rig, interrupt);
                Box::pin(driven).await.map_err(|error| error.to_string())
            }
            Err(why) => Err(why),
        };
        let (status, reason) = match driven {
            Ok(Some(stop)) => stop,
            Ok(None) => unreachable!("a driver that is alone makes every move"),
            Err(why) => (Status::Error, why),
        };
        if let Ok(Some(diff)) = run.diff_since(&first_tree).await {
            run.journal.note(None, EventKind::Changed { diff });
        }
        run.journal.note(None, EventKind::RunStopped { status, reason });
        // What cannot be deleted now goes with the eval's folder.
        run.desk.remove().await.ok();
        run.journal.into_trace()
    }
}

async fn move_in(plot: &Plot, shell: &Shell) -> Result<Shell, String> {
    plot.lay_out().await.map_err(|error| error.to_string())?;
    shell.moved_to(plot.dir(), plot.scratch()).map_err(|error| error.to_string())
}

impl Run {
    async fn diff_since(&self, tree: &tackroom_core::TreeId) -> Result<Option<String>, GitError> {
        if self.state().tree == *tree {
            return Ok(None);
        }
        let diff = self.desk.repository().diff(tree, &self.state().tree, DiffStyle::Patch).await?;
        Ok(Some(text::clip(&String::from_utf8_lossy(&diff), MAX_DIFF_BYTES).into_owned()))
    }
}
