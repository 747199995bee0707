//! The shape of a flow: what can be reached from where.

use std::collections::{HashMap, HashSet};

use tackroom_core::Diagnostics;

use super::reach::Reach;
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

/// A flow's steps by name, and the ways between them.
pub(super) struct Graph<'a> {
    /// Each with its own position, or that of the step whose `parallel` holds it.
    named: HashMap<&'a str, (&'a Step, usize)>,
    reach: Reach,
}

impl<'a> Graph<'a> {
    pub(super) fn of(flow: &'a Flow) -> Self {
        let steps = || flow.steps.iter().zip(0..);
        let branches =
            steps().flat_map(|(step, at)| step.branches().iter().map(move |it| (it, at)));
        let named: HashMap<_, _> =
            branches.chain(steps()).map(|(step, at)| (step.id.name(), (step, at))).collect();
        let position = |(_, target): (_, &Target)| match target {
            Target::Step(id) => Some(named.get(id.name())?.1),
            Target::Done | Target::Blocked => None,
        };
        let ends = |step: &'a Step| step.edges().into_iter().filter_map(position).collect();
        Self { reach: Reach::new(flow.steps.iter().map(ends).collect()), named }
    }

    pub(super) fn step(&self, name: &str) -> Option<&'a Step> {
        Some(self.named.get(name)?.0)
    }

    /// Whether `to` can come after `from`. A step comes after itself only in a loop.
    pub(super) fn leads(&self, from: &Step, to: &Step) -> bool {
        let [from, to] = [from, to].map(|step| self.named.get(step.id.name()));
        from.zip(to).is_some_and(|((_, from), (_, to))| self.reach.leads(*from, *to))
    }
}

pub(super) fn check(flow: &Flow, found: &mut Diagnostics) {
    let mut names = HashSet::new();
    for step in flow.named_steps().filter(|step| !names.insert(step.id.name())) {
        found.push(step.span.error(format!("an earlier step has the id `{}`", step.id.name())));
    }
    let (graph, entry) = (Graph::of(flow), &flow.steps[0]);
    let is_reached = |step: &Step| step.id == entry.id || graph.leads(entry, step);
    for step in flow.steps.iter().filter(|step| !is_reached(step)) {
        found.push(step.span.error(format!("no route leads to step `{}`", step.id)));
    }
    let may_end = |step: &Step| {
        step.edges().iter().any(|(_, target)| match target {
            Target::Done => is_reached(step),
            Target::Blocked => true,
            Target::Step(_) => false,
        })
    };
    if !flow.steps.iter().any(may_end) {
        let error = entry.span.error("this flow never ends");
        found.push(error.help("add a route to `done`"));
    }
}
