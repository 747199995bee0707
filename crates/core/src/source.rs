//! A user's file, and places in it.

use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::Diagnostic;

/// The most that a configuration file, prompt, schema, task or suite may hold.
const MAX_BYTES: u64 = 32 << 20;

/// The text of a file and the name that messages call it by. Cheap to clone.
#[derive(Clone)]
pub struct Source {
    name: Arc<str>,
    text: Arc<str>,
}

impl Source {
    /// A byte order mark and CRLF line ends are dropped, so that how a file was saved has no effect.
    pub fn new(name: impl Into<Arc<str>>, text: &str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
        Self { name: name.into(), text: text.into() }
    }

    /// Reads `root/path`, which messages will call `path`.
    pub fn read(root: &Path, path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        Ok(Self::new(path.as_ref().display().to_string(), &Self::read_exactly(root, &path)?))
    }

    /// The path from `root` of the file that `name` means in the first of `folders` that has it.
    /// No name leads out of `root`.
    pub fn locate(root: &Path, folders: &[&str], name: &str) -> Option<PathBuf> {
        folders.iter().find_map(|folder| {
            let mut path = PathBuf::from(folder);
            for part in Path::new(name).components() {
                match part {
                    Component::Normal(part) => path.push(part),
                    Component::CurDir => {}
                    Component::ParentDir if path.pop() => {}
                    _ => return None,
                }
            }
            root.join(&path).is_file().then_some(path)
        })
    }

    /// The text of `root/path`, byte for byte.
    pub fn read_exactly(root: &Path, path: impl AsRef<Path>) -> Result<String, Diagnostic> {
        let name = path.as_ref().display().to_string();
        let mut bytes = Vec::new();
        std::fs::File::open(root.join(path))
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| Diagnostic::new(format!("cannot read {name}: {error}")))?;
        if bytes.len() as u64 > MAX_BYTES {
            let limit = MAX_BYTES >> 20;
            return Err(Diagnostic::new(format!("{name} is larger than the limit of {limit} MiB")));
        }
        match std::str::from_utf8(&bytes) {
            Ok(text) => Ok(text.to_owned()),
            Err(error) => {
                let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
                Err(Diagnostic::new(format!("{name}:{line} is not UTF-8 text"))
                    .help("save the file as UTF-8"))
            }
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// A range of bytes, moved inside the text and onto character boundaries if need be.
    pub fn span(&self, range: Range<usize>) -> Span {
        let start = self.text.floor_char_boundary(range.start);
        let end = self.text.ceil_char_boundary(range.end.clamp(start, self.text.len()));
        Span { source: self.clone(), range: start..end }
    }

    /// Each line that holds anything.
    pub fn lines(&self) -> impl Iterator<Item = Span> {
        let mut end = 0;
        let lines = self.text.split_inclusive('\n').map(move |line| {
            end += line.len();
            self.span(end - line.len()..end)
        });
        lines.filter(|line| !line.text().trim().is_empty())
    }

    pub fn whole(&self) -> Span {
        self.span(0..self.text.len())
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// A place in a user's file.
#[derive(Clone, Debug)]
pub struct Span {
    pub(crate) source: Source,
    pub(crate) range: Range<usize>,
}

impl Span {
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self)
    }

    /// For a pattern that the regex library refused.
    pub fn not_a_regex(&self, error: impl fmt::Display) -> Diagnostic {
        // The library draws the pattern first and gives its reason last.
        let error = error.to_string();
        let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        self.error("this is not a regular expression").help(why)
    }

    pub fn file(&self) -> &str {
        self.source.name()
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// Line and column, both counted from 1.
    pub fn position(&self) -> (usize, usize) {
        let before = &self.source.text[..self.range.start];
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    }

    /// The key under which this value stands, if it is spelt `name`.
    #[must_use]
    pub fn key(&self, name: &str) -> Self {
        let found = self.source.text[..self.range.start].rfind(name);
        found.map_or_else(|| self.clone(), |start| self.source.span(start..start + name.len()))
    }

    /// Narrows to the first occurrence of `part`, if the file spells it that way.
    #[must_use]
    pub fn narrow(&self, part: &str) -> Self {
        match self.text().find(part) {
            Some(offset) => {
                let start = self.range.start + offset;
                self.source.span(start..start + part.len())
            }
            None => self.clone(),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, column) = self.position();
        write!(f, "{}:{line}:{column}", self.file())
    }
}
