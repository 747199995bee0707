//! Secrets that a run wrote into its files, which only the process that drove it can recognise.

use std::collections::HashSet;
use std::path::Path;

use tackroom_core::{EventKind, Redactor, text};
use tackroom_host::git::{Change, DiffStyle, Entry, GitError, Repository};

use super::Run;
use super::trial::MAX_DIFF_BYTES;

const FILES_AT_ONCE: usize = 200;

/// Looks at the files themselves, since a patch leaves out what git takes for binary.
#[derive(Debug, Default)]
pub(super) struct Search {
    /// What has been searched, and is not read again for the next snapshot.
    clean: HashSet<Entry>,
}

impl Search {
    /// The first file that brings a secret, in its name or its content.
    pub(super) async fn in_changes<'c>(
        &mut self,
        repository: &Repository,
        changes: &'c [Change],
        redactor: &Redactor,
    ) -> Result<Option<&'c Path>, GitError> {
        let mut added = changes.iter().filter(|change| change.before.is_none());
        if let Some(it) = added.find(|it| redactor.finds_secret(&it.path.to_string_lossy())) {
            return Ok(Some(&it.path));
        }
        let written = changes.iter().filter_map(|change| change.after.as_ref());
        let written: Vec<_> = written.filter(|entry| !self.clean.contains(entry)).collect();
        let mut suspects = Vec::new();
        for entries in written.chunks(FILES_AT_ONCE) {
            let files = entries.iter().copied().zip(repository.blobs(entries).await?);
            suspects.extend(files.filter(|(_, content)| has_secret(redactor, content)));
        }
        if !suspects.is_empty() {
            // What was there before is no news, even if it has moved to another file.
            let before = Vec::from_iter(changes.iter().filter_map(|it| it.before.as_ref()));
            let before = repository.blobs(&before).await?;
            let old: HashSet<_> = before.iter().flat_map(|content| pieces(content)).collect();
            for (entry, content) in suspects {
                let new = Vec::from_iter(pieces(&content).filter(|piece| !old.contains(piece)));
                if has_secret(redactor, &new.join(&b'\n')) {
                    return Ok(Some(&entry.path));
                }
            }
        }
        self.clean.extend(written.into_iter().cloned());
        Ok(None)
    }
}

fn has_secret(redactor: &Redactor, content: &[u8]) -> bool {
    redactor.finds_secret(&String::from_utf8_lossy(content))
}

/// The lines of a text, or the strings of a binary file.
fn pieces(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split(|byte| matches!(byte, b'\n' | 0))
}

impl Run {
    /// Where git's own patch has a secret, keeps one without for whoever exports the run later.
    pub(super) async fn note_exposure(&mut self) -> Result<(), GitError> {
        let (from, to) = (&self.state().base_tree, &self.state().tree);
        if from == to {
            return Ok(());
        }
        let diff = self.desk.repository().diff(from, to, DiffStyle::Patch).await?;
        let diff = String::from_utf8_lossy(&diff);
        let clean = self.journal.redactor().text(&diff);
        if clean != diff {
            let diff = text::clip(&clean, MAX_DIFF_BYTES).into_owned();
            self.journal.note(None, EventKind::Changed { diff });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tackroom_testkit::{Repo, Scratch};

    use super::*;

    #[tokio::test]
    async fn a_new_secret_is_found_in_any_kind_of_file_and_an_old_one_is_not() {
        let redactor = Redactor::new(["the-old-secret", "the-new-secret"]);
        for (edit, found) in [
            ("echo the-new-secret >> text", Some("text")),
            (r"printf '\0\377the-new-secret\0' > core", Some("core")),
            ("echo '* -diff' > .gitattributes; echo the-new-secret > a", Some("a")),
            ("ln -s the-new-secret link", Some("link")),
            ("touch the-new-secret.log", Some("the-new-secret.log")),
            ("echo more >> text; mv text moved; echo more >> binary", None),
        ] {
            let scratch = Scratch::new();
            let files = [("text", "the-old-secret\n"), ("binary", "\0the-old-secret\0")];
            let repo = Repo::new(&scratch, &files);
            repo.sh(&format!("{edit}; git add -A; git commit -qm edit"));
            let [before, after] = ["HEAD~^{tree}", "HEAD^{tree}"]
                .map(|name| tackroom_core::TreeId::new(repo.git(&["rev-parse", name])));
            let repository = Repository::discover(&scratch.host(), repo.path()).await.unwrap();
            let changes = repository.changes(&before, &after).await.unwrap();
            let path = Search::default().in_changes(&repository, &changes, &redactor).await;
            assert_eq!(path.unwrap(), found.map(Path::new), "{edit}");
        }
    }
}
