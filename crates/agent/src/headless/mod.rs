//! What `claude` and `codex` share: a CLI that takes a prompt on stdin and prints events as JSON.

mod history;
mod home;
mod json;
mod output;
mod seal;
mod trouble;

use std::io;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use tackroom_core::{Activity, text};
use tackroom_host::{Command, Exit, Host};

pub(crate) use history::{Conversation, beyond, total};
pub(crate) use home::{TrialHome, only, read_settings};
pub(crate) use json::{entries, items, parse_json, read_json, string, texts};
pub(crate) use output::{Dialect, OutputSchema};
pub(crate) use seal::Seal;
pub(crate) use trouble::{fell_short, is_transient, quote, status_after, until};

use crate::{Outcome, Request, Sink};

/// How often a reader may look for news that does not come by stdout.
const POLL: Duration = Duration::from_millis(200);
const VERSION_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Program {
    pub(crate) name: &'static str,
    pub(crate) npm_package: &'static str,
}

/// What one start of the CLI is to do.
pub(crate) struct Turn<'a> {
    pub(crate) request: &'a Request<'a>,
    pub(crate) prompt: &'a str,
    pub(crate) resumes: Option<Conversation<'a>>,
    /// For files that the CLI is handed. It is removed when the CLI has ended.
    pub(crate) folder: &'a Path,
}

/// Translates one CLI's events. It reports a [`Activity::Session`] once a conversation is open.
pub(crate) trait Reader {
    /// `event` is null when only time has passed.
    fn read(&mut self, event: &Value, trace: &mut Vec<Activity>);
    /// True if the CLI should be interrupted, as when it settles down to wait out an outage.
    fn gave_up(&self) -> bool;
    /// `None` if the CLI never said how its turn ended.
    fn finish(self, trace: &mut Vec<Activity>) -> Option<Outcome>;
}

impl Program {
    pub(crate) async fn probe(self, host: &Host) -> Result<String, String> {
        let name = self.name;
        let version = host.command(self.find(host)?).arg("--version").timeout(VERSION_TIMEOUT);
        match version.output().await {
            Ok(output) if output.exit.success() => Ok(text::headline(&output.stdout, 80)),
            Ok(output) => Err(self.crashed(output.exit, &output.log)),
            Err(error) => Err(format!("cannot start `{name}`: {error}")),
        }
    }

    /// What it prints when it refuses a question about itself. `None` if it does not refuse, or
    /// cannot be asked.
    pub(crate) async fn refusal(self, host: &Host, dir: &Path, args: [&str; 2]) -> Option<String> {
        let ask = host.command(self.find(host).ok()?).args(args).with_keys().current_dir(dir);
        let output = ask.timeout(VERSION_TIMEOUT).output().await.ok()?;
        (!output.exit.success()).then_some(output.log)
    }

    pub(crate) async fn release(self, host: &Host) -> Result<(&'static str, String), String> {
        let said = self.probe(host).await?;
        let version = said.split(' ').find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let unknown = || format!("`{} --version` names no version: {said}", self.name);
        Ok((self.npm_package, version.ok_or_else(unknown)?.to_owned()))
    }

    /// One attempt: in the conversation that the history names, or else in a new one.
    pub(crate) async fn attempt<R: Reader>(
        self,
        request: &Request<'_>,
        sink: &Sink,
        prepare: impl Fn(&Turn<'_>) -> io::Result<(Command, R)>,
    ) -> Outcome {
        if let Err(reason) = self.find(request.shell.host()) {
            return Outcome::Broken { reason };
        }
        let mut resumes = Conversation::last(self.name, request.history);
        while !request.stop.is_cancelled() {
            let folder = request.private.join(format!("{}-{}", self.name, uuid::Uuid::new_v4()));
            let prompt = request.prompt(resumes.is_some());
            let turn = Turn { request, prompt: &prompt, resumes, folder: &folder };
            let mut relay = Relay { sink, unsent: Some(&prompt) };
            let ended = async {
                std::fs::create_dir_all(&folder)?;
                let (command, reader) = prepare(&turn)?;
                self.drive(command, reader, request, &mut relay).await
            };
            let ended = ended.await;
            std::fs::remove_dir_all(&folder).ok();
            match ended {
                _ if request.stop.is_cancelled() => break,
                Err(error) => {
                    return Outcome::Broken {
                        reason: format!("cannot run {}: {error}", self.name),
                    };
                }
                Ok(_) if relay.unsent.is_some() && resumes.take().is_some() => {
                    let text =
                        format!("{} cannot continue its conversation: starting anew", self.name);
                    sink.record(Activity::Notice { text }).await;
                }
                Ok(outcome) => return outcome,
            }
        }
        Outcome::Stopped
    }

    async fn drive(
        self,
        command: Command,
        mut reader: impl Reader,
        request: &Request<'_>,
        relay: &mut Relay<'_>,
    ) -> io::Result<Outcome> {
        let pulse = relay.sink.clone();
        // The CLI confines its own commands, and must itself write its login and its transcripts.
        let mut child =
            command.with_keys().unconfined().on_output(move || pulse.alive()).spawn()?;
        let (mut trace, mut interrupted) = (Vec::new(), false);
        loop {
            tokio::select! {
                line = child.next_line() => match line? {
                    Some(line) => reader.read(&serde_json::from_str(&line).unwrap_or_default(), &mut trace),
                    None => break,
                },
                () = tokio::time::sleep(POLL) => reader.read(&Value::Null, &mut trace),
                () = request.stop.cancelled(), if !interrupted => {}
            }
            if !interrupted && (request.stop.is_cancelled() || reader.gave_up()) {
                interrupted = true;
                child.interrupt();
            }
            relay.send(&mut trace).await;
        }
        let outcome = reader.finish(&mut trace);
        relay.send(&mut trace).await;
        let (exit, stderr) = child.wait().await?;
        Ok(outcome.unwrap_or_else(|| Outcome::Broken { reason: self.crashed(exit, &stderr) }))
    }

    pub(crate) fn find(self, host: &Host) -> Result<std::path::PathBuf, String> {
        let Self { name, npm_package } = self;
        host.environment().find(name).ok_or_else(|| {
            format!("`{name}` is not on PATH; install it with `npm install -g {npm_package}`")
        })
    }

    fn crashed(self, exit: Exit, said: &str) -> String {
        let Self { name, .. } = self;
        format!("{name} ended ({exit}) with no result; check that it runs by hand. {}", quote(said))
            .trim_end()
            .to_owned()
    }
}

/// Passes activities on, and puts the prompt after the one that opens the conversation.
struct Relay<'a> {
    sink: &'a Sink,
    unsent: Option<&'a str>,
}

impl Relay<'_> {
    async fn send(&mut self, trace: &mut Vec<Activity>) {
        for activity in trace.drain(..) {
            let prompt = self.unsent.take_if(|_| matches!(activity, Activity::Session { .. }));
            self.sink.record(activity).await;
            if let Some(prompt) = prompt {
                self.sink.record(Activity::Prompt { text: prompt.to_owned() }).await;
            }
        }
    }
}

/// `path` from the workspace if it lies inside, whether or not the CLI resolved links on the way.
pub(crate) fn relative(workspace: &Path, path: &str) -> String {
    let path = Path::new(path);
    let inside = (path.strip_prefix(workspace).or_else(|_| path.strip_prefix(".")).ok())
        .or_else(|| path.strip_prefix(workspace.canonicalize().ok()?).ok());
    inside.unwrap_or(path).display().to_string()
}
