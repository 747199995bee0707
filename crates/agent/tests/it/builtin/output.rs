//! Structured output, with tools and without.

use serde_json::json;
use tackroom_core::Schema;
use tackroom_testkit::{Provider, Reply};

use super::formats::assert_valid;
use super::{APIS, Desk, assert_refused, replied};

fn wanting_numbers() -> Desk {
    let mut desk = Desk::new(&[("AGENTS.md", "House rules.")]);
    desk.visit.output = Schema::new(json!({"type": "array", "items": {"type": "integer"}})).ok();
    desk
}

#[tokio::test]
async fn output_that_does_not_fit_goes_back_to_the_model() {
    for api in APIS {
        let mut desk = wanting_numbers();
        let finish = |value| Reply::call("finish", json!({"output": [value]}));
        let provider =
            Provider::scripted([finish(json!("one")), finish(json!(1)), finish(json!(2))]);
        let agent = desk.served(api, &provider, "", "");
        assert_eq!(replied(desk.attempt(&agent).await).output, Some(json!([1])));
        assert_refused(&desk.results()[0], r#"at /0: "one" is not of type "integer""#);
        assert_eq!(replied(desk.visit.attempt(&agent, Some("No.")).await).output, Some(json!([2])));
        assert_valid(&provider);
    }
}

#[tokio::test]
async fn three_misfits_or_prose_give_no_output() {
    let mut desk = wanting_numbers();
    let script = json!([{"output": "a"}, {"output": "b"}, {"output": "c"}, {"say": "It is [1]."}]);
    let agent = desk.scripted("", script);
    let reply = replied(desk.attempt(&agent).await);
    assert!(reply.output.is_none() && reply.failure.unwrap().starts_with("3 outputs were refused"));
    let reply = replied(desk.visit.attempt(&agent, Some("Again.")).await);
    assert_eq!((&*reply.text, reply.output, reply.failure), ("It is [1].", None, None));
}

#[tokio::test]
async fn without_tools_it_makes_one_call_that_describes_the_format_and_holds_no_rules() {
    for api in APIS {
        let mut desk = wanting_numbers();
        let provider = Provider::scripted([Reply::text(r#"{"output": [1, 2]}"#)]);
        let agent = desk.served(api, &provider, "tools: []", "");
        assert_eq!(replied(desk.attempt(&agent).await).output, Some(json!([1, 2])));
        let [request] = &provider.requests()[..] else { panic!("more than one call") };
        assert!(request.tools().is_empty() && !request.text().contains("House rules."));
        assert!(request.text().contains(r#""items":{"type":"integer"}"#), "{api}");
        assert!(request.body.to_string().contains(r#""type":"json_schema""#), "{api}");
        assert_valid(&provider);
    }
}

#[tokio::test]
async fn without_tools_a_cut_off_reply_or_a_call_is_a_failure_and_not_a_second_call() {
    for reply in [
        Reply::text(r#"{"output": [1"#).cut_off(),
        Reply::call("run_command", json!({"command": "touch a"})),
    ] {
        let mut desk = wanting_numbers();
        let provider = Provider::scripted([reply]);
        let agent = desk.served("openai-chat", &provider, "tools: []", "");
        let reply = replied(desk.attempt(&agent).await);
        assert!(reply.failure.is_some() && reply.output.is_none() && !desk.root.join("a").exists());
        assert_eq!(provider.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_scripts_output_serves_an_agent_with_tools_or_without() {
    for tools in ["", "tools: []"] {
        let mut desk = wanting_numbers();
        let agent = desk.scripted(tools, json!([{"output": [7]}]));
        assert_eq!(replied(desk.attempt(&agent).await).output, Some(json!([7])));
    }
}
