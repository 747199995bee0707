use std::fs;

use serde_json::json;

use super::{each, fields, session};
use crate::world::{Ran, World, assert_has};

const COUNTS: &str =
    "turns fires labelled positives true_positives false_positives recall precision";

fn labelled() -> World {
    let world = World::with_transcripts();
    world.label_all();
    world
}

impl World {
    fn score(&self, more: &[&str]) -> Ran {
        self.ask(&[&["transcripts", "score", "--labels", "labels.jsonl"], more].concat())
    }
}

#[test]
fn a_pattern_is_measured_against_the_labels_and_beside_a_primer() {
    let world = labelled();
    world.configure("hooks: { primer: \"Read a file before you edit it.\" }");
    let score = world.score(&["--pattern", r"^No\b"]).exits(0).json;
    assert_eq!(fields(&score, COUNTS), json!([18, 4, 18, 6, 3, 1, 0.5, 0.75]));
    assert_eq!(each(&score["false_alarms"], "text"), json!(["No problem, commit it"]));
    assert_eq!(
        fields(&score["alternatives"]["primer"], "source tokens_per_turn tokens"),
        json!(["project", 8, 144])
    );

    world.repo.write("patterns.txt", "\u{feff}^no\\b\r\n\r\nguessed\r\n");
    let ran = world.say(&[
        "transcripts",
        "score",
        "--labels",
        "labels.jsonl",
        "--patterns",
        "patterns.txt",
        "-i",
    ]);
    let shown = ran.exits(0).stdout.replace(&*world.scratch.home().to_string_lossy(), "~");
    insta::assert_snapshot!(shown);
}

#[test]
fn a_minimum_passes_or_fails_and_what_cannot_be_judged_does_neither() {
    let world = labelled();
    world
        .score(&["--pattern", r"^No\b", "--min-recall", "0.5", "--min-precision", "0.75"])
        .exits(0);
    let ran = world
        .score(&["--pattern", r"^No\b", "--min-recall", "0.5", "--min-precision", "0.8"])
        .exits(1);
    assert_eq!(ran.text("reason"), "precision is 75.0%, below the minimum of 80.0%");
    world.score(&["--pattern", "never typed", "--min-recall", "0.1"]).exits(1);
    let ran = world.score(&["--pattern", "never typed", "--min-precision", "0.1"]).exits(3);
    assert_eq!(fields(&ran.json, "recall precision"), json!([0.0, null]));

    world.write_labels((0..4).map(|number| (number, 3, true)));
    let ran = world.score(&["--pattern", ".", "--min-recall", "0.1"]).exits(3);
    assert_has(ran.text("reason"), "labelled turns in 4 conversations");
    world.write_labels([(0, 2, true)]);
    assert_has(&world.score(&["--pattern", "."]).stderr, "no label in");
}

#[test]
fn the_transcripts_that_a_pattern_came_from_are_set_aside_with_their_resumptions() {
    let world = labelled();
    let origin = world.session_file(2).display().to_string();
    world.write_session(6, "2026-03-07", &["You guessed, I said"]);
    let resumed = [2, 6].map(|number| fs::read_to_string(world.session_file(number)).unwrap());
    fs::write(world.session_file(6), resumed.concat()).unwrap();

    for name in [origin, session(2)[..8].to_owned()] {
        let score = world.score(&["--pattern", "guessed", "--derived-from", &name]).exits(0).json;
        assert_eq!(fields(&score, "conversations turns fires positives"), json!([5, 15, 1, 5]));
        assert_eq!(score["set_aside"], json!({ "conversations": 2, "turns": 4, "fires": 2 }));
    }
    assert_has(
        &world.score(&["--pattern", "a", "--derived-from", "typo.jsonl"]).exits(2).stderr,
        "typo.jsonl",
    );
}

#[test]
fn fewer_than_five_conversations_with_human_turns_give_no_verdict_however_many_files() {
    let world = labelled();
    world.write_session(0, "2026-03-01", &["<command-name>/clear</command-name>"]);
    world.write_session(1, "2026-03-02", &["<task-notification></task-notification>"]);
    let ran = world.score(&["--pattern", "."]).exits(3);
    assert_eq!(ran.text("verdict"), "inconclusive");
    assert_has(ran.text("reason"), "human turns in 4 conversations");
}

#[test]
fn a_real_hook_gets_each_prompt_as_data_and_a_crash_is_no_miss() {
    let world = labelled();
    world.write_session(6, "2026-03-07", &["$(touch ran) `touch ran`"]);
    let hook = r#"case $(cat) in *'"prompt":"No'*) echo Slow down ;; *guessed*) exit 2 ;; esac"#;
    let score = world.score(&["--hook", hook, "--min-recall", "0.8"]).exits(0).json;
    assert_eq!(fields(&score, "turns fires true_positives false_positives"), json!([19, 7, 5, 2]));
    assert!(!world.repo.path().join("ran").exists());

    let ran = world.score(&["--hook", "if grep -q guessed; then exit 1; fi"]).exits(3);
    assert_eq!((&ran.json["hook"]["failed"], &ran.json["positives"]), (&json!(2), &json!(4)));
    let broken = world.score(&["--hook", "if then", "--min-recall", "0.9"]).exits(3);
    assert_has(&broken.stderr, "blocked every prompt");
}

#[test]
fn a_trigger_sees_a_secret_that_was_typed_and_the_examples_do_not_show_it() {
    let mut world = labelled();
    world.set("DEPLOY_TOKEN", "s3cr3t-value-91");
    world.write_session(0, "2026-03-01", &["Use s3cr3t-value-91"]);
    let score = world.score(&["--pattern", "cr3t"]).exits(0).json;
    assert_eq!(each(&score["false_alarms"], "text"), json!(["Use [redacted]"]));
    let crashed = world.score(&["--hook", "grep -o 'Use s[^\"]*' >&2 && exit 1; true"]).exits(3);
    assert_has(crashed.text("reason"), "Use [redacted]");
}

#[test]
fn a_bad_pattern_or_a_missing_file_of_labels_is_refused() {
    let world = World::with_transcripts();
    assert_has(&world.score(&["--pattern", "a"]).exits(2).stderr, "there is no file");
    world.label_all();
    assert_has(&world.score(&["--pattern", "(?<!a)b"]).exits(2).stderr, "--hook");
    world.score(&[]).exits(2);
}
