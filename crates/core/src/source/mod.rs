//! The text of a user's file.

mod span;

use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

pub use self::span::Span;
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
    /// A byte order mark is dropped and lines end in LF, so that how a file was saved has no effect.
    pub fn new(name: impl Into<Arc<str>>, text: &str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let text = match text.contains('\r') {
            true => text.replace("\r\n", "\n").replace('\r', "\n").into(),
            false => text.into(),
        };
        Self { name: name.into(), text }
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
        String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid.split(|&byte| byte == b'\n').count();
            Diagnostic::new(format!("{name}:{line} is not UTF-8 text"))
                .help("save the file as UTF-8")
        })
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
