//! What shapes the agent: rules files, skills, its choice of tools, and MCP servers.

use serde_json::json;
use tackroom_agent::{Agent, Outcome};
use tackroom_core::{Action, Activity, Source, yaml};
use tackroom_model::Models;
use tackroom_testkit::{Provider, Reply};

use super::formats::assert_valid;
use super::{Desk, assert_refused, replied};

const MCP_SERVER: &str = include_str!("../../../../tool/tests/it/server.sh");

#[tokio::test]
async fn rules_arrive_once_and_nested_ones_only_when_their_folder_is_touched() {
    let mut desk = Desk::new(&[
        ("AGENTS.md", "Root rule."),
        ("a/AGENTS.md", "Outer rule."),
        ("a/b/AGENTS.md", "Inner rule."),
        ("a/b/file", "text"),
        ("other/AGENTS.md", "Other rule."),
    ]);
    let read = || Reply::call("read_file", json!({"path": "a/b/file"}));
    let provider = Provider::scripted([read(), read(), Reply::text("Done.")]);
    let agent = desk.served("anthropic", &provider, "", "");
    replied(desk.attempt(&agent).await);
    let rules = |number: usize| {
        let text = provider.requests()[number].text();
        Vec::from_iter(
            text.lines().filter_map(|line| line.strip_suffix(" rule.")).map(str::to_owned),
        )
    };
    assert_eq!(rules(0), ["Root"]);
    assert_eq!(rules(2), ["Root", "Outer", "Inner"]);
}

#[tokio::test]
async fn a_rules_file_that_links_out_of_the_workspace_is_not_read() {
    let mut desk = Desk::new(&[]);
    let outside = desk.scratch.home().join("notes");
    std::fs::write(&outside, "Private.").unwrap();
    std::os::unix::fs::symlink(outside, desk.root.join("AGENTS.md")).unwrap();
    desk.call("read_file", json!({"path": "."})).await;
    let trace = format!("{:?}", desk.visit.trace);
    assert!(!trace.contains("Private.") && trace.contains("the rules in AGENTS.md were not read"));
}

#[tokio::test]
async fn a_skill_is_listed_by_its_description_and_loaded_on_demand() {
    let mut desk = Desk::new(&[
        (
            ".agents/skills/ship/SKILL.md",
            "---\nname: ship\ndescription: >\n  Cut a\n  release\n---\nTag it.",
        ),
        (".agents/skills/bad/SKILL.md", "No front matter."),
    ]);
    let load = |name: &str| Reply::call("load_skill", json!({"name": name}));
    let provider = Provider::scripted([load("bad"), load("ship"), Reply::text("Done.")]);
    let agent = desk.served("openai-chat", &provider, "", "");
    replied(desk.attempt(&agent).await);

    let texts = Vec::from_iter(provider.requests().iter().map(|request| request.text()));
    assert!(texts[0].contains("- ship: Cut a release") && !texts[1].contains("Tag it."));
    assert!(texts[2].contains("Tag it."));
    assert_refused(&desk.results()[0], "Choose from: ship.");
    let (trace, loaded) = (&desk.visit.trace, Some(Action::LoadSkill { name: "ship".to_owned() }));
    assert!(trace.iter().any(|a| matches!(a, Activity::ToolCall(call) if call.action == loaded)));
    assert!(trace.iter().any(|a| matches!(a, Activity::Notice { text } if text.contains("`bad`"))));
}

#[tokio::test]
async fn it_is_offered_and_can_use_only_the_tools_that_apply() {
    let write = Reply::call("write_file", json!({"path": "a", "content": ""}));
    let narrowed = "tools: [read_file], tool_descriptions: {read_file: Peek.}";
    for (read_only, spec, expected) in [
        (true, "", &["read_file", "search_files", "run_command"][..]),
        (false, narrowed, &["read_file"]),
    ] {
        let mut desk = Desk::new(&[]);
        if read_only {
            desk.visit.shell = desk.visit.shell.read_only();
        }
        let provider = Provider::scripted([write.clone(), Reply::text("Done.")]);
        let agent = desk.served("anthropic", &provider, spec, "");
        replied(desk.attempt(&agent).await);
        let first = provider.requests().remove(0);
        assert_eq!(first.tools(), expected);
        assert_eq!(first.body["tools"][0]["description"] == "Peek.", !read_only);
        assert!(desk.results()[0].malformed && !desk.root.join("a").exists());
    }
}

#[test]
fn mistakes_in_an_agents_yaml_are_reported() {
    let models = Models::new([], ".".as_ref(), &|_| None).unwrap();
    for (more, expected) in [
        ("", "needs a `model`"),
        ("model: openai/n, tools: [read_fil]", "did you mean `read_file`"),
        ("model: openai/n, tool_descriptions: {grep: x}", "unknown tool `grep`"),
        ("model: openai/n, mcp: {a__b: {run: x}}", "cannot name an MCP server"),
        ("model: openai/n, tools: [], mcp: {db: {run: x}}", "no tool of `db` may be used"),
        ("model: openai/n, max_turns: 0", "at least 1"),
    ] {
        let spec =
            yaml::parse(&Source::new("a.yaml", &format!("{{kind: builtin, {more}}}"))).unwrap();
        let found = Agent::new(&spec, &models).unwrap_err().to_string();
        assert!(found.contains(expected), "{more}: {found}");
    }
}

#[tokio::test]
async fn mcp_tools_get_distinct_legal_names_and_reach_their_own_server() {
    let mut desk = Desk::new(&[("server.sh", MCP_SERVER)]);
    let mut asked = false;
    let provider = Provider::answering(move |request| {
        let served = request.tools().into_iter().filter(|name| name.starts_with("mcp__"));
        let calls = served.map(|name| (name, json!({"who": "you"})));
        let misfit = ("mcp__one__greet", json!({"who": 1}));
        if std::mem::replace(&mut asked, true) {
            Reply::text("Done.")
        } else {
            Reply::calls(calls.chain([misfit]))
        }
    });
    let mcp = "mcp: {one: {run: sh server.sh}, two: {run: sh server.sh, env: {GREETING: Hi}}}";
    let agent = desk.served("openai-responses", &provider, mcp, "");
    replied(desk.attempt(&agent).await);

    let mut results = desk.results();
    assert!(results.pop().unwrap().malformed);
    let outputs = Vec::from_iter(results.iter().map(|result| &result.output));
    assert_eq!(outputs, ["Hello, you", "dot", "slash", "Hi, you", "dot", "slash"]);
    assert_valid(&provider);
}

#[tokio::test]
async fn a_dead_mcp_server_or_a_tool_that_it_lacks_is_broken_before_any_model_call() {
    for (spec, expected) in [
        ("mcp: {db: {run: exit 9}}", "`db` did not start: it ended with exit 9"),
        ("mcp: {db: {run: sh server.sh}}, tools: [mcp__db__gret]", "they have: mcp__db__greet"),
    ] {
        let mut desk = Desk::new(&[("server.sh", MCP_SERVER)]);
        let agent = desk.scripted(spec, json!([{"say": "Done."}]));
        let outcome = desk.attempt(&agent).await;
        assert!(
            matches!(&outcome, Outcome::Broken { reason } if reason.contains(expected)),
            "{outcome:?}"
        );
        assert!(desk.visit.trace.is_empty());
    }
}
