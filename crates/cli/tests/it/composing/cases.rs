//! Evals of them, cases that are made of their runs, and their tapes.

use serde_json::json;
use tackroom_testkit::{Provider, Received, Reply};

use super::project;
use crate::world::{World, assert_has};

const OUTER: &str = "steps:
  - { id: begin, run: echo begun > begun }
  - { id: build, flow: part, for_each: [a, b], task: 'Make {{ item }}', with: { file: '${{ item }}' } }
";

const PART: &str = "inputs: { file: string }
output: ${{ ctx.changed }}
steps:
  - { id: write, run: 'echo $INPUT_FILE > $INPUT_FILE; echo wrote' }
  - id: reviews
    parallel:
      - { id: one, prompt: 'Review {{ inputs.file }} for {{ ctx.work.body }}: {{ ctx.changed }} {{ steps.write.log }}' }
      - { id: two, prompt: 'Review {{ inputs.file }} for {{ ctx.work.body }}: {{ ctx.changed }} {{ steps.write.log }}' }
";

#[test]
fn a_case_names_a_flow_with_inputs_a_step_that_holds_others_or_one_of_those() {
    let world = project(&[("f", OUTER), ("part", PART)], "echo Fine.");
    let holds = |expr: &str| json!([{ "expr": expr }]);
    let with = json!({ "file": "z" });
    world.cases(&[
        json!({ "id": "whole", "flow": "f", "checks": holds("output == [['a'], ['b']]") }),
        json!({ "id": "inputs", "flow": "part", "with": with, "checks": [{ "run": "test -f z" }] }),
        json!({ "id": "call", "step": "build", "checks": holds("ctx.changed == ['a', 'b']") }),
        json!({ "id": "group", "step": "reviews", "with": with, "checks": holds("output.size() == 2") }),
        json!({ "id": "branch", "step": "two", "with": with, "checks": holds("res.log == 'Fine.' && steps.one.visits == 0") }),
        json!({ "id": "wrong", "flow": "f", "checks": holds("output == [['a'], ['a', 'b']]") }),
    ]);
    let ran = world.eval(&[]).exits(1);
    assert_eq!(
        ran.cases("verdict"),
        json!(["pass", "pass", "pass", "pass", "pass", "fail"]),
        "{}",
        ran.cases("reason")
    );

    world.cases(&[json!({ "id": "a", "flow": "part", "checks": holds("true") })]);
    assert_has(&world.say(&["validate"]).exits(2).stderr, "flow `part` needs the input `file`");
}

/// No two conversations get the same replies, even if they ask the same.
fn recorded() -> (Provider, World) {
    let mut count = 0;
    let provider = Provider::answering(move |request: &Received| {
        count += 1;
        match request.turns() {
            0 => Reply::shell(format!("cat a begun # {count}")),
            _ => Reply::text(format!("Answer {count}.")),
        }
    });
    let sum = "  - { id: sum, access: read, prompt: 'Sum up {{ steps.one.log }} and {{ steps.two.log }}' }\n";
    let mut world = project(&[("f", OUTER), ("part", &format!("{PART}{sum}"))], "");
    world.environment = provider.configure(&world.scratch, world.environment.clone());
    world.configure("agent: { kind: builtin, model: anthropic/claude-opus-5-5 }");
    world.repo.commit();
    world.ask(&["run", "f", "the task", "--record"]).done();
    (provider, world)
}

#[test]
fn a_recorded_run_or_any_step_inside_it_becomes_a_case_that_replays() {
    let (provider, world) = recorded();
    drop(provider);
    for (id, step) in [
        ("a", None),
        ("b", Some("build")),
        ("c", Some("build/reviews")),
        ("d", Some("build/reviews/two")),
    ] {
        let step = Vec::from_iter(step.into_iter().flat_map(|step| ["--step", step]));
        let said = world
            .ask(&[&["eval", "promote", "last", "--id", id], &step[..]].concat())
            .exits(0)
            .stderr;
        assert!(!said.contains("does not fit"), "{id}: {said}");
    }
    let case = world.repo.read(".tackroom/evals/d.yaml");
    assert_has(&case, "flow: part\nstep: two\nprompt: Make b\nwith:\n  file: b\n");

    let replayed = world.eval(&["--replay"]);
    assert_eq!(replayed.cases("verdict"), json!(vec!["pass"; 4]), "{}", replayed.cases("reason"));
    assert_eq!(replayed.json["tapes"]["model_calls_saved"], 12 + 12 + 4 + 2);

    let part = world.repo.read(".tackroom/flows/part.yaml");
    world.repo.write(".tackroom/flows/part.yaml", &part.replacen("Review", "Skim", 1));
    assert_eq!(
        world.eval(&["--replay"]).cases("verdict"),
        json!(["stale", "stale", "stale", "pass"])
    );
}

#[test]
fn a_case_is_split_at_the_reply_where_one_of_two_parallel_steps_went_wrong() {
    let provider = Provider::answering(|request: &Received| {
        let (text, turn) = (request.text(), request.turns());
        // Which of the two is the quicker one turns round between the recording and later runs.
        let lag = |test| format!("{test} -e $NOTES/later && sleep 0.4; true");
        match (text.contains("Browse"), turn) {
            (true, 0) => Reply::shell(lag("test")),
            (true, 1..4) => Reply::shell(format!("echo {turn}")),
            (false, 0) => Reply::shell(lag("! test")),
            (false, 1) if text.contains("Hurry") => Reply::shell("echo guess"),
            (false, 1) => Reply::shell("cat README.md"),
            _ => Reply::text("Done."),
        }
    });
    let flow =
        "steps: [{ id: all, parallel: [{ id: one, prompt: Study }, { id: two, prompt: Browse }] }]";
    let mut world = project(&[("f", flow)], "");
    world.environment = provider.configure(&world.scratch, world.environment.clone());
    world.configure("agent: { kind: builtin, model: anthropic/claude-opus-5-5 }");
    world.repo.write("AGENTS.md", "Take your time.\n");
    let checks = json!([{ "commands": { "never": ["echo guess"] } }]);
    world.cases(&[json!({ "id": "a", "flow": "f", "workspace": "HEAD", "checks": checks })]);
    world.repo.commit();
    world.eval(&["--record"]).exits(0);
    std::fs::write(world.note_path("later"), "").unwrap();
    world.repo.write("AGENTS.md", "Hurry up.\n");
    world.eval(&[]).exits(1);

    let split = world.ask(&["eval", "split", "a"]).exits(0);
    assert_has(split.text("failing"), "echo guess");
    let verdict = || world.eval(&["--id", split.text("id")]).cases("verdict");
    assert_eq!(verdict(), json!(["fail"]));
    world.repo.write("AGENTS.md", "Take your time.\n");
    assert_eq!(verdict(), json!(["pass"]));
}
