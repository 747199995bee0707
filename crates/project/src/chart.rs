//! The flow of a run, and the way that the run took through it.

use std::collections::BTreeSet;

use tackroom_core::{EventKind, Redactor, StepId};
use tackroom_flow::{Exit, Node, Shape, in_effect};

use crate::{Record, Runs};

#[derive(Debug)]
pub struct Chart {
    pub nodes: Vec<Node>,
    /// False where the flow's files are not at hand, and `nodes` are only those that were visited.
    pub is_whole: bool,
    /// The routes that were followed, each from a step to a step, `done` or `blocked`.
    pub taken: BTreeSet<(StepId, String)>,
}

impl Runs {
    pub fn chart(&self, record: &Record) -> Chart {
        let routes = in_effect(&record.trace).into_iter().filter_map(|(_, event)| {
            let EventKind::Routed { to, .. } = &event.kind else { return None };
            Some((event.place.as_ref()?.step.clone(), to.clone()))
        });
        let taken = routes.collect();
        // A trial's flow was made of its case, and another machine's frozen copy stays there.
        let project = self.frozen_project(&record.state).ok();
        match project.and_then(|project| project.flow(&record.report.flow).ok()) {
            Some(flow) => {
                let mut nodes = flow.chart();
                redact(&mut nodes, &Redactor::new(self.machine.host.secrets()));
                Chart { nodes, is_whole: true, taken }
            }
            None => Chart { nodes: visited(record, None, &taken), is_whole: false, taken },
        }
    }
}

fn redact(nodes: &mut [Node], redactor: &Redactor) {
    for node in nodes {
        // The start of a command may end in the middle of a secret, which is then not recognised.
        if node.command.as_ref().is_some_and(|command| redactor.finds_secret(command)) {
            node.detail = "a command".to_owned();
        }
        let conditions = node.exits.iter_mut().filter_map(|exit| exit.when.as_mut());
        for text in conditions.chain(&mut node.command).chain([&mut node.detail]) {
            *text = redactor.text(text).into_owned();
        }
        redact(&mut node.inner, redactor);
    }
}

fn visited(record: &Record, within: Option<&str>, taken: &BTreeSet<(StepId, String)>) -> Vec<Node> {
    let firsts = record.report.steps.iter().filter(|it| it.visit == 1 && it.id.parent() == within);
    let nodes = firsts.map(|visit| {
        let inner = visited(record, Some(visit.id.as_str()), taken);
        let (shape, detail) = match (&visit.flow, &visit.agent) {
            (Some(flow), _) => (Shape::Flow, format!("flow {flow}")),
            _ if !inner.is_empty() => (Shape::Parallel, "at the same time".to_owned()),
            (_, Some(agent)) => (Shape::Agent, agent.clone()),
            _ => (Shape::Command, String::new()),
        };
        let exits = taken.iter().filter(|(from, _)| *from == visit.id);
        let exits = exits.map(|(_, to)| Exit { when: None, to: to.clone() }).collect();
        Node { id: visit.id.clone(), shape, detail, command: None, exits, inner }
    });
    nodes.collect()
}
