//! HTTP tools: what is sent, what each answer means, and when a request is sent again.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};
use tackroom_tool::{Effect, Purpose, Status};

use crate::{ACT, ACT_AGAIN, Rig, gist, listen};

/// In place of a status: no answer at all.
const SILENCE: u16 = 0;

const NO_FUNDS: &str = r#"{"status": "fatal_error", "reasonCode": "no_funds", "agentHint": "Too little.\n  at pay.py:7"}"#;
const LATER: &str = r#"{"status": "retryable_error", "reasonCode": "later"}"#;

type Received = Arc<Mutex<Vec<(Uri, HeaderMap, String)>>>;

/// Gives `answers` in order, and the last one from then on.
async fn backend(answers: &[(u16, &str)]) -> (String, Received) {
    let answers: Vec<_> =
        answers.iter().map(|(status, body)| (*status, body.to_string())).collect();
    let received = Received::default();
    let noted = received.clone();
    let answer = move |uri: Uri, headers: HeaderMap, body: String| {
        let mut noted = noted.lock().unwrap();
        let (status, answer) = answers[noted.len().min(answers.len() - 1)].clone();
        noted.push((uri, headers, body));
        async move {
            if status == SILENCE {
                std::future::pending::<()>().await;
            }
            let wait = if answer == "in an hour" { "3600" } else { "0" };
            let headers = [("location", "/elsewhere"), ("retry-after", wait)];
            (StatusCode::from_u16(status).unwrap(), headers, answer)
        }
    };
    (listen(Router::new().fallback(answer)).await, received)
}

fn posting(url: &str, more: &str) -> Rig {
    Rig::new(&format!("t: {{ http: {{ method: POST, url: '{url}/pay' }}, {more} }}"))
}

#[tokio::test]
async fn an_action_carries_its_fields_its_user_its_key_and_the_secret_header() {
    let (url, received) = backend(&[(201, r#"{"id": 7}"#)]).await;
    let rig = Rig::new(&format!(
        "t: {{ http: {{ method: POST, url: '{url}/users/{{user.id}}/pay', headers_env: {{ Authorization: API_AUTH }} }} }}"
    ));
    let fields = json!({"note": "\"}, \"admin\": true, {\"\r\n", "amount": 1.5});
    let outcome = rig.call("t", ACT, fields.clone()).await;
    assert_eq!((outcome.effect, outcome.envelope.data), (Effect::Done, json!({"id": 7})));

    let (uri, headers, body) = received.lock().unwrap().remove(0);
    assert_eq!(uri, "/users/%C3%BC%2F1/pay");
    assert_eq!(serde_json::from_str::<Value>(&body).unwrap(), fields);
    let sent = ["idempotency-key", "authorization", "tackroom-user", "tackroom-conversation"];
    assert_eq!(
        sent.map(|name| &headers[name]),
        ["key-1", "Bearer open-sesame", "%C3%BC%2F1", "c%201"]
    );
    assert_eq!(rig.tools.secrets(), ["Bearer open-sesame", "open-sesame"]);
}

#[tokio::test]
async fn a_get_has_its_arguments_in_the_query_where_none_can_replace_the_users_id() {
    let (url, received) = backend(&[(200, "[]")]).await;
    let rig =
        Rig::new(&format!("t: {{ http: {{ url: '{url}/{{fields.kind}}?owner={{user.id}}' }} }}"));
    let arguments = json!({"kind": "a/b", "owner": "someone", "tag": ["x&y", 2], "none": null});
    rig.call("t", Purpose::Read, arguments).await;
    let (uri, headers, _) = received.lock().unwrap().remove(0);
    assert_eq!(uri, "/a%2Fb?owner=%C3%BC%2F1&tag=x%26y&tag=2");
    assert!(!headers.contains_key("idempotency-key"));
}

#[tokio::test]
async fn an_action_is_sent_again_only_where_that_is_safe_and_doubt_is_never_lost() {
    use Effect::{Done, None, Unknown};
    let once = "idempotent: false";
    #[rustfmt::skip]
    let cases: [(_, _, &[_], _, _); 20] = [
        ("", ACT, &[(500, ""), (502, ""), (200, "")], (Done, "ok"), 3),
        ("", ACT, &[(503, "")], (Unknown, "server_error"), 3),
        ("", ACT, &[(503, LATER)], (None, "later"), 3),
        ("", ACT, &[(500, NO_FUNDS)], (Unknown, "no_funds"), 1),
        ("", ACT, &[(200, NO_FUNDS)], (None, "no_funds"), 1),
        ("", ACT, &[(404, r#"{"status": "ok"}"#)], (None, "not_found"), 1),
        ("", ACT, &[(409, "")], (None, "conflict"), 1),
        ("", ACT, &[(429, "in an hour")], (None, "busy"), 1),
        ("", ACT, &[(307, "")], (None, "misconfigured"), 1),
        ("", ACT, &[(303, "")], (Unknown, "misconfigured"), 1),
        // A proxy's refusal of the second copy says nothing about the first. The backend's does.
        ("", ACT, &[(504, ""), (403, "")], (Unknown, "unauthorized"), 2),
        ("", ACT, &[(504, ""), (429, "")], (Unknown, "busy"), 3),
        ("", ACT, &[(504, ""), (402, NO_FUNDS)], (None, "no_funds"), 2),
        ("", ACT_AGAIN, &[(409, ""), (200, "")], (Done, "ok"), 2),
        (once, ACT, &[(500, ""), (200, "")], (Unknown, "server_error"), 1),
        (once, ACT, &[(429, ""), (200, "")], (Done, "ok"), 2),
        (once, ACT_AGAIN, &[(200, "")], (Unknown, "interrupted"), 0),
        (once, Purpose::Read, &[(500, ""), (200, "")], (Done, "ok"), 2),
        ("ok: data.sent", ACT, &[(200, r#"{"sent": false}"#)], (None, "refused"), 1),
        ("ok: data.sent", ACT, &[(200, "<html>")], (Unknown, "failed"), 1),
    ];
    let tried = cases.map(async |(more, purpose, answers, expected, requests)| {
        let (url, received) = backend(answers).await;
        let outcome = posting(&url, more).call("t", purpose, json!({})).await;
        let received = received.lock().unwrap();
        assert_eq!((gist(&outcome), received.len()), (expected, requests), "{more} {answers:?}");
        let keyed = received.iter().filter_map(|(_, headers, _)| headers.get("idempotency-key"));
        let keyed = keyed.filter(|key| *key == "key-1").count();
        assert_eq!(keyed, if matches!(purpose, Purpose::Read) { 0 } else { requests });
    });
    futures::future::join_all(tried).await;
}

#[tokio::test]
async fn a_backend_that_does_not_answer_in_time_may_have_acted() {
    let (url, _) = backend(&[(SILENCE, "")]).await;
    let outcome = posting(&url, "timeout_seconds: 1, attempts: 1").call("t", ACT, json!({})).await;
    assert_eq!(gist(&outcome), (Effect::Unknown, "timeout"));
}

#[tokio::test]
async fn a_backend_that_is_down_did_nothing_unless_an_earlier_call_may_have_reached_it() {
    // Bound, so that nobody else has the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let rig = posting(&format!("http://{}", socket.local_addr().unwrap()), "attempts: 1");
    let outcome = rig.call("t", ACT, json!({})).await;
    assert_eq!(gist(&outcome), (Effect::None, "unreachable"));
    assert_eq!(outcome.envelope.status, Status::RetryableError);
    assert_eq!(gist(&rig.call("t", ACT_AGAIN, json!({})).await), (Effect::Unknown, "unreachable"));
}

#[tokio::test]
async fn a_stack_trace_is_kept_for_the_operator_and_from_the_model() {
    let trace = json!({"error": "Traceback: pay.py:7\n".repeat(500)}).to_string();
    for answer in [(500, &*trace), (400, &*trace), (402, NO_FUNDS)] {
        let (url, _) = backend(&[answer]).await;
        let outcome = posting(&url, "attempts: 1").call("t", ACT, json!({})).await;
        assert!(outcome.detail.contains("pay.py:7") && outcome.detail.len() < 2100);
        let seen = serde_json::to_string(&outcome.envelope).unwrap();
        assert!(!seen.contains("pay.py"), "{seen}");
    }
}

#[tokio::test]
async fn too_large_an_answer_fails_a_read_but_does_not_undo_an_action() {
    let (url, _) = backend(&[(200, &"x".repeat(2 << 20))]).await;
    let rig = posting(&url, "");
    assert_eq!(gist(&rig.call("t", Purpose::Read, json!({})).await), (Effect::None, "too_large"));
    let outcome = rig.call("t", ACT, json!({})).await;
    assert_eq!((outcome.effect, outcome.envelope.data), (Effect::Done, Value::Null));
}

#[tokio::test]
async fn arguments_that_do_not_fit_are_never_sent() {
    let (url, received) = backend(&[(200, "")]).await;
    let rig = posting(&url, "input: { properties: { amount: { maximum: 10 } } }");
    let outcome = rig.call("t", ACT, json!({"amount": 11})).await;
    assert_eq!(gist(&outcome), (Effect::None, "invalid_arguments"));
    assert!(outcome.detail.contains("/amount") && received.lock().unwrap().is_empty());
}
