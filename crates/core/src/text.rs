//! Fitting text into the room that a reader has.

use std::borrow::Cow;

/// Keeps the start and the end of text longer than `limit` bytes, and says how much is missing.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    // The end of a log usually holds its conclusion, so it gets the larger share.
    let head = text.floor_char_boundary(limit / 3);
    let tail = text.ceil_char_boundary(text.len() - (limit - limit / 3));
    joined(&text[..head], (tail - head) as u64, &text[tail..]).into()
}

/// The two ends of a text around a note of what was left out between them.
///
/// Both are cut back to whole lines where they have any, so that no secret is left half shown,
/// where redaction would not recognise it.
pub fn joined(head: &str, omitted: u64, tail: &str) -> String {
    let whole_head = head.rsplit_once('\n').map_or(head, |(lines, _)| lines);
    let whole_tail = tail.split_once('\n').filter(|(_, lines)| !lines.is_empty());
    let whole_tail = whole_tail.map_or(tail, |(_, lines)| lines);
    let omitted = omitted + (head.len() - whole_head.len() + tail.len() - whole_tail.len()) as u64;
    format!("{whole_head}\n[… {omitted} bytes left out …]\n{whole_tail}")
}

/// `1.5s`, `42s`, `3m 05s` or `2h 10m`.
pub fn duration(seconds: f64) -> String {
    match seconds as u64 {
        0..10 => format!("{seconds:.1}s"),
        whole @ 10..60 => format!("{whole}s"),
        whole @ 60..3600 => format!("{}m {:02}s", whole / 60, whole % 60),
        whole => format!("{}h {:02}m", whole / 3600, whole / 60 % 60),
    }
}

/// The first line that holds anything, cut to `limit` characters.
pub fn headline(text: &str, limit: usize) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    match line.char_indices().nth(limit) {
        Some((cut, _)) => format!("{}…", line[..cut].trim_end()),
        None => line.to_owned(),
    }
}

/// Text with control characters spelt out, so that a terminal or a page shows them rather than
/// obeys them. Those that turn the direction of writing can make a line read as another.
pub fn printable(text: &str) -> Cow<'_, str> {
    let obeyed = |c: char| match c {
        '\n' | '\t' => false,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            true
        }
        _ => c.is_control(),
    };
    if !text.contains(obeyed) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if obeyed(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// The name that `given` is most likely a misspelling of. For hints only: it never picks for anyone.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let length = given.chars().count();
    let tolerance = length.div_ceil(3);
    let alike = known.into_iter().filter(|name| name.chars().count().abs_diff(length) <= tolerance);
    let distances = alike.map(|name| (strsim::osa_distance(given, name), name));
    distances.filter(|(distance, _)| *distance <= tolerance).min().map(|(_, name)| name)
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_keeps_whole_lines_from_both_ends() {
        let text: String = (1..=100).map(|n| format!("línea {n}\n")).collect();
        assert_eq!(clip(&text, 45), "línea 1\n[… 963 bytes left out …]\nlínea 99\nlínea 100\n");
        assert_eq!(clip("short", 45), "short");
    }

    #[test]
    fn escape_codes_are_spelt_out() {
        assert_eq!(printable("a\u{1b}[2J\rb\r\n"), "a\\u{1b}[2J\\rb\n");
        assert_eq!(printable("\u{202e}é שלום"), "\\u{202e}é שלום");
    }
}
