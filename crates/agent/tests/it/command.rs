//! The `command` agent.

use serde_json::json;
use tackroom_agent::Outcome;
use tackroom_core::Cost;
use tackroom_testkit::Provider;

use crate::headless::rig::{Rig, broken, failure, mistakes, unavailable};

fn running(script: &str) -> Rig {
    Rig::new(&format!("kind: command, run: {}", json!(script)), [])
}

#[tokio::test]
async fn a_large_task_arrives_intact_in_the_workspace() {
    let mut rig = running("cat > task; echo Done");
    rig.require(json!({ "type": "object" }));
    rig.visit.task = "$(touch x) {{ 7*7 }} é\r\n".repeat(100_000);
    assert_eq!(rig.answer(None).await.text, "Done");
    assert!(std::fs::read_to_string(rig.repo.path().join("task")).unwrap() == rig.visit.task);
    assert_eq!(rig.spent().2, Cost::Unknown);
    assert!(rig.agent.priced().unwrap_err().contains("cost_usd"));
}

#[tokio::test]
async fn a_retry_gets_the_task_and_the_feedback_and_each_call_is_paid() {
    let mut rig = Rig::new("kind: command, run: cat, cost_usd: 0.25", []);
    rig.answer(None).await;
    assert_eq!(rig.answer(Some("It fails")).await.text, "Do the task\n\nIt fails");
    assert_eq!((rig.spent().0, rig.spent().2), (2, Cost::Known(0.5)));
}

#[tokio::test]
async fn output_is_all_of_stdout_or_nothing() {
    let schema = json!({ "type": "object" });
    for (script, output) in [
        (r#"echo thinking >&2; cat "$TACKROOM_OUTPUT_SCHEMA""#, Some(schema.clone())),
        ("echo Here it is: {}", None),
        ("echo {} {}", None),
    ] {
        let mut rig = running(script);
        rig.require(schema.clone());
        assert_eq!(rig.answer(None).await.output, output);
    }
}

#[tokio::test]
async fn the_exit_code_says_how_it_ended() {
    unavailable(running("exit 75").attempt(None).await);
    assert!(broken(running("no-such-agent").attempt(None).await).contains("no-such-agent"));
    let failed = failure(running("echo it broke >&2; exit 3").attempt(None).await);
    assert!(failed.contains("exit 3") && failed.ends_with("it broke"), "{failed}");
}

#[tokio::test]
async fn it_is_confined_and_has_model_keys_but_no_tracker_token() {
    let mut rig = running(r#"echo > ../outside; echo "$ANTHROPIC_API_KEY,$GH_TOKEN""#);
    rig.set_environment(|environment| environment.with("GH_TOKEN", "secret"));
    assert_eq!(rig.answer(None).await.text, format!("{},", Provider::KEY));
    assert_eq!(rig.scratch.path().join("outside").exists(), !rig.visit.shell.is_sandboxed());
}

#[tokio::test]
async fn it_stops_when_told_to() {
    let mut rig = running("sleep 600");
    assert_eq!(rig.cut_short(0, true).await, Some(Outcome::Stopped));
}

#[tokio::test]
async fn only_an_absolute_path_is_called_missing() {
    let probe = async |script: &str| {
        let rig = running(script);
        rig.agent.probe(rig.visit.shell.host()).await
    };
    for script in
        ["./agent", "cd sub && ./agent", "A=1 agent", "if true; then cat; fi", "/bin/sh x"]
    {
        assert!(probe(script).await.is_ok(), "{script}");
    }
    assert!(probe("/no/such/agent --quiet").await.unwrap_err().contains("/no/such/agent"));
}

#[test]
fn mistakes_in_its_yaml_are_found() {
    assert!(mistakes("{ kind: command }").contains("needs `run`"));
    let found = mistakes("{ kind: command, run: 'agent ${{ ctx.work.body }}', cost_usd: -1 }");
    assert!(found.contains("cannot stand in a command") && found.contains("0 or more"), "{found}");
}
