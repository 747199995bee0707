//! Catalogs, forms and facts that come from a backend.

use serde_json::json;
use tackroom_chat::{Ending, Phase};
use tackroom_tool::{Effect, Outcome};

use crate::bank::{Bank, facts, failure, hash, select, set};

#[tokio::test]
async fn only_a_confident_choice_of_the_users_own_deliverable_items_is_acted_on() {
    let bank = Bank::new().await;
    assert_eq!(
        bank.send(json!({"start": "statement"})).await.reply,
        "Please choose: accounts\n- Current\n- Savings"
    );
    for (ids, confidence) in [
        (json!(["bob-1"]), 1.0),
        (json!(["ann-1", "ann-3"]), 1.0),
        (json!(["ann-1"]), 0.69),
        (json!([]), 1.0),
    ] {
        assert_eq!(
            facts(&bank.say("that one", json!([select("accounts", ids, confidence)])).await),
            json!({})
        );
    }
    assert_eq!(facts(&bank.send(json!({"fields": {"accounts": ["bob-1"]}})).await), json!({}));
    assert!(bank.acts().is_empty());

    let answer = bank
        .say("both", json!([select("accounts", json!(["ann-1", "ann-2", "ann-1"]), 0.7)]))
        .await;
    assert_eq!(
        (answer.state.outcome, &bank.acts()[0].payload),
        (Some(Ending::Ok), &json!({"accounts": ["ann-1", "ann-2"]}))
    );
}

#[tokio::test]
async fn an_unsure_model_may_ask_a_question_but_not_make_a_statement() {
    let bank = Bank::new().await;
    bank.send(json!({"start": "statement"})).await;
    for (question, is_shown) in [
        ("Current or savings?", true),
        ("I have sent it.", false),
        ("It is sent. Anything else?", false),
    ] {
        let mut unsure = select("accounts", json!(["ann-1"]), 0.4);
        unsure["question"] = question.into();
        assert_eq!(bank.say("mine", json!([unsure])).await.reply.contains(question), is_shown);
    }
}

#[tokio::test]
async fn one_form_fills_fields_that_depend_on_each_other_in_any_order() {
    let bank = Bank::new().await;
    let fields = json!({"days": 3, "charge": "1", "reason": "late", "card": "ann-card"});
    let answer = bank.send(json!({"start": "dispute", "fields": fields})).await;
    assert_eq!(
        answer.reply,
        "Please check this: Dispute a charge\n- card: Visa\n- charge: Cafe on \"ann-card\"\n- reason: late\n\
         - email: ann@example.org\n- tier: basic\n- days: 3\nShall I go ahead?"
    );
    assert_eq!(answer.state.pending_action.unwrap().payload["charge"], 1);
}

#[tokio::test]
async fn a_changed_field_brings_another_form_and_the_old_ones_values_go() {
    let bank = Bank::new().await;
    bank.send(json!({"start": "dispute", "fields": {"card": "ann-card", "charge": 1, "reason": "late", "days": 3}})).await;
    let answer = bank.send(json!({"fields": {"reason": "fraud"}})).await;
    assert_eq!(
        (facts(&answer).get("days"), answer.state.missing_fields),
        (None, vec!["stolen".to_owned()])
    );
    let answer = bank.say("it was taken", json!([set("stolen", "was taken", true)])).await;
    assert!(answer.reply.contains("- stolen: yes"));
}

#[tokio::test]
async fn the_user_may_correct_what_the_backend_knows_unless_it_is_read_only() {
    let bank = Bank::new().await;
    let fields = json!({"email": "new@example.org", "tier": "gold", "card": "bob-card"});
    let answer = bank.send(json!({"start": "dispute", "fields": fields})).await;
    assert_eq!(facts(&answer), json!({"email": "new@example.org", "tier": "basic"}));
    assert_eq!(
        facts(&bank.send(json!({"fields": {"email": "nonsense"}})).await)["email"],
        "new@example.org"
    );
    assert!(answer.reply.ends_with("Please choose: card\n- Visa"));
}

#[tokio::test]
async fn a_policy_sees_the_chosen_item_and_need_not_wait_for_other_fields() {
    let bank = Bank::new().await;
    let answer =
        bank.send(json!({"start": "dispute", "fields": {"card": "ann-card", "charge": 2}})).await;
    assert_eq!(
        (answer.reply.as_str(), answer.state.outcome),
        ("I cannot do that.", Some(Ending::Refused))
    );
}

#[tokio::test]
async fn an_item_that_has_gone_since_the_proposal_voids_it() {
    let bank = Bank::new().await;
    let fields = json!({"card": "ann-card", "charge": 1, "reason": "late", "days": 3});
    let shown = hash(&bank.send(json!({"start": "dispute", "fields": fields})).await);
    bank.answer_with("charges", Outcome::answered(json!([{"id": 3, "label": "Taxi"}])));
    assert_eq!(bank.send(json!({"confirm": shown})).await.state.missing_fields, ["charge"]);
    assert!(bank.acts().is_empty());
}

#[tokio::test]
async fn nothing_is_done_while_a_lookup_fails_and_the_same_yes_works_afterwards() {
    let bank = Bank::new().await;
    let fields = json!({"card": "ann-card", "charge": 1, "reason": "late", "days": 3});
    let shown = hash(&bank.send(json!({"start": "dispute", "fields": fields})).await);
    for broken in [
        failure("retryable_error", Effect::None),
        Outcome::answered(json!("<html>")),
        Outcome::answered(json!([{"id": 1}])),
    ] {
        bank.answer_with("charges", broken);
        assert!(
            bank.send(json!({"confirm": shown})).await.reply.starts_with("I cannot look that up")
        );
    }
    assert!(bank.acts().is_empty());
    bank.mend();
    assert_eq!(bank.send(json!({"confirm": shown})).await.state.phase, Phase::Done);
}

#[tokio::test]
async fn an_empty_catalog_ends_the_use_case() {
    let bank = Bank::new().await;
    bank.answer_with("accounts", Outcome::answered(json!([])));
    assert_eq!(
        bank.send(json!({"start": "statement"})).await.reply,
        "There is nothing to choose from for: accounts"
    );
}
