//! Checks that every name an expression or a prompt reads will be there when it runs.

use indexmap::IndexMap;
use tackroom_check::Check;
use tackroom_core::{Diagnostic, Diagnostics, Expr, Reference, Span, Template};

use super::binding::Binding;
use super::graph::Graph;
use super::shape::Shape;
use super::{Call, Flow, Step, StepWork};

const OF_A_VISIT: [&str; 4] = ["inputs", "prepared", "output", "res"];

type Roots<'a> = IndexMap<&'a str, Shape<'a>>;

pub(super) fn check(flow: &Flow, found: &mut Diagnostics) {
    let mut reader = Reader::new(flow, found);
    reader.withhold(&OF_A_VISIT, "a flow's own checks and `output` belong to no step");
    reader.see_the_flows_inputs();
    reader.expressions(flow.checks.iter().flat_map(Check::expressions));
    reader.expressions(flow.output.iter().flat_map(Binding::expressions));
    flow.named_steps().for_each(|step| reader.read_step(step));
}

/// A case's checks see the last visit, whose step is known beforehand only if there is just one.
pub(super) fn check_grading(flow: &Flow, found: &mut Diagnostics) {
    let mut expressions = flow.grading.checks.iter().flat_map(Check::expressions).peekable();
    if expressions.peek().is_none() {
        return;
    }
    let mut reader = Reader::new(flow, found);
    reader.roots.extend(OF_A_VISIT.map(|name| (name, Shape::Any)));
    if flow.grading.is_one_step {
        reader.see_answer(&flow.steps[0]);
    }
    reader.expressions(expressions);
}

/// What `steps.ID` holds.
fn visited(step: &Step) -> Shape<'_> {
    let plain = ["visits", "ok", "log", "cost_usd"].map(|name| (name, Shape::Plain));
    Shape::fields(plain.into_iter().chain([("output", output(step)), ("commits", Shape::texts())]))
}

fn output(step: &Step) -> Shape<'_> {
    match (&step.output, &step.work) {
        (Some(schema), _) => Shape::Schema { root: schema.json(), nodes: vec![schema.json()] },
        (None, StepWork::Command(_)) => Shape::Any,
        (None, StepWork::Deliver) => {
            Shape::fields([("moved", Shape::Plain), ("delivery", Shape::Any)])
        }
        (None, StepWork::Parallel(_)) => {
            let plain = ["id", "ok", "log"].map(|name| (name, Shape::Plain));
            Shape::List(Box::new(Shape::fields(plain.into_iter().chain([("output", Shape::Any)]))))
        }
        (None, StepWork::Flow(call)) => returned(call),
        (None, _) => Shape::Absent(format!("step `{}` has no `output` schema", step.id)),
    }
}

fn returned(call: &Call) -> Shape<'_> {
    let one = match &call.flow.output {
        None => return Shape::Absent(format!("flow `{}` has no `output`", call.flow.name)),
        Some(Binding::Map(fields)) => {
            Shape::fields(fields.iter().map(|(name, _)| (name.as_str(), Shape::Any)))
        }
        Some(_) => Shape::Any,
    };
    if call.for_each.is_some() { Shape::List(Box::new(one)) } else { one }
}

struct Reader<'a, 'f> {
    flow: &'a Flow,
    graph: Graph<'a>,
    step: Option<&'a Step>,
    roots: Roots<'a>,
    found: &'f mut Diagnostics,
}

impl<'a, 'f> Reader<'a, 'f> {
    fn new(flow: &'a Flow, found: &'f mut Diagnostics) -> Self {
        let work = Shape::fields(["id", "title", "body"].map(|name| (name, Shape::Plain)));
        let ctx = [
            ("work", work),
            ("base", Shape::Plain),
            ("branch", Shape::Plain),
            ("changed", Shape::texts()),
            ("part", Shape::fields(["number", "of"].map(|name| (name, Shape::Plain)))),
        ];
        let steps = flow.named_steps().map(|step| (step.id.name(), visited(step)));
        let roots = Roots::from([("ctx", Shape::fields(ctx)), ("steps", Shape::fields(steps))]);
        Self { flow, graph: Graph::of(flow), step: None, roots, found }
    }

    /// Goes through a visit in order, bringing each name into view when it gets its value.
    fn read_step(&mut self, step: &'a Step) {
        self.step = Some(step);
        self.withhold(&["inputs", "prepared"], "`with` is worked out first");
        self.withhold(&["output", "res"], "the step has not run yet");
        self.see_the_flows_inputs();
        self.expressions(step.inputs.expressions());

        let prepared = match step.prepare {
            Some(_) => Shape::Any,
            None if step.merges() => {
                Shape::fields(["branch", "since", "conflicts"].map(|name| (name, Shape::Plain)))
            }
            None => Shape::Absent(format!("step `{}` has no `prepare`", step.id)),
        };
        let inputs = self.flow.inputs.values.keys().map(String::as_str).chain(step.inputs.names());
        let inputs = Shape::fields(inputs.map(|name| (name, Shape::Any)));
        self.roots.extend([("inputs", inputs), ("prepared", prepared)]);
        match &step.work {
            StepWork::Agent(work) => self.template(&work.prompt),
            StepWork::Approval(question) => self.template(question),
            StepWork::Flow(call) => self.read_call(call),
            StepWork::Command(_) | StepWork::Parallel(_) | StepWork::Deliver => {}
        }

        self.see_answer(step);
        let checks = step.checks.iter().flat_map(Check::expressions);
        self.expressions(checks.chain(&step.ok).chain(step.routes.conditions()));
    }

    fn read_call(&mut self, call: &'a Call) {
        match &call.for_each {
            Some(list) => {
                self.expressions(list.items.expressions().into_iter());
                let item = self.element_of(&list.items).unwrap_or(Shape::Any);
                self.roots.extend([("item", item), ("index", Shape::Plain)]);
            }
            None => self.withhold(&["item", "index"], "the step has no `for_each`"),
        }
        call.task.iter().for_each(|task| self.template(task));
        self.expressions(call.inputs.expressions());
        self.roots.retain(|name, _| !["item", "index"].contains(name));
    }

    /// What is known of the items, if the list is just the name of one.
    fn element_of(&self, list: &Binding) -> Option<Shape<'a>> {
        let Binding::Computed(list) = list else { return None };
        let path = list.references().into_iter().find(|path| spell(path) == list.source())?;
        self.follow(&path, list.span()).ok()?.get("[]").ok()
    }

    fn see_the_flows_inputs(&mut self) {
        let inputs = &self.flow.inputs.values;
        if !inputs.is_empty() {
            let names = inputs.keys().map(|name| (name.as_str(), Shape::Any));
            self.roots.insert("inputs", Shape::fields(names));
        }
    }

    fn see_answer(&mut self, step: &'a Step) {
        let res =
            Shape::fields([("ok", Shape::Plain), ("log", Shape::Plain), ("output", output(step))]);
        self.roots.extend([("output", output(step)), ("res", res)]);
    }

    fn withhold(&mut self, names: &[&'a str], why: &str) {
        self.roots.extend(names.iter().map(|&name| (name, Shape::Absent(why.to_owned()))));
    }

    fn expressions(&mut self, expressions: impl Iterator<Item = &'a Expr>) {
        for expr in expressions {
            self.references(&expr.references(), expr.span());
        }
    }

    fn template(&mut self, template: &Template) {
        self.references(template.references(), template.span());
    }

    fn references(&mut self, references: &[Reference], span: &Span) {
        for reference in references {
            if let Err(error) = self.follow(reference, span) {
                self.found.push(error);
            }
        }
    }

    fn follow(&self, reference: &Reference, span: &Span) -> Result<Shape<'a>, Diagnostic> {
        let place = span.narrow(&spell(reference));
        let (root, segments) = (reference[0].as_str(), &reference[1..]);
        let unknown = || {
            place
                .narrow(root)
                .error(format!("unknown name `{root}`"))
                .suggest(root, self.roots.keys())
        };
        let mut shape = self.roots.get(root).ok_or_else(unknown)?;
        let mut inner;
        for (depth, segment) in (1..).zip(segments) {
            if let Shape::Absent(_) = shape {
                break;
            }
            inner = shape.get(segment).map_err(|known| {
                let error = place.narrow(&format!(".{segment}")).narrow(segment);
                let error = error
                    .error(format!("`{}` has no field `{segment}`", spell(&reference[..depth])));
                match known.iter().find(|name| {
                    name.strip_prefix(segment).is_some_and(|rest| rest.starts_with('-'))
                }) {
                    Some(name) => error.help(format!(
                        "`-` subtracts: write `{}[\"{name}\"]`",
                        spell(&reference[..depth])
                    )),
                    None => error.suggest(segment, known),
                }
            })?;
            shape = &inner;
        }
        match (shape, self.runs_later(reference)) {
            (Shape::Absent(why), _) => {
                Err(place.error(format!("`{}` has no value here: {why}", spell(reference))))
            }
            (_, Some(other)) => {
                Err(place.error(format!("step `{other}` can never have run before this one")))
            }
            _ => Ok(shape.clone()),
        }
    }

    /// The step whose output `reference` reads, if no route leads from there to here.
    fn runs_later<'r>(&self, reference: &'r Reference) -> Option<&'r str> {
        let ([root, id, field, ..], Some(here)) = (reference.as_slice(), self.step) else {
            return None;
        };
        let other = self.graph.step(id).filter(|_| root == "steps" && field == "output")?;
        let early = !here.id.holds(&other.id) && !self.graph.leads(other, here);
        early.then_some(id)
    }
}

fn spell(reference: &[String]) -> String {
    reference.join(".").replace(".[]", "[]")
}
