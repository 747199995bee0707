//! What a set of checks looks at: one visit, or the run as a whole.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tackroom_check::Check;
use tackroom_core::{Activity, Digest, Scope, TreeId};
use tackroom_host::Shell;
use tackroom_host::git::Change;

use super::driver::Driver;
use super::error::Halt;
use crate::definition::Step;
use crate::scope::{self, Wanted};
use crate::state::Visit;

/// Whose checks they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Step,
    /// The flow that is this many flows inside the run's own.
    Flow(usize),
    Case,
}

pub(super) struct Subject<'a> {
    pub(super) before: TreeId,
    pub(super) changes: Arc<[Change]>,
    pub(super) trace: Vec<Activity>,
    pub(super) task: String,
    pub(super) answer: String,
    pub(super) scope: Scope,
    pub(super) seconds: f64,
    pub(super) inputs_key: String,
    folder: &'a Path,
    /// That of the flow whose task, base and steps the checks see.
    depth: usize,
    /// The step whose inputs and output the checks are given.
    step: Option<&'a Step>,
}

impl<'a> Driver<'a> {
    /// The evidence for the checks of `owner`, during a round at `at`.
    pub(super) async fn subject(
        &mut self,
        owner: Owner,
        at: Option<&'a Step>,
    ) -> Result<Subject<'a>, Halt> {
        let state = self.state();
        let depth = match owner {
            Owner::Step => state.depth(),
            Owner::Flow(depth) => depth,
            Owner::Case => 0,
        };
        let (flow, frame) = self.level(depth);
        let last = || state.latest(frame).and_then(|visit| flow.step(&visit.place.step));
        let of_the_flow = &state.visits[frame.first..];
        let (step, folder, visits) = match (owner, at) {
            (Owner::Step, Some(step)) => (at, &step.folder, state.family(&self.visit(step).place)),
            (Owner::Case, _) => {
                let decided = self.decided.map(|decided| decided.step);
                (decided.or_else(last), &flow.grading.folder, of_the_flow)
            }
            _ => (None, &flow.folder, of_the_flow),
        };
        let (base, base_tree) = state.base(frame);
        let first = visits.first().filter(|_| !matches!(owner, Owner::Flow(_)));
        let before = first.map_or(base_tree, |visit| &visit.before).clone();
        let speaker = (at.or(self.decided.map(|decided| decided.step)))
            .map(|step| self.visit(step))
            .or_else(|| visits.iter().rfind(|visit| visit.agent.is_some()));
        let given = match step.map(|step| self.visit(step)) {
            Some(visit) => json!([visit.inputs, visit.output()]),
            None => json!([scope::inputs(flow, frame), null]),
        };
        let is_one_visit =
            owner == Owner::Step || (owner == Owner::Case && flow.grading.is_one_step);
        let body = state.work(frame).body.clone();
        let checks = match owner {
            Owner::Step => at.map_or([].as_slice(), |step| &step.checks),
            Owner::Flow(_) => &flow.checks,
            Owner::Case => &self.flow.grading.checks,
        };
        let wanted = Wanted::by(checks.iter().flat_map(Check::expressions));

        Ok(Subject {
            trace: match self.decided {
                Some(decided) => self.since_the_tape(decided),
                None => visits.iter().flat_map(|visit| &visit.trace).cloned().collect(),
            },
            answer: speaker.or(visits.last()).map(answer).unwrap_or_default(),
            seconds: first
                .filter(|_| owner == Owner::Step)
                .map_or(frame.used, |visit| visit.used)
                .seconds(),
            inputs_key: Digest::of(json!([folder.to_string_lossy(), base, given]).to_string()),
            task: match step
                .filter(|_| is_one_visit)
                .and_then(|step| Some((step, step.agent_work()?)))
            {
                Some((step, work)) => self.task(step, work).await?,
                None => body,
            },
            changes: self.changes_since(&before).await?,
            scope: self.scope_at(depth, step, wanted).await?,
            before,
            folder,
            depth,
            step,
        })
    }

    /// The shell in which the commands of those checks run.
    pub(super) fn shell_for(&self, subject: &Subject<'a>) -> Result<Shell, Halt> {
        match subject.step.map(|step| (step, self.visit(step))) {
            Some((step, visit)) => Ok(self
                .step_shell(step, &visit.inputs, visit.output())?
                .with_var("TACKROOM_STEP", subject.folder)),
            None => {
                let (flow, frame) = self.level(subject.depth);
                self.shell_in(subject.depth, subject.folder, &json!(scope::inputs(flow, frame)))
            }
        }
    }
}

fn answer(visit: &Visit) -> String {
    match (visit.log(), visit.output()) {
        ("", Some(output)) => Value::to_string(output),
        (text, _) => text.to_owned(),
    }
}
