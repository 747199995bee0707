//! The check `read_fully`: every line of some files reached the model.

mod coverage;
mod pieces;
mod shown;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use tackroom_core::{Globs, TreeId, text};
use tackroom_host::git::{Entry, Mode, Repository};

use crate::ruling::{Objection, Ruling, refuse};
use crate::version::{Entries, contents, entries, resolve};
use crate::{Evidence, trace};

const MAX_LINKS: usize = 8;
const MAX_RANGES: usize = 8;

/// The text of each file.
type Texts = BTreeMap<PathBuf, String>;

/// The lines of one file that did not reach the model, counted from 1.
type Unread = Vec<RangeInclusive<usize>>;

pub(crate) async fn read_fully(globs: &Globs, evidence: &Evidence<'_>) -> Ruling {
    let repository = evidence.desk.repository();
    let mut versions = vec![texts(repository, evidence.before, globs).await?];
    if !evidence.changes.is_empty() {
        versions.push(texts(repository, evidence.after, globs).await?);
        versions.dedup();
    }
    for pattern in globs.patterns() {
        let glob = Globs::new([pattern]).map_err(|error| Objection::Error(error.to_string()))?;
        if !versions.iter().flat_map(Texts::keys).any(|path| glob.matches(path)) {
            return Err(Objection::Error(format!("`{pattern}` matches no text file to read.")));
        }
    }

    let passages = shown::passages(evidence.trace);
    let mut unread = BTreeMap::<&PathBuf, Unread>::new();
    for (path, lines) in versions.iter().flat_map(|texts| coverage::unread(texts, &passages)) {
        // Either version will do, unless the agent made the file shorter. The ranges are those of
        // the later one, which can still be read.
        let lengths = versions.iter().filter_map(|texts| Some(texts.get(path)?.lines().count()));
        if unread.get(path).is_none_or(|earlier| !earlier.is_empty() && lengths.is_sorted()) {
            unread.insert(path, lines);
        }
    }
    let problems: Vec<_> = (unread.iter().filter(|(_, lines)| !lines.is_empty()))
        .map(|(path, lines)| format!("{}: lines {}", path.display(), ranges(lines)))
        .collect();
    if !problems.is_empty() {
        trace::require_complete(evidence.trace)?;
    }
    refuse("You have not seen all of these files. Read what is missing:", &problems)?;
    Ok(format!("every line of {} reached the model", text::count(unread.len(), "file")))
}

/// The text files that match. A link stands for the file that it leads to.
async fn texts(repository: &Repository, tree: &TreeId, globs: &Globs) -> Result<Texts, Objection> {
    let entries = entries(repository, tree).await?;
    let mut files = Vec::new();
    let mut names = Vec::new();
    for entry in entries.values() {
        if globs.matches(&entry.path) {
            files.push(follow(repository, &entries, entry).await?);
            names.push(&entry.path);
        }
    }
    let contents = contents(repository, files.clone()).await?;
    let texts = names.into_iter().zip(files).filter_map(|(name, file)| {
        let bytes = contents.get(&file.path).filter(|bytes| !bytes.contains(&0))?;
        Some((name.clone(), String::from_utf8_lossy(bytes).into_owned()))
    });
    Ok(texts.collect())
}

async fn follow<'a>(
    repository: &Repository,
    entries: &'a Entries,
    start: &'a Entry,
) -> Result<&'a Entry, Objection> {
    let mut entry = start;
    for _ in 0..MAX_LINKS {
        if entry.mode != Mode::Symlink {
            return Ok(entry);
        }
        let target = repository.blobs(&[entry]).await?.concat();
        let target = PathBuf::from(&*String::from_utf8_lossy(&target));
        let path = entry.path.parent().and_then(|folder| resolve(folder, &target));
        let Some(next) = path.and_then(|path| entries.get(&path)) else { break };
        entry = next;
    }
    let link = start.path.display();
    Err(Objection::Error(format!("{link} is a link that leads to no file of the repository.")))
}

/// The last range takes in all that do not fit, so that reading the ones named is always enough.
fn ranges(lines: &Unread) -> String {
    let (first, rest) = lines.split_at(lines.len().min(MAX_RANGES - 1));
    let rest = rest.first().zip(rest.last()).map(|(from, to)| *from.start()..=*to.end());
    let ranges = first.iter().cloned().chain(rest).map(|range| match range.into_inner() {
        (from, to) if from == to => from.to_string(),
        (from, to) => format!("{from}-{to}"),
    });
    ranges.collect::<Vec<_>>().join(", ")
}
