//! The GitHub Actions workflow that `init --ci` writes.

use indexmap::IndexSet;
use serde_json::Value;

/// Where the workflow belongs, from the root of the repository.
pub const PATH: &str = ".github/workflows/tackroom.yml";

/// Of the cases that it runs on pull requests.
pub const TAG: &str = "smoke";

const TEMPLATE: &str = include_str!("github.yml");
const CODEX: &str = "@openai/codex";

#[derive(Clone, Debug)]
pub struct Options {
    pub agents: Vec<Pinned>,
    /// Variables that the agents and judges need. Each is filled from the secret of its name.
    pub key_variables: Vec<String>,
    /// A pull request that changes one of these runs the smoke cases.
    pub harness_globs: Vec<String>,
    pub tackroom_version: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pinned {
    pub npm_package: String,
    pub version: String,
}

pub fn github(options: &Options) -> String {
    let Options { agents, key_variables: keys, .. } = options;
    let packages = agents.iter().map(|it| format!("{}@{}", it.npm_package, it.version));
    let packages = Vec::from_iter(IndexSet::<_>::from_iter(packages)).join(" ");
    let keys = IndexSet::<_>::from_iter(keys);
    let globs = options.harness_globs.iter().flat_map(|glob| filters(glob));
    let paths = IndexSet::<_>::from_iter(globs.chain([PATH.to_owned()]));
    let missing = keys.iter().map(|key| format!("${{{{ !secrets.{key} && '{key} ' || '' }}}}"));
    let one = |value: String| vec![value];

    // A line with a slot is written once for each value, and so not at all for none.
    let slots = [
        ("<path>", paths.iter().map(|path| quoted(path)).collect()),
        ("<version>", one(quoted(&options.tackroom_version))),
        ("<rust>", one(quoted(env!("CARGO_PKG_RUST_VERSION")))),
        ("<agents>", one(quoted(&packages))),
        ("<missing-secrets>", one(quoted(&missing.collect::<String>()))),
        ("<key>", keys.iter().map(|key| format!("{key}: ${{{{ secrets.{key} }}}}")).collect()),
        ("<if-codex>", Vec::from_iter(packages.contains(CODEX).then(String::new))),
    ];
    let lines = TEMPLATE.split_inclusive('\n').map(|line| {
        match slots.iter().find(|(slot, _)| line.contains(slot)) {
            Some((slot, values)) => values.iter().map(|value| line.replace(slot, value)).collect(),
            None => line.to_owned(),
        }
    });
    lines.collect()
}

/// GitHub's filters for all that a glob matches, as a file or as a folder. Only `*` means the same
/// in both, so from the first part with other syntax they match everything.
fn filters(glob: &str) -> Vec<String> {
    let glob = glob.trim_start_matches("./").trim_matches('/');
    match glob.find(['?', '+', '!', '[', '{', '\\', '$']) {
        Some(at) => vec![format!("{}**", &glob[..glob[..at].rfind('/').map_or(0, |it| it + 1)])],
        None if glob.ends_with("**") => vec![glob.to_owned()],
        None => vec![glob.to_owned(), format!("{glob}/**")],
    }
}

/// A JSON string is also a YAML one.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
