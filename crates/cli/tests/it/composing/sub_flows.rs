//! Flows that a step runs: once, or for each item of a list.

use serde_json::json;

use super::project;
use crate::world::{Ran, World, assert_has};

const FEATURE: &str = r#"
steps:
  - id: plan
    run: |
      echo plan > plan; echo '[{"file": "a", "why": "First"}, {"file": "b", "why": "Second"}, {"file": "c", "why": "Third"}]'
  - id: build
    flow: part
    for_each: steps.plan.output
    task: "Write {{ item.file }}\n\n{{ item.why }}, at {{ index }} of {{ ctx.work.title }}"
    with: { file: "${{ item.file }}" }
"#;

/// The agent writes the file that its prompt begins with.
const WRITER: &str = "echo $N > $(head -c 1 $PROMPT)";

const WRITE: &str = "inputs: [file]\nsteps:\n  - { id: write, prompt: '{{ inputs.file }}' }\n";

fn feature(part: &str, agent: &str) -> World {
    project(&[("f", FEATURE), ("part", part)], agent)
}

fn subjects(world: &World, ran: &Ran) -> String {
    world.repo.git(&["log", "--reverse", "--format=%s", &format!("main..{}", ran.text("branch"))])
}

#[test]
fn each_part_has_its_own_task_base_and_steps() {
    let part = r#"
inputs: { file: string, depth: { default: 2 } }
output:
  seen: ${{ steps.look.log }}
  changed: ${{ ctx.changed }}
  visits: ${{ steps.write.visits }}
checks: [{ changed_only: [a, b, c] }]
steps:
  - id: write
    max_visits: 1
    prompt: "{{ inputs.file }} {{ ctx.part.number }}/{{ ctx.part.of }} {{ ctx.work.body }}"
  - id: look
    run: echo $INPUT_DEPTH $(git diff --name-only $TACKROOM_BASE)
"#;
    let world = feature(part, WRITER);
    let ran = world.run().done();

    assert_eq!(world.prompts()[1], "b 2/3 Write b\n\nSecond, at 1 of the task");
    let back = |file| json!({ "seen": format!("2 {file}\n"), "changed": [file], "visits": 1 });
    assert_eq!(ran.steps("output")[1], json!(["a", "b", "c"].map(back)));
    assert_eq!(subjects(&world, &ran), "the task\nWrite a\nWrite b\nWrite c");
    let last = &ran.json["steps"][7];
    assert_eq!(
        (&last["id"], &last["visit"], &last["part"]),
        (&json!("build/look"), &json!(3), &json!({ "number": 3, "of": 3, "title": "Write c" }))
    );
    let changes = world.say(&["runs", "diff", "last", "--step", "build"]).exits(0).stdout;
    assert_eq!((changes.matches("+++ ").count(), changes.contains("plan")), (3, false));
}

#[test]
fn without_a_task_of_its_own_a_flow_carries_on_with_its_callers() {
    let outer = "
steps:
  - { id: write, run: 'echo more >> work' }
  - id: check
    flow: review
    with: { wanted: 2 }
    ok: output.is_enough && output.changed == ['work']
    routes: [{ to: done, when: res.ok }, { to: write, else: true }]
";
    let review = r#"
needs_task: true
inputs: { wanted: integer }
output: { is_enough: "${{ steps.count.output >= inputs.wanted }}", changed: "${{ ctx.changed }}" }
steps:
  - { id: count, run: "wc -l < work" }
  - { id: say, access: read, prompt: "{{ ctx.work.body }} {{ ctx.part }} {{ steps.count.visits }}" }
"#;
    let world = project(&[("f", outer), ("review", review)], "");
    assert_eq!(world.on_branch(&world.run().done(), "work"), "more\nmore");
    assert_eq!(world.prompts(), ["the task null 1"; 2]);

    assert_has(&world.say(&["run", "f"]).exits(2).stderr, "flow `f` needs a task");
    assert_has(&world.say(&["run", "review", "x"]).exits(2).stderr, "needs the input `wanted`");
}

#[test]
fn every_commit_passes_the_checks_of_all_the_flows_around_it() {
    let outer = format!("checks: [{{ run: '! cat a b c | grep secret', name: tidy }}]\n{FEATURE}");
    let agent = format!("{WRITER}; test $N != 2 || echo secret > b");
    let world = project(&[("f", &outer), ("part", WRITE)], &agent);
    let ran = world.run().done();
    assert_eq!(ran.steps("attempts"), json!([1, 0, 1, 2, 1]));
    assert_has(&world.prompts()[2], "Check `tidy` failed");
    assert!(!world.repo.git(&["log", "-p", ran.text("branch")]).contains("secret"));
}

#[test]
fn a_check_that_two_flows_share_runs_once_and_is_shown_once() {
    let checks = "checks: [{ tests: true }]";
    let outer = format!("{checks}\nsteps: [{{ id: a, flow: part, task: Go }}]");
    let inner = format!("{checks}\nsteps: [{{ id: b, run: touch work }}]");
    let world = project(&[("f", &outer), ("part", &inner)], "");
    world.configure("test: test ! -f work || echo ran >> $NOTES/tests");
    let checks = world.run().done().steps("checks");
    assert_eq!((checks[1].as_array().unwrap().len(), world.note("tests").as_str()), (1, "ran\n"));
}

#[test]
fn a_part_that_blocks_is_taken_up_where_it_stopped() {
    let gated =
        format!("{WRITE}  - {{ id: gate, run: 'test $INPUT_FILE != b || test -f mended' }}");
    let world = feature(&gated, WRITER);
    let ran = world.run().blocked("in part 2 of 3, step `build/gate` led to `blocked`");
    world.worktree(&ran).write("mended", "");
    let ran = world.resume().done();
    assert_eq!(world.prompts(), ["a", "b", "c"]);
    assert_eq!(subjects(&world, &ran), "the task\nWrite a\nWrite b\nWrite b (by hand)\nWrite c");
}

#[test]
fn a_flows_own_checks_judge_its_final_tree_and_a_fix_by_hand_meets_those_around_it_too() {
    let outer = "checks: [{ unchanged: [README.md] }]\nsteps: [{ id: a, flow: inner }]";
    let inner = "checks: [{ run: test -f proof }]\nsteps: [{ id: idle, run: 'true' }]";
    let world = project(&[("f", outer), ("inner", inner)], "");
    let ran = world.run().blocked("the checks of flow `inner` failed on the final tree");
    assert_eq!(ran.json["checks"][0]["key"], "a/flow.0");

    world.worktree(&ran).sh("touch proof; echo no >> README.md");
    world.resume().blocked("Check `unchanged` failed");
    world.worktree(&ran).sh("git checkout -q README.md");
    assert_eq!(world.changed(&world.resume().done()), ["proof"]);
}

#[test]
fn the_calling_steps_checks_and_schema_judge_all_that_its_flow_did() {
    let inner = "output: { n: 1 }\nsteps: [{ id: a, run: touch one }, { id: b, run: touch two }]";
    for (keys, complaint) in [
        ("checks: [{ changed_only: [two] }]", "one"),
        ("output: { type: array }", "does not fit its schema"),
    ] {
        let outer = format!("steps: [{{ id: call, flow: inner, {keys} }}]");
        let ran = project(&[("f", &outer), ("inner", inner)], "").run();
        assert_has(ran.blocked("step `call` failed its checks").text("reason"), complaint);
    }
}

#[test]
fn a_sub_flow_delivers_only_if_its_callers_have_nothing_left_to_do_or_to_judge() {
    let ship = "steps: [{ id: write, run: touch work }, { uses: sync }, { uses: deliver }]";
    for (steps, status, landed) in [
        ("{ id: a, flow: ship }", "done", "work"),
        ("{ id: a, flow: ship, checks: [{ run: test ! -e work }] }", "blocked", ""),
        ("{ id: a, flow: ship, ok: 'false' }", "blocked", ""),
        ("{ id: a, flow: ship }, { id: gate, approval: 'Ship?' }", "paused", ""),
        ("{ id: a, flow: middle }, { id: more, run: touch more }", "done", ""),
        (
            "{ id: a, flow: ship }, { id: more, run: touch more }, { uses: sync }, { uses: deliver }",
            "done",
            "more\nwork",
        ),
    ] {
        let outer = format!("steps: [{steps}]");
        let middle = "steps: [{ id: b, flow: ship }]";
        let world = project(&[("f", &outer), ("middle", middle), ("ship", ship)], "");
        world.configure("deliver: merge");
        world.repo.commit();
        let ran = world.run();
        let on_main = world.repo.git(&["diff", "--name-only", ran.text("base"), "main"]);
        assert_eq!((ran.text("status"), on_main.as_str()), (status, landed), "{}", ran.stderr);
        assert_eq!(ran.stderr.contains("nothing is delivered here"), landed != "work");
    }
}

#[test]
fn a_person_is_asked_inside_a_part_by_a_step_or_by_its_flows_check() {
    let part = format!(
        "checks: [{{ unchanged: [b], on_fail: ask }}]\n{WRITE}  - {{ id: agree, approval: 'Keep {{{{ inputs.file }}}}?' }}"
    );
    let world = feature(&part, WRITER);
    world.run().paused("in part 1 of 3, Keep a?");
    for question in ["in part 2 of 3, a person must approve", "Keep b?", "Keep c?"] {
        world.ask(&["runs", "approve", "last"]).paused(question);
    }
    world.ask(&["runs", "approve", "last"]).done();
    assert_eq!(world.prompts().len(), 3);
}

#[test]
fn a_limit_on_the_step_covers_all_parts_and_a_flows_budget_each() {
    let priced = |world: World| {
        let script = world.scratch.path().join("agent.sh");
        world.configure(&format!(
            "agent: {{ kind: command, run: sh {}, cost_usd: 1 }}",
            script.display()
        ));
        world
    };
    let limited = format!("{FEATURE}    limits: {{ cost_usd: 2 }}");
    let world = priced(project(&[("f", &limited), ("part", WRITE)], WRITER));
    world.run().blocked("step `build` reached its cost limit of $2");
    assert_eq!(world.resume().blocked("cost limit").json["cost_usd"], 2.0);

    let ran = priced(feature(&format!("checks: [{{ max_cost_usd: 1.5 }}]\n{WRITE}"), WRITER)).run();
    assert_eq!(ran.done().steps("cost_usd"), json!([0.0, 3.0, 1.0, 1.0, 1.0]));
    let twice = format!("checks: [{{ max_cost_usd: 1.5 }}]\n{WRITE}  - {{ id: more, prompt: z }}");
    priced(feature(&twice, WRITER))
        .run()
        .blocked("in part 1 of 3, flow `part` reached its cost limit of $1.5");

    // An agent with no price is found before anything has run.
    let ran = project(&[("f", &limited), ("part", WRITE)], WRITER).run();
    assert_eq!(ran.errs("step `build/write` has a cost limit").steps("id"), json!([]));
}

#[test]
fn a_run_is_rewound_into_a_part_or_to_before_them_all() {
    let world = feature(WRITE, WRITER);
    let done = world.run().done();
    world.ask(&["runs", "rewind", "last", "--to", "build/write", "--visit", "2"]).exits(0);
    assert_eq!(world.changed(&done), ["a", "plan"]);
    let ran = world.resume().done();
    assert_eq!(["a", "b", "c"].map(|file| world.on_branch(&ran, file)), ["1", "4", "5"]);

    world.ask(&["runs", "rewind", "last", "--to", "build"]).exits(0);
    assert_eq!(world.changed(&done), ["plan"]);
    assert_eq!(world.on_branch(&world.resume().done(), "a"), "6");
}

#[test]
fn a_sub_flow_and_its_context_files_are_frozen_until_a_reload() {
    let part = "steps:\n  - { id: wait, approval: Go? }\n  - { id: all, parallel: [{ id: say, prompt: Old, context: [rules.md] }] }";
    let world =
        project(&[("f", "steps: [{ id: a, flow: part, for_each: [x, y] }]"), ("part", part)], "");
    world.repo.write("rules.md", "old rules");
    world.run().paused("Go?");
    world.repo.write("rules.md", "new rules");
    let edited = "inputs: { word: { default: New } }\n".to_owned()
        + &part.replace("Old", "'{{ inputs.word }}'");
    world.repo.write(".tackroom/flows/part.yaml", &edited);
    world.ask(&["runs", "approve", "last"]).paused("in part 2 of 2");
    world.ask(&["resume", "last", "--reload"]).paused("Go?");
    world.ask(&["runs", "approve", "last"]).done();
    let prompt =
        |rules, word| format!("<file path=\"rules.md\">\n{rules} rules\n</file>\n\n{word}");
    assert_eq!(world.prompts(), [prompt("old", "Old"), prompt("new", "New")]);

    world.ask(&["run", "f", "--fresh"]).paused("Go?");
    world.repo.write(".tackroom/flows/f.yaml", "steps: [{ id: a, run: 'true' }]");
    world.ask(&["resume", "last", "--reload"]).errs("the reloaded flow does not have");
}

#[test]
fn flows_nest_with_a_list_at_each_level() {
    let world = project(
        &[
            ("f", "steps: [{ id: rows, flow: row, for_each: [a, b] }]"),
            (
                "row",
                "output: ${{ steps.cells.output }}\nsteps: [{ id: cells, flow: cell, for_each: '[1, 2]', task: '{{ ctx.work.body }}{{ item }}' }]",
            ),
            (
                "cell",
                "output: ${{ ctx.changed[0] }}\nsteps: [{ id: fill, with: { name: '${{ ctx.work.body }}' }, run: touch $INPUT_NAME }]",
            ),
        ],
        "",
    );
    let ran = world.run().done();
    assert_eq!(ran.steps("output")[0], json!([["a1", "a2"], ["b1", "b2"]]));
    assert_eq!(ran.steps("id")[2], "rows/cells/fill");
}

#[test]
fn a_list_that_does_not_fit_is_refused_before_any_part_is_paid_for() {
    let outer = "steps:\n  - { id: list, run: cat $NOTES/list }\n  \
        - { id: each, flow: part, for_each: '${{ steps.list.output }}', with: { file: '${{ item }}' } }";
    let with_list = |list: serde_json::Value| {
        let world = project(
            &[("f", outer), ("part", &WRITE.replace("[file]", "{ file: string }"))],
            WRITER,
        );
        std::fs::write(world.note_path("list"), list.to_string()).unwrap();
        let ran = world.run();
        assert_eq!(world.prompts(), [""; 0]);
        ran
    };
    with_list(json!({ "a": 1 })).errs(r#"`for_each` must be a list, but is {"a":1}"#);
    with_list(json!(vec!["a"; 101])).errs("`for_each` takes at most 100 items, not 101");
    with_list(json!(["a", 7])).errs("item 2 of step `each` does not fit");
    with_list(json!(["a", " "])).errs("the task for flow `part` is empty");
    assert_has(&with_list(json!([])).done().stderr, "there are no items");
}

#[test]
fn an_item_stays_text_and_its_secrets_are_not_stored() {
    let item = "-x {{ 7 * 7 }} ${{ ctx }} $(touch owned) \u{1b}[31m🙂 hunter2-hunter2";
    let outer = "steps: [{ id: list, run: cat $NOTES/list }, { id: each, flow: part, for_each: steps.list.output }]";
    let part = "steps: [{ id: write, prompt: '{{ ctx.work.body }}' }]";
    let mut world = project(&[("f", outer), ("part", part)], "touch work");
    world.set("DEPLOY_TOKEN", "hunter2-hunter2");
    std::fs::write(world.note_path("list"), json!([item]).to_string()).unwrap();
    let ran = world.run().done();

    assert_eq!(
        (world.prompts(), world.changed(&ran)),
        (vec![item.to_owned()], vec!["work".to_owned()])
    );
    let shown = world.say(&["runs", "show", "last"]).stdout + &subjects(&world, &ran) + &ran.stderr;
    assert!(shown.contains("🙂 [redacted]") && !shown.contains('\u{1b}'), "{shown}");
    assert!(!(shown + &world.say(&["runs", "export", "last"]).stdout).contains("hunter2"));
}
