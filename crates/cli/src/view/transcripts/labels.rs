//! Labelling, and the families that the labelled turns are sorted into.

use tackroom_core::{Cost, text};
use tackroom_project::transcripts::{Drift, FamilyCount, Labelled};
use tackroom_transcript::{Question, Turn};

use super::Places;
use super::conversations::circumstances;
use crate::view::paint::{Paint, excerpt, indented};

const EXAMPLES: usize = 3;

pub(crate) fn question(question: &Question) -> String {
    question.strong()
}

/// One turn, for a person to answer about.
pub(crate) fn card(turn: &Turn, number: usize, of: usize, places: Places<'_>) -> String {
    let place = places.line(&turn.file, turn.line).faint();
    let mut lines =
        vec![format!("\n{} {place} {}", format!("{number}/{of}").strong(), circumstances(turn))];
    let before: Vec<_> = turn.before.trim().lines().collect();
    lines.extend(
        before[before.len().saturating_sub(6)..].iter().map(|line| format!("  │ {line}").faint()),
    );
    lines.push(indented(&excerpt(&turn.text, 24), 2));
    lines.push("y yes, n no, s skip, b back, q quit; then Enter".notable());
    lines.join("\n")
}

pub(crate) fn labelled(it: &Labelled, places: Places<'_>) -> String {
    let cost = if it.cost == Cost::ZERO { String::new() } else { format!(" ({})", it.cost) };
    let mut lines = vec![
        format!(
            "Added {} to {}{cost}.",
            text::count(it.added, "label"),
            places.file(&it.file).plain()
        ),
        format!(
            "{} of {} are labelled, {} by a person and {} by a model; {} yes.",
            it.labelled,
            text::count(it.turns, "turn"),
            it.by_person,
            it.by_model,
            it.positives
        ),
    ];
    lines.extend(it.reason.as_ref().map(|why| {
        format!("{} {}\nThe same command goes on from here.", "unfinished:".notable(), why.plain())
    }));
    lines.join("\n")
}

pub(crate) fn drift(drift: &Drift, places: Places<'_>) -> String {
    let sorted = format!(
        "{} and {}, sorted by {} ({}). Saved in {}.",
        text::count(drift.redirects, "redirect"),
        text::count(drift.notes, "note"),
        drift.model,
        drift.cost,
        places.file(&drift.file)
    );
    drift.families.iter().map(family).chain([sorted.faint()]).collect::<Vec<_>>().join("\n\n")
}

fn family(it: &FamilyCount) -> String {
    let counts = format!(
        "{} in {}, {}",
        text::count(it.redirects.len(), "redirect"),
        text::count(it.conversations, "conversation"),
        text::count(it.notes.len(), "note")
    );
    let said = it.redirects.iter().map(|turn| format!("“{}”", text::headline(&turn.text, 90)));
    let noted = it.notes.iter().filter_map(|file| Some(file.file_name()?.display().to_string()));
    let examples =
        said.chain(noted).take(EXAMPLES).map(|example| format!("\n     {}", example.faint()));
    format!(
        "{:>3}  {} {}\n     {}{}",
        it.count,
        it.family.name.strong(),
        counts.faint(),
        it.family.description.plain(),
        examples.collect::<String>()
    )
}
