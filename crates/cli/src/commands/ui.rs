//! `ui`.

use std::io::IsTerminal;
use std::process::Stdio;

use jiff::tz::TimeZone;
use serde_json::json;
use tackroom_core::{Diagnostic, Diagnostics};
use tackroom_host::Environment;
use tackroom_project::Machine;
use tackroom_project::transcripts::{Library, Selection};
use tackroom_web::{Listener, Secrets, Ui};

use crate::args::ui::UiArgs;
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view::Paint;

/// The same each time, so that a page's address still works after a restart.
const USUAL_PORT: u16 = 8710;

pub(super) async fn ui(machine: Machine, args: UiArgs, terminal: Terminal) -> anyhow::Result<Exit> {
    let listener = listen(args.port).await?;
    let is_watched = !terminal.json && std::io::stdout().is_terminal();
    let opener = opener(machine.host.environment()).filter(|_| is_watched && !args.no_open);
    let all = Selection::of(args.transcripts, TimeZone::system());
    let library = Library::new(machine.clone(), all, args.labels.file, args.question.into())?;
    let runs = super::open_runs(machine.clone(), Default::default()).await?;
    let ui = Ui::new(runs, library, machine, crate::machine::interruption()?);

    let (origin, mut secrets) = (format!("http://{}", listener.address()), Secrets::random());
    let url = format!("{origin}{}", secrets.link());
    terminal.result(&json!({ "url": url }), |_| {
        format!(
            "Open {}\n{}",
            url.strong(),
            "Whoever has this link can act as you. Ctrl-C stops.".faint()
        )
    })?;
    if let Some(opener) = opener {
        let mut command = tokio::process::Command::new(opener);
        command.arg(origin + &secrets.link_for_one_use()).process_group(0);
        // If no browser opens, the link is there to click.
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
    }
    ui.serve(listener, secrets).await;
    Ok(Exit::Done)
}

async fn listen(port: Option<u16>) -> Result<Listener, Diagnostics> {
    let bind = async |port: u16| Listener::bind(&format!("127.0.0.1:{port}")).await;
    let listener = match bind(port.unwrap_or(USUAL_PORT)).await {
        Err(_) if port.is_none() => bind(0).await,
        listener => listener,
    };
    listener.map_err(|error| {
        let error = Diagnostic::new(format!("cannot listen on 127.0.0.1: {error}"));
        error.help("give `--port` a free port; 0 takes any").into()
    })
}

/// The program that opens a link, if there is a screen here to open it on.
fn opener(environment: &Environment) -> Option<&'static str> {
    let has = |name| environment.get(name).is_some();
    if has("SSH_CONNECTION") {
        None
    } else if cfg!(target_os = "macos") {
        Some("open")
    } else {
        (has("DISPLAY") || has("WAYLAND_DISPLAY")).then_some("xdg-open")
    }
}
