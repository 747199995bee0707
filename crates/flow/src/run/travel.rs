//! Takes a run's files from its checkout to a worker and back, by way of a remote.

use std::collections::BTreeSet;
use std::time::Duration;

use tackroom_core::{CommitId, Event, EventKind, Globs, Redactor, TreeId};
use tackroom_host::Host;
use tackroom_host::git::{Depot, GitError, Repository};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::exposure::Search;
use super::{Folders, Journal, Run, RunError};
use crate::State;

/// As long as the store is waited for.
const PATIENCE: Duration = Duration::from_mins(5);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

type Named = (BTreeSet<TreeId>, BTreeSet<CommitId>);

/// Where a journal puts the trees and commits that its events name, before it stores the events.
#[derive(Debug)]
pub(super) struct Outlet {
    depot: Depot,
    shelf: String,
    repository: Repository,
    /// What is on the shelf, which each later parcel holds on to.
    last: Option<CommitId>,
    sent: Named,
    search: Search,
    give_up: CancellationToken,
}

impl Outlet {
    fn new(depot: Depot, shelf: &str, repository: &Repository) -> Self {
        let (shelf, repository) = (shelf.to_owned(), repository.clone());
        Self {
            depot,
            shelf,
            repository,
            last: None,
            sent: Named::default(),
            search: Search::default(),
            give_up: CancellationToken::new(),
        }
    }

    /// Waits for a remote that fails, since the work that it is to take has been paid for.
    pub(super) async fn send(
        &mut self,
        events: &[Event],
        now: &State,
        redactor: &Redactor,
    ) -> Result<(), RunError> {
        let (mut trees, mut commits) = named(events);
        trees.retain(|tree| !self.sent.0.contains(tree));
        commits.retain(|commit| !self.sent.1.contains(commit));
        if trees.is_empty() && commits.is_empty() {
            return Ok(());
        }
        self.refuse_secrets(&trees, now, redactor).await?;
        let (began, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            match self.put((trees.clone(), commits.clone()), now).await {
                Err(_) if began.elapsed() < PATIENCE && !self.give_up.is_cancelled() => {
                    self.give_up.run_until_cancelled(sleep(pause)).await;
                    pause = LONGEST_PAUSE.min(2 * pause);
                }
                put => return Ok(put?),
            }
        }
    }

    /// A snapshot leaves the machine before any check has seen it.
    async fn refuse_secrets(
        &mut self,
        trees: &BTreeSet<TreeId>,
        now: &State,
        redactor: &Redactor,
    ) -> Result<(), RunError> {
        let is_work = |tree: &&TreeId| ![&now.base_tree, &now.start.base_tree].contains(tree);
        for tree in trees.iter().filter(is_work) {
            let changes = self.repository.changes(&now.base_tree, tree).await?;
            if let Some(path) = self.search.in_changes(&self.repository, &changes, redactor).await?
            {
                return Err(RunError::Refused(format!(
                    "the run wrote a secret into {}, so its files were not pushed",
                    redactor.text(&path.to_string_lossy())
                )));
            }
        }
        Ok(())
    }

    async fn put(&mut self, (mut trees, mut commits): Named, now: &State) -> Result<(), GitError> {
        // Git leaves out of a push only what the parents' own trees hold.
        trees.insert(now.tree.clone());
        commits.extend(self.last.iter().chain([&now.tip]).cloned());
        let (trees, commits) = (Vec::from_iter(trees), Vec::from_iter(commits));
        self.last = Some(self.depot.put(&self.shelf, &self.repository, (&trees, &commits)).await?);
        self.sent.0.extend(trees);
        self.sent.1.extend(commits);
        Ok(())
    }
}

impl Run {
    /// Puts all that the trace names on a shelf of a depot, together with the tree `beside`.
    pub async fn pack(
        &mut self,
        (depot, shelf): (Depot, &str),
        beside: &TreeId,
    ) -> Result<(), RunError> {
        let mut named = named(&self.journal.trace().await?);
        let mut outlet = Outlet::new(depot, shelf, self.desk.repository());
        outlet.refuse_secrets(&named.0, self.state(), self.journal.redactor()).await?;
        named.0.insert(beside.clone());
        Ok(outlet.put(named, self.state()).await?)
    }

    /// Takes a run up on a worker, whose `repository` has what `depot` holds. From here on, nothing
    /// enters the trace before `shelf` has its files, so that any other worker can go on.
    pub async fn arrive(
        mut journal: Journal,
        host: Host,
        repository: &Repository,
        folders: Folders,
        (depot, shelf): (Depot, &str),
        stop: &CancellationToken,
    ) -> Result<Self, RunError> {
        let sent = named(&journal.trace().await?);
        let mut outlet =
            Outlet { sent, give_up: stop.clone(), ..Outlet::new(depot, shelf, repository) };
        // A worker that may not push is found out before it spends anything.
        outlet.put(Named::default(), journal.state()).await?;
        journal.send_through(outlet);
        let worktree = folders.run.join("worktree");
        let mut run =
            Self::open_in(worktree, journal, host, repository, folders, Globs::default()).await?;
        if run.state().ready || !run.state().visits.is_empty() {
            run.resume(None).await?;
        }
        Ok(run)
    }

    /// Goes on with `journal`, which has what workers added to the trace.
    pub fn catch_up(&mut self, journal: Journal) {
        self.journal = journal;
    }

    /// Makes the files and the branch what workers left them, and keeps their snapshots. Gives the
    /// tree that holds what was there, if that is no longer the one that was `lent`.
    pub async fn unpack(&mut self, lent: &TreeId) -> Result<Option<TreeId>, RunError> {
        let (trees, _) = named(&self.journal.trace().await?);
        let (found, state) = (self.snapshot().await?, self.state());
        let workspace = self.desk.open().await?;
        for tree in &trees {
            workspace.keep(tree).await?;
        }
        workspace.advance(&state.tip).await?;
        workspace.restore(&state.tree).await?;
        if state.stopped.is_some() {
            self.desk.hand_over(state.is_done()).await?;
        }
        Ok((found != *lent && found != state.tree).then_some(found))
    }

    /// Has the next [`Self::resume`] ask for `setup`, which so far ran only on workers.
    pub fn forget_setup(&mut self) {
        self.is_bare = true;
    }
}

/// The trees and commits that `events` name.
fn named(events: &[Event]) -> Named {
    use EventKind as E;
    let (mut trees, mut commits) = (BTreeSet::new(), BTreeSet::new());
    for event in events {
        let (tree, other, commit) = match &event.kind {
            E::RunStarted(start) => (&start.base_tree, None, Some(&start.base)),
            E::VisitEnded { tree, commit, .. } => (tree, None, commit.as_ref()),
            E::Adopted { tree, commit } => (tree, None, Some(commit)),
            E::Merged { base, base_tree, tree, .. } => (tree, Some(base_tree), Some(base)),
            E::Restored { tree, kept } => (tree, Some(kept), None),
            E::RunResumed { tree, .. }
            | E::VisitStarted { before: tree, .. }
            | E::Prepared { tree, .. }
            | E::Snapshot { tree }
            | E::AttemptCut { tree }
            | E::AttemptEnded { tree, .. }
            | E::Judging { tree }
            | E::Asked { tree, .. } => (tree, None, None),
            _ => continue,
        };
        trees.extend(other.into_iter().chain([tree]).cloned());
        commits.extend(commit.cloned());
    }
    (trees, commits)
}
