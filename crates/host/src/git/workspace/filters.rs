//! Which of git's filters run in a workspace, and refuses a commit that lacks a required one.
//!
//! A filter runs outside the sandbox with the workspace as its folder, where `./clean.sh` or
//! `python -m strip` would be the agent's code. Git LFS runs nothing from there. Any other is sent
//! to the user's checkout, where it also finds its keys.

use std::collections::HashSet;
use std::os::unix::fs::symlink;
use std::path::Path;

use tackroom_core::{CommitId, TreeId};

use super::borrower::section;
use super::view::{Rules, View};
use crate::git::decoded::filters_of;
use crate::git::error::cannot;
use crate::git::{GitError, Mode, Repository, Result, cli};
use crate::role::quoted;

/// Required by its name alone, because a locked checkout has no configuration for it. Further keys
/// add to the name.
const GIT_CRYPT: &str = "git-crypt";

pub(super) fn runs(repository: &Repository, name: &[u8]) -> bool {
    name == b"lfs"
        || repository.settings.filters.get(name).is_some_and(|it| !it.commands().is_empty())
}

/// Configuration under which each filter runs as it does for the user.
pub(super) fn in_the_checkout(repository: &Repository) -> Vec<u8> {
    let root = quoted(repository.root().as_os_str());
    let enter =
        [&b"unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE; cd "[..], &root, b" || exit; "].concat();
    // Git expands `%f` in any command but a `process`.
    let escaped = enter.split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..]);
    let mut configuration = Vec::new();
    for (name, filter) in &repository.settings.filters {
        let heading = [&b"filter "[..], &cli::quoted(name)].concat();
        for (key, command) in filter.commands() {
            let enter = if key == "process" { &enter } else { &escaped };
            configuration.extend(section(&heading, key, &[enter, command].concat()));
        }
    }
    configuration
}

/// Git-crypt looks for its keys in a worktree's own git folder. `git diff` there fails without them.
pub(super) fn share_keys(common: &Path, git_dir: &Path) -> Result<()> {
    let (keys, link) = (common.join(GIT_CRYPT), git_dir.join(GIT_CRYPT));
    if keys.is_dir() { symlink(keys, &link).map_err(cannot("write", &link)) } else { Ok(()) }
}

/// Whether [`require`] could ever refuse.
pub(super) fn any_required(repository: &Repository, attributes: &[Rules]) -> bool {
    let names_it = |file: &Rules| cli::text(&file.text).contains(GIT_CRYPT);
    repository.settings.filters.values().any(|it| it.is_required) || attributes.iter().any(names_it)
}

/// The base's attributes count, so that the agent cannot lift a filter, and so do those that it adds.
pub(super) async fn require(view: &View, parent: &CommitId, tree: &TreeId) -> Result<()> {
    if !view.has_required_filter {
        return Ok(());
    }
    let repository = &view.repository;
    let changes = repository.changes(&repository.tree(parent).await?, tree).await?;
    let written = changes.into_iter().filter_map(|change| {
        let after = change.after.filter(|it| matches!(it.mode, Mode::File | Mode::Executable))?;
        change.before.is_none_or(|before| before.id != after.id).then_some(after.path)
    });
    let written: Vec<_> = written.collect();
    let mut filtered = HashSet::new();
    for (rules, in_force) in [(view.layout.base.as_str(), true), (tree.as_str(), false)] {
        let (_folder, index) = repository.index_of(rules, &view.layout.private).await?;
        let filters = filters_of(index.git().call("check-attr --cached"), &written).await?;
        for (path, filter) in written.iter().zip(filters) {
            let is_required = filter.starts_with(GIT_CRYPT.as_bytes())
                || repository.settings.filters.get(&filter).is_some_and(|it| it.is_required);
            if in_force && runs(repository, &filter) {
                filtered.insert((path, filter));
            } else if is_required && !filtered.contains(&(path, filter.clone())) {
                return Err(GitError::Unfiltered {
                    path: path.clone(),
                    filter: cli::text(&filter),
                });
            }
        }
    }
    Ok(())
}
