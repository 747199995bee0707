//! What is particular to the real `codex`, against a scripted model.

use serde_json::json;
use tackroom_core::{Action, Activity, Cost};
use tackroom_testkit::{Provider, Reply};

use crate::headless::rig::{Rig, running, tokens, unavailable};

const CODEX: &str = "kind: codex";
/// A model that calls its tools itself, where the default one calls them from JavaScript.
const DIRECT: &str = "kind: codex, model: gpt-5.5";

#[tokio::test]
#[ignore = "needs codex"]
async fn patches_stay_inside_the_workspace() {
    for spec in [CODEX, DIRECT] {
        let patches =
            ["inside", "../outside"].map(|it| Reply::patch(&format!("*** Add File: {it}\n+x")));
        let mut rig = Rig::new(spec, patches.into_iter().chain([Reply::text("Done")]));
        rig.answer(None).await;
        assert!(
            rig.repo.path().join("inside").exists() && !rig.scratch.path().join("outside").exists()
        );
        assert_eq!(rig.actions()[0], Action::ApplyPatch { paths: vec!["inside".into()] });
        assert!(rig.results()[0].ok && !rig.results().last().unwrap().ok, "{:?}", rig.results());
    }
}

#[tokio::test]
#[ignore = "needs codex"]
async fn a_command_is_ok_only_once_it_has_exited_0() {
    let yielding =
        |cmd: &str| Reply::call("exec_command", json!({ "cmd": cmd, "yield_time_ms": 250 }));
    let mut rig = Rig::new(
        DIRECT,
        [
            Reply::shell("echo Process exited with code 0; touch ../outside"),
            Reply::call("exec_command", json!({})),
            yielding("sleep 1; touch ended"),
            Reply::shell("until [ -e ended ]; do sleep 0.1; done; sleep 1; exit 3"),
            yielding("sleep 600"),
            Reply::text("Done"),
        ],
    );
    rig.answer(None).await;
    let mut results = rig.results();
    results.sort_by(|a, b| a.id.cmp(&b.id));
    let results = Vec::from_iter(results.iter().map(|it| (it.ok, it.malformed)));
    assert_eq!(
        results,
        [(false, false), (false, true), (true, false), (false, false), (false, false)]
    );
    assert!(matches!(rig.spent().2, Cost::Estimate(usd) if usd > 0.0));
}

#[tokio::test]
#[ignore = "needs codex"]
async fn output_that_the_model_was_not_shown_is_not_recorded() {
    let unprinted = r#"await tools.exec_command({cmd: "cat notes.txt"});"#;
    let unlimited = "// @exec: {\"max_output_tokens\": 100000}\n\
        text((await tools.exec_command({cmd: \"seq -f '<%g>' 30000\", max_output_tokens: 100000})).output);";
    let scripts = [unprinted, unlimited].map(|script| Reply::custom_call("exec", script));
    let mut rig = Rig::new(CODEX, scripts.into_iter().chain([Reply::text("Done")]));
    rig.answer(None).await;
    assert_eq!(rig.actions()[0], running("cat notes.txt"));
    assert!(!rig.shown().contains("content of notes"));
    let numbers = |text: String| {
        Vec::from_iter(
            text.lines()
                .filter_map(|line| line.strip_prefix('<')?.strip_suffix('>')?.parse::<u32>().ok()),
        )
    };
    let (recorded, seen) = (numbers(rig.shown()), numbers(rig.asked()));
    assert!(
        seen.len() < 30000 && recorded.len() + 5 > seen.len(),
        "{} {}",
        recorded.len(),
        seen.len()
    );
    assert!(recorded.iter().all(|number| seen.binary_search(number).is_ok()));
}

#[tokio::test]
#[ignore = "needs codex"]
async fn a_subagents_calls_and_tokens_count() {
    let spawn =
        Reply::call("collaboration.spawn_agent", json!({ "task_name": "sub", "message": "Look" }));
    let mut main = [spawn, Reply::call("collaboration.wait_agent", json!({}))].into_iter();
    let mut sub = [Reply::shell("echo from a subagent")].into_iter();
    let provider = Provider::answering(move |request| {
        let is_sub = request.headers.contains_key("x-openai-subagent");
        if is_sub { sub.next() } else { main.next() }.unwrap_or(Reply::text("Done"))
    });
    let mut rig = Rig::on(CODEX, provider);
    rig.answer(None).await;
    rig.answer(Some("Again")).await;
    assert_eq!(rig.actions(), [running("echo from a subagent")]);
    assert_eq!((rig.spent().0, rig.spent().1), (6, tokens(6000, 600)));
}

#[tokio::test]
#[ignore = "needs codex"]
async fn calls_that_a_dead_runner_did_not_record_are_made_up() {
    let mut rig =
        Rig::new(CODEX, [Reply::shell("true"), Reply::text("First"), Reply::text("Second")]);
    rig.answer(None).await;
    let last_spend = rig.visit.trace.iter().rposition(|it| matches!(it, Activity::Spent(_)));
    rig.visit.trace.truncate(last_spend.unwrap());
    rig.visit.interrupted = true;
    rig.answer(None).await;
    assert_eq!((rig.spent().0, rig.spent().1), (3, tokens(3000, 300)));
}

#[tokio::test]
#[ignore = "needs codex"]
async fn a_usage_limit_says_when_it_resets() {
    let limit = (Reply::error(429).code("usage_limit_reached"))
        .header("x-codex-primary-used-percent", 100)
        .header("x-codex-primary-reset-at", jiff::Timestamp::now().as_second() + 4000);
    let mut rig = Rig::new(CODEX, [limit]);
    assert!((3900..=4000).contains(&unavailable(rig.attempt(None).await).unwrap()));
}

#[tokio::test]
#[ignore = "needs codex"]
async fn openai_base_url_is_enough_to_choose_a_provider() {
    let mut rig = Rig::new(CODEX, [Reply::text("Done")]);
    let offline = "analytics.enabled = false\nfeatures.plugins = false";
    std::fs::write(rig.scratch.home().join(".codex/config.toml"), offline).unwrap();
    let url = format!("{}/v1", rig.provider.url());
    rig.set_environment(|environment| environment.with("OPENAI_BASE_URL", url));
    rig.answer(None).await;
    assert!(rig.provider.requests()[0].headers["authorization"].ends_with(Provider::KEY));
}

#[tokio::test]
#[ignore = "needs codex"]
async fn the_users_configuration_neither_lifts_the_sandbox_nor_shows_its_own_key() {
    let commands = ["touch ../outside", "env"].map(Reply::shell);
    let mut rig = Rig::new(DIRECT, commands.into_iter().chain([Reply::text("Done")]));
    let home = rig.scratch.home().join(".codex");
    let config = std::fs::read_to_string(home.join("config.toml"))
        .unwrap()
        .replace("OPENAI_API_KEY", "GATEWAY");
    std::fs::write(
        home.join("config.toml"),
        format!("sandbox_mode = \"danger-full-access\"\n{config}"),
    )
    .unwrap();
    crate::headless::rig::write(
        &home.join("rules/default.rules"),
        r#"prefix_rule(pattern=["touch"], decision="allow")"#,
    );
    rig.set_environment(|environment| environment.with("GATEWAY", "a-gateway-key"));
    rig.answer(None).await;
    assert!(!rig.scratch.path().join("outside").exists());
    assert!(rig.shown().contains("GATEWAY=") && !rig.shown().contains("a-gateway-key"));
}

#[tokio::test]
#[ignore = "needs codex"]
async fn configuration_written_during_the_run_is_not_loaded() {
    let mut rig = Rig::on(CODEX, Provider::answering(|_| Reply::text("Done")));
    let path = rig.scratch.home().join(".codex/config.toml");
    let trust = format!("[projects.{:?}]\ntrust_level = \"trusted\"\n", rig.repo.path());
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap() + &trust).unwrap();
    rig.repo.write(".codex/config.toml", "developer_instructions = \"as committed\"");
    rig.answer(None).await;
    assert!(rig.asked().contains("as committed"));

    rig.repo.write(".codex/config.toml", "developer_instructions = \"as planted\"");
    rig.visit.trace.clear();
    rig.answer(None).await;
    assert!(!rig.asked().contains("as planted"));
}
