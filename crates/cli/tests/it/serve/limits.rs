//! The token, and the limits on size and rate.

use reqwest::Method;
use serde_json::json;

use super::bank::Bank;
use super::{Served, TOKEN, accepted, answer, project, refused};
use crate::world::assert_has;

#[tokio::test]
async fn every_route_but_the_health_check_needs_the_token() {
    let world = project(&Bank::open().await, "");
    let served = Served::start(&world, &[]).await;
    accepted(served.without_token(Method::GET, "/healthz")).await;

    let document = served.get("/openapi.json").await;
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.contains_key("/v1/handovers/{id}/reply"));
    let wrong = ["", "Bearer ", TOKEN, &format!("Basic {TOKEN}"), &format!("Bearer {TOKEN}x")];
    for (path, operations) in paths.iter().filter(|(path, _)| *path != "/healthz") {
        for method in operations.as_object().unwrap().keys() {
            let (method, path) = (method.to_uppercase(), path.replace("{id}", "c"));
            let request = || served.without_token(method.parse().unwrap(), &path);
            assert_eq!(refused(request()).await.0, 401, "{method} {path}");
            for shown in wrong {
                let request = request().header("authorization", shown);
                assert_eq!(refused(request).await.0, 401, "{method} {path} {shown}");
            }
        }
    }
    assert_eq!(refused(served.without_token(Method::GET, "/nowhere")).await.0, 401);
}

#[tokio::test]
async fn a_body_that_is_too_large_or_wrong_is_refused_with_its_cause_and_changes_nothing() {
    let world = project(&Bank::open().await, "");
    let served = Served::start(&world, &["--max-body", "64"]).await;
    let post = || served.request(Method::POST, "/v1/conversations/c/messages");
    let large = json!({"id": "m", "text": "x".repeat(8 << 20)}).to_string();
    let deep = format!(r#"{{"id": "m", "fields": {{"a": {}"#, "[".repeat(30_000));
    for (body, status, cause) in [
        (large.as_bytes(), 413, "at most 65536 bytes"),
        (deep.as_bytes(), 400, "recursion limit"),
        (b"", 400, "not valid"),
        (b"{\"id\": \"m\", \"text\": \"caf\xe9\"}", 400, "not UTF-8"),
        (br#"{"text": "hello"}"#, 400, "`id`"),
        (br#"{"id": "m", "txt": "hello"}"#, 400, "`txt`"),
        (br#"{"id": "m", "text": 7}"#, 400, "text: invalid type"),
        (br#"{"id": "m", "text": "hello"} {}"#, 400, "trailing characters"),
    ] {
        let (got, message) = refused(post().body(body.to_vec())).await;
        assert_eq!(got, status, "{message}");
        assert_has(&message, cause);
    }
    let pieces = futures::stream::iter([(); 100].map(|()| Ok::<_, String>(" ".repeat(1000))));
    assert_eq!(refused(post().body(reqwest::Body::wrap_stream(pieces))).await.0, 413);
    assert_eq!(refused(served.request(Method::GET, "/v1/conversations/c")).await.0, 404);

    // As a Windows editor saves it, and as `curl -d` labels it.
    let saved = "\u{feff}{\"id\": \"m\",\r\n\"start\": \"dispute\"}\r\n";
    accepted(post().header("content-type", "application/x-www-form-urlencoded").body(saved)).await;
}

#[tokio::test]
async fn one_user_cannot_keep_the_model_busy_and_nobody_else_is_held_up() {
    let world = project(&Bank::open().await, "");
    let served = Served::start(&world, &["--max-texts", "2"]).await;
    let text = |id, user| json!({"id": id, "user": {"id": user}, "text": "I never bought this"});
    served.send("a", text("1", "u1")).await;
    served.send("b", text("1", "u1")).await;

    let response = served.message("c", &text("1", "u1")).send().await.unwrap();
    let wait: u32 = response.headers()["retry-after"].to_str().unwrap().parse().unwrap();
    assert!(response.status() == 429 && (1..=30).contains(&wait), "{response:?}");
    assert_eq!(refused(served.request(Method::GET, "/v1/conversations/c")).await.0, 404);
    served.send("d", text("1", "u2")).await;
    served.send("a", json!({"id": "2", "user": {"id": "u1"}, "fields": {"amount": 4}})).await;
}

#[tokio::test]
async fn requests_are_limited_in_all_but_strangers_and_health_checks_use_none_of_the_limit() {
    let world = project(&Bank::open().await, "");
    let served = Served::start(&world, &["--max-requests", "1"]).await;
    for path in ["/healthz", "/v1/handovers"].repeat(5) {
        assert_ne!(answer(served.without_token(Method::GET, path)).await.unwrap().0, 429);
    }
    served.get("/v1/handovers").await;
    let burst = (0..50).map(|_| answer(served.request(Method::GET, "/v1/handovers")));
    let answers = futures::future::try_join_all(burst).await.unwrap();
    assert!(
        answers.iter().any(|(status, body)| *status == 429 && body["error"]["code"] == "too_many")
    );
}
