//! The gateway as a client sees it.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::time::Duration;

use futures::StreamExt;
use serde_json::{Value, json};
use tackroom_core::{Redactor, Source as Text, TreeId, Verdict};
use tackroom_tape::{Caller, Gateway, Masks, Places, Replay, Source, Tape};
use tackroom_testkit::{Provider, Reply};

async fn open(source: Source, provider: &str) -> (Gateway, String) {
    let gateway = Gateway::open(source, Places::default(), Default::default()).await.unwrap();
    let url = gateway.tap().via(Caller::default()).instead_of(provider);
    (gateway, url)
}

async fn post(url: &str, body: &Value) -> reqwest::Result<reqwest::Response> {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    client.post(url).header("x-api-key", "a-callers-own-key").json(body).send().await
}

async fn ask(url: &str, body: &Value) -> (u16, String) {
    let response = post(&format!("{url}/v1/messages"), body).await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

fn question(text: &str) -> Value {
    json!({ "model": "m", "stream": true, "messages": [{ "role": "user", "content": text }] })
}

/// A conversation in which a command has printed `output`.
fn after_command(command: &str, output: &str) -> Value {
    let call =
        json!({ "type": "tool_use", "id": "t", "name": "Bash", "input": { "command": command } });
    let result = json!({ "type": "tool_result", "tool_use_id": "t", "content": output });
    let messages = json!([{ "role": "assistant", "content": [call] }, { "role": "user", "content": [result] }]);
    json!({ "model": "m", "messages": messages })
}

async fn replay_of(gateway: Gateway) -> Source {
    let (recording, tree) = (gateway.close().await, TreeId::new("tree"));
    let tape =
        recording.tape((&[], Verdict::Pass), (&tree, &[]), &Masks::default(), &Redactor::default());
    playing(Tape::parse(&Text::new("tape", &tape.unwrap().to_string())).unwrap())
}

fn playing(tape: Tape) -> Source {
    Source::Tape(Replay {
        tape,
        changed: Vec::new(),
        has_other_files: false,
        is_paced: false,
        stops: false,
    })
}

async fn is_replayed(recorded: &Value, replayed: &Value, provider: &Provider) -> bool {
    let (gateway, url) = open(Source::Live, &provider.url()).await;
    assert_eq!(ask(&url, recorded).await.0, 200);
    let (gateway, url) = open(replay_of(gateway).await, "").await;
    let status = ask(&url, replayed).await.0;
    assert_eq!(gateway.close().await.mismatch().is_some(), status == 409);
    status == 200
}

#[tokio::test]
async fn it_passes_on_a_reply_that_has_not_ended_with_the_callers_own_key() {
    let provider = Provider::scripted([Reply::stall()]);
    let (_gateway, url) = open(Source::Live, &format!("{}/team?version=2", provider.url())).await;
    let response = post(&format!("{url}/v1/messages?beta=true"), &question("Hi")).await.unwrap();
    let first = response.bytes_stream().next().await.unwrap().unwrap();
    assert!(first.starts_with(b"event: message_start"));
    let request = &provider.requests()[0];
    assert_eq!(
        (&*request.path, &*request.headers["x-api-key"]),
        ("/team/v1/messages", "a-callers-own-key")
    );
}

#[tokio::test]
async fn it_serves_only_model_calls_of_its_own_run_and_only_until_that_ends() {
    let provider = Provider::answering(|_| Reply::text("Hi"));
    let (gateway, url) = open(Source::Live, &provider.url()).await;
    let (_other, others) = open(Source::Live, &provider.url()).await;
    let (server, token) = (url.rsplitn(3, '/').last().unwrap(), others.rsplit('/').nth(1).unwrap());
    for wrong in [
        format!("{server}/v1/messages"),
        format!("{server}/{token}/0/v1/messages"),
        format!("{url}1/v1/messages"),
        format!("{url}/v1/files"),
    ] {
        assert_eq!(post(&wrong, &question("Hi")).await.unwrap().status(), 404, "{wrong}");
    }
    gateway.close().await;
    let late = post(&format!("{url}/v1/messages"), &question("Hi")).await;
    assert!(late.map_or(true, |response| response.status() == 404));
    assert!(provider.requests().is_empty());
}

#[tokio::test]
async fn replies_to_parallel_conversations_come_in_the_order_in_which_they_first_did() {
    let provider = Provider::answering(|request| Reply::text(request.text()));
    let (gateway, url) = open(Source::Live, &provider.url()).await;
    for text in ["first", "second"] {
        ask(&url, &question(text)).await;
    }
    let (_gateway, url) = open(replay_of(gateway).await, "").await;
    let (first, second) = (question("first"), question("second"));
    let mut early = std::pin::pin!(ask(&url, &second));
    assert!(tokio::time::timeout(Duration::from_millis(200), &mut early).await.is_err());
    assert!(ask(&url, &first).await.1.contains("first"));
    assert!(early.await.1.contains("second"));
}

#[tokio::test]
async fn a_refusal_is_replayed_as_one() {
    let provider = Provider::scripted([Reply::error(400).saying("prompt is too long")]);
    let (gateway, url) = open(Source::Live, &provider.url()).await;
    let live = ask(&url, &question("Hi")).await;
    let (_gateway, url) = open(replay_of(gateway).await, "").await;
    assert_eq!(ask(&url, &question("Hi")).await, live);
}

#[tokio::test]
async fn the_noise_of_common_programs_is_passed_over_and_their_meaning_is_not() {
    let provider = Provider::answering(|_| Reply::text("Hi"));
    // A command, what it printed, what it may print as well, and what it may not.
    for [command, then, noise, meaning] in [
        [
            "ls -l",
            "-rw-r--r-- 1 ann staff 27 Jan  4 09:34 a\ndrwxr-xr-x 2 ann staff 64 Jan  4 09:34 b",
            "drwxrwxr-x 9 bo bo 4096 2026-03-01 10:00 b\n-rw-rw-r-- 1 bo bo 27  1 Mar  2026 a",
            "-rw-r--r-- 1 ann staff 28 Jan  4 09:34 a\ndrwxr-xr-x 2 ann staff 64 Jan  4 09:34 b",
        ],
        ["./sort", "1\n2", "1\n2\n", "2\n1"],
        ["grep -r a", "x:a\ny:a", "y:a\n./.git/config:a\nx:a", "x:a"],
        [
            "make",
            "timeout 5s at 0x7f0012345678",
            "timeout 5s at 0x7fffffffff00",
            "timeout 9s at 0x7f0012345678",
        ],
        [
            "pytest",
            "== 1 failed, 2 passed in 0.1s ==",
            "= 1 failed, 2 passed in 61.0s (0:01:01) =",
            "== 3 passed in 0.1s ==",
        ],
        [
            "jest",
            "  ✓ adds (3 ms)\nTime:        0.4 s",
            "  ✓ adds\nTime:        1 s, estimated 2 s",
            "  ✕ adds (3 ms)\nTime:        0.4 s",
        ],
        [
            "vitest",
            " ✓ a.ts (1 test) 2ms\n   Start at  09:00:01\n   Duration  200ms (tests 2ms)",
            " ✓ a.ts (1 test) 9ms\n   Start at  17:30:00\n   Duration  1.2s (tests 9ms)",
            " ✓ a.ts (2 tests) 2ms\n   Start at  09:00:01\n   Duration  200ms (tests 2ms)",
        ],
        ["mocha", "  2 passing (5ms)", "  2 passing (1s)", "  1 passing (5ms)"],
        [
            "go test",
            "ok  \tcart\t0.002s",
            "go: downloading x v1\nok  \tcart\t(cached)",
            "FAIL\tcart\t0.002s",
        ],
        [
            "cargo nextest run",
            "        PASS [   0.004s] (1/2) cart a",
            "        PASS [   1.120s] (2/2) cart a",
            "        FAIL [   0.004s] (1/2) cart a",
        ],
        [
            "mvn test",
            "Tests run: 2, Time elapsed: 0.03 s\n[INFO] Total time:  1.2 s",
            "Tests run: 2, Time elapsed: 1.5 s\n[INFO] Total time:  9 s",
            "Tests run: 1, Time elapsed: 0.03 s\n[INFO] Total time:  1.2 s",
        ],
        [
            "gradle test",
            "BUILD SUCCESSFUL in 2s",
            "BUILD SUCCESSFUL in 1m 3s",
            "BUILD FAILED in 2s",
        ],
        [
            "rspec",
            "Finished in 0.01 seconds (files took 0.1 seconds to load)\n1 example",
            "Finished in 0.5 seconds (files took 2 seconds to load)\n1 example",
            "Finished in 0.01 seconds (files took 0.1 seconds to load)\n2 examples",
        ],
    ] {
        let recorded = after_command(command, then);
        assert!(is_replayed(&recorded, &after_command(command, noise), &provider).await, "{noise}");
        assert!(
            !is_replayed(&recorded, &after_command(command, meaning), &provider).await,
            "{meaning}"
        );
    }
}

#[tokio::test]
async fn any_edit_of_a_prompt_misses_and_no_change_of_its_wrapping_does() {
    let provider = Provider::answering(|_| Reply::text("Hi"));
    let words = [
        "a",
        "5s",
        "9s",
        "\n",
        " ",
        "⟦",
        "2027-01-01T10:00:00Z",
        "2027-01-02T10:00:00Z",
        "0x7f0012345678",
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..40 {
        let mut parts: Vec<_> = (0..8).map(|_| words[random.usize(..words.len())]).collect();
        let prompt = format!("<{}>", parts.concat());
        let block =
            json!({ "text": prompt, "type": "text", "cache_control": { "type": "ephemeral" } });
        let wrapped = json!({ "metadata": { "user_id": random.u32(..) }, "messages": [{ "content": [block], "role": "user" }], "model": "m" });
        assert!(is_replayed(&question(&prompt), &wrapped, &provider).await);

        parts.swap(random.usize(..8), random.usize(..8));
        let edited = format!("<{}>", parts.concat());
        assert_eq!(
            is_replayed(&question(&prompt), &question(&edited), &provider).await,
            edited == prompt
        );
    }
}

/// Its digests depend on the masks and on how a request is cut up, so this holds those still too.
#[tokio::test]
async fn a_tape_of_format_1_is_read_whole_and_still_fits() {
    let text = include_str!("format-1.jsonl");
    let tape = Tape::parse(&Text::new("tape", text)).unwrap();
    assert_eq!(tape.to_string(), text);
    let (gateway, url) = open(playing(tape), "").await;
    let output = "-rw-r--r-- 1 bo bo 27 Mar  1 10:00 a\n=== 2 passed in 9.9s ===";
    assert!(ask(&url, &after_command("ls -l; pytest", output)).await.1.contains("Both pass."));
    assert!(gateway.close().await.mismatch().is_none());
}
