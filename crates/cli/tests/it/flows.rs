//! How a run moves through its flow.

use serde_json::json;

use crate::world::{World, assert_has};

const REVIEWED: &str = r#"
steps:
  - id: implement
    prompt: "Do this: {{ ctx.work.body }}"
  - id: review
    uses: review
    with:
      diffRange: ${{ steps.implement.commits[0] + "^..HEAD" }}
    routes:
      - { to: done, when: res.ok }
      - { to: blocked, when: steps.review.visits >= 3 }
      - { to: fix, else: true }
  - id: fix
    prompt: "Fix these findings: {{ steps.review.output.findings }}"
    routes: [{ to: review, else: true }]
"#;

/// The agent implements by writing `work`, and reviews by running `review`.
pub(crate) fn reviewed(review: &str) -> World {
    let agent = format!("if grep -q '^Review' $PROMPT; then {review}; else echo $N >> work; fi");
    let world = World::with_flow(REVIEWED, &agent);
    let step = "access: read\ninputs: [diffRange]\nok: output.findings.size() == 0\n";
    let schema = json!({"type": "object", "required": ["findings"], "properties": {"findings": {"type": "array"}}});
    world.repo.write(".tackroom/steps/review/step.yaml", step);
    world.repo.write(
        ".tackroom/steps/review/prompt.md",
        "Review {{ inputs.diffRange }} {{ ctx.changed }}",
    );
    world.repo.write(".tackroom/steps/review/output.schema.json", &schema.to_string());
    world
}

#[test]
fn findings_go_to_a_fix_and_a_clean_review_ends_the_run() {
    let world =
        reviewed(r#"[ $N = 2 ] && echo '{"findings": ["a", "b"]}' || echo '{"findings": []}'"#);
    let ran = world.run().done();

    assert_eq!(ran.steps("id"), json!(["implement", "review", "fix", "review"]));
    assert_eq!(ran.steps("visit"), json!([1, 1, 1, 2]));
    assert_eq!(ran.steps("ok"), json!([true, false, true, true]));
    let first = ran.json["steps"][0]["commits"][0].as_str().unwrap();
    let review = format!("Review {first}^..HEAD [\"work\"]");
    assert_eq!(
        world.prompts(),
        ["Do this: the task", &review, "Fix these findings: [\"a\",\"b\"]", &review]
    );
    assert_eq!(world.on_branch(&ran, "work"), "1\n3");
    assert_eq!(ran.json["cost_usd"], json!(null));
    assert_eq!(world.ask(&["runs", "show", "last"]).json, ran.json);
    world.repo.git(&["checkout", "--quiet", ran.text("branch")]);
}

#[test]
fn a_route_to_blocked_says_which_condition_held_and_what_the_step_answered() {
    let ran = reviewed(r#"echo '{"findings": ["still wrong"]}'"#)
        .run()
        .blocked("`steps.review.visits >= 3` holds");
    assert_has(ran.text("reason"), "still wrong");
    assert_eq!(ran.steps("id"), json!(["implement", "review", "fix", "review", "fix", "review"]));
}

#[test]
fn prose_or_the_wrong_shape_in_place_of_output_is_sent_back_and_never_done() {
    let world =
        reviewed(r#"[ $N = 3 ] && echo '{"findings": "none"}' || echo 'Looks good to me!'"#);
    let ran = world.run().blocked("no structured output");
    assert_eq!(ran.steps("attempts"), json!([1, 3]));
    assert_has(&world.prompts()[3], "at /findings");
}

#[test]
fn a_failed_check_goes_back_with_its_log_and_only_the_passing_tree_is_committed() {
    let flow = "steps: [{ id: a, prompt: Write, checks: [{ run: 'grep -q 2 work || { echo needs two; exit 1; }' }] }]";
    let world = World::with_flow(flow, "echo $N > work");
    let ran = world.run().done();

    assert_eq!(ran.steps("attempts"), json!([2]));
    assert_eq!(ran.json["steps"][0]["checks"][0]["verdict"], "pass");
    assert!(world.prompts()[1].starts_with("Write\n\nCheck `run` failed:"));
    assert_has(&world.prompts()[1], "needs two");
    assert_eq!(
        world.repo.git(&["rev-list", "--count", &format!("main..{}", ran.text("branch"))]),
        "1"
    );
}

#[test]
fn no_route_gets_round_a_failed_check() {
    let flow = "steps: [{ id: a, prompt: Go, attempts: 2, checks: [{ run: 'false' }], routes: [{ to: done, else: true }] }]";
    let world = World::with_flow(flow, "echo x > work");
    let ran = world.run().blocked("step `a` failed its checks after 2 attempts");
    assert!(world.changed(&ran).is_empty());
    assert_eq!(world.worktree(&ran).read("work"), "x\n");
}

#[test]
fn an_agent_that_fails_is_never_done_even_with_no_check() {
    let world = World::with_flow(
        "steps: [{ id: a, prompt: Go }]",
        "echo half > work; echo 'out of memory' >&2; exit 1",
    );
    assert!(world.changed(&world.run().blocked("out of memory")).is_empty());
}

#[test]
fn a_missing_agent_is_an_error_before_any_step_runs() {
    let flow = "steps: [{ id: a, prompt: Go }, { id: b, prompt: Go, agent: { kind: command, run: /no-such-agent } }]";
    let world = World::with_flow(flow, "");
    world.run().errs("no-such-agent");
    assert!(world.prompts().is_empty());
}

#[test]
fn the_flows_checks_judge_the_final_tree_even_if_no_step_changed_it() {
    let world = World::with_flow(
        "checks: [{ tests: true }]\nsteps: [{ id: a, prompt: Go }]",
        "echo All tests pass.",
    );
    world.configure("test: echo red; exit 1");
    assert_has(
        world.run().blocked("the flow's checks failed on the final tree").text("reason"),
        "red",
    );
}

#[test]
fn the_same_tests_do_not_run_twice_on_a_tree_unless_something_wrote() {
    let flow = "
checks: [{ tests: true }]
steps:
  - { id: a, prompt: Go, checks: [{ tests: true }, { original_tests: true }] }
  - { id: b, prompt: Look, access: read, checks: [{ tests: true }] }
";
    let world = World::with_flow(flow, "[ $N = 2 ] || echo x > work");
    world.configure("test: echo ran >> $NOTES/tests\ntest_files: [README.md]");
    world.run().done();
    assert_eq!(world.note("tests"), "ran\n");

    world.repo.write(".tackroom/flows/f.yaml", &flow.replace("access: read", "access: write"));
    world.run().done();
    assert_eq!(world.note("tests"), "ran\nran\nran\n");
}

#[test]
fn a_test_command_that_cannot_start_is_an_error_before_any_agent() {
    let world = World::with_flow("steps: [{ id: a, prompt: Go, checks: [{ tests: true }] }]", "");
    world.configure("test: no-such-runner --all");
    world.run().errs("no-such-runner");
    assert!(world.prompts().is_empty());
}

#[test]
fn a_lazy_step_calls_its_agent_only_if_a_check_fails() {
    let step = |id| {
        format!("  - {{ id: {id}, prompt: Mend, lazy: true, checks: [{{ run: test -f work }}] }}\n")
    };
    let world = World::with_flow(&format!("steps:\n{}{}", step("a"), step("b")), "touch work");
    assert_eq!(world.run().done().steps("agent_ran"), json!([true, false]));
    assert!(world.prompts()[0].starts_with("Mend\n\nCheck `run` failed"));
}

#[test]
fn prepare_feeds_the_prompt_or_skips_the_agent_and_supplies_the_output() {
    let flow = r#"
steps:
  - id: a
    prepare: 'echo "{\"n\": $INPUT_COUNT}"'
    with: { count: "${{ 1 + 1 }}" }
    prompt: "n is {{ prepared.n }}"
  - id: b
    prepare: 'echo ''{"agent": false, "output": {"n": 7}}'''
    prompt: Never
    output: { type: object, required: [n], properties: { n: { type: integer } } }
    ok: output.n == 7
"#;
    let world = World::with_flow(flow, "");
    let ran = world.run().done();
    assert_eq!(world.prompts(), ["n is 2"]);
    assert_eq!(ran.steps("output"), json!([null, {"n": 7}]));

    world.repo.write(".tackroom/flows/f.yaml", &flow.replace(r#", "output": {"n": 7}"#, ""));
    world.run().errs("must print the `output`");
}

#[test]
fn a_prepare_that_fails_or_prints_prose_is_an_error() {
    for (prepare, reason) in
        [("echo broken; exit 3", "failed (exit 3)"), ("echo hello", "must print one JSON object")]
    {
        let world = World::with_flow(
            &format!("steps: [{{ id: a, prompt: Go, prepare: '{prepare}' }}]"),
            "",
        );
        world.run().errs(reason);
        assert!(world.prompts().is_empty());
    }
}

#[test]
fn context_files_are_quoted_when_their_globs_match_a_change() {
    let flow = "
steps:
  - { id: a, run: touch a.sql }
  - id: b
    prompt: Go
    context: [always.md, { path: sql.md, when_changed: ['*.sql'] }, { path: css.md, when_changed: ['*.css'] }]
";
    let world = World::with_flow(flow, "");
    for name in ["always", "sql", "css"] {
        world.repo.write(&format!("{name}.md"), &format!("{{{{ {name} }}}}\n"));
    }
    world.run().done();
    let expected = "<file path=\"always.md\">\n{{ always }}\n</file>\n\n<file path=\"sql.md\">\n{{ sql }}\n</file>\n\nGo";
    assert_eq!(world.prompts(), [expected]);
}

#[test]
fn a_command_gets_its_inputs_and_its_exit_code_and_output_steer_the_routes() {
    let flow = r#"
steps:
  - id: count
    with: { the-list: "${{ [1, 'two'] }}" }
    run: |
      printf %s "$INPUT_THE_LIST" > list; cp "$TACKROOM_INPUTS" inputs.json
      echo '{"left": 2}'; exit 1
    routes:
      - { to: mend, when: "!res.ok && res.output.left == 2" }
      - { to: blocked, else: true }
  - { id: mend, prompt: "{{ steps.count.log }}" }
"#;
    let world = World::with_flow(flow, "");
    let ran = world.run().done();
    assert_eq!(world.on_branch(&ran, "list"), r#"[1,"two"]"#);
    assert_eq!(world.on_branch(&ran, "inputs.json"), r#"{"the-list":[1,"two"]}"#);
    assert_eq!(world.prompts(), ["{\"left\": 2}\n"]);
}

#[test]
fn a_failing_command_with_no_routes_blocks_and_costs_nothing() {
    let ran = World::with_flow("steps: [{ id: a, run: 'echo why; exit 7' }]", "")
        .run()
        .blocked("(exit 7)\n\nwhy");
    assert_eq!(ran.json["cost_usd"], json!(0.0));
}

#[test]
fn a_loop_with_no_bound_of_its_own_ends_at_the_cap_on_visits() {
    let flow = "steps: [{ id: a, run: 'false', routes: [{ to: done, when: res.ok }, { to: a, else: true }] }]";
    let ran = World::with_flow(flow, "").run().blocked("`max_visits`");
    assert_eq!(ran.steps("visit"), json!([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]));
}

#[test]
fn a_route_that_cannot_be_evaluated_is_an_error_and_not_the_else_route() {
    let flow = "steps: [{ id: a, run: 'echo {}', routes: [{ to: blocked, when: output.bad }, { to: done, else: true }] }]";
    World::with_flow(flow, "").run().errs("cannot evaluate `output.bad`");
}

#[test]
fn what_setup_and_checks_leave_behind_is_not_committed_and_an_agents_commits_are_folded_in() {
    let flow = "steps: [{ id: a, prompt: Go, checks: [{ run: touch report.xml }] }, { id: b, run: touch later }]";
    let world = World::with_flow(
        flow,
        "test -f installed && echo x > work && git add work && git commit -qm mine && touch more",
    );
    world.configure("setup: touch installed");
    let ran = world.run().done();
    assert_eq!(world.changed(&ran), ["later", "more", "work"]);
    let subjects =
        world.repo.git(&["log", "--format=%s", &format!("main..{}", ran.text("branch"))]);
    assert_eq!(subjects, "the task (b)\nthe task");
}

#[test]
fn a_judge_runs_last_and_only_if_all_else_passed() {
    let flow =
        "steps: [{ id: a, prompt: Go, checks: [{ judge: It is polite }, { run: test -f work }] }]";
    let world = World::with_flow(flow, "[ $N = 1 ] || touch work");
    world.configure("model: canned\nmodels: { canned: { script: replies.yaml } }");
    let verdict =
        |verdict: &str, reason: &str| json!({"output": {"reason": reason, "verdict": verdict}});
    world.repo.write(
        ".tackroom/replies.yaml",
        &json!([verdict("fail", "It is curt."), verdict("pass", "Fine.")]).to_string(),
    );

    assert_eq!(world.run().done().steps("attempts"), json!([3]));
    assert_has(&world.prompts()[2], "It is curt.");
}

#[test]
fn the_graph_shows_every_route() {
    insta::assert_snapshot!(reviewed("").say(&["graph", "f"]).exits(0).stdout);
}
