//! Everything that trials of some cases need, made ready once, and the making of one trial.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use futures::future::OptionFuture;
use tackroom_chat::Contracts;
use tackroom_chat::scenario::Scenario;
use tackroom_check::Check;
use tackroom_core::{Diagnostics, Digest, Event, Globs, Redactor, RunId, Start, Work};
use tackroom_eval::sampling::Arm;
use tackroom_eval::{Case, Stage};
use tackroom_flow::{Flow, Folders, Library, Observer, Recorder, Rig, TrialRun};
use tackroom_host::git::{Nursery, Plot, Repository, Seed};
use tackroom_host::{Host, Lock, Shell, Site};
use tackroom_tape::{Gateway, Recording, Source};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::scenario::Rehearsal;
use super::seeds::Ground;
use super::version::{Version, Yard};
use crate::chat::Chat;
use crate::launch::title;
use crate::tapes::open_gateway;
use crate::{Error, Home, Machine, Project, Result};

#[derive(Debug)]
pub(crate) struct Bench {
    pub(super) yard: Yard,
    pub(super) arms: BTreeMap<Arm, (Version, Arc<Project>)>,
    pub(super) grounds: Grounds,
    /// The one that trials are listed under, which on a worker is not the yard's.
    pub(super) checkout: PathBuf,
    /// Takes the place of the default agent.
    pub(super) agent: Option<String>,
    machine: Machine,
    pub(super) id: RunId,
    begun: AtomicU32,
    state: PathBuf,
    host: Host,
    pub(super) redactor: Redactor,
    shell: Shell,
    _lock: Lock,
}

/// Each with the commit that it makes with either arm, once a trial has needed that.
type Grounds = HashMap<Stage, (Ground, [OnceCell<Seed>; 2])>;

/// A yard that is locked, and waits for its harness.
pub(super) struct Footing<'a> {
    pub(super) yard: Yard,
    machine: &'a Machine,
    home: &'a Home,
    id: RunId,
    lock: Lock,
}

impl<'a> Footing<'a> {
    pub(super) async fn lay(
        machine: &'a Machine,
        home: &'a Home,
        checkout: Repository,
        globs: Globs,
    ) -> Result<Self> {
        let id = (machine.new_id)();
        let (dir, lock) = home.yard(&id).await?;
        let checkout = checkout.with_host(&machine.host.clone().holding(&lock));
        let nursery = Nursery::open(&checkout, &dir.join("nursery")).await?;
        Ok(Self { yard: Yard { checkout, nursery, dir, globs }, machine, home, id, lock })
    }

    pub(super) fn bench(
        self,
        candidate: Version,
        agent: Option<&str>,
        grounds: Grounds,
    ) -> Result<Bench> {
        let Self { yard, machine, home, id, lock } = self;
        let frozen = Project::load(&candidate.root, machine.host.environment(), agent)?;
        let host = machine.host.clone().withholding(frozen.models.key_variables()).holding(&lock);
        let (state, scratch) = (home.path().to_owned(), yard.dir.join("scratch"));
        let site = Site {
            workspace: &scratch,
            checkout: yard.checkout.root(),
            state: &state,
            scratch: &scratch,
            sandbox: &frozen.rig.sandbox,
        };
        let shell = Shell::new(&host, site).map_err(|error| Error::Unusable(error.to_string()))?;
        Ok(Bench {
            arms: BTreeMap::from([(Arm::Candidate, (candidate, frozen.into()))]),
            checkout: yard.checkout.root().to_owned(),
            yard,
            grounds,
            agent: agent.map(str::to_owned),
            machine: machine.clone(),
            id,
            begun: AtomicU32::new(0),
            state,
            redactor: Redactor::new(host.secrets()),
            host,
            shell,
            _lock: lock,
        })
    }
}

/// One trial to make.
#[derive(Clone)]
pub(crate) struct Order<'a> {
    pub(crate) case: &'a Case,
    pub(crate) arm: Arm,
    /// A harness that is neither arm's.
    pub(super) blend: Option<&'a Blend>,
    pub(crate) checks: Vec<Check>,
    pub(crate) effort: Effort,
    pub(crate) observer: Observer,
    pub(crate) interrupt: &'a CancellationToken,
}

impl<'a> Order<'a> {
    /// A trial of today's harness that nobody meters.
    pub(super) fn unwatched(case: &'a Case, interrupt: &'a CancellationToken) -> Self {
        let (checks, observer) = (case.checks.clone(), Arc::new(|_: &_, _: &_| {}));
        Self {
            case,
            arm: Arm::Candidate,
            blend: None,
            checks,
            effort: Effort::Real,
            observer,
            interrupt,
        }
    }
}

pub(super) type Blend = (Version, Arc<Project>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effort {
    /// The project's agents do their work.
    Real,
    /// No agent does anything, and nothing is spent.
    Idle,
    /// The same, and `setup` is left out too.
    IdleAndBare,
}

impl Bench {
    /// `project` is the working tree's. Each case's digest comes to cover its fixtures.
    pub(crate) async fn new(
        machine: &Machine,
        home: &Home,
        checkout: Repository,
        project: &Project,
        agent: Option<&str>,
        cases: &mut [Case],
    ) -> Result<Self> {
        let footing = Footing::lay(machine, home, checkout, project.harness.clone()).await?;
        let yard = &footing.yard;

        let mut suites: Vec<_> = cases.iter().map(|case| case.suite.clone()).collect();
        suites.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let suites: Vec<_> = suites.iter().map(|suite| suite.path.as_path()).collect();
        let mut grounds = HashMap::new();
        for case in cases.iter_mut() {
            if !grounds.contains_key(&case.stage) {
                let ground = yard
                    .ground(&case.stage, &suites)
                    .await
                    .map_err(|error| error.at(&case.span))?;
                grounds.insert(case.stage.clone(), (ground, Default::default()));
            }
            case.digest = Digest::default()
                .part(&case.text_digest)
                .part(&grounds[&case.stage].0.digest)
                .finish()[..16]
                .to_owned();
        }

        let candidate = yard.candidate().await?;
        footing.bench(candidate, agent, grounds)
    }

    pub(super) fn ground(&self, case: &Case) -> &Ground {
        &self.grounds[&case.stage].0
    }

    /// Adds the harness at `revision` as the reference arm.
    pub(super) async fn add_reference(&mut self, revision: &str) -> Result<()> {
        let commit = self.yard.checkout.resolve(revision).await.map_err(Error::invalid)?;
        let version = self.yard.reference(commit, &self.arms[&Arm::Candidate].0).await?;
        let project = self.load(&version).map_err(|mistakes| {
            Error::invalid(format!("the harness at {revision} cannot be loaded: {mistakes}"))
        })?;
        self.arms.insert(Arm::Reference, (version, project));
        Ok(())
    }

    pub(super) fn load(&self, version: &Version) -> Result<Arc<Project>, Diagnostics> {
        Project::load(&version.root, self.host.environment(), self.agent.as_deref()).map(Arc::new)
    }

    /// Finds the mistakes that show only when a case meets the harness, such as a missing flow.
    pub(crate) fn check(&self, cases: &[Case]) -> Result<(), Diagnostics> {
        let (mut found, project) = (Diagnostics::default(), &self.arms[&Arm::Candidate].1);
        for case in cases {
            found.take(case.flow(project.library(), case.checks.clone()));
        }
        let mut scenarios = cases.iter().filter_map(Case::scenario).peekable();
        if scenarios.peek().is_some() {
            let contracts = self.contracts()?;
            for scenario in scenarios {
                found.take(scenario.check(&contracts));
            }
        }
        found.or(())
    }

    /// The working tree's use cases.
    pub(super) fn contracts(&self) -> Result<Arc<Contracts>, Diagnostics> {
        Ok(Chat::load(&self.arms[&Arm::Candidate].1, &self.machine)?.contracts)
    }

    /// Under a cap on cost, no trial may start unless every agent's cost can be known.
    pub(crate) fn check_prices(&self, cases: &[Case]) -> Result<()> {
        for (case, (_, project)) in
            cases.iter().flat_map(|case| self.arms.values().map(move |arm| (case, arm)))
        {
            // A case that cannot run says so in its trial.
            let Ok(flow) = case.flow(project.library(), case.checks.clone()) else { continue };
            let agents: Vec<_> = match case.scenario() {
                Some(_) => vec![&project.rig.grader],
                None => flow.agents(&project.rig).collect(),
            };
            for agent in agents {
                let unknown = |how| {
                    format!(
                        "the eval has a cost cap, but the cost of agent `{}` is unknown: {how}",
                        agent.name
                    )
                };
                agent.priced().map_err(|how| Error::Unusable(unknown(how)))?;
            }
        }
        Ok(())
    }

    /// Identifies all that trials of `cases` depend on, but for the agents and models themselves.
    pub(super) fn digest(&self, cases: &[Case]) -> Digest {
        let harnesses = self.arms.values().map(|(version, _)| version.tree.as_str());
        let cases = cases.iter().flat_map(|case| {
            self.ground(case).trees().map(|tree| tree.as_str()).chain([case.digest.as_str()])
        });
        harnesses.chain(self.agent.as_deref()).chain(cases).fold(Digest::default(), Digest::part)
    }

    /// The commit that a trial starts from.
    pub(super) async fn seed(&self, order: &Order<'_>) -> Result<Seed> {
        let (ground, seeds) = &self.grounds[&order.case.stage];
        let make = || self.yard.seed(ground, &self.harness(order).0);
        match order.blend {
            Some(_) => make().await,
            None => seeds[order.arm as usize].get_or_try_init(make).await.cloned(),
        }
    }

    fn harness<'a>(&'a self, order: &Order<'a>) -> &'a Blend {
        order.blend.unwrap_or_else(|| &self.arms[&order.arm])
    }

    /// The trace of a trial, or why none could begin.
    pub(crate) async fn trial(&self, order: Order<'_>) -> Result<Vec<Event>> {
        Ok(self.trial_through(&order, None).await?.0)
    }

    /// Given a `source` of replies, its model calls go through a gateway, whose recording comes too.
    pub(super) async fn trial_through(
        &self,
        order: &Order<'_>,
        source: Option<Source>,
    ) -> Result<(Vec<Event>, Option<Recording>)> {
        let Order { case, observer, interrupt, .. } = order;
        let ((version, project), seed) = (self.harness(order), &self.seed(order).await?);
        let projects = self.projects(order)?;
        let (flow, mut rig, copy) = self.cast(order, &projects)?;
        let opening = case.scenario().map_or_else(|| case.task.clone(), Scenario::opening);

        // Ids in order keep an eval's rows together in the store, however large that has grown.
        let run =
            RunId::new(format!("{}-{:06}", self.id, self.begun.fetch_add(1, Ordering::Relaxed)));
        let folders = Folders { state: self.state.clone(), run: self.yard.dir.join(run.as_str()) };
        let plot = Plot::new(seed, &self.host, &folders.run, copy);
        let work = Work {
            id: case.id.clone(),
            title: title(&self.redactor.text(&opening), &flow.name),
            body: case.task.clone(),
        };
        let start = Start {
            run,
            flow: flow.name.clone(),
            work,
            checkout: self.checkout.clone(),
            base: seed.base().clone(),
            base_tree: seed.base_tree().clone(),
            issue: None,
            base_branch: None,
            left_out: 0,
            branch: "main".to_owned(),
            worktree: plot.dir().to_owned(),
            harness: version.harness.clone(),
            agent: self.agent.clone(),
            case: Some(case.id.clone()),
            version: env!("CARGO_PKG_VERSION").to_owned(),
        };
        let recorder = Recorder {
            redactor: self.redactor.clone(),
            clock: self.machine.clock,
            observer: observer.clone(),
        };
        let gateway = match source {
            Some(source) => {
                Some(open_gateway(source, &self.machine, project, &start, &folders).await?)
            }
            None => None,
        };
        rig.tap = gateway.as_ref().map(Gateway::tap);
        let trial = TrialRun { recorder, start, plot, folders, shell: self.shell.clone() };
        let trace = match case.scenario() {
            Some(scenario) => {
                let (projects, machine) = (projects.each_ref().map(Arc::as_ref), &self.machine);
                Box::pin(Rehearsal { scenario, order, projects, rig: &rig, machine }.run(trial))
                    .await
            }
            None => trial.drive(&flow, &rig, interrupt).await,
        };
        Ok((trace, OptionFuture::from(gateway.map(Gateway::close)).await))
    }

    /// The project under test, and the working tree's.
    fn projects(&self, order: &Order<'_>) -> Result<[Arc<Project>; 2], Diagnostics> {
        let (tested, today) = (self.harness(order), &self.arms[&Arm::Candidate]);
        let own = self.project(tested)?;
        let measure = if std::ptr::eq(tested, today) { own.clone() } else { self.project(today)? };
        Ok([own, measure])
    }

    /// The arm's agents and flows. What measures them, and the sandbox, are the working tree's.
    fn cast(
        &self,
        order: &Order<'_>,
        [own, measure]: &[Arc<Project>; 2],
    ) -> Result<(Flow, Rig, Globs), Diagnostics> {
        let idle = (order.effort != Effort::Real).then(|| own.library().agents.idle());
        let agents = idle.as_ref().unwrap_or(own.library().agents);
        let library = Library { agents, tests: &measure.rig.tests, ..own.library() };
        let is_set_up = order.case.stage.is_the_project() && order.effort != Effort::IdleAndBare;
        let rig = Rig {
            setup: measure.rig.setup.clone().filter(|_| is_set_up),
            grader: idle.as_ref().map_or_else(
                || Ok(measure.rig.grader.clone()),
                |idle| idle.one_call_through(None),
            )?,
            protected: own.rig.protected.clone(),
            ..measure.rig.clone()
        };
        let copy = if is_set_up { measure.copy.clone() } else { Globs::default() };
        Ok((order.case.flow(library, order.checks.clone())?, rig, copy))
    }

    /// The project, loaded anew if it has scripts, since each trial plays them from the start.
    fn project(&self, (version, project): &Blend) -> Result<Arc<Project>, Diagnostics> {
        if project.models.script_files().is_empty() {
            Ok(project.clone())
        } else {
            self.load(version)
        }
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        // What is left is swept up by the next eval.
        std::fs::remove_dir_all(&self.yard.dir).ok();
    }
}
