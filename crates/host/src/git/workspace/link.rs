//! What ties a worktree to the user's repository: its folder under `worktrees/`, its `.git` file,
//! and the refs that keep its snapshots.
//!
//! `git worktree add` fills that folder one file at a time, and other git commands die if they look
//! meanwhile. We move it into place whole, so runs need no lock and a crash leaves nothing half-made.

use std::path::{Path, PathBuf};

use tackroom_core::{CommitId, Digest, TreeId};

use super::{Layout, loose_ref};
use crate::git::cli::{self, Git};
use crate::git::durability::Durability;
use crate::git::{Repository, Result, disk};

#[derive(Debug)]
pub(super) struct Link {
    git: Git,
    worktree: PathBuf,
    private: PathBuf,
    home: PathBuf,
    /// Where `home` is put together and taken apart.
    draft: PathBuf,
    snapshots: String,
    common: PathBuf,
    durability: Durability,
}

impl Link {
    pub(super) async fn open(
        repository: &Repository,
        layout: &Layout,
        tip: &CommitId,
    ) -> Result<Self> {
        let (common, name) = (&repository.common, Self::name(layout));
        let home = Self::home_of(repository, layout);
        let link = Self {
            // Only refs are touched from here, and git has no reason to enter the agent's folder.
            git: repository.git_in(&home, &layout.private),
            worktree: layout.worktree.clone(),
            private: layout.private.clone(),
            draft: common.join(format!("{name}.draft")),
            snapshots: format!("refs/tackroom/{name}/"),
            common: common.clone(),
            durability: repository.durability(),
            home,
        };
        if disk::inspect(&link.home.join("commondir"))?.is_none() {
            link.register(tip).await?;
        }
        // The run's lock is ours, so these belong to a process that is dead.
        let refs = disk::leaves(common, Path::new(&link.snapshots), |_| true)?;
        let refs = refs.iter().filter(|path| path.extension().is_some_and(|end| end == "lock"));
        let branch = common.join(format!("refs/heads/{}.lock", layout.branch));
        let own = ["HEAD.lock", "index.lock"].map(|name| link.home.join(name));
        let mut locks = refs.map(|path| common.join(path)).chain(own).chain([branch]);
        locks.try_for_each(|lock| disk::remove(&lock))?;
        Ok(link)
    }

    fn name(layout: &Layout) -> String {
        format!("tackroom-{}", &Digest::of(cli::bytes(&layout.worktree))[..12])
    }

    fn home_of(repository: &Repository, layout: &Layout) -> PathBuf {
        repository.common.join("worktrees").join(Self::name(layout))
    }

    async fn register(&self, tip: &CommitId) -> Result<()> {
        disk::remove(&self.draft)?;
        disk::remove(&self.home)?;
        // Without this file, `git worktree prune` would take the worktree for deleted.
        self.point_home()?;
        let files = [
            ("HEAD", format!("{tip}\n").into_bytes()),
            ("commondir", b"../..\n".to_vec()),
            ("gitdir", [cli::bytes(&self.worktree), b"/.git\n"].concat()),
        ];
        for (name, content) in &files {
            disk::write(&self.draft.join(name), content)?;
        }
        if disk::is_folder(&self.common.join("reftable")) {
            disk::make_folder(&self.draft.join("reftable"))?;
        }
        self.durability.flush(&self.draft, files.map(|(name, _)| name.into()).into()).await?;
        disk::rename(&self.draft, &self.home)?;
        self.durability.flush_parent(&self.home)
    }

    pub(super) fn git(&self) -> &Git {
        &self.git
    }

    /// The worktree's real git folder.
    pub(super) fn home(&self) -> &Path {
        &self.home
    }

    pub(super) fn point_home(&self) -> Result<()> {
        self.point_at(&self.home)
    }

    pub(super) fn point_at(&self, git_dir: &Path) -> Result<()> {
        let (draft, file) = (self.private.join("gitfile"), self.worktree.join(".git"));
        disk::write(&draft, [b"gitdir: ", cli::bytes(git_dir), b"\n"].concat())?;
        if disk::is_folder(&file) {
            disk::remove(&file)?;
        }
        disk::rename(&draft, &file)
    }

    /// A person's git or editor would enter these `.git`s and obey the configuration in them.
    pub(super) fn set_aside_nested(&self, repositories: &[PathBuf]) -> Result<()> {
        repositories.iter().try_for_each(|path| {
            let aside = self.private.join("nested").join(path);
            disk::remove(&aside)?;
            disk::rename(&self.worktree.join(path), &aside)
        })
    }

    pub(super) fn bring_back_nested(&self) -> Result<()> {
        let aside = self.private.join("nested");
        for path in disk::leaves(&aside, Path::new(""), |path| !path.ends_with(".git"))? {
            let target = self.worktree.join(&path);
            let has_place = disk::parents(&path).all(|p| disk::is_folder(&self.worktree.join(p)));
            if has_place && disk::inspect(&target)?.is_none() {
                disk::rename(&aside.join(&path), &target)?;
            }
        }
        Ok(())
    }

    /// `from` is where we last put the branch. Its reflog keeps any commit that a person made by hand.
    pub(super) async fn move_branch(
        &self,
        reference: &str,
        from: Option<&CommitId>,
        to: &CommitId,
    ) -> Result<()> {
        let by_file =
            |from| loose_ref::advance(&self.common, reference, (from, to), self.durability);
        if !from.is_some_and(by_file) {
            let call = self.git.call("update-ref --create-reflog -m tackroom");
            call.arg(reference).arg(to.as_str()).run().await?;
        }
        Ok(())
    }

    /// The ref names a tree and not a commit, so no log or list of branches shows it.
    pub(super) async fn keep(&self, tree: &TreeId) -> Result<()> {
        let name = format!("{}{tree}", self.snapshots);
        // Once git has made a folder for these refs, which are ours alone and never change, another
        // is only a file in it. There is none while the refs are packed, or kept in a reftable.
        let (draft, file) = (self.home.join("snapshot.new"), self.common.join(&name));
        if disk::is_folder(&self.common.join(&self.snapshots))
            && self.durability.store_by(&draft, &file, format!("{tree}\n")).is_ok()
        {
            return Ok(());
        }
        self.git.call("update-ref").arg(name).arg(tree.as_str()).run().await.map(drop)
    }

    pub(super) async fn remove(self) -> Result<()> {
        let list = self.git.call("for-each-ref").arg("--format=delete %(refname)");
        let deletions = list.arg(&self.snapshots).run().await?;
        if !deletions.is_empty() {
            // Every deletion takes one lock that the whole repository shares.
            let patient = self.git.clone().settings(&["core.packedRefsTimeout=30000"]);
            patient.call("update-ref --stdin").input(deletions).run().await?;
        }
        disk::remove(&self.private.join("nested"))?;
        disk::remove(&self.draft)?;
        disk::rename(&self.home, &self.draft)?;
        disk::remove(&self.draft)
    }
}
