//! JUnit 3, 4 and 5.

use super::{Language, Part, Source};
use crate::syntax::Node;

const ANNOTATIONS: [&str; 2] = ["annotation", "marker_annotation"];
const TESTS: [&str; 5] =
    ["ParameterizedTest", "RepeatedTest", "Test", "TestFactory", "TestTemplate"];

pub(super) const JAVA: Language = Language {
    extensions: &["java"],
    parse,
    parts: |body| body.children.iter().map(part).collect(),
    is_filler: |statement| statement.is(&["import_declaration", "package_declaration"]),
    cases,
    runners: &[&["Test*", "*Test", "*Tests", "*TestCase"], &["*IT"]],
    shared: &[],
    hooks: &["After*", "Before*", "ClassRule", "RegisterExtension", "Rule", "runTest", "setUp"],
    assertions: &["assert*", "fail", "verify*"],
    markers: &["@Disabled*", "@Enabled*", "@Ignore", "Assume.", "Assumptions.", "assume*"],
    harmless: &["@DisplayName", "@SuppressWarnings", "System.out."],
    failure: "throw new AssertionError(\"planted\");",
    runs_statements: true,
    redefines: false,
    injects_parameters: false,
    bodies: &["program", "class_body", "block"],
    attributes: &ANNOTATIONS,
    lists: &[
        "argument_list",
        "array_initializer",
        "element_value_array_initializer",
        "string_literal",
    ],
    binders: &[
        ("assignment_expression", "left"),
        ("enhanced_for_statement", "name"),
        ("enum_declaration", "name"),
        ("interface_declaration", "name"),
        ("method_declaration", "name"),
        ("record_declaration", "name"),
        ("variable_declarator", "name"),
    ],
    declarations: &["field_declaration", "local_variable_declaration"],
};

/// Moves annotations out from among the modifiers, so that each can be judged by itself.
fn parse(source: &Source<'_>) -> Node {
    fn lift(node: &mut Node) {
        let children = std::mem::take(&mut node.children).into_iter();
        let flat =
            children.flat_map(|it| if it.kind == "modifiers" { it.children } else { vec![it] });
        node.children = flat.collect();
        node.children.iter_mut().for_each(lift);
    }
    let mut root = Node::parse(tree_sitter_java::LANGUAGE, source.text);
    lift(&mut root);
    root
}

fn cases<'a>(node: &'a Node, java: &Language) -> Vec<&'a Node> {
    let name = node.name().unwrap_or_default();
    let object = node.child("object").map(|object| object.token.as_str());
    let cases = match node.child("arguments") {
        Some(values)
            if node.kind == "annotation" && ["CsvSource", "ValueSource"].contains(&&*name) =>
        {
            Some(values)
        }
        Some(values) if (object, &*name) == (Some("Stream"), "of") => {
            let is_case = |it: &Node| matches!(it.tokens().next(), Some("Arguments" | "arguments"));
            Some(values).filter(|values| values.children.iter().all(is_case))
        }
        _ => java.looped(node, "enhanced_for_statement", "value"),
    };
    Vec::from_iter(cases)
}

fn part(node: &Node) -> Part<'_> {
    let attributes: Vec<_> =
        node.children.iter().filter(|it| it.is(&ANNOTATIONS)).cloned().collect();
    let marks_test = |annotation: &Node| {
        let name = annotation.child("name").and_then(|name| name.tokens().last());
        name.is_some_and(|name| TESTS.contains(&name))
    };
    match (node.kind.as_str(), node.name(), node.child("body")) {
        ("method_declaration", Some(name), _)
            if name.starts_with("test") || attributes.iter().any(marks_test) =>
        {
            Part::test(name, attributes, &node.without(|it| it.is(&ANNOTATIONS)))
        }
        ("class_declaration", Some(name), Some(body)) => {
            let head =
                node.without(|it| it.is(&ANNOTATIONS) || ["name", "body"].contains(&&*it.role));
            Part::Group { name, attributes, head: Some(head), body }
        }
        _ => Part::Other { attributes, node },
    }
}
