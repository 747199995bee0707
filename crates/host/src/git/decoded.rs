//! The files that a filter such as git-crypt's decodes on their way out of git.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use tackroom_core::{CommitId, TreeId};

use super::cli::{self, Call};
use super::settings::Filter;
use super::{Entry, GitError, Mode, Repository, Result};

#[derive(Debug)]
pub struct Decoded {
    pub entry: Entry,
    pub filter: String,
    /// Git would not store it without the filter, which is how those that encrypt are set up.
    pub is_sealed: bool,
}

impl Repository {
    /// Those of `tree`, by the checkout's attributes. Git LFS's are not among them.
    pub async fn decoded(&self, tree: &TreeId) -> Result<Vec<Decoded>> {
        if !self.decodes() {
            return Ok(Vec::new());
        }
        let mut files = self.entries(tree).await?;
        files.retain(|entry| matches!(entry.mode, Mode::File | Mode::Executable));
        let (git, paths) = (self.git(), Vec::from_iter(files.iter().map(|it| it.path.clone())));
        let names = filters_of(git.call("check-attr"), &paths).await?;
        let decoded = files.into_iter().zip(names).filter_map(|(entry, name)| {
            let filter = self.settings.filters.get(&name).filter(|it| it.decodes())?;
            Some(Decoded { entry, filter: cli::text(&name), is_sealed: filter.is_required })
        });
        Ok(decoded.collect())
    }

    /// Sends one file of `commit` through each such filter and back, as a workspace would.
    pub async fn try_filters(&self, commit: &CommitId) -> Result<()> {
        if !self.decodes() {
            return Ok(());
        }
        let files = self.decoded(&self.tree(commit).await?).await?;
        let samples: BTreeMap<_, _> = files.into_iter().map(|it| (it.filter, it.entry)).collect();
        for (filter, entry) in samples {
            let why = match self.is_stored_alike(&entry).await {
                Ok(true) => continue,
                Ok(false) => "it stores the same content differently each time".to_owned(),
                Err(GitError::Failed { message, .. }) => message,
                Err(other) => return Err(other),
            };
            return Err(GitError::FilterUnfit { filter, path: entry.path, why });
        }
        Ok(())
    }

    async fn is_stored_alike(&self, entry: &Entry) -> Result<bool> {
        let (git, mut path) = (self.git(), OsString::from("--path="));
        path.push(&entry.path);
        let content = git.call("cat-file --filters").arg(&path).arg(&entry.id).run().await?;
        let stored = || git.call("hash-object --stdin").arg(&path).input(content.clone()).text();
        Ok(stored().await? == stored().await?)
    }

    fn decodes(&self) -> bool {
        self.settings.filters.values().any(Filter::decodes)
    }
}

/// The value of the attribute `filter` for each of `paths`, in order.
pub(super) async fn filters_of(check_attr: Call<'_>, paths: &[PathBuf]) -> Result<Vec<Vec<u8>>> {
    let call = check_attr.arg("-z").arg("--stdin").arg("filter");
    let answer = call.input(cli::terminated(paths)).run().await?;
    Ok(answer.split(|&byte| byte == 0).skip(2).step_by(3).map(<[u8]>::to_vec).collect())
}
