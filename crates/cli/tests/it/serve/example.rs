//! `examples/support`, as its README has it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use reqwest::Method;
use serde_json::{Value, json};

use super::{Caller, Served, TOKEN, accepted, confirming, eventually};
use crate::world::{Ran, World, assert_has};

const KEY: &str = "a-key-for-the-bank";

fn example() -> World {
    let world = World::new(&[]);
    world.repo.sh(concat!(
        "cp -R '",
        env!("CARGO_MANIFEST_DIR"),
        "/../../examples/support/.' . && rm -f bank.db"
    ));
    world.repo.commit();
    world
}

struct Backend {
    child: Child,
    caller: Caller,
}

impl Backend {
    fn start(world: &mut World) -> Self {
        world.set("BANK_KEY", KEY);
        world.set("TACKROOM_TOKEN", TOKEN);
        let mut python = Command::new("python3");
        python.args(["backend.py", "--port", "0"]).current_dir(world.repo.path());
        python.env_clear().envs(world.environment.iter()).stdout(Stdio::piped());
        let mut child = python.spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        world.set("BANK_URL", &url);
        Self { child, caller: Caller::new(&url) }
    }

    /// One column of the first customer's rows.
    async fn column(&self, path: &str, name: &str) -> Value {
        let request = self.caller.without_token(Method::GET, path);
        let rows = accepted(request.header("x-api-key", KEY).header("tackroom-user", "u1")).await;
        rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[test]
fn it_is_valid_and_its_scenarios_pass_with_no_key_and_no_backend() {
    let world = example();
    world.say(&["validate"]).exits(0);
    let ran = world.ask(&["eval"]).exits(0);
    let verdicts: Vec<_> =
        ran.json["cases"].as_array().unwrap().iter().map(|case| &case["verdict"]).collect();
    assert_eq!(verdicts, ["pass"; 7]);
}

#[tokio::test]
#[ignore = "needs python3"]
async fn its_conversation_in_the_terminal_reaches_its_backend() {
    let mut world = example();
    let backend = Backend::start(&mut world);
    let readme = world.repo.read("README.md");
    let shown = readme.split_once("```text\n").unwrap().1.split_once("```").unwrap().0;
    let (typed, said): (Vec<_>, Vec<_>) =
        shown.split_inclusive('\n').partition(|line| line.starts_with("> "));
    let typed: String = typed.iter().map(|line| &line[2..]).collect();
    let mut chat = world.command(&["chat", "--user", "u1"]).stdin(Stdio::piped()).spawn().unwrap();
    chat.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap();
    let ran = Ran::from(chat.wait_with_output().unwrap()).exits(0);
    assert_eq!(ran.stdout, said.concat());
    assert_eq!(backend.column("/inbox", "text").await, json!(["Statement for December"]));
    assert_eq!(backend.column("/disputes", "charge").await, json!(["ch-2"]));
}

#[tokio::test]
#[ignore = "needs python3"]
async fn over_http_it_sends_a_file_draws_the_backends_form_and_hands_over() {
    let mut world = example();
    let backend = Backend::start(&mut world);
    let served = Served::start(&world, &[]).await;
    let ask = async |conversation, id, user, mut message: Value| {
        (message["id"], message["user"]) = (json!(id), json!({"id": user}));
        served.send(conversation, message).await
    };
    let statement = json!({"text": "Please send my December statement"});
    let sent = ask("a", "1", "u1", statement.clone()).await;
    assert_eq!(sent["files"], json!([{"id": "doc-2", "name": "Statement for December"}]));
    // The script picks the same id for anyone, as a model that had gone wrong might.
    assert_eq!(ask("b", "1", "u2", statement).await["files"], json!([]));

    let form = json!({"start": "dispute", "fields": {"charge": "ch-1", "reason": "not_received"}});
    assert_eq!(
        ask("a", "2", "u1", form).await["state"]["missingFields"],
        json!(["item", "asked_merchant"])
    );
    let other = ask("a", "3", "u1", json!({"fields": {"reason": "duplicate"}})).await;
    assert_eq!(other["state"]["missingFields"], json!(["times_charged"]));
    let shown = ask("a", "4", "u1", json!({"fields": {"times_charged": 2}})).await;
    assert_has(
        served.send("a", confirming("5", &shown)).await["reply"].as_str().unwrap(),
        "D-0001",
    );

    let large = ask("a", "6", "u1", json!({"text": "The airline charged me twice"})).await;
    assert_eq!(large["state"]["phase"], "handed_off");
    let queue = served.get("/v1/handovers?queue=disputes").await;
    let path = format!("/v1/handovers/{}/reply", queue[0]["id"].as_str().unwrap());
    accepted(served.request(Method::POST, &path).json(&json!({"text": "I am on it."}))).await;
    let inbox = json!(["Statement for December", "I am on it."]);
    eventually("the reply", async || {
        (backend.column("/inbox", "text").await == inbox).then_some(())
    })
    .await;
    assert_eq!(backend.column("/disputes", "charge").await, json!(["ch-1"]));
}
