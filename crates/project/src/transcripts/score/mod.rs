//! `transcripts score`: how well a pattern or a hook would have caught what the labels mark.

mod held_out;
mod verdict;

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Serialize;
use tackroom_core::{Diagnostic, Redactor, text};
use tackroom_eval::sampling::Interval;
use tackroom_transcript::{Conversation, Corpus, Families, Label, Labeller, Labels, Turn};

use super::alternatives::{median, tokens};
use super::rate::share;
use super::trigger::Firing;
use super::{Alternatives, Asking, Classifier, Primer, Progress, Trigger, families};
use crate::{Machine, Result};
pub use verdict::Standing;

const EXAMPLE_BYTES: usize = 600;

#[derive(Debug)]
pub struct ScoreOrder {
    pub trigger: Trigger,
    /// The transcripts that the trigger was written from: paths, or ids of sessions.
    pub derived_from: Vec<PathBuf>,
    pub families: Option<PathBuf>,
    pub min_recall: Option<f64>,
    pub min_precision: Option<f64>,
    /// How many misses and false alarms to give.
    pub examples: usize,
    /// A file with the primer to compare with, in place of the project's.
    pub primer: Option<PathBuf>,
    /// On how many turns to time the model as a classifier.
    pub time_model: Option<usize>,
    pub asking: Asking,
}

#[derive(Debug, Serialize)]
pub struct Score {
    pub verdict: Standing,
    pub reason: String,
    /// Those with human turns, less those set aside.
    pub conversations: usize,
    pub labelled_conversations: usize,
    #[serde(flatten)]
    pub counts: Counts,
    pub labelled_by_person: usize,
    pub labelled_by_model: usize,
    pub set_aside: SetAside,
    pub patterns: Vec<PatternScore>,
    pub hook: Option<HookScore>,
    pub families: Vec<Coverage>,
    pub misses: Vec<Example>,
    pub false_alarms: Vec<Example>,
    pub alternatives: Alternatives,
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

/// A share is absent where nothing could have been counted in it.
#[derive(Debug, Serialize)]
pub struct Counts {
    pub turns: usize,
    pub fires: usize,
    pub labelled: usize,
    pub positives: usize,
    pub true_positives: usize,
    pub false_positives: usize,
    pub fire_rate: Option<f64>,
    pub recall: Option<f64>,
    pub precision: Option<f64>,
    pub fire_rate_interval: Option<Interval>,
    pub recall_interval: Option<Interval>,
    pub precision_interval: Option<Interval>,
}

#[derive(Debug, Serialize)]
pub struct SetAside {
    pub conversations: usize,
    pub turns: usize,
    pub fires: usize,
}

#[derive(Debug, Serialize)]
pub struct PatternScore {
    pub pattern: String,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Debug, Serialize)]
pub struct HookScore {
    /// Turns on which it crashed or timed out. They are in no other figure.
    pub failed: usize,
    pub first_failure: Option<String>,
    pub median_ms: Option<u64>,
    /// Of the context that it added.
    pub tokens: usize,
}

#[derive(Debug, Serialize)]
pub struct Coverage {
    pub family: String,
    pub positives: usize,
    pub caught: usize,
    pub recall: Option<Interval>,
}

#[derive(Debug, Serialize)]
pub struct Example {
    pub file: PathBuf,
    pub line: u64,
    pub text: String,
}

/// A turn, what the trigger did on it, and what it should have done.
struct Shot<'a> {
    conversation: &'a Conversation,
    turn: &'a Turn,
    firing: Firing,
    label: Option<&'a Label>,
}

pub async fn score(
    machine: &Machine,
    corpus: &Corpus,
    labels: &Labels,
    order: &ScoreOrder,
    progress: Progress<'_>,
) -> Result<Score> {
    let (kept, origins) = held_out::split(machine, corpus, &order.derived_from)?;
    let primer = Primer::over(machine, &kept, order.primer.as_deref()).await?;
    let file = families::path(machine, order.families.as_deref(), labels);
    let families = (order.families.is_some() || file.exists()).then(|| Families::read(&file));
    let families = families.transpose()?.unwrap_or_default();

    let all =
        kept.iter().chain(&origins).flat_map(|it| it.human_turns().map(move |turn| (*it, turn)));
    let turns: Vec<_> = all.collect();
    let (patterns, firings) =
        order.trigger.pull(machine, &turns, &order.asking.interrupt, progress).await?;
    let shot = |((conversation, turn), firing)| Shot {
        conversation,
        turn,
        firing,
        label: labels.get(turn),
    };
    let mut shots: Vec<_> = turns.into_iter().zip(firings).map(shot).collect();
    let aside = shots.split_off(kept.iter().map(|it| it.human_turns().count()).sum());
    let hook = matches!(order.trigger, Trigger::Hook { .. }).then(|| HookScore::of(&shots));
    shots.retain(|shot| shot.firing.failure.is_none());

    let sample: Vec<_> = shots.iter().map(|shot| shot.turn).collect();
    let classifier = Classifier::timed(machine, &sample, labels, order, progress).await?;
    let labelled = || shots.iter().filter(|shot| shot.label.is_some());
    let by = |labeller| {
        shots.iter().filter_map(|it| it.label).filter(|it| it.labeller == labeller).count()
    };
    let redactor = Redactor::new(machine.host.secrets());
    let wrong = |answer| {
        let wrong =
            shots.iter().filter(|it| it.answer() == Some(answer) && it.firing.fired != answer);
        wrong.take(order.examples).map(|shot| shot.example(&redactor)).collect()
    };
    let by_pattern = |(place, pattern)| PatternScore {
        pattern,
        counts: Counts::of(&shots, |firing| firing.patterns.contains(&place)),
    };
    let mut score = Score {
        verdict: Standing::Measured,
        reason: String::new(),
        conversations: kept.len(),
        labelled_conversations: HashSet::<_>::from_iter(labelled().map(|it| &it.conversation.id))
            .len(),
        counts: Counts::of(&shots, |firing| firing.fired),
        labelled_by_person: by(Labeller::Person),
        labelled_by_model: by(Labeller::Model),
        set_aside: SetAside {
            conversations: origins.len(),
            turns: aside.len(),
            fires: aside.iter().filter(|shot| shot.firing.fired).count(),
        },
        patterns: patterns.into_iter().enumerate().map(by_pattern).collect(),
        hook,
        families: coverage(&shots, &families),
        misses: wrong(true),
        false_alarms: wrong(false),
        alternatives: Alternatives { primer, classifier },
        warnings: Vec::new(),
    };
    (score.verdict, score.reason) = verdict::of(&score, order);
    if score.counts.labelled == 0 && labels.all().next().is_some() {
        let stray = format!("no label in {} is of a turn that was scored", labels.file().display());
        let help = "a label's `file` is relative to the labels file, and its `line` counts from 1";
        score.warnings.push(Diagnostic::new(stray).help(help).as_warning());
    }
    Ok(score)
}

impl Shot<'_> {
    fn answer(&self) -> Option<bool> {
        self.label.map(|label| label.answer)
    }

    /// A gate's output ends up in the logs of CI.
    fn example(&self, redactor: &Redactor) -> Example {
        let Turn { file, line, text, .. } = self.turn;
        Example {
            file: file.clone(),
            line: *line,
            text: text::clip(&redactor.text(text), EXAMPLE_BYTES).into(),
        }
    }
}

impl Counts {
    fn of(shots: &[Shot<'_>], fires: impl Fn(&Firing) -> bool) -> Self {
        let labelled = |answer| shots.iter().filter(move |shot| shot.answer() == Some(answer));
        let [true_positives, false_positives] =
            [true, false].map(|answer| labelled(answer).filter(|it| fires(&it.firing)).count());
        let (turns, positives) = (shots.len(), labelled(true).count());
        let fires = shots.iter().filter(|shot| fires(&shot.firing)).count();
        let intervals @ [fire_rate_interval, recall_interval, precision_interval] = [
            share(fires, turns),
            share(true_positives, positives),
            share(true_positives, true_positives + false_positives),
        ];
        let [fire_rate, recall, precision] = intervals.map(|it| it.map(|it| it.estimate));
        Self {
            turns,
            fires,
            labelled: positives + labelled(false).count(),
            positives,
            true_positives,
            false_positives,
            fire_rate,
            recall,
            precision,
            fire_rate_interval,
            recall_interval,
            precision_interval,
        }
    }
}

impl HookScore {
    fn of(shots: &[Shot<'_>]) -> Self {
        let firings = shots.iter().map(|shot| &shot.firing);
        let mut failures = firings.clone().filter_map(|firing| firing.failure.as_ref());
        Self {
            failed: failures.clone().count(),
            first_failure: failures.next().cloned(),
            median_ms: median(
                firings.clone().filter_map(|it| Some(it.took?.as_millis() as u64)).collect(),
            ),
            tokens: firings.map(|firing| tokens(firing.added_bytes)).sum(),
        }
    }
}

/// Redirects that were labelled since the sorting make a row of their own.
fn coverage(shots: &[Shot<'_>], families: &Families) -> Vec<Coverage> {
    let redirects = shots.iter().filter(|shot| shot.answer() == Some(true));
    let placed: Vec<_> = redirects.map(|it| (families.of(it.turn), it.firing.fired)).collect();
    let rows = families.all().iter().map(Some).chain([None]).map(|family| {
        let own = placed.iter().filter(|(its, _)| *its == family);
        let (positives, caught) = (own.clone().count(), own.filter(|(_, fired)| *fired).count());
        let family = family.map_or("not sorted yet", |family| &family.name).to_owned();
        Coverage { family, positives, caught, recall: share(caught, positives) }
    });
    rows.filter(|row| row.positives > 0 && !families.all().is_empty()).collect()
}
