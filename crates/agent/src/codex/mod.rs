//! The `codex` CLI as an agent.

mod calls;
mod config;
mod events;
mod failure;
mod provider;
mod rollout;
mod trial;

use std::io;
use std::path::Path;

use tackroom_core::{Cost, Diagnostics, Usage};
use tackroom_host::{Command, Environment, Host};
use tackroom_model::{Price, list_price};
use tackroom_tape::Via;

use self::config::Config;
use self::events::Events;
use self::provider::Provider;
use self::rollout::Rollouts;
use crate::headless::{Dialect, OutputSchema, Program, Turn};
use crate::{AgentSpec, Outcome, Request, Sink, detour};

pub(crate) const PROGRAM: Program = Program { name: "codex", npm_package: "@openai/codex" };
const MAX_PROMPT_CHARS: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct Codex {
    model: Option<String>,
    price: Option<Price>,
    args: Vec<String>,
    has_tools: bool,
    pub(crate) via: Option<Via>,
}

impl Codex {
    pub(crate) fn new(spec: &AgentSpec) -> Result<Self, Diagnostics> {
        if let Some(tools) = spec.tools.as_ref().filter(|tools| !tools.is_empty()) {
            let error = tools.span.error("codex cannot be limited to some of its tools");
            return Err(error.help("use `tools: []`, `access: read`, or a `tools` check").into());
        }
        Ok(Self {
            model: spec.model.as_ref().map(|model| model.value.clone()),
            price: spec.price.as_ref().map(|price| price.value),
            args: spec.args.as_ref().map(|args| args.value.clone()).unwrap_or_default(),
            has_tools: spec.tools.is_none(),
            via: None,
        })
    }

    pub(crate) fn recordable(
        &self,
        environment: &Environment,
        dir: &Path,
    ) -> Result<String, String> {
        let home = config::users_home(environment, dir);
        let user = config::read(&home);
        provider::check_arguments(&self.args)?;
        let provider = Provider::chosen(&user, &home, environment)?;
        if provider.settings["requires_openai_auth"] == true {
            trial::check_login(&home, &user).map_err(|error| error.to_string())?;
        }
        Ok(provider.login())
    }

    pub(crate) async fn has_login(&self, host: &Host, dir: &Path) -> Result<(), String> {
        // `codex login status` knows only of the stored login, which a key or a provider replaces.
        let home = config::users_home(host.environment(), dir);
        let provider = provider::check_arguments(&self.args)
            .and_then(|()| Provider::chosen(&config::read(&home), &home, host.environment()));
        if !provider.is_ok_and(|provider| provider.settings["requires_openai_auth"] == true) {
            return Ok(());
        }
        match PROGRAM.refusal(host, dir, ["login", "status"]).await {
            Some(said) if said.contains("Not logged in") => {
                Err("codex is not logged in; run `codex login`, or set CODEX_API_KEY".to_owned())
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn priced(&self) -> Result<(), String> {
        let why = match &self.model {
            _ if self.price.is_some() => return Ok(()),
            Some(model) if list_price(model, Usage::default()) != Cost::Unknown => return Ok(()),
            Some(model) => format!("`{model}` has no list price"),
            None => "the agent names no `model`".to_owned(),
        };
        Err(format!(
            "codex reports no cost and {why}; give the agent `price: {{ input: …, output: … }}`, \
             in US dollars per million tokens"
        ))
    }

    pub(crate) async fn run(&self, request: &Request<'_>, sink: &Sink) -> Outcome {
        PROGRAM.attempt(request, sink, |turn| self.prepare(turn)).await
    }

    fn prepare(&self, turn: &Turn<'_>) -> io::Result<(Command, Events)> {
        let Turn { request, prompt, resumes, folder } = *turn;
        let length = prompt.chars().count();
        if length > MAX_PROMPT_CHARS {
            return Err(io::Error::other(format!(
                "the prompt has {length} characters and codex takes {MAX_PROMPT_CHARS}; \
                 put the long part in a file, or use another agent"
            )));
        }
        let config = Config::new(turn, self.has_tools, &self.args, self.via.as_ref())?;
        let mut command = (request.shell.program(PROGRAM.name))
            .args(["exec", "--json", "--skip-git-repo-check"])
            .args(config.arguments()?)
            .args(self.model.iter().flat_map(|model| ["--model", model]));
        if request.isolated {
            command = command.env("CODEX_HOME", &config.home).env_remove("CODEX_SQLITE_HOME");
        }
        let environment = request.shell.host().environment();
        for (name, value) in self.via.iter().flat_map(|_| detour::past_proxies(environment)) {
            command = command.env(name, value);
        }
        let schema = request.output.map(|schema| OutputSchema::new(schema.json(), Dialect::Strict));
        if let Some(schema) = &schema {
            let file = folder.join("schema.json");
            std::fs::write(&file, schema.json.to_string())?;
            command = command.arg("--output-schema").arg(file);
        }
        let command = (command.args(&self.args))
            .args(resumes.into_iter().flat_map(|conversation| ["resume", conversation.id]))
            .arg("-")
            .stdin(prompt);

        let meter = Meter { price: self.price, estimates: config.uses_login };
        let rollouts = Rollouts::new(&config.home, request.shell.dir(), meter, self.model.clone());
        Ok((command, Events::new(rollouts, resumes, schema, config.notice)))
    }
}

/// Prices tokens, which is all that codex reports.
#[derive(Clone, Copy, Debug)]
struct Meter {
    price: Option<Price>,
    /// A stored login may be a subscription.
    estimates: bool,
}

impl Meter {
    fn cost(self, model: Option<&str>, usage: Usage) -> Cost {
        match self.price.map(|price| price.cost(usage)) {
            Some(Cost::Known(usd)) if self.estimates => Cost::Estimate(usd),
            Some(cost) => cost,
            None => model.map_or(Cost::Unknown, |model| list_price(model, usage)),
        }
    }
}
