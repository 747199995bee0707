//! Hashes that identify content.

use sha2::{Digest as _, Sha256};

/// SHA-256 over a sequence of parts. Each is prefixed with its length, so boundaries count.
#[derive(Clone, Debug, Default)]
pub struct Digest(Sha256);

impl Digest {
    pub fn of(content: impl AsRef<[u8]>) -> String {
        Self::default().part(content).finish()
    }

    #[must_use]
    pub fn part(mut self, part: impl AsRef<[u8]>) -> Self {
        let part = part.as_ref();
        self.0.update((part.len() as u64).to_le_bytes());
        self.0.update(part);
        self
    }

    pub fn finish(self) -> String {
        hex::encode(self.0.finalize())
    }
}
