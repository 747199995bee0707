//! A trial of a scenario: a conversation in place of a flow, with the same trace and the same checks.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::FutureExt;
use serde_json::json;
use tackroom_chat::scenario::{Played, Scenario, Stage};
use tackroom_check::{Budget, Check, Evidence, Memo};
use tackroom_core::{
    Activity, Event, EventKind, Finding, Place, Reply, Start, Status, StepId, Verdict,
};
use tackroom_flow::{Recorder, Rig, TrialRun};
use tackroom_host::git::Desk;
use tackroom_tape::Caller;

use super::bench::{Effort, Order};
use crate::chat::Chat;
use crate::yard::lay_out;
use crate::{Machine, Project};

const STEP: &str = "chat";
const TASK: &str = "Serve the user in the conversation that stands below as the answer. Its lines in brackets are what was really done.";

pub(super) struct Rehearsal<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) order: &'a Order<'a>,
    /// The project under test, and today's, whose model plays the user.
    pub(super) projects: [&'a Project; 2],
    pub(super) rig: &'a Rig,
    pub(super) machine: &'a Machine,
}

/// The trace so far.
struct Log {
    recorder: Recorder,
    start: Start,
    began: Instant,
    events: Vec<Event>,
}

/// How the conversation went, if it could be had.
type Talk = Result<Vec<Finding>, String>;

impl Rehearsal<'_> {
    pub(super) async fn run(self, trial: TrialRun) -> Vec<Event> {
        let mut log = Log {
            recorder: trial.recorder.clone(),
            start: trial.start.clone(),
            began: Instant::now(),
            events: Vec::new(),
        };
        let tree = trial.start.base_tree.clone();
        log.note(false, EventKind::RunStarted(Box::new(trial.start.clone())));
        log.note(true, EventKind::VisitStarted { before: tree.clone(), may_write: false });
        log.note(
            true,
            EventKind::AttemptStarted {
                attempt: 1,
                agent: Some(self.projects[0].rig.grader.name.clone()),
            },
        );

        let interrupt = self.order.interrupt;
        let talk = interrupt.run_until_cancelled(self.talk(trial, &mut log)).await;
        let (status, reason) = match talk.unwrap_or_else(|| Err("it was interrupted".to_owned())) {
            Err(why) => (Status::Error, why),
            Ok(findings) => {
                let first = |verdict| findings.iter().find(|finding| finding.verdict == verdict);
                let ending = match (first(Verdict::Fail), first(Verdict::Error)) {
                    (Some(failed), _) => {
                        (Status::Blocked, format!("check `{}` failed: {}", failed.name, failed.log))
                    }
                    (None, Some(open)) => (
                        Status::Error,
                        format!("check `{}` could not be judged: {}", open.name, open.log),
                    ),
                    (None, None) => (Status::Done, String::new()),
                };
                log.note(false, EventKind::Judging { tree });
                findings
                    .into_iter()
                    .for_each(|finding| log.note(false, EventKind::Checked(finding)));
                ending
            }
        };
        log.note(false, EventKind::RunStopped { status, reason });
        log.events
    }

    async fn talk(&self, trial: TrialRun, log: &mut Log) -> Talk {
        let load =
            |project| Chat::load(project, self.machine).map_err(|mistakes| mistakes.to_string());
        let [own, measure] = self.projects;
        let chat = load(own)?;
        let interpreter = |chat: &Chat, project| {
            chat.interpreter(project, self.rig.tap.as_ref(), Some(&trial.folders.run))
        };
        let models = match self.order.effort {
            Effort::Real if std::ptr::eq(own, measure) => {
                let both = interpreter(&chat, own);
                Some((Arc::clone(&both), both))
            }
            Effort::Real => Some((interpreter(&chat, own), interpreter(&load(measure)?, measure))),
            Effort::Idle | Effort::IdleAndBare => None,
        };
        let (contracts, redactor, clock) =
            (chat.contracts.clone(), log.recorder.redactor.clone(), log.recorder.clock);
        let played = {
            let watch = &mut |kind| log.note(true, kind);
            let playing = self.scenario.play(Stage {
                contracts,
                tools: chat.tools.clone(),
                models,
                redactor,
                clock,
                watch,
            });
            match self.time_limit() {
                Some((name, limit)) => {
                    tokio::time::timeout(limit, playing).await.map_err(|_| (name, limit))
                }
                None => Ok(playing.await),
            }
        };
        let played = match played {
            Ok(played) => played?,
            Err((name, limit)) => {
                return Ok(vec![Finding::new(
                    name,
                    Verdict::Fail,
                    format!("Over budget: stopped after {limit:?}."),
                )]);
            }
        };

        let tree = log.start.base_tree.clone();
        let reply =
            Reply { text: played.replies(), output: Some(json!(played.standing)), failure: None };
        log.note(true, EventKind::AttemptEnded { tree: tree.clone(), reply });
        log.note(true, EventKind::VisitEnded { ok: true, tree, commit: None });
        let findings = self.scenario.judge(&played, &chat.contracts);
        Ok(self.grade(findings, &played, trial, log).await)
    }

    fn time_limit(&self) -> Option<(&str, Duration)> {
        self.order.checks.iter().find_map(|check| match check.budget()? {
            Budget::Seconds(limit) => {
                Some((check.name(), Duration::try_from_secs_f64(limit).ok()?))
            }
            Budget::CostUsd(_) | Budget::Turns(_) => None,
        })
    }

    /// Adds the findings of the case's checks. A judge comes last, and only if all else passed.
    async fn grade(
        &self,
        mut findings: Vec<Finding>,
        played: &Played,
        trial: TrialRun,
        log: &mut Log,
    ) -> Vec<Finding> {
        let (desk, yard) = (Desk::Plot(Box::new(trial.plot)), trial.folders.run);
        let judge =
            self.rig.routed(&self.rig.grader, Caller { place: None, is_judge: true }).into_owned();
        let (rig, shell, spent) =
            (Rig { grader: judge, ..self.rig.clone() }, &trial.shell, Mutex::new(Vec::new()));
        let consult = async |prompt, schema| {
            let [workspace, scratch, private] =
                lay_out(&yard).map_err(|error| error.to_string())?;
            let shell = shell.moved_to(&workspace, &scratch).map_err(|error| error.to_string())?;
            let consulted = rig.consult(prompt, schema, &shell, &private).await;
            spent.lock().unwrap_or_else(PoisonError::into_inner).extend(consulted.spent);
            consulted.reply
        };
        let grader = |prompt, schema| consult(prompt, schema).boxed();
        let trace: Vec<_> = log.activities().cloned().collect();
        let (replies, transcript) = (played.replies(), played.transcript());
        let res = json!({ "ok": true, "log": replies, "output": played.standing });
        let scope = [("output", json!(played.standing)), ("res", res)]
            .map(|(name, value)| (name.to_owned(), value));
        let evidence = Evidence {
            desk: &desk,
            shell,
            before: &trial.start.base_tree,
            after: &trial.start.base_tree,
            changes: &[],
            trace: &trace,
            task: TASK,
            answer: &replies,
            scope: &scope.into_iter().collect(),
            seconds: log.began.elapsed().as_secs_f64(),
            redactor: &trial.recorder.redactor,
            memo: &Memo::default(),
            inputs_key: "",
            grader: Some(&grader),
        };
        let (judges, others): (Vec<&Check>, _) =
            self.order.checks.iter().partition(|check| check.needs_grader());
        for check in others {
            findings.push(check.judge(&evidence).await);
        }
        for check in judges {
            if findings.iter().all(Finding::passed) {
                findings.push(check.judge(&Evidence { answer: &transcript, ..evidence }).await);
            }
        }
        let spent = std::mem::take(&mut *spent.lock().unwrap_or_else(PoisonError::into_inner));
        spent.into_iter().for_each(|spend| log.note(false, EventKind::Graded(spend)));
        std::fs::remove_dir_all(&yard).ok();
        findings
    }
}

impl Log {
    fn note(&mut self, is_in_step: bool, mut kind: EventKind) {
        self.recorder.redactor.event(&mut kind);
        let place = is_in_step.then(|| Place { step: StepId::new(STEP), visit: 1 });
        let event = Event {
            at: (self.recorder.clock)(),
            worked_ms: self.began.elapsed().as_millis() as u64,
            place,
            kind,
        };
        (self.recorder.observer)(&self.start.run, &event);
        self.events.push(event);
    }

    fn activities(&self) -> impl Iterator<Item = &Activity> {
        self.events.iter().filter_map(|event| match &event.kind {
            EventKind::Agent(activity) => Some(activity),
            _ => None,
        })
    }
}
