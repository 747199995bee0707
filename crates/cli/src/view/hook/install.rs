//! What was installed, and what is left for the person to do.

use tackroom_core::text;
use tackroom_hook::Cli;
use tackroom_project::hook::{Installation, Wired};

use crate::view::Paint;
use crate::view::table::table;

const TRUST: &str = "codex skips hooks until you trust them: start it here, trust the folder, and accept them in `/hooks`.\n\
Its eval trials need your trust too: give the agent `args: [--dangerously-bypass-hook-trust]`.";

pub(crate) fn installation(installed: &Installation) -> String {
    let primer = match &installed.primer {
        Some(primer) => text::headline(primer, 70).plain(),
        None => "none: set `hooks.primer` in .tackroom/tackroom.yaml".notable(),
    };
    let kept = text::count(installed.keep_days as usize, "day");
    let does = table([
        ["primer".faint(), primer],
        ["protected".faint(), installed.protected.join(", ").plain()],
        ["at Stop".faint(), installed.stop.join(", ").plain()],
        ["snapshots".faint(), format!("at each prompt, kept for {kept}")],
    ]);
    let files = installed
        .files
        .iter()
        .map(|wired| format!("{} {}\n", if wired.changed { "wrote" } else { "kept " }, wired.file));
    let has_codex = installed.files.iter().any(|wired| wired.agent == Cli::Codex);
    let trust = if has_codex { TRUST.notable() } else { String::new() };
    format!(
        "{does}\n\n{}\nCommit these files to give your team the same hooks.\n{trust}",
        String::from_iter(files)
    )
}

pub(crate) fn removal(files: &[Wired]) -> String {
    let line = |wired: &Wired| match wired.changed {
        true => format!("took our hooks out of {}\n", wired.file),
        false => format!("found none of our hooks in {}\n", wired.file),
    };
    files.iter().map(line).collect()
}
