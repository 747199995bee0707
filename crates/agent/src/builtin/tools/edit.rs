//! `edit_file` and `write_file`.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Files;

/// How many places an error lists.
const MAX_LISTED: usize = 10;

pub(super) fn write(files: &Files, path: &str, content: &str) -> Result<String, String> {
    let place = files.locate_writable(path)?;
    files.store(&place, content)?;
    Ok(format!("Wrote {place}."))
}

/// Line endings play no part in the match, since the model never sees them. With `begun`, the edit
/// may have been made just before a crash, and must not be made twice.
pub(super) fn edit(
    files: &Files,
    path: &str,
    old: &str,
    new: &str,
    begun: bool,
) -> Result<String, String> {
    let place = files.locate_writable(path)?;
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    if old.is_empty() {
        return Err("`old` is empty. Give the text to replace, or use write_file.".to_owned());
    } else if old == new {
        return Err("`old` and `new` are the same. Put the changed text in `new`.".to_owned());
    }
    let mut stored = String::from_utf8(files.load(&place)?)
        .map_err(|_| format!("{place} is not UTF-8. Use run_command to change it."))?;
    let text = stored.replace("\r\n", "\n");
    if begun && text.contains(&new) && (new.contains(&old) || !text.contains(&old)) {
        return Ok(format!("{place} already holds the new text."));
    }
    let start =
        only_match(&text, &old).map_err(|why| format!("Nothing changed in {place}: {why}"))?;
    let range = with_carriage_returns(&stored, start..start + old.len());
    let usual = if ends_lines_with_crlf(&stored, range.start) { "\r\n" } else { "\n" };
    let new = with_endings(&new, &stored[range.clone()], usual);
    stored.replace_range(range, &new);
    files.store(&place, &stored)?;
    Ok(format!("Edited {place} at line {}.", line_of(&text, start)))
}

fn only_match(text: &str, old: &str) -> Result<usize, String> {
    let starts: Vec<usize> = text.match_indices(old).map(|(start, _)| start).collect();
    // `match_indices` passes over a match that overlaps the one before.
    let starts = match (starts.as_slice(), text.rfind(old)) {
        (&[first], Some(last)) if last != first => vec![first, last],
        _ => starts,
    };
    match starts.as_slice() {
        [start] => Ok(*start),
        [] => {
            let first = old.lines().map(str::trim).find(|line| !line.is_empty());
            let near = first.and_then(|line| text.find(line)).map(|start| line_of(text, start));
            let near = near.map(|line| format!(" Its first line is at line {line}."));
            Err(format!(
                "found 0 matches of `old`.{} Read the file, and copy the text exactly, spaces \
                 included, without line numbers.",
                near.unwrap_or_default()
            ))
        }
        all => {
            let lines = all.iter().take(MAX_LISTED).map(|start| line_of(text, *start).to_string());
            let more = (all.len() > MAX_LISTED).then(|| "…".to_owned());
            Err(format!(
                "found {} matches of `old`, at lines {}. Add the text around the one you mean.",
                all.len(),
                lines.chain(more).collect::<Vec<_>>().join(", ")
            ))
        }
    }
}

fn line_of(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

/// Where a range of the text with plain line endings lies in the text as it is `stored`.
fn with_carriage_returns(stored: &str, range: Range<usize>) -> Range<usize> {
    let moved = |offset: usize| {
        let endings = stored.match_indices("\r\n").enumerate();
        offset + endings.take_while(|(earlier, (at, _))| at - earlier < offset).count()
    };
    moved(range.start)..moved(range.end)
}

/// `new` with the line endings of what it replaces: a line that stays keeps its own.
fn with_endings(new: &str, replaced: &str, usual: &str) -> String {
    let stored: Vec<_> = replaced.split_inclusive('\n').collect();
    let plain: Vec<_> = stored.iter().map(|line| line.replace("\r\n", "\n")).collect();
    let new: Vec<_> = new.split_inclusive('\n').map(str::to_owned).collect();
    let changes = capture_diff_slices(Algorithm::Myers, &plain, &new).into_iter();
    let lines = changes.map(|change| match change.as_tag_tuple() {
        (DiffTag::Equal, kept, _) => stored[kept].concat(),
        (_, _, added) => new[added].concat().replace('\n', usual),
    });
    lines.collect()
}

/// Goes by the line at `offset`, or the one before if that has no end: a file may mix both kinds.
fn ends_lines_with_crlf(stored: &str, offset: usize) -> bool {
    let end = stored[offset..].find('\n').map(|at| offset + at).or_else(|| stored.rfind('\n'));
    end.is_some_and(|end| stored[..end].ends_with('\r'))
}
