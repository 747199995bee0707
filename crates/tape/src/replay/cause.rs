//! Says in plain words why a tape does not fit a run.

use std::sync::Arc;

use serde_json::Value;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use tackroom_core::{Event, Redactor, text};

use super::difference::Difference;
use crate::lens::Seen;
use crate::recording::versions;
use crate::wire::Kind;
use crate::{ChangedFile, Replay};

const QUOTED_CHARS: usize = 120;
/// Stands around what is quoted, until that is cut to its length.
const QUOTE: char = '\0';
const MASK_HELP: &str = ", though no file in git has changed. If that is noise, add a pattern for \
    it to `masks`. Then record the case again";
const NAMED_FILES: usize = 5;
/// How many words in a row a line of a file must share with a new line to pass for its source.
const SHARED_WORDS: usize = 3;

#[derive(Clone, Debug)]
pub(super) enum Symptom {
    /// From the nearest taped call. There is none if only the API differs.
    Differs {
        is_judge: bool,
        differences: Vec<Difference>,
    },
    /// No taped call has this place in a conversation.
    GoesOn {
        is_judge: bool,
        last: Option<Arc<Seen>>,
        is_at_the_end: bool,
    },
    EndsEarly {
        played: usize,
        of: usize,
    },
}

#[derive(Clone, Debug)]
pub struct Mismatch {
    symptom: Symptom,
    replay: Arc<Replay>,
    is_timed: bool,
}

impl Mismatch {
    pub(super) fn new(symptom: Symptom, replay: Arc<Replay>, is_timed: bool) -> Self {
        Self { symptom, replay, is_timed }
    }

    fn differences(&self) -> &[Difference] {
        match &self.symptom {
            Symptom::Differs { differences, .. } => differences,
            Symptom::GoesOn { .. } | Symptom::EndsEarly { .. } => &[],
        }
    }

    /// Only what tools printed differs, and no file does: neither the harness nor the case is why.
    pub fn is_noise(&self) -> bool {
        let differences = self.differences();
        !self.replay.has_other_files
            && !differences.is_empty()
            && differences.iter().all(Difference::is_in_output_alone)
    }

    /// The agents were shown what the tape has, up to a question to a judge that it has not.
    pub fn is_of_a_judge(&self) -> bool {
        matches!(
            self.symptom,
            Symptom::Differs { is_judge: true, .. } | Symptom::GoesOn { is_judge: true, .. }
        )
    }

    /// Whether another replay could come out otherwise.
    pub fn may_be_chance(&self) -> bool {
        let is_sure = |it: &Difference| it.file.is_some() || it.kind() <= Kind::Opening;
        !self.differences().iter().any(is_sure)
    }

    /// Whether the run had work going on in the background, which a model's pace has a part in.
    pub fn is_timed(&self) -> bool {
        self.is_timed
    }

    /// The run ended with replies left over, and all that it asked was on the tape.
    pub fn is_early_end(&self) -> bool {
        matches!(self.symptom, Symptom::EndsEarly { .. })
    }

    /// The run used every reply, and asked for another.
    pub fn is_past_the_end(&self) -> bool {
        matches!(self.symptom, Symptom::GoesOn { is_at_the_end: true, .. })
    }

    /// `trace` is that of the replay.
    pub fn cause(&self, trace: &[Event], redactor: &Redactor) -> String {
        // Lines are cut only now, or the start of a secret would be left unrecognised.
        let whole = self.whole_cause(trace);
        let redacted = redactor.text(&whole);
        let parts = redacted.split(QUOTE).enumerate();
        let shown = |(index, part): (usize, &str)| match index % 2 {
            0 => part.to_owned(),
            _ => format!("`{}`", text::headline(part, QUOTED_CHARS)),
        };
        parts.map(shown).collect()
    }

    fn whole_cause(&self, trace: &[Event]) -> String {
        let reader = |is_judge: &bool| if *is_judge { "the judge" } else { "the model" };
        let symptom = match &self.symptom {
            Symptom::Differs { is_judge, differences } => {
                let reader = reader(is_judge);
                let model = differences.iter().find(|it| name(it) == "model");
                if let Some(model) = model.filter(|it| it.kind() == Kind::Setting) {
                    return format!("{reader} {}", became(model));
                }
                if let Some(cause) = self.upgrade(trace).or_else(|| self.edit(reader)) {
                    return cause;
                }
                let first = differences.first().map(|first| describe(first, reader));
                first.unwrap_or_else(|| format!("{reader} is now asked through another API"))
            }
            Symptom::GoesOn { is_judge: true, .. } => "a judge is asked that was not before".into(),
            Symptom::GoesOn { last, .. } => {
                let told = last.as_ref().map(|last| format!(": the model is told {}", gist(last)));
                format!("the run goes on where the tape ends{}", told.unwrap_or_default())
            }
            Symptom::EndsEarly { played, of } => {
                format!("the run ends after {played} of the tape's {of} replies")
            }
        };
        let is_in_a_message = |it: &Difference| matches!(it.kind(), Kind::Opening | Kind::Message);
        let is_unexplained = !self.replay.has_other_files
            && self.replay.tape.has_task_of(trace)
            && (self.is_noise() || self.differences().iter().any(is_in_a_message));
        format!(
            "{symptom}{}",
            if is_unexplained { MASK_HELP.to_owned() } else { self.changed_files() }
        )
    }

    /// A new version of an agent has a new system prompt.
    fn upgrade(&self, trace: &[Event]) -> Option<String> {
        let then = &self.replay.tape.header.agents;
        let is_its_own = |it: &Difference| it.file.is_none() && it.kind() <= Kind::Opening;
        versions(trace).into_iter().filter(|_| self.differences().iter().any(is_its_own)).find_map(
            |(agent, now)| {
                let was = then.get(&agent).filter(|was| **was != now)?;
                Some(format!("{agent} was version {was}, and is {now}"))
            },
        )
    }

    /// The line of a changed file that the model would see otherwise.
    fn edit(&self, reader: &str) -> Option<String> {
        let changed = &self.replay.changed;
        // That a tool now ends otherwise says more than any line of what it prints.
        let is_textual = |it: &&Difference| {
            it.file.is_some() || it.kind() != Kind::Output || it.is_in_output_alone()
        };
        let traced = self.differences().iter().filter(is_textual).find_map(|difference| {
            let mut new_lines = difference.new_lines();
            // A mask or the sorting has hidden the edit from the marks.
            if let Some(now) = difference.now.as_ref().filter(|_| difference.is_hidden()) {
                let is_known = difference.file.is_some_and(|file| changed[file].was.is_some());
                let is_masked = |line: &&str| !now.lines.iter().any(|kept| kept == line);
                new_lines = now.text.lines().filter(|line| is_known || is_masked(line)).collect();
            }
            let suspects = difference.file.map_or(changed.as_slice(), |it| &changed[it..=it]);
            let edits = suspects.iter().flat_map(edits);
            let likeliest = edits
                .map(|edit| (edit.likeness(&new_lines), edit))
                .reduce(|a, b| if b.0 > a.0 { b } else { a });
            let edit = match (likeliest, difference.file) {
                (Some((likeness, edit)), _) if likeness >= SHARED_WORDS => edit.to_string(),
                (_, Some(file)) => loss(&changed[file], difference),
                (_, None) => return None,
            };
            Some((edit, difference))
        });
        traced.map(|(edit, it)| format!("{edit}, which {reader} sees in {}", place(it)))
    }

    fn changed_files(&self) -> String {
        let paths: Vec<_> = self.replay.changed.iter().map(|file| file.path.as_str()).collect();
        match paths.split_at_checked(NAMED_FILES).unwrap_or((&paths, &[])) {
            ([], _) if self.replay.has_other_files => "; the starting files have changed".into(),
            ([], _) => String::new(),
            (named, []) => format!("; changed since: {}", named.join(", ")),
            (named, more) => {
                format!("; changed since: {} and {} more", named.join(", "), more.len())
            }
        }
    }
}

/// A line of a changed file that is new, with the one that stood there if that is known.
struct Edit<'a> {
    path: &'a str,
    number: usize,
    was: Option<&'a str>,
    now: &'a str,
}

fn edits(file: &ChangedFile) -> Vec<Edit<'_>> {
    let was: Vec<_> = file.was.iter().flat_map(|text| text.lines()).collect();
    let now: Vec<_> = file.now.lines().collect();
    let changes = capture_diff_slices(Algorithm::Myers, &was, &now).into_iter();
    let changes = changes.map(|it| it.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal);
    let pairs = changes.flat_map(|(_, mut old, new)| new.map(move |index| (old.next(), index)));
    let edit = |(old, new): (Option<usize>, usize)| Edit {
        path: &file.path,
        number: new + 1,
        was: old.map(|old| was[old]),
        now: now[new],
    };
    pairs.map(edit).collect()
}

impl Edit<'_> {
    /// The most words in a row that it shares with one of `lines`. A CLI or a template may have
    /// put others around them. To be the whole line counts for more than any part.
    fn likeness(&self, lines: &[&str]) -> usize {
        let own = words(self.now);
        let shared = |line: &&str| {
            let changes = capture_diff_slices(Algorithm::Myers, &own, &words(line)).into_iter();
            let runs =
                changes.filter(|it| it.tag() == DiffTag::Equal).map(|it| it.new_range().len());
            let is_whole = own.concat().len() > SHARED_WORDS && line.ends_with(self.now.trim());
            runs.max().unwrap_or_default() + if is_whole { SHARED_WORDS } else { 0 }
        };
        lines.iter().map(shared).max().unwrap_or_default()
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

impl std::fmt::Display for Edit<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "line {} of {} now reads {}", self.number, self.path, quoted(self.now))?;
        self.was.iter().try_for_each(|was| write!(f, " (it was {})", quoted(was)))
    }
}

/// For a quoted file in which no line is new.
fn loss(file: &ChangedFile, difference: &Difference) -> String {
    let still_shown = difference.now.as_ref().map_or("", |now| &now.text);
    let mut was = file.was.iter().flat_map(|text| text.lines()).map(str::trim);
    match was.find(|line| !file.now.contains(line) && !still_shown.contains(line)) {
        _ if file.now.is_empty() => format!("{} is gone", file.path),
        Some(line) => format!("{} has lost the line {}", file.path, quoted(line)),
        None => format!("{} has changed", file.path),
    }
}

fn describe(difference: &Difference, reader: &str) -> String {
    let (place, line) = (place(difference), difference.new_lines().first().map(|it| quoted(it)));
    let news = line.as_ref().map_or("has lost a line".to_owned(), |line| format!("now has {line}"));
    match (difference.kind(), &difference.was, &difference.now) {
        (Kind::Setting, ..) => format!("{place} {}", became(difference)),
        (Kind::Tool, None, _) => format!("{place} is new"),
        (Kind::Tool | Kind::Output, _, None) => format!("{place} is gone"),
        (_, _, None) => format!("{reader} is no longer told something that it was"),
        (_, None, Some(now)) => format!("{reader} is now also told {}", gist(now)),
        (Kind::Output, Some(was), Some(now)) if was.state != now.item.state => {
            let line = line.map(|line| format!(": {line}")).unwrap_or_default();
            format!("the result of {} {}{line}", call(&now.call), became(difference))
        }
        (Kind::Opening | Kind::Message, ..) => format!("what {reader} is told {news}"),
        _ => format!("{place} {news}"),
    }
}

fn became(difference: &Difference) -> String {
    let now = difference.now.as_ref().map(|now| &now.item);
    let [was, now] = [difference.was.as_deref(), now].map(|item| match item {
        Some(item) => item.state.as_deref().map(quoted),
        None => Some("unset".to_owned()),
    });
    match was.zip(now) {
        Some((was, now)) => format!("was {was}, and is {now}"),
        None => "has changed".to_owned(),
    }
}

fn place(difference: &Difference) -> String {
    match (difference.kind(), &difference.now) {
        (Kind::Setting, _) => format!("the setting `{}`", name(difference)),
        (Kind::Tool, _) => format!("the tool `{}`", name(difference)),
        (Kind::Opening, _) => "its instructions".to_owned(),
        (Kind::Output, Some(now)) => format!("the output of {}", call(&now.call)),
        (Kind::Output, None) => "a tool's output".to_owned(),
        (Kind::Message | Kind::Said, _) => "a later message".to_owned(),
    }
}

fn name(difference: &Difference) -> &str {
    let item = difference.was.as_deref().or(difference.now.as_ref().map(|now| &now.item));
    item.map_or("", |item| &item.name)
}

/// A command as itself, and any other call as its tool and arguments.
fn call(call: &str) -> String {
    let arguments = call.find('{').map_or("", |start| &call[start..]);
    let arguments = serde_json::Deserializer::from_str(arguments).into_iter::<Value>().next();
    let arguments = arguments.and_then(Result::ok).unwrap_or_default();
    quoted(["command", "cmd"].iter().find_map(|key| arguments[key].as_str()).unwrap_or(call))
}

/// The last line that is more than a tag. A CLI puts its own words before a hook's.
fn gist(seen: &Seen) -> String {
    let is_tag = |line: &str| line.starts_with('<') && line.ends_with('>') && !line.contains(' ');
    let mut lines = seen.text.lines().map(str::trim).filter(|it| !it.is_empty() && !is_tag(it));
    quoted(lines.next_back().unwrap_or_default())
}

fn quoted(line: &str) -> String {
    format!("{QUOTE}{}{QUOTE}", line.trim().replace(QUOTE, ""))
}
