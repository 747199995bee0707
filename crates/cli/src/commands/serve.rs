//! `serve`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tackroom_core::{Diagnostic, Diagnostics};
use tackroom_project::{Machine, chat};
use tackroom_web::{Ending, Limits, Listener, Log, Note, Service, Token, trouble_to};

use crate::args::serve::ServeArgs;
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view::{self, Paint};

pub(super) async fn dispatch(
    machine: Machine,
    args: ServeArgs,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let token = machine.host.environment().get("TACKROOM_TOKEN").and_then(Token::new);
    let token = token.ok_or_else(|| {
        let error =
            Diagnostic::new("TACKROOM_TOKEN must hold the secret that callers will send, in ASCII");
        Diagnostics::from(
            error.help("make one with: export TACKROOM_TOKEN=$(openssl rand -hex 32)"),
        )
    })?;
    let listener = Listener::bind(&args.listen).await.map_err(|error| {
        let error = Diagnostic::new(format!("cannot listen on {}: {error}", args.listen));
        Diagnostics::from(error.help("give `--listen` a free HOST:PORT; port 0 takes any"))
    })?;
    let limits = Limits {
        body_bytes: args.max_body.get() as usize * 1024,
        requests_per_second: args.max_requests,
        texts_per_minute: args.max_texts,
        grace: Duration::from_secs(args.grace.into()),
    };
    let log: Log = Arc::new(move |note: Note<'_>| {
        if args.log_requests || !matches!(note, Note::Answered { .. }) {
            terminal.say(&view::serve::entry((machine.clock)(), note));
        }
    });
    let engine = chat::open_watched(&machine, Some(trouble_to(log.clone()))).await?;
    let stop = crate::machine::interruption()?;

    let url = format!("http://{}", listener.address());
    terminal.result(&json!({"url": url}), |_| format!("Serving on {}", url.strong()))?;
    match (Service { engine, token, limits, log }).run(listener, stop).await {
        Ending::Drained => Ok(Exit::Done),
        Ending::CutShort => {
            terminal.say("Stopped with turns under way. The next start finishes their actions.");
            Ok(Exit::Undecided)
        }
    }
}
