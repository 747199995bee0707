//! Attempts: a step's agent or command does its work, and what came of it is recorded.

use std::time::Duration;

use futures::FutureExt;
use tackroom_agent::{Outcome, Request, Sink};
use tackroom_core::{EventKind, Reply, text};
use tackroom_host::Output;
use tackroom_tape::Caller;
use tokio_util::sync::CancellationToken;

use super::driver::Driver;
use super::error::Halt;
use super::watch::{Cause, Job};
use crate::definition::{AgentWork, Step, StepWork};
use crate::scope::Wanted;

/// How much of an answer in prose is kept. Structured output is kept whole.
pub(super) const MAX_ANSWER_BYTES: usize = 4 << 20;

/// An attempt that is to be made again, once its provider is back.
pub(super) struct Postponed<'a> {
    step: &'a Step,
    reason: String,
    retry_after: Option<Duration>,
}

impl<'a> Driver<'a> {
    /// Makes these attempts at the same time. One that fails does not stop the others, whose work
    /// is paid for and will stand.
    pub(super) async fn attempt(&mut self, due: Vec<(&'a Step, u32)>) -> Result<(), Halt> {
        for (step, _) in &due {
            if let Some(bound) = self.bounds(Some(step)).used_up(step.agent_work().is_some()) {
                return Err(bound.halt());
            }
        }
        let mut jobs = Vec::new();
        for (step, number) in due {
            jobs.push(match &step.work {
                StepWork::Agent(work) => self.call_agent(step, work, number).await?,
                StepWork::Command(script) => self.run_command(step, script, number).await?,
                StepWork::Approval(_)
                | StepWork::Parallel(_)
                | StepWork::Flow(_)
                | StepWork::Deliver => continue,
            });
        }
        let endings = self.watch(jobs).await;
        if self.decided.is_some() {
            return self.grade_decision().await;
        }
        let postponed = endings.into_iter().collect::<Result<Vec<_>, _>>()?;
        match postponed.into_iter().flatten().max_by_key(|it| it.retry_after) {
            Some(it) => self.wait_out(Some(it.step), it.reason, it.retry_after).await,
            None => Ok(()),
        }
    }

    /// Records how an attempt ended. `outcome` is missing if it had to be abandoned.
    pub(super) async fn end_attempt(
        &mut self,
        step: &'a Step,
        outcome: Option<Outcome>,
        cause: Option<Cause>,
    ) -> Result<Option<Postponed<'a>>, Halt> {
        let tree = self.run.snapshot().await?;
        let (reply, limit) = match (self.decision(step, outcome.as_ref()), outcome, cause) {
            (Some(reply), ..) => (reply, None),
            (_, Some(Outcome::Replied(reply)), Some(Cause::Limit(bound))) => (reply, Some(bound)),
            (_, Some(Outcome::Replied(reply)), _) => (reply, None),
            (.., Some(Cause::Limit(bound))) => (stopped_short(), Some(bound)),
            (_, Some(Outcome::Stopped), None) => {
                (stopped_short(), self.bounds(Some(step)).money().map(|(bound, _)| bound.clone()))
            }
            (_, outcome, cause) => {
                self.note(Some(step), EventKind::AttemptCut { tree });
                return after_cut(step, outcome, cause).map(Some);
            }
        };
        self.outage.end();
        let reply = Reply { text: text::clip(&reply.text, MAX_ANSWER_BYTES).into_owned(), ..reply };
        self.record(Some(step), EventKind::AttemptEnded { tree, reply }).await?;
        limit.filter(|bound| !bound.is_check).map_or(Ok(None), |bound| Err(bound.halt()))
    }

    /// The step's context files and its prompt.
    pub(super) async fn task(&mut self, step: &'a Step, work: &AgentWork) -> Result<String, Halt> {
        let changed = match work.context.is_empty() {
            true => Vec::new(),
            false => self.changed(self.state().depth()).await?,
        };
        let context: String = work.context.iter().filter_map(|file| file.quote(&changed)).collect();
        let scope = self.scope(Some(step), Wanted::by_template(&work.prompt)).await?;
        Ok(context + &work.prompt.render(&scope)?)
    }

    async fn call_agent(
        &mut self,
        step: &'a Step,
        work: &'a AgentWork,
        attempt: u32,
    ) -> Result<Job<'a>, Halt> {
        self.check_price(step)?;
        let task = self.task(step, work).await?;
        self.record(
            Some(step),
            EventKind::AttemptStarted { attempt, agent: Some(work.agent.name.clone()) },
        )
        .await?;

        let (rig, visit, isolated) = (self.rig, self.visit(step).clone(), self.is_isolated());
        let shell = self.working_shell(step, self.shell_at(self.state().depth()));
        let private = self.run.folders.handouts();
        let budget_usd = self.bounds(Some(step)).money().map(|(_, left)| left);
        let agent =
            rig.routed(&work.agent, Caller { place: self.place(Some(step)), is_judge: false });
        Ok(Job::new(step, move |sink: Sink, stop: CancellationToken| {
            async move {
                let request = Request {
                    task: &task,
                    feedback: visit.feedback.as_deref(),
                    history: &visit.trace,
                    interrupted: work.agent.remembers() && visit.prompted,
                    output: step.output.as_ref(),
                    shell: &shell,
                    private: &private,
                    isolated,
                    test: rig.tests.command.as_deref(),
                    protected: &rig.protected,
                    unprotected: &step.unprotected,
                    budget_usd,
                    stop: &stop,
                };
                agent.run(&request, &sink).await
            }
            .boxed()
        }))
    }

    async fn run_command(
        &mut self,
        step: &'a Step,
        script: &str,
        attempt: u32,
    ) -> Result<Job<'a>, Halt> {
        let shell =
            self.working_shell(step, self.step_shell(step, &self.visit(step).inputs, None)?);
        self.record(Some(step), EventKind::AttemptStarted { attempt, agent: None }).await?;
        if step.may_write() {
            self.run.desk.accept_ignored().await?;
        }
        Ok(Job::new(step, |sink, stop| {
            let command = shell.script(script).on_output(move || sink.alive());
            async move {
                match stop.run_until_cancelled(command.output()).await {
                    None => Outcome::Stopped,
                    Some(Err(error)) => Outcome::Broken { reason: error.to_string() },
                    Some(Ok(output)) => outcome_of(output),
                }
            }
            .boxed()
        }))
    }
}

/// The attempt came to no end of its own, through no fault of the agent's.
fn after_cut(
    step: &Step,
    outcome: Option<Outcome>,
    cause: Option<Cause>,
) -> Result<Postponed<'_>, Halt> {
    let id = &step.id;
    match (outcome, cause) {
        (_, Some(Cause::Halt(halt))) => Err(halt),
        (_, Some(Cause::Idle(limit))) => Err(Halt::error(format!(
            "step `{id}` stalled: it was silent for {} seconds, which is its idle limit (`limits.idle_seconds`)",
            limit.as_secs_f64()
        ))),
        (Some(Outcome::Unavailable { reason, retry_after }), _) => {
            Ok(Postponed { step, reason, retry_after })
        }
        (Some(Outcome::Broken { reason }), _) => {
            Err(Halt::error(format!("step `{id}` could not run: {reason}")))
        }
        _ => Err(Halt::interrupted()),
    }
}

fn stopped_short() -> Reply {
    Reply { failure: Some("it was stopped at a limit".to_owned()), ..Reply::default() }
}

fn outcome_of(ran: Output) -> Outcome {
    if ran.exit.could_not_start() {
        return Outcome::Broken { reason: format!("{}: {}", ran.exit, ran.log.trim_end()) };
    }
    Outcome::Replied(Reply {
        output: serde_json::from_str(&ran.stdout).ok(),
        failure: (!ran.exit.success()).then(|| ran.exit.to_string()),
        text: ran.log,
    })
}
