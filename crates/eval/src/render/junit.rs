//! JUnit XML: a test suite for each file of cases, and a test case for each case.

use std::time::Duration;

use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use tackroom_core::text;

use super::inert::visible;
use super::{score, trace_command};
use crate::{CaseReport, Outcome, Report, Standing};

/// The suite of what concerns the eval as a whole.
const WHOLE: &str = "tackroom eval";
const LOG_BYTES: usize = 8000;

pub fn junit(report: &Report) -> String {
    let mut suites = IndexMap::new();
    for case in &report.cases {
        let suite = suites.entry(case.suite.as_str()).or_insert_with(|| suite(&case.suite, report));
        suite.add_test_case(test_case(case, Standing::of(case, report.is_gated())));
    }
    if let Some(verdict) = unexplained(report) {
        suites.entry(WHOLE).or_insert_with(|| suite(WHOLE, report)).add_test_case(verdict);
    }
    let mut xml = quick_junit::Report::new("tackroom");
    xml.set_time(duration(report.seconds)).add_test_suites(suites.into_values());
    #[allow(clippy::expect_used, reason = "only the writer can fail, and it is a buffer")]
    xml.to_string().expect("XML can be written to memory")
}

fn suite(name: &str, report: &Report) -> TestSuite {
    let mut suite = TestSuite::new(visible(name));
    suite.add_properties(properties([
        ("eval", Some(report.eval.clone())),
        ("verdict", Some(report.verdict.to_string())),
        ("reason", Some(report.reason.clone())),
        ("harness", Some(report.harness.hash.clone())),
        ("commit", Some(report.harness.commit.to_string())),
        ("compared_with", report.compared.as_ref().map(|compared| compared.with.clone())),
    ]));
    suite
}

fn test_case(case: &CaseReport, standing: Standing) -> TestCase {
    let (mut status, kind) = match standing {
        Standing::Regressed => (TestCaseStatus::non_success(NonSuccessKind::Failure), "regressed"),
        Standing::Failed => (TestCaseStatus::non_success(NonSuccessKind::Failure), "fail"),
        Standing::Unjudged => (TestCaseStatus::non_success(NonSuccessKind::Error), "error"),
        Standing::Stale => (TestCaseStatus::non_success(NonSuccessKind::Error), "stale"),
        // It must not turn the build red, and it must not look like a pass.
        Standing::Tolerated => (TestCaseStatus::skipped(), "no regression shown"),
        Standing::Passed => (TestCaseStatus::success(), "pass"),
    };
    let unpassed = case.checks.iter().filter(|check| !check.passed()).map(|check| {
        format!("\n{} ({}):\n{}", check.name, check.verdict, text::clip(&check.log, LOG_BYTES))
    });
    let details = [score(case)].into_iter().chain(trace_command(case)).chain(unpassed);
    let details = visible(&Vec::from_iter(details).join("\n"));
    status.set_type(kind).set_message(visible(&case.reason)).set_description(details);

    let mut test = TestCase::new(visible(&case.id), status);
    test.set_classname(visible(&case.suite)).set_time(duration(case.seconds));
    test.add_properties(properties([
        ("trials", Some(case.tally.trials.to_string())),
        ("passes", Some(case.tally.passes.to_string())),
        ("errors", Some(case.tally.errors.to_string())),
        ("replayed", case.replayed.then(|| true.to_string())),
        ("cost_usd", case.cost.usd().map(|usd| usd.to_string())),
        ("model", case.model.clone()),
        ("agent_version", case.agent_version.clone()),
        ("run", case.run.as_ref().map(ToString::to_string)),
    ]));
    test
}

/// A test case for a verdict that no case shows, as when many cases each got a little worse.
fn unexplained(report: &Report) -> Option<TestCase> {
    let any = |wanted: &[Standing]| {
        report.cases.iter().any(|case| wanted.contains(&Standing::of(case, report.is_gated())))
    };
    let kind = match report.verdict {
        Outcome::Fail if !any(&[Standing::Regressed, Standing::Failed]) => NonSuccessKind::Failure,
        Outcome::Error if !any(&[Standing::Unjudged]) => NonSuccessKind::Error,
        Outcome::Inconclusive => NonSuccessKind::Error,
        _ => return None,
    };
    let mut status = TestCaseStatus::non_success(kind);
    status.set_type(report.verdict.to_string()).set_message(visible(&report.reason));
    let mut test = TestCase::new("verdict", status);
    test.set_classname(WHOLE);
    Some(test)
}

fn properties<const N: usize>(
    all: [(&str, Option<String>); N],
) -> impl Iterator<Item = (String, String)> {
    all.into_iter().filter_map(|(name, value)| Some((name.to_owned(), visible(&value?))))
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
