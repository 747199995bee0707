//! `eval --against`.

use serde_json::{Value, json};

use crate::world::World;

/// The agent answers with the rules file, and each case wants one word of it.
pub(super) fn ruled(words: &[&str]) -> World {
    let cases: Vec<_> = words.iter().map(|word| wanting(word)).collect();
    let world = World::with_cases(&cases, "cat AGENTS.md");
    world.repo.write("AGENTS.md", &words.join("\n"));
    world.repo.commit();
    world
}

pub(super) fn wanting(word: &str) -> Value {
    json!({"id": word, "prompt": "Go", "must_include": [word]})
}

#[test]
fn every_regressed_case_is_named_with_the_file_that_differs() {
    let world = ruled(&["ant", "bee", "cat", "dog"]);
    world.repo.write("AGENTS.md", "ant dog");
    let ran = world.eval(&["--against", "main"]).exits(1);
    assert_eq!(ran.json["regressed"], json!(["bee", "cat"]));
    assert_eq!(ran.json["compared"]["differences"], json!(["The harness differs in AGENTS.md."]));
    assert_eq!(ran.json["agent_runs"], world.prompts().len());
    assert!(ran.stderr.starts_with("4 cases: at least 16 and at most "), "{}", ran.stderr);
}

#[test]
fn a_pass_says_what_it_could_have_missed_and_a_finished_eval_is_never_reused() {
    let world = ruled(&["ant", "bee"]);
    world.repo.write("AGENTS.md", "ant bee and more");
    assert!(
        world.eval(&["--against", "HEAD"]).exits(0).json["compared"]["could_have_missed"]
            .is_string()
    );
    world.agent("echo nothing");
    assert_eq!(world.eval(&[]).exits(1).cases("verdict"), json!(["fail", "fail"]));
}

#[test]
fn cases_come_from_the_working_tree_and_edits_to_them_are_reported() {
    let world = ruled(&["ant", "bee", "cat"]);
    let with_file = json!({"id": "cat", "prompt": "Go", "files": ["f.txt", "AGENTS.md"], "must_include": ["cat"]});
    world.cases(&[wanting("ant"), wanting("bee"), with_file.clone()]);
    world.repo.write(".tackroom/evals/f.txt", "old");
    world.repo.commit();
    world.repo.write(".tackroom/evals/f.txt", "new");
    world.cases(&[json!({"id": "ant", "prompt": "Go", "must_include": ["eel"]}), with_file]);
    world.repo.write("AGENTS.md", "ant");

    let ran = world.eval(&["--against", "HEAD"]).exits(1);
    assert_eq!(
        json!([ran.json["compared"]["edited"], ran.json["compared"]["deleted"]]),
        json!([["ant", "cat"], ["bee"]])
    );
    assert_eq!(ran.cases("change"), json!(["still_failing", "regressed"]));
}

#[test]
fn a_file_that_git_stores_in_another_form_is_edited_only_once_somebody_edits_it() {
    let files = [("big", "a.big"), ("crlf", "a.bat"), ("folder", "data"), ("link", "link")];
    let case =
        |(id, file)| json!({"id": id, "prompt": "Go", "files": [file], "must_include": ["RULE"]});
    let world = World::with_cases(&files.map(case), "cat .agents/rule.big");
    // The filter stands in for Git LFS: what is stored is not what is checked out.
    world.repo.sh(
        r"git config filter.lfs.clean 'tr A-Z a-z'; git config filter.lfs.smudge 'tr a-z A-Z'
        printf '*.big filter=lfs\n*.bat text eol=crlf\n' > .gitattributes; echo '*.log' > .gitignore
        mkdir .agents data; echo RULE > .agents/rule.big; echo ONE > a.big; printf 'one\r\n' > a.bat
        echo TWO > 'data/b c.big'; echo 3 > data/c.log; git add -f data; ln -s a.big link",
    );
    world.repo.commit();
    let ran = world.eval(&["--against", "HEAD"]).exits(0);
    assert_eq!(ran.json["compared"]["edited"], json!([]));
    assert_eq!(ran.json["compared"]["differences"], json!([]));
    assert_eq!(ran.json["cases"][0]["before"]["passes"], 2);

    world.repo.sh("echo OTHER > a.big; echo new > data/d; echo LOST > .agents/rule.big");
    let compared = &world.eval(&["--against", "HEAD"]).exits(1).json["compared"];
    assert_eq!(compared["edited"], json!(["big", "folder", "link"]));
    assert_eq!(compared["differences"], json!(["The harness differs in .agents/rule.big."]));
}

#[test]
fn each_arm_has_its_own_flows_context_and_agents() {
    let world =
        World::with_flow("steps: [{ id: a, prompt: Go, context: [docs/guide.md] }]", "cat $PROMPT");
    world.cases(&[json!({"id": "a", "flow": "f", "must_include": ["be brief"]})]);
    world.repo.write("docs/guide.md", "be brief");
    world.repo.commit();
    world.repo.write("docs/guide.md", "be thorough");
    assert_eq!(world.eval(&["--against", "HEAD"]).exits(1).json["regressed"], json!(["a"]));

    world.repo.write("docs/guide.md", "be brief");
    world.configure("agent: { kind: command, run: echo other }");
    assert_eq!(world.eval(&["--against", "HEAD"]).exits(1).json["regressed"], json!(["a"]));
}

#[test]
fn both_arms_are_measured_by_todays_test_command() {
    let world = World::with_flow(
        "steps: [{ id: a, prompt: Go, attempts: 1, checks: [{ tests: true }] }]",
        "",
    );
    world.cases(&[json!({"id": "a", "flow": "f"})]);
    world.configure("test: 'false'");
    world.repo.commit();
    world.configure("test: 'true'");
    assert_eq!(world.eval(&["--against", "HEAD"]).exits(0).json["cases"][0]["before"]["passes"], 2);
}

#[test]
fn an_agent_that_is_missing_or_crashes_in_both_arms_is_no_pass() {
    let world = ruled(&["ant"]);
    world.agent("exit 127");
    assert_eq!(world.eval(&["--against", "HEAD"]).exits(3).cases("verdict"), json!(["error"]));
    world.agent("exit 1");
    assert!(world.eval(&["--against", "HEAD"]).exits(3).text("reason").contains("no trial passed"));
}
