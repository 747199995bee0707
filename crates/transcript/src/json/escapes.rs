//! Decodes a JSON string's escapes.
//!
//! claude cuts long output between the halves of a surrogate pair, and a strict decoder refuses
//! the whole line for it. Here half a pair becomes U+FFFD, and an unknown escape stays as written.

use std::borrow::Cow;

#[inline]
pub(crate) fn unescape(escaped: &str) -> Cow<'_, str> {
    if escaped.as_bytes().contains(&b'\\') { decode(escaped).into() } else { escaped.into() }
}

fn decode(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = memchr::memchr(b'\\', rest.as_bytes()) {
        text.push_str(&rest[..at]);
        let (character, length) = escape(&rest[at..]).unwrap_or(('\\', 1));
        text.push(character);
        rest = &rest[at + length..];
    }
    text + rest
}

/// What the escape at the start of `text` stands for, and its length.
fn escape(text: &str) -> Option<(char, usize)> {
    let character = match *text.as_bytes().get(1)? {
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        itself @ (b'"' | b'\\' | b'/') => itself.into(),
        _ => {
            let units = [unit(text)?].into_iter().chain(unit(&text[6..]));
            let character = char::decode_utf16(units).next()?.unwrap_or('\u{fffd}');
            return Some((character, 6 * character.len_utf16()));
        }
    };
    Some((character, 2))
}

fn unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix("\\u")?.get(..4).filter(|digits| !digits.starts_with('+'))?;
    u16::from_str_radix(digits, 16).ok()
}
