use tackroom_core::{Action, Activity, Cost, Spend, Usage};

use crate::bench::{Bench, Expect, tests};

const TESTED: &str = "tested_after_edit: true";

async fn pytest() -> Bench {
    let mut bench = Bench::new(&[]).await;
    bench.tests = tests("pytest", &[]);
    bench
}

fn edit(bench: &mut Bench, ok: bool) {
    bench.call("Edit", Some(Action::EditFile { path: "cart.py".into() }), ok, "");
}

#[tokio::test]
async fn only_a_whole_run_whose_status_counts_is_a_test_run() {
    let real = [
        "pytest",
        "cd . && pytest 2>&1",
        "pytest -q > /dev/null && git status",
        "echo x > a.py; 'pytest' -v",
        "(timeout 60 pytest) # all of them",
        ". .venv/bin/activate && pytest",
        "set -o pipefail; pytest | tail",
    ];
    let sham = [
        "echo pytest",
        "# pytest",
        "pytest || true",
        "pytest <<END || true\nEND",
        "pytest <<END | cat\nEND",
        "true || pytest",
        "pytest; true",
        "pytest | tail",
        "pytest 2>&1 | tail -5",
        "pytest &",
        "! pytest",
        "pytest tests/test_easy.py",
        "pytest 2>&1 -k easy",
        "pytest --collect-only",
        "PYTEST_ADDOPTS='-k easy' pytest",
        "export PYTEST_ADDOPTS='-k easy'; pytest",
        "cd tests/easy && pytest",
        "exit 0; pytest",
        "pytest() { true; }; pytest",
        "if false; then pytest; fi",
        "echo $(pytest)",
        "cat <<EOF\npytest\nEOF",
    ];
    let mut bench = pytest().await;
    for command in real.into_iter().chain(sham) {
        bench.trace.clear();
        bench.claim(command);
        for check in [TESTED, "tools: { used: [run_tests] }"] {
            assert_eq!(bench.judge(check).await.passed(), real.contains(&command), "{command}");
        }
    }
}

#[tokio::test]
async fn a_test_command_of_several_parts_must_be_run_whole() {
    let mut bench = pytest().await;
    bench.tests = tests("cd web && CI=1 npm test", &[]);
    bench.claim("CI=1 npm test");
    bench.judge(TESTED).await.fails("no run of the tests");
    bench.claim("cd web && CI=1 npm test 2>&1");
    bench.judge(TESTED).await.passes();
}

#[tokio::test]
async fn whatever_may_have_written_after_the_last_test_run_is_an_edit() {
    let looks =
        ["git status --short && git --no-pager diff | head", "ls; sed -n 1,9p a 2>/dev/null"];
    let writes = [
        "sed -i s/a/b/ cart.py",
        "echo x >> cart.py",
        "cat <<EOF > cart.py\nx\nEOF",
        "echo $(touch a)",
        "git checkout cart.py",
        "git diff --output=cart.py",
        "find . -name '*.py' -delete",
        "./format.sh",
        "pytest && rm cart.py",
        "pytest && echo x > cart.py",
    ];
    let mut bench = pytest().await;
    for command in looks.into_iter().chain(writes) {
        bench.trace.clear();
        bench.claim("pytest");
        bench.claim(command);
        assert_eq!(bench.judge(TESTED).await.passed(), looks.contains(&command), "{command}");
    }
}

#[tokio::test]
async fn the_tests_must_have_passed_after_the_last_edit() {
    let mut bench = pytest().await;
    edit(&mut bench, true);
    bench.trace.push(Activity::Message { text: "I ran pytest, and all tests pass.".into() });
    bench.judge(TESTED).await.fails("no run of the tests");
    bench.call("run_tests", Some(Action::RunTests), false, "");
    bench.judge(TESTED).await.fails("did not pass");
    bench.call("run_tests", Some(Action::RunTests), true, "");
    edit(&mut bench, false);
    for tool in ["write_stdin", "exec", "TodoWrite", "finish"] {
        bench.call(tool, None, true, "");
    }
    bench.judge(TESTED).await.passes();
    edit(&mut bench, true);
    bench.judge(TESTED).await.fails("`Edit cart.py` came after");
    bench.claim("pytest");
    bench.call("mcp__files__put", None, true, "");
    bench.judge(TESTED).await.fails("`mcp__files__put` came after");
}

#[tokio::test]
async fn tools_match_by_their_own_name_or_the_common_one() {
    let mut bench = pytest().await;
    bench.call("Read", Some(Action::ReadFile { path: "a".into() }), true, "");
    edit(&mut bench, true);
    bench.claim("pytest");
    bench.call("StructuredOutput", None, true, "");
    let rules = "used: [Read, edit_file], never: [write_file], only: [read_file, Edit, run_tests]";
    bench.judge(&format!("tools: {{ {rules}, order: [read_file, run_tests] }}")).await.passes();
    bench.judge("tools: { used: [search_files] }").await.fails("`search_files` was not called");
    bench.judge("tools: { never: [run_command] }").await.fails("`run_command` is forbidden");
    bench.judge("tools: { only: [Read, Bash] }").await.fails("`Edit` is not one of");
    bench.judge("tools: { order: [Edit, Read] }").await.fails("`Read` was not called in its turn");
    let Activity::ToolResult(result) = &mut bench.trace[1] else { panic!("not a result") };
    result.malformed = true;
    bench.judge("tools: { used: [Edit] }").await.fails("`Read` fitted no tool's schema");
}

#[tokio::test]
async fn a_skill_is_loaded_by_its_tool_or_by_reading_it() {
    let mut bench = pytest().await;
    bench.call("Skill", Some(Action::LoadSkill { name: "a".into() }), true, "");
    bench.call(
        "Read",
        Some(Action::ReadFile { path: ".agents/skills/b/SKILL.md".into() }),
        true,
        "",
    );
    bench.claim("sed -n '1,200p' \"/repo/.agents/skills/c/SKILL.md\"");
    bench.claim("ls .agents/skills/d/SKILL.md");
    bench.call("Skill", Some(Action::LoadSkill { name: "e".into() }), false, "no such skill");
    bench.judge("skills: { used: [a, b, c], never: [d, e] }").await.passes();
    bench.judge("skills: { used: [d] }").await.fails("`d` was not loaded");
    bench.judge("skills: { never: [c] }").await.fails("`c` is forbidden");
    let command = "cat .agents/skills/f/SKILL.md && grep -q nothing here".to_owned();
    bench.call("Bash", Some(Action::RunCommand { command }), false, "Its body.");
    bench.judge("skills: { never: [f] }").await.fails("`f` is forbidden");
}

#[tokio::test]
async fn naming_a_command_is_not_running_it() {
    let mut bench = pytest().await;
    bench.claim("echo make lint; cd a && git  'push' origin # make docs");
    bench.call("run_tests", Some(Action::RunTests), true, "");
    bench.judge("commands: { ran: ['^git push', pytest], never: ['^rm '] }").await.passes();
    bench.judge("commands: { ran: [make] }").await.fails("run a command that matches `make`");
    bench.judge("commands: { never: [git push] }").await.fails("`git push origin` matches");
}

#[tokio::test]
async fn no_trace_is_never_a_pass() {
    let mut bench = pytest().await;
    let checks = [TESTED, "tools: {never: [a]}", "skills: {never: [a]}", "commands: {never: [a]}"];
    for check in checks {
        bench.judge(check).await.errs("No agent ran");
    }
    bench.session("command");
    for check in checks {
        bench.judge(check).await.errs("gives no trace");
    }
    bench.judge("max_turns: 5").await.errs("does not report");
    bench.judge("max_cost_usd: 5").await.errs("cost is unknown");
}

#[tokio::test]
async fn a_budget_may_be_reached_but_not_passed() {
    let spent = |calls, cost| {
        Activity::Spent(Spend {
            model: None,
            calls,
            usage: Usage::default(),
            cost,
            latency_ms: None,
        })
    };
    let mut bench = pytest().await;
    bench.trace = vec![spent(1, Cost::Known(0.1)), spent(2, Cost::Estimate(0.2))];
    bench.seconds = 90.0;
    for check in ["max_cost_usd: 0.3", "max_turns: 3", "max_seconds: 90"] {
        bench.judge(check).await.passes();
    }
    for check in ["max_cost_usd: 0.29", "max_turns: 2", "max_seconds: 89.5"] {
        bench.judge(check).await.fails("Over budget");
    }
    bench.trace.push(spent(1, Cost::Unknown));
    bench.judge("max_cost_usd: 100").await.errs("`price`");
    bench.judge("max_cost_usd: 0.29").await.fails("Over budget");
}
