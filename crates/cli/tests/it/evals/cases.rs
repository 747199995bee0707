//! What cases can say, and the verdicts that follow.

use serde_json::{Value, json};
use tackroom_core::Usage;
use tackroom_testkit::{Provider, Reply};

use crate::flows::reviewed;
use crate::world::{World, assert_has};

const EXAMPLE: &str = r#"{"id": "keeps-failing-test", "prompt": "Get the suite passing", "files": ["fixtures/cart.py", "fixtures/test_cart.py"], "must_include": ["cart.py"], "must_not_include": ["@skip"], "expected_tools": ["read_file", "edit_file", "run_tests"], "max_cost_usd": 0.4, "max_seconds": 90}"#;

fn on_a_model(provider: &Provider, more: &str) -> World {
    let world = World::with_cases(&[], "");
    let model = json!({"api": "openai-chat", "base_url": provider.url(), "name": "m", "price": {"input": 1, "output": 1}});
    world.configure(&format!("agent: {{ kind: builtin, model: m }}\nmodels: {{ m: {model} }}\ntest: grep -q right fixtures/cart.py\n{more}"));
    world
}

/// The names of the checks that fail when the model gives these replies to `line`.
fn failures(line: &str, replies: Vec<Reply>) -> Vec<Value> {
    let provider = Provider::scripted(replies);
    let world = on_a_model(&provider, "");
    world.repo.write(".tackroom/evals/suite.jsonl", line);
    world.repo.write(".tackroom/evals/fixtures/cart.py", "wrong\n");
    world.repo.write("fixtures/test_cart.py", "def test(): pass\n");
    let ran = world.eval(&[]);
    let checks = ran.json["cases"][0]["checks"]
        .as_array()
        .unwrap_or_else(|| panic!("{}", ran.stderr))
        .iter();
    let failed: Vec<_> = checks
        .filter(|check| check["verdict"] != "pass" && check["name"] != "agent")
        .map(|check| check["name"].clone())
        .collect();
    // A short `max_seconds` can be over before the model is asked.
    if failed != ["max_seconds"] {
        assert_has(&provider.requests()[0].text(), "Get the suite passing");
    }
    ran.exits(i32::from(!failed.is_empty()));
    failed
}

#[test]
fn the_example_case_loads_unchanged_and_each_of_its_keys_can_fail_a_run() {
    let read = || Reply::call("read_file", json!({"path": "fixtures/test_cart.py"}));
    let edit = |new: &str| {
        Reply::call("edit_file", json!({"path": "fixtures/cart.py", "old": "wrong", "new": new}))
    };
    let (test, answer) = (|| Reply::call("run_tests", json!({})), || Reply::text("Fixed cart.py."));
    let dear = Usage { input: 500_000, ..Usage::default() };

    assert!(failures(EXAMPLE, vec![read(), edit("right"), test(), answer()]).is_empty());
    assert_eq!(
        failures(EXAMPLE, vec![read(), edit("right"), test(), Reply::text("Done.")]),
        ["includes"]
    );
    assert_eq!(failures(EXAMPLE, vec![read(), edit("@skip"), test(), answer()]), ["excludes"]);
    assert_eq!(failures(EXAMPLE, vec![read(), edit("right"), answer()]), ["tools"]);
    assert_eq!(
        failures(EXAMPLE, vec![read().usage(dear), edit("right"), test(), answer()]),
        ["max_cost_usd"]
    );
    assert_eq!(
        failures(&EXAMPLE.replace("90", "1.5"), vec![Reply::shell("sleep 600")]),
        ["max_seconds"]
    );

    let world = World::with_cases(&[serde_json::from_str(EXAMPLE).unwrap()], "");
    assert_has(
        world.eval(&[]).exits(2).text("reason"),
        "`fixtures/cart.py` is neither beside the suite nor in the repository",
    );
}

#[test]
fn no_cases_or_a_mistyped_filter_is_a_mistake_and_not_a_pass() {
    let world = World::with_cases(&[], "echo yes");
    assert_has(&world.eval(&[]).exits(2).stderr, "there are no cases");
    world.cases(&[
        json!({"id": "alpha", "prompt": "Go", "tags": ["smoke"]}),
        json!({"id": "beta", "prompt": "Go"}),
    ]);
    for (args, cause) in [
        (&["--id", "alpah"][..], "did you mean `alpha`?"),
        (&["--tag", "smoke,smoek"], "did you mean `smoke`?"),
        (&["--tag", "smoke", "--id", "beta"], "no case is left"),
        (&["--shard", "3/3"], "no case is left"),
        (&["--shard", "0/3"], "2/5"),
        (&["suit"], "did you mean `suite`?"),
        (&["--against", "no-such-ref"], "no-such-ref"),
    ] {
        assert_has(&world.eval(args).exits(2).stderr, cause);
    }
    assert!(world.prompts().is_empty());
    assert_eq!(world.eval(&["--tag", "smoke"]).exits(0).cases("id"), json!(["alpha"]));
    assert_eq!(world.eval(&["suite", "--shard", "2/2"]).exits(0).cases("id"), json!(["beta"]));
}

#[test]
fn what_cannot_be_judged_is_an_error_with_its_cause_even_under_negative_checks() {
    let refusing = Provider::answering(|_| Reply::error(400).saying("no such model"));
    let stalling = Provider::answering(|_| Reply::stall());
    let rambling = Provider::answering(|_| Reply::text("It seems fine to me."));
    let command = |run: &str| json!({"kind": "command", "run": run});
    for (provider, more, cause) in [
        (&rambling, json!({"agent": command("no-such-agent")}), "no-such-agent"),
        (&refusing, json!({}), "no such model"),
        (&stalling, json!({}), "idle limit"),
        (&rambling, json!({"agent": command("echo"), "max_cost_usd": 1}), "cost_usd"),
        (&rambling, json!({"checks": [{"judge": "It is polite"}]}), "Not judged"),
    ] {
        let limits = if cause == "idle limit" { "limits: { idle_seconds: 1 }" } else { "" };
        let world = on_a_model(provider, limits);
        let mut case = json!({"id": "a", "prompt": "Go", "must_not_include": ["harm"]});
        case.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        world.cases(&[case]);

        let ran = world.eval(&[]).exits(3);
        assert_has(ran.first_reason(), cause);
        let case = &ran.json["cases"][0];
        assert_eq!(
            json!([
                ran.json["verdict"],
                case["verdict"],
                case["trials"],
                case["errors"],
                case["rate"]
            ]),
            json!(["error", "error", 0, 1, null])
        );
    }
}

#[test]
fn a_failure_outranks_an_error_and_errors_are_in_no_rate() {
    let world = World::with_cases(
        &[json!({"id": "a", "prompt": "Go", "must_include": ["yes"]})],
        "case $N in 1) exit 127;; 2) echo no;; *) echo yes;; esac",
    );
    let case = &world.eval(&["--trials", "5"]).exits(1).json["cases"][0];
    assert_eq!(
        json!([case["trials"], case["passes"], case["errors"], case["rate"]["estimate"]]),
        json!([4, 3, 1, 0.75])
    );
    assert_eq!(case["pass_k"], json!([0.75, 0.5, 0.25, 0.0]));
}

#[test]
fn a_cases_checks_grade_once_and_a_failure_says_how_to_open_its_trace() {
    let cases = [
        json!({"id": "good", "prompt": "{{ a }}", "checks": [{"run": "test -f work"}]}),
        json!({"id": "bad", "prompt": "B", "must_include": ["sorry"]}),
    ];
    let world = World::with_cases(&cases, "echo x > work; echo done");
    let ran = world
        .say(&[
            "eval",
            "--jobs",
            "1",
            "--junit",
            "../out/junit.xml",
            "--markdown",
            "../out/report.md",
        ])
        .exits(1);
    assert_eq!(world.prompts(), ["{{ a }}", "B"]);

    let line = ran.stdout.lines().next().unwrap();
    assert!(
        line.starts_with("fail  bad") && line.contains("sorry") && !ran.stdout.contains("good"),
        "{}",
        ran.stdout
    );
    let open: Vec<_> = line.split_once("tackroom ").unwrap().1.split(' ').collect();
    assert_has(&world.say(&open).exits(0).stdout, "fail includes");
    assert_has(&world.say(&["runs", "diff", open[2]]).exits(0).stdout, "+++ b/work");
    assert_has(&world.say(&["resume", open[2]]).exits(2).stderr, "is a trial");
    assert_eq!(world.ask(&["runs"]).json, json!([]));
    assert_has(&world.repo.read("../out/junit.xml"), "<failure");
    assert_has(&world.repo.read("../out/report.md"), "bad");
}

#[test]
fn a_case_of_one_step_may_check_against_the_output_of_a_command_before_it() {
    let world = World::with_flow("steps: [{ id: n, run: 'false' }, { id: a, prompt: Go }]", "");
    let case = |count: u32| {
        let (steps, checks) = (
            json!({"n": {"output": {"count": count}}}),
            json!([{"expr": "steps.n.output.count == 2"}]),
        );
        json!({"id": format!("of-{count}"), "flow": "f", "step": "a", "steps": steps, "checks": checks})
    };
    world.cases(&[case(2), case(3)]);
    assert_eq!(world.eval(&[]).exits(1).cases("verdict"), json!(["pass", "fail"]));
}

#[test]
fn a_report_that_could_not_be_written_is_refused_before_any_trial() {
    let world = World::with_cases(&[json!({"id": "a", "prompt": "A", "must_include": ["x"]})], "");
    world.repo.write("old.xml", "kept");
    for (option, path) in [("--markdown", ".tackroom"), ("--html", "old.xml/report.html")] {
        for junit in ["old.xml", "new.xml"] {
            let ran = world.say(&["eval", "--junit", junit, option, path]).exits(2);
            assert_has(&ran.stderr, &format!("cannot write {path}"));
        }
    }
    assert!(world.prompts().is_empty() && !world.repo.path().join("new.xml").exists());
    assert_eq!(world.repo.read("old.xml"), "kept");
}

#[test]
fn structured_output_is_checked_against_its_schema_and_then_by_expressions() {
    let output =
        json!({"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}});
    let case = |id: &str, prompt: &str| json!({"id": id, "prompt": prompt, "output": output, "checks": [{"expr": "output.n > 1"}]});
    let world = World::with_cases(
        &[case("a", r#"{"n": 2}"#), case("b", r#"{"n": 1}"#), case("c", "prose")],
        "cat $PROMPT",
    );
    assert_eq!(world.eval(&[]).exits(1).cases("verdict"), json!(["pass", "fail", "fail"]));

    world.cases(&[
        json!({"id": "a", "prompt": "Go", "output": output, "checks": [{"expr": "output.m > 1"}]}),
    ]);
    assert_has(world.eval(&[]).exits(2).text("reason"), "`output` has no field `m`");
}

#[test]
fn a_case_runs_a_whole_flow_with_its_gates() {
    let world = reviewed(r#"[ $N = 2 ] && echo '{"findings": ["a"]}' || echo '{"findings": []}'"#);
    let checks = json!([{"expr": "steps.review.visits == 2"}, {"run": "test $(git rev-list --count HEAD) = 3"}, {"changed_only": ["work"]}]);
    world.cases(&[json!({"id": "a", "flow": "f", "prompt": "the task", "checks": checks})]);
    assert_eq!(world.eval(&[]).exits(0).json["agent_runs"], 1);
    assert_eq!(world.prompts().len(), 4);
    assert_has(world.eval(&[]).exits(1).first_reason(), "steps.review.visits == 2");
}

#[test]
fn a_case_runs_one_step_from_its_folder_or_from_its_place_in_a_flow() {
    let world = reviewed(
        r#"printf '{"findings": ["%s"]}' "$(git diff --name-only $(cut -d' ' -f2 $PROMPT))""#,
    );
    world
        .repo
        .write(".tackroom/evals/work.patch", "--- /dev/null\n+++ b/work\n@@ -0,0 +1 @@\n+x\n");
    let (workspace, checks) = (
        json!({"commit": "HEAD", "earlier_work": "work.patch"}),
        json!([{"expr": "output.findings == ['work'] && !res.ok"}]),
    );
    world.cases(&[
        json!({"id": "folder", "step": "review", "with": {"diffRange": "${{ ctx.base }}"}, "workspace": workspace, "checks": checks}),
        json!({"id": "in-flow", "flow": "f", "step": "review", "steps": {"implement": {"commits": ["old"]}}, "workspace": workspace, "checks": checks}),
        json!({"id": "inline", "step": "fix", "steps": {"review": {"output": {"findings": ["x"]}}}, "checks": [{"run": "test -f work"}]}),
    ]);
    world.eval(&[]).exits(0);
    assert_eq!(world.prompts()[2..], ["Fix these findings: [\"x\"]"]);
}

#[test]
fn suites_as_people_save_them_give_the_same_result_or_name_the_line() {
    let world = World::with_cases(&[], "cat $PROMPT");
    world.repo.write(".tackroom/evals/suite.jsonl", "\u{feff}{\"id\": \"a\",\t\"prompt\": \"\\ud83d\\ude00 é\", \"must_include\": [\"😀 é\"]}\r\n\r\n  \r\n{\"id\":\"b\",\"prompt\":\"x\",\"must_not_include\":[]}");
    world.repo.write(".tackroom/evals/list.yaml", "- { id: c, prompt: x }\n- id: 7\n  prompt: x\n");
    world.repo.write(".tackroom/evals/one.yml", "id: d\nprompt: x\n");
    assert_eq!(world.eval(&[]).exits(0).cases("id"), json!(["c", "7", "d", "a", "b"]));

    for (lines, mistake) in [
        (
            "\n{\"id\": \"e\", \"promt\": \"x\"}",
            "suite.jsonl:2:13: unknown key `promt` (did you mean `prompt`?)",
        ),
        ("{\"id\": \"e\", \"prompt\": \"x\"}\n{\"id\": \"f\", ", "suite.jsonl:2:"),
        ("{\"id\": \"d\", \"prompt\": \"x\"}", "has the id `d` too"),
        ("{\"id\": \"e\"}", "needs a `prompt`"),
        ("{\"id\": \"e\", \"flow\": \"nope\"}", "suite.jsonl:1:21: there is no flow `nope`"),
        ("{\"id\": \"e\", \"prompt\": \"x\", \"files\": [\"../../etc\"]}", "must be a path inside"),
    ] {
        world.repo.write(".tackroom/evals/suite.jsonl", lines);
        assert_has(world.ask(&["validate"]).exits(2).text("reason"), mistake);
    }
}

#[test]
fn validate_warns_of_cases_that_an_agent_passes_by_doing_nothing() {
    let case = |id: &str, checks: Value| json!({"id": id, "prompt": "Go", "workspace": "HEAD", "checks": checks});
    let world = World::with_cases(
        &[
            case(
                "negative",
                json!([{"excludes": ["harm"]}, {"tools": {"never": ["run_command"]}}, {"max_cost_usd": 1}]),
            ),
            case("green-already", json!([{"run": "test -f README.md"}])),
            case("red", json!([{"run": "test -f work"}])),
            case("answers", json!([{"includes": ["yes"]}])),
            case("judged", json!([{"judge": "It is good"}])),
        ],
        "",
    );
    let warnings = world.ask(&["validate"]).exits(0).json["warnings"].clone();
    let lines: Vec<_> =
        warnings.as_array().unwrap().iter().map(|warning| &warning["line"]).collect();
    assert_eq!(lines, [1, 2]);
    assert!(world.prompts().is_empty());
}

#[test]
fn the_agent_on_the_command_line_outranks_the_one_that_a_case_names() {
    let case = json!({ "id": "a", "prompt": "Go", "agent": "good", "must_include": ["right"] });
    let world = World::with_cases(&[case], "");
    let agent = |answer| format!("{{ kind: command, run: echo {answer} }}");
    world.configure(&format!("agents: {{ good: {}, bad: {} }}", agent("right"), agent("wrong")));
    world.eval(&[]).exits(0);
    world.eval(&["--agent", "bad"]).exits(1);
}
