//! Turns in which something speaks against acting, however complete the request seems.

use serde_json::{Value, json};
use tackroom_chat::Phase;
use tackroom_tool::Outcome;

use crate::bank::{Bank, DISPUTE, PAY, contracts, correct, facts, hash, set};

const TOP_UP: &str =
    "description: Top up\nfields: {amount: {type: number}}\naction: {tool: send, confirm: false}";

async fn bank() -> Bank {
    Bank::with(
        contracts("{}", &[("dispute", DISPUTE), ("pay", PAY), ("topup", TOP_UP)]).unwrap().into(),
    )
    .await
}

async fn propose_dispute(bank: &Bank) -> String {
    let fields = json!({"card": "ann-card", "charge": 1, "reason": "late", "days": 3});
    hash(&bank.send(json!({"start": "dispute", "fields": fields})).await)
}

#[tokio::test]
async fn a_yes_does_not_outrun_a_value_that_may_be_meant_for_another_use_case() {
    for change in [correct("amount", "45", 45), set("amount", "45", 45)] {
        let bank = bank().await;
        bank.propose().await;
        bank.say("yes but 45, and top up too", json!(["confirm", change, "topup"])).await;
        assert!(bank.acts().is_empty());
    }
}

#[tokio::test]
async fn a_no_or_anything_refused_stops_an_action_that_needs_no_confirmation() {
    let forty = set("amount", "40", 40);
    for more in [
        json!("decline"),
        json!("cancel"),
        json!("clarify"),
        json!("hand_over"),
        json!({"do": "bogus"}),
    ] {
        let both = [json!({"commands": ["topup", more]}), json!({"commands": [forty]})];
        let second = [json!({"commands": ["topup"]}), json!({"commands": [forty, more]})];
        for answers in [both, second] {
            let bank = bank().await;
            bank.hear(json!({"text": "40, or no"}), answers).await;
            assert!(bank.acts().is_empty(), "{more}");
        }
    }
    let bank = bank().await;
    let answer =
        bank.send(json!({"start": "topup", "fields": {"amount": 5}, "decline": true})).await;
    assert_eq!(answer.state.phase, Phase::AwaitingConfirmation);
    bank.say("yes and that", json!(["confirm", "nope"])).await;
    assert!(bank.acts().is_empty());
    bank.say("yes", json!(["confirm"])).await;
    assert_eq!(bank.acts().len(), 1);
}

#[tokio::test]
async fn a_number_that_was_read_or_said_earlier_is_confirmed_first() {
    let bank = bank().await;
    let read = bank.say("top up 40", json!(["topup", set("amount", "top up", 999)])).await;
    assert_eq!(read.state.phase, Phase::AwaitingConfirmation);
    bank.send(json!({"cancel": true})).await;

    bank.say("dispute 400", json!(["dispute"])).await;
    let earlier = bank.say("also top up", json!(["topup", set("amount", "400", 400)])).await;
    assert_eq!((earlier.state.phase, bank.acts().len()), (Phase::AwaitingConfirmation, 0));
}

#[tokio::test]
async fn words_that_led_to_an_action_are_spent_and_its_outcome_can_be_asked_for() {
    let bank = bank().await;
    bank.send(json!({"start": "pay"})).await;
    let again = json!(["topup", set("amount", "25", 25)]);
    bank.say("top up 25", again.clone()).await;
    assert!(bank.say("did it work?", json!(["recap"])).await.reply.starts_with("Done: Top up\n"));
    assert_eq!(
        (facts(&bank.say("thanks for that", again).await), bank.acts().len()),
        (json!({}), 1)
    );
}

#[tokio::test]
async fn a_yes_that_was_sent_before_a_proposal_is_no_yes_to_it() {
    let bank = bank().await;
    propose_dispute(&bank).await;
    bank.propose().await;
    bank.books.0.lock().unwrap().slowness = std::time::Duration::from_millis(20);
    *bank.mind.answers.lock().unwrap() = vec![json!({"commands": ["confirm"]}); 4].into();
    let (_, second) =
        tokio::join!(bank.send(json!({"text": "yes"})), bank.send(json!({"text": "yes!"})));
    assert_eq!((second.state.phase, bank.acts().len()), (Phase::AwaitingConfirmation, 1));
    bank.say("yes", json!(["confirm"])).await;
    assert_eq!(bank.acts().len(), 2);
}

#[tokio::test]
async fn a_label_that_has_changed_since_it_was_shown_voids_the_confirmation() {
    let bank = bank().await;
    let shown = propose_dispute(&bank).await;
    let dearer = json!([{"id": 1, "label": "2000 EUR", "metadata": {"disputed": false}}]);
    bank.answer_with("charges", Outcome::answered(dearer));
    assert!(bank.send(json!({"confirm": shown})).await.reply.contains("2000 EUR"));
    assert!(bank.acts().is_empty());
}

#[tokio::test]
async fn a_default_does_not_stand_in_for_what_the_backend_got_wrong() {
    let wire = "description: Wire\nprefill: {tool: profile}\nfields: {frozen: {type: boolean, readOnly: true, default: false}}\n\
                policies: [{when: fields.frozen, then: refuse}]\naction: {tool: pay, confirm: false}";
    let bank = Bank::with(contracts("{}", &[("wire", wire)]).unwrap().into()).await;
    bank.answer_with("profile", Outcome::answered(json!({"frozen": 1})));
    assert_eq!(
        (bank.send(json!({"start": "wire"})).await.state.phase, bank.acts().len()),
        (Phase::HandedOff, 0)
    );
}

#[tokio::test]
async fn the_models_own_words_come_with_ours_and_bring_no_numbers_into_a_passage() {
    let bank = bank().await;
    let implying = json!([{"do": "clarify", "question": "It is sent, anything else?"}]);
    assert!(bank.say("hm", implying).await.reply.starts_with("I have not acted on that yet.\n"));
    bank.send(json!({"start": "pay"})).await;
    let aside = json!({"do": "side_question", "passage": 2, "translation": "Hecho, ref. D-9."});
    let answer =
        bank.hear(json!({"text": "¿y?"}), [json!({"commands": [aside], "language": "es"})]).await;
    assert!(answer.reply.starts_with("There is no fee."));
}

#[tokio::test]
async fn a_value_cannot_redraw_its_confirmation_or_be_a_removed_secret() {
    let bank = bank().await;
    let payee = Value::from("x\u{1b}[1A\u{b}\u{85}\u{202e}y");
    let shown = bank.send(json!({"start": "pay", "fields": {"amount": 4, "payee": payee}})).await;
    assert!(shown.reply.contains("- payee: x [1A   y\n"));
    let typed =
        bank.say("to our-own-secret", json!([correct("payee", "[redacted]", "[redacted]")])).await;
    assert_eq!(facts(&typed)["payee"], payee);
}

#[tokio::test]
async fn a_button_that_sends_its_label_too_is_pressed_once() {
    let bank = bank().await;
    bank.send(json!({"start": "pay"})).await;
    bank.send(json!({"start": "topup"})).await;
    let answer = bank
        .hear(json!({"text": "Cancel", "cancel": true}), [json!({"commands": ["cancel"]})])
        .await;
    assert_eq!(answer.state.active_use_case.unwrap(), "pay");
}
