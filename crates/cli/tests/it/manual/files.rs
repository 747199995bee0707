//! Each piece of YAML in the manual passes `validate`, in the file or under the key that it is for.

use serde_json::{Value, json};
use tackroom_core::{Source, yaml};

use super::Page;
use crate::world::World;

const SETTINGS: &str = ".tackroom/tackroom.yaml";
const FLOW: &str = ".tackroom/flows/example.yaml";

const SUITE: &str = ".tackroom/evals/example.yaml";
const USE_CASE: &str = ".tackroom/usecases/dispute.yaml";

/// What the examples name without showing it.
const FILES: [(&str, &str); 5] = [
    (".tackroom/replies.yaml", "[{ say: Hello }]"),
    (".tackroom/steps/review/step.yaml", "{ prompt: Review, output: { type: object } }"),
    (".tackroom/flows/part.yaml", "{ inputs: { style: string }, steps: [{ id: a, prompt: Go }] }"),
    (".tackroom/usecases/disputes.md", "# How long does it take?\n\nTen days."),
    ("forms.yaml", "[{ id: a, label: A, metadata: { country: DE } }]"),
];

fn settings() -> Value {
    let tools = "open_dispute list_cards list_charges get_profile dispute_form send_files";
    let tools = tools.split(' ').map(|name| (name.to_owned(), json!({ "run": "true" })));
    json!({
        "test": "true",
        "test_files": ["tests"],
        "model": "m",
        "models": { "m": { "script": "replies.yaml" } },
        "tools": Value::from_iter(tools),
    })
}

fn dispute() -> Value {
    let charge = json!({ "type": "string", "catalog": "charges" });
    json!({
        "description": "Dispute",
        "catalogs": { "charges": { "tool": "list_charges" } },
        "fields": { "card": { "type": "string" }, "charge": charge, "amount": { "type": "number" }, "reason": { "type": "string" } },
        "action": { "tool": "open_dispute" },
    })
}

/// `whole` with the keys of `part` put in. Where both have a mapping, it gets the entries of both.
fn with(mut whole: Value, part: &Value) -> Value {
    for (key, value) in part.as_object().into_iter().flatten() {
        match (&mut whole[key], value) {
            (Value::Object(ours), Value::Object(theirs)) => ours.extend(theirs.clone()),
            (ours, theirs) => *ours = theirs.clone(),
        }
    }
    whole
}

/// The files that an example may be, or be a part of.
fn places(example: &Value) -> Vec<(&'static str, Value)> {
    let step =
        json!({ "id": "plan", "prompt": "Go", "prepare": "true", "output": { "type": "object" } });
    if let Value::Array(items) = example {
        let ends = [step.clone(), json!({ "id": "build", "prompt": "Go" })];
        return vec![
            (FLOW, json!({ "steps": example })),
            (FLOW, json!({ "steps": ([&ends[..1], items, &ends[1..]].concat()) })),
            (FLOW, json!({ "steps": [with(step, &json!({ "checks": example }))] })),
            (SUITE, example.clone()),
            (".tackroom/replies.yaml", example.clone()),
        ];
    }
    let scenario = with(json!({ "id": "a", "expect": { "use_case": "dispute" } }), example);
    vec![
        (SETTINGS, with(settings(), example)),
        (FLOW, example.clone()),
        (FLOW, json!({ "steps": [with(step.clone(), example)] })),
        (FLOW, with(json!({ "steps": [step] }), example)),
        (USE_CASE, with(dispute(), example)),
        (SUITE, with(scenario.clone(), &json!({ "turns": ["Hello"] }))),
        (SUITE, scenario),
    ]
}

/// What `validate` says of each place, unless it accepts one.
fn refusals(world: &World, example: &Value) -> Option<String> {
    let refusal = |(path, content): (&str, Value)| {
        world.repo.write(path, &format!("{content:#}"));
        let ran = world.say(&["validate"]);
        world.repo.sh("git checkout -q . && git clean -qfd");
        (ran.code != Some(0)).then_some(ran.stderr)
    };
    places(example).into_iter().map(refusal).collect()
}

#[test]
fn every_example_of_a_file_is_valid() {
    let world = World::new(&FILES);
    world.repo.write(SETTINGS, &settings().to_string());
    world.repo.write(USE_CASE, &dispute().to_string());
    world.repo.commit();
    assert!(refusals(&world, &json!({ "misspelt": true })).is_some());

    let mut failures = Vec::new();
    // The example on that page is read by the commands above it.
    for page in Page::all().iter().filter(|page| page.path != "docs/judges.md") {
        for text in page.blocks("yaml") {
            let example = yaml::parse(&Source::new(&*page.path, &text)).unwrap();
            failures.extend(
                refusals(&world, &example).map(|why| format!("{}:\n{text}\n{why}", page.path)),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
