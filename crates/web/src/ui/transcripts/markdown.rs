//! The shape of an agent's Markdown, and nothing that acts: HTML, links and images stay text.

use maud::{Markup, PreEscaped, Render, html};
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::ui::Text;

pub(super) fn render(text: &str) -> Markup {
    let events = Parser::new_ext(text, Options::ENABLE_TABLES);
    // Definitions of links are not shown, and could hide what the agent wrote.
    if events.reference_definitions().iter().next().is_some() {
        return html! { p.prose { (Text(text.trim())) } };
    }
    let (mut page, mut closers) = (String::new(), Vec::new());
    for event in events {
        match event {
            Event::Start(tag) => {
                let (opener, closer) = ends(&tag);
                page += &opener;
                closers.push(closer);
            }
            Event::End(_) => page += &closers.pop().unwrap_or_default(),
            Event::Code(code) => html! { code { (Text(code)) } }.render_to(&mut page),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                Text(text).render_to(&mut page);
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
    PreEscaped(page)
}

/// The markup before and after a tag's content.
fn ends(tag: &Tag<'_>) -> (String, String) {
    let name = match tag {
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
