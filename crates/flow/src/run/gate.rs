//! A round of checks on the workspace, and the ruling that follows from it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use futures::FutureExt;
use indexmap::IndexSet;
use tackroom_check::{Check, Evidence, Stage};
use tackroom_core::{EventKind, Finding, TreeId, Verdict};
use tackroom_tape::Caller;

use super::driver::Driver;
use super::error::Halt;
use super::grader::Consultation;
use super::reply;
use super::subject::{Owner, Subject};
use crate::definition::Step;
use crate::state::{Gate, Ruling, Visit};

/// A check that a round is to run.
struct Due<'a> {
    check: &'a Check,
    owner: Owner,
    key: String,
}

impl<'a> Driver<'a> {
    /// Judges the visit to `step`, or with no step the innermost flow as a whole.
    pub(super) async fn judge(&mut self, step: Option<&'a Step>) -> Result<(), Halt> {
        let tree = self.state().tree.clone();
        let mut asking = Vec::new();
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
                let decided = self.decided.filter(|decided| decided.is_an_answer);
                let answered = decided.map(|decided| decided.step).or(step);
                let faults = answered.map(|step| reply::faults(step, self.visit(step), &tree));
                for finding in faults.unwrap_or_default() {
                    self.note(step, EventKind::Checked(finding));
                }
                if let Some(step) = step.filter(|step| step.merges()) {
                    asking.extend(Box::pin(self.judge_merge(step)).await?);
                }
            }
        }

        let mut subjects = BTreeMap::new();
        for Due { check, owner, key } in self.checks_due(step) {
            let all_passed = self.gate(step).findings.iter().all(Finding::passed);
            if check.stage() == Stage::Judge && !all_passed {
                break;
            }
            let subject = match subjects.entry(owner) {
                Entry::Occupied(made) => made.into_mut(),
                Entry::Vacant(unmade) => unmade.insert(self.subject(owner, step).await?),
            };
            let mut finding = Finding { key, ..self.run_check(check, subject, step).await? };
            if check.asks() && finding.verdict == Verdict::Fail {
                // The flow's checks come round again on the same tree. Each step's are its own.
                let approved = (tree.clone(), finding.key.clone());
                if matches!(owner, Owner::Flow(_)) && self.state().approvals.contains(&approved) {
                    finding.approve();
                } else {
                    asking.push(self.gate(step).findings.len());
                }
            }
            // The check that nobody wrote is worth a line only when it fails. So is a check of a
            // flow further out that says just what one further in has said.
            let is_said = |said: &Finding| {
                said.passed() && (&said.name, &said.log) == (&finding.name, &finding.log)
            };
            let is_an_echo = matches!(owner, Owner::Flow(depth) if depth < self.state().depth())
                && self.gate(step).findings.iter().any(is_said);
            if (check.span().is_some() && !is_an_echo) || !finding.passed() {
                self.note(step, EventKind::Checked(finding));
            }
        }
        self.note(step, ruling(&self.gate(step).findings, &asking, tree));
        Ok(())
    }

    fn gate(&self, step: Option<&'a Step>) -> &Gate {
        step.map_or(&self.state().frame().gate, |step| &self.visit(step).gate)
    }

    /// Whether the next round would start no command and call no model.
    pub(super) fn has_only_cheap_checks(&self, step: Option<&'a Step>) -> bool {
        self.checks_due(step).iter().all(|due| due.check.stage() == Stage::Cheap)
    }

    /// The checks still to run in this round, cheapest first.
    fn checks_due(&self, step: Option<&'a Step>) -> Vec<Due<'a>> {
        let (state, gate, grading) = (self.state(), self.gate(step), &self.flow.grading);
        let guard = step.and_then(|step| step.guard.as_ref());
        let guard = guard.map(|check| Due { check, owner: Owner::Step, key: String::new() });
        let of_flows = (0..=state.depth()).rev().map(|depth| {
            let (flow, frame) = self.level(depth);
            let caller = frame.caller.as_ref().map(|caller| format!("{}/", caller.step));
            (Owner::Flow(depth), caller.unwrap_or_default() + "flow", flow.checks.as_slice())
        });
        let lists =
            [(Owner::Step, "step".to_owned(), step.map_or([].as_slice(), |step| &step.checks))]
                .into_iter()
                .chain(of_flows)
                .chain([(Owner::Case, "case".to_owned(), grading.checks.as_slice())]);
        let checks = guard.into_iter().chain(lists.flat_map(|(owner, list, checks)| {
            checks.iter().enumerate().map(move |(index, check)| Due {
                check,
                owner,
                key: format!("{list}.{index}"),
            })
        }));

        let is_verified = state.verified.as_ref() == Some(&state.tree);
        let is_uncommitted = state.tree != state.tip_tree;
        // What the steps of a flow changed has met these checks already, each time it was committed.
        let has_written = |step: &Step, visit: &Visit| match step.call() {
            Some(_) => is_uncommitted,
            None => visit.has_merged() || (step.may_write() && state.tree != visit.before),
        };
        let is_due = |&Due { check, owner, .. }: &Due<'_>| match (
            owner,
            step.map(|step| (step, self.visit(step))),
        ) {
            (Owner::Step, Some((_, visit))) => reply::can_be_judged_by(check, visit),
            (Owner::Flow(_), Some((step, visit))) if has_written(step, visit) => true,
            // A budget that has stopped the agent must say so now, since there will be no later round.
            (_, Some(_)) => self.bounds(step).has_passed(check),
            (Owner::Flow(_), None) if self.decided.is_some() => false,
            (Owner::Flow(depth), None) if depth < state.depth() => {
                is_uncommitted || state.is_delivering()
            }
            (Owner::Flow(depth), None) => {
                !self.level(depth).0.grading.is_one_step
                    && (!is_verified || check.stage() == Stage::Cheap)
            }
            (_, None) => state.depth() == 0 || self.decided.is_some(),
        };
        let mut due: Vec<_> = checks.filter(is_due).collect();
        if let Ruling::Approved(_) = gate.ruling {
            let has_run = |key: &String| gate.findings.iter().any(|found| found.key == *key);
            due.retain(|due| due.check.stage() == Stage::Judge && !has_run(&due.key));
        }
        due.sort_by_key(|due| due.check.stage());
        due
    }

    async fn run_check(
        &mut self,
        check: &Check,
        subject: &Subject<'a>,
        step: Option<&'a Step>,
    ) -> Result<Finding, Halt> {
        let (limits, private) = (self.limits(step), self.run.folders.handouts());
        let shell = match check.stage() {
            Stage::Command => self.shell_for(subject)?.with_timeout(limits.check()),
            Stage::Cheap | Stage::Judge => self.shell.clone(),
        };
        loop {
            if check.stage() != Stage::Cheap {
                self.record(step, EventKind::Checking { name: check.name().to_owned() }).await?;
            }
            if check.needs_grader()
                && let Some(bound) = self.bounds(step).passed(true)
            {
                return Err(bound.halt());
            }
            let caller = Caller { place: self.place(step), is_judge: true };
            let judge = if check.needs_grader() {
                self.rig.routed(&self.rig.grader, caller)
            } else {
                Cow::Borrowed(&self.rig.grader)
            };
            let consultation =
                Consultation::new(&judge, &shell, &private, limits.idle(), self.is_isolated());
            let grader = |prompt, schema| consultation.ask(prompt, schema).boxed();
            let evidence = Evidence {
                desk: &self.run.desk,
                shell: &shell,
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
            let finding = match check.stage() {
                Stage::Cheap => Ok(check.judge(&evidence).await),
                Stage::Command | Stage::Judge => self.bounded(step, check.judge(&evidence)).await,
            };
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

/// A failure that the agent can mend comes first, then one that cannot be judged, and only then a
/// question for a person. `asking` holds the positions of the findings that ask.
fn ruling(findings: &[Finding], asking: &[usize], tree: TreeId) -> EventKind {
    let logs = |verdict, asks| {
        let wanted = findings
            .iter()
            .enumerate()
            .filter(|(at, found)| found.verdict == verdict && asking.contains(at) == asks);
        let what = if verdict == Verdict::Fail { "failed" } else { "could not be judged" };
        // A flow and the flow around it often have the same check.
        let logs: IndexSet<_> = wanted
            .map(|(_, found)| format!("Check `{}` {what}:\n{}", found.name, found.log.trim_end()))
            .collect();
        (!logs.is_empty()).then(|| Vec::from_iter(logs).join("\n\n"))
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
