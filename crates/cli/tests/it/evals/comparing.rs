//! `eval compare`, with scripted agents.

use serde_json::{Value, json};

use crate::world::{Ran, World, assert_has};

const FLOW: &str = r#"
steps:
  - { id: plan, run: "echo laid > plan; echo ant" }
  - { id: say, prompt: "Say {{ steps.plan.log }}", attempts: 1, checks: [{ includes: [ant, laid] }] }
"#;

/// A run whose agent repeats its prompt and the earlier step's file.
fn recorded() -> World {
    let world = World::with_flow(FLOW, "cat $PROMPT plan");
    world.configure(
        "agents: { mute: { kind: command, run: echo no, cost_usd: 0.5 }, gone: { kind: command, run: exit 127 } }",
    );
    world.run().done();
    world
}

fn compare(world: &World, args: &[&str]) -> Ran {
    world.ask(&[&["eval", "compare", "last", "say", "--jobs", "1"], args].concat())
}

fn columns(ran: &Ran, field: &str) -> Value {
    ran.json["columns"].as_array().unwrap().iter().map(|column| column[field].clone()).collect()
}

#[test]
fn prompts_context_and_agents_get_the_recorded_input_and_stand_side_by_side() {
    let world = recorded();
    world.repo.write("loud.md", "Shout {{ steps.plan.log }}");
    world.repo.write("hint.txt", "pedant");
    world.repo.write("hinted.yaml", "{ prompt: Guess, context: [hint.txt] }");
    let ran = compare(&world, &["loud.md", "hinted.yaml", "mute", "--trials", "2"]).exits(0);

    assert_has(&ran.stderr, "At most 6 trials");
    assert_eq!(columns(&ran, "name"), json!(["recorded", "loud.md", "hinted.yaml", "mute"]));
    assert_eq!(columns(&ran, "passes"), json!([1, 2, 2, 0]));
    assert_eq!(columns(&ran, "cost_usd"), json!([null, null, null, 0.5]));
    let take = &ran.json["columns"][1]["takes"][0];
    assert_has(take["answer"].as_str().unwrap(), "Shout ant");
    let trace = world.say(&["runs", "show", take["run"].as_str().unwrap(), "--trace"]).exits(0);
    assert_has(&trace.stdout, "Shout ant");
    assert!(!world.repo.path().join(".tackroom/evals").exists());

    let shown = world.say(&["eval", "compare", "last", "say", "loud.md", "--trials", "1"]).exits(0);
    let line = shown.stdout.lines().find(|line| line.starts_with("output")).unwrap();
    assert_eq!(
        line.split_whitespace().collect::<Vec<_>>(),
        ["output", "Say", "ant", "Shout", "ant"]
    );
}

#[test]
fn a_wrong_variant_is_refused_before_anything_runs() {
    let world = recorded();
    world.repo.write("routed.yaml", "routes: [{ to: done, else: true }]");
    world.repo.write("wrong.md", "{{ steps.paln.log }}");
    for (variant, why) in [
        ("mutte", "`mute`"),
        ("notes.txt", "is not an agent's name"),
        ("absent.md", "cannot read absent.md"),
        ("routed.yaml", "cannot set `routes`"),
        ("wrong.md", "wrong.md:1"),
    ] {
        assert_has(&compare(&world, &[variant]).exits(2).stderr, why);
    }
    assert_eq!(world.prompts().len(), 1);
}

#[test]
fn errors_count_in_no_rate_and_the_cap_holds() {
    let world = recorded();
    let ran = compare(&world, &["gone"]).exits(3);
    assert_eq!([columns(&ran, "trials"), columns(&ran, "errors")], [json!([1, 0]), json!([0, 3])]);

    let ran = compare(&world, &["mute", "--trials", "9", "--max-cost", "1"]).exits(0);
    assert_eq!(ran.json["agent_runs"], 2);
    assert_has(ran.text("cut_short"), "cost cap");
}
