//! Everything that trials of some cases need, made ready once.

mod footing;
mod trial;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use tackroom_chat::Contracts;
use tackroom_check::Check;
use tackroom_core::{Diagnostics, Digest, Redactor, RunId};
use tackroom_eval::sampling::Arm;
use tackroom_eval::{Case, Stage};
use tackroom_flow::Observer;
use tackroom_host::git::{Repository, Seed};
use tackroom_host::{Host, Lock, Shell};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

pub(super) use self::footing::Footing;
use super::seeds::Ground;
use super::version::{Version, Yard};
use crate::chat::Chat;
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
}

impl Drop for Bench {
    fn drop(&mut self) {
        // What is left is swept up by the next eval.
        std::fs::remove_dir_all(&self.yard.dir).ok();
    }
}
