//! What the two other ways to steer an agent would cost: a primer on every prompt, or a classifier.

use std::path::Path;

use serde::Serialize;
use tackroom_core::Source;
use tackroom_transcript::{Conversation, Label, Labels, Turn};

use super::adviser::{Adviser, settings};
use super::label::classify;
use super::{Progress, ScoreOrder};
use crate::{Error, Machine, Result};

const BYTES_PER_TOKEN: usize = 4;
/// A primer of about ten lines, for a project that has none yet.
const ASSUMED_PRIMER_TOKENS: usize = 200;

#[derive(Debug, Serialize)]
pub struct Alternatives {
    pub primer: Primer,
    /// Unknown until a model has labelled turns, or has been timed.
    pub classifier: Option<Classifier>,
}

/// It reaches every turn, so its recall is 1.
#[derive(Debug, Serialize)]
pub struct Primer {
    /// `file`, `project` or `assumed`.
    pub source: &'static str,
    pub tokens_per_turn: usize,
    pub tokens: usize,
    /// Against the input of these conversations that did not come from a cache.
    pub share_of_fresh_input: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Classifier {
    pub model: Option<String>,
    pub calls: usize,
    pub median_ms: u64,
    pub cost_usd_per_turn: Option<f64>,
}

pub(super) fn tokens(bytes: usize) -> usize {
    bytes.div_ceil(BYTES_PER_TOKEN)
}

pub(super) fn median(mut values: Vec<u64>) -> Option<u64> {
    values.sort_unstable();
    values.get(values.len() / 2).copied()
}

impl Primer {
    pub(super) async fn over(
        machine: &Machine,
        conversations: &[&Conversation],
        file: Option<&Path>,
    ) -> Result<Self> {
        let (source, text) = match file {
            Some(file) => ("file", Some(Source::read(&machine.dir, file)?.text().to_owned())),
            None => (
                "project",
                settings(machine).await?.map(|(_, it)| it.hooks.primer()).transpose()?.flatten(),
            ),
        };
        let (source, tokens_per_turn) = text
            .map_or(("assumed", ASSUMED_PRIMER_TOKENS), |text| (source, tokens(text.trim().len())));
        let tokens = tokens_per_turn
            * conversations.iter().map(|it| it.human_turns().count()).sum::<usize>();
        let usages = conversations.iter().map(|it| it.tally.spending.usage);
        let fresh: u64 = usages.map(|usage| usage.input + usage.cache_write).sum();
        let share_of_fresh_input = (fresh > 0).then(|| tokens as f64 / fresh as f64);
        Ok(Self { source, tokens_per_turn, tokens, share_of_fresh_input })
    }
}

impl Classifier {
    /// From calls made now if the order asks for them, and else from those that made the labels.
    pub(super) async fn timed(
        machine: &Machine,
        turns: &[&Turn],
        labels: &Labels,
        order: &ScoreOrder,
        progress: Progress<'_>,
    ) -> Result<Option<Self>> {
        let Some(calls) = order.time_model.map(|calls| calls.min(turns.len())).filter(|it| *it > 0)
        else {
            return Ok(Self::of(labels.all()));
        };
        let adviser = Adviser::call(machine, &order.asking).await?;
        let mut timed = Vec::new();
        for turn in turns.iter().step_by(turns.len() / calls).take(calls) {
            progress(timed.len(), calls);
            timed.push(classify(&adviser, labels.question(), turn).await.map_err(String::from));
            if timed.last().is_some_and(Result::is_err) {
                break;
            }
        }
        adviser.dismiss().await;
        let timed = timed.into_iter().collect::<Result<Vec<_>, _>>();
        Ok(Self::of(
            &timed
                .map_err(|why| Error::Unusable(format!("the model could not be timed: {why}")))?,
        ))
    }

    /// Of the model that answered last.
    fn of<'a>(labels: impl IntoIterator<Item = &'a Label>) -> Option<Self> {
        let mut own: Vec<_> = labels.into_iter().filter(|it| it.latency_ms.is_some()).collect();
        let model = own.last()?.model.clone();
        own.retain(|label| label.model == model);
        let cost = own.iter().map(|label| label.cost_usd).sum::<Option<f64>>();
        Some(Self {
            model,
            calls: own.len(),
            median_ms: median(own.iter().filter_map(|label| label.latency_ms).collect())?,
            cost_usd_per_turn: cost.map(|cost| cost / own.len() as f64),
        })
    }
}
