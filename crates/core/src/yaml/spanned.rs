//! A value that remembers where it stood.

use std::borrow::Cow;
use std::ops::Deref;

use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{READING, locate};
use crate::{Source, Span};

/// A value and its place in the file. Serde's `flatten` and `untagged` lose the place: avoid them.
#[derive(Clone, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Spanned<T> {
    /// A value that we supply ourselves, and that stands in no file.
    pub fn given(value: T) -> Self {
        Self { value, span: Source::new("(built in)", "").whole() }
    }
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl From<&Source> for Spanned<String> {
    fn from(source: &Source) -> Self {
        Self { value: source.text().to_owned(), span: source.whole() }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Spanned<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let read = serde_saphyr::Spanned::<T>::deserialize(deserializer)?;
        let span = READING
            .with_borrow(|source| source.as_ref().map(|source| locate(source, read.defined)))
            .ok_or_else(|| {
                de::Error::custom("a value with a place must come from `yaml::parse`")
            })?;
        Ok(Self { value: read.value, span })
    }
}

impl<T: Serialize> Serialize for Spanned<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(serializer)
    }
}

impl<T: JsonSchema> JsonSchema for Spanned<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        generator.subschema_for::<T>()
    }
}
