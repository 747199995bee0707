//! The queue, its operators and the webhook.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tackroom_chat::{ChatError, OperatorReply, Phase, Role};
use tackroom_tool::Effect;

use crate::bank::{Bank, facts, failure, hash, usual};

fn reply(id: &str) -> OperatorReply {
    OperatorReply { id: Some(id.to_owned()), text: format!("Reply {id}") }
}

#[tokio::test]
async fn a_policy_hands_over_once_and_the_agent_then_keeps_out() {
    let bank = Bank::new().await;
    let answer = bank.send(json!({"start": "pay", "fields": {"amount": 900}})).await;
    assert_eq!(
        answer.reply,
        "Large payments need a person\nI have passed this to a person, who will reply here."
    );
    assert_eq!((answer.state.phase, facts(&answer)), (Phase::HandedOff, json!({"amount": 900})));
    bank.send(json!({"hand_over": true})).await;
    bank.say("a statement", json!(["statement"])).await;

    let waiting = bank.waiting(Some("payments")).await;
    assert_eq!(
        (waiting.len(), &waiting[0].fields["amount"], waiting[0].conversation.as_str()),
        (1, &json!(900), "c")
    );
    assert!(bank.asked().is_empty() && bank.waiting(Some("default")).await.is_empty());
}

#[tokio::test]
async fn after_a_release_the_user_goes_on_but_has_to_confirm_again() {
    let bank = Bank::new().await;
    let shown = bank.propose().await;
    let id = bank
        .say("yes, or get me a human", json!(["confirm", "hand_over"]))
        .await
        .state
        .handover
        .unwrap();
    bank.engine.reply(&id, reply("1")).await.unwrap();
    assert_eq!(bank.send(json!({"text": "thanks"})).await.reply, "");
    for _ in 0..2 {
        bank.engine.release(&id).await.unwrap();
    }
    assert!(matches!(bank.engine.reply(&id, reply("2")).await, Err(ChatError::Conflict(_))));
    assert!(bank.waiting(None).await.is_empty());

    assert_eq!(hash(&bank.send(json!({"confirm": shown})).await), shown);
    assert!(bank.acts().iter().all(|act| act.tool == "notify"));
    let roles: Vec<_> = bank.messages().await.iter().map(|said| said.role).collect();
    assert_eq!(roles[3..6], [Role::Assistant, Role::Operator, Role::User]);
}

#[tokio::test]
async fn replies_outlast_a_webhook_that_is_down_and_arrive_in_order() {
    let bank = Bank::new().await;
    let id = bank.send(json!({"hand_over": true})).await.state.handover.unwrap();
    bank.answer_with("notify", failure("retryable_error", Effect::Unknown));
    for name in ["1", "1", "2"] {
        bank.engine.reply(&id, reply(name)).await.unwrap();
    }
    while bank.acts().len() < 3 {
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }

    let trace = format!("{:?}", bank.engine.trace("c").await.unwrap());
    assert_eq!(trace.matches("the webhook did not take the reply `1`").count(), 1);

    bank.mend();
    let later = || Timestamp::now() + SignedDuration::from_mins(1);
    let next = Bank::on(bank.store.clone(), usual(), bank.books.clone(), "bank", later);
    // The first process may not have let go of the deliveries yet.
    let mut delivered = 0;
    while delivered < 2 {
        delivered += next.engine.recover().await.unwrap();
    }
    assert_eq!((delivered, next.engine.recover().await.unwrap()), (2, 0));
    let mut sent: Vec<_> =
        bank.acts().iter().map(|act| (act.key.clone(), act.payload["message"].clone())).collect();
    sent.dedup();
    let message = |id| json!({"id": id, "from": "operator", "text": format!("Reply {id}")});
    assert_eq!(
        sent.into_iter().map(|(_, message)| message).collect::<Vec<_>>(),
        [message("1"), message("2")]
    );
}
