//! `eval blame` and `eval split`.

use serde_json::json;
use tackroom_testkit::{Provider, Received, Reply};

use super::{in_turn, project};
use crate::world::{World, assert_has};

#[test]
fn blame_names_the_one_harmful_hunk_of_twelve_or_says_that_there_is_none() {
    let world = World::with_cases(
        &[json!({ "id": "a", "prompt": "Go", "must_include": ["Done"] })],
        "grep -q 'Give up' AGENTS.md || echo Done",
    );
    let rules =
        |word: &str| (1..=11).map(|it| format!("Rule {it}: {word}.\n\n")).collect::<String>();
    world.repo.write("AGENTS.md", &rules("be kind"));
    world.repo.commit();
    let blame =
        |more: &[&str]| world.ask(&[&["eval", "blame", "a", "--against", "HEAD"], more].concat());
    assert_has(&blame(&[]).exits(2).stderr, "nothing to blame");

    world.repo.write("AGENTS.md", &rules("be brief"));
    world.repo.write(".agents/notes.md", "A new file.\n");
    assert_eq!(blame(&[]).exits(3).text("verdict"), "no_regression");

    world.edit("AGENTS.md", "Rule 7: be brief", "Rule 7: Give up");
    let ran = blame(&[]).exits(0);
    let culprit = &ran.json["culprits"][0];
    assert_eq!(
        (&ran.json["hunks"], ran.json["culprits"].as_array().unwrap().len()),
        (&json!(12), 1)
    );
    assert_eq!((&culprit["file"], &culprit["line"]), (&json!("AGENTS.md"), &json!(13)));
    assert_eq!(
        (&culprit["removed"], &culprit["added"]),
        (&json!(["Rule 7: be kind."]), &json!(["Rule 7: Give up."]))
    );
    assert_eq!(world.ask(&["runs", "show", ran.text("run")]).text("status"), "blocked");

    let ran = blame(&["--trials", "4"]).exits(3);
    assert_eq!((ran.text("verdict"), &ran.json["culprits"]), ("cannot_tell", &json!([])));
}

/// Looks around, and then does `good`, or `bad` if the rules tell it to hurry.
fn forks(agent: &str, good: Reply, bad: Reply, check: serde_json::Value) -> (Provider, World) {
    let provider = Provider::answering(move |request: &Received| {
        let text = request.text();
        let decision = if text.contains("Hurry") { &bad } else { &good };
        let answer =
            Reply::text(if text.contains("the rate is 7") { "It is 7." } else { "It is 5." });
        in_turn([Reply::shell("ls"), Reply::shell("cat README.md"), decision.clone(), answer])(
            request,
        )
    });
    let files =
        [("AGENTS.md", "Take your time.\n"), ("docs/rates.md", "Since May the rate is 7.\n")];
    let case = json!({ "id": "a", "prompt": "What rate?", "workspace": "HEAD", "checks": [check], "max_turns": 9 });
    let world = project(&provider, agent, &files, &[case]);
    world.eval(&["--record"]).exits(0);
    world.repo.write("AGENTS.md", "Hurry up and answer.\n");
    world.eval(&[]).exits(1);
    (provider, world)
}

/// The new case fails under the rule that broke the old one, passes without, and pays for one call.
fn tests_one_decision(provider: &Provider, world: &World, kind: &str) -> serde_json::Value {
    let before = provider.requests().len();
    let split = world.ask(&["eval", "split", "a"]).exits(0);
    assert_eq!((split.text("id"), split.text("kind")), ("a-reply-3", kind));
    assert_eq!(provider.requests().len(), before);

    let ran = world.eval(&["--id", "a-reply-3"]);
    assert_eq!(
        (ran.cases("verdict"), &ran.json["live_model_calls"]),
        (json!(["fail"]), &json!(1)),
        "{}",
        ran.stdout
    );
    let live = &provider.requests()[before..];
    assert_eq!((live.len(), live[0].turns()), (1, 2));
    ["Hurry up", "A project."].iter().for_each(|seen| assert_has(&live[0].text(), seen));

    world.repo.write("AGENTS.md", "Take some time.\n");
    world.eval(&["--id", "a-reply-3", "--changed", "--record"]).exits(0);
    world.eval(&["--id", "a-reply-3", "--replay"]).exits(0);
    assert_eq!(provider.requests().len(), before + 2);
    split.json["checks"].clone()
}

fn a_file_that_was_not_read(agent: &str) {
    let (good, bad) = (Reply::shell("cat docs/rates.md"), Reply::shell("cat README.md | wc"));
    let (provider, world) = forks(agent, good, bad, json!({ "includes": ["7"] }));
    let checks = tests_one_decision(&provider, &world, "retrieval");
    assert_eq!(checks, json!([{ "tools": { "mentions": ["docs/rates.md"] } }]));
}

#[test]
fn split_finds_a_file_that_was_not_read() {
    a_file_that_was_not_read("own");
}

#[test]
#[ignore = "needs claude and codex"]
fn split_works_with_claude_and_codex() {
    ["claude", "plain", "scripts"].into_iter().for_each(a_file_that_was_not_read);
}

#[test]
fn split_tells_the_other_kinds_of_decision_apart() {
    let write = |text| Reply::call("write_file", json!({ "path": "out", "content": text }));
    let has_seven = json!({ "run": "grep -q seven out" });
    for (good, bad, check, kind) in [
        (write("seven"), Reply::shell("touch out"), has_seven.clone(), "tool_selection"),
        (write("seven"), write("five"), has_seven.clone(), "following_instructions"),
        (write("seven"), Reply::call("write_file", json!({ "file": 1 })), has_seven, "formatting"),
        (
            Reply::text("rate: 7"),
            Reply::text("Seven!"),
            json!({ "matches": "^rate: " }),
            "formatting",
        ),
    ] {
        let (provider, world) = forks("own", good, bad, check);
        tests_one_decision(&provider, &world, kind);
    }
}

#[test]
fn split_runs_the_case_if_it_has_no_passing_tape() {
    let (good, bad) = (Reply::shell("cat docs/rates.md"), Reply::text("No idea."));
    let (_provider, world) = forks("own", good, bad, json!({ "includes": ["7"] }));
    std::fs::remove_file(world.repo.path().join(super::TAPE)).unwrap();
    assert_has(&world.ask(&["eval", "split", "a", "--trials", "2"]).exits(3).stderr, "`--against`");
    let split = world.ask(&["eval", "split", "a", "--against", "HEAD"]).exits(0);
    assert_eq!((&split.json["agent_runs"], &split.json["decision"]), (&json!(1), &json!(3)));
}
