//! Writes a value into a prompt: text as it is, and all else as JSON rather than as Python would.

use std::io;

use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind, Output, Value};

/// A list can hold one value many times over, and so be far larger as text than it is in memory.
const MAX_BYTES: usize = 16 << 20;

pub(super) fn value(out: &mut Output<'_>, value: &Value) -> Result<(), Error> {
    if let ValueKind::String | ValueKind::Undefined = value.kind() {
        return Ok(write!(out, "{value}")?);
    }
    let mut json = Capped(Vec::new());
    serde_json::to_writer(&mut json, value)
        .map_err(|error| Error::new(ErrorKind::BadSerialization, error.to_string()))?;
    Ok(out.write_str(&String::from_utf8_lossy(&json.0))?)
}

struct Capped(Vec<u8>);

impl io::Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_BYTES {
            return Err(io::Error::other(format!(
                "it is more than {} MiB of JSON",
                MAX_BYTES >> 20
            )));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
