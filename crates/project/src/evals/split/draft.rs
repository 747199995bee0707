//! The case of one decision, with the checks that tell the passing reply from the failing one.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};
use tackroom_core::{Event, EventKind, Source};
use tackroom_eval::promote::Draft;
use tackroom_eval::sampling::Arm;
use tackroom_eval::split::{Fork, failed_checks};
use tackroom_eval::{Case, Suite};
use tackroom_tape::Tape;

use crate::evals::drafting::written_cases;
use crate::evals::{Audience, Bench};
use crate::{Error, Result};

impl Bench {
    /// The new case, with the checks that the passing decision meets: one of its calls, and those of
    /// the old case that the failing run failed.
    pub(super) async fn draft_decision(
        &self,
        case: &Case,
        fork: &Fork,
        tape: &Tape,
        failing: &[Event],
        audience: &Audience,
    ) -> Result<(Draft, Vec<Value>)> {
        let (mut draft, mut checks) = begin_draft(case, fork)?;
        draft.set("checks", checks.clone().into());
        let all = self.load_draft(case, &draft)?;
        let trace = self.rehearse(&all, tape.clone(), audience).await?;
        let passed: HashSet<_> = (trace.iter())
            .filter_map(|event| match &event.kind {
                EventKind::Checked(found) if found.passed() => found.key.strip_prefix("case."),
                _ => None,
            })
            .collect();
        let failed: HashSet<_> = failed_checks(failing).collect();
        // A rehearsal leaves judges out, and so counts the other checks alone.
        let (mut built, mut number) = (all.checks.iter().enumerate(), 0);
        checks.retain(|_| {
            built.next().is_some_and(|(index, check)| {
                let is_met = if check.needs_grader() {
                    fork.is_an_answer
                } else {
                    number += 1;
                    passed.contains((number - 1).to_string().as_str())
                };
                is_met && (failed.contains(check.name()) || (index == 0 && fork.check.is_some()))
            })
        });
        let has_a_schema_to_meet = fork.is_an_answer && failed.contains("output");
        if checks.is_empty() && !has_a_schema_to_meet {
            return Err(Error::Unusable(format!(
                "the runs part at reply {} ({}, against {}), but no check tells the two apart there",
                fork.decision, fork.passing, fork.failing
            )));
        }
        draft.set("checks", checks.clone().into());
        Ok((draft, checks))
    }

    /// The case that `draft` would be, in a suite of its own beside that of `case`.
    pub(super) fn load_draft(&self, case: &Case, draft: &Draft) -> Result<Case> {
        let [name, ..] = Draft::file_names(draft.id());
        let Suite { path, folder, root } = &*case.suite;
        let suite = Arc::new(Suite {
            path: path.with_file_name(&name),
            folder: folder.clone(),
            root: root.clone(),
        });
        let tests = &self.arms[&Arm::Candidate].1.rig.tests;
        let new = suite.parse(&Source::new(name, &draft.text()), tests)?.pop();
        new.ok_or_else(|| Error::Unusable("the new case cannot be read back".to_owned()))
    }
}

/// The old case under a free id, and every check that the new one might have.
fn begin_draft(case: &Case, fork: &Fork) -> Result<(Draft, Vec<Value>)> {
    let written = Suite::written(&Source::read(&case.suite.root, &case.suite.path)?);
    let own = written.into_iter().find(|it| Suite::id_of(it).as_ref() == Some(&case.id));
    let keys = own.and_then(|own| own.as_object().cloned()).unwrap_or_default();
    let stem = format!("{}reply-{}", crate::launch::slug(&case.id), fork.decision);
    let taken = Vec::from_iter(written_cases(&case.suite.root).iter().filter_map(Suite::id_of));
    let is_free = |id: &String| {
        !taken.contains(id) && !case.suite.folder.join(&Draft::file_names(id)[0]).exists()
    };
    let mut draft = Draft::new(&Draft::ids_like(&stem).find(is_free).unwrap_or_default(), keys);

    let mut checks = Vec::from_iter(fork.check.clone());
    for (key, check) in [("must_include", "includes"), ("must_not_include", "excludes")] {
        let texts = draft.get(key).as_array().filter(|texts| !texts.is_empty());
        checks.extend(texts.map(|texts| json!({ check: texts })));
        draft.set(key, Value::Null);
    }
    checks.extend(draft.get("checks").as_array().cloned().unwrap_or_default());
    draft.forget_habits();
    let description = format!("{}: {}, and not {}", fork.kind, fork.passing, fork.failing);
    draft.set("description", description.into());
    draft.set("source", json!({ "split_of": case.id }));
    draft.set("decision", fork.decision.into());
    Ok((draft, checks))
}
