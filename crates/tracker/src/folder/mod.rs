//! Issues as Markdown files in one folder.

mod card;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use tackroom_core::{Diagnostic, Digest, RunId, Source, Status, Ticket};
use tackroom_host::replace_file;

use self::card::Card;
use crate::cycles::cycles;
use crate::issue::task;
use crate::{Issue, Listing, Outcome, Ready, Result, TrackerError};

const READY: &str = "ready";
const CLAIMED: &str = "claimed";
/// The run is done, but its work is not on the base branch yet.
const REVIEW: &str = "review";
const DONE: &str = "done";
/// While one of these stands, the issue is in the hands of the run that its file names.
const A_RUNS: [&str; 5] = [CLAIMED, "blocked", "paused", "error", REVIEW];
/// What a person sets, and no report overrides.
const A_PERSONS: [&str; 3] = [READY, DONE, "closed"];

#[derive(Debug)]
pub(crate) struct Folder {
    root: PathBuf,
    path: PathBuf,
}

/// The files by id, which is the name without `.md`.
struct Index {
    files: BTreeMap<String, PathBuf>,
    by_number: BTreeMap<u64, Vec<String>>,
}

/// The mistakes in a folder of issues.
pub fn faults_in(root: &Path, path: &Path) -> Vec<Diagnostic> {
    let listing = Folder::new(root, path.to_owned()).ready();
    listing.map_or_else(|why| vec![Diagnostic::new(why.to_string())], |listing| listing.faults)
}

impl Folder {
    pub(crate) fn new(root: &Path, path: PathBuf) -> Self {
        Self { root: root.to_owned(), path }
    }

    pub(crate) fn id(&self, name: &str) -> Result<String> {
        Ok(self.index()?.find(name)?.to_owned())
    }

    pub(crate) fn ready(&self) -> Result<Listing> {
        let index = self.index()?;
        let mut listing = Listing::default();
        let mut cards = BTreeMap::new();
        for (id, file) in &index.files {
            match self.card(file) {
                Ok(card) => drop(cards.insert(id.as_str(), card)),
                Err(fault) => listing.faults.push(fault),
            }
        }
        for (id, card) in cards.iter().filter(|(_, card)| card.status == READY) {
            let mut blocked_by = Vec::new();
            for name in &card.blocked_by {
                match index.find(name) {
                    Ok(other) if cards.get(other).is_some_and(Card::is_closed) => {}
                    Ok(other) => blocked_by.push(other.to_owned()),
                    Err(fault) => {
                        listing
                            .faults
                            .push(Diagnostic::new(format!("`blocked_by` of issue {id}: {fault}")));
                        blocked_by.push(name.clone());
                    }
                }
            }
            let (title, stamp) = (card.title_or(id), Digest::of(card.text()));
            listing.ready.push(Ready { id: (*id).to_owned(), title, blocked_by, stamp });
        }
        let open = cards.iter().filter(|(_, card)| !card.is_closed()).map(|(id, card)| {
            let blockers = card.blocked_by.iter().filter_map(|name| index.find(name).ok());
            ((*id).to_owned(), blockers.map(str::to_owned).collect())
        });
        listing.faults.extend(cycles(&open.collect()));
        listing.ready.sort_by_key(|issue| number(&issue.id).unwrap_or(u64::MAX));
        Ok(listing)
    }

    pub(crate) fn read(&self, id: &str) -> Result<Issue> {
        let index = self.index()?;
        let file = index.file(id)?;
        let card = self.card(file)?;
        if card.status != READY {
            let how = format!("put `status: {READY}` in the front matter of {}", file.display());
            return Err(TrackerError::not_ready(id, how));
        }
        let is_open = |name: &&String| {
            !index.file(name).and_then(|file| self.card(file)).is_ok_and(|card| card.is_closed())
        };
        TrackerError::unless_free(
            id,
            &Vec::from_iter(card.blocked_by.iter().filter(is_open).cloned()),
        )?;
        Ok(Issue {
            ticket: Ticket { id: id.to_owned(), url: None, closes: None },
            title: card.title_or(id),
            body: card.body,
            mark: card.run,
        })
    }

    pub(crate) fn claim(&self, id: &str, run: &RunId) -> Result<()> {
        self.edit(id, |card| match card.status.as_str() {
            CLAIMED if card.run == run.as_str() => Ok(card),
            READY => Ok(card.with("status", CLAIMED)?.with("run", run.as_str())?),
            status => Err(TrackerError::refused(id, format!("is `{status}` by now"))),
        })
    }

    pub(crate) fn confirm(&self, id: &str, run: &RunId, work: &str) -> Result<()> {
        self.edit(&self.claimed_by(id, run)?, |card| {
            let is_ours = card.run == run.as_str();
            let why = match card.status.as_str() {
                status if is_ours && A_RUNS.contains(&status) => return Ok(card),
                // Git has put the file back as it was before the claim.
                READY if !is_ours && task(&card.title_or(id), &card.body) == work => {
                    return Ok(card.with("status", CLAIMED)?.with("run", run.as_str())?);
                }
                READY => "is marked ready again".to_owned(),
                _ if !is_ours && !card.run.is_empty() => format!("was claimed by run {}", card.run),
                status => format!("is `{status}` by now"),
            };
            Err(TrackerError::refused(id, why))
        })
    }

    /// The id of the issue that `run` claimed as `id`. A file that is renamed still names its run.
    pub(crate) fn claimed_by(&self, id: &str, run: &RunId) -> Result<String> {
        let index = self.index()?;
        let names_run = |file: &Path| self.card(file).is_ok_and(|card| card.run == run.as_str());
        let kept = index.files.get_key_value(id);
        let found = kept.or_else(|| index.files.iter().find(|(_, file)| names_run(file)));
        Ok(found.ok_or_else(|| TrackerError::refused(id, "has no file any more"))?.0.clone())
    }

    pub(crate) fn report(&self, id: &str, outcome: &Outcome) -> Result<()> {
        let status = match outcome.status {
            Status::Done if outcome.landed => DONE.to_owned(),
            Status::Done => REVIEW.to_owned(),
            other => other.to_string(),
        };
        self.edit(&self.claimed_by(id, &outcome.run)?, |card| {
            if card.text().lines().any(|line| line == outcome.marker()) {
                return Ok(card);
            }
            let is_ours = card.run == outcome.run.as_str() && !A_PERSONS.contains(&&*card.status);
            let card = if is_ours { card.with("status", &status)? } else { card };
            Ok(card.and(&outcome.section())?)
        })
    }

    /// Replaces the file whole, while no other process of ours reads it to do the same.
    fn edit(&self, id: &str, change: impl FnOnce(Card) -> Result<Card>) -> Result<()> {
        let folder = File::open(self.root.join(&self.path)).map_err(cannot("open", &self.path))?;
        folder.lock().map_err(cannot("lock", &self.path))?;
        let index = self.index()?;
        let file = index.file(id)?;
        let before = self.card(file)?;
        let after = change(before.clone())?;
        if after.text() == before.text() {
            return Ok(());
        }
        let target = self.root.join(file).canonicalize().map_err(cannot("write", file))?;
        replace_file(&target, after.text().as_bytes()).map_err(cannot("write", file))
    }

    fn card(&self, file: &Path) -> Result<Card, Diagnostic> {
        // Opening a pipe would wait for a writer.
        if self.root.join(file).metadata().is_ok_and(|found| !found.is_file()) {
            return Err(Diagnostic::new(format!("{} is not a regular file", file.display())));
        }
        Card::parse(&file.display().to_string(), Source::read_exactly(&self.root, file)?)
    }

    fn index(&self) -> Result<Index> {
        let entries = std::fs::read_dir(self.root.join(&self.path));
        let mut index = Index { files: BTreeMap::new(), by_number: BTreeMap::new() };
        for entry in entries.map_err(cannot("read the folder of issues", &self.path))? {
            let file = self.path.join(entry.map_err(cannot("read", &self.path))?.file_name());
            let is_markdown = file.extension().is_some_and(|end| end.eq_ignore_ascii_case("md"));
            let id = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            // Editors and macOS leave hidden files beside the real ones.
            if is_markdown && !id.starts_with('.') {
                if let Some(number) = number(&id) {
                    index.by_number.entry(number).or_default().push(id.clone());
                }
                index.files.insert(id, file);
            }
        }
        Ok(index)
    }
}

impl Index {
    /// The id itself, or the number that begins one id and no other.
    fn find(&self, name: &str) -> Result<&str, Diagnostic> {
        let name = name.strip_prefix('#').unwrap_or(name);
        if let Some((id, _)) = self.files.get_key_value(name.strip_suffix(".md").unwrap_or(name)) {
            return Ok(id);
        }
        match name.parse().ok().and_then(|number| self.by_number.get(&number)).map(Vec::as_slice) {
            Some([only]) => Ok(only),
            Some(several) => Err(Diagnostic::new(format!("more than one issue is number {name}"))
                .help(format!("name one of {}", several.join(", ")))),
            None => Err(Diagnostic::new(format!("there is no issue `{name}`"))
                .suggest(name, self.files.keys())),
        }
    }

    fn file(&self, name: &str) -> Result<&PathBuf, Diagnostic> {
        Ok(&self.files[self.find(name)?])
    }
}

fn number(id: &str) -> Option<u64> {
    id.split(['-', '_', ' ', '.']).next()?.parse().ok()
}

fn cannot(action: &str, path: &Path) -> impl FnOnce(std::io::Error) -> TrackerError {
    move |error| TrackerError::Failed(format!("cannot {action} {}: {error}", path.display()))
}
