//! The shape of a flow: what can be reached from where.

use std::collections::{BTreeSet, HashMap};

use tackroom_core::Diagnostics;

use super::routes::{Routes, Target};
use super::{Flow, Step};

impl Step {
    /// Whether its flow is sure to come to `done` once the step's work is over.
    pub(crate) fn ends_its_flow(&self) -> bool {
        self.checks.is_empty()
            && self.output.is_none()
            && self.edges().iter().all(|(_, target)| **target == Target::Done)
    }

    /// Each way out, with its condition if it has one.
    pub(super) fn edges(&self) -> Vec<(Option<&str>, &Target)> {
        match &self.routes {
            Routes::Onward(next) if self.has_an_answer() => {
                vec![(Some("ok"), next), (Some("else"), &Target::Blocked)]
            }
            Routes::Onward(next) => vec![(None, next)],
            Routes::Written { conditional, otherwise } => (conditional.iter())
                .map(|(when, target)| (Some(when.source()), target))
                .chain([((!conditional.is_empty()).then_some("else"), otherwise)])
                .collect(),
        }
    }
}

impl Flow {
    /// The names of all that can come after `from`, which holds `from` only if it is in a loop.
    pub(super) fn after<'a>(&'a self, from: &'a Step) -> BTreeSet<&'a str> {
        let by_id: HashMap<_, _> = self.steps.iter().map(|step| (&step.id, step)).collect();
        let mut reached = BTreeSet::new();
        let mut frontier = vec![from];
        while let Some(step) = frontier.pop() {
            for (_, target) in step.edges() {
                if let (true, Target::Step(id)) = (reached.insert(target.name()), target) {
                    frontier.extend(by_id.get(id));
                }
            }
        }
        reached
    }
}

pub(super) fn check(flow: &Flow, found: &mut Diagnostics) {
    let mut names = BTreeSet::new();
    for step in flow.named_steps().filter(|step| !names.insert(step.id.name())) {
        found.push(step.span.error(format!("an earlier step has the id `{}`", step.id.name())));
    }
    let entry = &flow.steps[0];
    let reached = flow.after(entry);
    for step in flow.steps[1..].iter().filter(|step| !reached.contains(step.id.as_str())) {
        found.push(step.span.error(format!("no route leads to step `{}`", step.id)));
    }
    let mut ends = flow.steps.iter().flat_map(Step::edges).map(|(_, target)| target);
    if !reached.contains(Target::Done.name()) && !ends.any(|target| *target == Target::Blocked) {
        let error = entry.span.error("this flow never ends");
        found.push(error.help("add a route to `done`"));
    }
}
