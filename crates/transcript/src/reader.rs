//! Tells from a file's content which CLI wrote it, and reads it as that.

use std::path::Path;

use jiff::Timestamp;

use crate::claude::{self, Claude};
use crate::codex::{self, Codex};
use crate::item::{Header, Item, Listener, Spot, Voice};
use crate::json::{Json, unescape};
use crate::lines::Lines;
use crate::{Agent, Damage, Kind, Turn};

/// How much of the agent's last message a turn keeps, in bytes.
const BEFORE: usize = 600;
/// Any longer wait between two responses was a wait for a person.
const LONGEST_STEP_MS: i64 = 30 * 60 * 1000;

enum Format {
    Claude(Claude),
    Codex(Box<Codex>),
}

/// What is known of a file once it has been read.
pub(crate) struct Reading {
    /// `None` if it is no transcript.
    pub(crate) agent: Option<Agent>,
    pub(crate) header: Header,
    pub(crate) damage: Damage,
}

/// Where a format's reader puts what it finds.
pub(crate) struct Output<'a> {
    pub(crate) file: &'a Path,
    pub(crate) header: Header,
    listener: &'a mut dyn Listener,
    unknown: Damage,
    is_interrupted: bool,
    /// The agent's last message, with its escapes: few are ever decoded.
    said: String,
}

pub(crate) fn read(lines: &mut Lines, file: &Path, listener: &mut dyn Listener) -> Reading {
    let mut out = Output {
        file,
        header: Header::default(),
        listener,
        unknown: Damage::default(),
        is_interrupted: false,
        said: String::new(),
    };
    let mut format = None;
    let mut damage = lines.read(file, |line, record| {
        if format.is_none() {
            format = Format::of(record);
        }
        match &mut format {
            Some(Format::Claude(claude)) => claude.read(line, record, &mut out),
            Some(Format::Codex(codex)) => codex.read(line, record, &mut out),
            None if claude::is_bookkeeping(&record.get("type").text()) => {}
            None => out.unknown(&record.get("type").text()),
        }
    });
    let agent = format.map(|format| match format {
        Format::Claude(claude) => {
            claude.finish(&mut out);
            Agent::Claude
        }
        Format::Codex(_) => Agent::Codex,
    });
    if agent.is_some() {
        damage.add(&out.unknown);
    }
    Reading { agent, header: out.header, damage }
}

impl Format {
    fn of(record: Json<'_>) -> Option<Self> {
        match (codex::recognises(record), claude::recognises(record)) {
            (true, _) => Some(Self::Codex(Box::default())),
            (_, true) => Some(Self::Claude(Claude::default())),
            _ => None,
        }
    }
}

impl Output<'_> {
    pub(crate) fn emit(&mut self, spot: Spot, item: Item<'_>) {
        match &item {
            Item::Interrupt(_) => self.is_interrupted = true,
            Item::Message(content)
                if spot.voice == Voice::Main && self.listener.wants_context() =>
            {
                let said = content.texts().last().and_then(Json::escaped);
                said.unwrap_or_default().clone_into(&mut self.said);
            }
            _ => {}
        }
        self.listener.hear(spot, item);
    }

    /// A turn at this point of the conversation, for the reader to complete and emit.
    pub(crate) fn turn(&self, spot: Spot, kind: Kind, text: String, key: String) -> Turn {
        let said = unescape(&self.said);
        Turn {
            file: self.file.to_owned(),
            line: spot.line,
            at: spot.at,
            kind,
            text,
            key,
            id: None,
            cwd: self.header.cwd.clone(),
            branch: self.header.branch.clone(),
            after_interrupt: self.is_interrupted,
            before: ending(&said),
            copies: Vec::new(),
        }
    }

    pub(crate) fn typed(&mut self, turn: Turn) {
        self.is_interrupted &= !turn.kind.is_human();
        let spot = Spot { line: turn.line, at: turn.at, voice: Voice::Main };
        self.emit(spot, Item::Typed(Box::new(turn)));
    }

    pub(crate) fn unknown(&mut self, kind: &str) {
        self.unknown.unknown(kind, 1);
    }
}

/// Measures how long the agent worked: from a prompt to its response, and on from each to the next.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock(Option<Timestamp>);

impl Clock {
    /// The milliseconds of work that ended with `item`.
    pub(crate) fn tick(&mut self, spot: Spot, item: &Item<'_>) -> u32 {
        let Some(now) = spot.at else { return 0 };
        let is_work = match item {
            Item::Response { .. } if spot.voice == Voice::Main => true,
            Item::Typed(turn) if matches!(turn.kind, Kind::Queued | Kind::Aside) => return 0,
            Item::Typed(_) | Item::Told { .. } if spot.voice == Voice::Main => false,
            _ => return 0,
        };
        // Timestamps step backwards now and then.
        let then = self.0.replace(self.0.map_or(now, |then| then.max(now)));
        let step =
            then.filter(|_| is_work).map(|then| now.as_millisecond() - then.as_millisecond());
        step.unwrap_or(0).clamp(0, LONGEST_STEP_MS) as u32
    }
}

/// The end of what the agent said. No secret is cut in two, since neither half would be recognised.
fn ending(said: &str) -> String {
    if said.len() <= BEFORE {
        return said.to_owned();
    }
    let said = tackroom_core::Redactor::default().text(said);
    let Some(start) = said.len().checked_sub(BEFORE) else { return said.into_owned() };
    let end = &said[said.ceil_char_boundary(start)..];
    end.trim_start_matches(|c: char| c.is_ascii_graphic()).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_secret_is_left_by_the_cut() {
        let key = format!(
            "-----BEGIN PRIVATE KEY-----\n{}",
            format!("{}\n", "Ab1".repeat(21)).repeat(30)
        );
        assert_eq!(ending(&format!("Here: {key}-----END PRIVATE KEY-----")), "Here: [redacted]");
        let rest = " ok".repeat(BEFORE / 3 - 2);
        assert_eq!(ending(&format!("a-password-that-only-the-environment-knows{rest}")), rest);
    }
}
