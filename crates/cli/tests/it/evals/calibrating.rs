//! `eval calibrate`. The judge is a shell script, and the examples are model-labelled.

use serde_json::{Value, json};

use crate::world::{Ran, World, assert_has};

const EXAMPLES: &str = ".tackroom/evals/judges/insects.yaml";
const RECORD: &str = ".tackroom/evals/judges/calibration.json";
const BY_KEYWORD: &str = r#"
if grep -q 'six legs' $PROMPT; then v=pass; else v=fail; fi
echo "{\"reason\": \"by its legs\", \"verdict\": \"$v\"}""#;

fn with_examples(examples: &[(&str, &str)]) -> World {
    let case =
        json!({ "id": "c", "prompt": "six legs", "checks": [{ "judge": "Names an insect" }] });
    let world = World::with_cases(&[case], BY_KEYWORD);
    let examples = examples.iter().map(
        |(answer, label)| json!({ "id": answer, "task": "Name one", "answer": answer, "label": label }),
    );
    let file = json!({ "rubric": "Names an insect", "examples": examples.collect::<Value>() });
    world.repo.write(EXAMPLES, &file.to_string());
    world
}

fn calibrate(world: &World, args: &[&str]) -> Ran {
    world.ask(&[&["eval", "calibrate", "--jobs", "1"], args].concat())
}

#[test]
fn agreement_kappa_and_both_kinds_of_miss_are_measured() {
    let world = with_examples(&[
        ("ant, six legs", "pass"),
        ("bee, six legs", "pass"),
        ("moth", "pass"),
        ("table, six legs", "fail"),
        ("dog", "fail"),
    ]);
    let ran = calibrate(&world, &["--min-agreement", "0.7"]).exits(1);
    assert_eq!(world.prompts().len(), 15);
    assert_has(
        &world.prompts()[0],
        "Grade an agent's work against this rubric.\n\nNames an insect",
    );
    let judge = &ran.json["judges"][0];
    assert_eq!(judge["agreement"]["estimate"], 0.6);
    // Wilson's interval for 3 of 5, not 9 of 15; and kappa is (0.6 - 0.52) / (1 - 0.52).
    assert!((judge["agreement"]["low"].as_f64().unwrap() - 0.2307).abs() < 1e-3);
    assert!((judge["kappa"].as_f64().unwrap() - 1.0 / 6.0).abs() < 1e-9);
    assert_eq!(judge["repeatability"]["estimate"], 1.0);
    assert_eq!(judge["false_passes"][0]["example"], "table, six legs");
    assert_eq!(judge["false_fails"][0]["example"], "moth");
    assert!(!world.repo.path().join(RECORD).exists());

    let shown = world.say(&["eval", "calibrate", "--trials", "1", "--min-agreement", "0.6"]);
    assert_has(&shown.exits(0).stdout, "60% (23% to 88%) over 5 examples");
    assert_has(&world.repo.read(RECORD), "\"format\": 1");
}

#[test]
fn an_unreadable_reply_counts_in_no_rate_and_a_wavering_one_does() {
    let world = with_examples(&[("ant, six legs", "pass"), ("dog", "fail")]);
    world.agent(&format!(
        "[ $N = 1 ] && echo hmm && exit\n[ $N = 2 ] && echo six legs >> $PROMPT\n{BY_KEYWORD}"
    ));
    let ran = calibrate(&world, &[]).exits(3);
    let judge = &ran.json["judges"][0];
    assert!((judge["agreement"]["estimate"].as_f64().unwrap() - 5.0 / 6.0).abs() < 1e-9);
    assert_eq!(judge["repeatability"]["estimate"], 0.5);
    assert_eq!([&judge["errors"][0]["times"], &ran.json["saved"]], [&json!(1), &json!(false)]);
}

#[test]
fn examples_that_can_show_nothing_pass_no_gate() {
    let world = with_examples(&[("ant, six legs", "pass")]);
    let ran = calibrate(&world, &["--min-agreement", "0.9"]).exits(3);
    assert_has(ran.text("reason"), "is labelled `pass`");
    world.repo.write(EXAMPLES, "[]");
    assert_has(&calibrate(&world, &[]).exits(2).stderr, "holds no labelled examples");
    world.repo.sh(&format!("rm {EXAMPLES}"));
    assert_has(&calibrate(&world, &[]).exits(2).stderr, "there are no labelled examples");
}

#[test]
fn a_judge_that_changed_since_is_warned_of() {
    let world = with_examples(&[("ant, six legs", "pass"), ("dog", "fail")]);
    calibrate(&world, &["--trials", "1"]).exits(0);
    assert_eq!(world.ask(&["validate"]).exits(0).json["warnings"], json!([]));

    let prompt = "\"prompt\": \"";
    for (file, old, new, warning) in [
        (".tackroom/evals/suite.jsonl", "an insect", "a bug", "the rubric differs in case c"),
        (EXAMPLES, "an insect", "a bug", "the rubric differs in .tackroom/evals/judges"),
        (".tackroom/tackroom.yaml", "run: sh", "run: sh -u", "the model was command"),
        (RECORD, prompt, "\"prompt\": \"0", "judging prompt differs"),
        (RECORD, "\"format\": 1", "\"format\": 2", "upgrade tackroom"),
    ] {
        let text = world.repo.read(file);
        world.repo.write(file, &text.replace(old, new));
        assert_has(&world.ask(&["validate"]).exits(0).stderr, warning);
        assert_has(&world.eval(&[]).stderr, warning);
        world.repo.write(file, &text);
    }
}
