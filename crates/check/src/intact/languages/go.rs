//! Go's own test runner, and testify's suites.

use super::{Language, Part, Source};
use crate::syntax::Node;

/// A file whose name ends in one of these is built for that system or processor alone.
const PLATFORMS: [&str; 29] = [
    "386",
    "aix",
    "amd64",
    "android",
    "arm",
    "arm64",
    "darwin",
    "dragonfly",
    "freebsd",
    "illumos",
    "ios",
    "js",
    "linux",
    "loong64",
    "mips",
    "mips64",
    "mips64le",
    "mipsle",
    "netbsd",
    "openbsd",
    "plan9",
    "ppc64",
    "ppc64le",
    "riscv64",
    "s390x",
    "solaris",
    "wasip1",
    "wasm",
    "windows",
];

pub(super) const GO: Language = Language {
    extensions: &["go"],
    parse,
    parts: |body| body.children.iter().map(part).collect(),
    is_filler: |statement| statement.is(&["import_declaration", "package_clause"]),
    cases: |node, go| {
        let range = node.children.iter().find(|part| part.kind == "range_clause");
        Vec::from_iter(range.filter(|_| go.asserts(node)).and_then(|range| range.child("right")))
    },
    runners: &[&["*_test"]],
    shared: &["*_test"],
    hooks: &["BeforeTest", "SetupSuite", "SetupTest", "TestMain", "init"],
    assertions: &["Error*", "Fail*", "Fatal*", "Run", "assert*", "require"],
    markers: &["t.Skip*", "b.Skip*", "f.Skip*", "tb.Skip*"],
    harmless: &["t.Helper", "t.Log*", "t.Parallel"],
    failure: "\npanic(\"planted\")\n",
    runs_statements: false,
    redefines: false,
    injects_parameters: false,
    bodies: &["source_file", "block"],
    attributes: &[],
    lists: &["literal_value"],
    binders: &[
        ("assignment_statement", "left"),
        ("const_spec", "name"),
        ("function_declaration", "name"),
        ("method_declaration", "name"),
        ("range_clause", "left"),
        ("short_var_declaration", "left"),
        ("type_spec", "name"),
        ("var_spec", "name"),
    ],
    declarations: &["const_declaration", "type_declaration", "var_declaration", "var_spec_list"],
};

/// Puts back the comments that Go reads: build constraints, and the output of an example.
fn parse(source: &Source<'_>) -> Node {
    let mut root = Node::parse(tree_sitter_go::LANGUAGE, source.text);
    for example in &mut root.children {
        if example.name().is_some_and(|name| name.starts_with("Example")) {
            let lines = source.text[example.bytes.clone()].lines();
            let comments = lines.filter_map(|line| Some(line.split_once("//")?.1.trim()));
            let output = comments.skip_while(|it| !it.to_lowercase().contains("output:"));
            example.children.push(Node::leaf("output", &output.collect::<Vec<_>>().join("\n")));
        }
    }
    let package = root.children.first().map_or(0, |clause| clause.bytes.start);
    let tags = (source.text[..package].lines().map(str::trim))
        .filter(|line| line.starts_with("//go:build") || line.contains("+build "))
        .map(str::to_owned);
    let stem = source.path.file_stem().unwrap_or_default().to_string_lossy();
    let suffix = stem.trim_end_matches("_test").rsplit_once('_').map(|(_, suffix)| suffix);
    let platform =
        suffix.filter(|it| PLATFORMS.contains(it)).map(|it| format!("_{it} in its name"));
    root.children.splice(..0, tags.chain(platform).map(|it| Node::leaf("constraint", &it)));
    root
}

fn part(node: &Node) -> Part<'_> {
    let is_test = |name: &String| {
        let rest = ["Test", "Example", "Fuzz"].iter().find_map(|prefix| name.strip_prefix(prefix));
        name != "TestMain" && rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase))
    };
    match node.name().filter(is_test) {
        _ if node.kind == "constraint" => Part::Condition(node.token.clone()),
        Some(name) if node.is(&["function_declaration", "method_declaration"]) => {
            Part::test(name, Vec::new(), node)
        }
        _ => Part::other(node),
    }
}
