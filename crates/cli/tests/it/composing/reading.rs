//! What `validate`, `graph`, a run's progress, `runs show` and the exports say of them.

use serde_json::Value;

use super::project;
use crate::world::{World, assert_has};

const OUTER: &str = "
description: Build in parts
steps:
  - { id: plan, run: 'echo [\\\"One\\\", \\\"Two\\\"]' }
  - { id: build, flow: part, for_each: steps.plan.output }
";

const PART: &str = "
checks: [{ run: test -f README.md, name: intact }]
steps:
  - { id: write, run: 'echo more >> work' }
  - id: reviews
    parallel:
      - { id: lint, run: 'true' }
      - { id: second-look, prompt: Review }
    routes: [{ to: done, when: res.ok }, { to: write, else: true }]
";

fn world() -> World {
    project(&[("f", OUTER), ("part", PART)], "echo Fine.")
}

/// Each mistake as `file:line:column message (help)`.
fn mistakes(flows: &[(&str, &str)]) -> String {
    let errors = project(flows, "").ask(&["validate", "f"]).exits(2).json["errors"].clone();
    let line = |error: &Value| {
        let file =
            error["file"].as_str().unwrap_or_default().trim_start_matches(".tackroom/flows/");
        let help = error["help"].as_str().map(|help| format!(" ({help})")).unwrap_or_default();
        let message = error["message"].as_str().unwrap();
        format!("=> {file}:{}:{} {message}{help}", error["line"], error["column"])
    };
    Vec::from_iter(errors.as_array().unwrap().iter().map(line)).join("\n")
}

#[test]
fn each_kind_of_mistake_is_named_at_its_place() {
    let others = [
        ("sub", "inputs: { size: integer }\noutput: { total: 1 }\nsteps: [{ id: a, run: x }]"),
        ("mute", "steps: [{ id: a, run: x }]"),
        ("back", "steps: [{ id: a, flow: f }]"),
        ("wrong", "steps: [{ id: a, prompt: '{{ steps.outer.log }}' }]"),
    ];
    let plan = "- { id: plan, prompt: Go, output: { properties: { parts: { items: { properties: { title: {} } } } } } }";
    let lists = [
        "- { id: a, parallel: [] }",
        "- { id: a, run: x, parallel: [{ id: b, run: x }] }",
        "- { id: a, parallel: [{ id: b, run: x, access: write, routes: [{ to: done }] }, { id: c, flow: mute }] }",
        "- { id: a, agent: claude, prepare: x, with: { n: 1 }, parallel: [{ id: b, run: x }] }",
        "- { id: a, parallel: [{ id: b, run: x }] }\n- { id: b, run: x }",
        "- { id: a, parallel: [{ id: b, run: x }], routes: [{ to: b }] }",
        "- { id: a, parallel: [{ id: b, run: x }, { id: c, prompt: '{{ steps.b.output }}' }] }",
        "- { id: a, parallel: [{ id: b, run: x }], ok: 'output.all(it, it.okay)' }",
        "- { id: a, flow: mutt }",
        "- { id: a, flow: f }",
        "- { id: a, flow: back }",
        "- { id: outer, flow: wrong }",
        "- { id: a, flow: sub }",
        "- { id: a, flow: sub, with: { size: big, sise: 1 } }",
        "- { id: a, flow: sub, with: { size: 1 }, ok: output.totl > 0 }",
        "- { id: a, flow: mute, ok: output.fine }",
        "- { id: a, flow: mute, access: read, attempts: 2 }",
        "- { id: a, prompt: Go, for_each: [1], task: x }",
        "- { id: a, flow: mute, for_each: 3 }",
        "- { id: a, flow: mute, task: '{{ item }}' }",
        "- { id: a, flow: mute, for_each: [1], task: '${{ item }}', ok: index > 0 }",
        "- { id: a, flow: mute, for_each: [1], ok: index > 0 }",
        &format!(
            "{plan}\n- {{ id: a, flow: mute, for_each: steps.plan.output.parts, task: '{{{{ item.titel }}}}' }}"
        ),
    ];
    let report = lists.map(|steps| {
        let flow = format!("steps:\n{steps}");
        format!("{steps}\n{}", mistakes(&[&[("f", flow.as_str())], &others[..]].concat()))
    });
    insta::assert_snapshot!(report.join("\n\n"));
}

#[test]
fn past_the_limits_of_nesting_and_size_a_flow_is_refused() {
    let steps = |count, keys: &str| {
        Vec::from_iter((0..count).map(|n| format!("{{ id: s{n}, {keys} }}"))).join(", ")
    };
    let chain = |names: &[&'static str], width| {
        let calls =
            names.windows(2).map(|pair| (pair[0], steps(width, &format!("flow: {}", pair[1]))));
        let flows = calls.chain([(names[names.len() - 1], steps(1, "run: x"))]);
        Vec::from_iter(flows.map(|(name, steps)| (name, format!("steps: [{steps}]"))))
    };
    fn borrowed<'a>(flows: &'a [(&str, String)]) -> Vec<(&'a str, &'a str)> {
        flows.iter().map(|(name, flow)| (*name, flow.as_str())).collect()
    }
    let names = ["f", "b", "c", "d", "e", "g"];
    project(&borrowed(&chain(&names[..5], 1)), "").say(&["validate"]).exits(0);
    assert_has(&mistakes(&borrowed(&chain(&names, 1))), "at most 5 deep: f → b → c → d → e → g");
    assert_has(
        &mistakes(&borrowed(&chain(&names[..5], 60))),
        "more than 200 steps that run a flow",
    );
    let wide = format!("steps: [{{ id: a, parallel: [{}] }}]", steps(17, "run: x"));
    assert_has(&mistakes(&[("f", &wide)]), "1 to 16 steps, not 17");
}

#[test]
fn the_graph_has_a_box_around_each() {
    let world = world();
    assert_has(&world.say(&["validate"]).exits(0).stdout, "Build in parts (runs part)");
    insta::assert_snapshot!(world.say(&["graph", "f"]).exits(0).stdout);
}

#[test]
fn progress_and_runs_show_name_each_step_and_part() {
    let world = world();
    let ran = world.run().done();
    for line in [
        "build\n  flow part, part 2 of 2: Two\nbuild/write (visit 2)",
        "build/reviews/second-look\n  attempt 1",
    ] {
        assert_has(&ran.stderr, line);
    }
    let shown = world.say(&["runs", "show", "last"]).exits(0).stdout;
    // What follows a verdict is times and commits.
    let steps = shown.split("\n\n").nth(1).unwrap().lines();
    let steps = steps.map(|line| line.split_inclusive(" ok").next().unwrap());
    insta::assert_snapshot!(Vec::from_iter(steps).join("\n"));
}

#[test]
fn the_exports_put_each_step_inside_the_one_that_holds_it() {
    let world = world();
    world.run().done();
    let export = |format| -> Value {
        let said = world.say(&["runs", "export", "last", "--format", format]).exits(0);
        serde_json::from_str(&said.stdout).unwrap()
    };
    let otlp = export("otlp");
    let spans = otlp["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap();
    let last = spans.iter().rfind(|span| span["name"] == "step build/reviews/lint");
    let upward = std::iter::successors(last, |inner| {
        spans.iter().find(|span| span["spanId"] == inner["parentSpanId"])
    });
    assert_eq!(
        Vec::from_iter(upward.map(|span| span["name"].as_str().unwrap())),
        [
            "step build/reviews/lint",
            "step build/reviews",
            "invoke_workflow part",
            "step build",
            "invoke_workflow f"
        ]
    );
    assert_eq!(spans.iter().filter(|span| span["name"] == "invoke_workflow part").count(), 2);

    let atif = export("atif");
    let calls =
        atif["steps"].as_array().unwrap().iter().filter(|it| it["extra"]["event"] == "called");
    assert_eq!(
        Vec::from_iter(calls.map(|it| &it["message"])),
        ["part, part 1 of 2: One", "part, part 2 of 2: Two"]
    );
}
