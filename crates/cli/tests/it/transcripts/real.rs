//! What the installed CLIs write today, on the loopback model.

use std::process::{Command, Stdio};

use serde_json::json;
use tackroom_core::Usage;
use tackroom_testkit::{Provider, Reply};

use super::{each, fields};
use crate::world::World;

const USED: Usage = Usage { input: 300, output: 40, cache_read: 2000, cache_write: 0 };

fn reads_its_own_transcript(agent: &str, args: &[&str]) {
    let mut world = World::in_utc();
    let replies = [Reply::shell("ls missing"), Reply::text("It is not there.")];
    let provider = Provider::scripted(replies.map(|reply| reply.usage(USED)));
    world.environment = provider.configure(&world.scratch, world.environment.clone());
    let mut cli = Command::new(world.environment.find(agent).unwrap());
    cli.args(args).current_dir(world.repo.path()).env_clear().envs(world.environment.iter());
    let output = cli.stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let ran = world.ask(&["transcripts", "stats", "--project", "."]).exits(0);
    let names = "conversations human_turns tool_calls failures requests input output cache_read";
    assert_eq!(fields(&ran.json[agent], names), json!([1, 0, 1, 1, 2, 600, 80, 4000]));
    assert_eq!(ran.stderr, "");
    let id = world.ask(&["transcripts", "list"]).json[0]["id"].clone();
    let turns = &world.ask(&["runs", "show", id.as_str().unwrap()]).exits(0).json["turns"];
    assert_eq!(each(turns, "kind"), json!(["headless"]));
    assert_eq!(fields(&turns[0], "text answer"), json!(["Look for it", "It is not there."]));
}

#[test]
#[ignore = "needs claude"]
fn what_claude_writes_is_read_whole() {
    reads_its_own_transcript("claude", &["--print", "Look for it", "--allowedTools", "Bash"]);
}

#[test]
#[ignore = "needs codex"]
fn what_codex_writes_is_read_whole() {
    reads_its_own_transcript("codex", &["exec", "--sandbox", "danger-full-access", "Look for it"]);
}

#[test]
#[ignore = "needs claude"]
fn outside_any_project_claude_labels_and_its_calls_do_not_join_the_corpus() {
    let mut world = World::with_transcripts();
    let provider =
        Provider::answering(|_| Reply::output(json!({ "reason": "So it is.", "answer": true })));
    world.environment = provider.configure(&world.scratch, world.environment.clone());
    let mut command =
        world.command(&["transcripts", "label", "--by", "model", "--limit", "1", "--json"]);
    let ran = crate::world::Ran::from(command.current_dir(world.scratch.home()).output().unwrap());
    assert_eq!(fields(&ran.exits(0).json, "by_model positives"), json!([1, 1]));
    assert_eq!(world.ask(&["transcripts", "stats"]).json["claude"]["conversations"], 6);
}
