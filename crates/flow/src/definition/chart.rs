//! A flow's steps and routes as plain data, for whoever draws it.

use tackroom_core::{StepId, text};

use super::binding::Binding;
use super::{Call, Flow, Step, StepWork};

const DETAIL_CHARS: usize = 48;

#[derive(Debug)]
pub struct Node {
    pub id: StepId,
    pub shape: Shape,
    /// Its description, or else who or what does its work.
    pub detail: String,
    /// All of what a `run` step runs.
    pub command: Option<String>,
    pub exits: Vec<Exit>,
    /// Its branches, or the steps of the flow that it runs.
    pub inner: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Agent,
    Command,
    Approval,
    Parallel,
    Flow,
}

#[derive(Debug)]
pub struct Exit {
    pub when: Option<String>,
    /// A step's path, `done` or `blocked`.
    pub to: String,
}

impl Flow {
    /// Its steps, as they are written.
    pub fn chart(&self) -> Vec<Node> {
        self.steps.iter().map(Step::node).collect()
    }
}

impl Step {
    fn node(&self) -> Node {
        let (shape, doer) = match &self.work {
            StepWork::Agent(work) => (Shape::Agent, work.agent.name.clone()),
            StepWork::Command(command) => (Shape::Command, command.clone()),
            StepWork::Approval(_) => (Shape::Approval, "approval".to_owned()),
            StepWork::Deliver => (Shape::Command, "as the settings say".to_owned()),
            StepWork::Parallel(_) => (Shape::Parallel, "at the same time".to_owned()),
            StepWork::Flow(call) => (Shape::Flow, call.in_words()),
        };
        let exits = self.edges().into_iter().map(|(when, target)| Exit {
            when: when.map(str::to_owned),
            to: target.name().to_owned(),
        });
        // A branch leads nowhere by itself.
        let inner = self.inner().iter().map(Self::node).map(|node| match shape {
            Shape::Parallel => Node { exits: Vec::new(), ..node },
            _ => node,
        });
        Node {
            id: self.id.clone(),
            shape,
            detail: text::headline(self.description.as_deref().unwrap_or(&doer), DETAIL_CHARS),
            command: matches!(self.work, StepWork::Command(_)).then_some(doer),
            exits: exits.collect(),
            inner: inner.collect(),
        }
    }
}

impl Call {
    fn in_words(&self) -> String {
        let name = &self.flow.name;
        match self.for_each.as_ref().map(|list| &list.items) {
            None => format!("flow {name}"),
            Some(Binding::Computed(list)) => format!("flow {name} for each of {}", list.source()),
            Some(_) => format!("flow {name} for each item"),
        }
    }
}
