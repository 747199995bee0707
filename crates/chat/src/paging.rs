//! Long lists, a page at a time.

use tackroom_store::Cursor;

use crate::ChatError;

/// Which page is wanted. By default the first, with everything on it.
#[derive(Clone, Debug, Default)]
pub struct Paging {
    /// The `next` of the page before.
    pub after: Option<String>,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Where the following page begins, if there is one. A URL can hold it as it is.
    pub next: Option<String>,
}

impl Paging {
    /// Where to read from, and how many: one more than fit, to learn whether a page follows.
    pub(crate) fn range(&self) -> Result<(Option<Cursor>, u32), ChatError> {
        if self.limit == Some(0) {
            return Err(ChatError::Invalid("`limit` must be at least 1".to_owned()));
        }
        let after =
            self.after.as_deref().map(str::parse).transpose().map_err(|()| Self::astray())?;
        Ok((after, self.limit.unwrap_or(u32::MAX).saturating_add(1)))
    }

    pub(crate) fn astray() -> ChatError {
        ChatError::Invalid("`after` must be what the page before gave as its `next`".to_owned())
    }

    /// The page among what was read for [`Self::range`].
    pub(crate) fn page<T>(&self, read: impl IntoIterator<Item = (Cursor, T)>) -> Page<T> {
        let (places, mut items): (Vec<_>, Vec<_>) = read.into_iter().unzip();
        let limit = self.limit.map_or(usize::MAX, |limit| limit as usize);
        items.truncate(limit);
        Page { items, next: (places.len() > limit).then(|| places[limit - 1].to_string()) }
    }
}
