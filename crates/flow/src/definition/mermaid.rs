//! A drawing of a flow, with each step that holds others as a box around them.

use tackroom_core::StepId;

use super::routes::Target;
use super::{Flow, Node, Shape};

impl Flow {
    /// The flow as a Mermaid flowchart.
    pub fn mermaid(&self) -> String {
        let mut lines = vec!["flowchart TD".to_owned()];
        lines.extend(self.chart().iter().flat_map(lines_of).map(indent));
        // An arrow that is written inside a box would draw both of its ends into it.
        for step in self.all_flows().flat_map(|flow| &flow.steps) {
            for (condition, target) in step.edges() {
                let condition =
                    condition.map(|when| format!("|\"{}\"|", label(when))).unwrap_or_default();
                let to = match (target, step.id.parent()) {
                    (Target::Step(id), _) => node_name(id),
                    (Target::Done, Some(caller)) => end_of(caller),
                    (end, _) => format!("{0}([{0}])", end.name()),
                };
                lines.push(indent(format!("{} -->{condition} {to}", node_name(&step.id))));
            }
        }
        lines.join("\n") + "\n"
    }
}

fn lines_of(step: &Node) -> Vec<String> {
    let (node, name, detail) = (node_name(&step.id), step.id.name(), label(&step.detail));
    let shape =
        |open: &str, close: &str| vec![format!("{node}{open}\"{name}<br/>{detail}\"{close}")];
    let around = |end: Option<String>| {
        let inner = step.inner.iter().flat_map(lines_of).chain(end).map(indent);
        let opening = format!("subgraph {node} [\"{name}: {detail}\"]");
        [opening].into_iter().chain(inner).chain(["end".to_owned()]).collect()
    };
    match step.shape {
        Shape::Agent => shape("[", "]"),
        Shape::Command => shape("[[", "]]"),
        Shape::Approval => shape("{{", "}}"),
        Shape::Parallel => around(None),
        Shape::Flow => around(Some(format!("{}([done])", end_of(step.id.as_str())))),
    }
}

fn indent(line: String) -> String {
    format!("    {line}")
}

/// The node for `done` in the flow that the step at `caller` runs.
fn end_of(caller: &str) -> String {
    node_name(&StepId::new(caller).join(&StepId::new(Target::Done.name())))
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
        format!("step_{}", id.as_str().replace('_', "_u").replace('-', "_").replace('/', "__"))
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
