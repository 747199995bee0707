//! Setting a run going from its page, and stopping it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{Path, State};
use axum::{Extension, Form};
use serde::Deserialize;
use tackroom_core::{Event, EventKind, RunId};
use tackroom_flow::Report;
use tackroom_project::{Attendant, Error, Runs};
use tokio_util::sync::CancellationToken;

use super::controls::last_question;
use crate::refusal::Code;
use crate::ui::{Address, Problem, Result, Ui};

/// What this process knows of a run that it drives or drove, beyond the trace.
#[derive(Clone, Default)]
pub(super) struct Errand {
    pub(super) is_under_way: bool,
    /// Whether it began with an approval or a rejection.
    pub(super) answer: Option<bool>,
    /// What the CLI would have printed beside the events.
    pub(super) notes: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) struct Errands(Arc<Mutex<HashMap<RunId, Errand>>>);

impl Errands {
    pub(super) fn with<T>(&self, run: &RunId, act: impl FnOnce(&mut Errand) -> T) -> T {
        act(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(run.clone()).or_default())
    }
}

#[derive(Deserialize)]
pub(super) struct Answer {
    question: usize,
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize)]
pub(super) struct Resumption {
    #[serde(default)]
    reload: bool,
}

pub(super) async fn approve(
    State(ui): State<Ui>,
    Extension(errands): Extension<Errands>,
    Path(name): Path<String>,
    Form(given): Form<Answer>,
) -> Result<Address> {
    answer(&ui, errands, &name, true, given).await
}

pub(super) async fn reject(
    State(ui): State<Ui>,
    Extension(errands): Extension<Errands>,
    Path(name): Path<String>,
    Form(given): Form<Answer>,
) -> Result<Address> {
    if given.reason.trim().is_empty() {
        return Err(Problem::invalid("Say what is wrong, so that it can be mended."));
    }
    answer(&ui, errands, &name, false, given).await
}

async fn answer(
    ui: &Ui,
    errands: Errands,
    name: &str,
    approved: bool,
    given: Answer,
) -> Result<Address> {
    let run = ui.runs.find_run(name).await?;
    if last_question(&ui.runs.record(&run).await?) != Some(given.question) {
        let why =
            "The run has gone on since this page was shown. Reload it to see what it asks now.";
        return Err(Problem::new(Code::Conflict, why));
    }
    let reason = given.reason.trim().replace("\r\n", "\n");
    let drive = async move |runs: &Runs, run: &RunId, attendant: &Attendant| {
        runs.answer(run, approved, reason, attendant).await
    };
    set_going(ui, errands, run, Some(approved), drive).await
}

pub(super) async fn resume(
    State(ui): State<Ui>,
    Extension(errands): Extension<Errands>,
    Path(name): Path<String>,
    Form(Resumption { reload }): Form<Resumption>,
) -> Result<Address> {
    let drive = async move |runs: &Runs, run: &RunId, attendant: &Attendant| {
        runs.resume(run, reload, attendant).await
    };
    set_going(&ui, errands, ui.runs.find_run(&name).await?, None, drive).await
}

pub(super) async fn cancel(State(ui): State<Ui>, Path(name): Path<String>) -> Result<Address> {
    let cancel = async move |runs: &Runs| Ok(runs.cancel(&runs.find_run(&name).await?).await?);
    Ok(Address::run(&ui.aside(cancel).await?.run))
}

/// Returns once the store has what was asked for, or with the reason why it never will. The run
/// goes on without the request.
async fn set_going<F>(
    ui: &Ui,
    errands: Errands,
    run: RunId,
    answer: Option<bool>,
    drive: F,
) -> Result<Address>
where
    F: AsyncFnOnce(&Runs, &RunId, &Attendant) -> Result<Report, Error> + Send + 'static,
{
    let (address, begun) = (Address::run(&run), CancellationToken::new());
    let observer = Arc::new({
        let (errands, begun) = (errands.clone(), begun.clone());
        move |run: &RunId, event: &Event| {
            let is_it = answer.is_none() || matches!(event.kind, EventKind::Answered { .. });
            if is_it && !begun.is_cancelled() {
                errands
                    .with(run, |it| *it = Errand { is_under_way: true, answer, notes: Vec::new() });
                begun.cancel();
            }
        }
    });
    let herald = Arc::new({
        let (errands, run) = (errands.clone(), run.clone());
        move |note: String| errands.with(&run, |errand| errand.notes.push(note))
    });
    let attendant = Attendant { observer, herald, interrupt: ui.stop.child_token() };
    let has_begun = begun.clone();
    let driving = ui.aside(async move |runs| {
        let driven = drive(runs, &run, &attendant).await;
        if has_begun.is_cancelled() {
            errands.with(&run, |errand| {
                errand.is_under_way = false;
                errand.notes.extend(driven.as_ref().err().map(Error::to_string));
            });
        }
        Ok(driven?)
    });
    begun.run_until_cancelled(driving).await.transpose()?;
    Ok(address)
}
