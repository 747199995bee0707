//! Checks on what an agent said and wrote: `includes`, `matches`, `excludes` and `no_secrets`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use similar::{DiffTag, TextDiff};
use tackroom_core::{Redactor, text};

use crate::Evidence;
use crate::pattern::Pattern;
use crate::ruling::{Objection, Ruling, refuse};
use crate::version::contents;

/// A diff that takes longer settles for calling more lines added than were.
const DIFF_TIME: Duration = Duration::from_secs(5);

/// Consecutive lines that a change added.
pub(crate) struct Addition {
    path: PathBuf,
    first_line: usize,
    text: String,
}

impl Addition {
    fn place(&self, lines_down: usize) -> String {
        format!("{}:{}", self.path.display(), self.first_line + lines_down)
    }
}

pub(crate) fn includes(texts: &[String], answer: &str) -> Ruling {
    let missing = texts.iter().filter(|text| !answer.contains(text.as_str()));
    let missing: Vec<_> = missing.map(|text| format!("{text:?}")).collect();
    refuse("The final answer must include:", &missing)?;
    Ok(format!("the answer includes {}", text::count(texts.len(), "required text")))
}

pub(crate) fn matches(pattern: &Pattern, answer: &str) -> Ruling {
    match pattern.first_in(&[answer])?.is_some() {
        true => Ok(format!("the answer matches `{pattern}`")),
        false => Err(Objection::Fail(format!("The final answer must match `{pattern}`."))),
    }
}

pub(crate) fn excludes(texts: &[String], answer: &str, additions: &[Addition]) -> Ruling {
    let mut found = Vec::new();
    for text in texts {
        if answer.contains(text.as_str()) {
            found.push(format!("{text:?} in the final answer"));
        }
        found.extend(additions.iter().filter_map(|addition| {
            let (before, _) = addition.text.split_once(text.as_str())?;
            Some(format!("{text:?} at {}", addition.place(before.matches('\n').count())))
        }));
    }
    refuse("Take out this excluded text:", &found)?;
    Ok("no excluded text in the answer or the added lines".to_owned())
}

pub(crate) fn no_secrets(redactor: &Redactor, answer: &str, additions: &[Addition]) -> Ruling {
    let said = redactor.finds_secret(answer).then(|| "the final answer".to_owned());
    let written = additions.iter().filter_map(|addition| {
        let redacted = redactor.text(&addition.text);
        let same = addition.text.lines().zip(redacted.lines()).take_while(|(a, b)| a == b);
        (redacted != addition.text).then(|| addition.place(same.count()))
    });
    let found: Vec<_> = said.into_iter().chain(written).collect();
    refuse("Take out the secret, and read it from the environment if it is needed:", &found)?;
    Ok("no secret in the answer or the added lines".to_owned())
}

/// Compares the blobs themselves, since an attribute can make git's own diff leave a file out.
pub(crate) async fn additions(evidence: &Evidence<'_>) -> Result<Vec<Addition>, Objection> {
    let old_blobs = evidence.changes.iter().filter_map(|change| change.before.as_ref());
    let moved: HashSet<_> = old_blobs.map(|entry| &entry.id).collect();
    let written: Vec<_> = (evidence.changes.iter())
        .filter(|change| change.after.as_ref().is_some_and(|new| !moved.contains(&new.id)))
        .collect();
    let repository = evidence.desk.repository();
    let old = written.iter().filter_map(|change| change.before.as_ref()).collect();
    let new = written.iter().filter_map(|change| change.after.as_ref()).collect();
    let (old, new) = futures::try_join!(contents(repository, old), contents(repository, new))?;

    let mut additions = Vec::new();
    for (path, new) in &new {
        let old = String::from_utf8_lossy(old.get(path).map_or(&[], Vec::as_slice));
        let new = String::from_utf8_lossy(new);
        let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old, &new);
        let added = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
        additions.extend(added.map(|op| op.new_range()).map(|lines| Addition {
            path: path.clone(),
            first_line: lines.start + 1,
            text: new[lines].join("\n"),
        }));
    }
    Ok(additions)
}
