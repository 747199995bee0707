//! What a case's repository holds at the start, beside the harness under test.

use std::path::{Component, Path, PathBuf};

use tackroom_core::yaml::WordOr;
use tackroom_core::{Diagnostic, Diagnostics, Spanned};

use super::{CaseSpec, Suite};

/// Cases with equal stages share their starting commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stage {
    /// A revision of the user's repository.
    pub commit: Option<String>,
    pub patch: Option<PathBuf>,
    /// A patch of what earlier steps did.
    pub earlier_work: Option<PathBuf>,
    pub files: Vec<Fixture>,
}

/// A file or a folder that is copied in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fixture {
    /// Where it goes in the workspace.
    pub path: PathBuf,
    /// Where it is now.
    pub from: PathBuf,
}

impl Stage {
    pub(super) fn new(spec: &CaseSpec, suite: &Suite) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        let mut locate = |name: &Spanned<String>| found.take(Fixture::locate(name, suite));
        let files = spec.files.iter().filter_map(&mut locate).collect();
        let mut patch = |name: &Option<Spanned<String>>| Some(locate(name.as_ref()?)?.from);
        let stage = match spec.workspace.as_ref().map(|workspace| &workspace.value) {
            None => Self { files, ..Self::default() },
            Some(WordOr::Word(commit)) => {
                Self { commit: Some(commit.clone()), files, ..Self::default() }
            }
            Some(WordOr::Map(workspace)) => Self {
                commit: workspace.commit.as_ref().map(|commit| commit.value.clone()),
                patch: patch(&workspace.patch),
                earlier_work: patch(&workspace.earlier_work),
                files,
            },
        };
        found.or(stage)
    }

    /// Whether it is a copy of the project, which `setup` and `copy` apply to.
    pub fn is_the_project(&self) -> bool {
        self.commit.is_some() || self.patch.is_some()
    }

    /// The files and folders that it is made from.
    pub fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        self.patch.iter().chain(&self.earlier_work).chain(self.files.iter().map(|file| &file.from))
    }
}

impl Fixture {
    fn locate(name: &Spanned<String>, suite: &Suite) -> Result<Self, Diagnostic> {
        let parts = Path::new(&name.value).components().filter(|part| *part != Component::CurDir);
        let path: PathBuf = parts.collect();
        let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
        if path.as_os_str().is_empty() || !path.components().all(is_plain) {
            return Err(name
                .span
                .error("this must be a path inside the suite's folder or the repository"));
        }
        let from = [&suite.folder, &suite.root]
            .into_iter()
            .map(|folder| folder.join(&path))
            .find(|from| from.exists());
        let missing = || {
            name.span.error(format!(
                "`{}` is neither beside the suite nor in the repository",
                name.value
            ))
        };
        Ok(Self { from: from.ok_or_else(missing)?, path })
    }
}
