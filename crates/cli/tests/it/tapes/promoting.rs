//! `run --record`, and its tape in the case that `promote` makes.

use serde_json::json;
use tackroom_testkit::{Provider, Reply};

use super::{in_turn, project};
use crate::world::assert_has;

const FLOW: &str = "steps:
  - { id: write, prompt: '{{ ctx.work.body }}', checks: [{ run: 'test -f work' }] }
  - { id: review, access: read, prompt: 'Review {{ ctx.base }}..{{ steps.write.commits[0] }}' }
";

fn a_recorded_run_replays_as_a_case(agent: &str) {
    let write = in_turn([
        Reply::shell("cat README.md; echo $PWD > /dev/null; touch work"),
        Reply::text("Done."),
    ]);
    let review = in_turn([Reply::shell("git diff --stat HEAD^"), Reply::text("Good.")]);
    let provider =
        Provider::answering(
            move |it| if it.text().contains("Write it") { write(it) } else { review(it) },
        );
    let world = project(&provider, agent, &[(".tackroom/flows/f.yaml", FLOW)], &[]);
    for personal in [".claude/CLAUDE.md", ".codex/AGENTS.md"] {
        let file = world.scratch.home().join(personal);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "A personal rule.\n").unwrap();
    }
    let ran = world.ask(&["run", "f", "Write it", "--record"]).done();
    assert_has(&ran.stderr, "the run is recorded");
    assert!(provider.requests().iter().all(|request| !request.text().contains("A personal rule")));
    drop(provider);

    for (id, step) in [("whole", &[][..]), ("part", &["--step", "review"])] {
        let promoted =
            world.ask(&[&["eval", "promote", ran.text("run"), "--id", id], step].concat()).exits(0);
        assert_eq!(promoted.text("tape"), format!(".tackroom/evals/{id}.tapes/{id}.jsonl"));
        assert!(!promoted.stderr.contains("does not fit"), "{}", promoted.stderr);
    }
    let replayed = world.elsewhere().eval(&["--replay"]);
    assert_eq!(replayed.cases("verdict"), json!(["pass", "pass"]), "{}", replayed.cases("reason"));
    assert_eq!(replayed.json["tapes"]["model_calls_saved"], 6);
}

#[test]
fn of_the_built_in_agent() {
    a_recorded_run_replays_as_a_case("own");
}

#[test]
#[ignore = "needs claude"]
fn of_claude() {
    a_recorded_run_replays_as_a_case("claude");
}

#[test]
#[ignore = "needs codex"]
fn of_codex() {
    a_recorded_run_replays_as_a_case("plain");
}

#[test]
fn promote_says_when_the_run_saw_what_no_trial_has() {
    let provider =
        Provider::answering(in_turn([Reply::shell("git log; touch work"), Reply::text("Done.")]));
    let world = project(&provider, "own", &[(".tackroom/flows/f.yaml", FLOW)], &[]);
    world.ask(&["run", "f", "Write it", "--record"]).done();
    let said = world.ask(&["eval", "promote", "last"]).exits(0).stderr;
    assert_has(&said, "the run's tape does not fit the case: the output of `git log; touch work`");
}
