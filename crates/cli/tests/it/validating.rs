//! Mistakes are found before anything is spent, and each is shown where it stands.

use crate::flows::reviewed;
use crate::world::{World, assert_has};

/// Each mistake in the flow, as `line:column message (help)`.
fn mistakes(flow: &str) -> String {
    let world = reviewed("");
    world.repo.write(".tackroom/flows/f.yaml", flow);
    let errors = world.ask(&["validate"]).exits(2).json["errors"].clone();
    let line = |error: &serde_json::Value| {
        assert_eq!(error["file"], ".tackroom/flows/f.yaml");
        let help = error["help"].as_str().map(|help| format!(" ({help})")).unwrap_or_default();
        format!(
            "{}:{} {}{help}",
            error["line"],
            error["column"],
            error["message"].as_str().unwrap()
        )
    };
    errors.as_array().unwrap().iter().map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn each_kind_of_mistake_is_named_at_its_place() {
    let flows = [
        "steps:\n- { id: a, promt: Go }",
        "steps: []",
        "steps:\n- { id: a }",
        "steps:\n- { id: a, run: x }\n- { id: a, run: x }\n- { id: done, run: x }\n- { run: x }",
        "steps:\n- { id: a, uses: reveiw }",
        "steps:\n- { id: a, uses: review }",
        "steps:\n- { id: a, uses: review, with: { diffRange: x, diffRnage: y } }",
        "steps:\n- { id: a, run: x, inputs: { n: integer }, with: { n: many } }",
        "steps:\n- { id: a, prompt: Go, agent: cladue }",
        "steps:\n- { id: a, prompt: '{{ ctx.work.boddy }} {{ inputs.x }} {{ output.y }} {{ task }}' }",
        "steps:\n- { id: a, prompt: '{{ unclosed' }",
        "steps:\n- { id: a, prompt: Go, ok: output.fine }",
        "steps:\n- { id: a, prompt: Go, ok: 'res.ok &&' }",
        "steps:\n- { id: a, prompt: '{{ steps.b.output }}' }\n- { id: b, run: x }",
        "steps:\n- { id: run-tests, run: x, ok: steps.run-tests.visits > 1 }",
        "steps:\n- { id: a, run: x, routes: [{ to: b, else: true }] }",
        "steps:\n- { id: a, run: x, routes: [{ to: done, when: res.ok }] }",
        "steps:\n- { id: a, run: x, routes: [{ to: done, else: true }, { to: a, when: res.ok }] }",
        "steps:\n- { id: a, run: x, routes: [{ to: done, else: true }] }\n- { id: b, run: x }",
        "steps:\n- { id: a, run: x, routes: [{ to: a, else: true }] }",
        "steps:\n- id: a\n  run: x\n  ok: !res.ok && true",
        "steps:\n- id: a\n  run: echo ${{ ctx.work.body }}",
        "steps:\n- id: a\n  prompt: Go\n  prepare: echo ${{ ctx.base }}\n  checks:\n  - run: echo ${{ ctx.base }}",
        "steps:\n- { id: a, run: x, attempts: 2, lazy: true }",
        "steps:\n- { id: a, prompt: Go, lazy: true, output: {}, checks: [{ read_fully: [a] }] }",
        "steps:\n- { id: a, prompt: Go, output: { type: objekt } }",
        "steps:\n- { id: a, prompt: Go, context: [missing.md, ../outside.md] }",
        "steps:\n- { id: a, prompt: Go, limits: { seconds: 0 } }",
        "checks: [{ tests: true }, { expr: output.x }]\nsteps:\n- { id: a, run: x }",
    ];
    let report = flows.map(|flow| format!("{flow}\n=> {}", mistakes(flow).replace('\n', "\n=> ")));
    insta::assert_snapshot!(report.join("\n\n"));
}

#[test]
fn a_field_that_the_schema_lacks_is_found_through_references_lists_and_macros() {
    let schema = "{ properties: { list: { items: { $ref: '#/$defs/item' } } }, $defs: { item: { properties: { level: { type: integer } } } } }";
    let flow = |ok| format!("steps:\n- id: a\n  prompt: Go\n  output: {schema}\n  ok: {ok}");
    assert_has(
        &mistakes(&flow("output.list.all(i, i.levle < 2)")),
        "5:28 `output.list[]` has no field `levle` (did you mean `level`?)",
    );
    assert_has(&mistakes(&flow("res.output.list[0].level.x")), "has no field `x`");

    let world = World::with_flow(&flow("has(output.list) && output.list.all(i, i.level < 2)"), "");
    world.say(&["validate"]).exits(0);
}

#[test]
fn a_route_on_a_misspelt_field_exits_2_before_any_agent_starts() {
    let world = reviewed("");
    let flow = world
        .repo
        .read(".tackroom/flows/f.yaml")
        .replace("when: res.ok", "when: steps.review.output.findngs.size() == 0");
    world.repo.write(".tackroom/flows/f.yaml", &flow);

    insta::assert_snapshot!(world.say(&["run", "f", "the task"]).exits(2).stderr);
    assert!(world.prompts().is_empty());
    assert_eq!(world.ask(&["runs"]).json, serde_json::json!([]));
}

#[test]
fn mistakes_in_the_settings_are_found_too() {
    let world = World::with_flow("steps: [{ id: a, run: x }]", "");
    for (settings, mistake) in [
        ("tset: x", "tackroom.yaml:3:1: unknown key `tset` (did you mean `test`?)"),
        ("agents: { a: { kind: claude, run: x } }", "`run` has no effect"),
        ("agents: { a: { kind: builtin, model: nope } }", "nope"),
        ("models: { login: { agent: cdoex } }", "did you mean `codex`?"),
        ("protect: ['!x']", "negation is not supported"),
    ] {
        world.configure(settings);
        assert_has(world.ask(&["validate"]).exits(2).text("reason"), mistake);
    }
}

#[test]
fn files_saved_on_windows_give_the_same_run() {
    let world = reviewed(r#"echo '{"findings": []}'"#);
    for file in [
        "tackroom.yaml",
        "flows/f.yaml",
        "steps/review/step.yaml",
        "steps/review/prompt.md",
        "steps/review/output.schema.json",
    ] {
        let path = format!(".tackroom/{file}");
        world
            .repo
            .write(&path, &format!("\u{feff}{}", world.repo.read(&path).replace('\n', "\r\n")));
    }
    world.run().done();
    assert!(world.prompts()[1].starts_with("Review "));
}

#[test]
fn a_folder_with_nothing_to_run_says_what_to_do() {
    let world = World::new(&[]);
    assert_has(&world.say(&["validate"]).exits(2).stderr, "`tackroom init` writes one");
    world.configure("");
    assert_has(&world.say(&["validate"]).exits(2).stderr, "there is no flow");
    world.repo.write(".tackroom/flows/fix.yaml", "steps: [{ id: a, run: x }]");
    assert_has(&world.say(&["run", "fxi"]).exits(2).stderr, "did you mean `fix`?");
    assert_has(
        &world.say(&["run", "fix", "--agent", "nobody"]).exits(2).stderr,
        "there is no agent `nobody`",
    );
    assert_has(world.ask(&["run"]).exits(2).text("reason"), "<FLOW>");
}
