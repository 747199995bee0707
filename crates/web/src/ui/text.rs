//! The one way onto a page for text that a task, an agent, a tool or a file name supplied.

use std::fmt::Display;

use maud::Render;
use tackroom_core::text;

/// Markup in it is escaped, and characters that would be obeyed or hide others are spelt out as in
/// the terminal. It makes no element, so it suits attributes, titles and SVG too.
pub(super) struct Text<T>(pub(super) T);

impl<T: Display> Render for Text<T> {
    fn render_to(&self, buffer: &mut String) {
        text::printable(&self.0.to_string()).render_to(buffer);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_escape_codes_are_only_text() {
        assert_eq!(
            Text("<b a=\"&\">\u{1b}[2J\0").render().into_string(),
            "&lt;b a=&quot;&amp;&quot;&gt;\\u{1b}[2J\\u{0}"
        );
    }
}
