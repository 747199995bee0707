//! `run_command` and `run_tests`.

use std::time::Duration;

use tackroom_core::text;
use tackroom_host::{Exit, Shell};

use crate::Sink;

/// Below the default idle limit, so that the model hears of a hang before the run is stopped.
const DEFAULT_SECONDS: u64 = 600;
pub(super) const MAX_SECONDS: u64 = 3600;

/// How it ended, then both ends of what it printed. An error unless it exits 0.
pub(super) async fn run(
    shell: &Shell,
    script: &str,
    seconds: Option<u64>,
    sink: &Sink,
    room: usize,
) -> Result<String, String> {
    let seconds =
        seconds.filter(|seconds| *seconds > 0).unwrap_or(DEFAULT_SECONDS).min(MAX_SECONDS);
    let sink = sink.clone();
    let command = shell.logged(script).timeout(Duration::from_secs(seconds));
    let output = command.on_output(move || sink.alive()).output().await.map_err(|error| {
        format!(
            "The command could not start: {error}. If it is long, put it in a file and run that."
        )
    })?;
    let ending = match output.exit {
        Exit::TimedOut => format!(
            "Stopped after {seconds} s. Run less at once, or give run_command a larger \
             timeout_seconds, up to {MAX_SECONDS}."
        ),
        exit => exit.to_string(),
    };
    let report = format!("{ending}\n{}", text::clip(&output.log, room));
    if output.exit.success() { Ok(report) } else { Err(report) }
}
