//! `runs` and its subcommands.

use serde_json::json;
use tackroom_core::{Diagnostic, Diagnostics, Event};
use tackroom_eval::export;
use tackroom_flow::Point;
use tackroom_host::git::{Change, DiffStyle};
use tackroom_project::transcripts::{Subject, outline};
use tackroom_project::{Error, Record, Runs};

use super::drive;
use super::eval_tools::warn;
use crate::args::runs::{Format, RunOrTranscript, RunsCommand, WhichRun};
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view;

const LISTED: u32 = 20;

pub(super) async fn dispatch(
    runs: &Runs,
    command: RunsCommand,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let record = async |which: WhichRun| runs.record(&runs.find(&which.run).await?).await;
    let subject = async |which: RunOrTranscript| {
        let subject = runs.subject(&which.run).await?;
        if let Subject::Transcript(transcript) = &subject {
            warn(transcript.warning().as_slice(), terminal);
        }
        anyhow::Ok(subject)
    };
    match command {
        RunsCommand::List(list) => {
            let limit = list.limit.unwrap_or(if terminal.json { u32::MAX } else { LISTED });
            terminal.result(&runs.list(list.all, limit).await?, |listed| view::list(listed))?;
        }
        RunsCommand::Show { which, trace } => match subject(which).await? {
            Subject::Run(record) => terminal.result(&record.report, |report| {
                if trace { view::trace(&record) } else { view::run(report) }
            })?,
            Subject::Transcript(transcript) => {
                terminal.result(&outline(&transcript)?, |outline| {
                    if trace {
                        view::transcripts::trace(&transcript)
                    } else {
                        view::transcripts::outline(outline)
                    }
                })?
            }
        },
        RunsCommand::Diff { run, step, stat } => {
            diff(runs, &record(run).await?, step.as_deref(), stat, terminal).await?
        }
        RunsCommand::Export { which, format } => {
            export(&subject(which).await?.into_trace(), format, terminal)?
        }
        RunsCommand::Apply(which) => return apply(runs, &which, terminal).await,
        RunsCommand::Approve { run, reason } => {
            return drive::answer(runs, &run, true, reason.unwrap_or_default(), terminal).await;
        }
        RunsCommand::Reject { run, reason } => {
            return drive::answer(runs, &run, false, reason, terminal).await;
        }
        RunsCommand::Rewind { run, to, visit, turn } => {
            let report = runs
                .rewind(&runs.find_run(&run.run).await?, &Point { step: to, visit, turn })
                .await?;
            terminal.result(&report, view::ending)?;
        }
        RunsCommand::Cancel(which) => {
            terminal.result(&runs.cancel(&runs.find_run(&which.run).await?).await?, view::ending)?
        }
        RunsCommand::Clean { runs: names, all } => {
            let mut chosen = if names.is_empty() { runs.finished(all).await? } else { Vec::new() };
            for name in &names {
                chosen.push(runs.find_run(name).await?);
            }
            terminal.result(&runs.clean(chosen).await, |cleaned| view::cleaned(cleaned))?;
        }
    }
    Ok(Exit::Done)
}

async fn diff(
    runs: &Runs,
    record: &Record,
    step: Option<&str>,
    stat: bool,
    terminal: Terminal,
) -> anyhow::Result<()> {
    let (diff, files) = match record.trial_diff() {
        Some(diff) if step.is_none() && !stat => (diff.into(), None),
        Some(_) => {
            return Err(Diagnostics::from(Diagnostic::new(
                "of a trial, only the whole diff is kept",
            ))
            .into());
        }
        None => {
            let ((from, to), repository) =
                (record.trees(step)?, runs.repository(&record.state).await?);
            let style = if stat { DiffStyle::Stat } else { DiffStyle::Patch };
            (
                repository.diff(&from, &to, style).await?,
                Some(paths(&repository.changes(&from, &to).await?)),
            )
        }
    };
    match terminal.json {
        true => terminal.value(&json!({ "run": record.report.run, "files": files, "diff": String::from_utf8_lossy(&diff) })),
        false => terminal.bytes(&diff),
    }
}

fn export(trace: &[Event], format: Format, terminal: Terminal) -> anyhow::Result<()> {
    let line = |event| terminal.bytes((serde_json::to_string(event)? + "\n").as_bytes());
    match format {
        Format::Jsonl if terminal.json => terminal.value(&trace),
        Format::Jsonl => trace.iter().try_for_each(line),
        Format::Atif => terminal.value(&export::atif(trace)),
        Format::Otlp => terminal.value(&export::otlp(trace)),
    }
}

async fn apply(runs: &Runs, which: &WhichRun, terminal: Terminal) -> anyhow::Result<Exit> {
    let run = runs.find_run(&which.run).await?;
    match runs.apply(&run).await {
        Ok(changes) => {
            let files = paths(&changes);
            terminal.result(&json!({ "run": run, "files": files }), |_| view::applied(&files))?;
            Ok(Exit::Done)
        }
        Err(error @ Error::Git(_)) => {
            terminal.fail(&error.into());
            Ok(Exit::Blocked)
        }
        Err(error) => Err(error.into()),
    }
}

fn paths(changes: &[Change]) -> Vec<String> {
    changes.iter().map(|change| change.path.to_string_lossy().into_owned()).collect()
}
