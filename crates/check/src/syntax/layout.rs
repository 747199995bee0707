//! Undoes the choices that formatters make: punctuation, brackets, quotes and the case of digits.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Node;

/// Tokens that the shape of the tree makes redundant.
const PUNCTUATION: [&str; 5] = ["(", ")", ",", ";", "empty_statement"];

/// Nodes that add nothing when they hold a single child.
const WRAPPERS: [&str; 7] = [
    "expression_list",
    "expression_statement",
    "formal_parameters",
    "literal_element",
    "parenthesized_expression",
    "required_parameter",
    "with_item",
];

#[expect(clippy::expect_used, reason = "the pattern is constant, and a test uses it")]
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|N\{[^}]*\}|.)").expect("a valid pattern")
});

/// The plain form of a node whose children are plain already.
pub(super) fn remove(mut node: Node, source: &str) -> Node {
    let children = std::mem::take(&mut node.children).into_iter();
    let code =
        children.filter(|it| !it.kind.ends_with("comment") && it.kind != "line_continuation");
    node.children = code
        .flat_map(|it| if it.kind == "statement_list" { it.children } else { vec![it] })
        .collect();

    let has_comma = node.children.iter().any(|child| child.kind == ",");
    match node.kind.as_str() {
        "expression_list" if has_comma => node.kind = "tuple".to_owned(),
        "pattern_list" => node.kind = "tuple_pattern".to_owned(),
        "class_definition" => node.children.retain(|it| it.tokens().next().is_some()),
        "concatenated_string" => return joined(node),
        "closure_expression" | "match_arm" | "token_tree" => drop_braces(&mut node, source),
        _ => {}
    }
    // A macro's arguments have no shape but their punctuation, and `[0; 3]` is not `[0, 3]`.
    if !node.is(&["token_tree", "array_expression"]) {
        node.children.retain(|child| !child.is(&PUNCTUATION));
    } else if let [.., comma, _close] = node.children.as_slice()
        && comma.kind == ","
    {
        node.children.remove(node.children.len() - 2);
    }
    if node.is(&WRAPPERS) && node.children.len() == 1 { node.children.remove(0) } else { node }
}

/// rustfmt puts braces round the single expression of a closure or a match arm that grows long.
fn drop_braces(node: &mut Node, source: &str) {
    let in_macro = node.kind == "token_tree";
    for child in std::mem::take(&mut node.children) {
        let follows_bar = node.children.last().is_some_and(|last| last.is(&["|", "||"]));
        let is_bare = match child.children.as_slice() {
            [open, inner @ .., _] if in_macro => {
                follows_bar && open.kind == "{" && inner.iter().all(|it| it.kind != ";")
            }
            [_, only, _] => child.kind == "block" && !source[only.bytes.end..].starts_with(';'),
            _ => false,
        };
        match is_bare {
            true => node.children.extend_from_slice(&child.children[1..child.children.len() - 1]),
            false => node.children.push(child),
        }
    }
}

/// Python's adjacent strings as one.
fn joined(node: Node) -> Node {
    let parts = node.children.iter().filter_map(|it| it.token.strip_suffix('"')?.split_once('"'));
    let (prefixes, content): (Vec<_>, String) = parts.unzip();
    let prefix = prefixes.into_iter().max().unwrap_or_default();
    Node { bytes: node.bytes, ..Node::leaf("string", &format!("{prefix}\"{content}\"")) }
}

/// A string literal in double quotes.
pub(super) fn string(literal: &str) -> String {
    let literal = literal.replace("\r\n", "\n");
    let Some(quote) = literal.chars().last().filter(|last| ['\'', '"'].contains(last)) else {
        return literal;
    };
    let (prefix, quoted) = literal.split_at(literal.find(quote).unwrap_or_default());
    let triple = quoted.len() >= 6 && quoted.starts_with(&quote.to_string().repeat(3));
    let width = if triple { 3 } else { 1 };
    let content = quoted.get(width..quoted.len() - width).unwrap_or_default();
    let mut prefix: Vec<_> = prefix.to_lowercase().chars().filter(|it| *it != 'u').collect();
    prefix.sort_unstable();
    let content = ESCAPE.replace_all(content, |escape: &Captures<'_>| match &escape[0] {
        _ if prefix.contains(&'r') => escape[0].to_owned(),
        quote @ ("\\'" | "\\\"") => quote[1..].to_owned(),
        code if code.len() > 3 => code.to_ascii_lowercase(),
        other => other.to_owned(),
    });
    format!("{}\"{content}\"", String::from_iter(prefix))
}

pub(super) fn token(kind: &str, text: &str) -> String {
    match (kind, text.parse::<f64>()) {
        ("float", Ok(value)) => format!("{value:?}"),
        ("number", Ok(value)) if text.contains('.') => value.to_string(),
        ("integer" | "number", _) => text.to_lowercase(),
        _ => text.trim().to_owned(),
    }
}
