//! Where the user's files differ from what git stores, although nobody has edited them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::sealed::filters_of;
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

    /// Those of `entries` whose files in the checkout git would store as they are stored there. It
    /// runs the filters that `git add` would, so a file of Git LFS is the same as its pointer.
    pub async fn unedited<'a>(&self, mut entries: Vec<&'a Entry>) -> Result<Vec<&'a Entry>> {
        entries.retain(|entry| entry.is_a_file() && self.root().join(&entry.path).is_file());
        if entries.is_empty() {
            return Ok(entries);
        }
        let lines = entries.iter().map(|entry| cli::quoted(cli::bytes(&entry.path)));
        let paths = Vec::from_iter(lines).join(&b'\n');
        let ids = self.git().call("hash-object --stdin-paths").input(paths).text().await?;
        let same = entries.into_iter().zip(ids.lines()).filter(|(entry, id)| entry.id == *id);
        Ok(same.map(|(entry, _)| entry).collect())
    }

    /// What a checkout would hold for each of `entries` that has a filter, such as that of Git LFS.
    pub async fn smudged(&self, entries: &[&Entry]) -> Result<HashMap<PathBuf, Vec<u8>>> {
        let (git, mut files) = (self.git().settings(&["core.autocrlf=false"]), HashMap::new());
        if entries.is_empty() {
            return Ok(files);
        }
        let paths = Vec::from_iter(entries.iter().map(|it| it.path.clone()));
        let filters = filters_of(git.call("check-attr"), &paths).await?;
        for (entry, filter) in entries.iter().zip(filters) {
            if entry.is_a_file() && !matches!(&filter[..], b"unspecified" | b"unset") {
                let call = git.call("cat-file --filters --path").arg(&entry.path).arg(&entry.id);
                files.insert(entry.path.clone(), call.run().await?);
            }
        }
        Ok(files)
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
