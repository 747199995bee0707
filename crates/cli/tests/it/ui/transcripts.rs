//! Reading transcripts and labelling their turns.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use super::Site;
use super::browser::{Browser, ENTER};
use crate::transcripts::session;
use crate::world::{World, assert_has};

const HOSTILE: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>\u{1b}[2J";
const AS_TEXT: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>\\u{1b}[2J";

impl World {
    /// Adds a command and its result to the end of a session.
    fn write_call(&self, number: usize, id: &str, command: &str, result: Result<&str, &str>) {
        let call = json!({ "type": "tool_use", "id": id, "name": "Bash", "input": { "command": command } });
        let (Ok(output) | Err(output)) = result;
        let result = json!({ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": result.is_err() });
        let mut file = fs::File::options().append(true).open(self.session_file(number)).unwrap();
        for (kind, block) in [("assistant", call), ("user", result)] {
            let (uuid, message) = (format!("{id}-{kind}"), json!({ "id": id, "content": [block] }));
            let record = json!({ "type": kind, "message": message, "uuid": uuid, "sessionId": session(number) });
            writeln!(file, "{record}").unwrap();
        }
    }

    /// How many turns `transcripts label` finds labelled, how many by a person, and how many yes.
    fn label_counts(&self) -> [Value; 3] {
        let summary = self.ask(&["transcripts", "label"]).exits(0).json;
        ["labelled", "by_person", "positives"].map(|name| summary[name].clone())
    }
}

fn address(number: usize) -> String {
    format!("/transcripts/claude/{}", session(number))
}

/// The sessions that a page links to, in order, by their numbers.
fn listed(page: &str) -> Vec<usize> {
    let links = page.split("href=\"/transcripts/claude/").skip(1);
    links.map(|link| link[..1].parse().unwrap()).collect()
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_conversation_is_found_and_read_and_its_turns_are_labelled_by_keyboard() {
    let world = World::with_transcripts();
    world.write_session(6, "2026-03-07", &[HOSTILE, "No, leave the cart alone"]);
    world.write_call(6, "t1", "cargo test", Err(HOSTILE));
    world.write_call(6, "t2", "git status", Ok("clean"));
    let browser = Browser::open(&world).await;

    browser.press("gt").await;
    browser.sees("tbody tr:first-child", AS_TEXT).await;
    browser.look("transcripts").await;
    browser.press("/cart alone").await;
    browser.until("location.search == '?q=cart+alone&by=trouble'").await;
    browser.sees("thead", "1 conversation").await;
    browser.click("tbody a").await;

    browser.sees("h1", AS_TEXT).await;
    assert_eq!(browser.texts(".talk-turn > p").await, [AS_TEXT, "No, leave the cart alone"]);
    browser.press("jjy").await;
    browser.sees("#l3 [aria-pressed=true]", "Yes").await;
    browser.press(&format!("j{ENTER}j{ENTER}")).await;
    browser.sees(".talk-work summary", "1 failed").await;
    browser.sees(".talk-work pre", AS_TEXT).await;
    assert_eq!(
        browser.run("return document.querySelectorAll('main img, main script').length").await,
        0
    );
    browser.look("transcript").await;
    assert_eq!(world.label_counts(), [1, 1, 1]);

    browser.go("/transcripts/label").await;
    let shown = async || browser.texts(".talk-turn > p").await;
    let first = shown().await;
    browser.press("y").await;
    browser.sees("#progress", "2 of 20").await;
    let second = shown().await;
    browser.press("n").await;
    browser.sees("#progress", "3 of 20").await;
    browser.look("label").await;
    assert_eq!(world.label_counts(), [3, 3, 2]);
    for (left, turn) in [("2 of 20", &second), ("1 of 20", &first)] {
        browser.press("u").await;
        browser.sees("#progress", left).await;
        assert_eq!(&shown().await, turn);
    }
    browser.press("s").await;
    browser.until("location.search.includes('after=')").await;
    assert_eq!(shown().await, second);
    browser.press("n").await;
    browser.sees("#progress", "2 of 20").await;
    assert_eq!(world.label_counts(), [2, 2, 1]);

    browser.go("/transcripts/label").await;
    assert_eq!(shown().await, first);
    browser.press("o").await;
    browser.sees(".talk-turn:target", &first[0]).await;
    browser.close().await;
}

#[tokio::test]
async fn the_list_ranks_and_filters_as_the_command_does_and_follows_the_files() {
    let world = World::with_transcripts();
    world.write_call(2, "t1", "make", Err("no"));
    let site = Site::start(&world);
    for options in [
        &[][..],
        &[("by", "failures")],
        &[("by", "recent"), ("since", "2026-03-02"), ("until", "2026-03-04")],
        &[("agent", "codex")],
        &[("agent", "claude"), ("project", "shop")],
        &[("project", "other")],
    ] {
        let flags: Vec<_> = options.iter().map(|(name, it)| format!("--{name}={it}")).collect();
        let folder = world.session_file(0).with_file_name("").display().to_string();
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();
        let ranked =
            world.ask(&[&["transcripts", "list", &folder], &flags[..]].concat()).exits(0).json;
        let ids = ranked.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap());
        let query: String = options.iter().map(|(name, it)| format!("&{name}={it}")).collect();
        assert_eq!(
            listed(&site.page(&format!("/transcripts?{query}")).await),
            ids.map(|id| id[..1].parse().unwrap()).collect::<Vec<usize>>(),
            "{options:?}"
        );
    }
    assert_has(&site.page("/transcripts?since=soon").await, "is no day");

    world.write_session(7, "2026-03-08", &["Brand new"]);
    assert_has(&site.page(&address(7)).await, "Brand new");
    world.write_session(7, "2026-03-08", &["Brand new", "And more"]);
    assert_has(&site.page(&address(7)).await, "And more");
    assert_eq!(listed(&site.page("/transcripts?q=AND+MORE").await), [7]);
}

#[tokio::test]
async fn an_address_reaches_no_file_but_those_that_were_named_at_the_start() {
    let world = World::with_transcripts();
    let outside = world.repo.path().join("outside.jsonl");
    fs::rename(world.session_file(0), &outside).unwrap();
    let (site, path) = (Site::start(&world), outside.display().to_string().replace('/', "%2F"));
    for address in [
        address(0),
        format!("/transcripts/claude/{path}"),
        "/transcripts/claude/outside.jsonl".to_owned(),
        format!("{}?file=1", address(1)),
        format!("{}/999", address(1)),
    ] {
        assert_eq!(site.get(&address).await.0, 404, "{address}");
    }
    assert_eq!(site.get(&format!("{}?file={path}", address(1))).await.0, 400);

    let site = Site::start_with(&world, &["--transcripts", "outside.jsonl"]);
    assert_eq!(listed(&site.page("/transcripts").await), [0]);
    assert_has(&world.say(&["ui", "--transcripts", "typo"]).exits(2).stderr, "typo");
}

#[tokio::test]
async fn an_answer_or_an_undo_that_is_sent_twice_counts_once_in_the_file_that_was_named() {
    let world = World::with_transcripts();
    let own = ["--labels", "mine.jsonl", "--question", "Is it rude?"];
    let (site, turn) = (Site::start_with(&world, &own), ("turn", "0-1-user"));
    let twice = async |field| {
        for _ in 0..2 {
            assert_eq!(site.post("/transcripts/label", &[turn, field]).await.0, 303);
        }
        let summary = world.ask(&[&["transcripts", "label"], &own[..]].concat()).exits(0).json;
        ["labelled", "positives"].map(|name| summary[name].clone())
    };
    assert_eq!(twice(("answer", "true")).await, [1, 1]);
    assert_eq!(twice(("answer", "false")).await, [1, 0]);
    assert_has(&site.page("/transcripts/label").await, "name=\"undo\" value=\"1\"");
    assert_eq!(twice(("undo", "1")).await, [1, 1]);
    assert_eq!(world.label_counts(), [0, 0, 0]);

    let stranger = [("turn", "unknown"), ("answer", "true")];
    assert_eq!(site.post("/transcripts/label", &stranger).await.0, 404);
    assert_eq!(
        fs::read_to_string(world.repo.path().join("mine.jsonl")).unwrap().lines().count(),
        3
    );
}

#[tokio::test]
async fn a_review_shows_only_what_a_model_labelled_and_a_persons_answer_ends_it() {
    let world = World::with_transcripts();
    let label =
        json!({ "file": world.session_file(4), "line": 3, "redirect": false, "labeller": "model" });
    world.repo.write("labels.jsonl", &label.to_string());
    let site = Site::start_with(&world, &["--labels", "labels.jsonl"]);
    let review = "/transcripts/label?review=true";

    let page = site.page(review).await;
    assert_has(&page, "That is far too long");
    assert_has(&page, "a model says no");
    assert_has(&site.page(&format!("{review}&since=2026-03-06")).await, "Nothing to review");
    let (_, next) = site.post(review, &[("turn", "4-1-user"), ("answer", "true")]).await;
    assert_has(&site.page(&next).await, "Nothing to review");
    assert_eq!(listed(&site.page("/transcripts?by=corrections").await)[0], 4);
}

#[tokio::test]
async fn a_long_conversation_is_paged_with_nothing_lost_and_its_secrets_removed() {
    let mut world = World::in_utc();
    world.set("SHOP_API_KEY", "hunter2hunter2hunter2");
    let site = Site::start(&world);
    assert_has(&site.page("/transcripts").await, "No transcripts yet");
    assert_has(&site.page("/transcripts/label").await, "No transcripts yet");

    let cut_in_the_secret = format!("{} hunter2hunter2hunter2", "x".repeat(66));
    world.write_session(0, "2026-03-01", &[&cut_in_the_secret]);
    let said = fs::read_to_string(world.session_file(0)).unwrap();
    let on_a_branch = said.replace(r#""cwd""#, r#""gitBranch":"hunter2hunter2hunter2","cwd""#);
    fs::write(world.session_file(0), on_a_branch).unwrap();
    let long = format!("{0}the middle{0}hunter2hunter2hunter2", "filler ".repeat(5000));
    world.write_call(0, "long", "cat log", Ok(&long));
    (0..900).for_each(|it| world.write_call(0, &format!("t{it}"), "ls", Ok(&format!("[{it}]"))));

    let (mut pages, mut next) = (Vec::new(), Some(address(0)));
    while let Some(address) = next {
        let page = site.page(&address).await;
        let link = page.split_once("\" rel=\"next\"").map(|(before, _)| before);
        next = link.map(|before| before.rsplit_once('"').unwrap().1.to_owned());
        pages.push(page);
    }
    assert_eq!(pages.len(), 3);
    let all = pages.concat();
    assert!((0..900).all(|it| all.matches(&format!("[{it}]")).count() == 1));
    assert!(!all.contains("the middle"));
    let whole = site.page(&format!("{}/4", address(0))).await;
    assert_has(&whole, "the middle");
    for page in [all, whole, site.page("/transcripts").await, site.page("/transcripts/label").await]
    {
        assert!(page.contains("[redacted]") && !page.contains("hunter2"));
    }
}
