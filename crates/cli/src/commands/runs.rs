//! `runs` and its subcommands.

use serde_json::json;
use tackroom_core::Event;
use tackroom_eval::export;
use tackroom_flow::Point;
use tackroom_host::git::{Change, DiffStyle};
use tackroom_project::transcripts::{Subject, outline};
use tackroom_project::{Changes, Error, Record, Runs, Search};
use tackroom_web::export_html;

use super::drive;
use crate::args::runs::{Format, ListArgs, RunOrTranscript, RunsCommand, WhichRun};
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
            terminal.warn(transcript.warning().as_slice());
        }
        anyhow::Ok(subject)
    };
    match command {
        RunsCommand::List(args) => {
            let limit = args.limit.unwrap_or(if terminal.json { u32::MAX } else { LISTED });
            let ListArgs { all: everywhere, status, flow, search, .. } = args;
            let is_narrowed = status.is_some() || flow.is_some() || search.is_some();
            let words = search.unwrap_or_default();
            let search = Search { everywhere, words, flow, status, ..Search::default() };
            let found = runs.search(&search, 0, limit).await?;
            terminal.result(&found.runs, |_| view::found(&found, is_narrowed))?;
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
        RunsCommand::Diff { run, step, visit, stat } => {
            let record = record(run).await?;
            let stay = step.map(|step| record.stay(&step, visit)).transpose()?;
            let style = if stat { DiffStyle::Stat } else { DiffStyle::Patch };
            diff(&record, runs.changes(&record, stay.as_ref(), style).await?, terminal)?
        }
        RunsCommand::Export { which, format } => {
            export(runs, subject(which).await?, format, terminal).await?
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

fn diff(record: &Record, changes: Changes, terminal: Terminal) -> anyhow::Result<()> {
    if !terminal.json {
        return terminal.bytes(&changes.diff);
    }
    let (files, diff) =
        (changes.files.as_deref().map(paths), String::from_utf8_lossy(&changes.diff));
    terminal.value(&json!({ "run": record.report.run, "files": files, "diff": diff }))
}

async fn export(
    runs: &Runs,
    subject: Subject,
    format: Format,
    terminal: Terminal,
) -> anyhow::Result<()> {
    let line = |event: Event| terminal.bytes((serde_json::to_string(&event)? + "\n").as_bytes());
    match format {
        Format::Jsonl if terminal.json => terminal.value(&subject.into_trace()),
        Format::Jsonl => subject.into_trace().into_iter().try_for_each(line),
        Format::Atif => terminal.value(&export::atif(&subject.into_trace())),
        Format::Otlp => terminal.value(&export::otlp(&subject.into_trace())),
        Format::Html => {
            let html = export_html(runs, &subject).await;
            terminal.result(&json!({ "html": html }), |_| html.clone())
        }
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
