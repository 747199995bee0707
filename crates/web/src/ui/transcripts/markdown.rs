//! The shape of an agent's Markdown, and nothing that acts: HTML, links and images stay text.

use maud::{Markup, PreEscaped, Render, html};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::ui::Text;

pub(super) fn render(text: &str) -> Markup {
    shaped(text).unwrap_or_else(|| html! { p.prose { (Text(text.trim())) } })
}

/// `None` where Markdown would hide some of it: a link's definition, or a cell that a row has too many.
fn shaped(text: &str) -> Option<Markup> {
    let events = Parser::new_ext(text, Options::ENABLE_TABLES);
    if events.reference_definitions().iter().next().is_some() {
        return None;
    }
    let (mut page, mut closers) = (String::new(), Vec::new());
    // Where the last text ended, and the last cell.
    let (mut read, mut cells_end) = (0, 0);
    for (event, range) in events.into_offset_iter() {
        match event {
            Event::Start(tag) => {
                let (opener, closer) = ends(&tag, &text[..range.start], &text[range]);
                page += &opener;
                closers.push(closer);
            }
            Event::End(TagEnd::TableRow)
                if text.get(cells_end..range.end).is_some_and(|rest| rest.trim().len() > 1) =>
            {
                return None;
            }
            Event::End(tag) => {
                cells_end = if tag == TagEnd::TableCell { range.end } else { cells_end };
                page += &closers.pop()?;
            }
            Event::Code(code) => html! { code { (Text(code)) } }.render_to(&mut page),
            Event::Text(words) | Event::Html(words) | Event::InlineHtml(words) => {
                // A backslash is more often part of a path or a pattern than an escape.
                if text.get(read..range.start).is_some_and(|skipped| skipped.ends_with('\\')) {
                    page.push('\\');
                }
                read = range.end;
                Text(words).render_to(&mut page);
            }
            Event::SoftBreak | Event::HardBreak => page += "<br>",
            Event::Rule => page += "<hr>",
            // The options for these are off.
            Event::InlineMath(_)
            | Event::DisplayMath(_)
            | Event::FootnoteReference(_)
            | Event::TaskListMarker(_) => {}
        }
    }
    Some(PreEscaped(page))
}

/// The markup around a tag's content. `source` is all of the tag, and `before` what precedes it.
fn ends(tag: &Tag<'_>, before: &str, source: &str) -> (String, String) {
    // In `__init__.py` and `a*b*c` the marks are part of the name.
    let opens_word =
        before.chars().next_back().is_none_or(|it| it.is_whitespace() || "*([|".contains(it));
    let name = match tag {
        Tag::Emphasis | Tag::Strong if source.starts_with('_') || !opens_word => {
            let marks = &source[..if *tag == Tag::Strong { 2 } else { 1 }];
            return (marks.to_owned(), marks.to_owned());
        }
        Tag::List(Some(first)) => return (format!("<ol start=\"{first}\">"), "</ol>".to_owned()),
        Tag::HtmlBlock => return ("<p class=\"prose\">".to_owned(), "</p>".to_owned()),
        Tag::Link { dest_url, title, .. } | Tag::Image { dest_url, title, .. } => {
            let target = format!("{dest_url} {title}");
            return (String::new(), html! { span.muted { " (" (Text(target.trim())) ")" } }.into());
        }
        Tag::Paragraph => "p",
        Tag::Heading { .. } => "h3",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) => "pre",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        _ => "span",
    };
    (format!("<{name}>"), format!("</{name}>"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_was_written_is_lost() {
        for text in ["__init__.py and a*b*c", "src/**/a and lib/**/b", r"C:\_x\\y \* z"] {
            assert_eq!(render(text).into_string(), format!("<p>{text}</p>"));
        }
        let table = |row| render(&format!("| a | b |\n|---|---|\n{row}\n")).into_string();
        assert!(table("| `c || d` | e |").contains("| `c || d` | e |"));
        assert!(table("| c | d | e").contains("| c | d | e"));
        for row in ["| c | **d** |", "c | d", "| c |"] {
            assert!(table(row).contains("<tr><td>c</td><td>"), "{row}");
        }
    }

    #[test]
    fn only_the_shape_becomes_markup() {
        for (markdown, page) in [
            (
                "3. **Run** `<b>`",
                r#"<ol start="3"><li><strong>Run</strong> <code>&lt;b&gt;</code></li></ol>"#,
            ),
            ("<script>x</script>", r#"<p class="prose">&lt;script&gt;x&lt;/script&gt;</p>"#),
            ("a <img src=x> &#27;", "<p>a &lt;img src=x&gt; \\u{1b}</p>"),
            ("![a](//x/\"y 't')", r#"<p>a<span class="muted"> (//x/&quot;y t)</span></p>"#),
            ("[a](javascript:x)", r#"<p>a<span class="muted"> (javascript:x)</span></p>"#),
            ("```\"><b>\n<i>\n```", "<pre>&lt;i&gt;\n</pre>"),
            ("[note]: hidden", r#"<p class="prose">[note]: hidden</p>"#),
        ] {
            assert_eq!(render(markdown).into_string(), page);
        }
    }
}
