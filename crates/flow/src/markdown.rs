//! Text in Markdown that stays text. In code, GitHub neither renders it, nor mentions anyone, nor
//! closes an issue for it.

use tackroom_core::text;

const QUOTED_BYTES: usize = 3000;

/// More backticks than any run of them in `text`.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

/// Text as a block of code.
pub fn quote(text: &str) -> String {
    let text = text::printable(&text::clip(text.trim_end(), QUOTED_BYTES)).into_owned();
    let fence = fence(&text, 3);
    format!("{fence}text\n{text}\n{fence}\n")
}

/// The first line of a text as a span of code.
pub fn code(text: &str) -> String {
    let text = text::headline(text, 200).replace(char::is_control, " ");
    let (fence, pad) = (fence(&text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A bar ends a cell even inside code.
pub(crate) fn cell(text: &str) -> String {
    code(text).replace('|', "\\|")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_gets_out_of_its_code() {
        assert_eq!(quote("```\nCloses #1 @all"), "````text\n```\nCloses #1 @all\n````\n");
        assert_eq!(cell("`a` | b\nc"), "`` `a` \\| b ``");
    }
}
