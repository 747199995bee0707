//! Where a run goes after a step.

use tackroom_core::{Diagnostic, Diagnostics, Expr, Scope, Spanned, StepId};

use super::spec::RouteSpec;
use super::step::Ids;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Step(StepId),
    Done,
    Blocked,
}

impl Target {
    pub(crate) fn named(name: &str) -> Self {
        match name {
            "done" => Self::Done,
            "blocked" => Self::Blocked,
            id => Self::Step(StepId::new(id)),
        }
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Step(id) => id.as_str(),
            Self::Done => "done",
            Self::Blocked => "blocked",
        }
    }
}

/// Routes that always lead somewhere.
#[derive(Debug)]
pub(crate) enum Routes {
    /// None were written: on to this if the step is ok, and otherwise `blocked`.
    Onward(Target),
    Written {
        conditional: Vec<(Expr, Target)>,
        otherwise: Target,
    },
}

impl Routes {
    pub(super) fn load(
        specs: Option<&Spanned<Vec<Spanned<RouteSpec>>>>,
        index: usize,
        ids: &Ids,
    ) -> Result<Self, Diagnostics> {
        let Some(specs) = specs else {
            return Ok(Self::Onward(
                ids.get_index(index + 1).map_or(Target::Done, |(id, _)| Target::named(id)),
            ));
        };
        let mut found = Diagnostics::default();
        let mut conditional = Vec::new();
        let mut otherwise = None;
        for route in specs.iter() {
            let target = Target::named(&route.to);
            if matches!(target, Target::Step(_)) && !ids.contains_key(route.to.as_str()) {
                let error = route.to.span.error(format!("there is no step `{}`", *route.to));
                let names = ids.keys().map(String::as_str).chain(["done", "blocked"]);
                found.push(error.suggest(&route.to, names));
            }
            if otherwise.is_some() {
                found.push(
                    route.to.span.error("this route is never taken: the one before it always is"),
                );
            }
            match (&route.when, &route.otherwise) {
                (Some(when), None) => {
                    conditional.extend(found.take(Expr::parse(when)).map(|when| (when, target)))
                }
                (None, None | Some(Spanned { value: true, .. })) => otherwise = Some(target),
                (_, Some(mark)) => {
                    found.push(mark.span.error("a route has either `when` or `else: true`"))
                }
            }
        }
        let Some(otherwise) = otherwise else {
            let span = specs.last().map_or(&specs.span, |route| &route.to.span);
            let error = span.error("these routes have no fallback");
            found
                .push(error.help("end them with `{ to: blocked, else: true }`, or another target"));
            return Err(found);
        };
        found.or(Self::Written { conditional, otherwise })
    }

    /// The target for a step that ended `ok` or not, and why.
    pub(crate) fn choose(&self, ok: bool, scope: &Scope) -> Result<(&Target, String), Diagnostic> {
        match self {
            Self::Onward(target) if ok => Ok((target, "it is ok".to_owned())),
            Self::Onward(_) => Ok((&Target::Blocked, "it is not ok".to_owned())),
            Self::Written { conditional, otherwise } => {
                for (when, target) in conditional {
                    if when.test(scope)? {
                        return Ok((target, format!("`{}` holds", when.source())));
                    }
                }
                Ok((otherwise, "no other route matched".to_owned()))
            }
        }
    }

    pub(super) fn targets_mut(&mut self) -> impl Iterator<Item = &mut Target> {
        let (conditional, last) = match self {
            Self::Onward(next) => ([].iter_mut(), next),
            Self::Written { conditional, otherwise } => (conditional.iter_mut(), otherwise),
        };
        conditional.map(|(_, target)| target).chain([last])
    }

    pub(crate) fn conditions(&self) -> impl Iterator<Item = &Expr> {
        let conditional = match self {
            Self::Onward(_) => [].iter(),
            Self::Written { conditional, .. } => conditional.iter(),
        };
        conditional.map(|(when, _)| when)
    }
}
