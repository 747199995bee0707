//! Going on from a trace that a crash, a rewind or redaction has left.

use std::collections::BTreeMap;

use serde_json::json;
use tackroom_agent::Agent;
use tackroom_core::{Activity, Schema, Source, Spanned, yaml};
use tackroom_model::{ModelSpec, Models};
use tackroom_testkit::{Provider, Reply};

use super::formats::assert_valid;
use super::{APIS, Desk, assert_refused, replied};

/// The agent of [`Desk::scripted`] in a new process, which has only the trace.
fn restarted(desk: &mut Desk, trace: &[Activity]) -> Agent {
    (desk.visit.trace, desk.visit.interrupted) = (trace.to_vec(), true);
    let specs: BTreeMap<String, Spanned<ModelSpec>> =
        yaml::parse(&Source::new("m.yaml", "m: {script: replies.yaml}")).unwrap();
    let models = Models::new(&specs, desk.scratch.path(), &|_| None).unwrap();
    models.continue_after(trace.iter().filter_map(Activity::spend));
    let spec = yaml::parse(&Source::new("a.yaml", "{kind: builtin, model: m}")).unwrap();
    Agent::new(&spec, &models).unwrap()
}

fn count(trace: &[Activity], wanted: fn(&Activity) -> bool) -> usize {
    trace.iter().filter(|activity| wanted(activity)).count()
}

#[tokio::test]
async fn a_crash_after_any_record_ends_in_the_same_files_and_answer() {
    let edit = |old: &str, new: &str| json!({"call": "edit_file", "with": {"path": "a", "old": old, "new": new}});
    let script = json!([
        {"say": "Two edits.", "calls": [edit("x", "x y"), edit("y", "z")]},
        {"say": "Done.", "output": {"ok": true}},
    ]);
    // The file after each number of calls. The one that a crash cuts short may have taken effect.
    let states = ["x", "x y", "x z", "x z", "x z"];
    let mut desk = Desk::new(&[("a", "x"), ("AGENTS.md", "Rules.")]);
    desk.visit.output = Schema::new(json!({"type": "object"})).ok();
    let agent = desk.scripted("", script);
    let undisturbed = desk.attempt(&agent).await;
    let whole = desk.visit.trace.clone();

    for stored in (0..=whole.len()).map(|end| &whole[..end]) {
        let answered = count(stored, |a| matches!(a, Activity::ToolResult(_)));
        let may_have_acted = count(stored, |a| matches!(a, Activity::Spent(_))) > 0;
        for state in &states[answered..=answered + usize::from(may_have_acted)] {
            desk.write("a", state);
            let agent = restarted(&mut desk, stored);
            assert_eq!(desk.attempt(&agent).await, undisturbed, "after {stored:?}");
            assert_eq!(desk.read("a"), "x z", "after {stored:?}");
            assert!(desk.results().iter().all(|result| result.ok), "{:?}", desk.results());
            assert_eq!(count(&desk.visit.trace, |a| matches!(a, Activity::Prompt { .. })), 1);
        }
    }
}

#[tokio::test]
async fn a_trace_cut_anywhere_gives_a_valid_request() {
    for api in APIS {
        let mut desk = Desk::new(&[("d/a", "text"), ("d/AGENTS.md", "Rules.")]);
        let read = ("read_file", json!({"path": "d/a"}));
        let first = Reply::calls([read.clone(), read]).saying("Reading.").reasoning("Hmm.");
        let provider = Provider::scripted([first, Reply::text("Done.")]);
        let agent = desk.served(api, &provider, "", "");
        replied(desk.attempt(&agent).await);
        let whole = desk.visit.trace.clone();

        let provider = Provider::answering(|_| Reply::text("Again."));
        let agent = desk.served(api, &provider, "", "");
        for end in 0..=whole.len() {
            desk.visit.trace = whole[..end].to_vec();
            assert_eq!(replied(desk.visit.attempt(&agent, Some("Go on.")).await).text, "Again.");
        }
        assert_valid(&provider);
        for text in provider.requests().iter().map(|request| request.text()) {
            for once in ["You are a coding agent", "Do the task.", "Go on."] {
                assert_eq!(text.matches(once).count(), 1, "{api}: {text}");
            }
        }
    }
}

#[tokio::test]
async fn a_command_that_may_have_run_is_not_run_again_but_those_after_it_are() {
    let mut desk = Desk::new(&[]);
    let log = |word: &str| json!({"call": "run_command", "with": {"command": format!("echo {word} >> log")}});
    let agent = desk.scripted("", json!([{"calls": [log("a"), log("b")]}, {"say": "Done."}]));
    desk.attempt(&agent).await;
    let whole = desk.visit.trace.clone();
    let first_result = whole.iter().position(|a| matches!(a, Activity::ToolResult(_))).unwrap();

    desk.write("log", "a\n");
    let agent = restarted(&mut desk, &whole[..first_result]);
    assert_eq!(replied(desk.attempt(&agent).await).text, "Done.");
    assert_eq!(desk.read("log"), "a\nb\n");
    assert_refused(&desk.results()[0], "it may have run");
}

#[tokio::test]
async fn redaction_neither_repeats_feedback_nor_sends_altered_reasoning() {
    let mut desk = Desk::new(&[]);
    let first = Reply::text("Done.").reasoning("I saw hunter2.");
    let provider = Provider::scripted([first, Reply::error(500), Reply::text("Mended.")]);
    let agent = desk.served("anthropic", &provider, "", "");
    let feedback = Some("It prints hunter2 to the log.");
    desk.attempt(&agent).await;
    desk.visit.attempt(&agent, feedback).await;

    let stored = serde_json::to_string(&desk.visit.trace).unwrap().replace("hunter2", "[redacted]");
    (desk.visit.trace, desk.visit.interrupted) = (serde_json::from_str(&stored).unwrap(), true);
    assert_eq!(replied(desk.visit.attempt(&agent, feedback).await).text, "Mended.");
    let [_, before, after] = &provider.requests()[..] else { panic!("three requests") };
    assert!(before.text().contains("I saw") && !after.text().contains("I saw"));
    assert_eq!(after.text().matches("It prints").count(), 1);
}

#[tokio::test]
async fn a_server_that_repeats_its_call_ids_still_gets_unique_ones_back() {
    let mut desk = Desk::new(&[]);
    let replies = || [Reply::call("read_file", json!({"path": "."})), Reply::text("Done.")];
    let providers = [Provider::scripted(replies()), Provider::scripted(replies())];
    for provider in &providers {
        let agent = desk.served("anthropic", provider, "", "");
        replied(desk.attempt(&agent).await);
    }
    assert_ne!(desk.results()[0].id, desk.results()[1].id);
    assert_valid(&providers[1]);
}
