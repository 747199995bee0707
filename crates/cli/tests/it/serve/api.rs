//! Conversations over HTTP: answers, ownership, deletion, and the description of it all.

use reqwest::Method;
use serde_json::{Value, json};
use tackroom_core::Schema;

use super::bank::Bank;
use super::{Served, TOKEN, accepted, answer, confirming, project, refused};
use crate::world::{World, assert_has};

#[tokio::test]
async fn a_dispute_goes_from_words_to_one_action_and_a_repeated_message_gets_its_first_answer() {
    let bank = Bank::open().await;
    let world = project(&bank, "");
    let served = Served::start(&world, &["--log-requests"]).await;
    let user = json!({"id": "u1"});
    let words = json!({"id": "1", "user": user, "text": "I never bought this"});
    let first = served.send("c", words.clone()).await;
    assert_eq!(first["state"]["activeUseCase"], "dispute");
    assert_eq!(first["state"]["missingFields"], json!(["amount", "note"]));

    let form = json!({"id": "2", "user": user, "fields": {"amount": 40, "note": "Not mine"}});
    let shown = served.send("c", form).await;
    let changed =
        served.send("c", json!({"id": "3", "user": user, "fields": {"amount": 41}})).await;
    let stale = served.send("c", confirming("4", &shown)).await;
    assert_eq!(stale["state"]["phase"], "awaiting_confirmation");
    assert_eq!(bank.requests(), []);

    let done = served.send("c", confirming("5", &changed)).await;
    assert_eq!((&done["reply"], &done["state"]["phase"]), (&json!("Opened D-1."), &json!("done")));
    assert_eq!(done["state"]["lastToolResults"], json!([{"tool": "open_dispute", "status": "ok"}]));
    assert_eq!(served.send("c", words).await, first);
    assert_eq!(served.get("/v1/conversations/c").await["state"], done["state"]);
    let [request] = &bank.requests()[..] else { panic!("{:?}", bank.requests()) };
    assert_eq!(request.body, json!({"amount": 41, "reason": "fraud", "note": "Not mine"}));

    served.terminate();
    let log = served.ended().await.1;
    assert_has(&log, "POST /v1/conversations/c/messages 200");
    assert!(!log.contains("Not mine") && !log.contains(TOKEN), "{log}");
}

#[tokio::test]
async fn another_user_can_neither_confirm_nor_have_an_answer_repeated() {
    let bank = Bank::open().await;
    let world = project(&bank, "");
    let served = Served::start(&world, &[]).await;
    let mut message = served.prepare("c", 40).await;
    message["user"]["id"] = "u2".into();
    for id in ["yes", "form"] {
        message["id"] = id.into();
        assert_eq!(refused(served.message("c", &message)).await.0, 403);
    }
    assert_eq!(bank.requests(), []);
}

fn state_folder_has(world: &World, words: &str) -> bool {
    let state = world.scratch.state();
    !world.repo.sh(&format!("grep -rlaF '{words}' '{}' || true", state.display())).is_empty()
}

#[tokio::test]
async fn a_deleted_conversation_is_gone_from_the_api_the_queue_and_the_disk() {
    let world = project(&Bank::open().await, "");
    let served = Served::start(&world, &[]).await;
    served.prepare("private", 9000).await;
    served.prepare("other", 9000).await;
    assert!(state_folder_has(&world, "Note of private"));

    accepted(served.request(Method::DELETE, "/v1/conversations/private")).await;
    assert!(!state_folder_has(&world, "private") && state_folder_has(&world, "Note of other"));
    for (method, path) in [(Method::GET, ""), (Method::GET, "/trace"), (Method::DELETE, "")] {
        let request = served.request(method, &format!("/v1/conversations/private{path}"));
        assert_eq!(refused(request).await.0, 404);
    }
    assert_eq!(served.get("/v1/handovers").await.as_array().unwrap().len(), 1);
    let anew = json!({"id": "form", "user": {"id": "u2"}, "start": "dispute"});
    assert_eq!(served.send("private", anew).await["state"]["collectedFacts"], json!([]));
}

#[tokio::test]
async fn what_is_sent_and_answered_fits_the_openapi_document() {
    let world = project(&Bank::open().await, "");
    let served = Served::start(&world, &[]).await;
    let yes = served.prepare("c", 40).await;
    served.prepare("large", 9000).await;
    let handover = served.get("/v1/handovers").await[0]["id"].as_str().unwrap().to_owned();
    let document = served.get("/openapi.json").await;
    let fits = |described: &Value, value: &Value| {
        let schema = &described["content"]["application/json"]["schema"];
        let whole = json!({"allOf": [schema], "components": document["components"]});
        Schema::new(whole).unwrap().check(value)
    };

    let calls = [
        ("post", "/v1/conversations/{id}/messages", "c", yes, 200),
        (
            "post",
            "/v1/conversations/{id}/messages",
            "c",
            json!({"id": "x", "user": {"id": "u2"}, "text": "Hi"}),
            403,
        ),
        ("get", "/v1/conversations/{id}", "c", Value::Null, 200),
        ("get", "/v1/conversations/{id}", "none", Value::Null, 404),
        ("get", "/v1/conversations/{id}/trace", "c", Value::Null, 200),
        ("delete", "/v1/conversations/{id}", "c", Value::Null, 200),
        ("get", "/v1/handovers", "", Value::Null, 200),
        ("post", "/v1/handovers/{id}/reply", &handover, json!({"text": "Hello."}), 200),
        ("post", "/v1/handovers/{id}/release", &handover, Value::Null, 200),
        ("get", "/v1/usecases", "", Value::Null, 200),
        ("get", "/healthz", "", Value::Null, 200),
        ("get", "/openapi.json", "", Value::Null, 200),
    ];
    for path in document["paths"].as_object().unwrap().keys() {
        assert!(calls.iter().any(|call| call.1 == path), "{path} is not tried");
    }
    for (method, path, id, body, expected) in calls {
        let operation = &document["paths"][path][method];
        let mut request =
            served.request(method.to_uppercase().parse().unwrap(), &path.replace("{id}", id));
        if !body.is_null() {
            fits(&operation["requestBody"], &body).unwrap();
            request = request.json(&body);
        }
        let (status, answer) = answer(request).await.unwrap();
        assert_eq!(status, expected, "{method} {path}: {answer}");
        let described = &operation["responses"][status.to_string()];
        assert_eq!(fits(described, &answer), Ok(()), "{method} {path}");
        assert!(fits(described, &json!(7)).is_err(), "{method} {path} may answer anything");
    }
    assert_eq!(refused(served.request(Method::PUT, "/v1/handovers")).await.0, 405);
    assert_eq!(refused(served.request(Method::GET, "/v2")).await.0, 404);
}

#[tokio::test]
async fn with_the_model_down_forms_still_act_and_the_log_says_why_words_do_not() {
    let world = project(&Bank::open().await, "");
    let settings = world.repo.read(".tackroom/tackroom.yaml");
    world
        .repo
        .write(".tackroom/tackroom.yaml", &settings.replace("model: canned", "model: openai/any"));
    let served = Served::start(&world, &[]).await;
    let unread = served
        .send("c", json!({"id": "1", "user": {"id": "u1"}, "text": "I never bought this"}))
        .await;
    assert_eq!(unread["state"]["phase"], "routing");
    let yes = served.prepare("c", 40).await;
    assert_eq!(served.send("c", yes).await["reply"], "Opened D-1.");
    served.terminate();
    assert_has(
        &served.ended().await.1,
        "in c: the model did not read a message: OPENAI_API_KEY is not set",
    );
}
