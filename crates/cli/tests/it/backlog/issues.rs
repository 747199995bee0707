//! `run --issue`, on a folder of Markdown files and on a tracker behind a command.

use serde_json::{Value, json};

use super::{TITLES, each, end, kill, project};
use crate::world::{World, assert_has};

const FOLDER: &str = "tracker: { folder: issues }";
const READY: &str = "status: ready";

fn take(world: &World, id: &str) -> crate::world::Ran {
    world.ask(&["run", "f", "--issue", id])
}

#[test]
fn only_an_issue_that_is_ready_and_free_is_taken() {
    let world = project(FOLDER);
    world.file_issue("1-draft", "status: draft", "Draft");
    world.file_issue("002-later", "status: ready\nblocked_by: [1]", "Later");
    world.file_issue("3", "status: ready\nblocked_by: 9", "Lost");
    world.file_issue("4", "status: [ready", "Broken");
    for (id, why) in [
        ("1", "issue 1-draft is not marked ready"),
        ("2", "issue 002-later is blocked by 1"),
        ("3", "blocked by 9"),
        ("4", "issues/4.md:"),
        ("../README", "there is no issue"),
    ] {
        take(&world, id).ends(2, "error", why);
    }
    assert_eq!((world.lines("tasks"), world.status_of("3")), (0, "ready".to_owned()));

    let warned = world.say(&["validate"]).exits(0).stderr;
    assert!(warned.contains("issues/4.md") && warned.contains("there is no issue `9`"), "{warned}");
    assert_has(&world.say(&["doctor"]).stdout, "2 issues ready, 2 of them blocked");
    assert_has(take(&project(""), "1").exits(2).text("reason"), "has no tracker");
}

#[test]
fn an_issue_is_claimed_first_and_keeps_its_text_through_a_kill() {
    let world = project(FOLDER);
    world.file_issue("7", READY, "Add mine\n$ hold it; touch mine");
    let runner = world.start(&["run", "f", "--issue", "7"]);
    world.wait_for_note("it.held");
    assert_eq!(world.status_of("7"), "claimed");
    take(&world, "7").ends(2, "error", "is at work on issue 7");
    kill(runner);

    world.repo.sh("sed -i s/mine/other/ issues/7.md");
    world.free("it");
    let ran = take(&world, "#7").done();
    assert_eq!((world.changed(&ran), world.status_of("7")), (vec!["mine".into()], "review".into()));
    assert_has(&world.repo.read("issues/7.md"), &format!("on the branch `{}`", ran.text("branch")));
    world.resume().done();
    take(&world, "7").ends(2, "error", "not marked ready");
    assert_eq!(world.repo.read("issues/7.md").matches("## Run").count(), 1);
}

#[test]
fn each_outcome_is_reported_once_and_marking_an_issue_again_starts_anew() {
    let world = project(&format!("{FOLDER}\ndeliver: merge"));
    world.file_issue("1", READY, "Break\n$ echo false > tests/mine.sh");
    let first = take(&world, "1").blocked("failed its checks");
    assert_eq!(world.status_of("1"), "blocked");
    assert_has(&world.repo.read("issues/1.md"), "`tests` **fail**");

    world.repo.sh("sed -i 's/^status: .*/status: ready/; s/echo false/echo true/' issues/1.md");
    assert_ne!(take(&world, "1").done().text("run"), first.text("run"));
    let reports = world.repo.sh("sed -n 's/^## Run .*: //p' issues/1.md");
    assert_eq!((reports.as_str(), world.status_of("1").as_str()), ("blocked\ndone", "done"));
}

#[test]
fn an_agent_cannot_file_an_issue() {
    let world = project(FOLDER);
    world.file_issue("1", READY, "Spread\n$ mkdir -p issues; echo x > issues/2.md");
    take(&world, "1").blocked("issues/2.md");
}

#[test]
fn an_issue_is_not_claimed_if_its_agent_is_missing() {
    let world = project(&format!("{FOLDER}\nagent: {{ kind: builtin, model: openai/gpt-5 }}"));
    world.file_issue("1", READY, "Anything");
    take(&world, "1").errs("OPENAI_API_KEY");
    assert_eq!(world.status_of("1"), "ready");
}

#[test]
fn any_title_gives_a_valid_branch_and_stays_text() {
    let notify = r#"notify: 'printf "%s\n" "$TACKROOM_TITLE" >> $NOTES/titles'"#;
    let world = project(&format!("{FOLDER}\ndeliver: merge\n{notify}"));
    for (number, title) in TITLES.iter().enumerate() {
        world.file_issue(
            &format!("-{number} é'"),
            READY,
            &format!("{title}\n$ touch file{number}"),
        );
    }
    let watched = world.say(&["watch", "f", "--once", "--jobs", "1"]).exits(0);
    assert!(!watched.stdout.contains('\u{1b}') && !watched.stderr.contains('\u{1b}'));

    let shown = TITLES.map(|title| title.replace('\u{1b}', " "));
    assert_eq!(world.landed(), shown);
    assert_eq!(Vec::from_iter(world.note("titles").lines()), shown);
    assert_has(&world.note("last-prompt"), TITLES[4]);
    let branches =
        world.repo.sh("git for-each-ref refs/heads/tackroom --format='%(refname:short)'");
    let branches: Vec<_> = branches.lines().map(|name| name.rsplit_once('-').unwrap().0).collect();
    let slugs = [
        "0-say-it-s-touch-pwned-touch-pwned",
        "1-a-b-c-lock-1",
        "2",
        "3-force-rf",
        "4-ctx-base-1-b-all-b-2j",
    ];
    assert_eq!(branches, slugs.map(|slug| format!("tackroom/{slug}")));
    assert_eq!(world.repo.sh("find .. -name pwned"), "");
}

/// Keeps each request in `$NOTES/VERB`. It never takes an issue off its list.
const TRACKER: &str = r#"
cat >> $NOTES/$1
case $1 in
  ready) printf '%s' '[{"id": "J-1", "title": "Mine", "body": "$ touch mine", "url": "u"},
    {"id": 2, "title": "Taken"}, {"id": 3, "title": "Later", "blocked_by": [2]}]' ;;
  claim) tail -1 $NOTES/claim | grep -q J-1 && echo '{"claimed": true}' || echo '{"claimed": false}' ;;
  report) test ! -e $NOTES/down ;;
esac"#;

#[test]
fn a_command_is_a_tracker_and_a_report_that_failed_is_made_up_for() {
    let world = project("tracker: { run: sh .tackroom/tracker.sh }\ndeliver: merge");
    world.repo.write(".tackroom/tracker.sh", TRACKER);
    std::fs::write(world.note_path("down"), "").unwrap();
    let watched = end(world.start(&["watch", "f", "--once", "--jobs", "1"])).done();
    assert_eq!(each(&watched.json["issues"], "status"), json!(["done", null]));
    assert_eq!(each(&watched.json["waiting"], "id"), json!(["3"]));
    assert_has(&watched.stderr, "issue J-1 was not told");

    std::fs::remove_file(world.note_path("down")).unwrap();
    let failed = world.lines("report");
    world.resume().done();
    let ran = world.resume().done();
    let requests =
        |verb| world.note(verb).lines().map(|line| line.parse::<Value>().unwrap()).collect();
    let (claims, reports): (Value, Value) = (requests("claim"), requests("report"));
    assert_eq!(claims[0], json!({ "id": "J-1", "run": ran.text("run"), "version": 1 }));
    assert_eq!(each(&reports, "key"), json!(vec![&reports[0]["key"]; failed + 1]));
    assert_eq!((&reports[0]["landed"], &reports[0]["status"]), (&json!(true), &json!("done")));
    assert_eq!(world.landed(), ["Mine"]);
}

#[test]
fn what_the_folder_links_to_is_protected_and_holds_no_merge_up() {
    for link in ["ln -s docs/i issues", "mkdir issues; ln -s ../docs/i/1.md ../docs/i/2.md issues"]
    {
        let world = project(&format!("{FOLDER}\ndeliver: merge"));
        world.repo.sh(&format!("mkdir -p docs/i; touch docs/i/1.md docs/i/2.md; {link}"));
        world.file_issue("1", READY, "Mine\n$ touch mine");
        world.file_issue("2", READY, "Meddle\n$ echo x >> docs/i/1.md");
        world.repo.commit();
        take(&world, "1").done();
        take(&world, "2").blocked("docs/i/1.md");
    }
}

#[test]
fn a_pipe_a_cycle_and_a_missing_blocker_are_named_and_nothing_blocked_is_taken() {
    let world = project(FOLDER);
    world.file_issue("1", "status: ready\ndepends-on: 2", "One");
    world.file_issue("2", "status: draft\ndependsOn: [3]", "Two");
    world.file_issue("3", "status: ready\nblockers: [1]", "Three");
    world.file_issue("4", "status: ready\nblocked_by: 9.10", "Four");
    world.file_issue("9.1", "status: done", "Another");
    world.repo.sh("mkfifo issues/5.md");
    let watched = world.ask(&["watch", "f", "--once"]).done();
    assert_eq!(watched.json["issues"], json!([]));
    for said in [watched.stderr, world.say(&["validate"]).exits(0).stderr] {
        for fault in ["1 -> 2 -> 3 -> 1", "no issue `9.10`", "5.md is not a regular file"] {
            assert_has(&said, fault);
        }
    }
}
