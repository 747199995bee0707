//! What ends an attempt early, and how a long one fits its window.

use serde_json::{Value, json};
use tackroom_agent::Outcome;
use tackroom_testkit::{Provider, Received, Reply};

use super::formats::assert_valid;
use super::{APIS, Desk, replied};

fn run_tests() -> Value {
    json!({"call": "run_tests"})
}

#[tokio::test]
async fn a_failing_call_may_be_repeated_only_after_a_change() {
    let mut desk = Desk::new(&[]);
    desk.visit.test = Some("false".to_owned());
    let write = json!({"call": "write_file", "with": {"path": "a", "content": ""}});
    let shell = json!({"call": "run_command", "with": {"command": "touch b; false"}});
    let read = json!({"call": "read_file", "with": {"path": "a"}});
    let done = json!({"say": "Done."});
    let script = json!([
        run_tests(),
        write,
        run_tests(),
        shell,
        run_tests(),
        read,
        run_tests(),
        run_tests(),
        done
    ]);
    let agent = desk.scripted("", script);

    let failure = replied(desk.attempt(&agent).await).failure.unwrap();
    assert_eq!(failure, "it repeated a call to `run_tests` that had failed: exit 1");
    assert_eq!(desk.results().len(), 7);
    assert_eq!(replied(desk.visit.attempt(&agent, Some("Again.")).await).failure, None);
}

#[tokio::test]
async fn max_turns_and_the_budget_are_checked_before_each_call() {
    let looping = || Provider::answering(|_| Reply::call("read_file", json!({"path": "."})));
    let (mut desk, provider) = (Desk::new(&[]), looping());
    let agent = desk.served("openai-chat", &provider, "max_turns: 3", "");
    assert!(replied(desk.attempt(&agent).await).failure.unwrap().contains("`max_turns`"));
    assert_eq!(provider.requests().len(), 3);

    // Each reply reads 1,000 tokens, which here cost a dollar.
    let (mut desk, provider) = (Desk::new(&[]), looping());
    desk.visit.budget_usd = Some(1.5);
    let agent = desk.served("openai-chat", &provider, "", "price: {input: 1000, output: 0}");
    assert_eq!(desk.attempt(&agent).await, Outcome::Stopped);
    assert_eq!(provider.requests().len(), 2);

    let unpriced = desk.served("openai-chat", &provider, "", "");
    let Outcome::Broken { reason } = desk.attempt(&unpriced).await else { panic!("not broken") };
    assert!(reason.contains("price:"), "{reason}");
}

/// Reads `pages` different pages of a long file. Refuses requests of more than `capacity` bytes.
fn reader(desk: &Desk, pages: usize, capacity: usize) -> Provider {
    desk.write(
        "long",
        String::from_iter((1..=9000).map(|n| format!("this is line {n} of many\n"))),
    );
    let mut read = 0;
    Provider::answering(move |request| {
        if request.text().len() > capacity {
            return Reply::error(400).code("context_length_exceeded");
        }
        read += 1;
        let page = json!({"path": "long", "offset": read * 100, "limit": 50});
        if read > pages { Reply::text("Done.") } else { Reply::call("read_file", page) }
    })
}

#[tokio::test]
async fn a_long_task_stays_inside_a_window_of_4096_tokens() {
    for api in APIS {
        let mut desk = Desk::new(&[]);
        desk.visit.test = Some("true".to_owned());
        let provider = reader(&desk, 80, usize::MAX);
        let agent = desk.served(api, &provider, "", "context_window: 4096");
        assert_eq!(replied(desk.attempt(&agent).await).text, "Done.");
        assert_valid(&provider);

        let texts = Vec::from_iter(provider.requests().iter().map(Received::text));
        assert!(texts[0].len() < 1500, "the prompt and tools take {} bytes", texts[0].len());
        for (text, result) in texts[1..].iter().zip(desk.results()) {
            assert!(text.len() <= 3 * 3072, "{api}: {} bytes", text.len());
            assert!(text.contains("Do the task.") && text.contains(&result.output));
        }
        assert!(texts.last().unwrap().contains("Earlier turns were dropped"));
    }
}

#[tokio::test]
async fn between_trims_each_request_starts_with_the_one_before() {
    let mut desk = Desk::new(&[]);
    let provider = reader(&desk, 60, usize::MAX);
    let agent = desk.served("openai-chat", &provider, "", "context_window: 20000");
    replied(desk.attempt(&agent).await);
    let requests = provider.requests();
    let sent = Vec::from_iter(requests.iter().map(|r| r.body["messages"].as_array().unwrap()));
    let trims = sent.windows(2).filter(|pair| !pair[1].starts_with(pair[0])).count();
    assert!((1..=6).contains(&trims), "{trims} trims");
}

#[tokio::test]
async fn an_overflow_narrows_the_window_until_nothing_more_can_go() {
    let mut desk = Desk::new(&[]);
    let provider = reader(&desk, 12, 8000);
    let agent = desk.served("anthropic", &provider, "", "");
    assert_eq!(replied(desk.attempt(&agent).await).text, "Done.");
    assert!(provider.requests().len() > 13, "it never overflowed");
    assert_valid(&provider);

    let outcome = desk.visit.attempt(&agent, Some(&"Too long. ".repeat(1000))).await;
    assert!(matches!(&outcome, Outcome::Broken { reason } if reason.contains("`context_window`")));
}
