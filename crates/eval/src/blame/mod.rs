//! Narrows a regression to the hunks of the harness diff that cause it.

mod hunks;
mod search;

use serde::{Deserialize, Serialize};
use tackroom_core::text::count;
use tackroom_core::{Cost, RunId, Verdict};

pub use hunks::{Blended, Diff, FileChange, Hunk};
pub use search::{Blend, MOST_HUNKS};
use search::{SURE, Search, Theory, members};

use crate::Tally;

/// After this many trials in a row that could not be judged, no other will be.
const ERRORS_TO_STOP: u32 = 8;
/// A hunk that is less likely than this is not worth naming.
const SUSPECT: f64 = 0.1;

/// What a trial of one blend came to.
#[derive(Clone, Debug)]
pub enum Probe {
    Tried {
        verdict: Verdict,
        run: Option<RunId>,
        reason: String,
    },
    /// The blend is no harness that loads, as when a hunk needs another. Nothing was spent.
    Unloadable,
    /// The search is to stop, for this reason.
    Stopped(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    Found,
    /// The case does about as well with the whole diff as without it.
    NoRegression,
    CannotTell,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blame {
    pub case: String,
    pub against: String,
    pub verdict: Conclusion,
    /// The verdict in a sentence.
    pub reason: String,
    /// How many hunks the diff has.
    pub hunks: usize,
    /// Empty unless they were found.
    pub culprits: Vec<Suspect>,
    /// Whether the culprits do harm only if all are applied.
    pub together: bool,
    /// Where the odds stood, if it cannot tell.
    pub suspects: Vec<Suspect>,
    /// The trials with and without the harm of the culprits.
    pub with: Tally,
    pub without: Tally,
    /// A trial that failed with the culprits.
    pub run: Option<RunId>,
    pub agent_runs: u32,
    #[serde(flatten, with = "crate::cost_in_report")]
    pub cost: Cost,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Suspect {
    #[serde(flatten)]
    pub hunk: Hunk,
    pub chance: f64,
}

/// A search for the hunks that make one case fail.
#[derive(Debug)]
pub struct Inquiry<'a> {
    pub case: &'a str,
    pub against: &'a str,
    /// At least one.
    pub hunks: &'a [Hunk],
    pub most_trials: u32,
    pub jobs: usize,
}

/// A trial that was judged.
struct Judged {
    blend: Blend,
    passed: bool,
    run: Option<RunId>,
}

impl Inquiry<'_> {
    /// `try_all` makes a trial of each blend, side by side. The cost is left for it to fill in.
    pub async fn hold(&self, mut try_all: impl AsyncFnMut(&[Blend]) -> Vec<Probe>) -> Blame {
        let (mut search, mut judged) = (Search::new(self.hunks.len()), Vec::new());
        let (mut runs, mut errors, mut unloadable, mut stopped) = (0, 0, 0, None);
        while search.leader().1 < SURE && stopped.is_none() {
            let blends = search.next(self.jobs.min((self.most_trials - runs) as usize));
            if blends.is_empty() || unloadable > self.most_trials {
                let spent =
                    format!("{} were not enough: raise `--trials`", count(runs as usize, "trial"));
                let stuck = "too few choices of the hunks make a harness that runs";
                stopped = Some(if runs == self.most_trials { spent } else { stuck.to_owned() });
                break;
            }
            for (&blend, probe) in blends.iter().zip(try_all(&blends).await) {
                runs += u32::from(matches!(probe, Probe::Tried { .. }));
                match probe {
                    Probe::Stopped(why) => stopped = Some(why),
                    Probe::Unloadable => {
                        search.avoid(blend);
                        unloadable += 1;
                    }
                    Probe::Tried { verdict: Verdict::Error, reason, .. } => {
                        errors += 1;
                        if errors >= ERRORS_TO_STOP {
                            stopped = Some(format!("its trials cannot be judged: {reason}"));
                        }
                    }
                    Probe::Tried { verdict, run, .. } => {
                        let passed = verdict == Verdict::Pass;
                        search.record(blend, passed);
                        judged.push(Judged { blend, passed, run });
                        errors = 0;
                    }
                }
            }
        }
        self.conclude(&search, &judged, runs, stopped)
    }

    fn conclude(
        &self,
        search: &Search,
        judged: &[Judged],
        agent_runs: u32,
        stopped: Option<String>,
    ) -> Blame {
        let ((theory, chance), suspicion) = (search.leader(), search.suspicion());
        let suspect =
            |hunk: usize| Suspect { hunk: self.hunks[hunk].clone(), chance: suspicion[hunk] };
        let tally = |is_harmed: bool| {
            let trials = judged.iter().filter(|it| theory.is_met_by(it.blend) == is_harmed);
            let passes = trials.clone().filter(|it| it.passed).count() as u32;
            Tally { trials: trials.count() as u32, passes, errors: 0 }
        };
        let of = self.hunks.len();
        let (verdict, reason, culprits) = match theory {
            _ if chance < SURE => (Conclusion::CannotTell, stopped.unwrap_or_default(), 0),
            Theory::Each(set) if set.count_ones() == 1 => {
                (Conclusion::Found, format!("1 hunk of {of} makes the case fail"), set)
            }
            Theory::Each(set) => {
                let reason = format!("{} hunks of {of} each make the case fail", set.count_ones());
                (Conclusion::Found, reason, set)
            }
            Theory::Together(set) => {
                let reason =
                    format!("{} hunks of {of} make the case fail together", set.count_ones());
                (Conclusion::Found, reason, set)
            }
            Theory::Nothing { .. } => {
                let Tally { passes, trials, .. } = tally(false);
                let reason = match passes {
                    0 => format!("the case failed all {trials} trials, at {} too", self.against),
                    _ => format!(
                        "the case passed {passes} of {trials} trials, about as often with the diff as without"
                    ),
                };
                (Conclusion::NoRegression, reason, 0)
            }
            Theory::Spread => {
                (Conclusion::CannotTell, "the drop is spread over many hunks".to_owned(), 0)
            }
        };
        let is_suspect =
            |hunk: &usize| verdict == Conclusion::CannotTell && suspicion[*hunk] >= SUSPECT;
        let mut suspects: Vec<_> = (0..of).filter(is_suspect).map(suspect).collect();
        suspects.sort_by(|a, b| b.chance.total_cmp(&a.chance));
        let is_found = verdict == Conclusion::Found;
        let harmed =
            judged.iter().filter(|it| is_found && !it.passed && theory.is_met_by(it.blend));
        Blame {
            case: self.case.to_owned(),
            against: self.against.to_owned(),
            verdict,
            reason,
            hunks: of,
            culprits: members(culprits).map(suspect).collect(),
            together: is_found && matches!(theory, Theory::Together(_)),
            suspects,
            with: if is_found { tally(true) } else { Tally::default() },
            without: if is_found { tally(false) } else { Tally::default() },
            run: harmed.min_by_key(|it| it.blend.count_ones()).and_then(|it| it.run.clone()),
            agent_runs,
            cost: Cost::ZERO,
        }
    }
}
