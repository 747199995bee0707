//! Syntax trees without layout, so that two spellings of the same code are equal.

mod layout;

use std::ops::Range;

use tree_sitter::{Language, Parser, TreeCursor};

/// Deeper code is compared as text, which bounds every recursion over a tree.
const MAX_DEPTH: usize = 128;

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
    let mut node = Node { bytes: parsed.byte_range(), ..Node::leaf(parsed.kind(), "") };
    let text = source.get(parsed.byte_range()).unwrap_or_default();
    if node.is(&STRINGS) {
        node.token = layout::string(text);
    } else if depth == MAX_DEPTH || !cursor.goto_first_child() {
        node.token = layout::token(&node.kind, text);
    } else {
        node.children.push(convert(cursor, source, depth + 1));
        while cursor.goto_next_sibling() {
            node.children.push(convert(cursor, source, depth + 1));
        }
        cursor.goto_parent();
        node = layout::remove(node, source);
    }
    node.role = cursor.field_name().unwrap_or_default().to_owned();
    node
}
