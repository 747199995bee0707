//! `read_file`: one page of a file, and where the next begins.

use std::num::NonZeroUsize;

use super::Files;

/// What a line's number, its tab and its end take, at most.
const LINE_FRAME_BYTES: usize = 8;

/// Where a page starts, and how many lines it may have. Lines and columns count from 1.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::builtin) struct Start {
    pub(super) offset: Option<usize>,
    pub(super) limit: Option<NonZeroUsize>,
    /// For going on within a line that is longer than a page.
    pub(super) column: Option<usize>,
}

#[derive(Debug, Default)]
pub(in crate::builtin) struct Page {
    lines: Vec<(usize, String)>,
    note: Option<String>,
}

impl Page {
    pub(super) fn numbered(&self) -> String {
        self.render(|number, line| format!("{number}\t{line}"))
    }

    pub(in crate::builtin) fn plain(&self) -> String {
        self.render(|_, line| line.to_owned())
    }

    fn render(&self, show: impl Fn(usize, &str) -> String) -> String {
        let lines = self.lines.iter().map(|(number, line)| show(*number, line));
        lines.chain(self.note.iter().map(|note| format!("[{note}]"))).collect::<Vec<_>>().join("\n")
    }
}

impl Files {
    /// A page of about `room` bytes. A folder reads as a list of its names.
    pub(in crate::builtin) fn read(
        &self,
        path: &str,
        start: Start,
        room: usize,
    ) -> Result<Page, String> {
        let place = self.locate(path)?;
        let bytes = match place.absolute.is_dir() {
            true => self.list(path)?.join("\n").into_bytes(),
            false => self.load(&place)?,
        };
        let text = String::from_utf8_lossy(&bytes);
        page(text.strip_prefix('\u{feff}').unwrap_or(&text), start, room)
    }
}

fn page(text: &str, start: Start, mut room: usize) -> Result<Page, String> {
    let total = text.lines().count();
    let first = start.offset.unwrap_or(1).max(1);
    if total == 0 {
        return Ok(Page { lines: Vec::new(), note: Some("It is empty.".to_owned()) });
    } else if first > total {
        return Err(format!("The last line is {total}. Use a smaller offset."));
    }
    let mut page = Page::default();
    let mut skipped = start.column.unwrap_or(1).saturating_sub(1);
    let limit = start.limit.map_or(usize::MAX, NonZeroUsize::get);
    for (number, line) in (1..).zip(text.lines()).skip(first - 1).take(limit) {
        let line = line.char_indices().nth(skipped).map_or("", |(at, _)| &line[at..]);
        if line.len() + LINE_FRAME_BYTES > room && !page.lines.is_empty() {
            break;
        } else if line.len() > room {
            let part = &line[..line.floor_char_boundary(room)];
            let column = skipped + part.chars().count() + 1;
            let note =
                format!("Line {number} goes on. Read more with offset {number}, column {column}.");
            return Ok(Page { lines: vec![(number, part.to_owned())], note: Some(note) });
        }
        room = room.saturating_sub(line.len() + LINE_FRAME_BYTES);
        page.lines.push((number, line.to_owned()));
        skipped = 0;
    }
    let next = first + page.lines.len();
    page.note = (next <= total)
        .then(|| format!("Lines {first}-{} of {total}. Read more with offset {next}.", next - 1));
    Ok(page)
}
