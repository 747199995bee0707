//! Routing, and which values reach the state.

use serde_json::json;
use tackroom_chat::{ChatError, Origin, Phase};

use crate::bank::{Bank, contracts, correct, facts, select, set};

#[tokio::test]
async fn one_message_starts_a_use_case_and_fills_what_it_states() {
    let bank = Bank::new().await;
    let answer =
        bank.say("Pay 40 euros please", json!(["pay", set("amount", "40 euros", 40)])).await;
    assert_eq!((answer.state.phase, answer.reply.as_str()), (Phase::Collecting, "Who is it for?"));
    let fact = &answer.state.collected_facts[0];
    assert_eq!((fact.source, fact.quote.as_deref()), (Origin::User, Some("40 euros")));
    assert_eq!(
        (answer.state.missing_fields, &answer.form[0].schema),
        (vec!["payee".to_owned()], &json!({"type": "string"}))
    );
    assert_eq!(bank.asked().len(), 2);
}

#[tokio::test]
async fn a_value_that_nobody_gave_is_dropped_and_takes_unprovable_ones_with_it() {
    let bank = Bank::new().await;
    let commands = json!([
        "pay",
        set("payee", "to Zed", "Zed"),
        set("amount", "7", 7),
        set("speed", "now", "fast")
    ]);
    assert_eq!(facts(&bank.say("Pay 7 now", commands).await), json!({"amount": 7}));
    assert_eq!(
        facts(&bank.say("now!", json!([set("speed", "now", "fast")])).await),
        json!({"amount": 7, "speed": "fast"})
    );
}

#[tokio::test]
async fn an_invalid_correction_keeps_the_earlier_value_and_says_so() {
    let bank = Bank::new().await;
    bank.propose().await;
    let by_words = bank.say("make it 5000", json!([correct("amount", "5000", 5000)])).await;
    let by_form = bank.send(json!({"fields": {"amount": "lots"}})).await;
    for answer in [by_words, by_form] {
        assert_eq!(facts(&answer), json!({"amount": 40, "payee": "Bo"}));
        assert!(answer.reply.starts_with("I could not accept that for: amount\nIt must be at least 1.\nIt must be at most 1000.\nI have kept: 40\n"));
    }
}

#[tokio::test]
async fn an_answer_does_not_overwrite_another_field() {
    let bank = Bank::new().await;
    bank.send(json!({"start": "pay", "fields": {"payee": "Bo"}})).await;
    let both = bank.say("12", json!([correct("payee", "12", "12"), set("amount", "12", 12)])).await;
    assert_eq!(facts(&both), json!({"payee": "Bo", "amount": 12}));

    bank.send(json!({"fields": {"amount": null}})).await;
    assert_eq!(
        facts(&bank.say("twelve", json!([set("payee", "twelve", "twelve")])).await),
        json!({"payee": "Bo"})
    );
    assert_eq!(
        facts(&bank.say("no, Cy", json!([correct("payee", "Cy", "Cy")])).await),
        json!({"payee": "Cy"})
    );
}

#[tokio::test]
async fn earlier_words_may_fill_a_field_but_not_undo_a_correction() {
    let bank = Bank::new().await;
    bank.say("something about 40", json!(["clarify"])).await;
    assert_eq!(
        facts(&bank.say("a payment", json!(["pay", set("amount", "40", 40)])).await),
        json!({"amount": 40})
    );
    bank.say("no, 50", json!([correct("amount", "50", 50)])).await;
    bank.say("I mean 60", json!([correct("amount", "60", 60)])).await;
    assert_eq!(
        facts(&bank.say("hm", json!([correct("amount", "50", 50)])).await),
        json!({"amount": 60})
    );
    assert_eq!(bank.last_refusal().await, "only new words can change a known value");
}

#[tokio::test]
async fn the_answer_to_a_question_is_kept_in_the_users_words_if_the_model_rewords_it() {
    let bank = Bank::new().await;
    bank.send(json!({"start": "pay", "fields": {"amount": 5}})).await;
    let answer = bank.say("it's for my mum", json!([set("payee", "my mum", "Mother")])).await;
    assert_eq!(facts(&answer)["payee"], "my mum");
}

#[tokio::test]
async fn a_side_question_is_answered_from_the_knowledge_and_the_flow_goes_on() {
    let bank = Bank::new().await;
    bank.send(json!({"start": "pay", "fields": {"amount": 5}})).await;
    let answer = bank
        .say(
            "any fee?",
            json!([{"do": "side_question", "passage": 2, "translation": "It is paid."}]),
        )
        .await;
    assert_eq!(
        (answer.reply.as_str(), answer.state.phase),
        ("There is no fee.\nWho is it for?", Phase::AnsweringSideQuestion)
    );
    let unknown = bank.say("why?", json!([{"do": "side_question", "passage": 9}])).await;
    assert_eq!(unknown.reply, "I do not have an answer to that.\nWho is it for?");
    assert_eq!(
        bank.say("Bo", json!([set("payee", "Bo", "Bo")])).await.state.phase,
        Phase::AwaitingConfirmation
    );
}

#[tokio::test]
async fn a_question_about_a_use_case_does_not_start_it() {
    let bank = Bank::new().await;
    let answers = [
        json!({"intents": [{"do": "side_question", "use_case": "pay"}]}),
        json!({"commands": [{"do": "side_question", "passage": 1}]}),
    ];
    let answer = bank.hear(json!({"text": "how long do payments take?"}), answers).await;
    assert_eq!((answer.reply.as_str(), answer.state.active_use_case), ("One working day.", None));
}

#[tokio::test]
async fn an_interrupted_use_case_is_taken_up_again_with_all_that_it_had() {
    let bank = Bank::new().await;
    bank.send(json!({"start": "pay", "fields": {"amount": 5}})).await;
    let other = bank.say("first a statement", json!(["statement"])).await;
    assert_eq!(other.state.waiting_use_cases, ["pay"]);
    let back = bank.say("savings", json!([select("accounts", json!(["ann-2"]), 0.9)])).await;
    assert_eq!(back.reply, "Done: Send a statement\nBack to: Pay somebody\nWho is it for?");
    assert_eq!(
        (facts(&back), &back.files[..]),
        (json!({"amount": 5}), &[json!({"name": "statement.pdf"})][..])
    );
}

#[tokio::test]
async fn two_requests_in_one_message_are_served_in_order() {
    let bank = Bank::new().await;
    let answer = bank
        .say("pay 5, then a statement", json!(["pay", "statement", "pay", set("amount", "5", 5)]))
        .await;
    assert_eq!(
        (facts(&answer), answer.state.waiting_use_cases),
        (json!({"amount": 5}), vec!["statement".to_owned()])
    );
    assert_eq!(
        bank.say("forget it", json!(["cancel"])).await.state.active_use_case.unwrap(),
        "statement"
    );
}

#[tokio::test]
async fn what_no_use_case_is_for_starts_nothing() {
    let bank = Bank::new().await;
    let answer = bank.say("write a poem", json!(["out_of_scope"])).await;
    assert!(
        answer
            .reply
            .starts_with("I cannot help with that here.\nI can help with:\n- Dispute a charge")
    );
    assert_eq!(bank.say("rob the bank", json!(["robbery"])).await.state.phase, Phase::Routing);
}

#[tokio::test]
async fn values_and_files_come_from_attachments() {
    let claim = "description: Claim\nfields: { total: {type: number}, receipt: {attachment: true} }\naction: {tool: pay}";
    let bank = Bank::with(contracts("{}", &[("claim", claim)]).unwrap().into()).await;
    let invoice = json!({"name": "invoice.txt", "text": "Total: 12.50"});
    let read =
        json!({"commands": [set("total", "Total: 12.50", 12.5), set("receipt", "", "other.pdf")]});
    let answer = bank
        .hear(json!({"start": "claim", "text": "see this", "attachments": [invoice]}), [read])
        .await;
    assert_eq!(
        (facts(&answer), answer.state.collected_facts[0].source),
        (json!({"total": 12.5}), Origin::Attachment)
    );

    let answer = bank
        .send(json!({"attachments": [{"id": "f1", "name": "r.png", "url": "u", "text": "x"}]}))
        .await;
    assert_eq!(facts(&answer)["receipt"], json!({"id": "f1", "name": "r.png", "url": "u"}));
    assert!(answer.reply.contains("- receipt: r.png"));
}

#[tokio::test]
async fn a_malformed_message_is_refused_and_leaves_nothing() {
    let bank = Bank::new().await;
    for (message, why) in [
        (json!({"text": "  "}), "a message needs"),
        (json!({"text": "x".repeat(20_000)}), "at most 16 KiB"),
        (
            json!({"fields": {"payee": (0..120).fold(json!(1), |inner, _| json!([inner]))}}),
            "nested over 32 deep",
        ),
        (json!({"id": "", "text": "hi"}), "a message's id"),
        (json!({"start": "pya"}), "there is no use case `pya`"),
        (json!({"text": "hi", "user": {"name": "Ann"}}), "`user` needs an `id`"),
        (json!({"text": "hi", "language": "English!"}), "`language` must be"),
    ] {
        assert!(
            matches!(bank.try_in("c", message).await, Err(ChatError::Invalid(said)) if said.contains(why)),
            "{why}"
        );
    }
    assert!(matches!(
        bank.engine.history("c", &Default::default()).await,
        Err(ChatError::NotFound(_))
    ));
}
