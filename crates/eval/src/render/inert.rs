//! Makes text from cases, agents and checks safe to show: it is read, and never obeyed.

use tackroom_core::text;

/// Spells out control characters, those that XML forbids, and those that turn text round.
pub(super) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text::printable(text).chars() {
        match c {
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => {
                shown.extend(c.escape_unicode());
            }
            _ => shown.push(c),
        }
    }
    shown
}

/// On one line, and cut to `limit` characters.
fn line(text: &str, limit: usize) -> String {
    text::headline(&visible(text).replace(['\n', '\t'], " "), limit)
}

/// A Markdown code span. Escaping would not do: GitHub finds mentions and links in escaped text.
pub(super) fn code(text: &str, limit: usize) -> String {
    let text = line(text, limit);
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    let pad = if longest > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A sentence of ours that may quote others' names. Words and numbers stay, and the rest is code.
pub(super) fn prose(sentence: &str, limit: usize) -> String {
    let sentence = line(sentence, limit);
    let words = sentence.split_whitespace().enumerate().map(|(index, whole)| {
        let opened = whole.trim_start_matches('(');
        let word = opened.trim_end_matches(['.', ',', ';', ':', ')', '…']);
        let (open, close) = (&whole[..whole.len() - opened.len()], &opened[word.len()..]);
        let is_word = word.chars().all(|c| c.is_alphabetic() || c == '\'');
        // A number and a stop at the start of a line would begin a list.
        let is_number = word.chars().all(|c| c.is_ascii_digit() || ".,%".contains(c))
            && (index > 0 || close.is_empty());
        if is_word || is_number {
            return whole.to_owned();
        }
        let quoted = word.strip_prefix('`').and_then(|word| word.strip_suffix('`'));
        format!("{open}{}{close}", code(quoted.unwrap_or(word), limit))
    });
    Vec::from_iter(words).join(" ")
}
