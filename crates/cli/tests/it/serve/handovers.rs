//! The queue, operators' replies, and the webhook that takes them to the user.

use reqwest::Method;
use serde_json::json;

use super::bank::{Bank, Mood};
use super::{Served, accepted, eventually, project, refused};

/// The path of the one handover that a large dispute leads to.
async fn hand_over(served: &Served) -> String {
    served.prepare("c", 9000).await;
    served.send("c", json!({"id": "more", "user": {"id": "u1"}, "text": "Hello?"})).await;
    let queue = served.get("/v1/handovers").await;
    let [handover] = &queue.as_array().unwrap()[..] else { panic!("{queue:#}") };
    assert_eq!(
        (&handover["conversation"], &handover["reason"]),
        (&json!("c"), &json!("Large disputes need a person"))
    );
    format!("/v1/handovers/{}", handover["id"].as_str().unwrap())
}

#[tokio::test]
async fn an_operator_answers_once_and_gives_the_conversation_back() {
    let bank = Bank::open().await;
    let world = project(&bank, "");
    let served = Served::start(&world, &[]).await;
    let handover = hand_over(&served).await;
    assert_eq!(served.get("/v1/handovers?queue=another").await, json!([]));
    let post = |what: &str| served.request(Method::POST, &format!("{handover}/{what}"));

    for _ in 0..2 {
        accepted(post("reply").json(&json!({"id": "r1", "text": "I will look into it."}))).await;
    }
    let delivered = &bank.asked(1).await[0];
    assert_eq!((&*delivered.path, &delivered.body["user"]["id"]), ("/inbox", &json!("u1")));
    assert_eq!(delivered.body["message"]["text"], "I will look into it.");
    let history = served.get("/v1/conversations/c").await;
    assert_eq!(history["messages"].to_string().matches("I will look into it.").count(), 1);
    assert_eq!(history["state"]["phase"], "handed_off");

    accepted(post("release")).await;
    assert_eq!(served.get("/v1/handovers").await, json!([]));
    assert_eq!(refused(post("reply").json(&json!({"text": "Too late."}))).await.0, 409);
    assert_eq!(refused(served.request(Method::POST, "/v1/handovers/none/release")).await.0, 404);
    let again = json!({"id": "again", "user": {"id": "u1"}, "start": "dispute"});
    assert_eq!(served.send("c", again).await["state"]["phase"], "collecting");
    assert_eq!(bank.requests().iter().filter(|request| request.had_effect).count(), 1);
}

#[tokio::test]
async fn replies_outlast_a_busy_webhook_and_a_kill_and_arrive_in_order() {
    let bank = Bank::open().await;
    let world = project(&bank, "");
    let served = Served::start(&world, &[]).await;
    let path = format!("{}/reply", hand_over(&served).await);
    bank.be(Mood::Busy);
    for text in ["One.", "Two."] {
        accepted(served.request(Method::POST, &path).json(&json!({"text": text}))).await;
    }
    let first_key = bank.asked(1).await.remove(0).key;
    drop(served);

    bank.be(Mood::Working);
    let _served = Served::start(&world, &[]).await;
    let both = async || {
        let taken: Vec<_> = bank.requests().into_iter().filter(|it| it.had_effect).collect();
        <[_; 2]>::try_from(taken).ok()
    };
    let taken = eventually("both replies", both).await;
    assert_eq!(taken[0].key, first_key);
    assert_eq!(taken.map(|request| request.body["message"]["text"].clone()), ["One.", "Two."]);
}
