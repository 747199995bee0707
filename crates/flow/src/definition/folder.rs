//! Steps that stand in a folder of their own.

use std::path::{Path, PathBuf};

use tackroom_core::{Diagnostic, Source, Span, Spanned, yaml};

use super::shipped::{self, Shipped};
use super::step::{is_name, place};
use super::{FLOWS, StepSpec};

pub(super) const STEPS: &str = ".tackroom/steps";

/// The steps in folders that can be read.
pub(super) fn all(root: &Path) -> impl Iterator<Item = StepSpec> {
    names(root).filter_map(move |name| {
        read(&Spanned::given(name.clone()), &Path::new(STEPS).join(name), root).ok()
    })
}

fn names(root: &Path) -> impl Iterator<Item = String> {
    let entries = std::fs::read_dir(root.join(STEPS)).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

/// All the keys of a step in a flow, and the folder that its scripts are in.
pub(super) fn resolve(spec: StepSpec, root: &Path) -> Result<(StepSpec, PathBuf), Diagnostic> {
    let Some(uses) = &spec.uses else { return Ok((spec, root.join(FLOWS))) };
    let folder = Path::new(STEPS).join(&uses.value);
    if let Some(shipped) = Shipped::named(uses).filter(|_| !root.join(&folder).is_dir()) {
        return Ok((shipped.complete(spec.clone(), uses)?, root.join(FLOWS)));
    }
    let held = read(uses, &folder, root)?;
    Ok((spec.over(held), root.join(folder)))
}

/// What `step.yaml`, `prompt.md` and `output.schema.json` say together.
fn read(uses: &Spanned<String>, folder: &Path, root: &Path) -> Result<StepSpec, Diagnostic> {
    if !is_name(uses) || !root.join(folder).is_dir() {
        let known = names(root).chain(shipped::NAMES.map(String::from));
        return Err(uses
            .span
            .error(format!("there is no folder {}", folder.display()))
            .suggest(uses, known));
    }
    let file = |name: &str| {
        let path = folder.join(name);
        root.join(&path).exists().then(|| Source::read(root, &path)).transpose()
    };
    let twice = |span: &Span, file: &Source| {
        span.error(format!("{} gives this too; keep one", file.name()))
    };

    let mut spec: StepSpec =
        file("step.yaml")?.as_ref().map(yaml::parse).transpose()?.unwrap_or_default();
    let keys = [
        ("uses", place(&spec.uses)),
        ("parallel", place(&spec.parallel)),
        ("flow", place(&spec.flow)),
    ];
    if let Some((key, span)) = keys.into_iter().find_map(|(key, span)| Some((key, span?))) {
        return Err(span.error(format!("only a flow can say `{key}`")));
    }
    if let Some(given) = file("prompt.md")?
        && let Some(inline) = spec.prompt.replace((&given).into())
    {
        return Err(twice(&inline.span, &given));
    }
    if let Some(given) = file("output.schema.json")?
        && let Some(inline) = spec.output.replace(yaml::parse(&given)?)
    {
        return Err(twice(&inline.span, &given));
    }
    Ok(spec)
}
