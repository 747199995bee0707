//! Whole conversations through each of the three APIs.

use std::time::Duration;

use serde_json::json;
use tackroom_agent::Outcome;
use tackroom_core::{Action, Activity};
use tackroom_testkit::{Provider, Reply};

use super::formats::assert_valid;
use super::{APIS, Desk, assert_refused, replied};

#[tokio::test]
async fn a_failing_test_is_fixed_and_feedback_continues_the_conversation() {
    for api in APIS {
        let mut desk = Desk::new(&[
            ("src/add.sh", "echo $(($1 - $2))\n"),
            ("src/AGENTS.md", "Keep it short."),
            ("test.sh", "test \"$(sh src/add.sh 2 3)\" = 5"),
        ]);
        desk.visit.test = Some("sh test.sh".to_owned());
        let provider = Provider::scripted([
            Reply::call("run_tests", json!({})).reasoning("See it fail first."),
            Reply::calls([
                ("read_file", json!({"path": "./src/add.sh"})),
                ("search_files", json!({"pattern": "add"})),
            ])
            .saying("Looking."),
            Reply::call("edit_file", json!({"path": "src/add.sh", "old": " - ", "new": " + "})),
            Reply::call("run_tests", json!({})),
            Reply::text("Fixed."),
            Reply::text("The sign was wrong."),
        ]);
        let agent = desk.served(api, &provider, "", "");

        assert_eq!(replied(desk.attempt(&agent).await).text, "Fixed.");
        assert_eq!(desk.read("src/add.sh"), "echo $(($1 + $2))\n");
        let passed = Vec::from_iter(desk.results().iter().map(|result| result.ok));
        assert_eq!((passed, desk.visit.snapshots), (vec![false, true, true, true, true], 3));
        let read = Some(Action::ReadFile { path: "src/add.sh".to_owned() });
        assert!(
            desk.visit.trace.iter().any(|a| matches!(a, Activity::ToolCall(c) if c.action == read))
        );

        assert_eq!(
            replied(desk.visit.attempt(&agent, Some("Say why.")).await).text,
            "The sign was wrong."
        );
        assert_valid(&provider);
        let last = provider.requests().pop().unwrap();
        for once in ["Do the task.", "Keep it short.", "1\techo $(($1 - $2))", "Fixed.", "Say why."]
        {
            assert_eq!(last.text().matches(once).count(), 1, "{api}: {once}");
        }
        let thought = if api == "openai-chat" { "See it fail first." } else { "sealed" };
        assert!(last.text().contains(thought), "{api}");
        let markers = last.body.to_string().matches("cache_control").count();
        assert_eq!(markers, if api == "anthropic" { 3 } else { 0 });
    }
}

#[tokio::test]
async fn malformed_cut_off_and_empty_replies_leave_a_valid_conversation() {
    for api in APIS {
        let mut desk = Desk::new(&[]);
        let provider = Provider::scripted([
            Reply::raw_call("write_file", r#"{"path": "a", "content": "hal"#).cut_off(),
            Reply::call("repo.open file", json!({})),
            Reply::call("read_file", json!({"file": "a"})),
            Reply::text("First I will").cut_off(),
            Reply::text(""),
            Reply::text("Done."),
        ]);
        let agent = desk.served(api, &provider, "", "");

        assert_eq!(replied(desk.attempt(&agent).await), tackroom_core::Reply::default());
        assert_eq!(replied(desk.visit.attempt(&agent, Some("Well?")).await).text, "Done.");
        let expected = ["in smaller pieces", "Use one of: read_file", "unknown field `file`"];
        assert_eq!(desk.results().len(), expected.len());
        for (result, why) in desk.results().iter().zip(expected) {
            assert_refused(result, why);
            assert!(result.malformed);
        }
        assert!(!desk.root.join("a").exists());
        assert!(provider.requests()[4].text().contains("cut off at the length limit"));
        assert_valid(&provider);
    }
}

#[tokio::test]
async fn an_outage_is_handed_to_the_engine_and_the_same_request_follows_it() {
    for api in APIS {
        let mut desk = Desk::new(&[]);
        let provider = Provider::scripted([
            Reply::shell("echo once >> log"),
            Reply::error(429).retry_after(30),
            Reply::text("Done."),
            Reply::error(401),
        ]);
        let agent = desk.served(api, &provider, "", "");

        let Outcome::Unavailable { retry_after, .. } = desk.attempt(&agent).await else { panic!() };
        assert_eq!(retry_after, Some(Duration::from_secs(30)));
        desk.visit.interrupted = true;
        assert_eq!(replied(desk.attempt(&agent).await).text, "Done.");
        assert_eq!(provider.requests()[1].body, provider.requests()[2].body);
        assert_eq!(desk.read("log"), "once\n");
        assert!(matches!(desk.visit.attempt(&agent, Some("More.")).await, Outcome::Broken { .. }));
    }
}

#[tokio::test]
async fn a_stop_ends_a_stalled_stream() {
    let mut desk = Desk::new(&[]);
    let stop = desk.visit.stop.clone();
    let provider = Provider::answering(move |_| {
        stop.cancel();
        Reply::stall()
    });
    let agent = desk.served("anthropic", &provider, "", "");
    assert_eq!(desk.attempt(&agent).await, Outcome::Stopped);
}
