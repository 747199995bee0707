//! What sets each language's tests apart. All judging is done elsewhere, the same for all of them.

mod go;
mod java;
mod javascript;
mod python;
mod rust;

use std::path::Path;

use crate::syntax::Node;

static LANGUAGES: [Language; 5] =
    [go::GO, java::JAVA, javascript::JAVASCRIPT, python::PYTHON, rust::RUST];

type Words = &'static [&'static str];

/// Patterns of names may hold one `*`. Patterns of code are whole tokens with no space between.
pub(super) struct Language {
    extensions: Words,
    pub(super) parse: fn(&Source<'_>) -> Node,
    /// Sorts the statements of a file, a class or a module.
    pub(super) parts: fn(&Node) -> Vec<Part<'_>>,
    /// Imports and other statements that may change freely.
    pub(super) is_filler: fn(&Node) -> bool,
    /// The expressions in this very node whose entries are test cases.
    pub(super) cases: for<'a> fn(&'a Node, &Language) -> Vec<&'a Node>,

    /// For each runner, the file stems that it collects. A pattern that ends in `/` is a folder.
    runners: &'static [Words],
    /// Stems of the files whose hooks act on the other files of their folder.
    shared: Words,
    /// Names of, and words in the attributes of, what a runner uses unasked.
    pub(super) hooks: Words,
    /// Names of which one makes a statement an assertion.
    assertions: Words,
    /// Code that skips a test, excuses its failure, or singles it out.
    markers: Words,
    /// The starts of statements and attributes that have no bearing on a verdict.
    harmless: Words,
    /// Code that fails the test at whose end it is put.
    pub(super) failure: &'static str,
    /// Whether a statement beside the tests is run.
    pub(super) runs_statements: bool,
    /// Whether a second definition of a name silently replaces the first.
    pub(super) redefines: bool,
    /// Whether a test's parameters name fixtures.
    pub(super) injects_parameters: bool,

    /// Kinds of node that hold statements.
    pub(super) bodies: Words,
    pub(super) attributes: Words,
    pub(super) lists: Words,
    /// Kinds of node that bind names, each with the role of the child that holds them.
    pub(super) binders: &'static [(&'static str, &'static str)],
    /// Kinds of node that only gather binders.
    pub(super) declarations: Words,
}

pub(super) struct Source<'a> {
    pub(super) path: &'a Path,
    pub(super) text: &'a str,
    pub(super) is_test_file: bool,
}

pub(super) enum Part<'a> {
    /// `code` leaves out the name, so that a test can be renamed.
    Test {
        name: String,
        attributes: Vec<Node>,
        code: Node,
    },
    /// A class, a module or a `describe`. `head` is what it means for the tests in it.
    Group {
        name: String,
        attributes: Vec<Node>,
        head: Option<Node>,
        body: &'a Node,
    },
    /// What follows is compiled only if this holds.
    Condition(String),
    Other {
        attributes: Vec<Node>,
        node: &'a Node,
    },
}

impl<'a> Part<'a> {
    fn test(name: String, attributes: Vec<Node>, definition: &Node) -> Self {
        Self::Test { name, attributes, code: definition.without(|part| part.role == "name") }
    }

    fn other(node: &'a Node) -> Self {
        Self::Other { attributes: Vec::new(), node }
    }
}

impl Language {
    pub(super) fn of(path: &Path) -> Option<&'static Self> {
        LANGUAGES.iter().find(|language| language.stem(path).is_some())
    }

    fn stem<'a>(&self, path: &'a Path) -> Option<&'a str> {
        let extension = path.extension()?.to_str()?;
        path.file_stem()?.to_str().filter(|_| self.extensions.contains(&extension))
    }

    /// The runners' conventions by which this file is collected.
    pub(super) fn conventions(&self, path: &Path) -> impl Iterator<Item = Words> {
        let follows = |pattern: &&str| match (self.stem(path), pattern.strip_suffix('/')) {
            (Some(_), Some(folder)) => path.iter().any(|name| name == folder),
            (Some(stem), None) => fits(pattern, stem),
            (None, _) => false,
        };
        self.runners.iter().copied().filter(move |patterns| patterns.iter().any(follows))
    }

    pub(super) fn collects(&self, path: &Path) -> bool {
        self.conventions(path).next().is_some()
    }

    pub(super) fn shares(&self, path: &Path) -> bool {
        self.stem(path).is_some_and(|stem| self.shared.iter().any(|pattern| fits(pattern, stem)))
    }

    pub(super) fn asserts(&self, code: &Node) -> bool {
        code.tokens().any(|token| self.assertions.iter().any(|pattern| fits(pattern, token)))
    }

    pub(super) fn is_harmless(&self, code: &Node) -> bool {
        let tokens: Vec<_> = code.tokens().take(16).collect();
        self.harmless.iter().any(|pattern| spelt(pattern, &tokens).is_some())
    }

    pub(super) fn markers_in(&self, code: &Node) -> Vec<String> {
        let tokens: Vec<_> = code.tokens().collect();
        let starts = (0..tokens.len()).filter(|&at| at == 0 || tokens[at - 1] != ".");
        starts
            .filter_map(|at| self.markers.iter().find_map(|it| spelt(it, &tokens[at..])))
            .collect()
    }

    /// What `node` loops over, if it is a loop of this `kind` that checks something each time.
    fn looped<'a>(&self, node: &'a Node, kind: &str, role: &str) -> Option<&'a Node> {
        node.child(role).filter(|_| node.kind == kind && self.asserts(node))
    }
}

pub(super) fn fits(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == pattern,
    }
}

/// The first of `tokens`, joined, if they spell `pattern`.
fn spelt(pattern: &str, tokens: &[&str]) -> Option<String> {
    let mut rest = pattern;
    for (index, token) in tokens.iter().enumerate() {
        if fits(rest, token) {
            return Some(tokens[..=index].concat());
        }
        rest = rest.strip_prefix(token)?;
    }
    None
}

/// The arguments of `node`, if it calls a method with one of these names.
fn arguments_of<'a>(node: &'a Node, methods: &[&str]) -> Vec<&'a Node> {
    let method = node.child("function").and_then(|callee| callee.children.last());
    match node.child("arguments").filter(|_| method.is_some_and(|it| methods.contains(&&*it.token)))
    {
        Some(template) if !template.token.is_empty() => vec![template],
        Some(arguments) => arguments.children.iter().collect(),
        None => Vec::new(),
    }
}
