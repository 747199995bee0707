//! A round of checks on the workspace, and the ruling that follows from it.

use std::sync::Arc;

use futures::FutureExt;
use serde_json::{Value, json};
use tackroom_check::{Check, Evidence, Stage};
use tackroom_core::{Activity, Digest, EventKind, Finding, Scope, TreeId, Verdict};
use tackroom_host::Shell;
use tackroom_host::git::Change;

use super::driver::Driver;
use super::error::Halt;
use super::grader::Consultation;
use crate::definition::Step;
use crate::state::{Gate, Ruling, Visit};

/// What a set of checks looks at: one visit, or the run as a whole.
struct Subject {
    before: TreeId,
    changes: Arc<[Change]>,
    trace: Vec<Activity>,
    task: String,
    answer: String,
    scope: Scope,
    seconds: f64,
    shell: Shell,
    inputs_key: String,
}

impl<'a> Driver<'a> {
    /// Judges the visit to `step`, or with no step the run as a whole.
    pub(super) async fn judge(&mut self, step: Option<&'a Step>) -> Result<(), Halt> {
        let tree = self.state().tree.clone();
        match self.gate(step).ruling.clone() {
            Ruling::Rejected(words) => {
                let reason = format!("A person looked at these changes and rejected them: {words}");
                self.note(step, EventKind::Judged { verdict: Verdict::Fail, reason });
                return Ok(());
            }
            // The round goes on where it paused.
            Ruling::Approved(_) => {}
            _ => {
                self.note(step, EventKind::Judging { tree: tree.clone() });
                for finding in step
                    .map(|step| reply_findings(step, self.visit(step), &tree))
                    .unwrap_or_default()
                {
                    self.note(step, EventKind::Checked(finding));
                }
            }
        }

        let mut asking = Vec::new();
        let mut subjects = [None, None];
        for (check, owner) in self.checks_due(step) {
            if check.stage() == Stage::Judge
                && !self.gate(step).findings.iter().all(Finding::passed)
            {
                break;
            }
            let subject = match &mut subjects[usize::from(owner.is_some())] {
                Some(subject) => subject,
                unmade => unmade.insert(self.subject(owner, step).await?),
            };
            let mut finding = self.run_check(check, subject, step).await?;
            if check.asks() && finding.verdict == Verdict::Fail {
                if self.state().approvals.contains(&(tree.clone(), finding.name.clone())) {
                    finding.approve();
                } else {
                    asking.push(self.gate(step).findings.len());
                }
            }
            // The check that nobody wrote is worth a line only when it fails.
            if check.span().is_some() || !finding.passed() {
                self.note(step, EventKind::Checked(finding));
            }
        }
        self.note(step, ruling(&self.gate(step).findings, &asking, tree));
        Ok(())
    }

    fn gate(&self, step: Option<&'a Step>) -> &Gate {
        step.map_or(&self.state().gate, |step| &self.visit(step).gate)
    }

    /// The checks still to run in this round, cheapest first, each with its step unless it is the flow's.
    fn checks_due(&self, step: Option<&'a Step>) -> Vec<(&'a Check, Option<&'a Step>)> {
        let state = self.state();
        let mut due = Vec::new();
        if let Some(step) = step {
            let visit = self.visit(step);
            // An answer of the wrong shape would only make the checks that read it fail to evaluate.
            let has_output = visit.gate.findings.iter().all(|finding| finding.name != OUTPUT);
            let can_run = |check: &&Check| {
                (visit.agent.is_some() || !check.needs_agent())
                    && (has_output || !reads_output(check))
            };
            due.extend(
                [&step.guard]
                    .into_iter()
                    .chain(&step.checks)
                    .filter(can_run)
                    .map(|check| (check, Some(step))),
            );
        }
        if step.is_none_or(|step| step.may_write() && state.tree != self.visit(step).before) {
            let verified = state.verified.as_ref() == Some(&state.tree);
            let checks =
                self.flow.checks.iter().filter(|check| !verified || check.stage() == Stage::Cheap);
            due.extend(checks.map(|check| (check, None)));
        }
        let gate = self.gate(step);
        if let Ruling::Approved(_) = gate.ruling {
            let graded =
                |check: &Check| gate.findings.iter().any(|finding| finding.name == check.name());
            due.retain(|(check, _)| check.stage() == Stage::Judge && !graded(check));
        }
        due.sort_by_key(|(check, _)| check.stage());
        due
    }

    /// The evidence for the checks of `owner`, or of the flow, during a round at `step`.
    async fn subject(
        &mut self,
        owner: Option<&'a Step>,
        step: Option<&'a Step>,
    ) -> Result<Subject, Halt> {
        let scope = self.scope(owner).await?;
        let before =
            owner.map_or(&self.state().start.base_tree, |step| &self.visit(step).before).clone();
        let changes = self.changes_since(&before).await?;
        let task = match owner.and_then(|step| Some((step, step.agent_work()?))) {
            Some((step, work)) => self.task(step, work).await?,
            None => self.state().start.work.body.clone(),
        };
        let state = self.state();
        let visits =
            owner.map_or(state.visits.as_slice(), |step| std::slice::from_ref(self.visit(step)));
        let last_word = step
            .map(|step| self.visit(step))
            .or_else(|| visits.iter().rfind(|visit| visit.agent.is_some()));
        let (folder, inputs, output) = match owner {
            Some(step) => (&step.folder, &self.visit(step).inputs, self.visit(step).output()),
            None => (&self.flow.folder, &json!({}), None),
        };
        let shell = match owner {
            Some(step) => self.step_shell(step, inputs, output)?,
            None => self.shell_in(folder, inputs)?,
        };
        Ok(Subject {
            before,
            changes,
            trace: visits.iter().flat_map(|visit| &visit.trace).cloned().collect(),
            task,
            answer: last_word.map(answer).unwrap_or_default(),
            scope,
            seconds: owner.map_or(state.used, |step| self.visit(step).used).seconds(),
            shell: shell.with_timeout(self.limits(step).check()),
            inputs_key: Digest::of(json!([folder.to_string_lossy(), inputs, output]).to_string()),
        })
    }

    async fn run_check(
        &mut self,
        check: &Check,
        subject: &Subject,
        step: Option<&'a Step>,
    ) -> Result<Finding, Halt> {
        let private = self.run.folders.handouts();
        loop {
            if check.stage() != Stage::Cheap {
                self.record(step, EventKind::Checking { name: check.name().to_owned() }).await?;
            }
            if let Some(bound) = self.bounds(step).passed(true).filter(|_| check.needs_grader()) {
                return Err(bound.halt());
            }
            let consultation = Consultation::new(
                &self.rig.grader,
                &self.shell,
                &private,
                self.limits(step).idle(),
            );
            let grader = |prompt, schema| consultation.ask(prompt, schema).boxed();
            let evidence = Evidence {
                workspace: &self.run.workspace,
                shell: &subject.shell,
                before: &subject.before,
                after: &self.state().tree,
                changes: &subject.changes,
                trace: &subject.trace,
                task: &subject.task,
                answer: &subject.answer,
                scope: &subject.scope,
                seconds: subject.seconds,
                redactor: self.run.journal.redactor(),
                memo: &self.memo,
                inputs_key: &subject.inputs_key,
                grader: Some(&grader),
            };
            let finding = self.bounded(step, check.judge(&evidence)).await;
            let aftermath = std::mem::take(&mut *consultation.aftermath());
            for spend in aftermath.spent {
                self.note(step, EventKind::Graded(spend));
            }
            match aftermath.outage {
                Some((reason, retry_after)) => self.wait_out(step, reason, retry_after).await?,
                None => return finding,
            }
        }
    }
}

const OUTPUT: &str = "output";

/// What is wrong with the reply itself, before any check looks at it.
fn reply_findings(step: &Step, visit: &Visit, tree: &TreeId) -> Vec<Finding> {
    let mut findings = Vec::new();
    // Once a person has changed the files, how the agent stopped no longer matters.
    if let Some((reply, left)) = &visit.reply
        && let Some(failure) =
            reply.failure.as_ref().filter(|_| visit.agent.is_some() && left == tree)
    {
        findings.push(Finding::new(
            "agent",
            Verdict::Fail,
            format!("The attempt did not finish: {failure}"),
        ));
    }
    let mismatch = match (&step.output, visit.output()) {
        (Some(schema), Some(output)) => schema
            .check(output)
            .err()
            .map(|why| format!("The output does not fit its schema:\n{why}")),
        (Some(schema), None) if visit.succeeded() => Some(format!(
            "There was no structured output. It must be JSON that fits this schema:\n{}",
            schema.json()
        )),
        _ => None,
    };
    let verdict = if visit.reply.is_some() { Verdict::Fail } else { Verdict::Error };
    let source = if visit.reply.is_some() {
        ""
    } else {
        "`prepare` skipped the step, so it must print the `output`. "
    };
    findings.extend(mismatch.map(|why| Finding::new(OUTPUT, verdict, format!("{source}{why}"))));
    findings
}

fn reads_output(check: &Check) -> bool {
    let references = check.expressions().into_iter().flat_map(|expr| expr.references());
    references.into_iter().any(|path| path.iter().take(2).any(|segment| segment == OUTPUT))
}

fn answer(visit: &Visit) -> String {
    match (visit.log(), visit.output()) {
        ("", Some(output)) => Value::to_string(output),
        (text, _) => text.to_owned(),
    }
}

/// A failure that the agent can mend comes first, then one that cannot be judged, and only then a
/// question for a person. `asking` holds the positions of the findings that ask.
fn ruling(findings: &[Finding], asking: &[usize], tree: TreeId) -> EventKind {
    let logs = |verdict, asks| {
        let wanted = findings
            .iter()
            .enumerate()
            .filter(|(at, found)| found.verdict == verdict && asking.contains(at) == asks);
        let what = if verdict == Verdict::Fail { "failed" } else { "could not be judged" };
        let logs: Vec<_> = wanted
            .map(|(_, found)| format!("Check `{}` {what}:\n{}", found.name, found.log.trim_end()))
            .collect();
        (!logs.is_empty()).then(|| logs.join("\n\n"))
    };
    match (logs(Verdict::Fail, false), logs(Verdict::Error, false), logs(Verdict::Fail, true)) {
        (Some(reason), ..) => EventKind::Judged { verdict: Verdict::Fail, reason },
        (None, Some(reason), _) => EventKind::Judged { verdict: Verdict::Error, reason },
        (None, None, Some(logs)) => EventKind::Asked {
            tree,
            question: format!("a person must approve these changes\n\n{logs}"),
        },
        (None, None, None) => EventKind::Judged { verdict: Verdict::Pass, reason: String::new() },
    }
}
