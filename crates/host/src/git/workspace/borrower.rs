//! Git folders that borrow the user's objects and configuration, and can change neither.
//!
//! There are two. Ours, in the private folder, takes snapshots. The agent's, in its scratch folder,
//! lets it commit and stash; we write that one afresh at each step and never read it. A submodule
//! has a pair of its own.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tackroom_core::CommitId;

use super::branch::Branch;
use super::view::View;
use super::{Layout, filters};
use crate::git::cli::{bytes, quoted};
use crate::git::error::cannot;
use crate::git::index::SHA256_HEX;
use crate::git::{Repository, Result, disk};

/// These describe the user's checkout, or would act behind the agent's back. Every submodule is
/// active, since what `git submodule init` wrote goes with the agent's folder.
pub(in crate::git) const OVERRIDES: &str = "\
[core]
\tbare = false
\tfileMode = true
\tsymlinks = true
\tfsmonitor = false
\tsparseCheckout = false
\tsplitIndex = false
[commit]
\tgpgSign = false
[gc]
\tauto = 0
[maintenance]
\tauto = false
[submodule]
\tactive = .
\trecurse = false
";

/// Its objects are the user's own folder, so that snapshots are in their repository at once.
pub(super) fn make_ours(
    repository: &Repository,
    layout: &Layout,
    attributes: &[u8],
) -> Result<PathBuf> {
    let (dir, common) = (layout.private.join("repo"), &repository.common);
    let storage = section("lfs", "storage", bytes(&common.join("lfs")));
    make(&dir, repository, layout, &storage, &filters::in_the_checkout(repository))?;
    disk::write(&dir.join("HEAD"), format!("{}\n", layout.base))?;
    disk::write(&dir.join("info/attributes"), attributes)?;
    symlink(common.join("objects"), dir.join("objects")).map_err(cannot("write in", &dir))?;
    Ok(dir)
}

/// Everything but the index, put together where the agent cannot reach.
pub(super) fn draft_for_agent(view: &View, branch: &Branch, tip: &CommitId) -> Result<PathBuf> {
    let dir = draft(view)?;
    disk::write(&dir.join("HEAD"), format!("ref: {}\n", branch.reference()))?;
    disk::write(&dir.join(branch.reference()), format!("{tip}\n"))?;
    Ok(dir)
}

fn draft(view: &View) -> Result<PathBuf> {
    let (dir, repository) = (view.layout.private.join("draft"), &view.repository);
    let name = section("user", "name", &repository.settings.name);
    let email = section("user", "email", &repository.settings.email);
    make(&dir, repository, &view.layout, &[name, email].concat(), b"")?;
    disk::write(&dir.join("packed-refs"), &view.refs)?;
    borrow_objects(&dir, &repository.common.join("objects"))?;
    for name in ["shallow", "info/exclude", "info/attributes"] {
        if let Some(content) = disk::read(&repository.common.join(name))? {
            disk::write(&dir.join(name), content)?;
        }
    }
    Ok(dir)
}

/// Replaces the agent's folder with `draft`. Only the submodules that were fetched carry over.
pub(super) fn give_to_agent(draft: &Path, layout: &Layout) -> Result<PathBuf> {
    let dir = layout.scratch.join("git");
    if disk::is_folder(&dir) && disk::is_folder(&dir.join("modules")) {
        disk::rename(&dir.join("modules"), &draft.join("modules"))?;
    }
    disk::remove(&dir)?;
    disk::rename(draft, &dir)?;
    Ok(dir)
}

/// Makes `git` work in the submodule that `view` looks at, from a folder called `name` in scratch.
pub(super) fn give_submodule_to_agent(view: &View, name: &str) -> Result<()> {
    let (draft, dir) = (draft(view)?, view.layout.scratch.join(name));
    disk::write(&draft.join("HEAD"), format!("{}\n", view.layout.base))?;
    view.index.copy_to(&draft.join("index"), view.layout.base.as_str().len())?;
    disk::remove(&dir)?;
    disk::rename(&draft, &dir)?;
    let file = view.root().join(".git");
    disk::remove(&file)?;
    disk::write(&file, [b"gitdir: ", bytes(&dir), b"\n"].concat())
}

/// Reads `objects` without the configuration that lies beside them.
pub(super) fn make_reader(dir: &Path, head: &CommitId, objects: &Path) -> Result<()> {
    disk::make_folder(&dir.join("refs"))?;
    disk::write(&dir.join("config"), format_of(head.as_str()))?;
    disk::write(&dir.join("HEAD"), format!("{head}\n"))?;
    borrow_objects(dir, objects)
}

pub(in crate::git) fn borrow_objects(dir: &Path, objects: &Path) -> Result<()> {
    // Git LFS reads this file too, and knows no quoting.
    disk::write(&dir.join("objects/info/alternates"), [bytes(objects), b"\n"].concat())
}

/// The user's configuration wins over `defaults`, and `overrides` win over it.
fn make(
    dir: &Path,
    repository: &Repository,
    layout: &Layout,
    defaults: &[u8],
    overrides: &[u8],
) -> Result<()> {
    disk::remove(dir)?;
    disk::make_folder(&dir.join("refs"))?;
    let format = format_of(layout.base.as_str());
    let include = section("include", "path", bytes(&repository.common.join("config")));
    disk::write(
        &dir.join("config"),
        [format, defaults, &include, OVERRIDES.as_bytes(), overrides].concat(),
    )
}

/// Git reads a repository's format from its own `config` alone, never from one that it includes.
pub(in crate::git) fn format_of(id: &str) -> &'static [u8] {
    if id.len() == SHA256_HEX {
        b"[core]\n\trepositoryFormatVersion = 1\n[extensions]\n\tobjectFormat = sha256\n"
    } else {
        b"[core]\n\trepositoryFormatVersion = 0\n"
    }
}

pub(super) fn section(name: impl AsRef<[u8]>, key: &str, value: &[u8]) -> Vec<u8> {
    [b"[", name.as_ref(), format!("]\n\t{key} = ").as_bytes(), &quoted(value), b"\n"].concat()
}
