//! One attempt: the step's agent or command does its work, and what came of it is recorded.

use tackroom_agent::{Outcome, Request, Sink};
use tackroom_core::{EventKind, Reply, text};
use tackroom_host::Output;
use tackroom_tape::Caller;
use tokio_util::sync::CancellationToken;

use super::driver::Driver;
use super::error::Halt;
use super::watch::Cause;
use crate::definition::{AgentWork, Step, StepWork};

/// How much of an answer in prose is kept. Structured output is kept whole.
const MAX_ANSWER_BYTES: usize = 4 << 20;

impl<'a> Driver<'a> {
    pub(super) async fn attempt(&mut self, step: &'a Step, number: u32) -> Result<(), Halt> {
        let agent = step.agent_work();
        if let Some(bound) = self.bounds(Some(step)).used_up(agent.is_some()) {
            return Err(bound.halt());
        }
        let (outcome, cause) = match &step.work {
            StepWork::Agent(work) => self.call_agent(step, work, number).await?,
            StepWork::Command(script) => self.run_command(step, script, number).await?,
            StepWork::Approval(_) => return Ok(()),
        };
        self.grade_decision(step, outcome.as_ref()).await?;
        let tree = self.run.snapshot().await?;

        let (reply, limit) = match (outcome, cause) {
            (Some(Outcome::Replied(reply)), Some(Cause::Limit(bound))) => (reply, Some(bound)),
            (Some(Outcome::Replied(reply)), _) => (reply, None),
            (_, Some(Cause::Limit(bound))) => (stopped_short(), Some(bound)),
            (Some(Outcome::Stopped), None) => {
                (stopped_short(), self.bounds(Some(step)).money().map(|(bound, _)| bound.clone()))
            }
            (outcome, cause) => {
                self.note(Some(step), EventKind::AttemptCut { tree });
                return self.after_cut(step, outcome, cause).await;
            }
        };
        self.outage.end();
        let reply = Reply { text: text::clip(&reply.text, MAX_ANSWER_BYTES).into_owned(), ..reply };
        self.record(Some(step), EventKind::AttemptEnded { tree, reply }).await?;
        limit.filter(|bound| !bound.is_check).map_or(Ok(()), |bound| Err(bound.halt()))
    }

    /// The attempt came to no end of its own, through no fault of the agent's.
    async fn after_cut(
        &mut self,
        step: &'a Step,
        outcome: Option<Outcome>,
        cause: Option<Cause>,
    ) -> Result<(), Halt> {
        let id = &step.id;
        match (outcome, cause) {
            (_, Some(Cause::Halt(halt))) => Err(halt),
            (_, Some(Cause::Idle(limit))) => Err(Halt::error(format!(
                "step `{id}` stalled: it was silent for {} seconds, which is its idle limit (`limits.idle_seconds`)",
                limit.as_secs_f64()
            ))),
            (Some(Outcome::Unavailable { reason, retry_after }), _) => {
                self.wait_out(Some(step), reason, retry_after).await
            }
            (Some(Outcome::Broken { reason }), _) => {
                Err(Halt::error(format!("step `{id}` could not run: {reason}")))
            }
            _ => Err(Halt::interrupted()),
        }
    }

    /// The step's context files and its prompt.
    pub(super) async fn task(&mut self, step: &'a Step, work: &AgentWork) -> Result<String, Halt> {
        let changed = self.changed().await?;
        let context: String = work.context.iter().filter_map(|file| file.quote(&changed)).collect();
        Ok(context + &work.prompt.render(&self.scope(Some(step)).await?)?)
    }

    async fn call_agent(
        &mut self,
        step: &'a Step,
        work: &AgentWork,
        attempt: u32,
    ) -> Result<(Option<Outcome>, Option<Cause>), Halt> {
        self.check_price(step)?;
        let task = self.task(step, work).await?;
        self.record(
            Some(step),
            EventKind::AttemptStarted { attempt, agent: Some(work.agent.name.clone()) },
        )
        .await?;

        let visit = self.visit(step).clone();
        let stop = CancellationToken::new();
        let request = Request {
            task: &task,
            feedback: visit.feedback.as_deref(),
            history: &visit.trace,
            interrupted: work.agent.remembers() && visit.prompted,
            output: step.output.as_ref(),
            shell: &self.working_shell(step, self.shell.clone()),
            private: &self.run.folders.handouts(),
            isolated: self.is_isolated(),
            test: self.rig.tests.command.as_deref(),
            protected: &self.rig.protected,
            unprotected: &step.unprotected,
            budget_usd: self.bounds(Some(step)).money().map(|(_, left)| left),
            stop: &stop,
        };
        let (sink, signals) = Sink::new();
        let caller = Caller { place: self.place(Some(step)), is_judge: false };
        let agent = self.rig.routed(&work.agent, caller);
        Ok(self.watch(step, agent.run(&request, &sink), signals, &stop).await)
    }

    async fn run_command(
        &mut self,
        step: &'a Step,
        script: &str,
        attempt: u32,
    ) -> Result<(Option<Outcome>, Option<Cause>), Halt> {
        let shell =
            self.working_shell(step, self.step_shell(step, &self.visit(step).inputs, None)?);
        self.record(Some(step), EventKind::AttemptStarted { attempt, agent: None }).await?;
        if step.may_write() {
            self.run.desk.accept_ignored().await?;
        }

        let stop = CancellationToken::new();
        let (sink, signals) = Sink::new();
        let command = shell.script(script).on_output(move || sink.alive());
        let work = async {
            match stop.run_until_cancelled(command.output()).await {
                None => Outcome::Stopped,
                Some(Err(error)) => Outcome::Broken { reason: error.to_string() },
                Some(Ok(output)) => outcome_of(output),
            }
        };
        Ok(self.watch(step, work, signals, &stop).await)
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
