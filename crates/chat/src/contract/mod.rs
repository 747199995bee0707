//! The contract registry: every use case, checked, by name.

mod catalog;
mod field;
mod knowledge;
mod lookup;
mod names;
mod spec;
mod use_case;
mod wording;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;
use tackroom_core::{Diagnostic, Diagnostics, Source, Spanned, yaml};

pub(crate) use catalog::{Item, Shelf};
pub(crate) use field::{Field, Kind};
pub(crate) use lookup::Lookup;
pub(crate) use spec::Then;
pub use spec::UseCaseSpec;
pub(crate) use use_case::{Action, DEFAULT_QUEUE, Policy, UseCase};

use crate::settings::Settings;
use crate::turn::Prompts;
use crate::{Backend, ChatSpec};

pub const FOLDER: &str = ".tackroom/usecases";

/// All that shapes a conversation, but for the model and the tools themselves.
#[derive(Debug)]
pub struct Contracts {
    use_cases: IndexMap<String, UseCase>,
    pub(crate) settings: Settings,
    pub(crate) prompts: Prompts,
    pub(crate) tools: Vec<String>,
}

/// What a client needs to offer a use case as a form.
#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
pub struct Outline {
    pub name: String,
    pub description: String,
    /// The JSON Schema of each field.
    pub fields: IndexMap<String, Value>,
}

impl Contracts {
    /// Reads the use cases of the repository at `root`. There may be none.
    pub fn load(root: &Path, spec: &ChatSpec, tools: &dyn Backend) -> Result<Self, Diagnostics> {
        let files = definitions(root);
        let mut found = Diagnostics::default();
        let sources: Vec<_> =
            files.iter().filter_map(|file| found.take(Source::read(root, file))).collect();
        let contracts = found.take(Self::new(&sources, root, spec, tools));
        contracts.filter(|_| found.is_empty()).ok_or(found)
    }

    /// Each source is named after its use case, as in `dispute.yaml`. Files that they name are
    /// looked for under `root`.
    pub fn new(
        sources: &[Source],
        root: &Path,
        spec: &ChatSpec,
        tools: &dyn Backend,
    ) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        let mut use_cases = IndexMap::new();
        for source in sources {
            let Some(use_case) = found.take(UseCase::read(source, root, tools)) else { continue };
            if let Some(twin) = use_cases.insert(use_case.name.clone(), use_case) {
                let twice = format!("two files define the use case `{}`", twin.name);
                found.push(source.span(0..0).error(twice));
            }
        }
        let Some(settings) = found.take(Settings::new(spec, tools)) else { return Err(found) };
        found.or(())?;
        let prompts = Prompts::new(&use_cases, &settings)?;
        Ok(Self {
            use_cases,
            settings,
            prompts,
            tools: tools.tools().into_iter().map(str::to_owned).collect(),
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.use_cases.keys().map(String::as_str)
    }

    pub fn outlines(&self) -> Vec<Outline> {
        let outline = |use_case: &UseCase| Outline {
            name: use_case.name.clone(),
            description: use_case.description.clone(),
            fields: (use_case.fields.iter())
                .map(|field| (field.id.clone(), field.schema.json().clone()))
                .collect(),
        };
        self.all().map(outline).collect()
    }

    /// The paths that the use cases under `root` name, as they would be from the repository.
    pub fn named_files(root: &Path) -> Vec<PathBuf> {
        let read = |file| yaml::parse::<UseCaseSpec>(&Source::read(root, file).ok()?).ok();
        let named = definitions(root).into_iter().filter_map(read).flat_map(|spec| {
            let catalogs = spec.catalogs.into_values().filter_map(|catalog| catalog.value.file);
            spec.knowledge.into_iter().chain(catalogs)
        });
        named.map(|name| name.value.into()).collect()
    }

    /// The files that the use cases draw on, relative to the root.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.all().flat_map(|use_case| &use_case.files)
    }

    /// What loads, but may not do what its author expects.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let left_out = self.prompts.examples_left_out;
        let unseen = (left_out > 0).then(|| {
            let examples = tackroom_core::text::count(left_out, "example");
            Diagnostic::new(format!("the router's prompt has no room for the last {examples}"))
                .help("raise `chat.example_bytes` if the model's context window allows")
        });
        let policies = self.all().flat_map(UseCase::warnings);
        unseen.into_iter().chain(policies).map(Diagnostic::as_warning).collect()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&UseCase> {
        self.use_cases.get(name)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &UseCase> {
        self.use_cases.values()
    }
}

/// The use cases' own files, in the order of their names.
fn definitions(root: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(root.join(FOLDER)).into_iter().flatten().flatten();
    let names = entries
        .map(|entry| entry.file_name())
        .filter(|name| !name.as_encoded_bytes().starts_with(b"."));
    let mut files: Vec<_> = names.map(|name| Path::new(FOLDER).join(name)).collect();
    files.retain(|file| file.extension().is_some_and(|ending| ending == "yaml" || ending == "yml"));
    files.sort();
    files
}

/// The arguments that a tool cannot do without, if there is such a tool.
pub(crate) fn known_tool<'a>(
    name: &Spanned<String>,
    tools: &'a dyn Backend,
) -> Result<Vec<&'a str>, Diagnostic> {
    if tools.tools().contains(&name.as_str()) {
        return Ok(tools.needs(name));
    }
    let unknown = name.span.error(format!("there is no tool `{}`", name.value));
    Err(unknown
        .help("define it under `tools` in .tackroom/tackroom.yaml")
        .suggest(name, tools.tools()))
}

/// A file that a use case names: beside the use cases, in `.tackroom/`, or in the repository.
fn locate(root: &Path, name: &Spanned<String>) -> Result<PathBuf, Diagnostic> {
    Source::locate(root, &[FOLDER, ".tackroom", ""], name).ok_or_else(|| {
        (name.span.error(format!("there is no file `{}` in the repository", name.value)))
            .help("its path is relative to .tackroom/usecases/, .tackroom/ or the repository")
    })
}
