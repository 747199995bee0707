//! The moves of a visit around its attempts: entering, preparing, committing and routing.

use serde_json::Value;
use tackroom_core::{CommitId, EventKind, Place, text};

use super::driver::Driver;
use super::error::Halt;
use crate::definition::{Step, StepWork, Target};
use crate::scope::{self, Wanted};
use crate::state::Visit;

/// How much of a step's answer goes into the reason for a block.
const QUOTED_BYTES: usize = 4000;

impl<'a> Driver<'a> {
    pub(super) fn enter(&mut self, step: &Step) {
        let visit = self.state().visits_to(&step.id).count() as u32 + 1;
        let started = EventKind::VisitStarted {
            before: self.state().tree.clone(),
            // `sync` writes only if there is something to merge, and says so then.
            may_write: step.may_write() && !step.merges(),
        };
        self.run.journal.note(Some(&Place { step: step.id.clone(), visit }), started);
    }

    pub(super) async fn prepare(&mut self, step: &'a Step) -> Result<(), Halt> {
        let own =
            step.inputs.eval(&self.scope(None, Wanted::by(step.inputs.expressions())).await?)?;
        let (flow, frame) = self.level(self.state().depth());
        let inputs = Value::Object(scope::inputs(flow, frame).into_iter().chain(own).collect());
        let (mut prepared, mut tree) = (Value::Null, self.state().tree.clone());
        if let Some(script) = &step.prepare {
            let what = format!("`prepare` of step `{}`", step.id);
            let shell = self.working_shell(step, self.step_shell(step, &inputs, None)?);
            self.run.journal.flush().await?;
            if step.may_write() {
                self.run.desk.accept_ignored().await?;
            }
            let ran = self.require(&what, shell.script(script), Some(step)).await;
            // What a failed `prepare` left is half-done work, not a person's fix.
            let printed = match ran {
                Ok(printed) => {
                    read_prepared(&printed).map_err(|why| Halt::error(format!("{what} {why}")))
                }
                Err(halt) => Err(halt),
            };
            self.shell.settled().await;
            if printed.is_err() {
                self.run.desk.open().await?.restore(&tree).await?;
            }
            (prepared, tree) = (printed?, self.run.snapshot().await?);
        } else if step.merges() {
            prepared = Box::pin(self.merge_base(step)).await?;
            tree = self.state().tree.clone();
        } else if step.delivers() {
            prepared = self.plan_delivery(step);
        }
        self.note(Some(step), EventKind::Prepared { inputs, prepared, tree });
        Ok(())
    }

    pub(super) async fn ask(&mut self, step: &'a Step) -> Result<(), Halt> {
        if let StepWork::Approval(question) = &step.work {
            let scope = self.scope(Some(step), Wanted::by_template(question)).await?;
            let question = question.render(&scope)?;
            self.note(Some(step), EventKind::Asked { tree: self.state().tree.clone(), question });
        }
        Ok(())
    }

    pub(super) async fn conclude(&mut self, step: &'a Step) -> Result<(), Halt> {
        let ok = match &step.ok {
            Some(ok) => ok.test(&self.scope(Some(step), Wanted::by([ok])).await?)?,
            None => self.visit(step).succeeded(),
        };
        let tree = self.state().tree.clone();
        // Changes that no check of this step saw are left for the flow's own checks.
        let has_merged = self.visit(step).has_merged();
        if !has_merged && (tree == self.state().tip_tree || !step.may_write()) {
            self.note(Some(step), EventKind::VisitEnded { ok, tree, commit: None });
            return Ok(());
        }
        let commit = match has_merged {
            true => self.commit_merge(step).await?,
            false => self.commit(step.id.as_str()).await?,
        };
        self.record(Some(step), EventKind::VisitEnded { ok, tree, commit: Some(commit.clone()) })
            .await?;
        Ok(self.run.desk.open().await?.advance(&commit).await?)
    }

    pub(super) async fn adopt(&mut self) -> Result<(), Halt> {
        let commit = self.commit("by hand").await?;
        self.record(
            None,
            EventKind::Adopted { tree: self.state().tree.clone(), commit: commit.clone() },
        )
        .await?;
        Ok(self.run.desk.open().await?.advance(&commit).await?)
    }

    /// Writes a commit of the workspace. No branch has it until the trace does.
    async fn commit(&self, source: &str) -> Result<CommitId, Halt> {
        let state = self.state();
        let title = &state.work(state.frame()).title;
        let is_first = state.tip == *state.base(state.frame()).0;
        let subject = if is_first { title.clone() } else { format!("{title} ({source})") };
        let message = self.message(&subject, source);
        Ok(self.run.desk.open().await?.commit(&state.tree, &state.tip, &message).await?)
    }

    pub(super) fn message(&self, subject: &str, source: &str) -> String {
        let run = &self.state().start.run;
        let message = format!("{subject}\n\nTackroom-Run: {run}\nTackroom-Step: {source}\n");
        self.run.journal.redactor().text(&message).into_owned()
    }

    pub(super) async fn route(&mut self, step: &'a Step) -> Result<(), Halt> {
        let scope = self.scope(Some(step), Wanted::by(step.routes.conditions())).await?;
        let visit = self.visit(step);
        let (target, why) = step.routes.choose(visit.ended_ok() == Some(true), &scope)?;
        let reason = if *target == Target::Blocked {
            let failure = visit.reply.as_ref().and_then(|(reply, _)| reply.failure.as_ref());
            let failure = failure.map(|failure| format!(" ({failure})")).unwrap_or_default();
            let reason = format!(
                "step `{}` led to `blocked`: {why}{failure}\n\n{}",
                step.id,
                text::clip(&answer(step, visit), QUOTED_BYTES)
            );
            reason.trim_end().to_owned()
        } else {
            why
        };
        self.note(Some(step), EventKind::Routed { to: target.name().to_owned(), reason });
        Ok(())
    }
}

/// What a visit came to, for a person to read.
pub(super) fn answer(step: &Step, visit: &Visit) -> String {
    let output = visit.output().filter(|_| step.output.is_some());
    output.map_or_else(|| visit.log().to_owned(), |output| format!("{output:#}"))
}

fn read_prepared(printed: &str) -> Result<Value, String> {
    let printed = Some(printed.trim()).filter(|printed| !printed.is_empty()).unwrap_or("{}");
    match serde_json::from_str::<Value>(printed) {
        Ok(object @ Value::Object(_)) if object.get("agent").is_none_or(Value::is_boolean) => {
            Ok(object)
        }
        Ok(Value::Object(_)) => Err("printed an `agent` that is neither true nor false".to_owned()),
        _ => Err(format!(
            "must print one JSON object, but printed:\n\n{}",
            text::clip(printed, QUOTED_BYTES)
        )),
    }
}
