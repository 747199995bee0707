//! Files of labelled examples.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use tackroom_core::{Diagnostic, Source, Spanned, Verdict, yaml};

use crate::Suite;

/// Below the suites, where `eval` does not look and no trial's agent can.
pub const FOLDER: &str = ".tackroom/evals/judges";

/// The examples of one rubric in one file.
#[derive(Debug)]
pub struct Judge {
    pub file: String,
    pub rubric: String,
    pub examples: Vec<Example>,
}

#[derive(Debug)]
pub struct Example {
    /// Its id, or else its place.
    pub name: String,
    pub task: String,
    pub answer: String,
    pub diff: String,
    pub label: Verdict,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct FileSpec {
    /// For the examples that give none.
    rubric: Option<String>,
    examples: Vec<ExampleSpec>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExampleSpec {
    id: Option<String>,
    rubric: Option<String>,
    #[serde(default)]
    task: String,
    answer: String,
    #[serde(default)]
    diff: String,
    label: Spanned<Label>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Label {
    Pass,
    Fail,
}

impl Judge {
    /// Those in the files that `names` give from `dir`, or else in the project's own folder.
    pub fn find(root: &Path, dir: &Path, names: &[PathBuf]) -> Result<Vec<Self>, Diagnostic> {
        let mut files: Vec<_> = names.iter().map(|name| dir.join(name)).collect();
        if names.is_empty() {
            let own = std::fs::read_dir(root.join(FOLDER)).into_iter().flatten().flatten();
            files.extend(own.map(|entry| entry.path()).filter(|file| Suite::is_one(file)));
        }
        let mut files: Vec<_> =
            files.into_iter().map(|file| file.canonicalize().unwrap_or(file)).collect();
        files.sort();
        files.dedup();
        if files.is_empty() {
            return Err(Diagnostic::new("there are no labelled examples").help(format!(
                "write some in {FOLDER}/, each with a `rubric`, a `task`, an `answer` and a `label`"
            )));
        }
        let mut judges = Vec::new();
        for file in files {
            judges.extend(Self::read(&Source::read(
                root,
                file.strip_prefix(root).unwrap_or(&file),
            )?)?);
        }
        Ok(judges)
    }

    pub(super) fn read(source: &Source) -> Result<Vec<Self>, Diagnostic> {
        let listed = |examples| FileSpec { rubric: None, examples };
        let spec = if source.name().ends_with(".jsonl") {
            listed(source.lines().map(|line| yaml::parse_part(&line)).collect::<Result<_, _>>()?)
        } else {
            match yaml::parse(source)? {
                Value::Null => FileSpec::default(),
                Value::Array(_) => listed(yaml::parse(source)?),
                _ => yaml::parse(source)?,
            }
        };
        let mut judges: Vec<Self> = Vec::new();
        for ExampleSpec { id, rubric, task, answer, diff, label } in spec.examples {
            let rubric = rubric.as_ref().or(spec.rubric.as_ref()).map_or("", |text| text.trim());
            if rubric.is_empty() {
                return Err(label.span.error("this example has no `rubric`"));
            }
            let name = id.unwrap_or_else(|| format!("line {}", label.span.position().0));
            let label = match label.value {
                Label::Pass => Verdict::Pass,
                Label::Fail => Verdict::Fail,
            };
            let example = Example { name, task, answer, diff, label };
            match judges.iter_mut().find(|judge| judge.rubric == rubric) {
                Some(judge) => judge.examples.push(example),
                None => judges.push(Self {
                    file: source.name().to_owned(),
                    rubric: rubric.to_owned(),
                    examples: vec![example],
                }),
            }
        }
        if judges.is_empty() {
            return Err(Diagnostic::new(format!("{} holds no labelled examples", source.name())));
        }
        Ok(judges)
    }
}
