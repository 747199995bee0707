//! Refuses work that would go otherwise on a worker than here, or would take a secret along.

use std::path::{Path, PathBuf};

use tackroom_core::{Diagnostic, Globs, Redactor, TreeId};
use tackroom_host::git::{Mode, Repository};
use tackroom_host::secrets_in_settings;

use super::Cluster;
use crate::{Project, Result, Runs};

/// What is about to be sent.
pub(crate) struct Cargo<'a> {
    pub(crate) checkout: &'a Repository,
    pub(crate) project: &'a Project,
    /// A folder, and the files in it that go as they are.
    pub(crate) files: (&'a Path, Vec<PathBuf>),
    /// The project's files as workspaces start with them, and a repository that has those trees.
    pub(crate) trees: (&'a Repository, &'a [TreeId]),
    /// A trial sees only the pointers of Git LFS, wherever it runs.
    pub(crate) is_a_run: bool,
}

impl Runs {
    /// The URL that workers fetch from, if they can do this work at all.
    pub(crate) async fn clear_for(&self, cluster: &Cluster, cargo: Cargo<'_>) -> Result<String> {
        self.courier(&cluster.queue).await?;
        let (remote, Cargo { checkout, project, files: (root, files), trees: (holder, trees), .. }) =
            (&cluster.remote, &cargo);
        let url = checkout.public_url(remote).await?.ok_or_else(|| {
            Diagnostic::new(format!("there is no git remote `{remote}` for workers to fetch from"))
                .help("add one that they can reach, or name another with `--remote`")
        })?;
        for tree in *trees {
            cargo.check_tree(holder, tree).await?;
        }
        let copy = if trees.is_empty() { &Globs::default() } else { &project.copy };
        if let Some(path) = checkout.ignored(copy).await?.first() {
            let why = format!("`copy` names {}, which git ignores", path.display());
            return Err(stays(why, "have `setup` make it, from the workers' environment").into());
        }
        let host = project.host_on(&self.machine);
        let (redactor, known) = (Redactor::new(host.secrets()), checkout.checkout_files().await?);
        for path in files.iter().filter(|path| known.binary_search(path).is_err()) {
            let text = std::fs::read_to_string(root.join(path)).unwrap_or_default();
            if redactor.finds_secret(&text) || !secrets_in_settings(&text).is_empty() {
                let why = format!("git ignores {}, and it holds a secret", path.display());
                return Err(stays(why, "move the secret to the workers' environment").into());
            }
        }
        Ok(url)
    }
}

impl<'a> Cargo<'a> {
    /// `harness` is what the run has frozen of the project, or would.
    pub(crate) fn of_run(
        checkout: &'a Repository,
        project: &'a Project,
        harness: Vec<PathBuf>,
        base: &'a TreeId,
    ) -> Self {
        let (files, trees) =
            ((project.root.as_path(), harness), (checkout, std::slice::from_ref(base)));
        Self { checkout, project, files, trees, is_a_run: true }
    }

    async fn check_tree(&self, holder: &Repository, tree: &TreeId) -> Result<()> {
        let entries = holder.entries(tree).await?;
        let is_filled = |path: &Path| self.checkout.root().join(path).join(".git").exists();
        if let Some(it) =
            entries.iter().find(|it| it.mode == Mode::Submodule && is_filled(&it.path))
        {
            let why = format!("workers would lack the submodule {}", it.path.display());
            return Err(stays(why, "leave out `--cluster`").into());
        }
        let rules =
            entries.iter().filter(|it| self.is_a_run && it.path.ends_with(".gitattributes"));
        let uses_lfs = |rules: &Vec<u8>| {
            let lines = rules.split(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"#"));
            lines.flat_map(|line| line.split(u8::is_ascii_whitespace)).any(|it| it == b"filter=lfs")
        };
        if holder.blobs(&Vec::from_iter(rules)).await?.iter().any(uses_lfs) {
            let why = "workers would lack the files that Git LFS keeps".to_owned();
            return Err(stays(why, "leave out `--cluster`").into());
        }
        Ok(())
    }
}

fn stays(why: String, help: &str) -> Diagnostic {
    Diagnostic::new(format!("this cannot go to a cluster: {why}")).help(help)
}
