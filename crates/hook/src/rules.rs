//! What the guard needs of the settings, in a form that is quicker to read back than they are.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize};
use tackroom_core::{Diagnostic, Spanned};

use crate::{Guard, Response};

/// Stored, they lose their places in the file, so only those that [`Self::are_sound`] are to be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rules {
    #[serde(deserialize_with = "placeless")]
    pub(crate) protect: Vec<Spanned<String>>,
    #[serde(deserialize_with = "placeless")]
    pub(crate) unprotect: Vec<Spanned<String>>,
}

impl Rules {
    pub fn are_sound(&self) -> bool {
        Guard::new(&self.protect, &self.unprotect).is_ok()
    }

    /// The answer to an edit of `paths`, which start at `cwd`, where the rules hold in `roots`.
    pub fn answer(
        &self,
        paths: &[PathBuf],
        cwd: &Path,
        roots: &[PathBuf],
    ) -> Result<Response, Diagnostic> {
        let names = Guard::names(paths, cwd, roots, &self.protect);
        Ok(Guard::for_only(&names, &self.protect, &self.unprotect)?.rule(&names))
    }
}

fn placeless<'de, D: Deserializer<'de>>(globs: D) -> Result<Vec<Spanned<String>>, D::Error> {
    Ok(Vec::<String>::deserialize(globs)?.into_iter().map(Spanned::given).collect())
}
