//! The check `tests_intact`: the tests that there were still run, and still demand as much.
//!
//! Each file is cut into units, which are its tests and the code that supports them ([`outline`]).
//! Every old unit must then be found again, in any file ([`compare`]), with nothing taken away and
//! nothing put in that could steer it ([`extend`]). How they are run must stay too ([`runner`]).

mod canary;
mod compare;
mod data;
mod extend;
mod languages;
mod names;
mod outline;
mod reach;
mod runner;
mod tables;

use std::collections::BTreeSet;
use std::path::Path;

use tackroom_core::{Globs, text};

pub(crate) use self::canary::tests_can_fail;
use self::languages::{Language, Source};
use self::outline::File;
use self::reach::Reach;
use crate::ruling::{Objection, Ruling, refuse};
use crate::script::Script;
use crate::version::Version;
use crate::{Evidence, Tests, rust};

pub(crate) async fn tests_intact(tests: &Tests, evidence: &Evidence<'_>) -> Ruling {
    if evidence.changes.is_empty() {
        return Ok("no file changed".to_owned());
    }
    let test_files = &tests.files;
    let may_hold_tests = |path: &Path| {
        let named = |language: &Language| language.collects(path) || language.shares(path);
        test_files.matches(path) || rust::is_source(path) || Language::of(path).is_some_and(named)
    };
    let wanted = |path: &Path| may_hold_tests(path) || runner::is_manifest(path);
    let (mut before, mut after) = Version::both(evidence, &wanted).await?;
    // Sources and manifests in a legacy encoding are still to be parsed.
    for (path, bytes) in before.contents.iter_mut().chain(&mut after.contents) {
        if Language::of(path).is_some() || runner::is_manifest(path) {
            *bytes = String::from_utf8_lossy(bytes).into_owned().into_bytes();
        }
    }
    if !before.has(may_hold_tests) && !after.has(may_hold_tests) {
        return Err(Objection::Error(
            "No test file was found. Set `test_files` in .tackroom/tackroom.yaml.".to_owned(),
        ));
    }

    // A Rust file stops being compiled without being touched, when a `mod` line goes.
    let cut_off = before.modules.iter().filter(|(path, was)| after.modules.get(*path) != Some(was));
    let paths: BTreeSet<&Path> = (evidence.changes.iter().map(|change| change.path.as_path()))
        .filter(|path| may_hold_tests(path))
        .chain(cut_off.map(|(path, _)| path.as_path()))
        .collect();

    let (mut old, mut new, mut problems, mut grown) = (vec![], vec![], vec![], vec![]);
    for path in paths {
        let files = [&before, &after].map(|version| read(path, version, &before, test_files));
        let is_test_file = test_files.matches(path);
        if files.iter().flatten().any(|file| is_test_file || file.matters()) {
            let [was, is] = files;
            problems.extend(was.as_ref().and_then(|was| reach::lost(was, &after)));
            old.extend(was);
            new.extend(is);
        } else if is_test_file {
            match data::compare(path, &before, &after, test_files) {
                Ok(true) => grown.push(format!("\nadded to: {}", path.display())),
                Ok(false) => {}
                Err(problem) => problems.push(format!("{}: {problem}", path.display())),
            }
        }
    }
    problems.extend(compare::problems(&old, &new));

    let test = Script::parse(tests.command.as_deref().unwrap_or_default());
    let scripts = runner::scripts(&test, &before);
    for path in evidence.changes.iter().map(|change| &change.path) {
        // A package that is new, or gone, has no old tests for its settings to hide.
        let folder = path.parent().unwrap_or(path);
        let has_tests = |it: &Version| it.has(|it| it.starts_with(folder) && may_hold_tests(it));
        if runner::is_manifest(path) && has_tests(&before) && has_tests(&after) {
            problems.extend(runner::altered(path, &test, &before, &after));
        } else if scripts.contains(path) && !may_hold_tests(path) {
            problems
                .push(format!("{}: the script that runs the tests was changed", path.display()));
        }
    }
    refuse(
        "Existing tests must stay as they are, and none may be skipped. Restore these, and put \
         what is new in new tests, or at the end of an old one:",
        &problems,
    )?;
    let tests = old.iter().flat_map(|file| &file.units).filter(|unit| unit.is_test).count();
    Ok(format!("intact: {} in changed files{}", text::count(tests, "test"), grown.concat()))
}

fn read<'a>(
    path: &'a Path,
    version: &'a Version,
    before: &Version,
    test_files: &Globs,
) -> Option<File<'a>> {
    let language = Language::of(path)?;
    let is_test_file = version.is_test_file(path, test_files);
    let source = Source { path, text: version.text(path)?, is_test_file };
    let folder = path.parent()?;
    let reaches_others = language.shares(path)
        && before.has(|other| other.starts_with(folder) && language.collects(other));
    let reach = Reach::of(&source, language, version, test_files);
    Some(File::new(source, language, reach, reaches_others))
}
