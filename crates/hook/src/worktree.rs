//! Tells the worktrees of one repository from other folders, without starting git.

use std::path::{Path, PathBuf};

/// The innermost checkout around `path`, if that is another worktree of the repository at `root`.
/// Links in `path` are not followed.
pub fn other_worktree(path: &Path, root: &Path) -> Option<PathBuf> {
    let mut folders = path.ancestors().take_while(|folder| *folder != root);
    let is_sibling = |it: &&Path| common(it).is_some_and(|it| Some(it) == common(root));
    folders.find(is_sibling).map(Path::to_owned)
}

/// The git folder that a checkout shares with the other worktrees.
fn common(checkout: &Path) -> Option<PathBuf> {
    let git = checkout.join(".git");
    if git.metadata().ok()?.is_dir() {
        return git.canonicalize().ok();
    }
    let pointer = std::fs::read_to_string(git).ok()?;
    let own = checkout.join(pointer.strip_prefix("gitdir: ")?.trim_end());
    let shared = std::fs::read_to_string(own.join("commondir")).unwrap_or_default();
    own.join(shared.trim_end()).canonicalize().ok()
}
