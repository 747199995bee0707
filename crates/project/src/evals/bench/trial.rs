//! Casts a case under one arm's harness, and has the engine run it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::future::OptionFuture;
use tackroom_chat::scenario::Scenario;
use tackroom_core::{Diagnostics, Event, Globs, RunId, Start, Work};
use tackroom_eval::sampling::Arm;
use tackroom_flow::{Flow, Folders, Library, Recorder, Rig, TrialRun};
use tackroom_host::git::{Plot, Seed};
use tackroom_tape::{Gateway, Recording, Source};

use super::{Bench, Blend, Effort, Order};
use crate::evals::scenario::Rehearsal;
use crate::launch::title;
use crate::tapes::open_gateway;
use crate::{Project, Result};

impl Bench {
    /// The commit that a trial starts from.
    pub(in crate::evals) async fn seed(&self, order: &Order<'_>) -> Result<Seed> {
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
    pub(in crate::evals) async fn trial_through(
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
