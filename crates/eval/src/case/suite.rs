//! Files of cases: finding them and reading them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use tackroom_check::Tests;
use tackroom_core::{Diagnostic, Diagnostics, Digest, Source, yaml};

use super::{Case, CaseSpec};

pub const FOLDER: &str = ".tackroom/evals";

/// More mistakes than this in one file are most likely one mistake, repeated.
const MAX_MISTAKES: usize = 20;

const TAPES: &str = "tapes";
const MAX_TAPE_NAME: usize = 100;

/// A file of cases.
#[derive(Debug)]
pub struct Suite {
    /// From the root of the repository, if it lies inside.
    pub path: PathBuf,
    pub folder: PathBuf,
    /// The root of the repository.
    pub root: PathBuf,
}

impl Suite {
    /// The suites that `names` stand for: files, folders of them, or names of files in the
    /// project's own folder. With no names, all in that folder.
    pub fn find(root: &Path, dir: &Path, names: &[PathBuf]) -> Result<Vec<Arc<Self>>, Diagnostic> {
        let own = in_folder(&root.join(FOLDER));
        let mut files = BTreeSet::new();
        if names.is_empty() {
            files.extend(own.iter().cloned());
        }
        for name in names {
            let named = |file: &&PathBuf| {
                [file.file_stem(), file.file_name()].contains(&Some(name.as_os_str()))
            };
            let found = match dir.join(name).canonicalize() {
                Ok(file) if file.is_file() => vec![file],
                _ if own.iter().any(|file| named(&file)) => {
                    own.iter().filter(named).cloned().collect()
                }
                Ok(folder) => in_folder(&folder),
                Err(_) => Vec::new(),
            };
            if found.is_empty() {
                let (name, stems) = (
                    name.to_string_lossy(),
                    own.iter().filter_map(|file| file.file_stem()?.to_str()),
                );
                return Err(
                    Diagnostic::new(format!("there is no suite at `{name}`")).suggest(&name, stems)
                );
            }
            files.extend(found);
        }
        Ok(files.iter().map(|file| Arc::new(Self::at(root, file))).collect())
    }

    /// The suite in `file`, of the repository at `root`.
    pub fn at(root: &Path, file: &Path) -> Self {
        Self {
            path: file.strip_prefix(root).unwrap_or(file).to_owned(),
            folder: file.parent().unwrap_or(root).to_owned(),
            root: root.to_owned(),
        }
    }

    /// The cases of all `suites`, whose ids must differ.
    pub fn cases(suites: &[Arc<Self>], tests: &Tests) -> Result<Vec<Case>, Diagnostics> {
        let mut found = Diagnostics::default();
        let cases: Vec<_> =
            suites.iter().filter_map(|suite| found.take(suite.read(tests))).flatten().collect();
        let mut first = HashMap::new();
        let repeats =
            cases.iter().filter_map(|case| Some((case, first.insert(&case.id, &case.span)?)));
        for (case, other) in repeats.take(MAX_MISTAKES) {
            found
                .push(case.span.error(format!("the case at {other} has the id `{}` too", case.id)));
        }
        found.or(cases)
    }

    fn read(self: &Arc<Self>, tests: &Tests) -> Result<Vec<Case>, Diagnostics> {
        self.parse(&Source::read(&self.root, &self.path)?, tests)
    }

    /// The cases that it would have if its file held `source`.
    pub fn parse(
        self: &Arc<Self>,
        source: &Source,
        tests: &Tests,
    ) -> Result<Vec<Case>, Diagnostics> {
        let specs: Box<dyn Iterator<Item = Result<(CaseSpec, Value), Diagnostic>>> =
            if is_lines(source) {
                Box::new(source.lines().map(|line| {
                    let json = json_of(&line)?;
                    Ok((yaml::parse_part(&line)?, json))
                }))
            } else {
                let json = yaml::parse(source)?;
                let specs = match &json {
                    Value::Null => Vec::new(),
                    Value::Array(_) => yaml::parse(source)?,
                    _ if json.get("cases").is_some() => yaml::parse::<Wrapped>(source)?.cases,
                    _ => vec![yaml::parse(source)?],
                };
                Box::new(specs.into_iter().zip(entries(json)).map(Ok))
            };
        let (mut found, mut cases) = (Diagnostics::default(), Vec::new());
        for spec in specs {
            let case = spec
                .map_err(Diagnostics::from)
                .and_then(|(spec, json)| Case::new(spec, digest(json), self, tests));
            cases.extend(found.take(case));
            if found.iter().count() >= MAX_MISTAKES {
                break;
            }
        }
        found.or(cases)
    }

    /// Each id in a suite, with its case's digest. What cannot be read is left out, since this is
    /// for suites as they once were.
    pub fn digests(source: &Source) -> Vec<(String, String)> {
        let cases = Self::written(source).into_iter();
        cases.filter_map(|case| Some((Self::id_of(&case)?, digest(case)))).collect()
    }

    /// Each case as it is written, unchecked.
    pub fn written(source: &Source) -> Vec<Value> {
        match is_lines(source) {
            true => source.lines().filter_map(|line| json_of(&line).ok()).collect(),
            false => yaml::parse(source).map(entries).unwrap_or_default(),
        }
    }

    pub fn id_of(case: &Value) -> Option<String> {
        Some(case.get("id")?.as_str().map_or_else(|| case["id"].to_string(), str::to_owned))
    }

    /// `smoke.tapes/ID.jsonl` beside `smoke.yaml`. An id that is no plain name gets a digest too.
    pub fn tape_file(&self, id: &str) -> PathBuf {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
        let plain: String = (id.to_ascii_lowercase().chars().take(MAX_TAPE_NAME))
            .map(|c| if is_plain(c) { c } else { '-' })
            .collect();
        let name = if plain == id { plain } else { format!("{plain}.{}", &Digest::of(id)[..8]) };
        self.path.with_extension(TAPES).join(format!("{name}.jsonl"))
    }

    /// Whether a path lies in any suite's folder of tapes.
    pub fn is_a_tape(path: &Path) -> bool {
        path.parent().and_then(Path::extension).is_some_and(|end| end == TAPES)
    }

    /// Whether a file of this name in a folder of suites is one.
    pub fn is_one(file: &Path) -> bool {
        let is_hidden =
            file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        !is_hidden
            && file
                .extension()
                .is_some_and(|end| ["jsonl", "yaml", "yml"].iter().any(|known| end == *known))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wrapped {
    cases: Vec<CaseSpec>,
}

fn in_folder(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|file| Suite::is_one(file) && file.is_file()).collect()
}

fn is_lines(source: &Source) -> bool {
    source.name().ends_with(".jsonl")
}

fn json_of(line: &tackroom_core::Span) -> Result<Value, Diagnostic> {
    line.json("JSON").map_err(|error| error.help("a .jsonl file has one whole case on each line"))
}

fn entries(document: Value) -> Vec<Value> {
    match document {
        Value::Array(cases) => cases,
        Value::Object(mut one) => one.remove("cases").map_or_else(|| vec![one.into()], entries),
        _ => Vec::new(),
    }
}

fn digest(mut case: Value) -> String {
    case.sort_all_objects();
    Digest::of(case.to_string())[..16].to_owned()
}
