//! Refuses work that would go otherwise on a worker than here, or would take a secret along.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use tackroom_core::{Diagnostic, Globs, Redactor, TreeId};
use tackroom_host::git::{Mode, Repository, Sealed, is_cache};

use super::Cluster;
use crate::config::FOLDER;
use crate::evals::assigned_secrets;
use crate::harness::is_beside_harness;
use crate::{Error, Project, Result, Runs};

/// What is about to be sent.
pub(crate) struct Cargo<'a> {
    pub(crate) checkout: &'a Repository,
    pub(crate) project: &'a Project,
    /// The checkout or a copy of part of it, and the files there whose content goes.
    pub(crate) files: (&'a Path, Vec<PathBuf>),
    /// The project's files as workspaces start with them, and a repository that has those trees.
    pub(crate) trees: (&'a Repository, &'a [TreeId]),
    /// A trial sees only the pointers of Git LFS, wherever it runs.
    pub(crate) is_a_run: bool,
}

impl Runs {
    /// The URL that workers fetch from, if they can do this work at all.
    pub(crate) async fn clear_for(&self, cluster: &Cluster, cargo: Cargo<'_>) -> Result<String> {
        self.courier()?.reach(&cluster.queue).await.map_err(Error::Unusable)?;
        let (remote, Cargo { checkout, project, trees: (holder, trees), .. }) =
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
        cargo.check_files(&Redactor::new(project.host_on(&self.machine).secrets())).await?;
        Ok(url)
    }
}

impl<'a> Cargo<'a> {
    /// `files` are under the project's root.
    pub(crate) fn of_run(
        checkout: &'a Repository,
        project: &'a Project,
        files: Vec<PathBuf>,
        base: &'a TreeId,
    ) -> Self {
        let (files, trees) =
            ((project.root.as_path(), files), (checkout, std::slice::from_ref(base)));
        Self { checkout, project, files, trees, is_a_run: true }
    }

    /// What HEAD has goes to the remote one day anyway. No other line may hold a secret.
    async fn check_files(&self, redactor: &Redactor) -> Result<()> {
        let (checkout, (folder, files)) = (self.checkout, &self.files);
        let files = BTreeSet::from_iter(files);
        let sealed = checkout.sealed().await?;
        if let Some(Sealed { path, filter }) = sealed.iter().find(|it| files.contains(&it.path)) {
            let why = format!("{} would be pushed without the filter `{filter}`", path.display());
            return Err(stays(why, "leave out `--cluster`").into());
        }
        let mut committed = match checkout.head().await {
            Ok(head) => checkout.entries(&checkout.tree(&head).await?).await?,
            Err(_) => Vec::new(),
        };
        committed.retain(|entry| files.contains(&entry.path));
        let blobs = checkout.blobs(&Vec::from_iter(&committed)).await?;
        let committed: HashMap<_, _> = committed.iter().map(|it| &it.path).zip(blobs).collect();

        let (root, seen) = (checkout.root(), checkout.checkout_files().await?);
        for path in files {
            if let Ok(real) = root.join(path).canonicalize() {
                self.check_place(path, &real, &seen)?;
            }
            let now = std::fs::read(folder.join(path)).unwrap_or_default();
            let then = committed.get(path).map(Vec::as_slice).unwrap_or_default();
            if now == then {
                continue;
            }
            let (now, then) = (String::from_utf8_lossy(&now), String::from_utf8_lossy(then));
            let old = HashSet::<_>::from_iter(then.lines());
            let new = Vec::from_iter(now.lines().filter(|line| !old.contains(line))).join("\n");
            if redactor.finds_secret(&new) || !assigned_secrets(path, new.as_bytes()).is_empty() {
                let why = format!("{} holds a secret that is in no commit", path.display());
                let help = "move it to the workers' environment, or commit it if it is none";
                return Err(stays(why, help).into());
            }
        }
        Ok(())
    }

    /// An ignored file goes only if a case names it. The harness takes in whatever lies in its folder.
    fn check_place(&self, path: &Path, real: &Path, seen: &[PathBuf]) -> Result<(), Diagnostic> {
        let (root, shown) = (self.checkout.root(), path.display());
        let Ok(real) = real.strip_prefix(root) else {
            let why = format!("{shown} leads out of the repository");
            return Err(stays(why, "put a copy in the link's place"));
        };
        let is_swept_in = path.starts_with(FOLDER) && !is_beside_harness(path);
        let is_harmless = || path.ancestors().any(|part| is_cache(root, part));
        if is_swept_in && seen.binary_search(&real.to_owned()).is_err() && !is_harmless() {
            let why = format!("git ignores {shown}, which is part of the harness");
            return Err(stays(why, &format!("move it out of {FOLDER}/, or have git see it")));
        }
        Ok(())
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
