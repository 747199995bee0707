//! Rust's own test runner, with tests in files of their own or inline.

use super::{Language, Part, Source};
use crate::rust::{self, Item, attribute_name};
use crate::syntax::Node;

pub(super) const RUST: Language = Language {
    extensions: &["rs"],
    parse,
    parts,
    is_filler: |statement| statement.kind == "call_expression" && statement.text() == "Ok",
    cases: |node, rust| match node.kind.as_str() {
        // Such as `proptest! {…}`, to which tests are added.
        "source_file" | "declaration_list" => {
            node.children.iter().filter(|item| item.kind == "macro_invocation").collect()
        }
        _ => Vec::from_iter(rust.looped(node, "for_expression", "value")),
    },
    runners: &[],
    shared: &[],
    hooks: &["ctor"],
    assertions: &["assert*", "debug_assert*", "panic", "prop_assert*"],
    markers: &["#[ignore"],
    harmless: &["#[allow", "#[cfg", "#[expect", "#[rustfmt", "dbg!", "eprintln!", "println!"],
    failure: "; panic!(\"planted\")",
    runs_statements: false,
    redefines: false,
    injects_parameters: false,
    bodies: &["source_file", "declaration_list", "block"],
    attributes: &["attribute_item"],
    lists: &["array_expression", "token_tree"],
    binders: &[
        ("assignment_expression", "left"),
        ("compound_assignment_expr", "left"),
        ("const_item", "name"),
        ("enum_item", "name"),
        ("for_expression", "pattern"),
        ("function_item", "name"),
        ("let_declaration", "pattern"),
        ("macro_definition", "name"),
        ("static_item", "name"),
        ("struct_item", "name"),
        ("type_item", "name"),
    ],
    declarations: &[],
};

fn parse(source: &Source<'_>) -> Node {
    let mut root = rust::parse(source.text);
    prune(&mut root, source.is_test_file);
    root
}

/// Leaves what is there for the tests, less imports and `mod` lines, which are judged by where they
/// lead.
fn prune(body: &mut Node, for_tests: bool) {
    let inner = body.children.iter().filter(|it| it.kind == "inner_attribute_item");
    let mut kept: Vec<_> = inner.cloned().collect();
    for item in rust::items(body) {
        let for_tests = for_tests || item.is_test_only();
        let mut node = item.node.clone();
        let stays = match node.children.iter_mut().find(|it| it.kind == "declaration_list") {
            Some(inline) if item.module().is_some() => {
                prune(inline, for_tests);
                rust::items(inline).next().is_some()
            }
            _ => {
                for_tests && !node.is(&["extern_crate_declaration", "mod_item", "use_declaration"])
            }
        };
        if stays {
            kept.extend(item.attributes.iter().cloned().chain([node]));
        }
    }
    body.children = kept;
}

fn parts(body: &Node) -> Vec<Part<'_>> {
    let conditions = rust::inner_conditions(body).map(Part::Condition);
    conditions.chain(rust::items(body).map(|item| part(&item))).collect()
}

fn part<'a>(item: &Item<'a>) -> Part<'a> {
    let is_case = |it: &Node| ["case", "test_case"].contains(&attribute_name(it));
    let (cases, mut attributes): (Vec<_>, Vec<_>) =
        item.attributes.iter().cloned().partition(is_case);
    if !cases.is_empty() {
        attributes.push(Node { children: cases, is_table: true, ..Node::leaf("cases", "") });
    }
    attributes.extend(item.conditions().map(|condition| Node::leaf("condition", &condition)));
    match (item.module(), item.node.name()) {
        (Some((name, Some(body))), _) => Part::Group { name, attributes, head: None, body },
        (_, Some(name)) if item.is_test() => Part::test(name, attributes, item.node),
        _ => Part::Other { attributes, node: item.node },
    }
}
