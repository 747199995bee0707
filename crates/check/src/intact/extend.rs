//! Decides whether new code demands all that old code did.

use std::collections::HashMap;

use super::languages::Language;
use super::{names, tables};
use crate::syntax::Node;

/// Statements that end a test, or a round of its loop, before its checks.
const EXITS: [&str; 6] = ["break", "continue", "defer", "goto", "return", "yield"];

const CLOSURES: [&str; 6] = [
    "arrow_function",
    "closure_expression",
    "func_literal",
    "function_expression",
    "lambda",
    "lambda_expression",
];

pub(super) enum Alteration<'a> {
    /// Something outside all statements differs: an attribute, a signature, what is around it.
    Head,
    CaseLost,
    /// An old statement.
    Lost(&'a Node),
    /// A new statement.
    Intrudes(&'a Node),
}

pub(super) struct Extension<'a> {
    language: &'a Language,
    /// Where the old code last uses each name. Until then, no new statement may bind it.
    last_use: HashMap<&'a str, usize>,
    is_test: bool,
}

impl<'a> Extension<'a> {
    pub(super) fn of_test(test: &'a Node, language: &'a Language) -> Self {
        let uses = test.descendants().map(|node| (node.token.as_str(), node.bytes.start));
        Self { language, last_use: uses.collect(), is_test: true }
    }

    /// Support code runs ahead of tests, so every name in `file` is still to be used.
    pub(super) fn of_support(file: impl Iterator<Item = &'a Node>, language: &'a Language) -> Self {
        let uses = file.flat_map(Node::tokens).map(|token| (token, usize::MAX));
        Self { language, last_use: uses.collect(), is_test: false }
    }

    pub(super) fn check<'n>(&self, old: &'n Node, new: &'n Node) -> Result<(), Alteration<'n>> {
        self.node(old, new, self.is_test)
    }

    fn node<'n>(&self, old: &'n Node, new: &'n Node, whole: bool) -> Result<(), Alteration<'n>> {
        if old.kind != new.kind {
            Err(Alteration::Head)
        } else if old.is_table {
            tables::keeps_cases(old, new).then_some(()).ok_or(Alteration::CaseLost)
        } else if old.is(self.language.bodies) {
            self.body(old, new, whole)
        } else if old.token != new.token || old.children.len() != new.children.len() {
            Err(Alteration::Head)
        } else {
            let mut pairs = old.children.iter().zip(&new.children);
            pairs.try_for_each(|(old, new)| self.node(old, new, whole))
        }
    }

    /// `whole` is true for the body of a test itself, after whose end nothing old is left to run.
    fn body<'n>(&self, old: &'n Node, new: &'n Node, whole: bool) -> Result<(), Alteration<'n>> {
        let mut rest = new.children.as_slice();
        for statement in &old.children {
            let kept = rest.iter().position(|it| self.node(statement, it, false).is_ok());
            let Some(at) = kept else {
                if self.only_skips(statement) {
                    continue;
                }
                return Err(self.explain(statement, rest));
            };
            self.admit(&rest[..at], statement.bytes.start)?;
            rest = &rest[at + 1..];
        }
        if !whole {
            return self.admit(rest, old.bytes.end);
        }
        // A definition is hoisted, and a `yield` makes a generator, wherever they stand.
        let needed = names::free(old, self.language);
        let acts_backwards = |it: &&Node| {
            let redefines =
                names::defined(it, self.language).iter().any(|it| needed.contains(&**it));
            redefines || it.kind == "yield" || it.children.iter().any(|it| has_exit(it, &["yield"]))
        };
        rest.iter().find(acts_backwards).map_or(Ok(()), |it| Err(Alteration::Intrudes(it)))
    }

    /// Ahead of old code there may be new assertions, and values under names of their own.
    fn admit<'n>(&self, added: &'n [Node], ahead_of: usize) -> Result<(), Alteration<'n>> {
        let language = self.language;
        let is_safe = |statement: &Node| {
            let mut bound = statement.descendants().flat_map(|it| names::bound(it, language));
            let in_use = |name| self.last_use.get(name).is_some_and(|last| *last >= ahead_of);
            let binds = names::bound(statement, language).next().is_some()
                || statement.is(language.declarations);
            (binds || language.asserts(statement) || language.is_harmless(statement))
                && !has_exit(statement, &EXITS)
                && !bound.any(in_use)
        };
        added.iter().find(|it| !is_safe(it)).map_or(Ok(()), |it| Err(Alteration::Intrudes(it)))
    }

    fn only_skips(&self, statement: &Node) -> bool {
        !self.language.markers_in(statement).is_empty() && !self.language.asserts(statement)
    }

    /// The most exact account of why `old` is not among `new`.
    fn explain<'n>(&self, old: &'n Node, new: &'n [Node]) -> Alteration<'n> {
        (new.iter().filter_map(|new| self.node(old, new, false).err()))
            .find(|alteration| !matches!(alteration, Alteration::Head))
            .unwrap_or(Alteration::Lost(old))
    }
}

fn has_exit(node: &Node, exits: &[&str]) -> bool {
    node.is(exits) || (!node.is(&CLOSURES) && node.children.iter().any(|it| has_exit(it, exits)))
}
