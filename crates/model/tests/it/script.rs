//! Scripts of replies.

use std::path::Path;

use serde_json::json;
use tackroom_core::{Cost, Diagnostics};
use tackroom_model::{Failure, Models};
use tackroom_testkit::Scratch;

use crate::{greet, load, named};

fn scripted(scratch: &Scratch, script: &str) -> Result<Models, Diagnostics> {
    std::fs::create_dir_all(scratch.path().join(".tackroom")).unwrap();
    std::fs::write(scratch.path().join(".tackroom/r.yaml"), script).unwrap();
    load(scratch.path(), "a: {script: r.yaml}\nb: {script: ./.tackroom/r.yaml}", &[])
}

#[tokio::test]
async fn replies_come_in_order_to_whoever_names_the_file_until_they_run_out() {
    let script = "- {say: Looking., call: read_file, with: {path: a.py}}\n\
                  - calls: [{call: run_tests}, {call: run_command, with: {command: ls}}]\n\
                  - output: {findings: []}";
    let models = scripted(&Scratch::new(), script).unwrap();
    assert_eq!(models.script_files(), [Path::new(".tackroom/r.yaml")]);
    let [a, b] = ["a", "b"].map(|name| models.get(&named(name)).unwrap());

    let first = greet(&a).await.unwrap();
    assert_eq!((&*first.said.text, first.spend.cost), ("Looking.", Cost::Known(0.0)));
    assert_eq!(first.said.calls[0].input, json!({"path": "a.py"}));
    let calls = greet(&b).await.unwrap().said.calls;
    assert_eq!(Vec::from_iter(calls.iter().map(|call| &call.name)), ["run_tests", "run_command"]);
    assert_eq!(greet(&a).await.unwrap().said.text, r#"{"findings":[]}"#);
    let reason = "the script .tackroom/r.yaml has run out after 3 model calls; add a reply to it";
    assert_eq!(greet(&a).await, Err(Failure::Broken { reason: reason.to_owned() }));
}

#[tokio::test]
async fn a_resumed_script_skips_only_its_own_recorded_replies() {
    let (scratch, script) = (Scratch::new(), "[say: one, say: two, say: three]");
    let before = scripted(&scratch, script).unwrap().get(&named("a")).unwrap();
    let own = greet(&before).await.unwrap().spend;
    let other = tackroom_core::Spend { model: Some("another".to_owned()), ..own.clone() };

    let resumed = scripted(&scratch, script).unwrap();
    resumed.continue_after([&own, &other].into_iter());
    assert_eq!(greet(&resumed.get(&named("b")).unwrap()).await.unwrap().said.text, "two");
}

#[test]
fn a_script_is_checked_when_it_is_loaded() {
    let scratch = Scratch::new();
    for (script, expected) in [
        ("- say: a\n- sya: b", ".tackroom/r.yaml:2:3: unknown key `sya`"),
        ("- with: {path: a}", "`with` needs a `call`"),
        ("- {call: a, output: 1}", "only one of"),
        ("- {}", "a reply needs"),
        ("[]", "no replies"),
    ] {
        let found = scripted(&scratch, script).unwrap_err().to_string();
        assert!(found.contains(expected), "{script}: {found}");
    }
    let outside = load(&scratch.home(), "a: {script: ../.tackroom/../../.tackroom/r.yaml}", &[]);
    assert!(outside.unwrap_err().to_string().contains("there is no script"));
}
