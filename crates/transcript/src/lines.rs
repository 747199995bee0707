//! Turns a file, plain or compressed, into records. Damage to one line never costs another.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::UTF_8;

use crate::Damage;
use crate::json::{Index, Json, last_object};

/// Small enough to stay in the processor's cache while it is checked, split and indexed.
const CHUNK: usize = 128 << 10;
const HUGE_LINE: usize = 16 << 20;
/// A longer line is skipped, so that a few compressed bytes cannot fill the memory.
const MAX_LINE: usize = 256 << 20;

/// The path without the ending of a compressed file.
pub(crate) fn uncompressed(file: &Path) -> std::path::PathBuf {
    let is_compressed = file.extension().is_some_and(|it| it == "zst" || it == "gz");
    if is_compressed { file.with_extension("") } else { file.to_owned() }
}

/// Buffers that are kept from one file to the next.
#[derive(Debug, Default)]
pub(crate) struct Lines {
    buffer: Vec<u8>,
    index: Index,
}

struct Splitter<'a, F> {
    index: &'a mut Index,
    damage: Damage,
    line: u64,
    take: F,
}

impl Lines {
    /// Hands each record to `take`, with the number of its line.
    pub(crate) fn read(&mut self, file: &Path, take: impl FnMut(u64, Json<'_>)) -> Damage {
        let mut splitter =
            Splitter { index: &mut self.index, damage: Damage::default(), line: 0, take };
        if let Err(why) = open(file).and_then(|source| splitter.drain(source, &mut self.buffer)) {
            splitter.damage.broken_files += 1;
            splitter.damage.first = Some(format!("{} ({why})", splitter.line.max(1)));
        }
        let damage = splitter.damage;
        if self.buffer.len() > HUGE_LINE {
            *self = Self::default();
        }
        damage
    }
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let file = File::open(path)?;
    Ok(match path.extension().and_then(|ending| ending.to_str()) {
        Some("zst") => Box::new(zstd::Decoder::new(file)?),
        Some("gz") => Box::new(flate2::read::MultiGzDecoder::new(file)),
        _ => Box::new(file),
    })
}

impl<F: FnMut(u64, Json<'_>)> Splitter<'_, F> {
    fn drain(&mut self, mut source: impl Read, buffer: &mut Vec<u8>) -> io::Result<()> {
        // The buffer starts with `held` bytes of a line whose end has not come yet.
        let (mut held, mut is_too_long) = (0, false);
        loop {
            if held > MAX_LINE {
                (held, is_too_long) = (0, true);
            }
            if buffer.len() < held + CHUNK {
                buffer.resize(held + CHUNK, 0);
            }
            let filled = match source.read(&mut buffer[held..held + CHUNK]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(count) if count > 0 => held + count,
                end => {
                    self.lines(&buffer[..held], is_too_long);
                    return end.map(drop);
                }
            };
            held = match memchr::memrchr(b'\n', &buffer[held..filled]).map(|at| held + at + 1) {
                Some(end) => {
                    self.lines(&buffer[..end], std::mem::take(&mut is_too_long));
                    buffer.copy_within(end..filled, 0);
                    filled - end
                }
                None => filled,
            };
        }
    }

    /// Whole lines, but for the first if its start was dropped.
    fn lines(&mut self, mut bytes: &[u8], starts_too_long: bool) {
        if starts_too_long {
            self.line += 1;
            self.damage.at(self.line).unreadable_lines += 1;
            bytes = &bytes[line_end(bytes)..];
        }
        let valid = UTF_8.decode_without_bom_handling_and_without_replacement(bytes);
        let mut start = 0;
        while start < bytes.len() {
            let end = start + line_end(&bytes[start..]);
            self.line += 1;
            if let Some(text) = &valid {
                self.records(&text[start..end]);
            } else {
                let (text, was_mended) = UTF_8.decode_without_bom_handling(&bytes[start..end]);
                if was_mended {
                    self.damage.at(self.line).invalid_utf8_lines += 1;
                }
                self.records(&text);
            }
            start = end;
        }
    }

    fn records(&mut self, line: &str) {
        self.damage.huge_lines += u64::from(line.len() > HUGE_LINE);
        let mut rest = line.trim_start_matches('\u{feff}').trim_ascii();
        let mut records = 0;
        while let Some((record, after)) = self.index.object(rest) {
            (self.take)(self.line, record);
            (records, rest) = (records + 1, after.trim_ascii_start());
        }
        if records > 1 {
            self.damage.at(self.line).joined_lines += 1;
        }
        if !rest.is_empty() {
            self.damage.at(self.line).unreadable_lines += 1;
            self.salvage(rest);
        }
    }

    /// A writer that died in mid-line leaves the next record on the same line.
    fn salvage(&mut self, mut rest: &str) {
        let mut whole = Vec::new();
        while let Some(start) = last_object(rest) {
            // The cut may also fall just after an object inside the lost record.
            let is_record = |(object, _): (Json<'_>, _)| {
                let [kind, session, payload] = object.pick(["type", "sessionId", "payload"]);
                kind.exists() && (session.exists() || payload.exists())
            };
            if !self.index.object(&rest[start..]).is_some_and(is_record) {
                break;
            }
            whole.push(&rest[start..]);
            rest = rest[..start].trim_ascii_end();
        }
        for text in whole.into_iter().rev() {
            if let Some((record, _)) = self.index.object(text) {
                (self.take)(self.line, record);
            }
        }
    }
}

fn line_end(bytes: &[u8]) -> usize {
    memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1)
}
