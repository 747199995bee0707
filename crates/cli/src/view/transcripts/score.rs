//! How a pattern or a hook did, beside what else could be done.

use tackroom_core::text;
use tackroom_eval::sampling::Interval;
use tackroom_project::transcripts::{Counts, Example, Score, Standing};

use super::{Places, amount};
use crate::view::paint::{Paint, indented};
use crate::view::table::table;

pub(crate) fn score(score: &Score, places: Places<'_>) -> String {
    let mut parts = vec![figures(score)];
    let mut section = |title: &str, rows: Vec<Vec<String>>| {
        parts.extend(
            (!rows.is_empty())
                .then(|| format!("{}\n{}", title.strong(), indented(&table(rows), 2))),
        );
    };
    let patterns = score.patterns.iter().filter(|_| score.patterns.len() > 1).map(|it| {
        let Counts { fires, true_positives, false_positives, .. } = it.counts;
        vec![
            format!("fires on {fires}"),
            format!("{true_positives} right"),
            format!("{false_positives} wrong"),
            it.pattern.plain(),
        ]
    });
    section("By pattern", patterns.collect());
    let families = score.families.iter();
    section(
        "By family",
        families
            .map(|it| {
                vec![
                    it.family.plain(),
                    format!("{} of {}", it.caught, it.positives),
                    percent(it.recall),
                ]
            })
            .collect(),
    );
    let examples = |examples: &[Example]| {
        let row = |it: &Example| {
            vec![format!(
                "{}\n  {}",
                text::headline(&it.text, 100).plain(),
                places.line(&it.file, it.line).faint()
            )]
        };
        examples.iter().map(row).collect()
    };
    section("Missed", examples(&score.misses));
    section("False alarms", examples(&score.false_alarms));
    section("What each way costs", ways(score));
    let verdict = match score.verdict {
        Standing::Measured => "measured".strong(),
        Standing::Pass => "pass".good(),
        Standing::Fail => "fail".bad(),
        Standing::Inconclusive => "no verdict".notable(),
    };
    parts.push(format!("{verdict}: {}", score.reason.plain()));
    parts.join("\n\n")
}

fn figures(score: &Score) -> String {
    let (counts, aside) = (&score.counts, &score.set_aside);
    let row = |name: &str, some: usize, of: usize, noun, share| {
        [name.faint(), format!("{some} of {}", text::count(of, noun)), percent(share)]
    };
    let mut rows =
        vec![row("fires", counts.fires, counts.turns, "turn", counts.fire_rate_interval)];
    let mut notes = vec![format!("From {}.", text::count(score.conversations, "conversation"))];
    if counts.labelled > 0 {
        let (right, judged) =
            (counts.true_positives, counts.true_positives + counts.false_positives);
        rows.push(row("recall", right, counts.positives, "positive", counts.recall_interval));
        rows.push(row("precision", right, judged, "labelled fire", counts.precision_interval));
        let by = [(score.labelled_by_person, "a person"), (score.labelled_by_model, "a model")];
        let by = by
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, who)| format!(", {count} by {who}"));
        notes.push(format!(
            "{} labelled{}.",
            text::count(counts.labelled, "turn"),
            by.collect::<String>()
        ));
    } else {
        notes.push("For recall and precision, run `tackroom transcripts label`.".to_owned());
    }
    if aside.conversations > 0 {
        let origins = text::count(aside.conversations, "conversation");
        notes.push(format!(
            "\nSet aside: {origins}, where it fires on {} of {}.",
            aside.fires,
            text::count(aside.turns, "turn")
        ));
    }
    format!("{}\n{}", table(rows), notes.join(" ").replace(" \n", "\n").faint())
}

fn ways(score: &Score) -> Vec<Vec<String>> {
    let (primer, classifier) = (&score.alternatives.primer, &score.alternatives.classifier);
    let hook = score.hook.as_ref().map(|hook| {
        (
            "this hook",
            format!(
                "{} ms a prompt, and about {} tokens in all",
                hook.median_ms.unwrap_or(0),
                amount(hook.tokens as u64)
            ),
        )
    });
    let size = if primer.source == "assumed" { "if it has" } else { "about" };
    let share = primer
        .share_of_fresh_input
        .map(|share| format!(", or {:.1}% of the uncached input", share * 100.0));
    let primer = format!(
        "never misses; {size} {} tokens a prompt, {} in all{}",
        primer.tokens_per_turn,
        amount(primer.tokens as u64),
        share.unwrap_or_default()
    );
    let classifier =
        classifier.as_ref().map_or("not timed; `--time-model 5` does that".to_owned(), |it| {
            let cost =
                it.cost_usd_per_turn.map(|usd| format!(" and ${usd:.4}")).unwrap_or_default();
            let model = it.model.as_deref().unwrap_or("a model");
            format!(
                "{} ms{cost} a prompt, over {} to {model}",
                it.median_ms,
                text::count(it.calls, "call")
            )
        });
    let ways = hook.into_iter().chain([("a primer", primer), ("a classifier", classifier)]);
    ways.map(|(way, cost)| vec![way.faint(), cost.plain()]).collect()
}

/// A share with its 95% interval.
pub(super) fn percent(share: Option<Interval>) -> String {
    share.map_or("none".to_owned(), |Interval { estimate, low, high }| {
        format!("{:.1}% ({:.1}% to {:.1}%)", estimate * 100.0, low * 100.0, high * 100.0)
    })
}
