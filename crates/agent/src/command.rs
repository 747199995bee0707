//! Any program as an agent: the prompt on its stdin, the answer on its stdout.

use std::io;
use std::path::Path;

use tackroom_core::{Activity, Cost, Diagnostics, Reply, Spanned, Spend, Usage, script, text};
use tackroom_host::{Environment, Exit, Host, Output};
use tackroom_tape::Via;

use crate::{AgentSpec, Outcome, Request, Sink, detour};

/// `EX_TEMPFAIL`, by which a command asks to be tried again later.
const TRY_LATER: Exit = Exit::Code(75);
const LOG_BYTES: usize = 4000;

#[derive(Clone, Debug)]
pub struct CommandAgent {
    script: String,
    cost: Cost,
    pub(crate) via: Option<Via>,
}

impl CommandAgent {
    pub(crate) fn new(spec: &Spanned<AgentSpec>) -> Result<Self, Diagnostics> {
        let Some(run) = &spec.run else {
            let error = spec.span.error("an agent of kind `command` needs `run`");
            return Err(error.help("give a command that reads the prompt on stdin").into());
        };
        let mut found = Diagnostics::default();
        let script = found.take(script(run)).unwrap_or_default();
        if let Some(usd) =
            spec.cost_usd.as_ref().filter(|usd| !(0.0..f64::MAX).contains(&usd.value))
        {
            found.push(usd.span.error("`cost_usd` is a number of US dollars, 0 or more"));
        }
        let cost = spec.cost_usd.as_ref().map_or(Cost::Unknown, |usd| Cost::Known(usd.value));
        found.or(Self { script, cost, via: None })
    }

    pub(crate) fn probe(&self, host: &Host) -> Result<String, String> {
        // A bare name may be a function, a builtin, or in a folder that only the workspace has on
        // its PATH. Only an absolute path can be called missing without running anything.
        let program = self.script.split_whitespace().next().unwrap_or_default();
        let is_literal = program.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
        let shown = text::headline(&self.script, 60);
        match host.environment().find(program) {
            Some(path) if is_literal && !program.contains('/') => {
                Ok(format!("`{shown}` ({})", path.display()))
            }
            None if is_literal && Path::new(program).is_absolute() => {
                Err(format!("{program} is missing or not executable; correct the agent's `run`"))
            }
            _ => Ok(format!("`{shown}` (looked for when it runs)")),
        }
    }

    pub(crate) fn priced(&self) -> Result<(), String> {
        self.cost
            .usd()
            .map(drop)
            .ok_or_else(|| "give the agent `cost_usd`, the cost of one call".into())
    }

    pub(crate) async fn run(&self, request: &Request<'_>, sink: &Sink) -> Outcome {
        if request.stop.is_cancelled() {
            return Outcome::Stopped;
        }
        let prompt = request.prompt(false);
        let agent = "command".to_owned();
        sink.record(Activity::Session { agent, version: None, model: None, id: None }).await;
        sink.record(Activity::Prompt { text: prompt.clone() }).await;

        let outcome = match request.stop.run_until_cancelled(self.call(prompt, request, sink)).await
        {
            None => Outcome::Stopped,
            Some(Ok(output)) => conclude(output, request.output.is_some()),
            Some(Err(error)) => {
                Outcome::Broken { reason: format!("cannot start the agent's command: {error}") }
            }
        };
        if let Outcome::Replied(Reply { text, .. }) = &outcome
            && !text.is_empty()
        {
            sink.record(Activity::Message { text: text.clone() }).await;
        }
        if matches!(outcome, Outcome::Replied(_) | Outcome::Stopped) {
            let (usage, cost) = (Usage::default(), self.cost);
            let spend = Spend { model: None, calls: 1, usage, cost, latency_ms: None };
            sink.record(Activity::Spent(spend)).await;
        }
        outcome
    }

    async fn call(&self, prompt: String, request: &Request<'_>, sink: &Sink) -> io::Result<Output> {
        let pulse = sink.clone();
        let command = request.shell.script(&self.script).with_keys().stdin(prompt);
        let command = command.on_output(move || pulse.alive());
        let detour =
            self.via.iter().flat_map(|via| variables(via, request.shell.host().environment()));
        let command = detour.fold(command, |command, (name, value)| command.env(name, value));
        let Some(schema) = request.output else {
            return command.env_remove("TACKROOM_OUTPUT_SCHEMA").output().await;
        };
        let file = request.private.join(format!("schema-{}.json", uuid::Uuid::new_v4()));
        std::fs::create_dir_all(request.private)?;
        std::fs::write(&file, schema.json().to_string())?;
        let output = command.env("TACKROOM_OUTPUT_SCHEMA", &file).output().await;
        std::fs::remove_file(file).ok();
        output
    }
}

/// What the providers' own SDKs read.
fn variables(via: &Via, environment: &Environment) -> Vec<(&'static str, String)> {
    let mut variables = detour::past_proxies(environment).to_vec();
    for (url, usual, key) in [
        ("ANTHROPIC_BASE_URL", detour::ANTHROPIC, "ANTHROPIC_API_KEY"),
        ("OPENAI_BASE_URL", detour::OPENAI, "OPENAI_API_KEY"),
    ] {
        variables.push((url, via.instead_of(environment.get(url).unwrap_or(usual))));
        variables.extend((!via.is_live()).then(|| (key, Via::NO_KEY.to_owned())));
    }
    variables
}

fn conclude(Output { exit, stdout, log, .. }: Output, wants_output: bool) -> Outcome {
    let said = |what: &str| {
        let log = text::clip(log.trim(), LOG_BYTES);
        format!("the agent's command {what} ({exit})\n{log}").trim_end().to_owned()
    };
    if exit == TRY_LATER {
        return Outcome::Unavailable { reason: said("asks to be tried later"), retry_after: None };
    }
    if exit.could_not_start() {
        return Outcome::Broken { reason: said("could not start; install it, or correct `run`") };
    }
    let failure = (!exit.success()).then(|| said("failed"));
    let output = (wants_output && exit.success()).then(|| serde_json::from_str(&stdout).ok());
    Outcome::Replied(Reply {
        text: stdout.trim_end().to_owned(),
        output: output.flatten(),
        failure,
    })
}
