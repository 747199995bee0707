//! Whether a score can be trusted, and whether it meets the minimums.

use serde::Serialize;
use tackroom_core::text;

use super::{Score, ScoreOrder};
use crate::transcripts::LEAST_CONVERSATIONS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// There was enough to go by, and no minimum to meet.
    Measured,
    Pass,
    Fail,
    Inconclusive,
}

pub(super) fn of(score: &Score, order: &ScoreOrder) -> (Standing, String) {
    let (counts, refuse) = (&score.counts, |why: String| (Standing::Inconclusive, why));
    let too_few = |count: usize, what: &str| {
        let have = text::count(count, "conversation");
        refuse(format!(
            "there are {what} turns in {have}, and a verdict needs at least {LEAST_CONVERSATIONS}"
        ))
    };
    if score.conversations < LEAST_CONVERSATIONS {
        return too_few(score.conversations, "human");
    }
    if let Some((hook, why)) =
        score.hook.as_ref().and_then(|it| Some((it, it.first_failure.as_ref()?)))
    {
        return refuse(format!(
            "the hook failed on {}, first with: {why}",
            text::count(hook.failed, "turn")
        ));
    }
    let gates = [
        ("recall", counts.recall, order.min_recall),
        ("precision", counts.precision, order.min_precision),
    ];
    let gates: Vec<_> =
        gates.into_iter().filter_map(|(name, is, least)| Some((name, is, least?))).collect();
    if gates.is_empty() {
        let fired =
            format!("it fires on {} of {}", counts.fires, text::count(counts.turns, "turn"));
        return (Standing::Measured, fired);
    }
    if score.labelled_conversations < LEAST_CONVERSATIONS {
        return too_few(score.labelled_conversations, "labelled");
    }
    let mut met = Vec::new();
    for (name, is, least) in &gates {
        let Some(is) = is else { continue };
        let [is_text, least_text] = [is, least].map(|share| format!("{:.1}%", share * 100.0));
        if is < least {
            return (
                Standing::Fail,
                format!("{name} is {is_text}, below the minimum of {least_text}"),
            );
        }
        met.push(format!("{name} is {is_text}, and the minimum {least_text}"));
    }
    match gates.iter().find(|(_, is, _)| is.is_none()) {
        Some(("recall", ..)) => refuse("no turn is labelled yes, so there is no recall".to_owned()),
        Some(_) => refuse("it fires on no labelled turn, so there is no precision".to_owned()),
        None => (Standing::Pass, met.join("; ")),
    }
}
