//! `init --agent-rules`: the skill, and its review with a scripted model.

use serde_json::{Value, json};

use super::play::{checks, play, say, shell};
use crate::world::{World, assert_has};

const SKILL: &str = ".agents/skills/building-agents/SKILL.md";

fn world() -> World {
    let world = World::new(&[("tests/test_a.py", "def test_a(): assert 1\n")]);
    world.ask(&["init", "--test", "true", "--agent-rules"]).exits(0);
    world
}

/// The skill's own headings, so that the review cannot drift from it.
fn rules(world: &World) -> Vec<String> {
    let skill = world.repo.read(SKILL);
    skill.lines().filter_map(|line| Some(line.strip_prefix("## ")?.to_owned())).collect()
}

fn review(rules: &[String], files: &[&str], first: &str) -> Value {
    let verdicts = [first].into_iter().chain(std::iter::repeat("kept"));
    let entry =
        |(rule, verdict)| json!({ "rule": rule, "evidence": "route:1", "verdict": verdict });
    let rules = Vec::from_iter(rules.iter().zip(verdicts).map(entry));
    json!({ "output": { "files": files, "rules": rules } })
}

#[test]
fn it_is_only_offered_and_every_agent_then_reads_the_same_skill() {
    let plain = World::new(&[("README.md", "An agent.\n")]);
    assert_has(&plain.say(&["init", "--test", "true"]).stdout, "init --agent-rules");
    assert!(!plain.repo.path().join(".agents").exists());

    let world = world();
    world.repo.write(SKILL, "Edited.");
    assert_eq!(world.ask(&["init", "--agent-rules"]).json["written"], json!([]));
    assert_eq!(world.repo.read(".claude/skills/building-agents/SKILL.md"), "Edited.");
}

#[test]
fn a_broken_rule_goes_back_to_be_fixed() {
    let world = world();
    let round = |verdict| {
        [shell("echo x >> route"), say("Done."), review(&rules(&world), &["route"], verdict)]
    };
    let ran = play(&world, "agent-task", [round("broken"), round("kept")].concat()).done();
    assert_eq!(ran.steps("id"), json!(["implement", "review", "fix", "review"]));
    let trace = world.say(&["runs", "show", "last", "--trace"]).stdout;
    assert_has(&trace, "- no_patterns_for_meaning: route:1");
    assert_eq!(rules(&world).len(), 6);
}

#[test]
fn a_review_that_skips_a_rule_or_a_file_does_not_count() {
    let world = world();
    let partial = review(&rules(&world)[1..], &["route"], "kept");
    let work = [shell("touch route policy"), say("Done.")];
    let ran = play(&world, "agent-task", work.into_iter().chain(std::iter::repeat_n(partial, 3)));
    assert_eq!(checks(&ran.blocked("review"), "fail"), ["every_file", "every_rule"]);
}
