//! `tracker` in the settings: as users write it, and checked.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use tackroom_core::yaml::WordOr;
use tackroom_core::{Diagnostic, Spanned, script};

use crate::Repo;

const DEFAULT_LABEL: &str = "ready";

type Text = Spanned<String>;

/// `github`, or a mapping with one of `github`, `folder` and `run`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct TrackerSpec(Spanned<WordOr<Written>>);

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Tracker")]
struct Written {
    /// GitHub's issues, through `gh`.
    github: Option<GitHubSpec>,
    /// A folder of Markdown files, from the root of the repository.
    folder: Option<Text>,
    /// A command that answers `ready`, `claim` and `report`.
    run: Option<Text>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct GitHubSpec {
    /// `OWNER/NAME` or `HOST/OWNER/NAME`. By default, where the remote points.
    repo: Option<Text>,
    /// The label that marks an issue ready. `ready` by default.
    label: Option<Text>,
    /// Accounts whose label counts beside those with write access, such as a bot's.
    maintainers: Vec<String>,
}

/// Which tracker a project uses.
#[derive(Clone, Debug)]
pub enum Kind {
    GitHub { repo: Option<Repo>, label: String, maintainers: Vec<String> },
    Folder(PathBuf),
    Command(String),
}

impl TrackerSpec {
    pub fn check(&self) -> Result<Kind, Diagnostic> {
        let forms = "write `github`, `{ github: { … } }`, `{ folder: PATH }` or `{ run: COMMAND }`";
        match &self.0.value {
            WordOr::Word(word) if word == "github" => GitHubSpec::default().check(),
            WordOr::Word(word) => {
                Err(self.0.span.error(format!("there is no tracker `{word}`")).help(forms))
            }
            WordOr::Map(Written { github: Some(spec), folder: None, run: None }) => spec.check(),
            WordOr::Map(Written { github: None, folder: Some(path), run: None }) => folder(path),
            WordOr::Map(Written { github: None, folder: None, run: Some(command) }) => {
                Ok(Kind::Command(script(command)?))
            }
            WordOr::Map(_) => Err(self.0.span.error("a project has one tracker").help(forms)),
        }
    }
}

fn folder(written: &Text) -> Result<Kind, Diagnostic> {
    let parts = std::path::Path::new(&written.value).components();
    let path: PathBuf = parts.filter(|part| *part != std::path::Component::CurDir).collect();
    if path.as_os_str().is_empty() {
        return Err(written.span.error("issues need a folder of their own, such as `issues`"));
    }
    Ok(Kind::Folder(path))
}

impl GitHubSpec {
    fn check(&self) -> Result<Kind, Diagnostic> {
        let label = match &self.label {
            // GitHub reads a comma as the end of one label and the start of the next.
            Some(label) if label.trim().is_empty() || label.contains(',') => {
                return Err(label.span.error("this must be one label, without a comma"));
            }
            Some(label) => label.value.clone(),
            None => DEFAULT_LABEL.to_owned(),
        };
        let repo = self.repo.as_ref().map(Repo::parse).transpose()?;
        Ok(Kind::GitHub { repo, label, maintainers: self.maintainers.clone() })
    }
}
