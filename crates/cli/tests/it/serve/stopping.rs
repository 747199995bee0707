//! Starting, stopping and being killed in the middle of an action.

use reqwest::Method;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::bank::{Bank, Mood};
use super::{Served, answer, eventually, project};
use crate::world::{World, assert_has};

/// A server in the middle of an action: the bank has acted, and has not said so.
struct Acting {
    bank: Bank,
    world: World,
    served: Served,
    /// The message that confirmed it, and its caller.
    yes: Value,
    waiting: JoinHandle<reqwest::Result<(u16, Value)>>,
}

impl Acting {
    async fn begin(tool_settings: &str, flags: &[&str]) -> Self {
        let bank = Bank::open().await;
        let world = project(&bank, tool_settings);
        let served = Served::start(&world, flags).await;
        let yes = served.prepare("c", 40).await;
        bank.be(Mood::Silent);
        let waiting = tokio::spawn(answer(served.message("c", &yes)));
        bank.asked(1).await;
        Self { bank, world, served, yes, waiting }
    }
}

#[tokio::test]
async fn it_does_not_start_without_a_token_a_free_port_or_its_tools_secrets() {
    let bank = Bank::open().await;
    let mut world = project(&bank, "");
    let taken = bank.url.trim_start_matches("http://");
    assert_has(&world.say(&["serve", "--listen", taken]).exits(2).stderr, "cannot listen on");

    let settings = world.repo.read(".tackroom/tackroom.yaml");
    let secret = "headers_env: { Authorization: BANK_AUTH }, url:";
    world.repo.write(".tackroom/tackroom.yaml", &settings.replace("url:", secret));
    let ran = world.say(&["serve", "--listen", "127.0.0.1:0"]);
    assert!(ran.code != Some(0) && ran.stderr.contains("BANK_AUTH"), "{ran:?}");

    for token in ["", " \n"] {
        world.set("TACKROOM_TOKEN", token);
        assert_has(
            &world.say(&["serve", "--listen", "127.0.0.1:0"]).exits(2).stderr,
            "TACKROOM_TOKEN",
        );
    }
}

#[tokio::test]
async fn asked_to_stop_it_takes_nothing_new_and_answers_what_it_has_begun() {
    let Acting { bank, world: _world, served, waiting, .. } = Acting::begin("", &[]).await;

    served.terminate();
    let health = async || answer(served.without_token(Method::GET, "/healthz")).await.err();
    eventually("the port to close", health).await;
    bank.be(Mood::Working);
    assert_eq!(waiting.await.unwrap().unwrap().1["reply"], "Opened D-1.");
    assert_eq!(served.ended().await.0, Some(0));
}

#[tokio::test]
async fn an_action_that_outlasts_the_grace_is_finished_by_the_next_start_with_the_same_key() {
    let Acting { bank, world, served, yes, .. } = Acting::begin("", &["--grace", "0"]).await;
    served.terminate();
    let (code, log) = served.ended().await;
    assert_eq!(code, Some(3), "{log}");

    bank.be(Mood::Working);
    let served = Served::start(&world, &[]).await;
    // Nobody asks for it, and so the user hears of it through the webhook.
    let requests = bank.asked(3).await;
    assert_eq!((&requests[1].key, requests[1].had_effect), (&requests[0].key, false));
    assert_eq!(
        (&*requests[2].path, &requests[2].body["message"]["text"]),
        ("/inbox", &json!("Opened D-1."))
    );
    assert_eq!(served.send("c", yes).await["reply"], "Opened D-1.");
}

#[tokio::test]
async fn an_action_that_cannot_be_repeated_safely_goes_to_a_person_after_a_kill() {
    let Acting { bank, world, served, yes, .. } = Acting::begin("idempotent: false", &[]).await;
    drop(served);

    bank.be(Mood::Working);
    let served = Served::start(&world, &[]).await;
    let answer = served.send("c", yes).await;
    assert_eq!(answer["state"]["phase"], "handed_off", "{answer:#}");
    assert!(!answer["reply"].as_str().unwrap().contains("Opened"));
    assert_eq!(served.get("/v1/handovers").await.as_array().unwrap().len(), 1);
    assert_eq!(bank.requests().iter().filter(|request| request.path == "/disputes").count(), 1);
}

#[tokio::test]
async fn a_caller_that_hangs_up_does_not_abandon_its_action() {
    let Acting { bank, world: _world, served, yes, waiting } =
        Acting::begin("idempotent: false", &[]).await;
    waiting.abort();
    assert_eq!(served.get("/v1/conversations/c").await["state"]["phase"], "executing");

    bank.be(Mood::Working);
    assert_eq!(served.send("c", yes).await["reply"], "Opened D-1.");
    assert_eq!(bank.requests().len(), 1);
}

#[tokio::test]
async fn two_servers_on_one_store_act_once_and_answer_alike_however_slow_the_backend() {
    let bank = Bank::open().await;
    let world = project(&bank, "idempotent: false");
    let (one, two) = (Served::start(&world, &[]).await, Served::start(&world, &[]).await);
    let yes = one.prepare("c", 40).await;
    bank.be(Mood::Silent);
    let slowly = async {
        // Longer than a process may be silent before it is taken for dead.
        tokio::time::sleep(std::time::Duration::from_secs(5)).await;
        bank.be(Mood::Working);
    };
    let (first, second, ()) = tokio::join!(one.send("c", yes.clone()), two.send("c", yes), slowly);
    assert_eq!((&first["reply"], &first), (&json!("Opened D-1."), &second));
    assert_eq!(bank.requests().len(), 1);
}
