//! What can go wrong between us and git.

use std::io;
use std::path::{Path, PathBuf};

use tackroom_core::text;

pub type Result<T, E = GitError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot start git: {0}; install git 2.39 or later and put it on PATH")]
    Start(io::Error),
    #[error("`git {command}` failed in {}: {message}", dir.display())]
    Failed { command: String, dir: PathBuf, message: String },
    #[error("cannot read git's answer `{0}`; git 2.39 or later is needed")]
    Unreadable(String),
    #[error("{} is not in a git checkout ({message}); move into one, or run `git init`", dir.display())]
    NotARepository { dir: PathBuf, message: String },
    #[error("{} has no commit yet; commit your files first", .0.display())]
    NoCommit(PathBuf),
    #[error("`{0}` names no commit in this repository; check the spelling, or fetch it")]
    UnknownRevision(String),
    #[error("`{0}` is not a branch of this clone; write `origin/{0}`")]
    OnlyRemote(String),
    #[error(
        "`{0}` names no commit in this clone, which is shallow; fetch it, or the whole history (`fetch-depth: 0` in GitHub Actions)"
    )]
    Shallow(String),
    #[error("the path of the checkout {} is not UTF-8, so no run can record it; rename that folder", .0.display())]
    PathNotText(PathBuf),
    #[error("the patch does not apply ({0}); make it again from the files that it is applied to")]
    PatchRejected(String),
    #[error("the branch `{0}` exists already; delete or rename it")]
    BranchExists(String),
    #[error("the branch `{branch}` is checked out in {}; switch to another branch there", dir.display())]
    BranchInUse { branch: String, dir: PathBuf },
    #[error("the branch `{0}` has changed since its run finished; rename it, or start a new run")]
    BranchMoved(String),
    #[error("git cannot store a file in {} ({message}); rename or remove it", dir.display())]
    Unstorable { dir: PathBuf, message: String },
    #[error(
        "nothing was applied, because of conflicts in: {}; undo your changes there, or merge the run's branch with git",
        list(.0)
    )]
    Conflict(Vec<PathBuf>),
    #[error(
        "a run cannot commit inside the submodule `{}`, so it was put back ({} changed, first {}); what was written there is kept in {}. Make the change in the submodule's own repository, or run `git submodule update --init` in your checkout if it is only missing",
        submodule.display(), text::count(*count, "file"), first.display(), kept.display()
    )]
    SubmoduleEdited { submodule: PathBuf, first: PathBuf, count: usize, kept: PathBuf },
    #[error(
        "nothing was committed, because {} must go through the filter `{filter}`, which does not run in a workspace; undo that change in the worktree, resume, and make it in your checkout",
        path.display()
    )]
    Unfiltered { path: PathBuf, filter: String },
    #[error(
        "the checkout has {} of {} MiB that git neither tracks nor ignores, which is too much for a snapshot; commit them, or add them to .gitignore",
        text::count(*files, "file"), bytes >> 20
    )]
    TooMuchUntracked { files: usize, bytes: u64 },
    #[error("{} is your own checkout, whose files are never swapped", .0.display())]
    NotAWorkspace(PathBuf),
    #[error("cannot {action} {}: {error}", path.display())]
    Io { action: &'static str, path: PathBuf, error: io::Error },
}

/// For `map_err`: says what was being done, and to which file.
pub(super) fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> GitError {
    move |error| GitError::Io { action, path: path.to_owned(), error }
}

fn list(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", ")
}
