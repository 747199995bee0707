//! The lines of a private key that was cut, numbered, or shown in part by a diff or a search.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::REDACTED;

const KIND: &str = "PRIVATE KEY";

/// How long the full lines of PEM, OpenSSH and MIME are.
const WIDTHS: [usize; 3] = [64, 70, 76];
/// Beside a key's own marker, less is enough.
const LEAST_WIDTH: usize = 60;

/// A real one, or one in a quoted string.
static LINE_BREAK: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\r\n]|\\+[rn]"));

/// Base64 in the first group, and in the second any mark that joins it to more.
static WIDE_RUN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:\\[nt])?([[:alnum:]+/]{62,}={0,2})([._-]?)"));

fn pattern(source: &str) -> Regex {
    #[expect(clippy::expect_used, reason = "the patterns are constant, and tests use them")]
    Regex::new(source).expect("a valid pattern")
}

struct Line<'a> {
    text: &'a str,
    /// Where in the whole text its last base64 is. A number, a name or a quote may stand before.
    data: Range<usize>,
}

impl<'a> Line<'a> {
    /// `None` for one of only punctuation, such as what joins two strings.
    fn at(start: usize, text: &'a str) -> Option<Self> {
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
        let bytes = text.as_bytes();
        let (before, after) = bytes.split_at(bytes.iter().rposition(u8::is_ascii_alphanumeric)?);
        let end = before.len() + after.iter().take_while(|byte| is_base64(byte)).count();
        let first = before.iter().rposition(|byte| !is_base64(byte)).map_or(0, |at| at + 1);
        // A patch keeps the sign of an added line.
        let first = first.max(text.starts_with('+').into());
        Some(Self { text, data: start + first..start + end })
    }

    fn is_full(&self) -> bool {
        self.data.len() >= LEAST_WIDTH
    }

    fn marks(&self, which: &str) -> bool {
        self.text.contains(which) && self.text.contains(KIND)
    }
}

/// Without the base64 that follows a key's BEGIN line or leads up to its END line.
pub(super) fn without_marked(text: &str) -> Cow<'_, str> {
    if !text.contains(KIND) {
        return text.into();
    }
    let (mut lines, mut start) = (Vec::new(), 0);
    let breaks = LINE_BREAK.find_iter(text.as_bytes()).map(|found| found.range());
    for next in breaks.chain(std::iter::once(text.len()..text.len())) {
        lines.extend(Line::at(start, &text[start..next.start]));
        start = next.end;
    }
    let marks = |at: usize, which| lines.get(at).is_some_and(|line| line.marks(which));
    let (mut secret, mut end) = (Vec::new(), 0);
    for block in lines.chunk_by(|a, b| a.is_full() == b.is_full()) {
        let first = end;
        end += block.len();
        if !block[0].is_full() {
            continue;
        }
        // A key's last line is as a rule a short one.
        if let Some(marker) = (end..=end + 1).find(|at| marks(*at, "-----END ")) {
            secret.extend(&lines[first..marker]);
        } else if first > 0 && marks(first - 1, "-----BEGIN ") {
            secret.extend(block);
        }
    }
    without(text, secret.into_iter().map(|line| line.data.clone()))
}

/// Without anything that could be a full line of a key. A certificate's look the same.
pub(super) fn without_unmarked(text: &str) -> Cow<'_, str> {
    let lines = WIDE_RUN.captures_iter(text.as_bytes()).filter_map(|found| {
        // What goes on after a dot or a dash is a name or a path.
        let run = found.get(1).filter(|_| found[2].is_empty())?;
        let (bytes, has) = (run.as_bytes(), |is: fn(&u8) -> bool| run.as_bytes().iter().any(is));
        let sign = usize::from(bytes[0] == b'+' && !WIDTHS.contains(&bytes.len()));
        // A hash is written in one case.
        let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
        (is_mixed && WIDTHS.contains(&(bytes.len() - sign))).then(|| run.start() + sign..run.end())
    });
    without(text, lines)
}

/// `parts` are in order, and do not overlap.
fn without(text: &str, parts: impl Iterator<Item = Range<usize>>) -> Cow<'_, str> {
    let (mut clean, mut read) = (String::new(), 0);
    for part in parts {
        clean.extend([&text[read..part.start], REDACTED]);
        read = part.end;
    }
    if clean.is_empty() { text.into() } else { (clean + &text[read..]).into() }
}

#[cfg(test)]
mod tests {
    use crate::Redactor;

    const BEGIN: &str = "-----BEGIN RSA PRIVATE KEY-----";
    const END: &str = "-----END RSA PRIVATE KEY-----";

    /// Ways in which tools and programs write a line.
    const DRESSES: [fn(&str) -> String; 8] = [
        |line| format!("{line}\n"),
        |line| format!("{line}\r\n"),
        |line| format!("{line}\\n"),
        |line| format!("+{line}\n"),
        |line| format!("-    {line}\n"),
        |line| format!("    12→{line}\n"),
        |line| format!("keys/old.pem:12:{line}\n"),
        |line| format!("  \"{line}\\n\" +\n"),
    ];

    fn full() -> String {
        "Zq1/".repeat(16)
    }

    #[test]
    fn either_marker_is_enough_whatever_stands_before_the_lines() {
        let full = full();
        for dress in DRESSES {
            let cut = [&full, &full, "Zq==", END, "after"].map(dress).concat();
            let clean = ["[redacted]", "[redacted]", "[redacted]", END, "after"].map(dress);
            assert_eq!(Redactor::default().text(&cut), clean.concat());
            let cut = ["before", BEGIN, &full, &full].map(dress).concat();
            let clean = Redactor::default().text(&cut);
            assert!(clean.contains("before") && !clean.contains("Zq"), "{clean}");
        }
    }

    #[test]
    fn lines_with_no_marker_are_stored_but_do_not_leave_the_machine() {
        for dress in DRESSES {
            let middle = [full(), full() + "Zq1/Zq"].map(|line| dress(&line)).concat();
            assert!(!Redactor::default().finds_secret(&middle));
            assert_eq!(Redactor::default().outbound(&middle), dress("[redacted]").repeat(2));
        }
        assert_eq!(Redactor::default().outbound(&format!("KEY={}", full())), "KEY=[redacted]");
    }

    #[test]
    fn certificates_hashes_paths_and_code_that_reads_keys_are_no_secrets() {
        let (redactor, full) = (Redactor::default(), full());
        let code = format!("{full}\n-----END CERTIFICATE-----\nhead = '{BEGIN}'\nfoot = '{END}'");
        assert!(!redactor.finds_secret(&code));
        let plain = format!("{}\n{full}.java\n{full}{full}\n", "9f".repeat(32));
        assert_eq!(redactor.outbound(&plain), plain);
    }
}
