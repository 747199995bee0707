//! Repositories and workspaces, against real git.

mod apply;
mod branch;
mod crash;
mod hiding;
mod loans;
mod mirror;
mod plots;
mod repository;
mod revisions;
mod shapes;

use tackroom_core::{CommitId, TreeId};
use tackroom_host::git::{Layout, Repository, Workspace};
use tackroom_testkit::{Repo, Scratch};

const FILES: &[(&str, &str)] =
    &[(".gitignore", "build/\n.env\n"), ("src/lib.txt", "one\n"), ("tests/a.txt", "assert 1\n")];

/// A checkout, a workspace on it, and `agent` to act in that workspace.
struct Run {
    user: Repo,
    agent: Repo,
    repository: Repository,
    layout: Layout,
    workspace: Workspace,
    base: TreeId,
    scratch: Scratch,
}

impl Run {
    async fn new() -> Self {
        Self::after(":").await
    }

    /// The user runs `script` in their checkout first.
    async fn after(script: &str) -> Self {
        let scratch = Scratch::new();
        let user = Repo::new(&scratch, FILES);
        user.sh(script);
        Self::on(scratch, user).await
    }

    async fn on(scratch: Scratch, user: Repo) -> Self {
        let layout = user.layout(&scratch, "one");
        Self::with(scratch, user, layout).await
    }

    async fn with(scratch: Scratch, user: Repo, layout: Layout) -> Self {
        let repository = Repository::discover(&scratch.host(), user.path()).await.unwrap();
        let workspace = Workspace::open(&repository, layout.clone(), &layout.base).await.unwrap();
        let base = repository.tree(&layout.base).await.unwrap();
        let agent = Repo::at(&scratch, workspace.dir());
        Self { user, agent, repository, layout, workspace, base, scratch }
    }

    async fn reopen(&mut self, tip: &CommitId) {
        self.workspace = Workspace::open(&self.repository, self.layout.clone(), tip).await.unwrap();
    }

    async fn restart(&mut self) {
        self.reopen(&self.layout.base.clone()).await;
    }

    async fn snapshot(&self) -> TreeId {
        self.workspace.snapshot().await.unwrap()
    }

    async fn act(&self, script: &str) -> TreeId {
        self.agent.sh(script);
        self.snapshot().await
    }

    /// The paths in which a snapshot differs from the base.
    async fn changed(&self) -> Vec<String> {
        let changes = self.repository.changes(&self.base, &self.snapshot().await).await.unwrap();
        changes.iter().map(|change| change.path.display().to_string()).collect()
    }

    /// Commits the files on the base, and moves the branch there.
    async fn commit(&self) -> CommitId {
        let tree = self.snapshot().await;
        let commit = self.workspace.commit(&tree, &self.layout.base, "Step").await.unwrap();
        self.workspace.advance(&commit).await.unwrap();
        commit
    }

    fn branch(&self) -> CommitId {
        CommitId::new(self.user.git(&["rev-parse", &self.layout.branch]))
    }
}

/// Every byte of the checkout's files, index, HEAD, configuration and stash.
fn fingerprint(user: &Repo) -> String {
    user.sh("find . -path ./.git -prune -o -type f -exec cksum {} + | sort
             cksum .git/index .git/HEAD .git/config; git stash list --format=%H")
}
