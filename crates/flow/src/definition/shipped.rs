//! `sync` and `deliver`, the two steps that a flow can use without a folder for them.

use tackroom_core::{Diagnostic, Expr, Source, Span, Spanned};

use super::graph::Graph;
use super::routes::{Routes, Target};
use super::step::place;
use super::{Flow, Step, StepSpec, StepWork};

pub(super) const NAMES: [&str; 2] = ["sync", "deliver"];

const SYNC_PROMPT: &str = "\
The work in this repository was done for this task:

{{ ctx.work.body }}

Meanwhile {{ prepared.branch }} moved on, and it is being merged in.
`git log -p {{ prepared.since }}..{{ ctx.base }}` shows what it brings, and
`git diff {{ prepared.since }} HEAD` shows the task's own changes.
{% if prepared.conflicts %}
Git could not finish the merge:

{{ prepared.conflicts }}

Edit the files so that both sides keep working as they were meant to, and leave no conflict marker.
{% else %}
Git merged the two without a conflict, but the result fails the checks. Mend it, so that both sides
keep working as they were meant to.
{% endif %}
The merge is in the files already, so do not merge, rebase or commit. Run the tests before you finish.
";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shipped {
    Sync,
    Deliver,
}

impl Shipped {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "sync" => Some(Self::Sync),
            "deliver" => Some(Self::Deliver),
            _ => None,
        }
    }

    /// The flow's keys over the step's own, unless one of them would change what the step is.
    pub(super) fn complete(
        self,
        spec: StepSpec,
        uses: &Spanned<String>,
    ) -> Result<StepSpec, Diagnostic> {
        let mut refused: Vec<(&str, Option<&Span>)> = vec![
            ("run", place(&spec.run)),
            ("approval", place(&spec.approval)),
            ("parallel", place(&spec.parallel)),
            ("flow", place(&spec.flow)),
            ("prepare", place(&spec.prepare)),
            ("lazy", place(&spec.lazy)),
            ("output", place(&spec.output)),
            ("access", place(&spec.access)),
        ];
        let mut own = StepSpec { shipped: Some(self), ..StepSpec::default() };
        match self {
            Self::Sync => {
                own.description = Some("merge the base branch".to_owned());
                own.prompt =
                    Some(Spanned::from(&Source::new("(the prompt of `sync`)", SYNC_PROMPT)));
            }
            Self::Deliver => refused.extend([
                ("prompt", place(&spec.prompt)),
                ("ok", place(&spec.ok)),
                ("unprotect", place(&spec.unprotect)),
                ("checks", spec.checks.iter().flatten().map(|check| &check.span).next()),
                ("with", spec.with.iter().flatten().map(|(_, value)| &value.span).next()),
            ]),
        }
        match refused.into_iter().find_map(|(key, span)| Some((key, span?))) {
            None => Ok(spec.over(own)),
            Some((key, span)) => {
                let error =
                    span.key(key).error(format!("`{key}` cannot be used on `{}`", uses.value));
                Err(match key {
                    "with" => {
                        error.help("how work is delivered is set under `deliver` in the settings")
                    }
                    _ => error,
                })
            }
        }
    }
}

/// Gives each `deliver` a first route, back to the nearest `sync`, for when the base has moved.
pub(super) fn link(steps: &mut [Step]) -> Result<(), Diagnostic> {
    for index in 0..steps.len() {
        if !steps[index].delivers() {
            continue;
        }
        let (before, after) = steps.split_at(index);
        let sync = before.iter().rev().chain(after).find(|step| step.merges());
        let mut flows = steps.iter().filter_map(|step| Some((step, &step.call()?.flow)));
        if sync.is_none()
            && let Some((caller, _)) = flows.find(|(_, flow)| flow.all_steps().any(Step::merges))
        {
            let error = steps[index].span.error(format!(
                "if the base moves, `deliver` cannot go back to the `sync` inside step `{}`",
                caller.id
            ));
            return Err(error.help("give this flow a `- uses: sync` of its own"));
        }
        let back = sync.map_or(Target::Blocked, |sync| Target::Step(sync.id.clone()));
        let moved = (Expr::parse(&Spanned::given("output.moved".to_owned()))?, back);
        match &mut steps[index].routes {
            Routes::Written { conditional, .. } => conditional.insert(0, moved),
            Routes::Onward(next) => {
                let otherwise = next.clone();
                steps[index].routes = Routes::Written { conditional: vec![moved], otherwise };
            }
        }
    }
    Ok(())
}

impl Step {
    pub(crate) fn merges(&self) -> bool {
        self.agent_work().is_some_and(|work| work.merges)
    }

    pub(crate) fn delivers(&self) -> bool {
        matches!(self.work, StepWork::Deliver)
    }
}

impl Flow {
    /// Whether it has a `deliver`, of its own or in a flow that it runs.
    pub fn delivers(&self) -> bool {
        self.all_steps().any(Step::delivers)
    }

    /// Its steps that may change files after `deliver`, with no other `deliver` to follow.
    pub fn late_writers(&self) -> impl Iterator<Item = Diagnostic> {
        let graph = Graph::of(self);
        let delivers: Vec<_> = self.steps.iter().filter(|step| step.delivers()).collect();
        let is_late = move |step: &&Step| {
            (step.may_write() && !step.delivers())
                && delivers.iter().any(|deliver| graph.leads(deliver, step))
                && !delivers.iter().any(|deliver| graph.leads(step, deliver))
        };
        self.steps.iter().filter(is_late).map(|step| {
            let error = format!("what step `{}` changes comes too late for `deliver`", step.id);
            step.span.error(error).help("move it up, or give it `access: read`")
        })
    }

    pub(crate) fn delivers_right_after(&self, step: &Step) -> bool {
        let Routes::Onward(Target::Step(next)) = &step.routes else { return false };
        self.step(next).is_some_and(Step::delivers)
    }
}
