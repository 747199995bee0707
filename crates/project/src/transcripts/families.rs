//! `transcripts families`: has a model sort redirects and memory notes into kinds of drift.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use tackroom_core::{Cost, Diagnostic, Source};
use tackroom_transcript::{Corpus, Families, Family, Grievance, Labels, Sorting, Turn};

use super::Progress;
use super::adviser::{Adviser, Asking};
use super::selection::absolute;
use crate::{Error, Machine, Result};

#[derive(Debug, Serialize)]
pub struct Drift {
    /// Largest first.
    pub families: Vec<FamilyCount>,
    pub redirects: usize,
    pub notes: usize,
    /// Where `score` finds them.
    pub file: PathBuf,
    pub model: String,
    #[serde(flatten, serialize_with = "Cost::serialize_in_report")]
    pub cost: Cost,
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug, Serialize)]
pub struct FamilyCount {
    #[serde(flatten)]
    pub family: Family,
    pub count: usize,
    /// How many conversations its redirects come from.
    pub conversations: usize,
    pub redirects: Vec<Turn>,
    pub notes: Vec<PathBuf>,
}

/// The file that was named, or else the one beside the labels.
pub(super) fn path(machine: &Machine, file: Option<&Path>, labels: &Labels) -> PathBuf {
    file.map_or(labels.file().with_extension("families.json"), |file| absolute(machine, file))
}

pub async fn families(
    machine: &Machine,
    corpus: &Corpus,
    (labels, file): (&Labels, Option<&Path>),
    asking: &Asking,
    progress: Progress<'_>,
) -> Result<Drift> {
    let file = path(machine, file, labels);
    if file.exists() && Families::read(&file).is_err() {
        let error =
            Diagnostic::new(format!("{} holds something other than families", file.display()));
        return Err(error.help("remove it, or name another file with --families").into());
    }
    let redirects: Vec<_> = corpus.turns().filter(|(_, turn)| labels.says_yes(turn)).collect();
    let mut grievances: Vec<_> =
        redirects.iter().map(|(_, turn)| Grievance::Redirect(turn)).collect();
    let mut warnings = Vec::new();
    for note in &corpus.notes {
        match Source::read(Path::new(""), &note.file) {
            Ok(text) => {
                grievances.push(Grievance::Note { file: &note.file, text: text.text().into() })
            }
            Err(unreadable) => warnings.push(unreadable.as_warning()),
        }
    }
    if grievances.is_empty() {
        return Err(Diagnostic::new(
            "no turn is labelled as a redirect, and there are no feedback notes",
        )
        .help("`tackroom transcripts label` labels turns")
        .into());
    }
    // Made first, so that a folder that cannot be written is found before anything is spent.
    let folder = file.with_file_name("");
    let draft =
        std::fs::create_dir_all(&folder).and_then(|()| tempfile::NamedTempFile::new_in(&folder));
    let mut draft = draft.map_err(Error::writing(&file))?;

    let adviser = Adviser::call(machine, asking).await?;
    let redactor = adviser.redactor.clone();
    let mut sorting = Sorting::new(&grievances, &redactor);
    let sorted = sort(&mut sorting, &adviser, progress).await;
    let (model, cost) = (adviser.name().to_owned(), adviser.meter.total());
    adviser.dismiss().await;
    sorted.map_err(|why| Error::Unusable(format!("nothing was sorted or saved: {why}")))?;

    let groups = sorting.groups();
    let save = || {
        writeln!(draft, "{}", serde_json::to_string_pretty(&Families::stored(&file, &groups))?)?;
        draft.persist(&file).map(drop).map_err(|failed| failed.error)
    };
    save().map_err(Error::writing(&file))?;

    let owners: HashMap<_, _> = redirects.iter().map(|(it, turn)| (&turn.key, &it.id)).collect();
    let count = |(family, members): (Family, Vec<&Grievance<'_>>)| {
        let (mut redirects, mut notes) = (Vec::new(), Vec::new());
        for member in &members {
            match member {
                Grievance::Redirect(turn) => redirects.push((*turn).clone()),
                Grievance::Note { file, .. } => notes.push(file.to_path_buf()),
            }
        }
        let conversations =
            HashSet::<_>::from_iter(redirects.iter().map(|it| owners[&it.key])).len();
        FamilyCount { family, count: members.len(), conversations, redirects, notes }
    };
    let (families, notes) =
        (groups.into_iter().map(count).collect(), grievances.len() - redirects.len());
    Ok(Drift { families, redirects: redirects.len(), notes, file, model, cost, warnings })
}

async fn sort(
    sorting: &mut Sorting<'_>,
    adviser: &Adviser<'_>,
    progress: Progress<'_>,
) -> Result<(), String> {
    for done in 0.. {
        progress(done, sorting.calls());
        let Some(request) = sorting.next_request() else { break };
        let advice = adviser.ask(&request.map_err(|why| why.to_string())?).await?;
        sorting.take(&advice.reply)?;
    }
    Ok(())
}
