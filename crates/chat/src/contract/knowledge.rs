//! The passages that answer side questions. The model picks one, and the user gets it as written.

use std::path::{Path, PathBuf};

use tackroom_core::{Diagnostics, Source, Spanned};

use super::locate;

/// All of it is in every prompt of its use case.
const MAX_BYTES: usize = 64 << 10;

#[derive(Debug, PartialEq)]
pub(crate) struct Passage {
    /// The Markdown heading that it stands under, which is often the question.
    pub(crate) heading: String,
    pub(crate) text: String,
}

pub(super) fn read(
    names: &[Spanned<String>],
    root: &Path,
    files: &mut Vec<PathBuf>,
) -> Result<Vec<Passage>, Diagnostics> {
    let (mut all, mut size) = (Vec::new(), 0);
    for name in names {
        let file = locate(root, name)?;
        let source = Source::read(root, &file)?;
        size += source.text().len();
        let found = passages(source.text());
        if size > MAX_BYTES {
            let limit = format!("a use case's knowledge may hold at most {} KiB", MAX_BYTES >> 10);
            return Err(name.span.error(limit).help("split it over several use cases").into());
        } else if found.is_empty() {
            return Err(name.span.error("this file has no paragraph").into());
        }
        all.extend(found);
        files.push(file);
    }
    Ok(all)
}

fn passages(text: &str) -> Vec<Passage> {
    let (mut found, mut heading, mut is_open) = (Vec::<Passage>::new(), "", false);
    for line in text.split(['\n', '\r']).map(str::trim_end) {
        let title =
            line.strip_prefix('#').and_then(|rest| rest.trim_start_matches('#').strip_prefix(' '));
        match (title, found.last_mut()) {
            (Some(title), _) => heading = title.trim(),
            _ if line.is_empty() => {}
            // A list belongs with the sentence that announces it.
            (None, Some(last))
                if is_open || (last.heading == heading && last.text.ends_with(':')) =>
            {
                last.text.extend(["\n", line]);
            }
            (None, _) => found.push(Passage { heading: heading.to_owned(), text: line.to_owned() }),
        }
        is_open = title.is_none() && !line.is_empty();
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_passage_is_a_paragraph_with_its_list() {
        let found = passages(
            "# FAQ\n## How long?\nTen\ndays.\n \nBring:\n\n- a card\n#1 rule\n## Fee?\n\nNone.",
        );
        let found: Vec<_> =
            found.iter().map(|it| (it.heading.as_str(), it.text.as_str())).collect();
        assert_eq!(
            found,
            [
                ("How long?", "Ten\ndays."),
                ("How long?", "Bring:\n- a card\n#1 rule"),
                ("Fee?", "None.")
            ]
        );
    }
}
