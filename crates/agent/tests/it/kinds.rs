//! What the engine may ask of any kind of agent, and the one that does nothing.

use tackroom_agent::Agent;
use tackroom_core::{Cost, Reply};

use crate::headless::rig::Rig;

#[tokio::test]
async fn the_idle_agent_says_nothing_and_costs_nothing() {
    let mut rig = Rig::new("kind: claude", []);
    rig.agent = Agent::Idle;
    assert_eq!(rig.answer(None).await, Reply::default());
    assert_eq!(rig.prompts(), ["Do the task"]);
    assert_eq!((rig.spent().0, rig.spent().2), (0, Cost::ZERO));
}

#[test]
fn only_a_built_in_agent_without_tools_needs_no_workspace() {
    let needs = |spec| Rig::new(spec, []).agent.needs_workspace();
    assert!(!needs("kind: builtin, model: openai/any, tools: []"));
    assert!(needs("kind: builtin, model: openai/any") && needs("kind: claude, tools: []"));
}

#[tokio::test]
async fn a_clis_version_is_found_in_what_it_prints() {
    for (name, prints) in [("claude", "2.1.3 (Claude Code)"), ("codex", "codex-cli 2.1.3")] {
        let mut rig = Rig::new(&format!("kind: {name}"), []);
        rig.stub_script(name, &format!("echo '{prints}'"));
        let (package, version) =
            rig.agent.npm_release(rig.visit.shell.host()).await.unwrap().unwrap();
        assert!(package.contains(name) && version == "2.1.3", "{package} {version}");
    }
}
