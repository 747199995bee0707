//! Writes version 2 of git's index format.
//!
//! An index made once for all trials could not describe each trial's own files, and until something
//! refreshed it `git apply --index` and `git diff-index` would take them all for changed.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;

use crate::git::index::checksum;
use crate::git::{Entry, cli};

/// The length of any longer name is written as this.
const LONGEST_NAME: u16 = 0xFFF;

pub(super) struct IndexFile {
    bytes: Vec<u8>,
    id_length: usize,
}

impl IndexFile {
    /// `id_length` is that of an object's id in hexadecimal, which tells the hash in use.
    pub(super) fn new(entries: usize, id_length: usize) -> Self {
        let header = [*b"DIRC", 2_u32.to_be_bytes(), (entries as u32).to_be_bytes()];
        Self { bytes: header.concat(), id_length }
    }

    /// Entries must come in git's order.
    pub(super) fn add(&mut self, entry: &Entry, file: &Metadata) -> io::Result<()> {
        let start = self.bytes.len();
        let mode = u64::from_str_radix(entry.mode.octal(), 8).map_err(io::Error::other)?;
        let times = [file.ctime(), file.ctime_nsec(), file.mtime(), file.mtime_nsec()];
        let rest =
            [file.dev(), file.ino(), mode, file.uid().into(), file.gid().into(), file.size()];
        // Git keeps the low 32 bits of each.
        for number in times.map(i64::cast_unsigned).into_iter().chain(rest) {
            self.bytes.extend((number as u32).to_be_bytes());
        }
        self.bytes.extend(hex::decode(&entry.id).map_err(io::Error::other)?);
        let name = cli::bytes(&entry.path);
        let length = u16::try_from(name.len()).unwrap_or(u16::MAX).min(LONGEST_NAME);
        self.bytes.extend(length.to_be_bytes());
        self.bytes.extend(name);
        let padded = (self.bytes.len() - start + 1).next_multiple_of(8);
        self.bytes.resize(start + padded, 0);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Vec<u8> {
        self.bytes.extend(checksum(&self.bytes, self.id_length));
        self.bytes
    }
}
