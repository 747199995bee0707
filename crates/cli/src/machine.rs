//! The one place that reads the process's surroundings.

use std::sync::LazyLock;

use anyhow::Context;
use etcetera::BaseStrategy;
use jiff::Timestamp;
use tackroom_core::RunId;
use tackroom_host::{Environment, Host};
use tackroom_project::Machine;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::exit::Exit;

pub(crate) fn this_one() -> anyhow::Result<Machine> {
    let environment: Environment = std::env::vars_os().collect();
    let dir = std::env::current_dir().context("cannot find the working directory")?;
    let state = match environment.get("TACKROOM_HOME") {
        Some(home) => dir.join(home),
        None => {
            let folders = etcetera::base_strategy::choose_native_strategy()
                .context("set HOME or TACKROOM_HOME")?;
            folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("tackroom")
        }
    };
    let host =
        Host::new(environment, std::env::current_exe().context("cannot find our own program")?);
    let name = || whoami::hostname().unwrap_or_else(|_| "a machine without a name".to_owned());
    Ok(Machine { host, dir, state, name, clock: Timestamp::now, new_id })
}

/// Random from its first letter, so that a short prefix is unique. No letter can be misread.
fn new_id() -> RunId {
    let letter =
        || fastrand::choice(b"23456789abcdefghjkmnpqrstvwxyz").map(|&byte| char::from(byte));
    RunId::new(std::iter::from_fn(letter).take(10).collect::<String>())
}

/// Cancelled by Ctrl-C, a request to terminate or a hang-up. A second request does not wait.
pub(crate) fn interruption() -> anyhow::Result<CancellationToken> {
    let token = CancellationToken::new();
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    if !is_under_nohup() {
        // A terminal that closes often sends two, so these never count as a second request.
        let (mut hangup, cancel) = (signal(SignalKind::hangup())?, token.clone());
        tokio::spawn(async move { hangup.recv().await.inspect(|()| cancel.cancel()) });
    }
    let cancel = token.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if cancel.is_cancelled() {
                std::process::exit(Exit::Interrupted as i32);
            }
            cancel.cancel();
        }
    });
    Ok(token)
}

/// Whether we were started with hang-ups ignored, which a handler would undo. Asking ignores them.
#[expect(unsafe_code, reason = "only the C library tells what a signal was set to")]
fn is_under_nohup() -> bool {
    // SAFETY: the signal exists, and ignoring it runs no code of ours.
    static WERE_IGNORED: LazyLock<bool> =
        LazyLock::new(|| unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) == libc::SIG_IGN });
    *WERE_IGNORED
}
