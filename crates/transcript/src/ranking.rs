//! Puts the conversations that are most worth a look first.

use serde::Serialize;

use crate::{Conversation, Corpus, Labels};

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
    pub fn ranked(&self, by: Measure, redirects: &Labels) -> Vec<Ranked<'_>> {
        // Newest first, which settles ties.
        let counted = self.conversations.iter().rev().map(|conversation| {
            let redirects =
                conversation.human_turns().filter(|it| redirects.says_yes(it)).count() as u64;
            let corrections = redirects + conversation.tally.refusals;
            Ranked { conversation, redirects, corrections, trouble: 0.0 }
        });
        let mut ranked: Vec<_> = counted.collect();
        use Measure::{Corrections, Cost, Failures, Interrupts, Time};
        for part in [Cost, Time, Failures, Interrupts, Corrections] {
            let highest =
                ranked.iter().map(|it| it.measure(part)).fold(f64::MIN_POSITIVE, f64::max);
            ranked.iter_mut().for_each(|it| it.trouble += it.measure(part) / highest);
        }
        ranked.sort_by(|a, b| b.measure(by).total_cmp(&a.measure(by)));
        ranked
    }
}

impl Ranked<'_> {
    fn measure(&self, measure: Measure) -> f64 {
        let Conversation { tally, ended, .. } = self.conversation;
        match measure {
            Measure::Trouble => self.trouble,
            Measure::Cost => tally.spending.bill.priced_usd,
            Measure::Time => tally.worked_ms as f64,
            Measure::Failures => tally.failures as f64,
            Measure::Interrupts => tally.interrupts as f64,
            Measure::Corrections => self.corrections as f64,
            Measure::Recent => ended.map_or(f64::MIN, |at| at.as_millisecond() as f64),
        }
    }
}
