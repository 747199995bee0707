//! Mistakes in users' files: what is wrong, where, and what to do.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::{Span, text};

/// More than this would not be read, and each takes a pass through its file to be shown.
const MAX_KEPT: usize = 100;
/// Among more names, looking for the nearest to each mistake would take longer than all else.
const MAX_COMPARED: usize = 500;
const MAX_LISTED: usize = 30;

/// One mistake.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub message: String,
    pub span: Option<Span>,
    pub help: Option<String>,
    /// It stops nothing.
    is_warning: bool,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), span: None, help: None, is_warning: false }
    }

    /// Gives it a place, unless it has one.
    #[must_use]
    pub fn at(mut self, span: &Span) -> Self {
        self.span.get_or_insert_with(|| span.clone());
        self
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    #[must_use]
    pub fn as_warning(self) -> Self {
        Self { is_warning: true, ..self }
    }

    /// Helps with the known name nearest to a misspelt one, or else with all of them.
    #[must_use]
    pub fn suggest(self, given: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let known: Vec<_> = known.into_iter().take(MAX_COMPARED + 1).collect();
        if known.len() > MAX_COMPARED {
            return self;
        }
        let names = || known.iter().map(AsRef::as_ref);
        match text::nearest(given, names()) {
            Some(nearest) => self.help(format!("did you mean `{nearest}`?")),
            None if known.is_empty() || known.len() > MAX_LISTED => self,
            None => {
                self.help(format!("expected one of: {}", names().collect::<Vec<_>>().join(", ")))
            }
        }
    }

    fn repeats(&self, other: &Self) -> bool {
        fn place(span: &Span) -> (&str, usize) {
            (span.file(), span.range.start)
        }
        self.span.as_ref().map(place) == other.span.as_ref().map(place)
            && (&self.message, &self.help) == (&other.message, &other.help)
    }

    /// The message with the lines that it is about.
    pub fn render(&self, colour: bool) -> String {
        let level = if self.is_warning { Level::WARNING } else { Level::ERROR };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(span) = &self.span {
            let snippet = Snippet::source(span.source.text()).path(span.file());
            group =
                group.element(snippet.annotation(AnnotationKind::Primary.span(span.range.clone())));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(text::printable(help)));
        }
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(span) = &self.span {
            write!(f, "{span}: ")?;
        }
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}

impl std::error::Error for Diagnostic {}

impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (line, column) = self.span.as_ref().map(Span::position).unzip();
        let mut object = serializer.serialize_struct("Diagnostic", 5)?;
        object.serialize_field("file", &self.span.as_ref().map(Span::file))?;
        object.serialize_field("line", &line)?;
        object.serialize_field("column", &column)?;
        object.serialize_field("message", &self.message)?;
        object.serialize_field("help", &self.help)?;
        object.end()
    }
}

/// Every mistake found so far, so that one pass reports them all.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// Adds a mistake, once: a step's folder is read for each flow that uses it.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        if self.0.len() > MAX_KEPT || self.0.iter().any(|known| known.repeats(&diagnostic)) {
            return;
        }
        self.0.push(match self.0.len() {
            MAX_KEPT => Diagnostic {
                is_warning: diagnostic.is_warning,
                ..Diagnostic::new(format!("there are more than these {MAX_KEPT}; mend them first"))
            },
            _ => diagnostic,
        });
    }

    /// The value, or `None` with the mistake noted.
    pub fn take<T>(&mut self, result: Result<T, impl Into<Self>>) -> Option<T> {
        result.map_err(|found| found.into().0.into_iter().for_each(|one| self.push(one))).ok()
    }

    /// Gives a place to each that has none.
    #[must_use]
    pub fn at(self, span: &Span) -> Self {
        Self(self.0.into_iter().map(|diagnostic| diagnostic.at(span)).collect())
    }

    /// `value` if nothing was wrong.
    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.iter()
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Diagnostics {}
