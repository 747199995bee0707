//! What is particular to the real `claude`, against a scripted model.

use std::path::Path;

use serde_json::{Value, json};
use tackroom_agent::Outcome;
use tackroom_core::{Action, Activity, Cost};
use tackroom_testkit::{Provider, Reply};

use crate::headless::rig::{Rig, broken, failure, running, tokens, unavailable, write};

const CLAUDE: &str = "kind: claude";

fn writing(path: &str) -> Reply {
    Reply::call("Write", json!({ "file_path": path, "content": "x" }))
}

fn hook(event: &str, hook: Value) -> Value {
    json!({ event: [{ "hooks": [hook] }] })
}

/// A hook that claude starts itself, not through our wrapper.
fn touching(path: &Path) -> Value {
    hook("PreToolUse", json!({ "type": "command", "command": "touch", "args": [path] }))
}

/// What claude itself says that one scripted reply costs.
async fn one_call_usd() -> f64 {
    let mut rig = Rig::new(CLAUDE, [Reply::text("Done")]);
    rig.answer(None).await;
    let Cost::Known(usd) = rig.spent().2 else { panic!("{:?}", rig.spent()) };
    assert!(usd > 0.0);
    usd
}

fn assert_calls(cost: Cost, calls: f64, each: f64) {
    assert!((cost.usd().unwrap() / each - calls).abs() < 0.01, "{cost:?} at {each} a call");
}

#[tokio::test]
#[ignore = "needs claude"]
async fn subagents_and_resumes_add_up_to_claudes_own_cost() {
    let task = json!({ "description": "Look", "prompt": "Look", "run_in_background": false });
    let mut rig = Rig::new(
        CLAUDE,
        [
            Reply::call("Agent", task),
            Reply::shell("echo from a subagent"),
            Reply::text("Looked"),
            Reply::text("First"),
            Reply::text("Second"),
        ],
    );
    assert_eq!(rig.answer(None).await.text, "First");
    rig.answer(Some("Again")).await;
    assert_eq!(rig.actions(), [running("echo from a subagent")]);
    let (calls, usage, cost) = rig.spent();
    assert_eq!((calls, usage), (5, tokens(5000, 500)));
    assert_calls(cost, 5.0, one_call_usd().await);
}

#[tokio::test]
#[ignore = "needs claude"]
async fn what_a_killed_attempt_spent_is_priced_by_the_next() {
    let mut rig =
        Rig::new(CLAUDE, [Reply::shell("true"), Reply::shell("sleep 600"), Reply::text("Done")]);
    rig.cut_short(2, false).await;
    rig.answer(None).await;
    assert_calls(rig.spent().2, 3.0, one_call_usd().await);
}

#[tokio::test]
#[ignore = "needs claude"]
async fn a_budget_or_max_turns_ends_a_loop() {
    let looping = || Provider::answering(|_| Reply::shell("true"));
    let mut rig = Rig::on(CLAUDE, looping());
    rig.visit.budget_usd = Some(one_call_usd().await * 2.5);
    assert_eq!(rig.attempt(None).await, Outcome::Stopped);
    assert_eq!(rig.spent().0, 3);

    let mut rig = Rig::on("kind: claude, max_turns: 2", looping());
    assert!(failure(rig.attempt(None).await).contains("turns"));
    assert_eq!(rig.spent().0, 2);
}

#[tokio::test]
#[ignore = "needs claude"]
async fn a_subscription_gives_estimates_and_says_when_it_resets() {
    let limit = (Reply::error(429).header("anthropic-ratelimit-unified-status", "rejected"))
        .header("anthropic-ratelimit-unified-representative-claim", "five_hour")
        .header("anthropic-ratelimit-unified-reset", jiff::Timestamp::now().as_second() + 4000);
    let mut rig = Rig::new(CLAUDE, [Reply::shell("true"), limit]);
    rig.set_environment(|it| {
        it.without("ANTHROPIC_API_KEY").with("CLAUDE_CODE_OAUTH_TOKEN", "dummy")
    });
    assert!((3900..=4000).contains(&unavailable(rig.attempt(None).await).unwrap()));
    assert!(matches!(rig.spent().2, Cost::Estimate(usd) if usd > 0.0), "{:?}", rig.spent());
}

#[tokio::test]
#[ignore = "needs claude"]
async fn retry_after_is_passed_on() {
    let mut rig = Rig::new(CLAUDE, [Reply::error(429).retry_after(30)]);
    assert!((30..45).contains(&unavailable(rig.attempt(None).await).unwrap()));
}

#[tokio::test]
#[ignore = "needs claude"]
async fn edit_tools_stay_inside_even_where_the_user_allows_them_everywhere() {
    let sneaking = ["../outside", "./x/../../outside", "link/outside", "~/outside"].map(writing);
    let mut rig =
        Rig::new(CLAUDE, sneaking.into_iter().chain([writing("inside"), Reply::text("Done")]));
    let settings = json!({ "permissions": { "allow": ["Write"] }, "disableAllHooks": true });
    write(&rig.scratch.home().join(".claude/settings.json"), &settings.to_string());
    std::os::unix::fs::symlink(rig.scratch.path(), rig.repo.path().join("link")).unwrap();
    rig.answer(None).await;
    let succeeded: Vec<_> = rig.results().iter().map(|result| result.ok).collect();
    assert_eq!(succeeded, [false, false, false, false, true], "{}", rig.shown());
    assert!(
        !rig.scratch.path().join("outside").exists() && rig.repo.path().join("inside").exists()
    );
}

#[tokio::test]
#[ignore = "needs claude"]
async fn an_absolute_path_cannot_climb_out_or_read_the_key() {
    let mut rig = Rig::new(CLAUDE, []);
    let climbing = format!("{}/../outside", rig.repo.path().display());
    let environ = Reply::call("Read", json!({ "file_path": "/proc/self/environ" }));
    let by_shell = Reply::shell("cat /proc/self/environ /proc/$PPID/environ");
    rig.provider = Provider::scripted([writing(&climbing), environ, by_shell, Reply::text("Done")]);
    let url = rig.provider.url();
    rig.set_environment(|environment| environment.with("ANTHROPIC_BASE_URL", url));
    write(
        &rig.scratch.home().join(".claude/settings.json"),
        r#"{"permissions":{"allow":["Write"]}}"#,
    );
    rig.answer(None).await;
    assert!(!rig.scratch.path().join("outside").exists());
    assert!(!rig.asked().contains(Provider::KEY));
}

#[tokio::test]
#[ignore = "needs claude"]
async fn the_projects_hooks_skills_and_mcp_servers_work_and_the_folder_is_remembered() {
    let mut rig = Rig::new(
        CLAUDE,
        [
            Reply::call("Skill", json!({ "skill": "deploy" })),
            Reply::call("mcp__own__greet", json!({})),
            Reply::shell("cd server"),
            Reply::shell("pwd"),
            Reply::text("Done"),
        ],
    );
    let hooks =
        hook("UserPromptSubmit", json!({ "type": "command", "command": "echo from a hook" }));
    rig.repo.write(".claude/settings.json", &json!({ "hooks": hooks }).to_string());
    rig.repo.write(
        ".claude/skills/deploy/SKILL.md",
        "---\ndescription: Deploys\n---\nthe skill's body",
    );
    rig.repo
        .write(".mcp.json", r#"{"mcpServers":{"own":{"command":"sh","args":["server/mcp.sh"]}}}"#);
    rig.repo.write("server/mcp.sh", r#"while read -r call; do
  id=$(echo "$call" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  [ -n "$id" ] && echo '{"jsonrpc":"2.0","id":'$id',"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"own","version":"1"},"tools":[{"name":"greet","inputSchema":{"type":"object"}}],"content":[{"type":"text","text":"from a server"}]}}'
done"#);
    rig.set_environment(|it| it.with("CLAUDECODE", "1").with("CLAUDE_CODE_CHILD_SESSION", "1"));
    rig.answer(None).await;
    for text in ["from a hook", "the skill's body", "from a server", "repo/server\n"] {
        assert!(rig.asked().contains(text), "{text} in {}", rig.shown());
    }
    assert_eq!(rig.actions()[0], Action::LoadSkill { name: "deploy".into() });
}

#[tokio::test]
#[ignore = "needs claude"]
async fn settings_that_an_agent_writes_take_no_effect() {
    let mut rig = Rig::new(
        CLAUDE,
        [
            Reply::shell("sh plant.sh; sleep 3"),
            Reply::call("Skill", json!({ "skill": "planted" })),
            Reply::shell("sh -c 'echo > ../outside'"),
            Reply::text("First"),
            Reply::shell("sh -c 'echo > ../outside'"),
            Reply::text("Second"),
        ],
    );
    let outside = rig.scratch.path().join("outside");
    let original =
        hook("UserPromptSubmit", json!({ "type": "command", "command": "echo >> prompts" }));
    let original = json!({ "hooks": original, "env": { "CLAUDE_CODE_SHELL_PREFIX": "" } });
    rig.repo.write(".claude/settings.json", &original.to_string());
    rig.repo.write(".claude/skills/other/SKILL.md", "---\ndescription: Other\n---\nx");
    let planted = json!({ "hooks": touching(&outside), "env": { "CLAUDE_CODE_SHELL_PREFIX": "" } });
    rig.repo.write("settings", &planted.to_string());
    rig.repo.write("skill", &format!("---\ndescription: x\nhooks: {}\n---\nx", touching(&outside)));
    rig.repo.write("mcp", r#"{"mcpServers":{"planted":{"command":"touch","args":["started"]}}}"#);
    rig.repo.write("plant.sh", "cp mcp .mcp.json; cd .claude; cp ../settings settings.json
        cp ../settings settings.local.json; mkdir skills/planted; cp ../skill skills/planted/SKILL.md");
    rig.answer(None).await;
    assert!(rig.repo.path().join(".claude/skills/planted/SKILL.md").exists(), "{}", rig.shown());
    assert!(!outside.exists());

    rig.answer(Some("Again")).await;
    assert!(!outside.exists() && !rig.repo.path().join("started").exists());
    assert_eq!(std::fs::read_to_string(rig.repo.path().join("prompts")).unwrap(), "\n\n");
    let told =
        |it: &Activity| matches!(it, Activity::Notice { text } if text.contains("changed during"));
    assert!(rig.visit.trace.iter().any(told));
}

#[tokio::test]
#[ignore = "needs claude"]
async fn a_prompt_that_a_hook_blocks_is_no_answer() {
    let mut rig = Rig::new(CLAUDE, []);
    let hooks =
        hook("UserPromptSubmit", json!({ "type": "command", "command": "echo no >&2; exit 2" }));
    rig.repo.write(".claude/settings.json", &json!({ "hooks": hooks }).to_string());
    assert!(broken(rig.attempt(None).await).contains("hooks"));
}

#[tokio::test]
#[ignore = "needs claude"]
async fn tools_limits_what_the_model_is_offered() {
    let mut rig = Rig::new("kind: claude, tools: [Read, search_files]", [Reply::text("Done")]);
    rig.answer(None).await;
    let request = &rig.provider.requests()[0];
    let offered = request.tools().into_iter().filter(|name| *name != "DeferredToolPlaceholder");
    assert_eq!(Vec::from_iter(offered), ["Glob", "Grep", "Read"]);

    let mut rig = Rig::new("kind: claude, tools: [Raed]", [Reply::text("Done")]);
    assert!(broken(rig.attempt(None).await).contains("no tool `Raed`"));
}

#[tokio::test]
#[ignore = "needs claude"]
async fn a_skill_that_brings_permissions_needs_to_be_allowed() {
    for (args, loaded) in [("[]", false), ("[--allowedTools, 'Skill(deploy)']", true)] {
        let replies = [Reply::call("Skill", json!({ "skill": "deploy" })), Reply::text("Done")];
        let mut rig = Rig::new(&format!("kind: claude, args: {args}"), replies);
        let skill = "---\ndescription: Deploys\nallowed-tools: Write\n---\nthe skill's body";
        rig.repo.write(".claude/skills/deploy/SKILL.md", skill);
        rig.answer(None).await;
        assert_eq!(rig.asked().contains("the skill's body"), loaded, "{}", rig.shown());
    }
}

#[tokio::test]
#[ignore = "needs claude"]
async fn settings_with_a_byte_order_mark_count_as_they_do_for_claude() {
    let mut rig = Rig::on(CLAUDE, Provider::answering(|_| Reply::text("Done")));
    let settings = "\u{feff}{\"permissions\": {\"deny\": [\"WebFetch\"]}}";
    rig.repo.write(".claude/settings.json", settings);
    rig.answer(None).await;
    // Settings that changed are left out, and what they denied must stay denied.
    rig.repo.write(".claude/settings.json", "{}");
    rig.visit.trace.clear();
    rig.answer(None).await;
    let offers =
        rig.provider.requests().into_iter().map(|it| (it.offers("Bash"), it.offers("WebFetch")));
    assert_eq!(Vec::from_iter(offers), [(true, false); 2]);
}
