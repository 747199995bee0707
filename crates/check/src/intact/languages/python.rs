//! pytest and unittest.

use super::{Language, Part, arguments_of};
use crate::syntax::Node;

pub(super) const PYTHON: Language = Language {
    extensions: &["py"],
    parse: |source| Node::parse(tree_sitter_python::LANGUAGE, source.text),
    parts: |body| body.children.iter().map(part).collect(),
    is_filler: |statement| {
        statement.is(&["pass_statement", "string"]) || statement.kind.contains("import")
    },
    cases: |node, python| {
        let cases = arguments_of(node, &["parametrize", "expand"]).into_iter();
        cases.chain(python.looped(node, "for_statement", "right")).collect()
    },
    runners: &[&["test_*", "*_test"], &["test*"]],
    shared: &["conftest", "__init__"],
    hooks: &[
        "__init__",
        "__new__",
        "__test__",
        "asyncSetUp",
        "autouse",
        "collect_ignore*",
        "failureException",
        "load_tests",
        "pytest_*",
        "pytestmark",
        "run",
        "setUp*",
        "setup",
        "setup_class",
        "setup_function",
        "setup_method",
        "setup_module",
        "tearDown*",
        "teardown_class",
        "teardown_function",
        "teardown_method",
        "teardown_module",
    ],
    assertions: &["assert*", "fail", "raises", "warns"],
    markers: &[
        "pytest.mark.skip*",
        "pytest.mark.xfail",
        "mark.skip*",
        "mark.xfail",
        "pytest.skip",
        "pytest.xfail",
        "pytest.importorskip",
        "unittest.skip*",
        "unittest.expectedFailure",
        "unittest.SkipTest",
        "@skip*",
        "@expectedFailure",
        "self.skipTest",
        "SkipTest",
    ],
    harmless: &["print", "sys.path.", "if__name__==\"__main__\":"],
    failure: "raise AssertionError('planted')",
    runs_statements: true,
    redefines: true,
    injects_parameters: true,
    bodies: &["module", "block"],
    attributes: &["decorator"],
    lists: &["list", "tuple"],
    binders: &[
        ("as_pattern", "alias"),
        ("assignment", "left"),
        ("augmented_assignment", "left"),
        ("class_definition", "name"),
        ("for_statement", "left"),
        ("function_definition", "name"),
        ("named_expression", "name"),
    ],
    declarations: &[],
};

fn part(statement: &Node) -> Part<'_> {
    let node = statement.child("definition").unwrap_or(statement);
    let attributes =
        statement.children.iter().filter(|it| it.kind == "decorator").cloned().collect();
    match (node.kind.as_str(), node.name(), node.child("body")) {
        ("function_definition", Some(name), _) if name.starts_with("test") => {
            Part::test(name, attributes, node)
        }
        ("class_definition", Some(name), Some(body)) => {
            // Its bases get a class collected, or else its name. Any other is a base itself.
            let bases = node.child("superclasses");
            let by_name =
                || Node::leaf("class", if name.starts_with("Test") { "Test" } else { &name });
            Part::Group {
                head: Some(bases.cloned().unwrap_or_else(by_name)),
                name,
                attributes,
                body,
            }
        }
        _ => Part::Other { attributes, node },
    }
}
