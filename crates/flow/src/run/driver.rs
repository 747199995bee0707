//! The loop: ask `decide` what is next, do it, record it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use tackroom_agent::Agent;
use tackroom_check::Memo;
use tackroom_core::{EventKind, Place, Scope, Status, TreeId};
use tackroom_host::git::Change;
use tackroom_host::{Shell, secrets_in_files};
use tackroom_tape::Caller;
use tokio_util::sync::CancellationToken;

use super::error::Halt;
use super::outage::Outage;
use super::taping::Decided;
use super::{Post, Rig, Run, RunError};
use crate::decide::{Move, Next, next};
use crate::definition::Step;
use crate::scope::Wanted;
use crate::state::{Frame, Visit};
use crate::{Flow, State};

pub(super) struct Driver<'a> {
    pub(super) run: &'a mut Run,
    pub(super) post: Post,
    pub(super) flow: &'a Flow,
    pub(super) rig: &'a Rig,
    pub(super) interrupt: &'a CancellationToken,
    pub(super) shell: Shell,
    pub(super) memo: Memo,
    pub(super) outage: Outage,
    /// Present once the run has come to the one decision that its case tests.
    pub(super) decided: Option<Decided<'a>>,
    /// What differs between each of these trees and the one beside them, which is the latest.
    changed: (HashMap<TreeId, Arc<[Change]>>, TreeId),
}

/// Says how the run is to stop, unless its next move is for another post.
pub(super) async fn drive(
    run: &mut Run,
    (post, shell): (Post, Shell),
    flow: &Flow,
    rig: &Rig,
    interrupt: &CancellationToken,
) -> Result<Option<(Status, String)>, RunError> {
    let start = &run.state().start;
    let shell = shell
        .with_var("TACKROOM_RUN", start.run.as_str())
        .with_var("TACKROOM_BASE", start.base.as_str());
    let changed = (HashMap::new(), start.base_tree.clone());
    let (memo, outage) = Default::default();
    let mut driver =
        Driver { run, post, flow, rig, interrupt, shell, memo, outage, decided: None, changed };
    let Err(halt) = driver.go().await;
    if flow.needs_workspace(rig) {
        driver.shell.settled().await;
    }
    let is_the_parts = driver.decided.is_none() && !interrupt.is_cancelled();
    match (halt, driver.state().frame().part.as_ref().filter(|_| is_the_parts)) {
        (Halt::Stop(status, why), Some(given)) => {
            Ok(Some((status, format!("in {}, {why}", given.part))))
        }
        (Halt::Stop(status, why), None) => Ok(Some((status, why))),
        (Halt::Elsewhere, _) => Ok(None),
        (Halt::Unrecorded(error), _) => Err(error),
    }
}

impl<'a> Driver<'a> {
    async fn go(&mut self) -> Result<std::convert::Infallible, Halt> {
        let sealed = self.run.desk.repository().sealed().await?.into_iter().map(|file| file.path);
        self.learn_secrets(sealed.chain(self.run.desk.copied()?));
        if !self.state().has_begun() && self.post != Post::Checkout {
            self.check_agents()?;
        }
        loop {
            self.name_commits();
            match next(self.flow, self.state()) {
                Next::Stop(status, reason) => return Err(Halt::Stop(status, reason)),
                _ if self.interrupt.is_cancelled() => return Err(Halt::interrupted()),
                next if !self.may_make(&next) => return Err(Halt::Elsewhere),
                Next::Restore(tree) => self.restore(tree).await?,
                Next::SetUp => self.set_up().await?,
                Next::Enter(step) => self.enter(step),
                Next::Within(step, next) => self.within(step, next).await?,
                Next::Attempt(due) => self.attempt(due).await?,
                Next::Verify => self.judge(None).await?,
                Next::Adopt => self.adopt().await?,
                Next::Return(flow) => self.give_back(flow).await?,
            }
        }
    }

    async fn within(&mut self, step: &'a Step, next: Move) -> Result<(), Halt> {
        match next {
            Move::Prepare => self.prepare(step).await,
            Move::List => self.list(step).await,
            Move::Call => self.call(step).await,
            Move::Join => {
                self.join(step);
                Ok(())
            }
            Move::Ask => self.ask(step).await,
            Move::Deliver => Box::pin(self.deliver(step)).await,
            Move::Judge => self.judge(Some(step)).await,
            Move::Conclude => self.conclude(step).await,
            Move::Route => self.route(step).await,
        }
    }

    /// Finds a missing agent or key now, rather than after the steps before it were paid for.
    fn check_agents(&self) -> Result<(), Halt> {
        (self.flow.agents(self.rig))
            .map(|agent| self.rig.routed(agent, Caller::default()))
            .try_for_each(|agent| agent.available(self.shell.host()).map_err(Halt::error))?;
        self.flow.all_steps().try_for_each(|step| self.check_price(step))
    }

    /// Files such as `.env` are copied in, or decrypted in the checkout. An agent may well print them.
    fn learn_secrets(&mut self, files: impl IntoIterator<Item = PathBuf>) {
        let secrets = secrets_in_files(self.run.desk.repository().root(), files);
        self.run.journal.learn_secrets(secrets);
    }

    async fn set_up(&mut self) -> Result<(), Halt> {
        self.run.desk.copy_ignored().await?;
        self.learn_secrets(self.run.desk.copied()?);
        if let Some(setup) = &self.rig.setup {
            self.run.journal.record(None, EventKind::SettingUp { command: setup.clone() }).await?;
            let (workspace, tree) = (self.run.desk.open().await?, &self.state().tree);
            workspace.lend(tree, tree).await?;
            self.require("`setup`", self.shell.script(setup), None).await?;
            workspace.take_back().await?;
        }
        if self.flow.all_checks().any(|check| check.runs_tests()) {
            tackroom_check::tests_can_start(&self.rig.tests, &self.shell)
                .await
                .map_err(Halt::error)?;
        }
        if self
            .flow
            .agents(self.rig)
            .any(|agent| matches!(**agent, Agent::Claude(_) | Agent::Codex(_)))
        {
            Agent::seal_settings(self.run.desk.dir(), &self.run.folders.handouts())
                .map_err(Halt::error)?;
        }
        self.run.journal.note(None, EventKind::WorkspaceReady);
        Ok(())
    }

    async fn restore(&mut self, tree: TreeId) -> Result<(), Halt> {
        self.memo.forget();
        self.run.journal.flush().await?;
        self.run.restore(tree).await?;
        Ok(self.run.journal.flush().await?)
    }

    pub(super) fn state(&self) -> &State {
        self.run.state()
    }

    pub(super) fn is_trial(&self) -> bool {
        self.state().start.case.is_some()
    }

    pub(super) fn is_isolated(&self) -> bool {
        self.is_trial() || self.rig.is_isolated
    }

    /// The latest visit to `step`.
    pub(super) fn visit(&self, step: &'a Step) -> &Visit {
        #[expect(clippy::expect_used, reason = "`decide` names a step only once it is entered")]
        self.state().visits_to(&step.id).next_back().expect("the step has a visit")
    }

    /// The flow that is under way `depth` flows inside the run's own, and how far it has got.
    pub(super) fn level(&self, depth: usize) -> (&'a Flow, &Frame) {
        let frame = &self.state().frames[depth];
        // A flow that a reload has taken away is for `decide` to report.
        (self.flow.called_by(frame.caller.as_ref()).unwrap_or(self.flow), frame)
    }

    /// With no step, that of the visit that runs the innermost flow.
    pub(super) fn place(&self, step: Option<&'a Step>) -> Option<Place> {
        step.map(|step| &self.visit(step).place).or(self.state().frame().caller.as_ref()).cloned()
    }

    pub(super) fn note(&mut self, step: Option<&'a Step>, kind: EventKind) {
        self.run.journal.note(self.place(step).as_ref(), kind);
    }

    /// Notes an event and waits until it is stored, as must be done before any side effect.
    pub(super) async fn record(
        &mut self,
        step: Option<&'a Step>,
        kind: EventKind,
    ) -> Result<(), Halt> {
        self.note(step, kind);
        Ok(self.run.journal.flush().await?)
    }

    /// What differs between `from` and the workspace.
    pub(super) async fn changes_since(&mut self, from: &TreeId) -> Result<Arc<[Change]>, Halt> {
        let (tree, repository) = (self.state().tree.clone(), self.run.desk.repository());
        if self.changed.1 != tree {
            self.changed = (HashMap::new(), tree.clone());
        }
        if let Some(known) = self.changed.0.get(from) {
            return Ok(known.clone());
        }
        let changes: Arc<[Change]> = repository.changes(from, &tree).await?.into();
        self.changed.0.insert(from.clone(), changes.clone());
        Ok(changes)
    }

    /// The paths that have changed since the base of the flow at `depth`.
    pub(super) async fn changed(&mut self, depth: usize) -> Result<Vec<String>, Halt> {
        let base = self.state().base(self.level(depth).1).1.clone();
        let changes = self.changes_since(&base).await?;
        Ok(changes.iter().map(|change| change.path.to_string_lossy().into_owned()).collect())
    }

    /// What the innermost flow sees.
    pub(super) async fn scope(
        &mut self,
        step: Option<&'a Step>,
        wanted: Wanted,
    ) -> Result<Scope, Halt> {
        self.scope_at(self.state().depth(), step, wanted).await
    }

    pub(super) async fn scope_at(
        &mut self,
        depth: usize,
        step: Option<&'a Step>,
        wanted: Wanted,
    ) -> Result<Scope, Halt> {
        let changed =
            if wanted.has("ctx", "changed") { Some(self.changed(depth).await?) } else { None };
        let ((flow, frame), visit) = (self.level(depth), step.map(|step| self.visit(step)));
        Ok(crate::scope::scope(flow, self.state(), frame, visit, &wanted, changed))
    }
}
