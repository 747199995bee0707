//! A tape's file: one JSON object a line.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tackroom_core::{Diagnostic, Source, Span, Spanned};

use crate::tape::{Call, Header, Heading, Item, Reply, is_default};
use crate::{Masks, Tape};

pub(crate) const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line {
    File {
        file: String,
        blob: String,
    },
    /// It shows the first `after.1` items of call `after.0` again, and then those that follow.
    Call {
        call: usize,
        #[serde(flatten)]
        heading: Heading,
        #[serde(default, skip_serializing_if = "is_default")]
        after: Option<(usize, usize)>,
    },
    Item(Arc<Item>),
    Reply(Reply),
}

impl Tape {
    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        let mut lines = source.lines();
        let first = lines.next().unwrap_or_else(|| source.whole());
        let damaged = |line: &Span| line.error(format!("the tape is damaged at {line}"));
        let header: Value = serde_json::from_str(first.text()).map_err(|_| damaged(&first))?;
        if let Some(format) = header["tape"].as_u64().filter(|format| *format > FORMAT.into()) {
            let why = format!("the tape has format {format}, and this tackroom knows {FORMAT}");
            return Err(first.error(why).help("upgrade tackroom"));
        }
        let header: Header = serde_json::from_value(header).map_err(|_| damaged(&first))?;
        let masks: Vec<_> = header.masks.iter().cloned().map(Spanned::given).collect();
        let masks = Masks::new(&masks).map_err(|_| damaged(&first))?;

        let mut tape = Self { header, masks, files: BTreeMap::new(), calls: Vec::new() };
        let mut open = None;
        for line in lines {
            let read = serde_json::from_str(line.text()).ok();
            read.and_then(|read| tape.add(read, &mut open)).ok_or_else(|| damaged(&line))?;
        }
        if open.is_some() || tape.calls.len() != tape.header.calls {
            return Err(first.error(format!("the tape {} is cut short", source.name())));
        }
        Ok(tape)
    }

    fn add(&mut self, line: Line, open: &mut Option<(Heading, Vec<Arc<Item>>)>) -> Option<()> {
        match line {
            Line::File { file, blob } => drop(self.files.insert(file, blob)),
            Line::Call { .. } if open.is_some() => return None,
            Line::Call { heading, after: None, .. } => *open = Some((heading, Vec::new())),
            Line::Call { heading, after: Some((call, items)), .. } => {
                let again = self.calls.get(call.checked_sub(1)?)?.shown.get(..items)?;
                *open = Some((heading, again.to_vec()));
            }
            Line::Item(item) => open.as_mut()?.1.push(item),
            Line::Reply(reply) => {
                let (heading, shown) = open.take()?;
                self.calls.push(Call { heading, shown, reply });
            }
        }
        Some(())
    }

    /// The earlier call that begins with the most of this one's items, and how many those are.
    fn repeated(&self, index: usize) -> Option<(usize, usize)> {
        let shared = |earlier: &Call| {
            let pairs = earlier.shown.iter().zip(&self.calls[index].shown);
            pairs.take_while(|(a, b)| Arc::ptr_eq(a, b) || a == b).count()
        };
        let earlier = (1..).zip(self.calls[..index].iter().map(shared));
        earlier.filter(|(_, items)| *items > 0).max_by_key(|(_, items)| *items)
    }
}

impl fmt::Display for Tape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (calls, masks) = (self.calls.len(), self.masks.sources());
        let header = serde_json::to_string(&Header { calls, masks, ..self.header.clone() });
        writeln!(f, "{}", header.map_err(|_| fmt::Error)?)?;
        let mut write =
            |line| writeln!(f, "{}", serde_json::to_string::<Line>(&line).map_err(|_| fmt::Error)?);
        for (file, blob) in self.files.clone() {
            write(Line::File { file, blob })?;
        }
        for (index, call) in self.calls.iter().enumerate() {
            let after = self.repeated(index);
            write(Line::Call { call: index + 1, heading: call.heading.clone(), after })?;
            for item in &call.shown[after.map_or(0, |(_, items)| items)..] {
                write(Line::Item(item.clone()))?;
            }
            write(Line::Reply(call.reply.clone()))?;
        }
        Ok(())
    }
}
