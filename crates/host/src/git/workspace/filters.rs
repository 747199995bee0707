//! Refuses a commit that lacks a filter which git would insist on, since none but LFS runs here.

use tackroom_core::{CommitId, TreeId};

use super::view::{Rules, View};
use crate::git::{GitError, Mode, Repository, Result, cli};

/// Required by its name alone, because a locked checkout has no configuration for it. Further keys
/// add to the name.
const GIT_CRYPT: &[u8] = b"git-crypt";

/// Whether [`require`] could ever refuse.
pub(super) fn any_required(repository: &Repository, attributes: &[Rules]) -> bool {
    let names_it = |file: &Rules| file.text.windows(GIT_CRYPT.len()).any(|part| part == GIT_CRYPT);
    !repository.settings.required_filters.is_empty() || attributes.iter().any(names_it)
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
    let written = cli::terminated(&written.collect::<Vec<_>>());
    for rules in [view.layout.base.as_str(), tree.as_str()] {
        let (_folder, index) = repository.index_of(rules, &view.layout.private).await?;
        let call = index.git().call("check-attr --cached -z --stdin filter");
        let answer = call.input(written.clone()).run().await?;
        let fields: Vec<_> = answer.split(|&byte| byte == 0).collect();
        for [path, _, filter] in fields.as_chunks().0 {
            if filter.starts_with(GIT_CRYPT)
                || repository.settings.required_filters.contains(*filter)
            {
                return Err(GitError::Unfiltered {
                    path: cli::path(path),
                    filter: cli::text(filter),
                });
            }
        }
    }
    Ok(())
}
