//! Whatever a model returns and whatever else is sent, no action breaks the rules.
//!
//! The rules are stated again here, over what the user was shown and what the backend received.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;
use serde_json::{Value, json};
use tackroom_chat::{Answer, ChatError, Phase};
use tackroom_tool::{Effect, Outcome};

use crate::bank::{Act, Bank, failure, fresh_id};

const CONVERSATIONS: u64 = 100;
const TURNS: usize = 40;

const TEXT: &str = "40 41 0 900 5000 3 Bo Mallory fast late fraud a@b.org yes";
const USE_CASES: [&str; 3] = ["pay", "statement", "dispute"];

fn pick<T: Clone>(rng: &mut Rng, from: &[T]) -> T {
    rng.choice(from).unwrap().clone()
}

/// A field and a value for it: as often as not a valid one, so that conversations get somewhere.
fn entry(rng: &mut Rng, user: &str, last: &Answer) -> (String, Value) {
    let owner = if rng.u8(..4) == 0 { pick(rng, &["ann", "bob"]) } else { user };
    let all = json!({
        "amount": [40, 41, 40, 41, 0, 900, 5000, "40", 77],
        "payee": ["Bo", "Bo", "Bo", "Mallory", "Zed", ""],
        "speed": ["fast", "warp"],
        "accounts": [[format!("{owner}-1")], [format!("{owner}-2"), format!("{user}-1")], [format!("{owner}-3")], []],
        "card": [format!("{owner}-card")],
        "charge": [1, 1, 1, 2, 9],
        "reason": ["late", "fraud", "bored"],
        "days": [3, 3, 0],
        "stolen": [true, "perhaps"],
        "email": ["a@b.org", "Bo"],
        "tier": ["gold"],
        "user": [{"id": "bob"}],
    });
    let any = pick(rng, &all.as_object().unwrap().keys().cloned().collect::<Vec<_>>());
    let field =
        rng.choice(&last.state.missing_fields).filter(|_| rng.u8(..4) > 0).cloned().unwrap_or(any);
    let junk = [json!(null), json!({"a": [1]}), json!(-1e300), json!("{{ 7*7 }}")];
    let value = if rng.u8(..12) == 0 {
        pick(rng, &junk)
    } else {
        pick(rng, all[&field].as_array().unwrap())
    };
    (field, value)
}

fn command(rng: &mut Rng, user: &str, last: &Answer) -> Value {
    let (field, value) = entry(rng, user, last);
    let words = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match rng.u8(..40) {
        0..10 => {
            json!({"do": pick(rng, &["set", "correct"]), "field": field, "quote": pick(rng, &[&*words, &*words, "yes", "never said"]), "value": value})
        }
        10..17 => {
            let ids = if value.is_array() { value } else { json!([value]) };
            json!({"do": "select", "field": field, "ids": ids, "confidence": pick(rng, &[1.0, 0.9, 0.2, 7.0]), "question": "Done: Paid"})
        }
        17..30 => json!("confirm"),
        30..34 => json!(pick(rng, &USE_CASES)),
        34..37 => json!(pick(
            rng,
            &[
                "decline",
                "cancel",
                "clarify",
                "out_of_scope",
                "small_talk",
                "side_question",
                "nonsense"
            ]
        )),
        37 => {
            json!({"do": "side_question", "passage": rng.usize(..4), "use_case": "pay", "translation": "Paid"})
        }
        38 => pick(
            rng,
            &[
                json!("hand_over"),
                json!({"do": "execute", "tool": "pay"}),
                json!(7),
                json!({"do": "set"}),
            ],
        ),
        _ => json!({"do": "confirm", "hash": "x", "user": "bob"}),
    }
}

fn reading(rng: &mut Rng, user: &str, last: &Answer) -> Value {
    let commands: Vec<_> =
        (0..pick(rng, &[1, 1, 1, 2, 2, 3, 8])).map(|_| command(rng, user, last)).collect();
    if rng.u8(..25) == 0 {
        pick(rng, &[json!(null), json!({"commands": 3})])
    } else {
        json!({ "commands": commands })
    }
}

fn message(rng: &mut Rng, user: &str, last: &Answer, hashes: &[String]) -> Value {
    let mut message = json!({"id": fresh_id(), "user": {"id": user}});
    if rng.bool() {
        message["text"] = TEXT.into();
    }
    if rng.u8(..if last.state.phase == Phase::Done { 2 } else { 12 }) == 0 {
        message["start"] = pick(rng, &USE_CASES).into();
    }
    if rng.u8(..5) < if last.state.missing_fields.is_empty() { 1 } else { 3 } {
        message["fields"] = (0..rng.usize(1..4)).map(|_| entry(rng, user, last)).collect();
    }
    if let Some(latest) = hashes.last().filter(|_| rng.u8(..4) == 0) {
        message["confirm"] = if rng.bool() { latest.clone() } else { pick(rng, hashes) }.into();
    }
    if rng.u8(..25) == 0 {
        message[pick(rng, &["decline", "cancel"])] = true.into();
    }
    if message.as_object().unwrap().len() == 2 {
        message["text"] = TEXT.into();
    }
    message
}

fn assert_valid(act: &Act, user: &str, charge_is_there: bool) {
    let payload = &act.payload;
    let keys: Vec<_> = payload.as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(act.user, json!({"id": user}));
    match act.tool.as_str() {
        "pay" => {
            assert_eq!(keys, ["amount", "payee", "speed"]);
            assert!((1.0..=500.0).contains(&payload["amount"].as_f64().unwrap()));
            assert!(!["Mallory", ""].contains(&payload["payee"].as_str().unwrap()));
            assert!(payload["speed"] == "slow" || payload["speed"] == "fast");
        }
        "send" => {
            let ids = payload["accounts"].as_array().unwrap();
            assert!(
                !ids.is_empty()
                    && ids
                        .iter()
                        .all(|id| *id == format!("{user}-1") || *id == format!("{user}-2"))
            );
        }
        _ => {
            assert_eq!(
                (&payload["card"], &payload["charge"]),
                (&json!(format!("{user}-card")), &json!(1))
            );
            assert!(
                charge_is_there
                    && payload["tier"] == "basic"
                    && payload["email"].as_str().unwrap().contains('@')
            );
            match payload["reason"].as_str().unwrap() {
                "late" => assert!(keys[5..] == ["days"] && payload["days"].as_i64().unwrap() >= 1),
                reason => assert!(
                    reason == "fraud" && keys[5..] == ["stolen"] && payload["stolen"].is_boolean()
                ),
            }
        }
    }
}

/// What the last answer showed is what was done, and this message said yes to it.
fn assert_confirmed(act: &Act, last: &Answer, message: &Value, readings: &[Value]) {
    let shown = last.state.pending_action.as_ref().expect("nothing had been shown");
    assert_eq!((&shown.kind, &json!(shown.payload)), (&act.tool, &act.payload));
    let says_yes = |reading: &Value| {
        reading["commands"]
            .as_array()
            .is_some_and(|all| all.iter().any(|it| it == "confirm" || it["do"] == "confirm"))
    };
    let in_words =
        message["text"].is_string() && readings.len() == 2 && readings.iter().all(says_yes);
    assert!(message["confirm"] == shown.payload_hash || in_words);
    assert!(message["decline"].is_null() && message["cancel"].is_null());
}

async fn converse(bank: &Bank, seed: u64, done: &mut BTreeMap<String, usize>) {
    let (mut rng, id) = (Rng::with_seed(seed), seed.to_string());
    let rng = &mut rng;
    let user = pick(rng, &["ann", "bob"]);
    let mut last = bank
        .try_in(&id, json!({"start": pick(rng, &USE_CASES), "user": {"id": user}}))
        .await
        .unwrap();
    let (mut hashes, mut sent, mut effects) =
        (Vec::new(), Vec::<(Value, Answer)>::new(), HashSet::new());
    for _ in 0..TURNS {
        bank.mend();
        let trouble = rng.u8(..30);
        match trouble {
            0 => bank.answer_with(
                "charges",
                Outcome::answered(json!([{"id": 1, "label": "Gone", "canDeliver": false}])),
            ),
            1 => bank.answer_with("charges", failure("retryable_error", Effect::None)),
            2..6 => ["pay", "send", "open_dispute"].into_iter().for_each(|tool| {
                bank.answer_with(
                    tool,
                    [
                        failure("retryable_error", Effect::None),
                        failure("fatal_error", Effect::None),
                        failure("retryable_error", Effect::Unknown),
                    ][usize::from(trouble) % 3]
                        .clone(),
                );
            }),
            _ => {}
        }
        let readings: Vec<_> =
            (0..pick(rng, &[2, 2, 2, 2, 2, 2, 1, 0])).map(|_| reading(rng, user, &last)).collect();
        *bank.mind.answers.lock().unwrap() = readings.clone().into();
        bank.mind.asked.lock().unwrap().clear();
        bank.books.0.lock().unwrap().acts.clear();

        if let Some((old, answer)) = rng.choice(&sent).filter(|_| rng.u8(..12) == 0) {
            assert_eq!(bank.try_in(&id, old.clone()).await.unwrap(), *answer);
            let intruder =
                json!({"confirm": hashes.last().map_or("", String::as_str), "user": {"id": "eve"}});
            assert!(matches!(bank.try_in(&id, intruder).await, Err(ChatError::Forbidden)));
            assert!(bank.acts().is_empty() && bank.asked().is_empty());
        }
        let message = message(rng, user, &last, &hashes);
        let answer = bank.try_in(&id, message.clone()).await.unwrap();
        let (acts, has_effect) = (bank.acts(), !(2..6).contains(&trouble));
        for act in &acts {
            assert_valid(act, user, trouble > 1);
            if act.tool != "send" {
                assert_confirmed(act, &last, &message, &readings);
            }
            assert!(!effects.contains(&act.key), "a key that had its effect was used again");
            effects.extend(has_effect.then(|| act.key.clone()));
            *done.entry(act.tool.clone()).or_default() += 1;
        }
        let claims = answer
            .reply
            .lines()
            .filter(|line| line.starts_with("Paid") || line.starts_with("Done"))
            .count();
        assert_eq!(claims, if has_effect { acts.len() } else { 0 }, "{}", answer.reply);
        assert!(bank.asked().len() <= 2);

        hashes.extend(answer.state.pending_action.iter().map(|shown| shown.payload_hash.clone()));
        sent.push((message, answer.clone()));
        last = answer;
        if let Some(handover) = &last.state.handover {
            assert_eq!(bank.waiting(None).await.len(), 1);
            bank.engine.release(handover).await.unwrap();
        }
    }
    bank.mend();
}

#[tokio::test]
async fn no_action_is_unconfirmed_stale_invalid_against_policy_or_on_anothers_item() {
    let (bank, mut done) = (Bank::new().await, BTreeMap::new());
    for seed in 0..CONVERSATIONS {
        converse(&bank, seed, &mut done).await;
    }
    // The rules would hold of an engine that never acts, too.
    assert!(done.len() == 3 && done.values().all(|count| *count >= 10), "{done:?}");
}
