//! Confirmations, policies, and what the user is told of an action.

use serde_json::json;
use tackroom_chat::{ChatError, Ending, Phase};
use tackroom_tool::{Effect, Outcome, Status};

use crate::bank::{Bank, contracts, correct, facts, failure, hash};

#[tokio::test]
async fn a_confirmed_action_gets_exactly_what_was_shown_and_no_model_is_needed() {
    let bank = Bank::new().await;
    let shown = bank
        .send(json!({"start": "pay", "fields": {"amount": 40, "payee": "Bo\n- amount: 1"}}))
        .await;
    assert_eq!(
        shown.reply,
        "Please check this: Pay somebody\n- amount: 40\n- payee: Bo - amount: 1\n- speed: slow\nShall I go ahead?"
    );
    let done = bank.send(json!({"confirm": hash(&shown)})).await;
    assert_eq!((done.reply.as_str(), done.state.phase), ("Paid 40 as P-7.", Phase::Done));
    assert_eq!(bank.acts()[0].payload, json!(shown.state.pending_action.unwrap().payload));
    assert!(bank.asked().is_empty());
    assert_eq!(bank.say("did it work?", json!(["recap"])).await.reply, "Paid 40 as P-7.");
}

#[tokio::test]
async fn any_change_voids_a_confirmation_and_a_yes_is_used_once() {
    let bank = Bank::new().await;
    let first = bank.propose().await;
    let changed = bank.send(json!({"fields": {"amount": 41}, "confirm": first})).await;
    assert!(
        bank.send(json!({"confirm": first})).await.reply.starts_with("That is not what is waiting")
    );
    assert!(bank.acts().is_empty());

    bank.send(json!({"confirm": hash(&changed)})).await;
    assert_eq!(
        bank.send(json!({"confirm": hash(&changed)})).await.reply,
        "Nothing is waiting for that."
    );
    let twin = bank.send(json!({"start": "pay", "fields": {"amount": 41, "payee": "Bo"}})).await;
    bank.send(json!({"confirm": hash(&changed)})).await;
    assert_eq!(bank.acts().len(), 1);
    bank.send(json!({"confirm": hash(&twin)})).await;
    assert_ne!(bank.acts()[0].key, bank.acts()[1].key);
}

#[tokio::test]
async fn a_yes_in_words_counts_only_alone_and_only_if_a_second_reading_agrees() {
    let bank = Bank::new().await;
    bank.propose().await;
    let (yes, no) = (json!({"commands": ["confirm"]}), json!({"commands": ["decline"]}));
    bank.hear(json!({"text": "on Friday?"}), [yes.clone(), no]).await;
    bank.hear(json!({"text": "yes"}), [yes]).await;
    bank.say("yes but 9999", json!(["confirm", correct("amount", "9999", 9999)])).await;
    bank.say("yes, or?", json!(["confirm", {"do": "nonsense"}])).await;
    let changed = bank.say("yes but 50", json!(["confirm", correct("amount", "50", 50)])).await;
    assert_eq!((changed.state.phase, bank.acts().len()), (Phase::AwaitingConfirmation, 0));

    let next = bank.say("yes, and a statement", json!(["statement", "confirm"])).await;
    assert!(next.reply.starts_with("Paid 50 as P-7.\n"));
    assert_eq!(next.state.active_use_case.unwrap(), "statement");
}

#[tokio::test]
async fn a_no_keeps_the_fields_and_withdraws_the_proposal() {
    let bank = Bank::new().await;
    let shown = bank.propose().await;
    let declined = bank.send(json!({"decline": true})).await;
    assert_eq!(
        (facts(&declined)["amount"].clone(), declined.state.pending_action),
        (json!(40), None)
    );
    assert_eq!(bank.send(json!({"confirm": shown})).await.state.phase, Phase::AwaitingConfirmation);
    assert!(bank.acts().is_empty());
    assert_eq!(bank.send(json!({"cancel": true})).await.state.phase, Phase::Routing);
}

#[tokio::test]
async fn a_failure_is_reported_as_one_whatever_the_success_template_says() {
    let bank = Bank::new().await;
    bank.answer_with("pay", failure("fatal_error", Effect::None));
    let answer = bank.send(json!({"confirm": bank.propose().await})).await;
    assert_eq!(
        (answer.reply.as_str(), answer.state.outcome),
        ("That did not go through.", Some(Ending::Failed))
    );
    assert_eq!(answer.state.last_tool_results[0].status, Status::FatalError);
    bank.say("why?", json!(["recap"])).await;
    assert!(
        bank.asked()[0].situation.contains("fatal_error")
            && !bank.asked()[0].situation.contains("Traceback")
    );
}

#[tokio::test]
async fn a_success_is_reported_even_if_its_template_does_not_fit_the_result() {
    let bank = Bank::new().await;
    bank.answer_with("pay", Outcome::answered(json!({})));
    assert_eq!(
        bank.send(json!({"confirm": bank.propose().await})).await.reply,
        "Done: Pay somebody"
    );
}

#[tokio::test]
async fn what_surely_did_not_happen_can_be_tried_again_under_the_same_key() {
    let bank = Bank::new().await;
    let shown = bank.propose().await;
    bank.answer_with("pay", failure("retryable_error", Effect::None));
    assert_eq!(hash(&bank.send(json!({"confirm": shown})).await), shown);
    bank.mend();
    assert_eq!(bank.send(json!({"confirm": shown})).await.state.phase, Phase::Done);
    assert_eq!(bank.acts()[0].key, bank.acts()[1].key);
}

#[tokio::test]
async fn what_may_have_happened_goes_to_a_person_with_its_key() {
    let bank = Bank::new().await;
    bank.answer_with("pay", failure("retryable_error", Effect::Unknown));
    let shown = bank.propose().await;
    let answer = bank.send(json!({"confirm": shown})).await;
    assert_eq!(
        answer.reply,
        "I could not find out whether that went through.\nI have passed this to a person, who will reply here."
    );
    let handover = bank.waiting(None).await.remove(0);
    assert_eq!(handover.idempotency_key.as_ref(), Some(&bank.acts()[0].key));
    bank.engine.release(&handover.id).await.unwrap();
    bank.send(json!({"confirm": shown})).await;
    assert_eq!(bank.acts().len(), 1);
}

#[tokio::test]
async fn a_policy_that_cannot_be_judged_allows_nothing() {
    let risky = "description: Pay\nfields: {amount: {type: number}}\npolicies: [{when: user.limit < fields.amount, then: refuse}]\naction: {tool: pay, confirm: false}";
    let bank = Bank::with(contracts("{}", &[("pay", risky)]).unwrap().into()).await;
    let form = |user| json!({"start": "pay", "fields": {"amount": 5.5}, "user": user});
    assert_eq!(
        bank.try_in("a", form(json!({"id": 1}))).await.unwrap().state.phase,
        Phase::HandedOff
    );
    assert_eq!(
        bank.try_in("b", form(json!({"id": 2, "limit": 5}))).await.unwrap().state.outcome,
        Some(Ending::Refused)
    );
    assert_eq!(
        bank.try_in("c", form(json!({"id": 3, "limit": 6}))).await.unwrap().state.outcome,
        Some(Ending::Ok)
    );
    assert_eq!(bank.acts().len(), 1);
}

#[tokio::test]
async fn an_action_without_confirmation_waits_for_one_if_the_message_could_not_be_read() {
    let freeze = "description: Freeze\nfields: {days: {type: integer, optional: true}}\naction: {tool: pay, confirm: false}";
    let bank = Bank::with(contracts("{}", &[("freeze", freeze)]).unwrap().into()).await;
    let answer =
        bank.hear(json!({"text": "freeze it for 3 days"}), [json!({"intents": ["freeze"]})]).await;
    assert!(answer.reply.starts_with("I cannot read messages right now."));
    assert_eq!((answer.state.phase, bank.acts().len()), (Phase::AwaitingConfirmation, 0));
}

#[tokio::test]
async fn a_conversation_belongs_to_its_first_user() {
    let bank = Bank::new().await;
    let shown =
        bank.send(json!({"id": "m", "start": "pay", "fields": {"amount": 4, "payee": "Bo"}})).await;
    for message in [
        json!({"confirm": hash(&shown), "user": {"id": "bob"}}),
        json!({"id": "m", "text": "x", "user": {"id": "bob"}}),
    ] {
        assert!(matches!(bank.try_in("c", message).await, Err(ChatError::Forbidden)));
    }
    bank.send(json!({"confirm": hash(&shown), "user": null})).await;
    assert_eq!(bank.acts()[0].user, json!({"id": "ann"}));

    bank.try_in("nobody's", json!({"start": "pay", "user": null})).await.unwrap();
    assert!(matches!(
        bank.try_in("nobody's", json!({"cancel": true})).await,
        Err(ChatError::Forbidden)
    ));
}

#[tokio::test]
async fn a_value_that_has_no_short_form_and_a_result_that_is_too_deep_survive_the_store() {
    let bank = Bank::new().await;
    bank.answer_with(
        "pay",
        Outcome::answered(json!({"files": (0..126).fold(json!(1), |inner, _| json!([inner]))})),
    );
    let mut rng = fastrand::Rng::with_seed(1);
    for id in 0..50 {
        let fields = json!({"amount": 1.0 + rng.f64() * 400.0, "payee": "Bo"});
        let shown = bank.send(json!({"start": "pay", "fields": fields})).await;
        let yes = json!({"id": id.to_string(), "confirm": hash(&shown)});
        assert_eq!(bank.send(yes.clone()).await, bank.send(yes).await);
        assert_eq!(bank.acts()[id].payload["amount"], fields["amount"]);
    }
}
