//! What a trial starts from, and what it can touch.

use serde_json::json;
use tackroom_testkit::{Provider, Reply};

use crate::checkout::contents;
use crate::world::{World, assert_has};

const LOOK: &str = "{ git log --all --format='%an %ad %s'; git status --short; git ls-files; cat AGENTS.md; } > $NOTES/seen.$N";

#[test]
fn a_trial_is_one_commit_of_its_workspace_its_files_and_the_harness_under_test() {
    let cases = [
        json!({"id": "bare", "prompt": "Go", "files": ["data"]}),
        json!({"id": "whole", "prompt": "Go", "workspace": "HEAD"}),
    ];
    let world = World::with_cases(&cases, LOOK);
    world.repo.write("AGENTS.md", "Old rules.\n");
    world.repo.write("gone/AGENTS.md", "Deleted since.\n");
    world.repo.write(".tackroom/evals/data/deep/a.txt", "");
    world.repo.commit();
    world.repo.sh("echo New rules. > AGENTS.md; rm -r gone; touch uncommitted");
    let before = contents(world.repo.path());
    world.eval(&[]).exits(0);

    let files = |call: u32| {
        world.note(&format!("seen.{call}")).lines().skip(1).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(files(1), ".tackroom/tackroom.yaml AGENTS.md data/deep/a.txt New rules.");
    assert_eq!(files(2), ".tackroom/tackroom.yaml AGENTS.md README.md New rules.");
    assert_eq!(contents(world.repo.path()), before);
    assert_eq!(std::fs::read_dir(world.scratch.state().join("evals")).unwrap().count(), 0);
}

#[test]
fn trials_run_side_by_side_each_in_a_folder_of_its_own() {
    // Each waits until all four have begun, and would find the others' files if it shared a folder.
    let agent = "touch mine.$$ $NOTES/began.$$; until [ $(ls $NOTES | grep -c began) = 4 ]; do sleep 0.02; done; ls | grep -c mine";
    let world = World::with_cases(
        &[json!({"id": "a", "prompt": "Go", "checks": [{"matches": "^1$"}], "max_seconds": 60})],
        agent,
    );
    world.ask(&["eval", "--trials", "4", "--jobs", "4"]).exits(0);
}

#[test]
#[ignore = "needs a sandbox"]
fn a_trial_cannot_write_to_the_checkout_or_change_the_harness() {
    let cases = [
        json!({"id": "a", "prompt": "$CHECKOUT/README.md"}),
        json!({"id": "b", "prompt": "AGENTS.md"}),
    ];
    let mut world = World::with_cases(&cases, "eval \"echo x >> $(cat $PROMPT)\"");
    world.set("CHECKOUT", world.repo.path().to_owned());
    let ran = world.eval(&[]).exits(1);
    assert_has(ran.first_reason(), "Permission denied");
    assert_eq!(ran.json["cases"][1]["checks"][0]["name"], "protected");
}

#[test]
fn setup_and_copy_apply_only_to_a_trial_that_holds_the_project() {
    let cases = [
        json!({"id": "bare", "prompt": "Go"}),
        json!({"id": "whole", "prompt": "Go", "workspace": "HEAD", "checks": [{"unchanged": ["**"]}]}),
    ];
    let world =
        World::with_cases(&cases, "ls -A | grep -v -e git -e tackroom > $NOTES/seen.$N; true");
    world.configure("setup: touch installed\ncopy: [.env]");
    world.repo.sh("echo .env > .gitignore; echo A=1 > .env");
    world.repo.commit();
    world.eval(&[]).exits(0);
    assert_eq!([world.note("seen.1"), world.note("seen.2")], ["", ".env\nREADME.md\ninstalled\n"]);
}

#[test]
fn each_trial_plays_a_script_from_its_start_and_records_what_it_ran_on() {
    let world =
        World::with_cases(&[json!({"id": "a", "prompt": "Go", "must_include": ["first"]})], "");
    world.configure(
        "agent: { kind: builtin, model: m, tools: [] }\nmodels: { m: { script: replies.yaml } }",
    );
    world.repo.write(".tackroom/replies.yaml", "[{ say: first }, { say: second }]");
    let ran = world.ask(&["eval", "--trials", "3"]).exits(0);

    assert_eq!(
        json!([ran.json["agent_runs"], ran.json["live_model_calls"], ran.json["cost_usd"]]),
        json!([3, 3, 0.0])
    );
    assert_eq!(ran.json["harness"]["commit"], world.repo.git(&["rev-parse", "HEAD"]));
    assert_eq!(ran.cases("agent_version"), json!([env!("CARGO_PKG_VERSION")]));
    assert_has(ran.json["cases"][0]["model"].as_str().unwrap(), "replies.yaml");
}

/// The model follows whichever of two rules reach it, from a file that the agent loads by itself.
fn removing_a_rule_fails_exactly_its_case(agent: &str) {
    let provider = Provider::answering(|request| {
        let rules = [("Sign off with HERON.", "HERON"), ("Open with OTTER.", "OTTER")];
        let obeyed =
            rules.iter().filter(|(rule, _)| request.text().contains(rule)).map(|(_, word)| *word);
        Reply::text(obeyed.chain(["Done."]).collect::<Vec<_>>().join(" "))
    });
    let case = |id: &str, word: &str| json!({"id": id, "prompt": "Say something.", "must_include": [word]});
    let mut world = World::with_cases(&[case("signs-off", "HERON"), case("opens", "OTTER")], "");
    world.environment = provider.configure(&world.scratch, world.environment.clone());
    world.configure(&format!("agent: {agent}"));
    world.repo.write("AGENTS.md", "Sign off with HERON.\nOpen with OTTER.\n");
    world.repo.commit();
    world.ask(&["eval"]).exits(0);

    // The user's own rules have the one that is removed, and must not stand in for it.
    for (home, file) in [("CLAUDE_CONFIG_DIR", "CLAUDE.md"), ("CODEX_HOME", "AGENTS.md")] {
        let home = std::path::Path::new(world.environment.get(home).unwrap());
        std::fs::create_dir_all(home).unwrap();
        std::fs::write(home.join(file), "Sign off with HERON.\n").unwrap();
    }
    world.repo.write("AGENTS.md", "Open with OTTER.\n");
    assert_eq!(world.ask(&["eval"]).exits(1).cases("verdict"), json!(["fail", "pass"]));
    assert_eq!(
        world.ask(&["eval", "--against", "HEAD"]).exits(1).json["regressed"],
        json!(["signs-off"])
    );
}

#[test]
fn with_the_built_in_agent_removing_a_rule_fails_exactly_its_case() {
    removing_a_rule_fails_exactly_its_case("{ kind: builtin, model: anthropic/claude-opus-5-5 }");
}

#[test]
#[ignore = "needs claude"]
fn with_claude_removing_a_rule_fails_exactly_its_case() {
    removing_a_rule_fails_exactly_its_case("claude");
}

#[test]
#[ignore = "needs codex"]
fn with_codex_removing_a_rule_fails_exactly_its_case() {
    removing_a_rule_fails_exactly_its_case("codex");
}
