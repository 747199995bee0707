//! A bench as it travels: packed from a checkout, and set up again on a worker.
//!
//! Harnesses and starting files go as the very trees that the bench made of them. Only the suites'
//! folders go as files, since cases are read from there, and so are their scripts and tapes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tackroom_core::{
    Activity, CommitId, Cost, Diagnostic, Event, EventKind, Globs, RunId, Source, TreeId, Verdict,
};
use tackroom_eval::sampling::{Arm, Ticket};
use tackroom_eval::{Case, Meter, Suite, Trial};
use tackroom_flow::State;
use tackroom_host::git::{Depot, Repository};
use tackroom_store::Ending;
use tackroom_tape::Tape;
use tokio_util::sync::CancellationToken;

use super::bench::{Bench, Footing};
use super::making::{Made, Playing, Request, row};
use super::seeds::Ground;
use crate::cluster::{Cargo, Cluster};
use crate::config::FOLDER;
use crate::trees::extract;
use crate::{Error, Result, Runs};

/// What is in an eval's parcel.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) url: String,
    checkout: PathBuf,
    agent: Option<String>,
    harness_globs: Vec<String>,
    arms: BTreeMap<Arm, (CommitId, TreeId)>,
    /// The suites' folders, at their paths in the repository.
    files: TreeId,
    suites: Vec<PathBuf>,
    /// Fixtures and patches. A case must find each, though the grounds have what they hold.
    sources: BTreeSet<PathBuf>,
    grounds: Vec<Ground>,
    /// In the order that tickets count them in, each with the number of its ground.
    cases: Vec<(String, usize)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TrialTask {
    pub(crate) parcel: CommitId,
    pub(super) ticket: Ticket,
    pub(super) playing: Playing,
    pub(super) wants_tape: bool,
    pub(crate) cap_usd: Option<f64>,
}

/// A [`Made`] on its way back.
#[derive(Serialize, Deserialize)]
pub(super) struct Shipped {
    trial: Trial,
    trace: Option<Vec<Event>>,
    tape: Option<Result<String, String>>,
}

impl Bench {
    /// The URL that workers fetch from, if they can make trials of `cases` as this bench would.
    pub(super) async fn clear_for(
        &self,
        runs: &Runs,
        cluster: &Cluster,
        cases: &[Case],
    ) -> Result<String> {
        if let Some(case) = cases.iter().find(|case| case.suite.path.is_absolute()) {
            let path = case.suite.path.display();
            let error = format!("this cannot go to a cluster: {path} is outside the repository");
            return Err(Diagnostic::new(error).help("move the suite into it").into());
        }
        let of_the_project = cases.iter().filter(|case| case.stage.is_the_project());
        let trees = of_the_project.flat_map(|case| self.ground(case).trees().cloned());
        let cargo = Cargo {
            checkout: &self.yard.checkout,
            project: &self.arms[&Arm::Candidate].1,
            files: (self.yard.checkout.root(), self.read_from_disk(cases).await?),
            trees: (self.yard.nursery.repository(), &Vec::from_iter(BTreeSet::from_iter(trees))),
            is_a_run: false,
        };
        runs.clear_for(cluster, cargo).await
    }

    /// Every file of the checkout whose content goes, as a file or in a tree.
    async fn read_from_disk(&self, cases: &[Case]) -> Result<Vec<PathBuf>> {
        let (root, nursery) = (self.yard.checkout.root(), self.yard.nursery.repository());
        let mut files = self.files_for(cases).await?;
        let harness = nursery.entries(&self.arms[&Arm::Candidate].0.tree).await?;
        files.extend(harness.into_iter().map(|entry| entry.path));
        for stage in HashSet::<_>::from_iter(cases.iter().map(|case| &case.stage)) {
            let mut sources = Vec::from_iter(stage.sources().cloned());
            for fixture in &stage.files {
                let below = |(path, _): (PathBuf, _)| {
                    Some(fixture.from.join(path.strip_prefix(&fixture.path).ok()?))
                };
                sources.extend(self.yard.fixture(fixture).await?.into_iter().filter_map(below));
            }
            files.extend(sources.iter().filter_map(|it| Some(it.strip_prefix(root).ok()?.into())));
        }
        Ok(files)
    }

    /// What goes as files: the suites, their tapes, and what git sees beside them and in `.tackroom/`.
    async fn files_for(&self, cases: &[Case]) -> Result<Vec<PathBuf>> {
        let (root, seen) = (self.yard.checkout.root(), self.yard.checkout.checkout_files().await?);
        let folders = cases.iter().filter_map(|case| case.suite.path.parent());
        let folders = BTreeSet::from_iter(folders.chain([Path::new(FOLDER)]));
        // A link may lead to a file that is not meant to leave the machine.
        let stays_in_sight = |path: &&PathBuf| {
            let real = root.join(path).canonicalize().unwrap_or_default();
            real.strip_prefix(root).is_ok_and(|it| seen.binary_search(&it.to_owned()).is_ok())
        };
        let beside = seen.iter().filter(|path| folders.iter().any(|it| path.starts_with(it)));
        let named = cases.iter().flat_map(|case| [case.suite.path.clone(), case.tape_file()]);
        let all = BTreeSet::from_iter(beside.filter(stays_in_sight).cloned().chain(named));
        Ok(all.into_iter().filter(|path| root.join(path).is_file()).collect())
    }

    /// Puts all that trials of `cases` need into `depot`, as the commit that it gives.
    pub(super) async fn pack(
        &self,
        cases: &[Case],
        url: &str,
        depot: &Depot,
    ) -> Result<(Manifest, CommitId)> {
        let (root, nursery) = (self.yard.checkout.root(), self.yard.nursery.repository());
        let suites: BTreeMap<_, _> = cases.iter().map(|it| (&it.suite.path, &it.suite)).collect();
        let files = nursery.store_files(root, self.files_for(cases).await?, &self.yard.dir).await?;

        // A worker reads each suite whole, with the cases that were not chosen.
        let (suites, tests) = (
            Vec::from_iter(suites.into_values().cloned()),
            &self.arms[&Arm::Candidate].1.rig.tests,
        );
        let all = Suite::cases(&suites, tests)?;
        let sources = all.iter().flat_map(|case| case.stage.sources());
        let sources = sources.filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned()));

        let (mut numbers, mut grounds) = (HashMap::new(), Vec::new());
        let mut number = |case: &Case| {
            *numbers.entry(case.stage.clone()).or_insert_with(|| {
                grounds.push(self.ground(case).clone());
                grounds.len() - 1
            })
        };
        let cases = cases.iter().map(|case| (case.id.clone(), number(case))).collect();
        let arms = self
            .arms
            .iter()
            .map(|(arm, (it, _))| (*arm, (it.harness.commit.clone(), it.tree.clone())));
        let manifest = Manifest {
            url: url.to_owned(),
            checkout: root.to_owned(),
            agent: self.agent.clone(),
            harness_globs: self.yard.globs.patterns().map(str::to_owned).collect(),
            arms: arms.collect(),
            files,
            suites: suites.iter().map(|suite| suite.path.clone()).collect(),
            sources: sources.collect(),
            grounds,
            cases,
        };

        let harnesses = manifest.arms.values().map(|(_, tree)| tree);
        let trees = manifest.grounds.iter().flat_map(Ground::trees).chain(harnesses);
        let trees = Vec::from_iter(BTreeSet::from_iter(trees.chain([&manifest.files]).cloned()));
        // With HEAD for a parent, only what differs from it is sent.
        let head = Vec::from_iter(self.yard.checkout.head().await.ok());
        let parcel = depot.put("parcel", nursery, (&trees, &head)).await?;
        Ok((manifest, parcel))
    }
}

/// An eval's bench on a worker.
#[derive(Debug)]
pub(crate) struct Unpacked {
    bench: Bench,
    cases: Vec<Case>,
}

impl Unpacked {
    /// `mirror` has the parcel.
    pub(crate) async fn new(runs: &Runs, mirror: Repository, manifest: Manifest) -> Result<Self> {
        let globs = Globs::new(&manifest.harness_globs)?;
        let footing = Footing::lay(&runs.machine, &runs.home, mirror, globs).await?;
        let (yard, mut versions) = (&footing.yard, BTreeMap::new());
        for (arm, (commit, tree)) in manifest.arms {
            versions
                .insert(arm, yard.version(&format!("{arm:?}"), commit, &tree, Vec::new()).await?);
        }
        let (root, nursery) = (yard.dir.join("suites"), yard.nursery.repository());
        extract(nursery, &nursery.entries(&manifest.files).await?, &root).await?;
        for source in manifest.sources.iter().map(|path| root.join(path)).filter(|it| !it.exists())
        {
            std::fs::create_dir_all(&source).map_err(Error::writing(&source))?;
        }

        let candidate =
            versions.remove(&Arm::Candidate).ok_or_else(|| differs("it has no harness"))?;
        let mut bench = footing.bench(candidate, manifest.agent.as_deref(), HashMap::new())?;
        bench.checkout = manifest.checkout;
        for (arm, version) in versions {
            let project = bench.load(&version)?;
            bench.arms.insert(arm, (version, project));
        }

        let suite = |path: PathBuf| Arc::new(Suite::at(&root, &root.join(path)));
        let suites = Vec::from_iter(manifest.suites.into_iter().map(suite));
        let all = Suite::cases(&suites, &bench.arms[&Arm::Candidate].1.rig.tests)?;
        let mut all: HashMap<_, _> = all.into_iter().map(|case| (case.id.clone(), case)).collect();
        let mut cases = Vec::new();
        for (id, ground) in manifest.cases {
            let found = all.remove(&id).zip(manifest.grounds.get(ground));
            let (mut case, ground) =
                found.ok_or_else(|| differs(&format!("it has no case `{id}`")))?;
            if manifest.agent.is_some() {
                case.forget_agent();
            }
            bench
                .grounds
                .entry(case.stage.clone())
                .or_insert_with(|| (ground.clone(), Default::default()));
            cases.push(case);
        }
        Ok(Self { bench, cases })
    }

    /// The job's ending, and a line on it for the log of `worker`.
    pub(crate) async fn make(
        &self,
        &TrialTask { ticket, playing, wants_tape, .. }: &TrialTask,
        worker: &str,
        (meter, pay): (&Meter, impl Fn(Cost) + Send + Sync + 'static),
        stop: &CancellationToken,
    ) -> Result<(Ending, String)> {
        let case = self.cases.get(ticket.case).ok_or_else(|| differs("it has too few cases"))?;
        let request = Request { case, ticket, blend: None, playing, meter };
        let Some(made) = self.bench.make(request, pay, |_| wants_tape, stop).await else {
            return Ok((Ending::default(), format!("a trial of `{}` was stopped", case.id)));
        };
        let verdict = made.trial.verdict;
        let outcome = Some(json!(Shipped::new(made, worker)).to_string());
        let ending = Ending { outcome, is_final: verdict != Verdict::Error };
        Ok((ending, format!("a trial of `{}`: {verdict}", case.id)))
    }
}

impl Shipped {
    fn new(Made { mut trial, row, tape }: Made, worker: &str) -> Self {
        let text = format!("on worker {worker}");
        if trial.verdict == Verdict::Error && !trial.stale {
            trial.reason = format!("{} ({text})", trial.reason);
        }
        let mut trace = row.map(|row| row.trace);
        if let Some(trace) = trace.as_mut().filter(|trace| !trace.is_empty()) {
            let kind = EventKind::Agent(Activity::Notice { text });
            trace.insert(1, Event { kind, ..trace[0].clone() });
        }
        Self { trial, trace, tape: tape.map(|tape| tape.map(|tape| tape.to_string())) }
    }

    pub(super) fn read(json: &str) -> Result<Made> {
        let unreadable = |why| Error::Unusable(format!("a worker's trial cannot be read: {why}"));
        let Self { trial, trace, tape } = serde_json::from_str(json).map_err(unreadable)?;
        let row = match trace {
            Some(trace) => row(&trial, &State::of(&RunId::new(&trial.case), &trace)?, trace),
            None => None,
        };
        let parse =
            |text: String| Tape::parse(&Source::new("the tape", &text)).map_err(|why| why.message);
        Ok(Made { trial, row, tape: tape.map(|tape| tape.and_then(parse)) })
    }
}

fn differs(how: &str) -> Error {
    Error::Unusable(format!("the eval's files changed while they were sent: {how}"))
}
