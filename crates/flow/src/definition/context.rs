//! Files that a step puts into its prompt.

use std::path::{Component, Path};

use tackroom_core::yaml::WordOr;
use tackroom_core::{Diagnostic, Globs, Source, Span, Spanned};

use super::spec::ContextSpec;

#[derive(Debug)]
pub(crate) struct Context {
    file: Source,
    when_changed: Option<Globs>,
}

impl Context {
    pub(super) fn load(
        spec: &Spanned<WordOr<ContextSpec>>,
        root: &Path,
    ) -> Result<Self, Diagnostic> {
        let (path, span) = path_of(spec);
        let when_changed = match &spec.value {
            WordOr::Word(_) => None,
            WordOr::Map(entry) => entry.when_changed.as_deref(),
        };
        let inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(path).components().all(inside) {
            return Err(span.error(
                "a context file is named from the root of the repository, and lies inside it",
            ));
        }
        Ok(Self {
            file: Source::read(root, path).map_err(|error| error.at(span))?,
            when_changed: when_changed.map(Globs::parse).transpose()?,
        })
    }

    pub(super) fn path(&self) -> &Path {
        Path::new(self.file.name())
    }

    /// The file as it goes into a prompt, if it is wanted after the run changed `changed`.
    pub(crate) fn quote(&self, changed: &[String]) -> Option<String> {
        let wanted = |globs: &Globs| changed.iter().any(|path| globs.matches(path));
        let (name, text) = (self.file.name(), self.file.text().trim_end_matches('\n'));
        (self.when_changed.as_ref().is_none_or(wanted))
            .then(|| format!("<file path={name:?}>\n{text}\n</file>\n\n"))
    }
}

pub(super) fn path_of(spec: &Spanned<WordOr<ContextSpec>>) -> (&str, &Span) {
    match &spec.value {
        WordOr::Word(path) => (path, &spec.span),
        WordOr::Map(entry) => (&entry.path, &entry.path.span),
    }
}
