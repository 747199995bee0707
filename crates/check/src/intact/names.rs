//! The names that code defines, and those that it takes from outside.

use std::collections::HashSet;

use super::languages::Language;
use crate::syntax::Node;

const RECEIVERS: [&str; 3] = ["cls", "self", "this"];

fn is_name(node: &Node) -> bool {
    !node.token.is_empty() && node.kind.contains("identifier")
}

/// What this very node binds. Assigning to `a.b` counts as binding both.
pub(super) fn bound<'a>(node: &'a Node, language: &Language) -> impl Iterator<Item = &'a str> {
    let role = language.binders.iter().find(|(kind, _)| node.kind == *kind).map(|(_, role)| *role);
    (node.children.iter().filter(move |child| Some(child.role.as_str()) == role))
        .flat_map(Node::descendants)
        .filter(|node| is_name(node) && !RECEIVERS.contains(&node.token.as_str()))
        .map(|node| node.token.as_str())
}

/// What a statement defines for the code around it. One that changes an object defines nothing.
pub(super) fn defined(statement: &Node, language: &Language) -> Vec<String> {
    let own: Vec<_> = bound(statement, language).map(str::to_owned).collect();
    if own.is_empty() && statement.is(language.declarations) {
        return statement.children.iter().flat_map(|part| defined(part, language)).collect();
    }
    let target = statement.child("left").into_iter().flat_map(Node::tokens);
    let changes_object = target.into_iter().any(|token| token == "." || token == "[");
    if changes_object { Vec::new() } else { own }
}

/// The names whose meaning a definition further out decides.
pub(super) fn free<'a>(code: &'a Node, language: &Language) -> HashSet<&'a str> {
    let bound = code.descendants().flat_map(|node| bound(node, language));
    let own: HashSet<_> = bound.chain(parameters(code)).collect();
    let tokens: Vec<_> = code.descendants().filter(|node| !node.token.is_empty()).collect();
    let at = |index: Option<usize>| index.and_then(|it| tokens.get(it)).map_or("", |it| &it.token);
    let is_free = |&(index, node): &(usize, &&Node)| {
        let is_member = at(index.checked_sub(1)) == ".";
        let is_label = node.role == "key" || at(Some(index + 1)) == "=";
        is_name(node) && !is_label && (!is_member || RECEIVERS.contains(&at(index.checked_sub(2))))
    };
    let names = tokens.iter().enumerate().filter(is_free).map(|(_, node)| node.token.as_str());
    names.filter(|name| !own.contains(name)).collect()
}

/// Of all functions in `code`.
pub(super) fn parameters(code: &Node) -> impl Iterator<Item = &str> {
    let is_own = |node: &&Node| is_name(node) && node.kind != "type_identifier";
    (code.descendants().filter(|node| node.role.starts_with("parameter")))
        .flat_map(Node::descendants)
        .filter(is_own)
        .map(|node| node.token.as_str())
}
