//! Finds the lists whose entries are test cases.
//!
//! One more entry there is one more test. In any other list it changes an input or an expectation.

use std::collections::HashSet;
use std::ops::Range;

use super::languages::Language;
use super::names;
use crate::syntax::Node;

const ARGUMENTS: [&str; 2] = ["argument_list", "arguments"];

pub(super) fn mark(root: &mut Node, language: &Language) {
    let mut search = Search { language, tables: HashSet::new(), names: HashSet::new() };
    for node in root.descendants() {
        (language.cases)(node, language).into_iter().for_each(|cases| search.within(cases));
    }
    // A table is often given a name first.
    for node in root.descendants() {
        if names::bound(node, language).any(|name| search.names.contains(name))
            && let Some(value) = node.child("right").or(node.child("value"))
        {
            search.within(value);
        }
    }
    let tables = search.tables;
    flag(root, &tables);
}

struct Search<'a> {
    language: &'a Language,
    tables: HashSet<Range<usize>>,
    names: HashSet<&'a str>,
}

impl<'a> Search<'a> {
    fn within(&mut self, node: &'a Node) {
        if node.is(self.language.lists) {
            self.tables.insert(node.bytes.clone());
        } else if node.kind == "identifier" {
            self.names.insert(&node.token);
        } else {
            let parts = node.children.iter().filter(|part| !part.is(&ARGUMENTS));
            parts.for_each(|part| self.within(part));
        }
    }
}

fn flag(node: &mut Node, tables: &HashSet<Range<usize>>) {
    node.is_table = tables.contains(&node.bytes);
    node.children.iter_mut().for_each(|child| flag(child, tables));
}

/// Whether `new` has every case of `old`.
pub(super) fn keeps_cases(old: &Node, new: &Node) -> bool {
    if old.children.is_empty() && !old.token.is_empty() {
        let rows = |table: &Node| -> Vec<String> {
            let lines = table.token.trim_matches(['`', '"']).lines();
            lines.map(|line| line.split_whitespace().collect()).collect()
        };
        let new = rows(new);
        return rows(old).iter().all(|row| new.contains(row));
    }
    // A macro's arguments have no shape, so more can be told from other only at their end.
    if let ("token_tree", Some((_, kept))) = (old.kind.as_str(), old.children.split_last()) {
        let ended = |node: &Node| node.is(&[",", ";"]) || node.tokens().next() == Some("{");
        return new.children.strip_prefix(kept).is_some_and(|added| {
            added.len() == 1 || kept.last().into_iter().chain(added.first()).any(ended)
        });
    }
    let mut rest = new.children.iter();
    old.children.iter().all(|row| rest.any(|it| it == row) || new.children.contains(row))
}
