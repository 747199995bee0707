use tackroom_check::{Budget, Stage, Tests};

use crate::bench::{check, tests};

#[test]
fn a_mistake_is_reported_at_its_place() {
    let mistakes = [
        ("tests: false", "1:8: a check cannot be `false`"),
        ("unchanged: []", "1:12: this list is empty"),
        ("tools: { used: [] }", "1:16: this list is empty"),
        ("skills: {}", "1:9: this check has no rule"),
        ("run: echo ${{ ctx.base }}", "1:11: `${{ }}` cannot stand in a command"),
        ("run: ' '", "1:6: this command is empty"),
        ("tests: true\nrun: make", "2:6: `tests` and `run` are two checks"),
        ("on_fail: ask", "1:1: this item names no check"),
        ("matches: '(a'", "1:10: this is not a regular expression (unclosed group)"),
        ("commands: { never: [ok, '['] }", "1:25: this is not a regular expression"),
        ("changed_only: [src, 'a[']", "1:21: bad glob"),
        ("expr: '1 +'", "1:8: this is not a CEL expression"),
        ("includes: ['']", "1:12: this may not be empty"),
        ("max_turns: 0", "1:12: a budget must be a number above 0"),
        ("max_cost_usd: -1", "1:15: a budget must be a number above 0"),
        ("test: true", "1:1: unknown key `test` (did you mean `tests`?)"),
    ];
    for (text, expected) in mistakes {
        let error = check(text, &tests("make test", &["tests"])).unwrap_err().to_string();
        assert!(error.starts_with(&format!("flow.yaml:{expected}")), "{text}: {error}");
    }
}

#[test]
fn checks_on_tests_need_the_project_to_name_them() {
    for key in ["tests", "original_tests", "fails_before", "tested_after_edit"] {
        let error = check(&format!("{key}: true"), &Tests::default()).unwrap_err();
        assert!(error.to_string().contains("set `test`"), "{error}");
    }
    let error = check("fails_before: true", &tests("pytest", &[])).unwrap_err();
    assert!(error.to_string().contains("set `test_files`"), "{error}");
    check("fails_before: true", &tests("cd core && cargo test", &[])).unwrap();
}

#[test]
fn a_check_tells_the_engine_what_it_needs() {
    let check = |text| check(text, &tests("make test", &["tests"])).unwrap();
    let named = check("{ run: make lint, name: lint, on_fail: ask }");
    assert_eq!((named.name(), named.asks(), named.runs_tests()), ("lint", true, false));
    let same = check("run: make test");
    assert_eq!((same.name(), same.asks(), same.runs_tests()), ("run", false, true));
    let stages =
        ["expr: 'true'", "original_tests: true", "judge: good"].map(|it| check(it).stage());
    assert_eq!(stages, [Stage::Cheap, Stage::Command, Stage::Judge]);
    assert!(check("read_fully: [a]").needs_agent() && !check("no_secrets: true").needs_agent());
    assert_eq!(check("max_seconds: 90").budget(), Some(Budget::Seconds(90.0)));
    assert_eq!(check("covers: { list: a, items: b }").expressions().len(), 2);
}
