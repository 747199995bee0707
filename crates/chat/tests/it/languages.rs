//! Replies in the user's language.

use serde_json::{Map, Value, json};
use tackroom_tool::Effect;

use crate::bank::{Asked, Bank, contracts, failure, hash, set};

/// What a model would answer to the request in `text`: here, each phrase in capitals.
fn translation(text: &str) -> Value {
    let numbered: Map<String, Value> =
        serde_json::from_str(text.split_once("{1}: ").unwrap().1.lines().next().unwrap()).unwrap();
    numbered
        .into_iter()
        .map(|(number, phrase)| (number, phrase.as_str().unwrap().to_uppercase()))
        .collect()
}

/// A Spanish user's first message, once to learn which phrases are asked for and once in earnest.
async fn spanish(tamper: fn(&mut Value)) -> (Bank, tackroom_chat::Answer) {
    let commands = json!([set("amount", "40", 40), set("payee", "Bo", "Bo")]);
    let (message, route) =
        (json!({"text": "paga 40 a Bo"}), json!({"intents": ["pay"], "language": "es"}));
    let probe = Bank::new().await;
    probe.hear(message.clone(), [route.clone()]).await;
    let Asked { situation, .. } = probe.asked().remove(1);
    let mut phrases = translation(&situation);
    tamper(&mut phrases);

    let bank = Bank::new().await;
    let answer =
        bank.hear(message, [route, json!({"commands": commands, "phrases": phrases})]).await;
    (bank, answer)
}

#[tokio::test]
async fn phrases_are_translated_within_two_calls_and_outcomes_then_need_no_model() {
    let (bank, answer) = spanish(|_| {}).await;
    assert_eq!(
        answer.reply,
        "PLEASE CHECK THIS: PAY SOMEBODY\n- AMOUNT: 40\n- PAYEE: Bo\n- SPEED: slow\nSHALL I GO AHEAD?"
    );
    bank.answer_with("pay", failure("retryable_error", Effect::None));
    assert!(
        bank.send(json!({"confirm": hash(&answer)}))
            .await
            .reply
            .starts_with("THAT DID NOT GO THROUGH")
    );
    bank.mend();
    assert_eq!(bank.send(json!({"confirm": hash(&answer)})).await.reply, "PAID 40 AS P-7.");
    assert_eq!(bank.asked().len(), 2);

    let back = bank
        .hear(json!({"text": "thanks"}), [json!({"intents": ["small_talk"], "language": "en"})])
        .await;
    assert!(back.reply.starts_with("How can I help?"));
}

#[tokio::test]
async fn a_translation_that_loses_a_value_is_not_used() {
    let drop_holes = |phrases: &mut Value| {
        phrases
            .as_object_mut()
            .unwrap()
            .values_mut()
            .for_each(|it| *it = it.as_str().unwrap().replace("{1}", "1000").into());
    };
    let (bank, answer) = spanish(drop_holes).await;
    assert_eq!(bank.send(json!({"confirm": hash(&answer)})).await.reply, "Paid 40 as P-7.");
}

#[tokio::test]
async fn a_project_in_another_language_can_give_its_own_words() {
    let use_case = "description: Zahlen\nfields: {betrag: {type: number, description: der Betrag}}";
    let settings = "language: de\nreplies: {ask: 'Bitte nennen Sie: {1}'}";
    let bank = Bank::with(contracts(settings, &[("zahlen", use_case)]).unwrap().into()).await;
    assert_eq!(bank.send(json!({"start": "zahlen"})).await.reply, "Bitte nennen Sie: der Betrag");
    assert!(
        bank.asked()[0].message.contains("Shall I go ahead?")
            && !bank.asked()[0].message.contains("Betrag")
    );
}

#[tokio::test]
async fn an_answer_that_invents_a_value_does_not_change_the_language() {
    let bank = Bank::new().await;
    bank.send(json!({"start": "pay"})).await;
    let muddled = json!({"commands": [set("payee", "Zed", "Zed")], "language": "fr"});
    bank.hear(json!({"text": "hm"}), [muddled]).await;
    assert_eq!(bank.asked().len(), 1);
    bank.hear(json!({"text": "euh"}), [json!({"commands": [], "language": "fr"})]).await;
    assert!(bank.asked()[2].message.contains("into the language `fr`"));
}
