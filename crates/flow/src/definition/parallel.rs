//! Steps that run at the same time, on files that none of them may change.

use std::collections::HashMap;

use tackroom_core::{Diagnostics, Spanned, StepId};

use super::call::Callers;
use super::routes::{Routes, Target};
use super::spec::Access;
use super::step::{ids, place, refuse};
use super::{Library, Step, StepSpec, folder};

const MAX_BRANCHES: usize = 16;

/// The steps under the `parallel` of step `group`.
pub(super) fn load(
    specs: &Spanned<Vec<Spanned<StepSpec>>>,
    group: &Spanned<String>,
    library: Library<'_>,
    callers: Callers<'_>,
) -> Result<Vec<Step>, Diagnostics> {
    if !(1..=MAX_BRANCHES).contains(&specs.len()) {
        let message = format!("`parallel` holds 1 to {MAX_BRANCHES} steps, not {}", specs.len());
        return Err(specs.span.error(message).into());
    }
    let mut found = Diagnostics::default();
    let mut branches: Vec<_> = (specs.iter().zip(ids(specs)?.into_values()))
        .filter_map(|(spec, id)| found.take(branch(spec.value.clone(), &id, library, callers)))
        .collect();
    branches.iter_mut().for_each(|branch| branch.nest(&StepId::new(&group.value)));
    found.or(branches)
}

/// A route can lead only to the step that holds them all.
pub(super) fn refuse_routes_into(steps: &[Spanned<StepSpec>]) -> Result<(), Diagnostics> {
    let mut found = Diagnostics::default();
    let mut groups = HashMap::new();
    for step in steps {
        let branches = step.and_branches().skip(1).filter_map(StepSpec::name);
        groups.extend(branches.filter_map(|name| Some((name.as_str(), step.name()?))));
    }
    let routes = steps.iter().flat_map(|step| &step.routes).flat_map(|routes| routes.iter());
    for to in routes.map(|route| &route.to) {
        if let Some(group) = groups.get(to.as_str()) {
            let error = to.span.error(format!("step `{}` is inside `parallel`", to.value));
            found.push(error.help(format!("route to `{}`", group.value)));
        }
    }
    found.or(())
}

fn branch(
    spec: StepSpec,
    id: &Spanned<String>,
    library: Library<'_>,
    callers: Callers<'_>,
) -> Result<Step, Diagnostics> {
    let (mut spec, folder) = folder::resolve(spec, library.root)?;
    let mut found = Diagnostics::default();
    let writes = spec.access.take().filter(|access| access.value == Access::Write);
    let keys = [("access: write", place(&writes)), ("unprotect", place(&spec.unprotect))];
    refuse(keys, "a step inside `parallel`, which only reads", &mut found);
    let keys = [("routes", place(&spec.routes)), ("max_visits", place(&spec.max_visits))];
    refuse(keys, "a step inside `parallel`: put it on the step that holds them", &mut found);
    let keys = [("parallel", place(&spec.parallel)), ("flow", place(&spec.flow))];
    refuse(keys, "a step inside `parallel`", &mut found);
    if let Some(uses) = spec.uses.as_ref().filter(|_| spec.shipped.is_some()) {
        found.push(uses.span.error(format!("`{}` cannot stand inside `parallel`", uses.value)));
    }
    found.or(())?;
    spec.access = Some(Spanned { value: Access::Read, span: id.span.clone() });
    Step::build(spec, folder, id, Ok(Routes::Onward(Target::Done)), library, callers)
}
