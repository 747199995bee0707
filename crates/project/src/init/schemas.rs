//! JSON Schemas of the files that users write, and the comment that leads an editor to one.

use std::path::Path;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use tackroom_chat::UseCaseSpec;
use tackroom_eval::SuiteSpec;
use tackroom_flow::{FlowSpec, StepSpec};

use crate::config::{self, ConfigSpec};
use crate::{Error, Result};

pub(crate) const FOLDER: &str = ".tackroom/schemas";

/// Each schema's file name and text.
pub fn schemas() -> [(String, String); 5] {
    [
        ("tackroom", of::<ConfigSpec>()),
        ("flow", of::<FlowSpec>()),
        ("step", of::<StepSpec>()),
        ("suite", of::<SuiteSpec>()),
        ("usecase", of::<UseCaseSpec>()),
    ]
    .map(|(name, schema)| (format!("{name}.schema.json"), format!("{:#}\n", schema.as_value())))
}

/// Draft 7 is the newest that every editor reads.
fn of<T: JsonSchema>() -> Schema {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<T>()
}

/// Brings the schemas up to this version. Says whether any had to be written.
pub(crate) fn refresh(root: &Path) -> Result<bool> {
    let folder = root.join(FOLDER);
    std::fs::create_dir_all(&folder).map_err(Error::writing(&folder))?;
    let mut written = false;
    for (name, text) in schemas() {
        let file = folder.join(name);
        if !std::fs::read_to_string(&file).is_ok_and(|found| found.lines().eq(text.lines())) {
            std::fs::write(&file, text).map_err(Error::writing(&file))?;
            written = true;
        }
    }
    Ok(written)
}

/// `text` under a comment that names its schema, if the file at `path` has one.
pub(super) fn with_reference(path: &str, text: String) -> String {
    let schema = match path {
        config::FILE => "schemas/tackroom",
        _ if path.starts_with(".tackroom/flows/") => "../schemas/flow",
        _ if path.starts_with(".tackroom/evals/") => "../schemas/suite",
        _ if path.starts_with(".tackroom/usecases/") => "../schemas/usecase",
        _ if path.ends_with("/step.yaml") => "../../schemas/step",
        _ => return text,
    };
    format!("# yaml-language-server: $schema={schema}.schema.json\n{text}")
}
