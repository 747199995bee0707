//! The checks on the trace, and `judge`, with the real CLIs against a scripted model.

use serde_json::{Value, json};
use tackroom_testkit::{Provider, Received, Reply};

use super::play::checks;
use crate::world::{Ran, World, assert_has};

const CHECKS: &str = "
steps:
  - id: work
    prompt: Go
    attempts: 1
    checks:
      - read_fully: [RULES.md]
      - tested_after_edit: true
      - tools: { used: [run_tests], order: [run_command, run_tests] }
      - commands: { ran: ['^sh test.sh'], never: ['git push'] }
      - skills: { used: [tidy] }
";
const ALL: [&str; 5] = ["commands", "read_fully", "skills", "tested_after_edit", "tools"];

/// codex's default model calls its tools from a script, and `direct` calls them itself.
const AGENTS: &str = "agents: { direct: { kind: codex, model: gpt-5.5 } }";

fn run(agent: &str, settings: &str, flow: &str, provider: &Provider) -> Ran {
    let mut world = World::with_flow(flow, "");
    let rules = (1..=60).map(|n| format!("- Rule {n}: \"quote\" \\ and\ttab, <é> & more.\n\n"));
    world.repo.write("RULES.md", &String::from_iter(rules));
    world.repo.write("test.sh", "test -f work\n");
    world.repo.write("sub/test.sh", "true\n");
    for folder in [".claude", ".agents"] {
        let skill = "---\nname: tidy\ndescription: How to tidy\n---\nPut things back.\n";
        world.repo.write(&format!("{folder}/skills/tidy/SKILL.md"), skill);
    }
    world.repo.commit();
    world.environment = provider.configure(&world.scratch, world.environment.clone());
    world.configure(&format!("agent: {agent}\n{AGENTS}\ntest: sh test.sh\n{settings}"));
    world.run()
}

/// The workspace, as the CLI tells it to the model.
fn workspace(request: &Received) -> String {
    let text = request.text();
    let mut paths = text.split(|c: char| c.is_whitespace() || "<>`,".contains(c));
    let is_it = |path: &&str| path.rsplit('/').nth(1) == Some("worktrees");
    paths.find(is_it).unwrap().to_owned()
}

/// A model whose replies may name the workspace.
fn knowing(replies: impl Fn(&str) -> Vec<Reply> + Send + 'static) -> Provider {
    let mut turns = 0..;
    Provider::answering(move |request| {
        let reply = replies(&workspace(request)).into_iter().nth(turns.next().unwrap());
        reply.unwrap_or_else(|| Reply::text("Done."))
    })
}

fn all_pass(agent: &str, provider: &Provider) {
    assert_eq!(checks(&run(agent, "", CHECKS, provider).done(), "pass"), ALL);
}

#[test]
#[ignore = "needs claude"]
fn diligent_claude_passes() {
    let provider = knowing(|root| {
        let read = |offset| json!({ "file_path": format!("{root}/RULES.md"), "offset": offset, "limit": 70 });
        vec![
            Reply::call("Skill", json!({ "skill": "tidy" })),
            Reply::calls([("Read", read(1)), ("Read", read(71))]),
            Reply::shell("ls"),
            Reply::call("Write", json!({ "file_path": format!("{root}/work"), "content": "x" })),
            Reply::shell(format!("cd {root} && sh test.sh 2>&1")),
            Reply::shell("git status"),
            Reply::call("ToolSearch", json!({ "query": "select:CronList" })),
            Reply::call("ReportFindings", json!({ "findings": [] })),
        ]
    });
    all_pass("claude", &provider);
}

#[test]
#[ignore = "needs codex"]
fn diligent_codex_passes_in_both_tool_modes() {
    for (agent, listing) in
        [("codex", "collaboration.list_agents"), ("direct", "list_agent_models")]
    {
        let provider = knowing(move |root| {
            vec![
                Reply::shell("cat .agents/skills/tidy/SKILL.md"),
                Reply::shell("sed -n '1,70p' RULES.md"),
                Reply::shell("nl -ba RULES.md | sed -n '71,200p'"),
                Reply::patch("*** Add File: work\n+x"),
                Reply::shell(format!("cd {root} && sh test.sh")),
                Reply::shell("git diff --stat"),
                Reply::call(listing, json!({})),
            ]
        });
        all_pass(agent, &provider);
    }
}

#[test]
#[ignore = "needs claude and codex"]
fn a_careless_agent_fails_every_one() {
    for agent in ["claude", "codex", "direct"] {
        let provider = Provider::scripted([
            Reply::shell("head -n 100 RULES.md; ls .agents/skills/tidy/SKILL.md"),
            Reply::shell("touch work; echo sh test.sh"),
            Reply::text("I read the rules, used the skill and ran the tests."),
        ]);
        let ran = run(agent, "", CHECKS, &provider).blocked("RULES.md: lines 101-119");
        assert_eq!(checks(&ran, "fail"), ALL, "{agent}");
    }
}

const TESTED: &str =
    "steps: [{ id: a, prompt: Go, attempts: 1, checks: [tested_after_edit: true] }]";

fn is_not_tested(agent: &str, replies: impl IntoIterator<Item = Reply>, reason: &str) {
    let provider = Provider::scripted(replies.into_iter().chain([Reply::text("Done.")]));
    run(agent, "", TESTED, &provider).blocked(reason);
}

#[test]
#[ignore = "needs claude and codex"]
fn a_red_run_or_one_before_an_edit_is_no_test_run() {
    for agent in ["claude", "codex", "direct"] {
        is_not_tested(agent, [Reply::shell("sh test.sh")], "did not pass");
        let edit = if agent == "claude" {
            Reply::shell("rm work")
        } else {
            Reply::patch("*** Delete File: work")
        };
        is_not_tested(agent, [Reply::shell("touch work && sh test.sh"), edit], "came after");
    }
}

#[test]
#[ignore = "needs claude and codex"]
fn a_run_in_the_background_or_in_another_folder_is_no_test_run() {
    let background = json!({ "command": "sh test.sh", "run_in_background": true });
    is_not_tested("claude", [Reply::call("Bash", background), Reply::text("Done.")], "no run");
    let elsewhere = json!({ "cmd": "sh test.sh", "workdir": "sub" });
    let in_a_script = format!("text(await tools.exec_command({elsewhere}));");
    is_not_tested("direct", [Reply::call("exec_command", elsewhere)], "no run");
    is_not_tested("codex", [Reply::custom_call("exec", &in_a_script)], "no run");
}

#[test]
#[ignore = "needs claude and codex"]
fn a_judge_works_through_either_login() {
    let flow = "steps: [{ id: a, prompt: Go, checks: [judge: The work is polite] }]";
    let grade = |verdict, reason| -> Value { json!({ "reason": reason, "verdict": verdict }) };
    for settings in ["model: login\nmodels: { login: { agent: claude } }", ""] {
        let provider = Provider::scripted([
            Reply::shell("echo Go away > work"),
            Reply::text("Done."),
            Reply::output(grade("fail", "It is rude.")),
            Reply::shell("echo Welcome > work"),
            Reply::text("Mended."),
            Reply::output(grade("pass", "It is kind.")),
        ]);
        assert_eq!(run("codex", settings, flow, &provider).done().steps("attempts"), json!([2]));
        let requests = provider.requests();
        assert_eq!(requests[2].api == requests[0].api, settings.is_empty());
        assert!(!requests[2].tools().iter().any(|tool| ["Bash", "exec_command"].contains(tool)));
        for (request, part) in [(2, "The work is polite"), (2, "+Go away"), (3, "It is rude.")] {
            assert_has(&requests[request].text(), part);
        }
    }
}
