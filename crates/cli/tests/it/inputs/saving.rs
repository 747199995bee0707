//! How a file was saved has no effect.

use serde_json::{Value, json};

use super::{FILES, project};
use crate::world::World;

/// All that the project's files decide.
fn results(world: &World) -> Value {
    let ran = world.ask(&["run", "say", "--issue", "1"]).done();
    let trace = world.ask(&["runs", "export", "last"]).json;
    let prompt = trace.as_array().unwrap().iter().find(|event| event["type"] == "prompt").unwrap();
    let eval = world.ask(&["eval"]).exits(0);
    let judges = world.ask(&["eval", "calibrate", "--trials", "1"]).exits(0);
    json!({
        "title": trace[0]["work"]["title"],
        "prompt": prompt["text"],
        "outputs": ran.steps("output"),
        "cases": [eval.cases("id"), eval.cases("verdict"), eval.cases("change")],
        "agreement": judges.json["judges"][0]["agreement"]["estimate"],
        "is_claimed": !world.repo.read("issues/1.md").contains("status: ready"),
    })
}

#[test]
fn every_kind_of_file_gives_the_same_result_however_it_was_saved() {
    let savings: [fn(&str) -> String; 4] = [
        str::to_owned,
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.replace('\n', "\r"),
        |text| text.trim_end().to_owned(),
    ];
    for (number, save) in savings.into_iter().enumerate() {
        let world = project();
        world.say(&["eval", "--save-baseline"]).exits(0);
        let ours = FILES.iter().map(|(path, _)| *path).filter(|path| path.contains('.'));
        for path in ours.chain([".tackroom/tackroom.yaml", ".tackroom/baseline.json"]) {
            if !path.ends_with(".sh") {
                world.repo.write(path, &save(&world.repo.read(path)));
            }
        }
        let expected = json!({
            "title": "Ship café free",
            "prompt": "<file path=\"faq.md\">\n# FAQ\n\nA dispute takes ten days.\n</file>\n\n\
                       Ship café free\n\nIt is off.\nSay café.\n",
            "outputs": [{ "n": 2 }],
            "cases": [["fixture", "head", "disputes"], ["pass", "pass", "pass"], [null, null, null]],
            "agreement": 1.0,
            "is_claimed": true,
        });
        assert_eq!(results(&world), expected, "saving {number}");
    }
}

#[test]
fn a_mistake_in_any_kind_of_file_is_named_with_its_line() {
    for (file, text, command, mistake) in [
        ("tackroom.yaml", "test: x\nlimits:\n\tseconds: 9\n", "validate", ":3:2: tabs"),
        ("evals/lines.jsonl", "\n[\n{}\n]\n", "eval", ":2:2: this is not JSON"),
        (
            "baseline.json",
            "{\n\"format\": 1,\n\"cases\": 3\n}",
            "eval",
            ":3:10: this is not a baseline",
        ),
        ("steps/say/prompt.md", "Go.\n\n{{ inputs.wrod }}", "validate", ":3:"),
        (
            "evals/list.yaml",
            "- id: a\n  prompt: b\n  checks: [matches: '(\\w{999}){999}']",
            "eval",
            ":3:21: this regular",
        ),
    ] {
        let world = project();
        world.repo.write(&format!(".tackroom/{file}"), text);
        let ran = world.ask(&[command]).exits(2);
        crate::world::assert_has(ran.text("reason"), &format!("{file}{mistake}"));
    }
}
