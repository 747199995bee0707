//! Syntax trees without layout, so that two spellings of the same code are equal.

use std::ops::Range;

use tree_sitter::{Language, Parser, TreeCursor};

/// Deeper code is compared as text, which bounds every recursion over a tree.
const MAX_DEPTH: usize = 128;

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

const STRINGS: [&str; 5] = [
    "interpreted_string_literal",
    "raw_string_literal",
    "string",
    "string_literal",
    "template_string",
];

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub(crate) kind: String,
    /// What it is to its parent, such as `name` or `body`.
    pub(crate) role: String,
    /// Empty unless it is a single token.
    pub(crate) token: String,
    pub(crate) children: Vec<Node>,
    pub(crate) bytes: Range<usize>,
    /// Whether its children are test cases, to which more may be added.
    pub(crate) is_table: bool,
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.token == other.token && self.children == other.children
    }
}

impl Node {
    /// Code that the grammar does not know is kept, under nodes of the kind `ERROR`.
    pub(crate) fn parse(grammar: impl Into<Language>, source: &str) -> Self {
        match parse(grammar, source) {
            Some(tree) => convert(&mut tree.walk(), source, 0),
            None => Self::leaf("ERROR", source),
        }
    }

    pub(crate) fn leaf(kind: &str, token: &str) -> Self {
        Self { kind: kind.to_owned(), token: token.to_owned(), ..Self::default() }
    }

    pub(crate) fn is(&self, kinds: &[&str]) -> bool {
        kinds.contains(&self.kind.as_str())
    }

    pub(crate) fn child(&self, role: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.role == role)
    }

    /// The text of the child called `name`.
    pub(crate) fn name(&self) -> Option<String> {
        self.child("name").map(Self::text)
    }

    /// A copy without the children that are `unwanted`.
    pub(crate) fn without(&self, unwanted: impl Fn(&Self) -> bool) -> Self {
        let children = self.children.iter().filter(|child| !unwanted(child)).cloned().collect();
        let (kind, role, token) = (self.kind.clone(), self.role.clone(), self.token.clone());
        Self { kind, role, token, children, bytes: self.bytes.clone(), is_table: self.is_table }
    }

    /// Itself and all below it, in the order of the source.
    pub(crate) fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            stack.extend(node.children.iter().rev());
            Some(node)
        })
    }

    pub(crate) fn tokens(&self) -> impl Iterator<Item = &str> {
        self.descendants().map(|node| node.token.as_str()).filter(|token| !token.is_empty())
    }

    /// Its tokens with nothing between them, as in `pytest.mark.skip`.
    pub(crate) fn text(&self) -> String {
        self.tokens().collect()
    }
}

pub(crate) fn parse(grammar: impl Into<Language>, source: &str) -> Option<tree_sitter::Tree> {
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).ok()?;
    parser.parse(source, None)
}

fn convert(cursor: &mut TreeCursor<'_>, source: &str, depth: usize) -> Node {
    let parsed = cursor.node();
    let text = |bytes: Range<usize>| source.get(bytes).unwrap_or_default();
    let mut node = Node::leaf(parsed.kind(), "");
    node.bytes = parsed.byte_range();
    if node.is(&STRINGS) {
        node.token = requoted(text(parsed.byte_range()));
    } else if depth == MAX_DEPTH || !cursor.goto_first_child() {
        node.token = text(parsed.byte_range()).trim().to_owned();
    } else {
        loop {
            let child = convert(cursor, source, depth + 1);
            if child.kind == "statement_list" {
                node.children.extend(child.children);
            } else if !child.kind.ends_with("comment") && child.kind != "line_continuation" {
                node.children.push(child);
            }
            if !cursor.goto_next_sibling() {
                break;
            }
        }
        cursor.goto_parent();
        drop_punctuation(&mut node);
        if node.is(&WRAPPERS) && node.children.len() == 1 {
            node = node.children.remove(0);
        }
    }
    node.role = cursor.field_name().unwrap_or_default().to_owned();
    node
}

fn drop_punctuation(node: &mut Node) {
    // A macro's arguments have no shape but their punctuation, and `[0; 3]` is not `[0, 3]`.
    if !node.is(&["token_tree", "array_expression"]) {
        node.children.retain(|child| !child.is(&PUNCTUATION));
    } else if let [.., comma, _close] = node.children.as_slice()
        && comma.kind == ","
    {
        node.children.remove(node.children.len() - 2);
    }
}

/// A string literal in double quotes, whichever a formatter gave it.
fn requoted(literal: &str) -> String {
    let literal = literal.replace("\r\n", "\n");
    let Some(quote) = literal.chars().last().filter(|last| ['\'', '"'].contains(last)) else {
        return literal;
    };
    let (prefix, quoted) = literal.split_at(literal.find(quote).unwrap_or_default());
    let triple = quoted.len() >= 6 && quoted.starts_with(&quote.to_string().repeat(3));
    let width = if triple { 3 } else { 1 };
    let content = quoted.get(width..quoted.len() - width).unwrap_or_default();
    format!("{prefix}\"{}\"", content.replace("\\'", "'").replace("\\\"", "\""))
}
