//! `transcripts trend`: are there fewer redirects and feedback notes since a harness changed?

use jiff::Timestamp;
use serde::Serialize;
use tackroom_core::text;
use tackroom_eval::sampling::Interval;
use tackroom_transcript::{Corpus, Labels, Turn};

use super::LEAST_CONVERSATIONS;
use super::rate::{clustered_share, difference, rate_ratio};

#[derive(Debug, Serialize)]
pub struct Trend {
    pub since: Timestamp,
    /// That of the redirects.
    pub verdict: Direction,
    pub reason: String,
    pub before: Period,
    pub after: Period,
    /// The share after, less the share before.
    pub redirects: Shift,
    pub interrupts: Shift,
    /// Notes a turn after, over notes a turn before.
    pub notes: Shift,
}

#[derive(Debug, Serialize)]
pub struct Period {
    /// Those with human turns in the period.
    pub conversations: usize,
    pub labelled_conversations: usize,
    pub turns: usize,
    pub labelled: usize,
    pub redirects: usize,
    /// Of the labelled turns.
    pub redirect_rate: Option<Interval>,
    /// The share of all turns that follow an interrupt. It needs no labels.
    pub interrupt_rate: Option<Interval>,
    pub notes: usize,
    pub notes_per_100_turns: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Shift {
    pub direction: Direction,
    pub change: Option<Interval>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Fewer,
    More,
    /// The interval includes no change at all.
    Unclear,
    /// There is too little to go by.
    Inconclusive,
}

pub fn trend(corpus: &Corpus, labels: &Labels, since: Timestamp) -> Trend {
    let [before, after] = [false, true].map(|is_after| {
        Period::of(corpus, labels, |at| at.is_some_and(|at| (at >= since) == is_after))
    });
    let is_enough =
        |count: fn(&Period) -> usize| count(&before).min(count(&after)) >= LEAST_CONVERSATIONS;
    let change =
        |rate: fn(&Period) -> Option<Interval>| Some(difference(rate(&before)?, rate(&after)?));
    let has_turns = is_enough(|it| it.conversations);
    let redirects =
        Shift::new(change(|it| it.redirect_rate), 0.0, is_enough(|it| it.labelled_conversations));
    let interrupts = Shift::new(change(|it| it.interrupt_rate), 0.0, has_turns);
    let notes = Shift::new(
        rate_ratio((before.notes, before.turns), (after.notes, after.turns)),
        1.0,
        has_turns,
    );
    let reason = match redirects.direction {
        Direction::Fewer => "redirects have become rarer".to_owned(),
        Direction::More => "redirects have become more common".to_owned(),
        Direction::Unclear => "the difference in redirects could be chance".to_owned(),
        Direction::Inconclusive => format!(
            "there are labelled turns in {} before and {} after, and each side needs {LEAST_CONVERSATIONS}",
            text::count(before.labelled_conversations, "conversation"),
            after.labelled_conversations,
        ),
    };
    Trend {
        since,
        verdict: redirects.direction,
        reason,
        before,
        after,
        redirects,
        interrupts,
        notes,
    }
}

impl Period {
    fn of(corpus: &Corpus, labels: &Labels, is_inside: impl Fn(Option<Timestamp>) -> bool) -> Self {
        // For each conversation: the turns that have an answer of yes, and those that have any.
        let counted = |answer: &dyn Fn(&Turn) -> Option<bool>| -> Vec<(usize, usize)> {
            let counts = corpus.conversations.iter().map(|conversation| {
                let answers =
                    conversation.human_turns().filter(|it| is_inside(it.at)).filter_map(answer);
                answers.fold((0, 0), |(yes, all), answer| (yes + usize::from(answer), all + 1))
            });
            counts.filter(|(_, all)| *all > 0).collect()
        };
        let interrupted = counted(&|turn| Some(turn.after_interrupt));
        let redirected = counted(&|turn| labels.get(turn).map(|label| label.answer));
        let turns = interrupted.iter().map(|(_, all)| all).sum();
        let notes = corpus.notes.iter().filter(|note| is_inside(note.written)).count();
        Self {
            conversations: interrupted.len(),
            labelled_conversations: redirected.len(),
            turns,
            labelled: redirected.iter().map(|(_, all)| all).sum(),
            redirects: redirected.iter().map(|(yes, _)| yes).sum(),
            redirect_rate: clustered_share(&redirected),
            interrupt_rate: clustered_share(&interrupted),
            notes,
            notes_per_100_turns: (turns > 0).then(|| 100.0 * notes as f64 / turns as f64),
        }
    }
}

impl Shift {
    fn new(change: Option<Interval>, unchanged: f64, is_enough: bool) -> Self {
        let direction = match change.filter(|_| is_enough) {
            None => Direction::Inconclusive,
            Some(change) if change.high < unchanged => Direction::Fewer,
            Some(change) if change.low > unchanged => Direction::More,
            Some(_) => Direction::Unclear,
        };
        Self { direction, change }
    }
}
