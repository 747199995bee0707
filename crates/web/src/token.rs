//! The secret that a caller must show.

use std::fmt;

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use subtle::ConstantTimeEq;
use tackroom_core::Digest;

/// Only its hash is kept, so that a comparison takes as long whatever is shown.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    /// `None` if it is empty, or could not be sent in a header.
    pub fn new(secret: &str) -> Option<Self> {
        let secret = secret.trim();
        let can_be_sent = secret.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
        (can_be_sent && !secret.is_empty()).then(|| Self(Digest::of(secret)))
    }

    pub(crate) fn is_in(&self, headers: &HeaderMap) -> bool {
        let shown =
            headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        shown.is_some_and(|(scheme, secret)| {
            scheme.eq_ignore_ascii_case("bearer")
                && Digest::of(secret.trim()).as_bytes().ct_eq(self.0.as_bytes()).into()
        })
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token")
    }
}
