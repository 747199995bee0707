//! How well a judge agrees with the labels.

use tackroom_core::text;
use tackroom_eval::Outcome;
use tackroom_eval::calibrate::{Calibration, FILE, Miss, Score};

use super::eval::{outcome, rate};
use super::paint::{Paint, indented};
use super::table::table;

/// What a calibration will spend.
pub(crate) fn calls(examples: usize, repeats: u32) -> String {
    let calls = text::count(examples * repeats as usize, "call");
    format!("{}: {calls} to the judge", text::count(examples, "example"))
}

pub(crate) fn calibration(calibration: &Calibration) -> String {
    let verdict = outcome(calibration.verdict);
    let saved = match (calibration.saved, calibration.verdict) {
        (true, _) => format!("Saved {FILE}: commit it."),
        (false, Outcome::Pass) => "Nothing was saved: a file is outside the repository.".to_owned(),
        (false, _) => "Nothing was saved.".to_owned(),
    };
    let used = format!("({}, {})", calibration.model, calibration.cost).faint();
    let ending = format!("{verdict}: {} {used}\n{saved}", calibration.reason.plain());
    calibration.judges.iter().map(score).chain([ending]).collect::<Vec<_>>().join("\n\n")
}

fn score(score: &Score) -> String {
    let agreement = score.agreement.map(|agreement| {
        format!("{} over {}", rate(agreement), text::count(score.judged, "example"))
    });
    let kappa = match (score.kappa, score.only_label) {
        (Some(kappa), _) => Some(format!("{kappa:.2}")),
        (None, label) => label.map(|label| format!("none: every label is `{label}`")),
    };
    let figures = [
        ("agreement", agreement),
        ("kappa", kappa),
        ("repeatability", score.repeatability.map(rate)),
    ];
    let figures = figures
        .map(|(name, figure)| [name.faint(), figure.unwrap_or_else(|| "not measured".to_owned())]);
    let kinds = [
        ("false pass".bad(), &score.false_passes),
        ("false fail".bad(), &score.false_fails),
        ("error".notable(), &score.errors),
    ];
    let misses =
        kinds.iter().flat_map(|(kind, misses)| misses.iter().map(|it| [kind.clone(), miss(it)]));
    format!(
        "{}  {}\n{}",
        text::headline(&score.rubric, 70).strong(),
        score.file.faint(),
        indented(&table(figures.into_iter().chain(misses)), 2)
    )
}

fn miss(miss: &Miss) -> String {
    let reason = text::headline(&miss.reason, 120);
    format!("{}, {} of {}: {}", miss.example.strong(), miss.times, miss.of, reason.plain())
}
