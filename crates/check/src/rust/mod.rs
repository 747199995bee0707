//! Rust keeps tests inside its source files. This tells them from the code around them.

mod modules;
mod splice;

use std::path::Path;

pub(crate) use modules::{Module, modules};
pub(crate) use splice::{code, inline_tests, splice};

use crate::syntax::Node;

pub(crate) fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

pub(crate) fn parse(source: &str) -> Node {
    Node::parse(tree_sitter_rust::LANGUAGE, source)
}

/// An item with the attributes in front of it.
pub(crate) struct Item<'a> {
    pub(crate) attributes: &'a [Node],
    pub(crate) node: &'a Node,
}

/// The items of a file or of a module's body.
pub(crate) fn items(parent: &Node) -> impl Iterator<Item = Item<'_>> {
    (parent.children.split_inclusive(|child| child.kind != "attribute_item"))
        .filter_map(<[Node]>::split_last)
        .filter(|(node, _)| !node.is(&["{", "}", "inner_attribute_item"]))
        .map(|(node, attributes)| Item { attributes, node })
}

/// The `#![cfg(…)]` attributes of a file or of a module's body, but for `cfg(test)`.
pub(crate) fn inner_conditions(parent: &Node) -> impl Iterator<Item = String> {
    conditions(parent.children.iter().filter(|child| child.kind == "inner_attribute_item"))
}

fn conditions<'a>(attributes: impl Iterator<Item = &'a Node>) -> impl Iterator<Item = String> {
    (attributes.filter(|attribute| attribute_name(attribute) == "cfg"))
        .map(|attribute| attribute.text().replacen("#!", "#", 1))
        .filter(|condition| condition != "#[cfg(test)]")
}

/// The last part of an attribute's path: `test` for `#[tokio::test(flavor = "…")]`.
pub(crate) fn attribute_name(attribute: &Node) -> &str {
    let inner = attribute.children.iter().find(|child| child.kind == "attribute");
    inner.and_then(|inner| inner.children.first()?.tokens().last()).unwrap_or_default()
}

impl<'a> Item<'a> {
    pub(crate) fn is_test(&self) -> bool {
        let marks = ["test", "rstest", "test_case", "quickcheck", "wasm_bindgen_test"];
        self.node.kind == "function_item"
            && self.attributes.iter().any(|attribute| marks.contains(&attribute_name(attribute)))
    }

    /// Whether it is compiled for tests alone.
    pub(crate) fn is_test_only(&self) -> bool {
        let needs_test = |condition: String| {
            let all = condition.strip_prefix("#[cfg(all(").and_then(|it| it.strip_suffix("))]"));
            let first_or_last = |all: &str| all.starts_with("test,") || all.ends_with(",test");
            condition == "#[cfg(test)]" || all.is_some_and(first_or_last)
        };
        self.is_test() || self.attributes.iter().map(Node::text).any(needs_test)
    }

    pub(crate) fn conditions(&self) -> impl Iterator<Item = String> {
        conditions(self.attributes.iter())
    }

    /// A module's name, and its body unless that is in a file of its own.
    pub(crate) fn module(&self) -> Option<(String, Option<&'a Node>)> {
        let name = self.node.name().filter(|_| self.node.kind == "mod_item")?;
        Some((name.trim_start_matches("r#").to_owned(), self.node.child("body")))
    }
}
