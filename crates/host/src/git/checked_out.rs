//! Where the user's files differ from what git stores, although nobody has edited them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Entry, Repository, Result, cli};

/// So many paths fit on any command line.
const PATHS_AT_ONCE: usize = 200;

/// What to do about a file that `.gitattributes` gives CRLF on every machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeclaredCrlf {
    Keep,
    Undo,
}

impl Repository {
    /// The tracked files that git does not look for in the checkout, as in a sparse one.
    pub async fn left_out(&self) -> Result<Vec<Entry>> {
        let listing = self.git().call("ls-files -z -t --stage").run().await?;
        let entry = |record: &[u8]| {
            let (fields, path) = cli::split_once(record.strip_prefix(b"S ")?, b'\t')?;
            let mut fields = str::from_utf8(fields).ok()?.split(' ');
            Entry::parse(path, fields.next()?, fields.next()?)
        };
        Ok(cli::records(&listing).filter_map(entry).collect())
    }

    /// Takes out the CRLF that git put into these files when it checked them out, as under
    /// `core.autocrlf`, so that they are the same on every machine. Paths start at the root.
    pub async fn undo_crlf<'a>(
        &self,
        files: impl Iterator<Item = (&'a Path, &'a mut Vec<u8>)>,
        declared: DeclaredCrlf,
    ) -> Result<()> {
        let mut files: Vec<_> = files.filter(|(_, text)| text.contains(&b'\r')).collect();
        for files in files.chunks_mut(PATHS_AT_ONCE) {
            let converted = self.converted(files.iter().map(|it| it.0).collect(), declared).await?;
            for (_, text) in files.iter_mut().filter(|(path, _)| converted.contains(*path)) {
                // Git converts no file that has a CR elsewhere than before an LF.
                text.retain(|&byte| byte != b'\r');
            }
        }
        Ok(())
    }

    async fn converted(
        &self,
        paths: Vec<&Path>,
        declared: DeclaredCrlf,
    ) -> Result<HashSet<PathBuf>> {
        let git = self.git();
        let call = paths.into_iter().fold(git.call("ls-files -z --eol --"), cli::Call::arg);
        let listing = call.run().await?;
        let converted = |record| {
            let (fields, path) = cli::split_once(record, b'\t')?;
            let fields: Vec<_> = str::from_utf8(fields).ok()?.split_whitespace().collect();
            let by_git = match fields.strip_prefix(&["i/lf", "w/crlf"])? {
                [_, "eol=crlf"] => declared == DeclaredCrlf::Undo,
                ["attr/"] => self.settings.autocrlf,
                attributes => attributes != ["attr/-text"],
            };
            by_git.then(|| cli::path(path))
        };
        Ok(cli::records(&listing).filter_map(converted).collect())
    }
}
