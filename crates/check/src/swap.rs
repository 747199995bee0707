//! Checks that run one version's tests on the other's code: `original_tests` and `fails_before`.

use std::path::{Path, PathBuf};

use tackroom_core::{Globs, TreeId};
use tackroom_host::Exit;
use tackroom_host::git::Graft;

use crate::command::{self, NO_INPUTS};
use crate::ruling::{Objection, Ruling, refuse};
use crate::version::Version;
use crate::{Evidence, rust};

/// What the kernel sends when memory runs out, and how a shell reports that.
pub(crate) const KILLED: [Exit; 2] = [Exit::Signal(9), Exit::Code(137)];

#[derive(Clone, Debug)]
pub(crate) struct Suite {
    pub(crate) command: String,
    pub(crate) files: Globs,
}

pub(crate) async fn original_tests(suite: &Suite, evidence: &Evidence<'_>) -> Ruling {
    let (before, after) = suite.versions(evidence).await?;
    let swap = suite.swap(evidence, &after, &before);
    let homeless = swap.homeless.iter().filter(|path| !moved(path, &before, &after));
    refuse(
        "The original inline tests of these files cannot run, because their module is gone. Keep \
         it, or move it together with its tests as they are:",
        &homeless.map(|path| path.display().to_string()).collect::<Vec<_>>(),
    )?;
    // A project's first tests have no originals, and most runners fail when they find no test.
    if swap.edits.is_empty() || !suite.has_tests(&before) {
        return command::passes(&suite.command, NO_INPUTS, evidence).await;
    }
    // Tests that moved with their file are the originals, and stay.
    let arrived = |path: &Path| swap.homeless.iter().any(|old| is_move(old, path, &before, &after));
    let edits = swap.edits.iter().filter(|(path, _)| !arrived(path)).cloned().collect();
    let tree = graft(evidence, evidence.after, edits).await?;
    match command::passes_on(&tree, &suite.command, NO_INPUTS, evidence).await {
        Err(Objection::Fail(log)) => Err(Objection::Fail(format!(
            "The tests as they were before your change must pass on your code, and they do not. \
             Changing them does not help: mend the code.\n{log}"
        ))),
        other => other,
    }
}

pub(crate) async fn fails_before(suite: &Suite, evidence: &Evidence<'_>) -> Ruling {
    let fail = |why: &str| Err(Objection::Fail(format!("Nothing went from red to green: {why}")));
    if evidence.changes.is_empty() {
        return fail("no file changed.");
    }
    let (before, after) = suite.versions(evidence).await?;
    let swap = suite.swap(evidence, &before, &after);
    if !swap.code_differs {
        return fail("only tests changed. Mend the code that they test.");
    }
    command::passes(&suite.command, NO_INPUTS, evidence).await?;
    let tree = graft(evidence, evidence.before, swap.edits).await?;
    let ran = command::run_on(&tree, &suite.command, NO_INPUTS, evidence).await?;
    match ran.exit {
        exit if exit.success() && !swap.homeless.is_empty() => fail(
            "today's tests pass on the old code too. Those inside a new module cannot run there: \
             add a test outside it that fails without your change.",
        ),
        exit if exit.success() => fail(
            "today's tests pass on the old code too. Add a test that fails without your change.",
        ),
        Exit::TimedOut => fail(
            "on the old code the tests ran out of time, which proves nothing. If the old code \
             hangs, give the test a time limit of its own.",
        ),
        exit if exit.could_not_start() || KILLED.contains(&exit) => {
            fail(&format!("on the old code the tests could not run, which proves nothing.\n{ran}"))
        }
        _ => Ok(format!("the tests pass now, and fail on the old code: {ran}")),
    }
}

/// What gives one version the tests of another.
#[derive(Default)]
struct Swap {
    edits: Vec<(PathBuf, Graft)>,
    /// Rust files with inline tests whose module is not in the code.
    homeless: Vec<PathBuf>,
    code_differs: bool,
}

impl Suite {
    async fn versions(&self, evidence: &Evidence<'_>) -> Result<(Version, Version), Objection> {
        let (before, after) = Version::both(evidence, &|_| false).await?;
        if !self.has_tests(&before) && !self.has_tests(&after) {
            return Err(Objection::Error(format!(
                "`test_files` ({}) matches no file, so tests cannot be told from code. Mend it in \
                 .tackroom/tackroom.yaml.",
                self.files
            )));
        }
        Ok((before, after))
    }

    fn has_tests(&self, version: &Version) -> bool {
        version.has(|path| self.files.matches(path) || rust::is_source(path))
    }

    /// Test files that `tests` lacks are removed, since a new one could switch the others off.
    fn swap(&self, evidence: &Evidence<'_>, code: &Version, tests: &Version) -> Swap {
        let mut swap = Swap::default();
        for path in evidence.changes.iter().map(|change| &change.path) {
            if code.is_test_file(path, &self.files) || tests.is_test_file(path, &self.files) {
                let entry = tests.entries.get(path).cloned();
                swap.edits.push((path.clone(), entry.map_or(Graft::Remove, Graft::Entry)));
                continue;
            }
            if !rust::is_source(path) {
                swap.code_differs = true;
                continue;
            }
            let (own, wanted) = (code.text(path), tests.text(path));
            swap.code_differs |= own.map(rust::code) != wanted.map(rust::code);
            let wanted = wanted.unwrap_or_default();
            let (spliced, placed) = match own {
                Some(own) => rust::splice(own, wanted),
                None => (String::new(), rust::inline_tests(wanted).is_empty()),
            };
            if !placed {
                swap.homeless.push(path.clone());
            }
            if let Some(entry) = code.entries.get(path)
                && own.is_some_and(|own| own != spliced)
            {
                swap.edits.push((path.clone(), Graft::Content(entry.mode, spliced.into_bytes())));
            }
        }
        swap
    }
}

fn moved(old: &Path, before: &Version, after: &Version) -> bool {
    after.modules.keys().any(|new| is_move(old, new, before, after))
}

/// Whether `new` is a new, compiled Rust file with the very tests that `old` had.
fn is_move(old: &Path, new: &Path, before: &Version, after: &Version) -> bool {
    let conditions = |version: &Version, path| Some(version.modules.get(path)?.conditions.clone());
    !before.entries.contains_key(new)
        && conditions(after, new).is_some_and(|now| Some(now) == conditions(before, old))
        && before.text(old).map(rust::inline_tests) == after.text(new).map(rust::inline_tests)
}

pub(crate) async fn graft(
    evidence: &Evidence<'_>,
    tree: &TreeId,
    edits: Vec<(PathBuf, Graft)>,
) -> Result<TreeId, Objection> {
    let workspace = evidence.desk.open().await?;
    Ok(workspace.repository().graft(tree, edits, workspace.private()).await?)
}
