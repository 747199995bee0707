//! What is wrong with an attempt's reply itself, before any check looks at it.

use tackroom_check::Check;
use tackroom_core::{Finding, TreeId, Verdict};

use crate::definition::Step;
use crate::state::Visit;

const OUTPUT: &str = "output";

/// `tree` is the workspace now.
pub(super) fn faults(step: &Step, visit: &Visit, tree: &TreeId) -> Vec<Finding> {
    let is_a_model = step.agent_work().is_some_and(|work| work.agent.remembers());
    unfinished(visit, tree, is_a_model).into_iter().chain(misshapen(step, visit)).collect()
}

/// Once a person has changed the files, how the agent stopped no longer matters.
fn unfinished(visit: &Visit, tree: &TreeId, is_a_model: bool) -> Option<Finding> {
    let (reply, _) =
        visit.reply.as_ref().filter(|(_, left)| visit.agent.is_some() && left == tree)?;
    let is_silent = reply.text.trim().is_empty() && reply.output.is_none() && *tree == visit.before;
    let silence = "it said nothing and changed nothing";
    // A command has its exit code to speak for it.
    let why = reply.failure.as_deref().or((is_silent && is_a_model).then_some(silence))?;
    let log = format!("The attempt did not finish: {why}");
    Some(Finding::new("agent", Verdict::Fail, log))
}

fn misshapen(step: &Step, visit: &Visit) -> Option<Finding> {
    let schema = step.output.as_ref()?;
    let why = match visit.output() {
        Some(output) => {
            format!("The output does not fit its schema:\n{}", schema.check(output).err()?)
        }
        // A command that failed owes no output.
        None if !visit.succeeded() => return None,
        None => format!(
            "There was no structured output. It must be JSON that fits this schema:\n{}",
            schema.json()
        ),
    };
    Some(match visit.reply {
        Some(_) => Finding::new(OUTPUT, Verdict::Fail, why),
        None => Finding::new(
            OUTPUT,
            Verdict::Error,
            format!("`prepare` skipped the step, so it must print the `output`. {why}"),
        ),
    })
}

/// A check on an agent that never ran, or on output of the wrong shape, would only add noise.
pub(super) fn can_be_judged_by(check: &Check, visit: &Visit) -> bool {
    let lacks_output = visit.gate.findings.iter().any(|finding| finding.name == OUTPUT);
    (visit.agent.is_some() || !check.needs_agent()) && !(lacks_output && reads_output(check))
}

fn reads_output(check: &Check) -> bool {
    let mut references = check.expressions().into_iter().flat_map(|expr| expr.references());
    references.any(|path| path.iter().take(2).any(|segment| segment == OUTPUT))
}
