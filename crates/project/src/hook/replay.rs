//! `hook replay`: shows recorded prompts and tool calls to a hook, and finds where it decides otherwise.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use tackroom_core::{Action, Activity, Diagnostic, Digest, Redactor, text};
use tackroom_hook::{Cli, Decision, Matcher, Moment, Probe, Recorded};
use tackroom_transcript::{Agent, Conversation, Entry, Filter, Kind, Transcript};

use crate::transcripts::Selection;
use crate::{Error, Machine, Result};

const SUBJECT_CHARS: usize = 200;
const TEXT_BYTES: usize = 2000;

#[derive(Debug)]
pub struct ReplayOrder {
    pub selection: Selection,
    pub hook: String,
    /// The hook as it was. Without one, the transcripts say what was decided.
    pub against: Option<String>,
    pub prompts: bool,
    /// Which tool calls, if any.
    pub tools: Option<Matcher>,
    pub timeout: Duration,
    pub jobs: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Replay {
    pub prompts: usize,
    pub tool_calls: usize,
    /// Events on which the hook, or the one that it is set against, crashed or ran out of time.
    pub failed: usize,
    /// Events with the same decision as before, in other words.
    pub reworded: usize,
    pub flips: Vec<Flip>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug, Serialize)]
pub struct Flip {
    pub file: PathBuf,
    pub line: u64,
    /// Absent for a prompt.
    pub tool: Option<String>,
    pub subject: String,
    pub before: Decision,
    pub after: Decision,
}

/// A recorded event, and what became of it then.
struct Occurrence<'a> {
    recorded: Recorded<'a>,
    line: u64,
    then: Decision,
}

/// `progress` is called after each event.
pub async fn replay(
    machine: &Machine,
    order: &ReplayOrder,
    mut progress: impl FnMut(&Replay),
) -> Result<Replay> {
    let (corpus, filter) = (order.selection.corpus(machine)?, order.selection.filter(machine)?);
    let probe = |command| Probe::new(&machine.host, command, &machine.dir).timeout(order.timeout);
    let (hook, against) = (probe(&order.hook), order.against.as_ref().map(probe));
    let decide = async |it: Occurrence<'_>| {
        let before = match &against {
            Some(against) => against.ask(&it.recorded).await?.decision,
            None => it.then,
        };
        let after = hook.ask(&it.recorded).await?.decision;
        let (file, tool) = (it.recorded.transcript.into(), it.recorded.tool_name().map(Into::into));
        let subject = subject(it.recorded.moment);
        std::io::Result::Ok(Flip { file, line: it.line, tool, subject, before, after })
    };

    let redactor = Redactor::new(machine.host.secrets());
    let (mut replay, mut seen) = (Replay::default(), HashSet::new());
    for file in corpus.conversations.iter().flat_map(Conversation::files) {
        let transcript = Transcript::read(file)?;
        let mut events = occurrences(&transcript, &filter, &machine.dir, &mut seen);
        events.retain(|it| match it.recorded.tool_name() {
            Some(tool) => order.tools.as_ref().is_some_and(|tools| tools.matches(tool)),
            None => order.prompts,
        });
        let mut decided = std::pin::pin!(stream::iter(events).map(&decide).buffered(order.jobs));
        while let Some(pair) =
            decided.try_next().await.map_err(|it| Error::Unusable(it.to_string()))?
        {
            replay.count(pair, against.is_some(), &redactor);
            progress(&replay);
        }
    }
    replay.warnings = corpus.warnings();
    Ok(replay)
}

impl Replay {
    pub fn events(&self) -> usize {
        self.prompts + self.tool_calls
    }

    /// A transcript tells only a refusal or added context from the rest, unless `is_exact`.
    fn count(&mut self, pair: Flip, is_exact: bool, redactor: &Redactor) {
        *if pair.tool.is_some() { &mut self.tool_calls } else { &mut self.prompts } += 1;
        let Flip { before, after, .. } = &pair;
        self.failed +=
            usize::from([before, after].iter().any(|it| matches!(it, Decision::Failed(_))));
        let is_unseen = !is_exact && (before, after) == (&Decision::Silent, &Decision::Allow);
        if before.name() == after.name() || is_unseen {
            // A CLI puts words of its own around a hook's.
            let is_same =
                if is_exact { before == after } else { before.text().contains(after.text()) };
            self.reworded += usize::from(!is_same);
            return;
        }
        let tidy = |words: &str| text::clip(&redactor.text(words), TEXT_BYTES).into_owned();
        self.flips.push(Flip {
            subject: text::headline(&redactor.text(&pair.subject), SUBJECT_CHARS),
            before: pair.before.map_text(tidy),
            after: pair.after.map_text(tidy),
            ..pair
        });
    }
}

/// In the order of the file, less those that an earlier file had: a resumed conversation copies them.
fn occurrences<'a>(
    transcript: &'a Transcript,
    filter: &Filter,
    dir: &'a Path,
    seen: &mut HashSet<String>,
) -> Vec<Occurrence<'a>> {
    let cli = match transcript.agent {
        Agent::Claude => Cli::Claude,
        Agent::Codex => Cli::Codex,
    };
    let occurrence = |line, moment, then| {
        let turn =
            transcript.turns[..transcript.turns.partition_point(|it| it.line <= line)].last();
        let cwd =
            turn.and_then(|it| it.cwd.as_deref()).or(transcript.cwd.as_deref()).unwrap_or(dir);
        let (session, file) = (&transcript.id, &transcript.file);
        Occurrence {
            recorded: Recorded { cli, session, transcript: file, cwd, moment },
            line,
            then,
        }
    };

    let mut found = Vec::new();
    for turn in transcript.turns.iter().filter(|it| it.kind.is_human() || it.kind == Kind::Headless)
    {
        if turn.at.is_none_or(|at| filter.covers(at)) && seen.insert(turn.key.clone()) {
            let then = added_context(transcript.span(turn));
            found.push(occurrence(turn.line, Moment::Prompt(&turn.text), then));
        }
    }
    let refusals: HashMap<_, _> = (transcript.entries.iter())
        .filter_map(|entry| match entry.activity()? {
            Activity::ToolResult(result) if transcript.denied_by_hook.contains(&result.id) => {
                Some((&result.id, &result.output))
            }
            _ => None,
        })
        .collect();
    for entry in transcript.entries.iter().filter(|entry| filter.covers(entry.event.at)) {
        let Some(Activity::ToolCall(call)) = entry.activity() else { continue };
        let key = Digest::default().part(&call.id).part(entry.event.at.to_string());
        if seen.insert(key.part(call.input.to_string()).finish()) {
            let then =
                refusals.get(&call.id).map_or(Decision::Silent, |it| Decision::Deny((*it).clone()));
            found.push(occurrence(entry.line, Moment::Tool(call), then));
        }
    }
    found.sort_by_key(|it| it.line);
    found
}

/// What hooks told the model between a prompt and its first answer.
fn added_context(span: &[Entry]) -> Decision {
    let is_opening =
        |it: &&Activity| matches!(it, Activity::Prompt { .. } | Activity::Instructions { .. });
    let texts =
        span.iter().filter_map(Entry::activity).take_while(is_opening).filter_map(|it| match it {
            Activity::Instructions { source, text } if source == "hook" => Some(text.as_str()),
            _ => None,
        });
    match Vec::from_iter(texts).join("\n") {
        text if text.is_empty() => Decision::Silent,
        text => Decision::Context(text),
    }
}

fn subject(moment: Moment<'_>) -> String {
    match moment {
        Moment::Prompt(text) => text.to_owned(),
        Moment::Tool(call) => {
            call.action.as_ref().map_or_else(|| call.input.to_string(), Action::subject)
        }
    }
}
