//! One call through each API.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tackroom_core::{Cost, Schema, Usage};
use tackroom_model::{Ending, Failure, Format, Message, Model, Question};
use tackroom_testkit::{Provider, Reply};

use crate::{greet, load, named};

const APIS: [&str; 3] = ["anthropic", "openai-responses", "openai-chat"];

fn model(api: &str, url: &str, more: &str) -> Model {
    let spec = format!("m: {{api: {api}, base_url: '{url}', {more}}}");
    load(Path::new("."), &spec, &[]).unwrap().get(&named("m")).unwrap()
}

async fn failure(api: &str, reply: Reply) -> Failure {
    let provider = Provider::scripted([reply]);
    let failure = greet(&model(api, &provider.url(), "name: n")).await.unwrap_err();
    assert_eq!(provider.requests().len(), 1, "{api} was asked again");
    failure
}

#[tokio::test]
async fn an_answer_has_its_text_calls_usage_and_cost() {
    let usage = Usage { input: 1000, output: 100, cache_read: 4000, cache_write: 0 };
    let calls = [("one", json!({"é": [1]})), ("two", json!({}))];
    for api in APIS {
        let provider =
            Provider::scripted([Reply::calls(calls.clone()).saying("Both.").usage(usage)]);
        let price = "name: n, price: {input: 2, output: 10, cache_read: 0.5}";
        let answer = greet(&model(api, &provider.url(), price)).await.unwrap();
        let made = answer.said.calls.iter().map(|call| (call.name.as_str(), call.input.clone()));
        assert_eq!(made.collect::<Vec<_>>(), calls, "{api}");
        assert_eq!((&*answer.said.text, answer.ending), ("Both.", Ending::Complete), "{api}");
        assert_eq!((answer.spend.usage, answer.spend.cost), (usage, Cost::Known(0.005)), "{api}");
        assert!(answer.spend.latency_ms.is_some());
        assert_eq!(provider.requests()[0].body["stream"], true);
    }
}

#[tokio::test]
async fn unreported_usage_is_an_unknown_cost_unless_the_model_is_free() {
    let provider = Provider::answering(|_| Reply::text("Hi").usage(Usage::default()));
    for (rate, cost) in [(1, Cost::Unknown), (0, Cost::ZERO)] {
        let price = format!("name: n, price: {{input: {rate}, output: {rate}}}");
        let answer = greet(&model("openai-chat", &provider.url(), &price)).await.unwrap();
        assert_eq!(answer.spend.cost, cost);
    }
}

#[tokio::test]
async fn outages_are_unavailable_and_say_how_long_to_wait() {
    for api in APIS {
        for (reply, wait) in [
            (Reply::error(429).retry_after(7), Some(Duration::from_secs(7))),
            (Reply::error(500), None),
            (Reply::error(529), None),
            (Reply::text("Half of this is lost").disconnected(), None),
            (Reply::text("Overloaded").code("overloaded_error"), None),
        ] {
            let failure = failure(api, reply).await;
            let waits =
                matches!(failure, Failure::Unavailable { retry_after, .. } if retry_after == wait);
            assert!(waits, "{api}: {failure:?}");
        }
    }
}

#[tokio::test]
async fn a_server_that_has_gone_is_unavailable() {
    // Bound, so that no other test is given the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let model =
        model("openai-chat", &format!("http://{}", socket.local_addr().unwrap()), "name: n");
    assert!(matches!(greet(&model).await, Err(Failure::Unavailable { .. })));
}

#[tokio::test]
async fn a_refused_request_is_broken_and_says_what_to_check() {
    for api in APIS {
        for (status, hint) in
            [(400, "400: scripted error"), (401, "`key_env`"), (404, "`base_url`")]
        {
            let failure = failure(api, Reply::error(status)).await;
            let says = matches!(&failure, Failure::Broken { reason } if reason.contains(hint));
            assert!(says, "{api}: {failure:?}");
        }
    }
}

#[tokio::test]
async fn each_servers_way_of_reporting_an_overflow_is_known() {
    let in_stream = Reply::text("Your input exceeds the context window of this model.");
    for (api, reply) in [
        ("anthropic", Reply::error(400).saying("prompt is too long: 9 tokens > 8 maximum")),
        ("anthropic", Reply::error(413)),
        ("openai-responses", in_stream.code("context_length_exceeded")),
        ("openai-chat", Reply::error(400).code("context_length_exceeded")),
        ("openai-chat", Reply::error(400).code("exceed_context_size_error")),
    ] {
        let failure = failure(api, reply).await;
        assert!(matches!(failure, Failure::Overflow { .. }), "{api}: {failure:?}");
    }
}

#[tokio::test]
async fn reasoning_goes_back_to_the_model_that_wrote_it_and_to_no_other() {
    for (api, place, sealed) in [
        ("anthropic", "/messages/1/content/0/signature", "sealed"),
        ("openai-responses", "/input/1/encrypted_content", "sealed"),
        ("openai-chat", "/messages/1/reasoning_content", "Hmm."),
    ] {
        let provider = Provider::answering(|_| Reply::text("Hi").reasoning("Hmm."));
        let said = greet(&model(api, &provider.url(), "name: n")).await.unwrap().said;
        assert_eq!(String::from_iter(said.reasoning.iter().map(|part| &*part.text)), "Hmm.");
        let messages = [Message::user("Hello"), Message::Assistant(said), Message::user("Again")];
        let question = Question { messages: &messages, ..Question::default() };
        for name in ["name: n", "name: other"] {
            model(api, &provider.url(), name).ask(&question, || ()).await.unwrap();
        }
        let sent = |number: usize| provider.requests()[number].body.pointer(place).cloned();
        assert!(sent(1).unwrap().as_str().unwrap().starts_with(sealed), "{api}");
        assert_eq!(sent(2), None, "{api}");
    }
}

#[tokio::test]
async fn a_models_name_is_sent_as_it_is_and_sets_nothing_else() {
    for api in APIS {
        for name in ["big-max", "org::big-high", "gpt-6"] {
            let provider = Provider::scripted([Reply::text("Hi")]);
            greet(&model(api, &provider.url(), &format!("name: '{name}'"))).await.unwrap();
            let body = provider.requests().remove(0).body;
            assert_eq!(body["model"], name);
            for setting in ["effort", "thinking", "summary", "prompt_cache"] {
                assert!(!body.to_string().contains(setting), "{api}: {body}");
            }
        }
    }
}

#[tokio::test]
async fn a_schema_is_enforced_only_where_that_leaves_its_meaning_alone() {
    let object = |field: Value, required: &[&str]| json!({"type": "object", "properties": {"a": field}, "required": required});
    let plain = object(json!({"type": "integer"}), &["a"]);
    let optional = object(json!({"type": "integer"}), &[]);
    let bounded = object(json!({"type": "integer", "minimum": 1}), &["a"]);
    for (api, place, expected) in [
        ("anthropic", "/output_config/format/type", json!(["json_schema", "json_schema", null])),
        ("openai-responses", "/text/format/strict", json!([true, false, false])),
        ("openai-chat", "/response_format/json_schema/strict", json!([true, false, false])),
    ] {
        let provider = Provider::answering(|_| Reply::text("{}"));
        for schema in [&plain, &optional, &bounded] {
            let format = Format::new(&Schema::new(schema.clone()).unwrap());
            let messages = &[Message::user("Hello")];
            let question = Question { messages, format: Some(&format), ..Question::default() };
            model(api, &provider.url(), "name: n").ask(&question, || ()).await.unwrap();
        }
        let sent =
            provider.requests().into_iter().map(|request| request.body.pointer(place).cloned());
        assert_eq!(json!(sent.collect::<Vec<_>>()), expected, "{api}");
    }
}
