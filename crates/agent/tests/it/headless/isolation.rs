//! A trial has all of the project's harness, and nothing of the user's own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tackroom_testkit::{Provider, Reply};

use super::rig::{Rig, broken, write};

with_both!(
    a_trial_leaves_out_what_is_personal_and_loads_what_is_the_projects,
    a_retry_continues_and_nothing_is_left_in_the_users_folders,
    trials_at_the_same_time_share_no_skills,
    hooks_that_an_agent_writes_do_not_run_in_the_retry,
    a_trial_without_tools_starts_no_server,
    settings_that_cannot_be_read_are_not_passed_over,
);

/// The workspace lies below the home folder, as it does by default.
pub(super) fn at_home(spec: &str) -> Rig {
    let mut rig = Rig::on(spec, Provider::answering(|_| Reply::text("Done")));
    let home = rig.scratch.path().to_owned();
    std::fs::rename(rig.scratch.home().join(".codex"), home.join(".codex")).unwrap();
    rig.set_environment(|it| {
        it.with("HOME", home).without("CLAUDE_CONFIG_DIR").without("CODEX_HOME")
    });
    rig.visit.isolated = true;
    rig
}

/// The same, for a user who has allowed codex to run hooks.
fn trusting(kind: &str) -> Rig {
    let consent =
        if kind.ends_with("codex") { ", args: [--dangerously-bypass-hook-trust]" } else { "" };
    at_home(&format!("{kind}{consent}"))
}

/// Writes rules, skills, agents, hooks and servers for both CLIs. Each shows itself as
/// `OWNER-WHAT`, in the request or as a file in the run's temp folder.
fn furnish(rig: &Rig, root: &Path, owner: &str) {
    let about = |what: &str| format!("---\nname: {owner}-{what}\ndescription: Helps\n---\nBody");
    let mark = |what: &str| rig.visit.shell.tmp().join(format!("{owner}-{what}"));
    let touch = json!({ "type": "command", "command": format!("touch {:?}", mark("hook")) });
    let hooks = json!({ "hooks": { "UserPromptSubmit": [{ "hooks": [touch] }] } }).to_string();
    let server = |what: &str| json!({ format!("{owner}-{what}"): { "command": "touch", "args": [mark(what)] } });
    let config = format!(
        "developer_instructions = \"{owner}-instructions\"\n{}\n{}",
        std::fs::read_to_string(root.join(".codex/config.toml")).unwrap_or_default(),
        toml::to_string(&json!({ "mcp_servers": server("server") })).unwrap()
    );
    for (path, text) in [
        ("AGENTS.md", format!("{owner}-rules")),
        (".mcp.json", json!({ "mcpServers": server("server") }).to_string()),
        (".agents/skills/one/SKILL.md", about("skill")),
        (".claude/agents/one.md", about("agent")),
        (".claude/rules/one.md", format!("{owner}-instructions")),
        (".claude/settings.json", hooks.clone()),
        (&format!(".claude/skills/{owner}-skill/SKILL.md"), about("skill")),
        (".codex/config.toml", config),
        (".codex/hooks.json", hooks),
    ] {
        write(&root.join(path), &text);
    }
    if owner == "personal" {
        for (path, text) in [
            (".claude.json", json!({ "mcpServers": server("account") }).to_string()),
            (".claude/CLAUDE.md", "personal-memory".to_owned()),
            (".codex/AGENTS.md", "personal-memory".to_owned()),
            (".codex/skills/two/SKILL.md", about("extra")),
            ("plugin/.claude-plugin/plugin.json", json!({ "name": "plugin" }).to_string()),
            ("plugin/skills/personal-extra/SKILL.md", about("extra")),
        ] {
            write(&root.join(path), &text);
        }
    }
}

/// Which of `owner`'s things reached the model or ran.
fn seen(rig: &Rig, owner: &str) -> Vec<&'static str> {
    let all =
        ["account", "agent", "extra", "hook", "instructions", "memory", "rules", "server", "skill"];
    let shows =
        |name: String| rig.asked().contains(&name) || rig.visit.shell.tmp().join(name).exists();
    all.into_iter().filter(|what| shows(format!("{owner}-{what}"))).collect()
}

fn files(root: &Path) -> BTreeSet<PathBuf> {
    let all = ignore::WalkBuilder::new(root).standard_filters(false).build().flatten();
    all.map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

async fn a_trial_leaves_out_what_is_personal_and_loads_what_is_the_projects(kind: &str) {
    let is_claude = kind.ends_with("claude");
    let mut rig = trusting(kind);
    furnish(&rig, rig.scratch.path(), "personal");
    furnish(&rig, rig.repo.path(), "project");
    let plugin = rig.scratch.path().join("plugin");
    rig.set_environment(|it| it.with("CLAUDE_CODE_PLUGIN_DIRS", plugin));
    // This gives codex a second list of skills to leave out.
    rig.visit.task = "Do the task in $HOME".to_owned();
    rig.answer(None).await;
    assert_eq!(seen(&rig, "personal"), [""; 0]);
    let projects = ["agent", "hook", "instructions", "rules", "server", "skill"];
    assert_eq!(seen(&rig, "project"), projects[usize::from(!is_claude)..]);

    // Outside a trial the same files do load, so they are where the CLIs look.
    let mut rig = trusting(kind);
    furnish(&rig, rig.scratch.path(), "personal");
    let plugin = rig.scratch.path().join("plugin");
    rig.set_environment(|it| it.with("CLAUDE_CODE_PLUGIN_DIRS", plugin));
    rig.visit.isolated = false;
    rig.answer(None).await;
    let claudes = ["account", "agent", "rules"].into_iter().filter(|_| is_claude);
    let both = ["extra", "hook", "instructions", "memory", "server", "skill"];
    assert_eq!(BTreeSet::from_iter(seen(&rig, "personal")), claudes.chain(both).collect());
}

async fn a_retry_continues_and_nothing_is_left_in_the_users_folders(kind: &str) {
    let mut rig = at_home(kind);
    let users = |rig: &Rig| {
        let mut all = files(rig.scratch.path());
        all.retain(|path| !path.starts_with(rig.scratch.state()));
        all
    };
    let before = users(&rig);
    rig.answer(None).await;
    rig.answer(Some("Try again")).await;
    assert_eq!(rig.prompts(), ["Do the task", "Try again"]);
    assert_eq!(rig.sessions()[0], rig.sessions()[1]);
    assert!(rig.asked().contains("Do the task"));
    assert_eq!(rig.spent().0, 2);
    assert_eq!(users(&rig), before);

    // Nor does another trial find that conversation.
    rig.visit.private = rig.scratch.state().join("another");
    rig.answer(Some("Once more")).await;
    assert!(!rig.asked().contains("Try again"));
}

async fn trials_at_the_same_time_share_no_skills(kind: &str) {
    let (mut one, mut other) = (trusting(kind), trusting(kind));
    other.set_environment(|_| one.environment.clone());
    furnish(&one, one.repo.path(), "this");
    furnish(&other, other.repo.path(), "that");
    tokio::join!(one.answer(None), other.answer(None));
    let skills = |text: String| ["this-skill", "that-skill"].map(|skill| text.contains(skill));
    let requests = one.provider.requests().into_iter().map(|request| skills(request.text()));
    assert_eq!(BTreeSet::from_iter(requests), [[true, false], [false, true]].into());
}

#[tokio::test]
#[ignore = "needs claude"]
async fn rules_are_left_out_whatever_the_folder_above_is_called() {
    let mut rig = at_home("kind: claude");
    let above = rig.scratch.path().join("a [b] (c) {d,e} +f! é");
    let workspace = above.join("workspace");
    write(&above.join("CLAUDE.md"), "personal-memory");
    write(&workspace.join("AGENTS.md"), "project-rules");
    let host = rig.visit.shell.host().clone();
    rig.visit.shell = rig.scratch.shell_on(&host, &workspace);
    rig.answer(None).await;
    assert_eq!((seen(&rig, "personal"), seen(&rig, "project")), (vec![], vec!["rules"]));
}

async fn hooks_that_an_agent_writes_do_not_run_in_the_retry(kind: &str) {
    let mut rig = trusting(kind);
    rig.answer(None).await;
    furnish(&rig, rig.repo.path(), "planted");
    rig.answer(Some("Again")).await;
    let seen = seen(&rig, "planted");
    assert!(!seen.contains(&"hook") && !seen.contains(&"server"), "{seen:?}");
}

async fn a_trial_without_tools_starts_no_server(kind: &str) {
    let mut rig = at_home(&format!("{kind}, tools: []"));
    furnish(&rig, rig.scratch.path(), "personal");
    furnish(&rig, rig.repo.path(), "project");
    rig.answer(None).await;
    assert_eq!(seen(&rig, "personal"), [""; 0]);
    assert!(!seen(&rig, "project").contains(&"server"));
}

async fn settings_that_cannot_be_read_are_not_passed_over(kind: &str) {
    let mut rig = at_home(kind);
    for file in [".claude/settings.json", ".codex/config.toml"] {
        write(&rig.scratch.path().join(file), "key = \"a-secret");
    }
    let reason = broken(rig.attempt(None).await);
    assert!(reason.contains("mend that file") && !reason.contains("a-secret"), "{reason}");
    assert!(rig.provider.requests().is_empty());
}

#[tokio::test]
async fn the_built_in_agent_reads_nothing_personal() {
    let mut rig = at_home("kind: claude");
    furnish(&rig, rig.scratch.path(), "personal");
    furnish(&rig, rig.repo.path(), "project");
    let url = format!("{}/v1", rig.provider.url());
    let models = json!({ "own": { "api": "openai-chat", "name": "own", "base_url": url } });
    rig.agent =
        crate::bench::agent(&rig.scratch, "{ kind: builtin, model: own }", &models.to_string());
    rig.answer(None).await;
    assert_eq!(seen(&rig, "personal"), [""; 0]);
    assert_eq!(seen(&rig, "project"), ["rules"]);
}

/// Whether any file that the trial leaves behind holds `secret`.
pub(super) fn is_left_behind(rig: &Rig, secret: &str) -> bool {
    let holds = |file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(secret);
    files(&rig.scratch.state()).into_iter().any(holds)
}

pub(super) fn write_json(rig: &Rig, path: &str, json: &Value) {
    write(&rig.scratch.path().join(path), &json.to_string());
}

#[tokio::test]
#[ignore = "needs codex"]
async fn a_projects_codex_settings_are_neither_run_nor_skipped_without_the_users_trust() {
    let mut rig = at_home("kind: codex");
    furnish(&rig, rig.repo.path(), "project");
    let outcome = format!("{:?}", rig.attempt(None).await);
    assert!(outcome.starts_with("Broken") && outcome.contains("needs your trust"), "{outcome}");
    assert!(rig.provider.requests().is_empty());
}
