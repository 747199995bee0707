//! Which of git's filters run in a workspace, and refuses a commit that lacks a required one.
//!
//! A filter runs outside the sandbox with the workspace as its folder, where `./clean.sh` or
//! `python -m strip` would be the agent's code. Git LFS runs nothing from there, and a filter that
//! only strips is sent to the user's checkout. No other runs.

use std::collections::HashSet;

use tackroom_core::{CommitId, TreeId};

use super::borrower::section;
use super::view::{Rules, View};
use crate::git::sealed::filters_of;
use crate::git::{Entry, GitError, Repository, Result, cli};
use crate::role::quoted;

/// Required by its name alone, because a locked checkout has no configuration for it. Further keys
/// add to the name.
const GIT_CRYPT: &[u8] = b"git-crypt";

pub(super) fn runs(repository: &Repository, name: &[u8]) -> bool {
    name == b"lfs"
        || repository.settings.filters.get(name).is_some_and(|it| it.stripper().is_some())
}

/// Configuration under which each filter that only strips runs as it does for the user.
pub(super) fn in_the_checkout(repository: &Repository) -> Vec<u8> {
    let root = quoted(repository.root().as_os_str());
    // Git expands `%f` in a filter's command.
    let root = root.split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..]);
    let enter =
        [&b"unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE; cd "[..], &root, b" || exit; "].concat();
    let mut configuration = Vec::new();
    for (name, filter) in &repository.settings.filters {
        let Some(clean) = filter.stripper() else { continue };
        let heading = [&b"filter "[..], &cli::quoted(name)].concat();
        for (key, command) in [("clean", clean), ("smudge", b"cat")] {
            configuration.extend(section(&heading, key, &[&enter, command].concat()));
        }
    }
    configuration
}

/// Whether [`require`] could ever refuse.
pub(super) fn any_required(repository: &Repository, attributes: &[Rules]) -> bool {
    let names_it = |file: &Rules| file.text.windows(GIT_CRYPT.len()).any(|part| part == GIT_CRYPT);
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
        let after = change.after.filter(Entry::is_a_file)?;
        change.before.is_none_or(|before| before.id != after.id).then_some(after.path)
    });
    let written: Vec<_> = written.collect();
    let mut filtered = HashSet::new();
    for (rules, in_force) in [(view.layout.base.as_str(), true), (tree.as_str(), false)] {
        let (_folder, index) = repository.index_of(rules, &view.layout.private).await?;
        let filters = filters_of(index.git().call("check-attr --cached"), &written).await?;
        for (path, filter) in written.iter().zip(filters) {
            let is_required = filter.starts_with(GIT_CRYPT)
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
