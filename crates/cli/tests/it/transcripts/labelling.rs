use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};
use tackroom_testkit::{Provider, Received, Reply};

use super::{CONVERSATIONS, each, fields};
use crate::world::{Ran, World, assert_has};

impl World {
    fn label_by_keys(&self, keys: &str, more: &[&str]) -> Ran {
        let mut command = self.command(&["transcripts", "label", "--json"]);
        let mut child = command.args(more).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(keys.as_bytes()).unwrap();
        Ran::from(child.wait_with_output().unwrap()).exits(0)
    }

    fn label_with(&self, provider: &Provider) {
        let price = "price: { input: 1000, output: 1000 }";
        let url = provider.url();
        self.configure(&format!("model: m\nmodels:\n  m: {{ api: openai-chat, base_url: \"{url}/v1\", name: small, {price} }}"));
    }
}

/// Stands for a model that knows the redirects by heart.
fn classifier(request: &Received) -> Reply {
    let answer = CONVERSATIONS.iter().any(|[_, redirect, _]| request.text().contains(redirect));
    Reply::output(json!({ "reason": "It is known.", "answer": answer }))
}

#[test]
fn a_cut_off_last_label_is_skipped_with_a_warning_and_asked_for_again() {
    let world = World::with_transcripts();
    world.label_by_keys("y\ny\n", &[]);
    let file = world.scratch.state().join("transcripts/labels.jsonl");
    let whole = fs::read_to_string(&file).unwrap();
    fs::write(&file, &whole[..whole.len() - 30]).unwrap();

    let listed = world.ask(&["transcripts", "list"]).exits(0);
    assert_has(&listed.stderr, "cut off");
    let redirects = each(&listed.json, "redirects");
    assert_eq!(redirects.as_array().unwrap().iter().filter_map(Value::as_u64).sum::<u64>(), 1);
    assert_eq!(world.label_by_keys("y\n", &[]).json["labelled"], 2);
    assert_eq!(world.label_by_keys("", &[]).json["labelled"], 2);
}

#[test]
fn a_person_labels_from_the_keyboard_and_goes_on_where_they_stopped() {
    let world = World::with_transcripts();
    let counts = |ran: Ran| fields(&ran.json, "labelled positives by_person");
    assert_eq!(counts(world.label_by_keys("y\nmaybe\ns\ny\nb\nn\nq\ny\n", &[])), json!([2, 1, 2]));
    let ran = world.label_by_keys(&"n\n".repeat(16), &[]);
    assert_has(&ran.stderr, "Is this a redirect");
    assert_has(&ran.stderr, "16/16");
    assert_has(&ran.stderr, "│ Answer 1\n  No, keep the old API");
    assert_eq!(counts(ran), json!([18, 1, 18]));
    assert_eq!(
        counts(world.label_by_keys("y\n", &["--question", "Is it rude?"])),
        json!([1, 1, 1])
    );

    let stored =
        fs::read_to_string(world.scratch.state().join("transcripts/labels.jsonl")).unwrap();
    assert!(!stored.contains("cart"), "{stored}");
    let ran = world.ask(&["transcripts", "score", "--pattern", "."]).exits(0);
    assert_eq!(fields(&ran.json, "labelled positives"), json!([18, 1]));
}

#[test]
fn a_model_labels_each_turn_once_and_a_person_can_overrule_it() {
    let (world, provider) = (World::with_transcripts(), Provider::answering(classifier));
    world.label_with(&provider);
    let label = |more: &[&str]| {
        world.ask(&[&["transcripts", "label", "--by", "model"], more].concat()).exits(0).json
    };

    assert_eq!(fields(&label(&["--limit", "4"]), "added labelled"), json!([4, 4]));
    assert_eq!(fields(&label(&[]), "added positives by_model by_person"), json!([14, 6, 18, 0]));
    assert_eq!(label(&[])["added"], 0);
    let reviewed = world.label_by_keys("y\ny\n", &["--review"]).json;
    assert_eq!(fields(&reviewed, "by_model by_person"), json!([16, 2]));

    let classifier = |more: &[&str]| {
        let ran = world.ask(&[&["transcripts", "score", "--pattern", "^No"], more].concat());
        ran.exits(0).json["alternatives"]["classifier"].clone()
    };
    assert_eq!(fields(&classifier(&[]), "model calls"), json!(["small", 18]));
    assert_eq!(provider.requests().len(), 18);
    assert_eq!(classifier(&["--time-model", "2"])["calls"], 2);
    assert_eq!(provider.requests().len(), 20);
}

#[test]
fn a_turn_that_the_model_cannot_answer_about_stays_unlabelled() {
    let world = World::with_transcripts();
    let provider = Provider::answering(|request| match request.text().contains("Push it") {
        true => Reply::output(json!({ "reason": "Hard to say.", "answer": "perhaps" })),
        false => classifier(request),
    });
    world.label_with(&provider);
    let ran = world.ask(&["transcripts", "label", "--by", "model"]).exits(3);
    assert_eq!(fields(&ran.json, "labelled failed"), json!([17, 1]));
}

#[test]
fn a_bad_key_or_a_cost_cap_stops_the_calls() {
    let world = World::with_transcripts();
    let refusing = Provider::answering(|_| Reply::error(401));
    world.label_with(&refusing);
    let ran = world.ask(&["transcripts", "label", "--by", "model", "--jobs", "1"]).exits(3);
    assert_eq!((&ran.json["labelled"], refusing.requests().len()), (&json!(0), 3));

    let provider = Provider::answering(classifier);
    world.label_with(&provider);
    let ran = world.ask(&[
        "transcripts",
        "label",
        "--by",
        "model",
        "--jobs",
        "1",
        "--max-cost",
        "0.0001",
    ]);
    assert_eq!(
        fields(&ran.exits(3).json, "labelled reason"),
        json!([1, "it reached its cost cap"])
    );
}

#[test]
fn families_are_counted_from_the_models_placings_and_then_show_in_a_score() {
    let world = World::with_transcripts();
    world.label_all();
    let notes = world.session_file(0).with_file_name("memory");
    fs::create_dir(&notes).unwrap();
    fs::write(notes.join("feedback_read_first.md"), "Read a file before editing it.").unwrap();
    let family = |name: &str| json!({ "name": name, "description": "It does that." });
    let placed = [
        "does too much",
        "does too much",
        "guesses",
        "does too much",
        "other",
        "guesses",
        "guesses",
    ];
    let placed: Value =
        placed.iter().zip(1..).map(|(name, at)| (format!("item_{at}"), *name)).collect();
    let named = json!({ "families": [family("guesses"), family("does too much")] });
    let provider = Provider::scripted([named, placed].map(Reply::output));
    world.label_with(&provider);

    let sort = ["transcripts", "families", "--labels", "labels.jsonl"];
    let families = world.ask(&sort).exits(0).json["families"].clone();
    assert_eq!(each(&families, "name"), json!(["guesses", "does too much", "other"]));
    assert_eq!(
        (each(&families, "count"), each(&families, "conversations")),
        (json!([3, 3, 1]), json!([2, 3, 1]))
    );
    let asked = provider.requests()[1].text();
    assert!(asked.contains("Read a file before") && !asked.contains("Ship it"), "{asked}");

    // The script has run out, and a failure leaves the earlier families as they were.
    world.ask(&sort).exits(3);
    let score = world
        .ask(&["transcripts", "score", "--labels", "labels.jsonl", "--pattern", "^No"])
        .exits(0)
        .json;
    assert_eq!(
        (each(&score["families"], "caught"), each(&score["families"], "positives")),
        (json!([0, 3, 0]), json!([2, 3, 1]))
    );
    let ran = world.say(&[&sort[..], &["--families", "README.md"]].concat()).exits(2);
    assert_has(&ran.stderr, "holds something other than families");
}
