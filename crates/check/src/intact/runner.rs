//! What tells a runner which tests to run: its settings inside manifests, and the scripts that start it.
//!
//! A manifest changes for many good reasons, so only the parts in [`MANIFESTS`] are held fast.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::Value;

use self::Rule::{Grows, Same};
use super::languages::fits;
use crate::script::Script;
use crate::version::{Version, resolve};

const PACKAGE: &str = "package.json";

const MANIFESTS: [(&str, Format, &[Rule]); 9] = [
    (
        PACKAGE,
        Format::Json,
        &[
            Same("ava"),
            Same("c8"),
            Same("jest"),
            Same("mocha"),
            Same("nyc"),
            Same("vitest"),
            Grows("workspaces"),
        ],
    ),
    (
        "pyproject.toml",
        Format::Toml,
        &[Same("tool.pytest"), Same("tool.tox"), Same("project.entry-points.pytest11")],
    ),
    ("setup.cfg", Format::Ini, &[Same("tool:pytest")]),
    ("tox.ini", Format::Ini, &[Same("pytest")]),
    ("pytest.ini", Format::Ini, &[Same("pytest")]),
    (
        "Cargo.toml",
        Format::Toml,
        &[
            Same("package.auto*"),
            Same("lib.*test"),
            Same("lib.harness"),
            Same("bin.*.test"),
            Same("bin.*.harness"),
            Same("test.*.harness"),
            Same("test.*.path"),
            Same("test.*.required-features"),
            Same("test.*.test"),
            Same("workspace.default-members"),
            Same("workspace.exclude"),
            Grows("workspace.members"),
            Grows("features.default"),
        ],
    ),
    // A `go.mod` of its own takes a folder out of `./...`.
    ("go.mod", Format::Text, &[Same(r"(?m)^module\b"), Same(r"(?m)^ignore\s*(\([^)]*\)|.*)")]),
    (
        "pom.xml",
        Format::Text,
        &[
            Same(
                r"<(skipTests|skipExec|test|testFailureIgnore|(maven\.test|surefire)\.[\w.]*(skip|ignore|ludes))>[^<]*",
            ),
            Same(
                r"(?s)maven-surefire-plugin</artifactId>\s*(?:<version>[^<]*</version>)?(?<value>.*?)</plugin>",
            ),
            Grows("<module>[^<]*"),
        ],
    ),
    (
        "build.gradle*",
        Format::Text,
        &[Same(
            r"\b(ignoreFailures|onlyIf|(ex|in)clude(TestsMatching|Tags)|(isE|e)nabled *= *false).*",
        )],
    ),
];

#[derive(Clone, Copy)]
enum Format {
    Json,
    Toml,
    Ini,
    /// Its rules are regular expressions. A setting is a match, or its group `value`.
    Text,
}

/// A dotted key, in which `*` stands for any part of a name. An entry of a list goes by its `name`.
#[derive(Clone, Copy)]
enum Rule {
    Same(&'static str),
    /// A list that may get more entries.
    Grows(&'static str),
}

/// The values of each setting, by name.
type Settings = BTreeMap<String, Vec<String>>;

pub(super) fn is_manifest(path: &Path) -> bool {
    manifest(path).is_some()
}

fn manifest(path: &Path) -> Option<(Format, &'static [Rule])> {
    let name = path.file_name()?.to_str()?;
    MANIFESTS.iter().find(|(pattern, ..)| fits(pattern, name)).map(|&(_, it, rules)| (it, rules))
}

/// What became of the runner's settings in one file. A file that is not there has none.
pub(super) fn altered(
    path: &Path,
    test: &Script,
    before: &Version,
    after: &Version,
) -> Vec<String> {
    let Some((format, rules)) = manifest(path) else { return Vec::new() };
    let read = |version: &Version| match version.entries.contains_key(path) {
        true => format.parse(version.text(path)?),
        false => Some(Value::Null),
    };
    let (old, new) = match (read(before), read(after)) {
        (Some(old), Some(new)) => (old, new),
        (Some(_), None) => return vec![format!("{}: cannot be read any more", path.display())],
        (None, _) => return Vec::new(),
    };
    let mut names = BTreeSet::new();
    for rule in rules {
        let (Same(key) | Grows(key)) = rule;
        let [old, new] = [&old, &new].map(|manifest| format.settings(manifest, key));
        let kept = |name: &String| match (rule, old.get(name), new.get(name)) {
            (Grows(_), None, _) => true,
            (Grows(_), Some(old), Some(new)) => {
                // npm reads an entry that begins with `!` as taking packages out.
                let adds = |entry: &String| old.contains(entry) || !entry.starts_with("\"!");
                old.iter().all(|entry| new.contains(entry)) && new.iter().all(adds)
            }
            (_, old, new) => old == new,
        };
        names.extend(old.keys().chain(new.keys()).filter(|name| !kept(name)).cloned());
    }
    if path.ends_with(PACKAGE) {
        let scripts = reached(&old, test).into_iter().chain(reached(&new, test));
        let changed = scripts.filter(|name| old["scripts"][name] != new["scripts"][name]);
        names.extend(changed.map(|name| format!("scripts.{name}")));
    }
    let describe =
        |name| format!("{}: {name}: the test runner's setting was changed", path.display());
    names.into_iter().map(describe).collect()
}

/// The files that the test command runs as scripts, itself or through one of these manifests.
pub(super) fn scripts(test: &Script, version: &Version) -> BTreeSet<PathBuf> {
    let mut starts = vec![(Path::new(""), test.clone())];
    for path in version.contents.keys().filter(|path| path.ends_with(PACKAGE)) {
        let package = version.text(path).and_then(|text| Format::Json.parse(text));
        let (package, folder) = (package.unwrap_or_default(), path.parent().unwrap_or(path));
        let texts = reached(&package, test).into_iter();
        let texts = texts.filter_map(|name| package["scripts"][name].as_str());
        starts.extend(texts.map(|text| (folder, Script::parse(text))));
    }
    let files = starts.iter().flat_map(|(folder, script)| {
        script.calls().iter().filter_map(|call| resolve(folder, Path::new(call.script_file()?)))
    });
    files.filter(|file| version.entries.contains_key(file)).collect()
}

/// The names of the scripts of a package that `test` may lead to.
fn reached(package: &Value, test: &Script) -> BTreeSet<String> {
    let arguments = |script: &Script| -> Vec<String> {
        let words = script.calls().iter().flat_map(|call| call.words.iter().skip(1));
        // One word can hold a command, as for `concurrently`.
        let words = words.flat_map(|word| word.split_whitespace());
        words.map(|word| word.trim_start_matches("npm:").replace("**", "*")).collect()
    };
    let mut wanted = [arguments(test), vec!["test".to_owned()]].concat();
    let mut names = BTreeSet::new();
    while let Some(pattern) = wanted.pop() {
        for (name, text) in package["scripts"].as_object().into_iter().flatten() {
            if pattern != "*" && fits(&pattern, name) && names.insert(name.clone()) {
                wanted.extend([format!("pre{name}"), format!("post{name}")]);
                wanted.extend(arguments(&Script::parse(text.as_str().unwrap_or_default())));
            }
        }
    }
    names
}

impl Format {
    fn parse(self, text: &str) -> Option<Value> {
        let text = text.trim_start_matches('\u{feff}');
        match self {
            Self::Json => serde_json::from_str(text).ok().filter(Value::is_object),
            Self::Toml => toml::from_str(text).ok(),
            Self::Ini => Some(sections(text)),
            Self::Text => Some(text.into()),
        }
    }

    fn settings(self, manifest: &Value, key: &str) -> Settings {
        let mut settings = Settings::new();
        match self {
            Self::Text => {
                let text = manifest.as_str().unwrap_or_default();
                for found in Regex::new(key).iter().flat_map(|rule| rule.captures_iter(text)) {
                    let value = found.name("value").map_or(&found[0], |value| value.as_str());
                    let name = found[0].split(|c: char| !c.is_alphanumeric() && !".-".contains(c));
                    let name = name.into_iter().find(|word| !word.is_empty()).unwrap_or_default();
                    let value: String = value.split_whitespace().collect();
                    if !value.is_empty() {
                        settings.entry(name.to_owned()).or_default().push(value);
                    }
                }
            }
            _ => select(manifest, &key.split('.').collect::<Vec<_>>(), "", &mut settings),
        }
        settings
    }
}

/// Collects all that lies at or below `key`.
fn select(value: &Value, key: &[&str], name: &str, settings: &mut Settings) {
    let (pattern, rest) = key.split_first().unwrap_or((&"*", &[]));
    let children: Vec<(&str, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, it)| (name.as_str(), it)).collect(),
        Value::Array(items) if !key.is_empty() => {
            items.iter().map(|it| (it["name"].as_str().unwrap_or_default(), it)).collect()
        }
        _ if !key.is_empty() => Vec::new(),
        _ => {
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            settings.insert(name.to_owned(), values.iter().map(Value::to_string).collect());
            return;
        }
    };
    for (part, child) in children.into_iter().filter(|(part, _)| fits(pattern, part)) {
        select(child, rest, format!("{name}.{part}").trim_start_matches('.'), settings);
    }
}

/// The lines of each section of an INI file, less comments and spaces.
fn sections(text: &str) -> Value {
    let mut sections = BTreeMap::<&str, Vec<String>>::new();
    let mut section = "";
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        match line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((name, _)) => section = name.trim(),
            None if line.trim().is_empty() => {}
            None => sections.entry(section).or_default().push(line.split_whitespace().collect()),
        }
    }
    sections.into_iter().collect()
}
