//! Markup and escape codes in a task, a file name or a tool's output are only text.

use std::fs;

use serde_json::json;

use super::browser::Browser;
use crate::world::{World, assert_has};

/// It would run script, load an image, retitle a terminal, clear it, and turn the rest around.
const HOSTILE: &str =
    "<img src=x onerror=alert(1)>\u{1b}]0;t\u{7}\u{9b}2J\u{202e}\"><script>alert(2)";
const SPELT_OUT: &str =
    r#"<img src=x onerror=alert(1)>\u{1b}]0;t\u{7}\u{9b}2J\u{202e}"><script>alert(2)"#;
const OBEYED: [char; 4] = ['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}'];

/// A blocked run with that text as its task, a file's name and lines, a tool's output and a log.
fn world() -> (World, String) {
    let flow = "steps: [{ id: a, prompt: '{{ ctx.work.body }}', attempts: 1, \
                checks: [{ run: 'cat \\<*; false' }, { changed_only: [README.md] }] }]";
    let world = World::with_flow(flow, "");
    world.configure("agent: { kind: builtin, model: m }\nmodels: { m: { script: replies.json } }");
    let replies = json!([
        { "call": "write_file", "with": { "path": HOSTILE, "content": HOSTILE } },
        { "call": "run_command", "with": { "command": "cat \\<*" } },
        { "say": HOSTILE },
    ]);
    let replies = replies.to_string().replace('\u{9b}', "\\u009b");
    world.repo.write(".tackroom/replies.json", &replies);
    let progress = world.say(&["run", "f", HOSTILE]).exits(1);
    (world, progress.stderr + &progress.stdout)
}

#[test]
fn in_the_terminal() {
    let (mut world, progress) = world();
    // Without colours, escape codes are stripped on their way out, whoever wrote them.
    world.set("CLICOLOR_FORCE", "1");
    let commands: [&[&str]; 6] = [
        &["runs"],
        &["runs", "--search", "img"],
        &["runs", "show", "last"],
        &["runs", "show", "last", "--trace"],
        &["run", "f", HOSTILE, "--fresh"],
        &["runs", "show", HOSTILE],
    ];
    let said = commands.map(|command| world.say(command)).map(|ran| ran.stdout + &ran.stderr);
    for text in said.iter().chain([&progress]) {
        assert_has(text, "<img src=x onerror=alert(1)>");
        assert!(!text.replace("\u{1b}[", "").contains(OBEYED), "{text:?}");
    }
    assert_has(&said[3], SPELT_OUT);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn on_every_page_and_in_a_file() {
    let (world, _) = world();
    let file = world.note_path("run.html");
    fs::write(&file, world.say(&["runs", "export", "last", "--format", "html"]).stdout).unwrap();
    let browser = Browser::open(&world).await;
    let mut search = browser.site.url("runs");
    search.query_pairs_mut().append_pair("q", HOSTILE).append_pair("flow", HOSTILE);
    let pages = [
        ("/runs", ".task a", "<img src=x onerror=alert(1)>"),
        (search.as_str(), "select", SPELT_OUT),
        ("/runs/last", "#outcome .block", SPELT_OUT),
        ("/runs/last/steps/a/1", ".diff .add", SPELT_OUT),
        ("/runs/last/changes", ".diff .name", "<img src=x onerror=alert(1)>\\033]0;t"),
        ("/runs/last/trace?open=1", ".tool .block", SPELT_OUT),
        ("/runs/last/events/0", ".entry .block", SPELT_OUT),
        (&format!("file://{}", file.display()), ".said .prose", SPELT_OUT),
    ];
    for (path, place, text) in pages {
        browser.go(path).await;
        browser.sees(place, text).await;
        assert_eq!(browser.texts("body :is(img, script, [onerror])").await, [""; 0], "{path}");
        let all = browser.texts("title, body").await.concat();
        assert!(!all.contains(OBEYED), "{path}: {all:?}");
        browser.look("hostile").await;
    }
    browser.close().await;
}
