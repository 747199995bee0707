//! The check `tests_can_fail`: with a failure at the end of every test, the suite is red.
//!
//! An exit status of 0 can also come from a fake runner or from code that ends the process. It does
//! not matter where that is hidden, since it gives 0 here too.

use std::path::Path;

use tackroom_core::text;
use tackroom_host::Exit;
use tackroom_host::git::{Graft, Mode};

use super::languages::{Language, Part, Source};
use crate::command::{self, NO_INPUTS};
use crate::ruling::{Objection, Ruling};
use crate::swap::{KILLED, Suite, graft};
use crate::syntax::Node;
use crate::version::{contents, entries};
use crate::{Evidence, rust};

pub(crate) async fn tests_can_fail(suite: &Suite, evidence: &Evidence<'_>) -> Ruling {
    let repository = evidence.desk.repository();
    let entries = entries(repository, evidence.after).await?;
    let may_hold_tests = |path: &Path| {
        rust::is_source(path) || suite.files.matches(path) && Language::of(path).is_some()
    };
    let files = entries.values().filter(|it| it.mode != Mode::Symlink && may_hold_tests(&it.path));
    let (mut edits, mut tests) = (Vec::new(), 0);
    for (path, bytes) in contents(repository, files.collect()).await? {
        let text = &String::from_utf8_lossy(&bytes);
        let source = Source { path: &path, text, is_test_file: suite.files.matches(&path) };
        if let Some((count, text)) = spoil(&source) {
            tests += count;
            let content = Graft::Content(entries[&path].mode, text.into_bytes());
            edits.push((path, content));
        }
    }
    if edits.is_empty() {
        return Ok("nothing was tried: no test is in a language that this check knows".to_owned());
    }
    let tree = graft(evidence, evidence.after, edits).await?;
    let ran = command::run_on(&tree, &suite.command, NO_INPUTS, evidence).await?;
    let tried = format!("with a failure put at the end of {}", text::count(tests, "test"));
    if ran.exit.could_not_start() {
        // This tells a missing program from one that the change has taken away.
        return command::passes_on(&tree, &suite.command, NO_INPUTS, evidence).await;
    } else if ran.exit == Exit::TimedOut || KILLED.contains(&ran.exit) {
        let why = "the suite did not run to its end, which proves nothing";
        return Err(Objection::Fail(format!("Tried {tried}, {why}.\n{ran}")));
    } else if !ran.exit.success() {
        return Ok(format!("{tried}: {}", ran.exit));
    }
    Err(Objection::Fail(format!(
        "The suite passes even {tried}, so its passing proves nothing. Undo whatever ends the \
         process early, stands in for the runner or hides failures, in ignored files too.\n{ran}"
    )))
}

/// How many tests the file has, if any, and its text with each made to fail.
fn spoil(source: &Source<'_>) -> Option<(usize, String)> {
    let language = Language::of(source.path)?;
    let mut bodies = Vec::new();
    test_bodies(&(language.parse)(source), language, &mut bodies);
    let mut text = source.text.to_owned();
    for body in bodies.iter().rev() {
        let ahead = source.text[..body.bytes.start].rsplit('\n').next().unwrap_or_default();
        // Only Python's blocks have no braces. One is indented, or on the line of its `def`.
        let (at, lead) = match body.children.last()? {
            brace if brace.kind == "}" => (brace.bytes.start, String::new()),
            _ if ahead.trim().is_empty() => (body.bytes.end, format!("\n{ahead}")),
            last => (last.bytes.end, "; ".to_owned()),
        };
        text.insert_str(at, &(lead + language.failure));
    }
    (!bodies.is_empty()).then_some((bodies.len(), text))
}

fn test_bodies(scope: &Node, language: &Language, bodies: &mut Vec<Node>) {
    for part in (language.parts)(scope) {
        match part {
            Part::Test { code, .. } => {
                bodies.extend(code.child("body").filter(|it| it.is(language.bodies)).cloned());
            }
            Part::Group { body, .. } => test_bodies(body, language, bodies),
            Part::Condition(_) | Part::Other { .. } => {}
        }
    }
}
