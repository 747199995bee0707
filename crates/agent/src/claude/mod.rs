//! The `claude` CLI as an agent.

mod detour;
mod events;
mod ledger;
mod settings;
mod tools;
mod trial;

use std::io;
use std::path::Path;

use serde_json::json;
use tackroom_core::Diagnostics;
use tackroom_host::{Command, Host};
use tackroom_model::Price;
use tackroom_tape::Via;

pub(crate) use self::detour::recordable;
use self::events::Events;
use self::ledger::Ledger;
use self::settings::Settings;
use crate::headless::{Dialect, OutputSchema, Program, Turn};
use crate::{AgentSpec, Outcome, Request, Sink};

pub(crate) const PROGRAM: Program =
    Program { name: "claude", npm_package: "@anthropic-ai/claude-code" };

/// Set by a claude that started us. Ours would refuse to start, or not save its conversation.
const OUTER_SESSION: [&str; 5] = [
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
];

#[derive(Clone, Debug)]
pub struct Claude {
    model: Option<String>,
    price: Option<Price>,
    args: Vec<String>,
    /// By claude's own names.
    tools: Option<Vec<String>>,
    max_turns: Option<u32>,
    pub(crate) via: Option<Via>,
}

impl Claude {
    pub(crate) fn new(spec: &AgentSpec) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        let tools = spec.tools.as_ref().map(|names| {
            let own = names.iter().filter_map(|name| found.take(tools::own_names(name)));
            own.flatten().collect()
        });
        found.or(Self {
            model: spec.model.as_ref().map(|model| model.value.clone()),
            price: spec.price.as_ref().map(|price| price.value),
            args: spec.args.as_ref().map(|args| args.value.clone()).unwrap_or_default(),
            tools,
            max_turns: spec.max_turns.as_ref().map(|turns| turns.value),
            via: None,
        })
    }

    pub(crate) async fn has_login(&self, host: &Host, dir: &Path) -> Result<(), String> {
        // Settings among the arguments may hold a key, which `auth status` would not see.
        if self.args.iter().any(|arg| arg.starts_with("--settings")) {
            return Ok(());
        }
        match PROGRAM.refusal(host, dir, ["auth", "status"]).await {
            Some(said) if said.contains(r#""loggedIn": false"#) => {
                Err("claude is not logged in; run `claude auth login`, or set ANTHROPIC_API_KEY"
                    .into())
            }
            _ => Ok(()),
        }
    }

    pub(crate) async fn run(&self, request: &Request<'_>, sink: &Sink) -> Outcome {
        if request.budget_usd.is_some_and(|usd| usd <= 0.0) {
            return Outcome::Stopped;
        }
        PROGRAM.attempt(request, sink, |turn| self.prepare(turn)).await
    }

    fn prepare(&self, turn: &Turn<'_>) -> io::Result<(Command, Events)> {
        let Turn { request, resumes, .. } = turn;
        let settings = Settings::write(turn, self.via.as_ref())?;
        let schema = request.output.map(|schema| OutputSchema::new(schema.json(), Dialect::Plain));
        // claude counts at its own prices. Under a `price`, the engine stops it by what we report.
        let budget = request.budget_usd.filter(|_| self.price.is_none());
        let options = [
            ("--resume", resumes.map(|conversation| conversation.id.to_owned())),
            ("--model", self.model.clone()),
            ("--tools", self.tools.as_ref().map(|tools| tools.join(","))),
            ("--max-turns", self.max_turns.map(|turns| turns.to_string())),
            ("--max-budget-usd", budget.map(|usd| usd.to_string())),
            ("--json-schema", schema.as_ref().map(|schema| schema.json.to_string())),
        ];
        let options = options.into_iter().filter_map(|(flag, it)| Some([flag.to_owned(), it?]));
        // `client_composed` is what keeps `/clear` from running and `@file` from being read.
        let message = json!({ "role": "user", "content": turn.prompt });
        let input = json!({ "type": "user", "message": message, "client_composed": true });

        let command = (settings.apply(request.shell.program(PROGRAM.name).arg("-p")))
            .args(["--input-format", "stream-json", "--output-format", "stream-json"])
            .args(["--verbose", "--include-partial-messages"])
            .args(options.flatten())
            .args(self.tools.as_ref().map(|_| "--strict-mcp-config"))
            .args(&self.args)
            .stdin(format!("{input}\n"));
        let command = OUTER_SESSION.into_iter().fold(command, Command::env_remove);
        let logs_in = self.via.as_ref().is_none_or(Via::is_live);
        let command =
            if request.isolated { trial::isolate(command, turn, logs_in)? } else { command };

        let expected = self.tools.iter().flatten().filter(|tool| !settings.denies(tool)).cloned();
        let expected = expected.collect();
        let ledger = Ledger::new(self.price, *resumes);
        Ok((command, Events::new(request.shell.dir(), schema, expected, ledger, settings.notice)))
    }
}
