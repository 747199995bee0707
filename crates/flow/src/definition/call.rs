//! A step that runs another flow: once, or for each item of a list.

use std::cell::Cell;

use serde_json::Value;
use tackroom_core::{Diagnostic, Diagnostics, Expr, Scope, Span, Spanned, StepId, Template, text};

use super::binding::{Binding, as_text};
use super::inputs::{Inputs, With};
use super::{Flow, Library, StepSpec, read};

/// How many flows deep a run may be, its own included.
const MAX_DEPTH: usize = 5;
/// How many steps may run a flow, once every flow is written out where it is called.
const MAX_CALLS: usize = 200;
const MAX_ITEMS: usize = 100;

#[derive(Debug)]
pub(crate) struct Call {
    /// A copy of its own, whose steps have their paths from here.
    pub(crate) flow: Flow,
    pub(crate) for_each: Option<List>,
    pub(super) task: Option<Template>,
    pub(super) inputs: Inputs,
    span: Span,
}

#[derive(Debug)]
pub(crate) struct List {
    pub(super) items: Binding,
    span: Span,
}

/// What one run of the flow is given.
#[derive(Debug)]
pub(crate) struct Arguments {
    /// Absent if it carries on with its caller's.
    pub(crate) task: Option<String>,
    pub(crate) inputs: Scope,
}

/// The flows that are being read, each on behalf of the one before it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Callers<'a> {
    pub(super) names: &'a [&'a str],
    pub(super) calls: &'a Cell<usize>,
}

impl Callers<'_> {
    fn admit(self, flow: &Spanned<String>) -> Result<(), Diagnostic> {
        let chain = |from| [&self.names[from..], &[flow.as_str()]].concat().join(" → ");
        self.calls.set(self.calls.get() + 1);
        if let Some(first) = self.names.iter().position(|name| *name == flow.value) {
            let error = flow.span.error(format!(
                "flow `{}` would run itself: {}",
                flow.value,
                chain(first)
            ));
            Err(error.help("to repeat steps, route back to them"))
        } else if self.names.len() >= MAX_DEPTH {
            Err(flow.span.error(format!("flows nest at most {MAX_DEPTH} deep: {}", chain(0))))
        } else if self.calls.get() > MAX_CALLS {
            Err(Diagnostic::new(format!(
                "flow `{}` and those inside it have more than {MAX_CALLS} steps that run a flow",
                self.names[0]
            )))
        } else {
            Ok(())
        }
    }
}

impl Call {
    /// The call of the flow `name` by the step `id`.
    pub(super) fn load(
        spec: &StepSpec,
        name: &Spanned<String>,
        id: &Spanned<String>,
        library: Library<'_>,
        callers: Callers<'_>,
    ) -> Result<Self, Diagnostics> {
        callers.admit(name)?;
        let called = read(library.root, name).map_err(|error| error.at(&name.span))?;
        let mut found = Diagnostics::default();
        let inputs = found.take(Inputs::of_call(spec, name, called.inputs.as_ref()));
        let for_each = spec.for_each.as_ref().and_then(|list| found.take(List::parse(list)));
        let task = spec.task.as_ref().and_then(|task| found.take(parse_task(task)));
        let flow = found.take(Flow::build_for(callers, name, called, &With::new(), library));
        let (Some(mut flow), Some(inputs)) = (flow, inputs) else { return Err(found) };
        flow.steps.iter_mut().for_each(|step| step.nest(&StepId::new(&id.value)));
        found.or(Self { flow, for_each, task, inputs, span: id.span.clone() })
    }

    /// Whether it needs the task of the flow that it stands in.
    pub(super) fn needs_task(&self) -> bool {
        self.flow.needs_task && self.task.is_none() && self.for_each.is_none()
    }

    /// `item` has its index. It is put into `scope`, in place of any that is there.
    pub(crate) fn arguments(
        &self,
        scope: &mut Scope,
        item: Option<(usize, &Value)>,
    ) -> Result<Arguments, Diagnostic> {
        if let Some((index, item)) = item {
            scope.extend([("index".to_owned(), index.into()), ("item".to_owned(), item.clone())]);
        }
        let task = self.task.as_ref().map(|task| task.render(scope)).transpose()?;
        let task = task.or_else(|| item.map(|(_, item)| as_text(item)));
        if task.as_ref().is_some_and(|task| task.trim().is_empty()) {
            return Err(self
                .span
                .error(format!("the task for flow `{}` is empty", self.flow.name)));
        }
        Ok(Arguments { task, inputs: self.inputs.eval(scope)? })
    }
}

impl List {
    /// Text can never be a list, so it is taken for CEL.
    fn parse(written: &Spanned<Value>) -> Result<Self, Diagnostic> {
        let span = written.span.clone();
        let items = match &written.value {
            Value::String(source) => Binding::Computed(Expr::parse(&Spanned {
                value: source.clone(),
                span: span.clone(),
            })?),
            other => Binding::parse(other, &span)?,
        };
        let list = Self { items, span };
        if list.items.expressions().iter().all(|expr| expr.references().is_empty()) {
            list.eval(&Scope::new())?;
        }
        Ok(list)
    }

    pub(crate) fn eval(&self, scope: &Scope) -> Result<Vec<Value>, Diagnostic> {
        let why = match self.items.eval(scope)? {
            Value::Array(items) if items.len() <= MAX_ITEMS => return Ok(items),
            Value::Array(items) => format!("takes at most {MAX_ITEMS} items, not {}", items.len()),
            other => format!("must be a list, but is {}", text::headline(&other.to_string(), 60)),
        };
        Err(self.span.error(format!("`for_each` {why}")))
    }
}

/// It stands next to `with`, whose `${{ }}` would leave a stray `$` here.
fn parse_task(task: &Spanned<String>) -> Result<Template, Diagnostic> {
    if task.starts_with("${{") {
        let error = task.span.narrow("${{").error("`task` is a template, as a prompt is");
        return Err(error.help("write `{{ }}`, without the `$`"));
    }
    Template::parse(task)
}
