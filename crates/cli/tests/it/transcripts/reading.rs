use std::fs;

use serde_json::{Value, json};

use super::{each, fields, session};
use crate::world::{World, assert_has};

#[test]
fn with_no_path_the_usual_folders_are_read_and_the_clis_own_variables_move_them() {
    let mut world = World::with_transcripts();
    let archive = world.scratch.path().join("elsewhere/archived_sessions");
    fs::create_dir_all(&archive).unwrap();
    let rollout = [
        json!({ "type": "session_meta", "payload": { "id": "x" } }),
        json!({ "type": "event_msg", "payload": { "type": "user_message", "message": "Hi" } }),
    ];
    fs::write(archive.join("rollout.jsonl"), rollout.map(|it| format!("{it}\n")).concat()).unwrap();
    world.set("CODEX_HOME", archive.parent().unwrap());

    let ran = world.ask(&["transcripts", "stats"]).exits(0);
    let names = "human_turns tool_calls requests input output cache_read cache_write";
    assert_eq!(fields(&ran.json["claude"], names), json!([18, 0, 18, 1800, 180, 0, 0]));
    assert!((ran.json["claude"]["cost_usd"].as_f64().unwrap() - 0.0081).abs() < 1e-9);
    assert_eq!(ran.json["codex"]["human_turns"], 1);
    assert_eq!(ran.stderr, "");

    world.set("CLAUDE_CONFIG_DIR", "/nowhere");
    let ran = world.say(&["transcripts", "stats", "--agent", "claude"]).exits(2);
    assert_has(&ran.stderr, "there are no transcripts in /nowhere/projects");
}

#[test]
fn dates_are_days_where_the_user_is_and_the_last_is_included() {
    let mut world = World::with_transcripts();
    let days = |world: &World| {
        let ran =
            world.ask(&["transcripts", "stats", "--since", "2026-03-02", "--until", "2026-03-03"]);
        each(&ran.exits(0).json["claude"]["by_day"], "day")
    };
    let first = |world: &World| {
        world.ask(&["transcripts", "turns", "--since", "2026-03-02"]).json[0]["text"].clone()
    };
    assert_eq!(
        (days(&world), first(&world)),
        (json!(["2026-03-02", "2026-03-03"]), json!("Fix the build"))
    );
    world.set("TZ", "NZDT-13");
    assert_eq!(
        (days(&world), first(&world)),
        (json!(["2026-03-02", "2026-03-03"]), json!("Add a cart"))
    );

    for date in ["03/02/2026", "2026-02-30", "2026-03-02T10:00"] {
        assert_has(
            &world.say(&["transcripts", "list", "--since", date]).exits(2).stderr,
            "it must be a date",
        );
    }
    world.say(&["transcripts", "list", "--since", "2026-03-03", "--until", "2026-03-01"]).exits(2);
}

#[test]
fn the_list_counts_labelled_redirects_as_corrections() {
    let world = World::with_transcripts();
    world.write_labels([(2, 3, true), (2, 5, true), (4, 3, true), (5, 3, false)]);
    let ran =
        world.say(&["transcripts", "list", "--labels", "labels.jsonl", "--limit", "3"]).exits(0);
    insta::assert_snapshot!(ran.stdout);
    let ran = world.ask(&["transcripts", "list", "--project", "another"]).exits(0);
    assert_eq!(ran.json, json!([]));
}

#[test]
fn damage_is_a_warning_and_what_people_typed_cannot_steer_the_terminal() {
    let world = World::in_utc();
    world.write_session(0, "2026-03-01", &["Clear\u{1b}[2J it"]);
    let file = world.session_file(0);
    fs::write(&file, fs::read_to_string(&file).unwrap() + "{\"type\":\"us").unwrap();

    let ran = world.say(&["transcripts", "turns"]).exits(0);
    assert_eq!(
        ran.stdout,
        format!("{}:1 2026-03-01 12:00\n  Clear\\u{{1b}}[2J it\n", file.display())
    );
    assert_has(&ran.stderr, "1 line skipped as cut off or not JSON");
    assert_has(&ran.stderr, &format!("{}:3", file.display()));
}

#[test]
fn a_transcript_is_shown_by_its_path_or_by_its_sessions_id() {
    let world = World::with_transcripts();
    let shown = world.say(&["runs", "show", &session(1)[..8]]).exits(0).stdout;
    insta::assert_snapshot!(shown);
    let file = world.session_file(1).display().to_string();
    assert_eq!(world.say(&["runs", "show", &file]).stdout, shown);
    assert_has(&world.say(&["runs", "show", &file, "--trace"]).stdout, "message\n  Answer 3");
    assert_eq!(each(&world.ask(&["runs", "show", &file]).json["turns"], "line"), json!([1, 3, 5]));

    assert_has(&world.say(&["runs", "show", "77aaaaaa"]).exits(2).stderr, "there is no run");
    assert_has(&world.say(&["runs", "show", "README.md"]).exits(2).stderr, "holds no conversation");
}

#[test]
fn a_transcript_is_shown_and_exported_in_every_format_without_its_secrets() {
    let mut world = World::in_utc();
    world.set("DEPLOY_TOKEN", "s3cr3t-value-91");
    world.write_session(0, "2026-03-01", &["Deploy with s3cr3t-value-91"]);
    let export =
        |format| world.ask(&["runs", "export", &session(0), "--format", format]).exits(0).json;

    let shown = world.ask(&["runs", "show", &session(0)]).exits(0).stdout;
    assert!(shown.contains("Deploy with [redacted]") && !shown.contains("s3cr3t"), "{shown}");
    let events = export("jsonl");
    assert_eq!(each(&events, "type"), json!(["session", "prompt", "spent", "message"]));
    assert_eq!(events[1]["text"], "Deploy with [redacted]");
    let atif = export("atif");
    assert_eq!(
        (&atif["session_id"], &atif["agent"]["name"]),
        (&Value::from(session(0)), &json!("claude"))
    );
    assert_eq!(each(&atif["steps"], "source"), json!(["user", "agent"]));
    assert_eq!(atif["final_metrics"]["total_prompt_tokens"], 100);
    let spans = &export("otlp")["resourceSpans"][0]["scopeSpans"][0]["spans"];
    assert_eq!(each(spans, "name"), json!(["invoke_agent claude", "chat claude-sonnet-4-5"]));
}
