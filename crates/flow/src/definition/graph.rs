//! The shape of a flow: what can be reached from where, and a drawing of it.

use std::collections::BTreeSet;

use tackroom_core::{Diagnostics, StepId, text};

use super::routes::{Routes, Target};
use super::{Flow, Step, StepWork};

impl Step {
    /// Each way out, with its condition if it has one.
    fn edges(&self) -> Vec<(Option<&str>, &Target)> {
        let can_fail = self.ok.is_some() || self.agent_work().is_none();
        match &self.routes {
            Routes::Onward(next) if can_fail => {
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
        let mut reached = BTreeSet::new();
        let mut frontier = vec![from];
        while let Some(step) = frontier.pop() {
            for (_, target) in step.edges() {
                if let (true, Target::Step(id)) = (reached.insert(target.name()), target) {
                    frontier.extend(self.step(id));
                }
            }
        }
        reached
    }

    /// The flow as a Mermaid flowchart.
    pub fn mermaid(&self) -> String {
        let node = |target: &Target| match target {
            Target::Step(id) => node_name(id),
            end => format!("{0}([{0}])", end.name()),
        };
        let mut lines = vec!["flowchart TD".to_owned()];
        for step in &self.steps {
            let (open, doer, close) = match &step.work {
                StepWork::Agent(work) => ("[", work.agent.name.as_str(), "]"),
                StepWork::Command(command) => ("[[", command.as_str(), "]]"),
                StepWork::Approval(_) => ("{{", "approval", "}}"),
            };
            let detail = label(&text::headline(step.description.as_deref().unwrap_or(doer), 48));
            lines.push(format!(
                "    {}{open}\"{}<br/>{detail}\"{close}",
                node_name(&step.id),
                step.id
            ));
        }
        for step in &self.steps {
            for (condition, target) in step.edges() {
                let condition =
                    condition.map(|when| format!("|\"{}\"|", label(when))).unwrap_or_default();
                lines.push(format!("    {} -->{condition} {}", node_name(&step.id), node(target)));
            }
        }
        lines.join("\n") + "\n"
    }
}

/// The id itself, unless Mermaid would read a keyword or an arrow in it.
fn node_name(id: &StepId) -> String {
    const KEYWORDS: [&str; 13] = [
        "call",
        "class",
        "classDef",
        "click",
        "default",
        "direction",
        "end",
        "flowchart",
        "graph",
        "href",
        "linkStyle",
        "style",
        "subgraph",
    ];
    let is_plain =
        id.as_str().chars().all(|c| c.is_ascii_alphanumeric()) && !KEYWORDS.contains(&id.as_str());
    if is_plain {
        id.to_string()
    } else {
        format!("step_{}", id.as_str().replace('_', "_u").replace('-', "_"))
    }
}

fn label(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '#' | '<' | '`' => format!("#{};", u32::from(c)),
        c if c.is_control() => " ".to_owned(),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}

pub(super) fn check(flow: &Flow, found: &mut Diagnostics) {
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
