//! Where output goes: results to stdout, as text or as one JSON value, and all else to stderr.

use std::borrow::Cow;
use std::io::{IsTerminal, Write};

use serde::Serialize;
use serde_json::json;
use tackroom_core::{Diagnostic, Diagnostics, text};
use tackroom_project::Error;

use crate::exit::Exit;
use crate::view::Paint;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Terminal {
    pub(crate) json: bool,
}

impl Terminal {
    pub(crate) fn new(json: bool) -> Self {
        Self { json }
    }

    /// Prints a command's result: `value` for scripts, or what `text` makes of it for people.
    pub(crate) fn result<T: Serialize>(
        self,
        value: &T,
        text: impl FnOnce(&T) -> String,
    ) -> anyhow::Result<()> {
        if self.json {
            return self.value(value);
        }
        quiet_if_closed(writeln!(anstream::stdout(), "{}", text(value).trim_end_matches('\n')))
    }

    pub(crate) fn value(self, value: &impl Serialize) -> anyhow::Result<()> {
        if std::io::stdout().is_terminal() {
            return self.bytes(harmless(&serde_json::to_string_pretty(value)?).as_bytes());
        }
        let mut stdout = std::io::BufWriter::new(std::io::stdout().lock());
        let written = serde_json::to_writer_pretty(&mut stdout, value).map_err(Into::into);
        quiet_if_closed(written.and_then(|()| writeln!(stdout)).and_then(|()| stdout.flush()))
    }

    /// Prints bytes that another program may read, such as a patch. A terminal gets them as text.
    pub(crate) fn bytes(self, bytes: &[u8]) -> anyhow::Result<()> {
        let mut stdout = std::io::stdout();
        quiet_if_closed(if stdout.is_terminal() {
            stdout.write_all(text::printable(&String::from_utf8_lossy(bytes)).as_bytes())
        } else {
            stdout.write_all(bytes)
        })
    }

    /// Says something beside the result. Nobody to hear it is no reason to stop a run.
    pub(crate) fn say(self, line: &str) {
        // A mistake is rendered with its own colours, by a library that lets the 8-bit codes pass.
        let line = line.replace(|c| matches!(c, '\u{80}'..='\u{9f}'), "\u{fffd}");
        writeln!(anstream::stderr(), "{line}").ok();
    }

    pub(crate) fn warn(self, warnings: &[Diagnostic]) {
        warnings.iter().for_each(|warning| self.say(&warning.render(true)));
    }

    pub(crate) fn fail(self, error: &anyhow::Error) -> Exit {
        let mistakes = match error.downcast_ref::<Error>() {
            Some(Error::Invalid(mistakes)) => Some(mistakes),
            _ => error.downcast_ref::<Diagnostics>(),
        };
        let reason = format!("{error:#}");
        match mistakes {
            Some(mistakes) => self
                .say(&mistakes.iter().map(|it| it.render(true)).collect::<Vec<_>>().join("\n\n")),
            None => self.say(&format!("{}: {}", "error".bad(), reason.plain())),
        }
        if self.json {
            self.failure_as_json(&reason, mistakes);
        }
        if mistakes.is_some() { Exit::Invalid } else { Exit::Undecided }
    }

    pub(crate) fn failure_as_json(self, reason: &str, mistakes: Option<&Diagnostics>) {
        let errors = mistakes.cloned().unwrap_or_default();
        self.value(&json!({ "status": "error", "reason": reason, "errors": errors })).ok();
    }
}

/// The same JSON, as a line. By itself it escapes only some of what a terminal would obey.
fn harmless(json: &str) -> String {
    let escaped = |c: char| match text::printable(c.encode_utf8(&mut [0; 4])) {
        Cow::Borrowed(shown) => shown.to_owned(),
        Cow::Owned(_) => format!("\\u{:04x}", u32::from(c)),
    };
    json.chars().chain(['\n']).map(escaped).collect()
}

/// A reader such as `head` may stop before we do.
fn quiet_if_closed(written: std::io::Result<()>) -> anyhow::Result<()> {
    match written {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn json_for_a_terminal_has_the_same_value_and_nothing_to_obey() {
        let text = "é\u{1b}\u{7f}\u{9b}2J\u{202e}";
        let shown = super::harmless(&serde_json::to_string(text).unwrap());
        assert_eq!(shown, "\"é\\u001b\\u007f\\u009b2J\\u202e\"\n");
        assert_eq!(serde_json::from_str::<String>(&shown).unwrap(), text);
    }
}
