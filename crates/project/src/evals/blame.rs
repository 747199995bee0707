//! `eval blame`: tries one case on parts of the harness diff.

use std::collections::HashMap;
use std::collections::hash_map::Entry::Vacant;

use futures::future::join_all;
use tackroom_eval::Case;
use tackroom_eval::Meter;
use tackroom_eval::blame::{self, Blame, Blended, Diff, FileChange, Inquiry, MOST_HUNKS, Probe};
use tackroom_eval::ledger::{Ending, Purpose};
use tackroom_eval::sampling::{Arm, Ticket};
use tackroom_host::git::{Change, Entry, Graft, Mode};

use super::bench::Blend;
use super::{Audience, Bench, CaseOrder, Conductor};
use crate::{Error, Result, Runs};

/// The harness at the reference, and what the working tree has changed in it.
struct Mixer<'a> {
    bench: &'a Bench,
    changes: Vec<Change>,
    diff: Diff,
}

impl Runs {
    pub async fn blame(&self, order: &CaseOrder, audience: &Audience) -> Result<Blame> {
        let against =
            order.against.as_deref().ok_or_else(|| Error::invalid("give `--against REF`"))?;
        let (cases, bench) = &self.bench_for(order).await?;
        let mixer = Mixer::new(bench, against).await?;
        let meter = &Meter::new(order.max_cost_usd);
        let conductor = Conductor::here(self, bench, cases, meter, audience);
        let eval = conductor
            .improvise(Purpose::Blame { case: order.id.clone() }, order.most_trials)
            .await?;

        let (mut harnesses, mut made) = (HashMap::new(), 0);
        let try_all = async |blends: &[blame::Blend]| {
            for &blend in blends {
                if let Vacant(unmixed) = harnesses.entry(blend) {
                    unmixed.insert(mixer.mix(blend, &cases[0]).await);
                }
            }
            let probe = async |(blend, index)| {
                let ticket = Ticket { case: 0, arm: Arm::Candidate, index };
                let tried = match &harnesses[blend] {
                    Ok(Some(harness)) => conductor.one(&eval, ticket, Some(harness)).await,
                    Ok(None) => return Probe::Unloadable,
                    Err(error) => return Probe::Stopped(error.to_string()),
                };
                match tried.unwrap_or_else(|error| Err(error.to_string())) {
                    Ok(it) => Probe::Tried { verdict: it.verdict, run: it.run, reason: it.reason },
                    Err(why) => Probe::Stopped(why),
                }
            };
            let probes = join_all(blends.iter().zip(made..).map(probe)).await;
            made += blends.len() as u32;
            probes
        };
        let CaseOrder { most_trials, jobs, .. } = *order;
        let inquiry =
            Inquiry { case: &order.id, against, hunks: &mixer.diff.hunks, most_trials, jobs };
        let mut blame = inquiry.hold(try_all).await;
        blame.cost = meter.total();
        conductor.file_ending(&eval, &Ending::Blame(blame.clone().into())).await?;
        Ok(blame)
    }
}

impl<'a> Mixer<'a> {
    async fn new(bench: &'a Bench, against: &str) -> Result<Self> {
        let repository = bench.yard.nursery.repository();
        let [before, after] = [Arm::Reference, Arm::Candidate].map(|arm| &bench.arms[&arm].0.tree);
        let changes = repository.changes(before, after).await?;
        let read = async |entry: &Option<Entry>| {
            Result::<_>::Ok(repository.blobs(&Vec::from_iter(entry)).await?.pop())
        };
        let mut files = Vec::new();
        for Change { path, before, after } in &changes {
            let [was, is] = [before, after].map(|entry| entry.as_ref().map(|entry| entry.mode));
            files.push(FileChange {
                path: path.clone(),
                before: read(before).await?,
                after: read(after).await?,
                is_indivisible: was != is || !matches!(is, Some(Mode::File | Mode::Executable)),
            });
        }
        match Diff::new(files) {
            Some(diff) if diff.hunks.is_empty() => Err(Error::invalid(format!(
                "the harness is the same as at {against}, so there is nothing to blame"
            ))),
            Some(diff) => Ok(Self { bench, changes, diff }),
            None => Err(Error::invalid(format!(
                "more than {MOST_HUNKS} files of the harness differ from {against}: choose a nearer ref"
            ))),
        }
    }

    /// The reference with some hunks applied, unless the case cannot run on that.
    async fn mix(&self, blend: blame::Blend, case: &Case) -> Result<Option<Blend>> {
        let edit = |(change, file): (&Change, Blended)| {
            let graft = match (file, change.after.clone()) {
                (Blended::AsBefore, _) => return None,
                (_, None) => Graft::Remove,
                (Blended::AsAfter, Some(entry)) => Graft::Entry(entry),
                (Blended::Mixed(content), Some(entry)) => Graft::Content(entry.mode, content),
            };
            Some((change.path.clone(), graft))
        };
        let edits = self.changes.iter().zip(self.diff.apply(blend)).filter_map(edit).collect();
        let (reference, _) = &self.bench.arms[&Arm::Reference];
        let (name, commit) = (format!("blend-{blend:x}"), reference.harness.commit.clone());
        let version = self.bench.yard.version(&name, commit, &reference.tree, edits).await?;
        let project = self.bench.load(&version).ok();
        let project = project.filter(|it| case.flow(it.library(), case.checks.clone()).is_ok());
        Ok(project.map(|project| (version, project)))
    }
}
