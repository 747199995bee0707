//! An author's reply template, taken apart so that its words can be translated without its values.

use tackroom_core::{Diagnostic, Scope, Spanned, Template};

use super::names::Names;
use crate::phrase::{Line, Part, holes};

#[derive(Debug)]
pub(crate) enum Wording {
    /// Words with holes, and what fills each.
    Plain { pattern: String, values: Vec<Template> },
    /// It has conditions or loops, so its words are known only once it is rendered.
    Whole(Template),
}

impl Wording {
    pub(super) fn new(source: &Spanned<String>, names: Names<'_>) -> Result<Self, Diagnostic> {
        let whole = Template::parse(source)?;
        names.check(whole.references(), &source.span)?;
        Ok(Self::plain(source).unwrap_or(Self::Whole(whole)))
    }

    fn plain(source: &Spanned<String>) -> Option<Self> {
        if ["{%", "{#", "{{-", "-}}"].iter().any(|mark| source.contains(mark))
            || !holes(source).is_empty()
        {
            return None;
        }
        let (mut pattern, mut values, mut rest) = (String::new(), Vec::new(), source.trim());
        while let Some(start) = rest.find("{{") {
            let end = start + rest[start..].find("}}")? + 2;
            let hole = &rest[start..end];
            let hole = Spanned { value: hole.to_owned(), span: source.span.narrow(hole) };
            values.push(Template::parse(&hole).ok()?);
            pattern.push_str(&format!("{}{{{}}}", &rest[..start], values.len()));
            rest = &rest[end..];
        }
        Some(Self::Plain { pattern: pattern + rest, values })
    }

    pub(crate) fn phrase(&self) -> Option<Part> {
        match self {
            Self::Plain { pattern, .. } => Some(Part::phrase(pattern)),
            Self::Whole(_) => None,
        }
    }

    pub(crate) fn line(&self, scope: &Scope) -> Result<Line, Diagnostic> {
        match self {
            Self::Plain { pattern, values } => {
                let values = values.iter().map(|value| value.render(scope).map(Part::Text));
                Ok(Part::phrase(pattern).with(values.collect::<Result<Vec<_>, _>>()?))
            }
            Self::Whole(template) => {
                Ok(Part::Text(template.render(scope)?.trim().to_owned()).into())
            }
        }
    }
}
