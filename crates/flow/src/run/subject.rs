//! What a set of checks looks at: one visit, or the run as a whole.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tackroom_core::{Activity, Digest, Scope, TreeId};
use tackroom_host::Shell;
use tackroom_host::git::Change;

use super::driver::Driver;
use super::error::Halt;
use crate::definition::Step;
use crate::state::Visit;

/// Whose checks they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Step,
    Flow,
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
        let (flow, state) = (self.flow, self.state());
        let last = state.visits.last().and_then(|visit| flow.step(&visit.place.step));
        let (step, folder, visits) = match (owner, at) {
            (Owner::Step, Some(step)) => (at, &step.folder, std::slice::from_ref(self.visit(step))),
            (Owner::Case, _) => (last, &flow.grading.folder, state.visits.as_slice()),
            _ => (None, &flow.folder, state.visits.as_slice()),
        };
        let first = visits.first().filter(|_| owner != Owner::Flow);
        let before = first.map_or(&state.start.base_tree, |visit| &visit.before).clone();
        let speaker = at
            .map(|step| self.visit(step))
            .or_else(|| visits.iter().rfind(|visit| visit.agent.is_some()));
        let given = step.map(|step| self.visit(step)).map(|visit| (&visit.inputs, visit.output()));
        let is_one_visit =
            owner == Owner::Step || (owner == Owner::Case && flow.grading.is_one_step);

        Ok(Subject {
            trace: self
                .since_the_tape(visits.iter().flat_map(|visit| &visit.trace).cloned().collect()),
            answer: speaker.or(visits.last()).map(answer).unwrap_or_default(),
            seconds: first
                .filter(|_| owner == Owner::Step)
                .map_or(state.used, |visit| visit.used)
                .seconds(),
            inputs_key: Digest::of(
                json!([folder.to_string_lossy(), given.unwrap_or((&json!({}), None))]).to_string(),
            ),
            task: match step
                .filter(|_| is_one_visit)
                .and_then(|step| Some((step, step.agent_work()?)))
            {
                Some((step, work)) => self.task(step, work).await?,
                None => self.state().start.work.body.clone(),
            },
            changes: self.changes_since(&before).await?,
            scope: self.scope(step).await?,
            before,
            folder,
            step,
        })
    }

    /// The shell in which the commands of those checks run.
    pub(super) fn shell_for(&self, subject: &Subject<'a>) -> Result<Shell, Halt> {
        match subject.step.map(|step| (step, self.visit(step))) {
            Some((step, visit)) => Ok(self
                .step_shell(step, &visit.inputs, visit.output())?
                .with_var("TACKROOM_STEP", subject.folder)),
            None => self.shell_in(subject.folder, &json!({})),
        }
    }
}

fn answer(visit: &Visit) -> String {
    match (visit.log(), visit.output()) {
        ("", Some(output)) => Value::to_string(output),
        (text, _) => text.to_owned(),
    }
}
