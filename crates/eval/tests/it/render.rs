//! JUnit XML and Markdown, as parsers of those formats read them.

use pulldown_cmark::{Event, Options, Parser, Tag};
use tackroom_core::{CommitId, Cost, Finding, Harness, RunId, Verdict};
use tackroom_eval::sampling::Interval;
use tackroom_eval::{CaseReport, Change, Comparison, Outcome, Report, Tally, render};

const ODD: &str = "1. @team <img src=x> [a](http://a.test) **b** ``c` | ]]> &amp; #7 :x:\r\n\n# d \
    \u{1b}[31m\0\u{ffff}\u{202e} `";

fn case(id: &str, verdict: Verdict, change: Option<Change>) -> CaseReport {
    let (passed, errors) = (verdict == Verdict::Pass, u32::from(verdict == Verdict::Error));
    CaseReport {
        id: id.to_owned(),
        suite: "rules.jsonl".to_owned(),
        tags: Vec::new(),
        digest: String::new(),
        verdict: verdict.into(),
        replayed: false,
        stale: None,
        reason: if passed { "" } else { "tests: exit 1" }.to_owned(),
        tally: Tally { trials: 4 - 4 * errors, passes: 4 * u32::from(passed), errors },
        rate: None,
        pass_k: Vec::new(),
        run: Some(RunId::new(format!("run-{id}"))),
        checks: vec![Finding::new("tests", verdict, "expected 2, got 3")],
        cost: Cost::Unknown,
        seconds: 1.5,
        model: Some("a-model".to_owned()),
        agent_version: None,
        before: change.map(|_| Tally { trials: 4, passes: 3, errors: 0 }),
        change,
    }
}

fn report(verdict: Outcome, cases: Vec<CaseReport>) -> Report {
    Report {
        baseline_saved: false,
        tapes: None,
        eval: "e1".to_owned(),
        verdict,
        reason: "1 case got worse than on `main`.".to_owned(),
        agent_runs: 21,
        live_model_calls: 60,
        cost: Cost::Known(1.25),
        seconds: 42.0,
        harness: Harness { hash: "new".to_owned(), commit: CommitId::new("a".repeat(40)) },
        sample: None,
        regressed: Vec::new(),
        compared: None,
        cases,
    }
}

fn gated(verdict: Outcome, cases: Vec<CaseReport>) -> Report {
    let compared = Comparison {
        with: "main".to_owned(),
        gated: true,
        harness: Harness { hash: "old".to_owned(), commit: CommitId::new("b".repeat(40)) },
        differences: vec!["The model was model-4.5 and is model-5.".to_owned()],
        edited: vec!["naming".to_owned()],
        deleted: vec!["imports".to_owned()],
        could_have_missed: Some("A drop of under 30% in one case (of 4).".to_owned()),
        cost_ratio: Some(Interval { estimate: 1.2, low: 1.05, high: 1.4 }),
        time_ratio: None,
        rates: None,
    };
    Report { compared: Some(compared), ..report(verdict, cases) }
}

fn each_kind() -> Vec<CaseReport> {
    vec![
        case("naming", Verdict::Pass, Some(Change::Improved)),
        case("legacy", Verdict::Fail, Some(Change::StillFailing)),
        case("outage", Verdict::Error, None),
        case("changelog", Verdict::Fail, Some(Change::Regressed)),
    ]
}

/// With `ODD` wherever a user or an agent has a say.
fn odd(cases: usize, times: usize) -> Report {
    let text = ODD.repeat(times);
    let changes = [Change::Regressed, Change::StillFailing, Change::Flaky, Change::New];
    let verdicts = [Verdict::Fail, Verdict::Error, Verdict::Pass];
    let all = (0..cases).map(|n| CaseReport {
        suite: text.clone(),
        reason: text.clone(),
        checks: vec![Finding::new(&text, Verdict::Fail, &text)],
        model: Some(text.clone()),
        ..case(&text, verdicts[n % 3], Some(changes[n % 4]))
    });
    let mut report = Report { reason: text.clone(), ..gated(Outcome::Inconclusive, all.collect()) };
    let compared = report.compared.as_mut().unwrap();
    (compared.with, compared.could_have_missed) = (text.clone(), Some(text.clone()));
    for list in [&mut compared.differences, &mut compared.edited, &mut compared.deleted] {
        *list = vec![text.clone(); cases];
    }
    report
}

/// Each test case's name, and how it ended.
fn outcomes(report: &Report) -> Vec<String> {
    let xml = render::junit(report);
    let document = roxmltree::Document::parse(&xml).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let outcome = |case: roxmltree::Node<'_, '_>| {
        let mut tags = case.children().map(|child| child.tag_name().name());
        let ending = tags.find(|tag| ["failure", "error", "skipped"].contains(tag));
        format!("{} {}", case.attribute("name").unwrap(), ending.unwrap_or("pass"))
    };
    cases.map(outcome).collect()
}

#[test]
fn junit_keeps_errors_apart_and_under_a_gate_only_regressions_fail() {
    let plain = ["naming pass", "legacy failure", "outage error", "changelog failure"];
    assert_eq!(outcomes(&report(Outcome::Fail, each_kind())), plain);
    let gate = ["naming pass", "legacy skipped", "outage error", "changelog failure"];
    assert_eq!(outcomes(&gated(Outcome::Fail, each_kind())), gate);
    insta::assert_snapshot!(render::junit(&gated(Outcome::Fail, each_kind().split_off(3))));
}

#[test]
fn junit_shows_a_verdict_that_no_case_explains() {
    let ending = |verdict| outcomes(&gated(verdict, each_kind()[..2].to_vec())).pop().unwrap();
    assert_eq!(ending(Outcome::Fail), "verdict failure");
    assert_eq!(ending(Outcome::Error), "verdict error");
    assert_eq!(ending(Outcome::Inconclusive), "verdict error");
    assert_eq!(ending(Outcome::Pass), "legacy skipped");
    assert_eq!(outcomes(&report(Outcome::Error, Vec::new())), ["verdict error"]);
}

#[test]
fn junit_keeps_markup_and_control_characters_as_text() {
    let first = outcomes(&odd(12, 1)).remove(0);
    for text in ["<img src=x>", "]]> &amp;", r"\u{1b}[31m\u{0}\u{ffff}\u{202e}"] {
        assert!(first.contains(text), "{text} in {first}");
    }
}

#[test]
fn markdown_leads_with_the_verdict_and_what_got_worse() {
    insta::assert_snapshot!(render::markdown(&gated(Outcome::Fail, each_kind())));
    let plain = render::markdown(&report(Outcome::Fail, each_kind()));
    assert!(plain.contains("### Failed (1)\n\n- `legacy`"), "{plain}");
}

#[test]
fn nobodys_text_becomes_markdown_html_or_a_mention() {
    // What is left of a page without its words: its structure.
    let structure = |report: &Report| {
        let page = render::markdown(report);
        let mut tags = Vec::new();
        for event in Parser::new_ext(&page, Options::all()) {
            match event {
                Event::Text(text) => {
                    assert!(!text.contains(['@', '#', '<', '/', '&', '$']), "{text} in {page}");
                }
                Event::Code(text) => assert!(!text.contains(char::is_control)),
                Event::End(_) => {}
                Event::Start(Tag::Heading { level, .. }) => tags.push(level.to_string()),
                other => tags.push(format!("{other:?}")),
            }
        }
        tags
    };
    let with = |text: &str| {
        let mut report = odd(1, 1);
        let (case, compared) = (&mut report.cases[0], report.compared.as_mut().unwrap());
        let places = [&mut case.id, &mut case.reason, &mut report.reason, &mut compared.with];
        for place in places.into_iter().chain(&mut compared.differences).chain(&mut compared.edited)
        {
            *place = format!("{text} end");
        }
        report
    };
    let (plain, marks) =
        (structure(&with("plain")), Vec::from_iter(ODD.chars().chain("(-_~$\\".chars())));
    assert_eq!(structure(&with(ODD)), plain);
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..2000 {
        let text: String =
            (0..random.usize(..12)).map(|_| random.choice(&marks).unwrap()).collect();
        assert_eq!(structure(&with(&text)), plain, "{text:?}");
    }
}

#[test]
fn markdown_fits_a_comment_and_counts_what_it_leaves_out() {
    let page = render::markdown(&odd(600, 10));
    assert!((50_000..65_536).contains(&page.len()), "{}", page.len());
    let lists = Vec::from_iter(page.split("\n### ").skip(1));
    assert_eq!(lists.len(), 8);
    for list in lists {
        let (heading, items) = list.split_once(")\n").unwrap();
        let total: usize = heading.rsplit('(').next().unwrap().parse().unwrap();
        let shown = items.lines().filter(|line| line.starts_with("- ")).count() - 1;
        let note = format!("- {} more left out", total - shown);
        assert!(shown > 0 && items.contains(&note), "{list}");
    }
}

#[test]
fn a_stale_case_is_an_error_that_says_it_needs_a_live_run_and_a_replay_is_no_sample() {
    let unsampled = |id| CaseReport { tally: Tally::default(), ..case(id, Verdict::Pass, None) };
    let reason = "line 2 of AGENTS.md now reads `x`".to_owned();
    let stale = CaseReport { verdict: Outcome::Stale, reason, ..unsampled("rules") };
    let report =
        report(Outcome::Stale, vec![stale, CaseReport { replayed: true, ..unsampled("other") }]);
    let (xml, page) = (render::junit(&report), render::markdown(&report));
    assert!(xml.contains(r#"errors="1""#) && xml.contains(r#"type="stale""#), "{xml}");
    assert!(xml.contains(r#"<property name="replayed" value="true"/>"#), "{xml}");
    assert!(
        page.contains("these need a live run (1)") && page.contains("line 2 of AGENTS.md"),
        "{page}"
    );
}
