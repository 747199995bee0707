//! A plain `eval` against the saved baseline.

use serde_json::json;

use super::gate::{ruled, wanting};
use crate::world::assert_has;

#[test]
fn what_changed_since_the_baseline_is_shown_case_by_case() {
    let world = ruled(&["ant", "bee", "cat", "dog", "eel"]);
    world.repo.write("AGENTS.md", "ant bee eel");
    assert_eq!(world.eval(&["--save-baseline"]).exits(1).json["baseline_saved"], true);

    world.repo.write("AGENTS.md", "ant cat fox");
    world.cases(&["ant", "bee", "cat", "dog", "fox"].map(wanting));
    let ran = world.eval(&[]).exits(1);
    assert_eq!(ran.cases("change"), json!([null, "regressed", "improved", "still_failing", "new"]));
    assert_eq!(
        json!([ran.json["regressed"], ran.json["compared"]["deleted"]]),
        json!([["bee"], ["eel"]])
    );
    assert_has(ran.json["compared"]["differences"][0].as_str().unwrap(), "The harness differs");
}

#[test]
fn a_failure_that_does_not_repeat_is_noise() {
    let world = ruled(&["ant"]);
    world.eval(&["--save-baseline"]).exits(0);
    world.agent("[ $N = 2 ] || cat AGENTS.md");
    let ran = world.eval(&[]).exits(0);
    assert_eq!(
        (ran.cases("change"), &ran.json["compared"]["differences"]),
        (json!(["flaky"]), &json!([]))
    );
}

#[test]
fn another_model_is_named_as_a_difference() {
    let world = ruled(&["ant"]);
    world.configure("agent: a\nagents: { a: { kind: builtin, model: a }, b: { kind: builtin, model: b } }\nmodels: { a: { script: a.yaml }, b: { script: b.yaml } }");
    for script in ["a", "b"] {
        world.repo.write(&format!(".tackroom/{script}.yaml"), "[{ say: ant }]");
    }
    world.eval(&["--save-baseline"]).exits(0);
    let differences =
        world.eval(&["--agent", "b"]).exits(0).json["compared"]["differences"].clone();
    assert_eq!(differences.as_array().unwrap().len(), 1);
    assert_has(differences[0].as_str().unwrap(), "The model was");
}

#[test]
fn saving_part_of_a_suite_keeps_the_rest_and_errors_are_never_saved() {
    let world = ruled(&["ant", "bee"]);
    world.eval(&["--save-baseline"]).exits(0);
    world.eval(&["--save-baseline", "--id", "bee", "--trials", "3"]).exits(0);
    let saved = world.repo.read(".tackroom/baseline.json");
    let cases = &serde_json::from_str::<serde_json::Value>(&saved).unwrap()["cases"];
    assert_eq!([&cases["ant"]["trials"], &cases["bee"]["trials"]], [1, 3]);

    world.agent("exit 127");
    assert_has(world.eval(&["--save-baseline"]).exits(3).text("reason"), "no baseline was saved");
    assert_eq!(world.repo.read(".tackroom/baseline.json"), saved);

    world.repo.write(".tackroom/baseline.json", &saved.replace("\"format\": 1", "\"format\": 2"));
    assert_has(&world.eval(&[]).exits(2).stderr, "upgrade tackroom");
}
