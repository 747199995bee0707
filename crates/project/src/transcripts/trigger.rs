//! What is being scored, and whether it fires on each turn.

use std::path::PathBuf;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use tackroom_core::{Redactor, Source, text};
use tackroom_hook::{Cli, Decision, Moment, Probe, Recorded};
use tackroom_transcript::{Agent, Conversation, Patterns, Turn};
use tokio_util::sync::CancellationToken;

use super::Progress;
use crate::{Error, Machine, Result};

/// A hook that fails on this many turns before it has answered for one is broken.
const HOPELESS: usize = 20;

#[derive(Debug)]
pub enum Trigger {
    /// It fires if any of them matches. `files` hold one a line.
    Patterns { given: Vec<String>, files: Vec<PathBuf>, ignore_case: bool },
    /// A `UserPromptSubmit` hook. It fires if it adds context or blocks the prompt.
    Hook { command: String, timeout: Duration, jobs: usize },
}

#[derive(Debug, Default)]
pub(super) struct Firing {
    pub(super) fired: bool,
    /// Why the hook gave no decision. Such a turn counts neither way.
    pub(super) failure: Option<String>,
    pub(super) patterns: Vec<usize>,
    pub(super) added_bytes: usize,
    pub(super) took: Option<Duration>,
}

impl Trigger {
    /// The patterns, if any, and what came of each turn.
    pub(super) async fn pull(
        &self,
        machine: &Machine,
        turns: &[(&Conversation, &Turn)],
        interrupt: &CancellationToken,
        progress: Progress<'_>,
    ) -> Result<(Vec<String>, Vec<Firing>)> {
        match self {
            Self::Patterns { given, files, ignore_case } => {
                let files = files.iter().map(|file| Source::read(&machine.dir, file));
                let patterns =
                    Patterns::new(given, &files.collect::<Result<Vec<_>, _>>()?, *ignore_case)?;
                let firings = turns.iter().map(|(_, turn)| {
                    let patterns = patterns.matching(&turn.text);
                    Firing { fired: !patterns.is_empty(), patterns, ..Firing::default() }
                });
                Ok((patterns.sources().map(str::to_owned).collect(), firings.collect()))
            }
            Self::Hook { command, timeout, jobs } => {
                let probe = Probe::new(&machine.host, command, &machine.dir).timeout(*timeout);
                let firings = interrupt
                    .run_until_cancelled(feed(&probe, machine, turns, *jobs, progress))
                    .await;
                let interrupted = || Error::Unusable("it was interrupted".to_owned());
                Ok((Vec::new(), firings.ok_or_else(interrupted)??))
            }
        }
    }
}

async fn feed(
    probe: &Probe,
    machine: &Machine,
    turns: &[(&Conversation, &Turn)],
    jobs: usize,
    progress: Progress<'_>,
) -> Result<Vec<Firing>> {
    let ask = async |(conversation, turn): &(&Conversation, &Turn)| {
        let recorded = Recorded {
            cli: if conversation.agent == Agent::Claude { Cli::Claude } else { Cli::Codex },
            session: &conversation.id,
            transcript: &turn.file,
            cwd: turn.cwd.as_deref().unwrap_or(&machine.dir),
            moment: Moment::Prompt(&turn.text),
        };
        probe
            .ask(&recorded)
            .await
            .map_err(|why| Error::Unusable(format!("cannot run the hook: {why}")))
    };
    // A hook that fails may repeat the prompt, and a gate's output ends up in the logs of CI.
    let redactor = Redactor::new(machine.host.secrets());
    let mut answers = futures::stream::iter(turns).map(ask).buffered(jobs);
    let (mut firings, mut blocks) = (Vec::<Firing>::new(), Vec::new());
    while let Some(answer) = answers.try_next().await? {
        let mut firing =
            Firing { fired: answer.decision.fired(), took: Some(answer.took), ..Firing::default() };
        match answer.decision {
            Decision::Context(context) => firing.added_bytes = context.len(),
            Decision::Failed(why) => firing.failure = Some(redactor.text(&why).into_owned()),
            Decision::Deny(why) => blocks.push(why),
            _ => {}
        }
        firings.push(firing);
        progress(firings.len(), turns.len());
        if firings.len() == HOPELESS
            && firings.iter().all(|it| it.failure.is_some())
            && let Some(why) = &firings[0].failure
        {
            let broken = format!("the hook failed on each of the first {HOPELESS} turns: {why}");
            return Err(Error::Unusable(broken));
        }
    }
    // Python, sh and grep exit 2 when they are broken, which is also how a hook blocks.
    match blocks.first().filter(|_| blocks.len() == firings.len()) {
        Some(why) => {
            let why = text::headline(&redactor.text(why), 200);
            Err(Error::Unusable(format!(
                "the hook blocked every prompt, as a broken one does: {why}"
            )))
        }
        None => Ok(firings),
    }
}
