//! Attempts that follow one another, and what they spend.

use tackroom_agent::Outcome;
use tackroom_core::{Activity, Cost};
use tackroom_testkit::Reply;

use super::rig::{Rig, running, tokens, unavailable};

/// A scripted reply then costs $0.002.
const PRICE: &str = "price: { input: 1, output: 10 }";

with_both!(
    a_retry_continues_the_conversation_and_counts_nothing_twice,
    an_outage_in_the_middle_keeps_the_conversation,
    a_stopped_attempt_reports_its_cost_and_can_be_continued,
    a_killed_attempt_can_be_continued,
    a_lost_conversation_starts_anew_with_the_whole_task,
    a_long_result_is_recorded_as_the_model_saw_it,
    the_projects_rules_reach_the_model,
);

async fn a_retry_continues_the_conversation_and_counts_nothing_twice(kind: &str) {
    let replies =
        [Reply::shell("echo 'a b' > new.txt"), Reply::text("First"), Reply::text("Second")];
    let mut rig = Rig::new(&format!("{kind}, {PRICE}"), replies);
    assert_eq!(rig.answer(None).await.text, "First");
    assert_eq!(rig.answer(Some("The tests fail")).await.text, "Second");

    assert_eq!(std::fs::read_to_string(rig.repo.path().join("new.txt")).unwrap(), "a b\n");
    assert_eq!(rig.actions(), [running("echo 'a b' > new.txt")]);
    assert!(rig.results().iter().all(|result| result.ok), "{:?}", rig.results());
    assert_eq!(rig.prompts(), ["Do the task", "The tests fail"]);
    assert!(["Do the task", "First", "The tests fail"].iter().all(|it| rig.asked().contains(it)));
    assert_eq!(rig.sessions()[0], rig.sessions()[1]);
    assert_eq!(rig.spent(), (3, tokens(3000, 300), Cost::Known(0.006)));
    let Activity::Session { version, model, .. } = &rig.visit.trace[0] else { panic!() };
    assert!(
        rig.agent.probe(rig.visit.shell.host()).await.unwrap().contains(version.as_ref().unwrap())
    );
    assert_eq!(model.as_deref(), rig.provider.requests()[0].body["model"].as_str());
    assert_eq!(std::fs::read_dir(&rig.visit.private).unwrap().count(), 1, "only the seal stays");
}

async fn an_outage_in_the_middle_keeps_the_conversation(kind: &str) {
    let replies =
        [Reply::shell("echo marker"), Reply::error(429).retry_after(40), Reply::text("Done")];
    let mut rig = Rig::new(&format!("{kind}, {PRICE}"), replies);
    unavailable(rig.attempt(None).await);
    rig.visit.interrupted = true;
    assert_eq!(rig.answer(None).await.text, "Done");
    assert!(rig.asked().contains("echo marker"));
    assert_eq!(rig.spent(), (2, tokens(2000, 200), Cost::Known(0.004)));
}

async fn a_stopped_attempt_reports_its_cost_and_can_be_continued(kind: &str) {
    let replies = [Reply::shell("echo marker"), Reply::stall(), Reply::text("Done")];
    let mut rig = Rig::new(&format!("{kind}, {PRICE}"), replies);
    assert_eq!(rig.cut_short(2, true).await, Some(Outcome::Stopped));
    assert!(rig.spent().2.usd() >= Some(0.002), "{:?}", rig.spent());
    rig.answer(None).await;
    assert!(rig.asked().contains("echo marker"));
}

async fn a_killed_attempt_can_be_continued(kind: &str) {
    let replies = [Reply::shell("echo marker"), Reply::shell("sleep 600"), Reply::text("Done")];
    let mut rig = Rig::new(&format!("{kind}, {PRICE}"), replies);
    assert_eq!(rig.cut_short(2, false).await, None);
    assert_eq!(rig.spent().2, Cost::Known(0.004), "spend is reported as it happens");
    rig.answer(None).await;
    assert!(rig.asked().contains("echo marker"));
    assert_eq!(rig.spent(), (3, tokens(3000, 300), Cost::Known(0.006)));
}

async fn a_lost_conversation_starts_anew_with_the_whole_task(kind: &str) {
    let mut rig = Rig::new(kind, [Reply::text("An early answer"), Reply::text("Second")]);
    rig.answer(None).await;
    for saved in [".claude/projects", ".codex/sessions"] {
        std::fs::remove_dir_all(rig.scratch.home().join(saved)).ok();
    }
    assert_eq!(rig.answer(Some("The tests fail")).await.text, "Second");
    assert_eq!(rig.prompts(), ["Do the task", "Do the task\n\nThe tests fail"]);
    assert!(rig.asked().contains("Do the task") && !rig.asked().contains("An early answer"));
}

async fn a_long_result_is_recorded_as_the_model_saw_it(kind: &str) {
    let replies =
        [Reply::shell("cat notes.txt"), Reply::shell("cat long.txt"), Reply::text("Read")];
    let mut rig = Rig::new(kind, replies);
    let lines: Vec<_> =
        (0..5000).map(|n| format!("line {n} of a file that is too long;")).collect();
    rig.repo.write("long.txt", &lines.join("\n"));
    rig.answer(None).await;

    let (shown, asked) = (rig.shown(), rig.asked());
    assert!(shown.lines().any(|line| line == "the content of notes"), "{shown}");
    let recorded: Vec<_> = lines.iter().filter(|line| shown.contains(*line)).collect();
    assert!((1..lines.len()).contains(&recorded.len()));
    assert_eq!(recorded, Vec::from_iter(lines.iter().filter(|line| asked.contains(*line))));
}

async fn the_projects_rules_reach_the_model(kind: &str) {
    let mut rig = Rig::new(kind, [Reply::text("Done")]);
    rig.repo.write("AGENTS.md", "A rule of this project");
    rig.answer(None).await;
    assert!(rig.asked().contains("A rule of this project"));
}
