//! Tools that are commands.

use serde_json::json;
use tackroom_tool::Effect;

use crate::{ACT, Rig, gist};

fn running(script: &str) -> Rig {
    Rig::new(&json!({"t": {"run": script, "timeout_seconds": 60}}).to_string())
}

#[tokio::test]
async fn values_reach_a_command_as_data_and_the_models_key_does_not() {
    let rig = running(
        r#"printf '%s|' "$INPUT_NOTE" "$TACKROOM_USER_ID" "$TACKROOM_IDEMPOTENCY_KEY" "$OPENAI_API_KEY" > seen
           echo 'a warning' >&2; cat"#,
    );
    let arguments = json!({"note": "$(echo hi); 'x'", "long": "y".repeat(200_000)});
    let outcome = rig.call("t", ACT, arguments.clone()).await;
    assert_eq!((outcome.effect, outcome.envelope.data), (Effect::Done, arguments));
    assert_eq!(rig.file("seen"), "$(echo hi); 'x'|ü/1|key-1||");

    let outcome = rig.call("t", ACT, json!({"note": "a\0b"})).await;
    assert_eq!(gist(&outcome), (Effect::None, "invalid_arguments"));
}

#[tokio::test]
async fn a_command_that_fails_may_have_acted_unless_it_says_otherwise() {
    let refusal = r#"echo '{"status": "fatal_error", "reasonCode": "closed"}'; exit 1"#;
    let cases = [
        ("echo Traceback >&2; exit 1", (Effect::Unknown, "failed"), 1),
        ("echo '{\"status\": \"ok\"}'; exit 1", (Effect::Unknown, "failed"), 1),
        ("exit 75", (Effect::None, "busy"), 3),
        (refusal, (Effect::None, "closed"), 1),
    ];
    let tried = cases.map(async |(script, expected, runs)| {
        let rig = running(&format!("echo >> runs; {script}"));
        let outcome = rig.call("t", ACT, json!({})).await;
        assert_eq!((gist(&outcome), rig.file("runs").len()), (expected, runs), "{script}");
        assert_eq!(outcome.detail.contains("Traceback"), script.contains("Traceback"));
        assert!(!outcome.envelope.brief().to_string().contains("Traceback"));
    });
    futures::future::join_all(tried).await;
}

#[tokio::test]
async fn a_command_that_runs_out_of_time_may_have_acted_and_is_not_run_again() {
    let rig = Rig::new("t: { run: 'echo >> runs; sleep 600', timeout_seconds: 1 }");
    assert_eq!(gist(&rig.call("t", ACT, json!({})).await), (Effect::Unknown, "timeout"));
    assert!(rig.file("runs").len() <= 1);
}
