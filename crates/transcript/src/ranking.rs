//! Puts the conversations that are most worth a look first.

use serde::Serialize;

use crate::{Bill, Conversation, Corpus, Labels, Tally};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Measure {
    /// The five below, each as a share of the highest in the corpus, added up.
    #[default]
    Trouble,
    Cost,
    Time,
    Failures,
    Interrupts,
    Corrections,
    Recent,
}

impl Measure {
    pub const ALL: [Self; 7] = [
        Self::Trouble,
        Self::Cost,
        Self::Time,
        Self::Failures,
        Self::Interrupts,
        Self::Corrections,
        Self::Recent,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Trouble => "trouble",
            Self::Cost => "cost",
            Self::Time => "time",
            Self::Failures => "failures",
            Self::Interrupts => "interrupts",
            Self::Corrections => "corrections",
            Self::Recent => "recent",
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Ranked<'a> {
    #[serde(flatten)]
    pub conversation: &'a Conversation,
    /// Turns that are labelled as redirects.
    pub redirects: u64,
    /// Those, and the tool calls that the person refused.
    pub corrections: u64,
    /// From 0 to 5: see [`Measure::Trouble`].
    pub trouble: f64,
}

impl Corpus {
    pub fn ranked(&self, by: Measure, labels: &Labels) -> Vec<Ranked<'_>> {
        let all = self.conversations.iter().map(|it| it.tally).sum::<Tally>().spending;
        // The newest model is often not listed yet, and its conversations must not rank as free.
        let usual_usd = match all.requests - all.bill.unpriced_requests {
            0 => 1.0,
            priced => all.bill.priced_usd / priced as f64,
        };
        let measure = |it: &Ranked<'_>, measure| {
            let Conversation { tally, ended, .. } = it.conversation;
            let Bill { priced_usd, unpriced_requests } = tally.spending.bill;
            match measure {
                Measure::Trouble => it.trouble,
                Measure::Cost => priced_usd + unpriced_requests as f64 * usual_usd,
                Measure::Time => tally.worked_ms as f64,
                Measure::Failures => tally.failures as f64,
                Measure::Interrupts => tally.interrupts as f64,
                Measure::Corrections => it.corrections as f64,
                Measure::Recent => ended.map_or(f64::MIN, |at| at.as_millisecond() as f64),
            }
        };

        // Newest first, which settles ties.
        let counted = self.conversations.iter().rev().map(|conversation| {
            let redirects =
                conversation.human_turns().filter(|it| labels.says_yes(it)).count() as u64;
            let corrections = redirects + conversation.tally.refusals;
            Ranked { conversation, redirects, corrections, trouble: 0.0 }
        });
        let mut ranked: Vec<_> = counted.collect();
        use Measure::{Corrections, Cost, Failures, Interrupts, Time};
        for part in [Cost, Time, Failures, Interrupts, Corrections] {
            let highest =
                ranked.iter().map(|it| measure(it, part)).fold(f64::MIN_POSITIVE, f64::max);
            ranked.iter_mut().for_each(|it| it.trouble += measure(it, part) / highest);
        }
        ranked.sort_by(|a, b| measure(b, by).total_cmp(&measure(a, by)));
        ranked
    }
}
