//! A tool that is a shell command: arguments on stdin, the result on stdout.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;
use tackroom_host::{Exit, Host, Output, Sandbox, Shell, Site};

use crate::call::as_text;
use crate::outcome::{Attempt, Fault, MAX_ANSWER_BYTES, read_answer};
use crate::{Call, Effect};

/// EX_TEMPFAIL: nothing was done, and a later try may succeed.
const TRY_LATER: i32 = 75;

/// What a shell exits with when it cannot start a program.
const NOT_EXECUTABLE: i32 = 126;
const NOT_FOUND: i32 = 127;

/// All variables together must leave room in what a system lets a new process have.
const MAX_VARIABLE_BYTES: usize = 32 << 10;

/// Where tools' commands run: in the project, as its owner, and without the models' keys.
#[derive(Debug)]
pub(crate) struct Workplace {
    host: Host,
    root: PathBuf,
    state: PathBuf,
    shell: OnceLock<Result<Shell, String>>,
}

impl Workplace {
    pub(crate) fn new(host: &Host, root: &Path, state: &Path) -> Self {
        let (root, state) = (root.to_owned(), state.to_owned());
        Self { host: host.clone(), root, state, shell: OnceLock::new() }
    }

    pub(crate) fn shell(&self) -> Result<&Shell, String> {
        let open = || {
            let Self { host, root, state, .. } = self;
            let (scratch, sandbox) = (&state.join("tools"), &Sandbox::Off);
            let site = Site { workspace: root, checkout: root, state, scratch, sandbox };
            Shell::new(host, site).map_err(|error| error.to_string())
        };
        self.shell.get_or_init(open).as_ref().map_err(Clone::clone)
    }
}

#[derive(Debug)]
pub(crate) struct Command {
    pub(crate) script: String,
    pub(crate) workplace: Arc<Workplace>,
}

impl Command {
    pub(crate) async fn send(&self, call: &Call<'_>, patience: Duration) -> Attempt {
        let shell = match self.workplace.shell() {
            Ok(shell) => shell,
            Err(why) => return Fault::Misconfigured.with(Effect::None, why),
        };
        let input = format!("{}\n", Value::from(call.arguments.clone()));
        let mut command = shell.script(&self.script).timeout(patience).stdin(input);
        for (name, value) in variables(call) {
            if value.len() <= MAX_VARIABLE_BYTES && !value.contains('\0') {
                command = command.env(name, value);
            } else if !name.starts_with("INPUT_") || self.script.contains(&name) {
                let why = format!("${name} would hold a NUL or over {MAX_VARIABLE_BYTES} bytes");
                return Fault::InvalidArguments.with(Effect::None, why);
            }
        }
        match command.output().await {
            Ok(output) => judge(&output, call.key().is_some()),
            Err(error) => Fault::Failed.with(Effect::Unknown, error.to_string()),
        }
    }
}

fn variables(call: &Call<'_>) -> Vec<(String, String)> {
    let ours = [
        ("TACKROOM_CONVERSATION", call.conversation.to_owned()),
        ("TACKROOM_USER", call.user.to_string()),
        ("TACKROOM_USER_ID", call.user_id().unwrap_or_default().into_owned()),
        ("TACKROOM_IDEMPOTENCY_KEY", call.key().unwrap_or_default().to_owned()),
    ];
    let inputs = call.arguments.iter().map(|(name, value)| {
        let name = name.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        (format!("INPUT_{name}"), as_text(value).into_owned())
    });
    ours.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(inputs).collect()
}

fn judge(Output { exit, stdout, log, .. }: &Output, is_action: bool) -> Attempt {
    if exit.success() {
        return match stdout.len() {
            ..=MAX_ANSWER_BYTES => Attempt::answered(read_answer(stdout)),
            _ => Attempt::oversized(is_action),
        };
    }
    let attempt = match exit {
        Exit::TimedOut => Fault::Timeout.with(Effect::Unknown, ""),
        Exit::Code(_) if let Some(explained) = Attempt::explained(&read_answer(stdout)) => {
            explained
        }
        Exit::Code(TRY_LATER) => Fault::Busy.with(Effect::None, ""),
        // That may be a script's second line, so the first may have had its effect.
        Exit::Code(NOT_EXECUTABLE | NOT_FOUND) => {
            let why = format!("{exit}: a program that it runs is missing or not executable\n{log}");
            return Fault::Failed.with(Effect::Unknown, why);
        }
        Exit::Code(_) | Exit::Signal(_) => Fault::Failed.with(Effect::Unknown, ""),
    };
    attempt.because(format!("{exit}\n{log}"))
}
