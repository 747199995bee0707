//! `eval promote` for a turn of a transcript.

use serde_json::{Value, json};
use tackroom_core::{Source, yaml};

use super::project;
use super::recorded::{call, prompt};
use crate::world::{Ran, World, assert_has};

fn promote(world: &World, args: &[&str]) -> Ran {
    world.ask(&[&["eval", "promote"], args].concat())
}

fn case(world: &World, promoted: &Ran) -> Value {
    yaml::parse(&Source::new("case", &world.repo.read(promoted.text("file")))).unwrap()
}

/// Three prompts, each with other files. Two have the same words.
fn afternoon(world: &World) -> String {
    let turns = [("a", "Go on."), ("b", "Go on."), ("c", "No, not like that.")];
    for (id, text) in turns {
        world.repo.write("draft", &format!("right {id}\n"));
        world.event("UserPromptSubmit", json!({ "prompt_id": id, "prompt": text }));
    }
    world.repo.sh("rm draft");
    let read = call("1", "Read", json!({ "file_path": "draft" }));
    let [a, b, c] = turns.map(|(id, text)| prompt(id, text));
    world.claude_said(&[a, b, read, c])
}

#[test]
fn a_captured_turn_runs_from_its_own_files_under_the_checks_of_its_prompt() {
    let world = project("hooks: { stop: [{ tests: true }, { changed_only: [code] }] }");
    let file = afternoon(&world);
    world.configure(super::TEST);
    let promoted = promote(&world, &[&format!("{file}:2")]).exits(0);
    assert_eq!(promoted.json["checks"], json!(["max_seconds", "tests", "changed_only"]));
    assert_has(&promoted.stderr, "1 earlier turn");
    let source = json!({ "agent": "claude", "session": "s", "turn": 2, "workspace": "captured", "reply": "No, not like that." });
    assert_eq!(case(&world, &promoted)["source"], source);

    world.agent("grep -x 'right b' draft > code");
    world.ask(&["eval"]).exits(0);
    world.agent("mv draft code");
    world.ask(&["eval"]).exits(1);
    assert_eq!(world.prompts().last().unwrap().trim(), "Go on.");
}

#[test]
fn the_same_kind_of_agent_is_expected_to_have_the_same_habits() {
    let world = project("agent: claude");
    afternoon(&world);
    let case = case(&world, &promote(&world, &["s", "--turn", "2"]).exits(0));
    assert_eq!(
        (&case["expected_tools"], &case["max_cost_usd"]),
        (&json!(["read_file"]), &json!(3.02))
    );
}

#[test]
fn a_turn_must_be_named_where_there_are_several() {
    let world = project("");
    let file = afternoon(&world);
    for args in
        [&[&*file][..], &[&file, "--turn", "4"], &[&file, "--turn", "0"], &[&format!("{file}:3")]]
    {
        assert_has(promote(&world, args).exits(2).text("reason"), "3  No, not like that.");
    }
    assert_has(promote(&world, &["nothing"]).exits(2).text("reason"), "no run");
}

#[test]
fn without_a_capture_it_says_plainly_what_is_known() {
    let world = project("");
    let first = world.repo.git(&["rev-parse", "HEAD"]);
    world.repo.commit();
    let known = promote(&world, &[&world.codex_said(&first, "Mend it.", "ls")]).exits(0);
    assert_eq!(
        (known.text("workspace"), &case(&world, &known)["workspace"]),
        ("transcript", &json!({ "commit": first }))
    );
    assert_has(&known.stderr, "lacks what was not committed");

    let elsewhere = world.codex_said(&"1".repeat(40), "Mend it.", "ls");
    let file = world.claude_said(&[prompt("a", "Mend it.")]);
    for (file, why) in [(&elsewhere, "a commit that is not here"), (&file, "names no commit")] {
        let unknown = promote(&world, &[file]).exits(0);
        assert_eq!(
            (unknown.text("workspace"), &case(&world, &unknown)["workspace"]),
            ("unknown", &Value::Null)
        );
        assert_has(&unknown.stderr, "starting workspace is not known");
        assert_has(&unknown.stderr, why);
    }
    let given = promote(&world, &[&file, "--commit", "HEAD~"]).exits(0);
    assert_eq!(case(&world, &given)["workspace"]["commit"], first);
}

#[test]
fn secrets_stay_out_of_the_case() {
    let (mut world, secret) = (project(""), "a-secret-of-some-length");
    world.set("API_TOKEN", secret);
    let text = format!("Use {secret}.");
    let file = world.claude_said(&[prompt("a", &text), prompt("b", &text)]);
    world.event("UserPromptSubmit", json!({ "prompt_id": "a", "prompt": text }));
    world.repo.write("notes", secret);
    world.event("UserPromptSubmit", json!({ "prompt_id": "b", "prompt": text }));

    assert_has(
        promote(&world, &[&file, "--turn", "2"]).exits(2).text("reason"),
        "would hold notes",
    );
    let promoted = promote(&world, &[&file, "--turn", "1"]).exits(0);
    assert!(!(world.repo.read(promoted.text("file")) + promoted.text("file")).contains("secret"));
}

#[test]
fn an_untracked_file_of_passwords_is_refused_until_copy_names_it_and_the_rest_are_listed() {
    let world = project("");
    world.repo.write(".env", "DB_PASSWORD=hunter2\nDATABASE_URL=postgres://u:hunter3pass@db/x\n");
    world.repo.write("draft", "right\n");
    world.event("UserPromptSubmit", json!({ "prompt_id": "a", "prompt": "Go" }));
    let file = world.claude_said(&[prompt("a", "Go")]);
    assert_has(promote(&world, &[&file]).exits(2).text("reason"), "would hold .env");

    world.configure(&format!("{}\ncopy: [.env]", super::TEST));
    let promoted = promote(&world, &[&file]).exits(0);
    assert_has(&promoted.stderr, "1 file that had not been committed: draft");
    assert_has(&world.repo.read(promoted.json["patches"][0].as_str().unwrap()), "+right");
    assert_eq!(world.repo.sh("grep -r hunter .tackroom || echo none"), "none");
}
