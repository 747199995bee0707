//! What a tool is asked, for whom, and to what end.

use std::borrow::Cow;

use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub arguments: &'a Map<String, Value>,
    /// Whom the conversation belongs to: an object with an `id`, or null.
    pub user: &'a Value,
    pub conversation: &'a str,
    pub purpose: Purpose<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Purpose<'a> {
    /// It changes nothing, so it is always safe to repeat.
    Read,
    /// It must happen at most once. `again` says that a call with this key may have arrived before.
    Act { key: &'a str, again: bool },
}

impl<'a> Call<'a> {
    pub(crate) fn key(&self) -> Option<&'a str> {
        match self.purpose {
            Purpose::Read => None,
            Purpose::Act { key, .. } => Some(key),
        }
    }

    pub(crate) fn user_id(&self) -> Option<Cow<'a, str>> {
        self.user.get("id").filter(|id| !id.is_null()).map(as_text)
    }
}

/// A string as it is, and any other value as JSON.
pub(crate) fn as_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}
