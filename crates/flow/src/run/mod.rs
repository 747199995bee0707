//! A run in the hands of one process: its journal and its workspace, and what can be done with them.

mod attempt;
mod bounds;
mod compose;
mod deliver;
mod driver;
mod error;
mod exposure;
mod gate;
mod grader;
mod journal;
mod opinion;
mod outage;
mod post;
mod reply;
mod rewind;
mod shell;
mod subject;
mod sync;
mod taping;
mod travel;
mod trial;
mod visit;
mod watch;

use std::path::PathBuf;

use tackroom_agent::NamedAgent;
use tackroom_check::Tests;
use tackroom_core::{Activity, EventKind, Globs, Harness, Status, TreeId};
use tackroom_host::git::{Desk, GitError, Layout, Repository, Workspace};
use tackroom_host::{Host, Lock, Sandbox, Shell, Site};
use tackroom_tape::Tap;
use tokio_util::sync::CancellationToken;

pub use error::{INTERRUPTED, RunError};
pub use journal::{Journal, Observer, Recorder};
pub use post::Post;
pub use rewind::Point;
pub use trial::TrialRun;

use crate::state::Ruling;
use crate::{Flow, Limits, Shipping, State};

/// What a run needs from its project, beside the flow.
#[derive(Clone, Debug)]
pub struct Rig {
    pub tests: Tests,
    pub protected: Globs,
    pub setup: Option<String>,
    pub limits: Limits,
    pub sandbox: Sandbox,
    pub shipping: Shipping,
    /// Answers `judge` checks.
    pub grader: NamedAgent,
    /// The gateway that agents and judges call their models through.
    pub tap: Option<Tap>,
    /// The user's personal rules, skills and hooks are left out, as they are in any trial.
    pub is_isolated: bool,
}

/// Where a run keeps its files.
#[derive(Clone, Debug)]
pub struct Folders {
    /// All of our state, which nothing that a run starts may write.
    pub state: PathBuf,
    /// The run's own part of it.
    pub run: PathBuf,
}

impl Folders {
    fn scratch(&self) -> PathBuf {
        self.run.join("scratch")
    }

    /// For files that agents are handed.
    fn handouts(&self) -> PathBuf {
        self.run.join("agent")
    }

    /// For the inputs of commands. They are not redacted, so they go when the run stops.
    fn inputs(&self) -> PathBuf {
        self.run.join("inputs")
    }
}

#[derive(Debug)]
pub struct Run {
    journal: Journal,
    host: Host,
    desk: Desk,
    folders: Folders,
    /// Held while it is this run's turn to merge into the base branch.
    turn: Option<Lock>,
    /// `setup` has not run in this workspace, whatever the trace says.
    is_bare: bool,
}

impl Run {
    fn at(desk: Desk, journal: Journal, host: Host, folders: Folders) -> Self {
        Self { journal, host, desk, folders, turn: None, is_bare: false }
    }

    /// Makes the workspace, or takes it up as it was left. The caller holds the run's lock.
    pub async fn open(
        journal: Journal,
        host: Host,
        repository: &Repository,
        folders: Folders,
        copy: Globs,
    ) -> Result<Self, RunError> {
        let worktree = journal.state().start.worktree.clone();
        Self::open_in(worktree, journal, host, repository, folders, copy).await
    }

    async fn open_in(
        worktree: PathBuf,
        mut journal: Journal,
        host: Host,
        repository: &Repository,
        folders: Folders,
        copy: Globs,
    ) -> Result<Self, RunError> {
        let state = journal.state();
        let layout = Layout {
            worktree,
            private: folders.run.join("git"),
            scratch: folders.scratch(),
            branch: state.start.branch.clone(),
            base: state.start.base.clone(),
            copy,
        };
        let workspace =
            match Box::pin(Workspace::open(&repository.with_host(&host), layout, &state.tip)).await
            {
                Err(error) if state.stopped.is_none() && state.visits.is_empty() => {
                    let stopped =
                        EventKind::RunStopped { status: Status::Error, reason: error.to_string() };
                    journal.record(None, stopped).await?;
                    return Err(error.into());
                }
                opened => opened?,
            };
        if workspace.is_fresh() && state.tree != state.tip_tree {
            workspace.restore(&state.tree).await?;
        } else if let Some(merge) = state.active().find(|visit| visit.has_merged()) {
            workspace.track(&merge.before).await?;
        }
        Ok(Self::at(workspace.into(), journal, host, folders))
    }

    pub fn state(&self) -> &State {
        self.journal.state()
    }

    /// Takes in what happened to the files while nobody drove the run.
    pub async fn resume(&mut self, reloaded: Option<Harness>) -> Result<(), RunError> {
        let tree = match self.snapshot().await {
            Ok(tree) => tree,
            Err(error) => return self.refuse(error.into()).await,
        };
        let workspace = self.desk.open().await?;
        let (rebuilt, rescued) =
            (workspace.is_fresh() || self.is_bare, workspace.rescued().cloned());
        self.journal.note(None, EventKind::RunResumed { tree, rebuilt, reloaded });
        if let Some(tree) = rescued {
            self.notice(format!(
                "a check was cut short, so the files were put back; \
                 what was there is kept in the tree {tree}"
            ));
        }
        Ok(())
    }

    /// Lets go of the workspace as it was found, with nothing recorded.
    async fn refuse<T>(&self, why: RunError) -> Result<T, RunError> {
        self.desk.hand_over(self.state().is_done()).await?;
        Err(why)
    }

    /// Tells whoever watches or reads the run something that they should know.
    pub fn notice(&mut self, text: String) {
        self.journal.note(None, EventKind::Agent(Activity::Notice { text }));
    }

    /// Answers the question that the run paused on, if the files are still those that were shown.
    pub async fn answer(&mut self, approved: bool, reason: String) -> Result<(), RunError> {
        self.resume(None).await?;
        let asking =
            self.state().gates().find(|(_, gate)| matches!(gate.ruling, Ruling::Asking(_)));
        let Some((place, _)) = asking else {
            let why = format!(
                "the worktree has changed since the question was asked, so the answer would be \
                 about other files; `tackroom resume {}` checks them and asks again",
                self.state().start.run
            );
            return self.refuse(RunError::Refused(why)).await;
        };
        self.journal.note(place.cloned().as_ref(), EventKind::Answered { approved, reason });
        Ok(())
    }

    /// Goes on until the run is done, blocked, paused or in error, or `interrupt` is cancelled, and
    /// says what to [`stop`](Self::stop) it with. Nothing if its next move is for another post.
    pub async fn drive(
        &mut self,
        post: Post,
        flow: &Flow,
        rig: &Rig,
        interrupt: &CancellationToken,
    ) -> Result<Option<(Status, String)>, RunError> {
        let site = Site {
            workspace: self.desk.dir(),
            checkout: self.desk.repository().root(),
            state: &self.folders.state,
            scratch: &self.folders.scratch(),
            sandbox: &rig.sandbox,
        };
        let stop = match Shell::new(&self.host, site) {
            Ok(shell) => Box::pin(driver::drive(self, (post, shell), flow, rig, interrupt)).await?,
            Err(error) => Some((Status::Error, error.to_string())),
        };
        // A patch that git cannot make now, it cannot make for an export either.
        self.note_exposure().await.ok();
        self.journal.flush().await?;
        Ok(stop)
    }

    /// Hands the workspace over to people, and records why.
    pub async fn stop(mut self, status: Status, reason: String) -> Result<(), RunError> {
        self.journal.flush().await?;
        std::fs::remove_dir_all(self.folders.inputs()).ok();
        let (status, reason) = match self.desk.hand_over(status == Status::Done).await {
            Ok(()) => (status, reason),
            Err(error) if status == Status::Done => (Status::Error, error.to_string()),
            Err(error) => (status, format!("{reason}\n\nAlso: {error}")),
        };
        self.journal.record(None, EventKind::RunStopped { status, reason }).await
    }

    /// Deletes the workspace, unless it holds work that no commit does.
    pub async fn free(self) -> Result<(), RunError> {
        match self.snapshot().await {
            Ok(tree) if tree == self.state().tip_tree => {}
            Ok(_) => {
                let why =
                    format!("{} holds changes that are on no branch", self.desk.dir().display());
                return self.refuse(RunError::Refused(why)).await;
            }
            Err(error) => return self.refuse(error.into()).await,
        }
        self.desk.remove().await?;
        std::fs::remove_dir_all(self.folders.scratch()).ok();
        Ok(())
    }

    /// Puts the branch where the trace has it, and the files back to `tree`.
    async fn restore(&mut self, tree: TreeId) -> Result<(), GitError> {
        let kept = self.snapshot().await?;
        let workspace = self.desk.open().await?;
        workspace.advance(&self.state().tip).await?;
        workspace.restore(&tree).await?;
        self.journal.note(None, EventKind::Restored { tree, kept });
        Ok(())
    }

    /// The files as they are now, kept safe for as long as the run is.
    async fn snapshot(&self) -> Result<TreeId, GitError> {
        self.desk.snapshot(&self.state().tip_tree).await
    }
}
