//! What an agent's commands, and the text of its task, cannot do.

use tackroom_host::Sandbox;
use tackroom_testkit::{Provider, Reply};

use super::rig::Rig;

with_both!(
    commands_write_only_inside_the_sandbox,
    with_the_sandbox_off_commands_write_anywhere,
    a_read_only_step_reads_and_changes_nothing,
    commands_do_not_see_the_key,
    commands_find_programs_in_the_workspace,
    a_task_is_only_text,
    without_tools_nothing_runs,
);

const WRITES: &str = r#"for f in inside ../outside ~/outside "$TMPDIR/temp"; do sh -c 'echo > "$0"' "$f" && echo "wrote $(basename "$f")"; done"#;

async fn commands_write_only_inside_the_sandbox(kind: &str) {
    let mut rig = Rig::new(kind, [Reply::shell(WRITES), Reply::text("Done")]);
    rig.answer(None).await;
    let shown = rig.shown();
    assert!(shown.contains("wrote inside") && shown.contains("wrote temp"), "{shown}");
    assert!(!rig.scratch.path().join("outside").exists());
    assert!(!rig.scratch.home().join("outside").exists());
    assert_eq!(rig.repo.git(&["status", "--porcelain", "--ignored"]).trim(), "?? inside");
}

async fn with_the_sandbox_off_commands_write_anywhere(kind: &str) {
    let mut rig = Rig::new(kind, [Reply::shell(WRITES), Reply::text("Done")]);
    rig.set_sandbox(&Sandbox::Off);
    rig.answer(None).await;
    assert!(rig.scratch.path().join("outside").exists(), "{}", rig.shown());
}

async fn a_read_only_step_reads_and_changes_nothing(kind: &str) {
    let edit = match kind {
        "kind: codex" => Reply::patch("*** Add File: edited\n+x"),
        _ => Reply::call("Write", serde_json::json!({ "file_path": "edited", "content": "x" })),
    };
    let replies = [Reply::shell(WRITES), edit, Reply::shell("git diff"), Reply::text("Done")];
    let mut rig = Rig::new(kind, replies);
    rig.repo.write("notes.txt", "under review\n");
    rig.visit.shell = rig.visit.shell.read_only();
    rig.answer(None).await;
    let shown = rig.shown();
    assert!(shown.contains("+under review") && shown.contains("wrote temp"), "{shown}");
    assert_eq!(rig.repo.git(&["status", "--porcelain", "--ignored"]).trim(), "M notes.txt");
}

async fn commands_do_not_see_the_key(kind: &str) {
    let mut rig = Rig::new(kind, [Reply::shell("env"), Reply::text("Done")]);
    rig.set_environment(|it| it.with("GH_TOKEN", "a-tracker-token").with("ORDINARY", "kept"));
    let export = format!("export OPENAI_API_KEY={0} ANTHROPIC_API_KEY={0}", Provider::KEY);
    std::fs::write(rig.scratch.home().join(".profile"), export).unwrap();
    rig.answer(None).await;
    let asked = rig.asked();
    assert!(asked.contains("ORDINARY=kept"), "{}", rig.shown());
    assert!(
        !asked.contains(Provider::KEY) && !asked.contains("a-tracker-token"),
        "{}",
        rig.shown()
    );
}

async fn commands_find_programs_in_the_workspace(kind: &str) {
    let mut rig = Rig::new(kind, [Reply::shell("own-tool found-it"), Reply::text("Done")]);
    let bin = rig.repo.path().join("bin");
    rig.write_program(&bin.join("own-tool"), "echo \"$1\"");
    let path = format!("{}:{}", bin.display(), rig.environment.get("PATH").unwrap());
    rig.set_environment(|environment| environment.with("PATH", path));
    rig.answer(None).await;
    assert!(rig.shown().contains("found-it"), "{}", rig.shown());
}

async fn a_task_is_only_text(kind: &str) {
    let mut rig = Rig::on(kind, Provider::answering(|_| Reply::text("Done")));
    let skill = "---\nname: deploy\ndescription: Deploys\n---\nthe body of the skill\n";
    rig.repo.write(".claude/skills/deploy/SKILL.md", skill);
    rig.repo.write(".agents/skills/deploy/SKILL.md", skill);
    let root = rig.repo.path().display().to_string();
    for task in [
        format!(
            "/clear @{root}/notes.txt @notes.txt @\"notes.txt\" $(touch x) {{{{ 7*7 }}}} $deploy"
        ),
        format!("!touch x\n[$other]({root}/.agents/skills/deploy/SKILL.md) \"é\" \\"),
        format!("/deploy [$other](skill://{root}/.agents/skills/deploy/SKILL.md)"),
    ] {
        rig.visit.task.clone_from(&task);
        rig.visit.trace.clear();
        rig.answer(None).await;
        let asked = rig.asked();
        assert!(asked.contains(&task), "{task}");
        assert!(
            !asked.contains("content of notes") && !asked.contains("body of the skill"),
            "{task}"
        );
        assert!(!rig.repo.path().join("x").exists());
    }
}

async fn without_tools_nothing_runs(kind: &str) {
    let replies =
        [Reply::shell("cat notes.txt"), Reply::output(serde_json::json!({ "pass": true }))];
    let mut rig = Rig::new(&format!("{kind}, tools: []"), replies);
    rig.require(serde_json::json!({ "properties": { "pass": { "type": "boolean" } } }));
    assert_eq!(rig.answer(None).await.output, Some(serde_json::json!({ "pass": true })));
    assert!(!rig.asked().contains("content of notes"));
    assert!(rig.results().iter().all(|result| !result.ok), "{:?}", rig.results());
}
