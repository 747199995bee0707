//! Jest and Vitest, in JavaScript and TypeScript.

use tree_sitter_typescript::{LANGUAGE_TSX, LANGUAGE_TYPESCRIPT};

use super::{Language, Part, Source, arguments_of};
use crate::syntax::Node;

const MODIFIERS: [&str; 7] = ["failing", "fails", "only", "runIf", "skip", "skipIf", "todo"];

pub(super) const JAVASCRIPT: Language = Language {
    extensions: &["cjs", "cts", "js", "jsx", "mjs", "mts", "ts", "tsx"],
    parse,
    parts: |body| body.children.iter().map(|it| part(it).unwrap_or(Part::other(it))).collect(),
    is_filler,
    cases,
    runners: &[&["*.test", "*.spec", "__tests__/"], &["*.test", "*.spec"]],
    shared: &[],
    hooks: &[],
    assertions: &["assert*", "expect*"],
    markers: &[
        "test.failing",
        "test.fails",
        "test.only",
        "test.runIf",
        "test.skip",
        "test.skipIf",
        "test.todo",
        "it.only",
        "it.todo",
        "describe.only",
    ],
    harmless: &["console."],
    failure: "; throw new Error('planted');",
    runs_statements: true,
    redefines: false,
    injects_parameters: false,
    bodies: &["program", "statement_block"],
    attributes: &[],
    lists: &["array", "template_string"],
    binders: &[
        ("assignment_expression", "left"),
        ("augmented_assignment_expression", "left"),
        ("class_declaration", "name"),
        ("enum_declaration", "name"),
        ("for_in_statement", "left"),
        ("function_declaration", "name"),
        ("interface_declaration", "name"),
        ("type_alias_declaration", "name"),
        ("variable_declarator", "name"),
    ],
    declarations: &["export_statement", "lexical_declaration", "variable_declaration"],
};

/// The TSX grammar reads JavaScript too, but takes TypeScript's `<T>value` for a tag.
fn parse(source: &Source<'_>) -> Node {
    let plain = source.path.extension().is_some_and(|it| it.to_string_lossy().ends_with("ts"));
    Node::parse(if plain { LANGUAGE_TYPESCRIPT } else { LANGUAGE_TSX }, source.text)
}

fn is_filler(statement: &Node) -> bool {
    let requires = |declarator: &Node| {
        declarator.child("value").is_some_and(|value| value.tokens().next() == Some("require"))
    };
    statement.is(&["import_statement", "string"])
        || matches!(statement.children.as_slice(), [_, declarator] if requires(declarator))
}

fn cases<'a>(node: &'a Node, javascript: &Language) -> Vec<&'a Node> {
    let mut cases = arguments_of(node, &["each", "for"]);
    cases.extend(javascript.looped(node, "for_in_statement", "right"));
    if !arguments_of(node, &["forEach"]).is_empty() && javascript.asserts(node) {
        cases.extend(node.child("function").and_then(|callee| callee.child("object")));
    }
    cases
}

/// A call such as `it.only.each(cases)("name", options, () => {…})`.
fn part(call: &Node) -> Option<Part<'_>> {
    let call = if call.kind == "await_expression" { call.children.last()? } else { call };
    let (title, rest) = call.child("arguments")?.children.split_first()?;
    let mut callee = call.child("function")?;
    let mut attributes = Vec::new();
    while callee.kind != "identifier" {
        attributes.extend(callee.child("arguments").cloned());
        let word = callee.child("property").or(callee.child("index"));
        attributes.extend(word.map(|word| modifier(word.text().trim_matches('"'))));
        callee = callee.child("object").or(callee.child("function"))?;
    }
    let (implied, is_group) = match callee.token.as_str() {
        "it" | "test" => (None, false),
        "xit" | "xtest" => (Some("skip"), false),
        "fit" => (Some("only"), false),
        "describe" | "suite" => (None, true),
        "xdescribe" => (Some("skip"), true),
        "fdescribe" => (Some("only"), true),
        _ => return None,
    };
    attributes.extend(implied.map(modifier));
    let (options, functions): (Vec<_>, Vec<_>) =
        rest.iter().partition(|it| it.is(&["object", "number"]));
    let keys = options.iter().flat_map(|options| options.tokens());
    attributes.extend(keys.filter(|key| MODIFIERS.contains(key)).map(modifier));
    // A bare number is a time limit, which may change.
    attributes.extend(options.into_iter().filter(|it| it.kind == "object").cloned());

    let name = title.text().trim_matches(['"', '`']).to_owned();
    let &[function] = functions.as_slice() else { return None };
    if !is_group {
        return Some(Part::Test { name, attributes, code: function.clone() });
    }
    let body = function.child("body").filter(|body| body.kind == "statement_block")?;
    Some(Part::Group { name, attributes, head: None, body })
}

/// Spelt the same for `it`, `test` and `describe`.
fn modifier(word: &str) -> Node {
    Node::leaf("modifier", &format!("test.{word}"))
}
