//! One run's pages, and what can be done from them.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::Site;
use super::browser::{Browser, ENTER};
use crate::world::{World, assert_has};

const FIX: &str = "
steps:
  - id: plan
    run: |
      echo '[\"Ship free from 50.00\"]'
  - id: look
    parallel: [{ id: lint, run: 'true', access: read }, { id: types, run: 'true', access: read }]
  - { id: build, flow: part, for_each: steps.plan.output, task: '{{ item }}' }
";

const PART: &str = "
steps:
  - { id: note, run: 'echo free >> CHANGES' }
  - id: fix
    prompt: 'Do this: {{ ctx.work.body }}'
    attempts: 2
    checks: [{ tests: true }, { unchanged: [test.sh] }]
  - id: review
    run: 'true'
    routes: [{ to: done, when: res.ok }, { to: fix, else: true }]
";

const REPLIES: &str = "
- { call: read_file, with: { path: cart.sh } }
- { call: edit_file, with: { path: cart.sh, old: '5000', new: '5001' } }
- { call: run_tests, with: {} }
- say: All tests pass now.
- { call: read_file, with: { path: missing.sh } }
- say: It is surely fine.
";

const SCRIPTED: &str = "
agent: { kind: builtin, model: canned }
models: { canned: { script: replies.yaml } }
test: sh test.sh
";

/// Waits in step `build` until the note `go` is there.
const ASKING: &str = "
steps:
  - { id: draft, prompt: 'Draft it. {{ steps.agree.log }}', checks: [{ run: test -f plan }] }
  - id: agree
    approval: Build it so?
    routes: [{ to: build, when: res.ok }, { to: draft, else: true }]
  - { id: build, run: 'touch $NOTES/began; until [ -e $NOTES/go ]; do sleep 0.02; done' }
";

fn blocked() -> World {
    let test = "grep -q 4999 cart.sh || { echo 'an order of 50.00 paid shipping'; exit 1; }\n";
    let world = World::new(&[("cart.sh", "free_above=5000\n"), ("test.sh", test)]);
    world.configure(SCRIPTED);
    for (path, text) in
        [("flows/f.yaml", FIX), ("flows/part.yaml", PART), ("replies.yaml", REPLIES)]
    {
        world.repo.write(&format!(".tackroom/{path}"), text);
    }
    world.ask(&["run", "f", "Orders of 50.00 should ship free"]).blocked("failed its checks");
    world
}

fn paused() -> (World, String) {
    let world = World::with_flow(ASKING, "echo plan $N > plan");
    let run = world.run().paused("Build it so?").text("run").to_owned();
    (world, format!("/runs/{run}"))
}

/// What the form of a paused run's page sends unseen.
async fn question(site: &Site, run: &str) -> String {
    let page = site.page(run).await;
    let value = page.split_once("name=\"question\" value=\"").unwrap().1;
    value.split_once('"').unwrap().0.to_owned()
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_blocked_run_leads_to_its_cause_on_its_pages_and_in_its_file() {
    let world = blocked();
    let browser = Browser::open(&world).await;
    browser.sees("tr", "failed its checks after 2 attempts").await;
    browser.press(&format!("j{ENTER}")).await;

    browser.sees("#view > :first-child h2", "step build/fix failed its checks").await;
    browser.sees("#view > :first-child .block", "an order of 50.00 paid shipping").await;
    let drawn = async |class| browser.texts(&format!(".graph {class} > .name")).await;
    assert_eq!(drawn(".good").await, ["plan", "look", "lint", "types", "note"]);
    assert_eq!(drawn(".bad").await, ["build", "fix"]);
    assert_eq!(drawn(":not(.visited)").await, ["review"]);
    assert_eq!(browser.texts(".timeline .attempt .toned").await, ["fail: tests"; 2]);
    browser.look("run-blocked").await;

    browser.choose("See what happened in step build/fix").await;
    browser.sees(".diff .add", "+free_above=5001").await;
    assert_eq!(browser.texts(".diff .name").await, ["cart.sh"]);
    browser.choose("prompt").await;
    browser.sees(".entry .block", "Do this: Ship free from 50.00").await;
    browser.look("run-step").await;

    browser.press("t").await;
    browser.until("location.pathname.endsWith('/trace')").await;
    browser.look("run-trace").await;
    browser.press("/missing").await;
    browser.until("location.search == '?q=missing'").await;
    assert_eq!(browser.texts(".entry.tool.bad .gist").await, ["missing.sh"]);
    assert_eq!(browser.texts(".entry").await.len(), 1);
    assert_ne!(browser.run("return CSS.highlights.get('found').size").await, 0);
    browser.choose("Changes").await;
    browser.sees(".diff", "CHANGES").await;
    browser.look("run-changes").await;

    let file = world.note_path("run.html");
    fs::write(&file, world.say(&["runs", "export", "last", "--format", "html"]).exits(0).stdout)
        .unwrap();
    browser.client.goto(&format!("file://{}", file.display())).await.unwrap();
    browser.sees("#outcome", "an order of 50.00 paid shipping").await;
    let strays = "return [...document.querySelectorAll('[href], [src], script, form')].filter(it => \
                  !document.getElementById(decodeURIComponent(it.getAttribute('href')?.slice(1)))).length";
    assert_eq!(browser.run(strays).await, 0, "every link leads somewhere in the file");
    browser.look("run-file").await;
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_run_is_rejected_then_approved_followed_to_its_end_and_promoted() {
    let (world, run) = paused();
    let browser = Browser::open(&world).await;
    browser.go(&run).await;
    browser.sees("#outcome", "Build it so?").await;
    browser.sees("#asked .add", "plan 1").await;
    browser.look("run-paused").await;

    browser.choose("Reject").await;
    browser.sees("#answer .refused", "Say what is wrong").await;
    assert_has(&browser.complaints().await.concat(), "400");
    browser.fill("#answer textarea", "Too vague.").await;
    browser.choose("Reject").await;
    browser.sees("#asked .add", "plan 2").await;
    browser.sees("#answer", "was rejected: Too vague.").await;
    assert_has(&world.prompts()[1], "Too vague.");

    browser.choose("Approve").await;
    browser.sees("#outcome", "Running: at step build").await;
    browser.sees("#outcome", "Approved. The run goes on in tackroom ui").await;
    browser.look("run-running").await;
    let clock = "document.querySelector('.timeline tbody tr:last-child .num').textContent";
    let shown = browser.run(&format!("window.isSamePage = true; return {clock}")).await;
    browser.until(&format!("{clock} != {shown}")).await;
    fs::write(world.note_path("go"), "").unwrap();
    browser.sees("#outcome", "Done: every check passed").await;
    assert_eq!(browser.run("return window.isSamePage").await, true);
    assert_eq!(world.on_branch(&world.ask(&["runs", "show", "last"]).done(), "plan"), "plan 2");
    browser.look("run-done").await;

    browser.choose("Promote").await;
    browser.sees("#promote", "Make a case").await;
    browser.look("run-promote").await;
    browser.click("#promote option:last-child").await;
    browser.fill("#promote [name=id]", &format!("second-draft{ENTER}")).await;
    browser.sees("#written", "tackroom eval --id second-draft").await;
    let case = fs::read_to_string(world.repo.path().join(".tackroom/evals/second-draft.yaml"));
    assert_has(&case.unwrap(), "step: draft");
    browser.look("run-promoted").await;
    browser.close().await;
}

#[tokio::test]
async fn an_answer_fits_only_the_question_and_the_files_that_were_shown() {
    let (world, run) = paused();
    let site = Site::start(&world);
    let (approve, first) = (format!("{run}/approve"), question(&site, &run).await);
    let again = world.ask(&["runs", "reject", "last", "--reason", "No."]).paused("");
    assert_eq!(site.post(&approve, &[("question", &first)]).await.0, 409);

    world.worktree(&again).write("plan", "swapped\n");
    let (status, page) = site.post(&approve, &[("question", &question(&site, &run).await)]).await;
    assert_eq!(status, 400);
    assert_has(&page, "has changed since");
    assert!(!world.note_path("began").exists());
    assert_has(&site.page(&run).await, &format!("formaction=\"{run}/resume\""));
}

#[tokio::test]
async fn a_run_that_a_page_set_going_can_be_cancelled_and_survives_the_end_of_ui() {
    let (world, run) = paused();
    let mut site = Site::start(&world);
    let asked = question(&site, &run).await;
    let went_on = (303, run.clone());
    assert_eq!(site.post(&format!("{run}/approve"), &[("question", &asked)]).await, went_on);
    world.wait_for_note("began");
    assert_has(&site.page("/runs?status=running").await, "the task");
    assert_has(&site.page(&format!("{run}/steps/build/1")).await, "touch $NOTES/began; until");
    let listed = || world.ask(&["runs", "--status", "running"]).json[0]["seconds"].as_f64();
    assert!(listed() < listed(), "its clock goes on between events");
    assert_has(&site.page(&format!("{run}/export")).await, "the run has not stopped");

    assert_eq!(site.post(&format!("{run}/cancel"), &[]).await, went_on);
    assert_has(&site.page(&run).await, "Blocked: cancelled");
    fs::remove_file(world.note_path("began")).unwrap();
    assert_eq!(site.post(&format!("{run}/resume"), &[]).await, went_on);
    world.wait_for_note("began");

    kill_process(Pid::from_child(&site.child), Signal::TERM).unwrap();
    assert_eq!(site.child.wait().unwrap().code(), Some(0));
    assert_eq!(world.ask(&["runs", "show", "last"]).text("reason"), "interrupted");
    fs::write(world.note_path("go"), "").unwrap();
    assert_eq!(world.resume().done().steps("id"), json!(["draft", "agree", "build"]));
}

#[tokio::test]
async fn each_visit_has_its_own_diff() {
    let flow = "
steps:
  - id: a
    prompt: Go
    routes: [{ to: done, when: steps.a.visits == 2 }, { to: a, else: true }]
";
    let world = World::with_flow(flow, "touch file$N");
    world.run().done();
    let site = Site::start(&world);
    for (visit, own, other) in [("1", "file1", "file2"), ("2", "file2", "file1")] {
        let page = site.page(&format!("/runs/last/steps/a/{visit}")).await;
        assert!(page.contains(own) && !page.contains(other), "{page}");
        let diff = world.ask(&["runs", "diff", "last", "--step", "a", "--visit", visit]);
        assert_eq!(diff.json["files"], json!([own]));
    }
    for path in
        ["/runs/nope", "/runs/last/steps/a/3", "/runs/last/steps/b/1", "/runs/last/events/999"]
    {
        assert_eq!(site.get(path).await.0, 404, "{path}");
    }
    let exported = world.say(&["runs", "export", "last", "--format", "html"]).stdout;
    assert_eq!(exported.trim_end(), site.page("/runs/last/export").await);
    let (status, page) = site.get("/runs/last/steps/a/x").await;
    assert!(status == 400 && page.contains("<main"), "{page}");
}

#[test]
fn a_file_has_no_secret_of_the_run_though_whoever_exports_it_knows_none() {
    let flow = "
steps:
  - { id: a, run: 'cat .env > config; echo $SERVICE_TOKEN >> config' }
  - { id: b, approval: Go on? }
  - { id: c, run: touch more }
";
    let mut world = World::with_flow(flow, "");
    world.configure("copy: [.env]");
    world.repo.write(".git/info/exclude", ".env\n");
    world.repo.write(".env", "DB_PASSWORD=hunter2-of-the-file\n");
    world.set("SERVICE_TOKEN", "hunter2-of-the-variable");
    world.run().paused("");
    world.set("SERVICE_TOKEN", "");
    world.repo.write(".env", "");
    assert_eq!(world.say(&["runs", "diff", "last"]).stdout.matches("hunter2").count(), 2);

    let export = || world.say(&["runs", "export", "last", "--format", "html"]).exits(0).stdout;
    let file = export();
    assert!(file.contains("+DB_PASSWORD=[redacted]") && !file.contains("hunter2"), "{file}");
    world.ask(&["runs", "approve", "last"]).done();
    let file = export();
    assert!(file.contains("they held a secret") && !file.contains("hunter2"), "{file}");
}

#[test]
fn a_file_has_neither_a_key_that_the_run_deleted_nor_a_token_in_its_flow() {
    let (kind, lines) = ("RSA PRIVATE KEY", format!("{0}\n{0}\nhunter2=", "hunter2".repeat(9)));
    let key = format!("-----BEGIN {kind}-----\n{lines}\n-----END {kind}-----\n");
    let world = World::new(&[("old.pem", &key)]);
    world.configure("");
    let step = json!({ "id": "a", "run": format!("rm old.pem; : ghp_{}", "hunter2".repeat(6)) });
    world.repo.write(".tackroom/flows/f.yaml", &json!({ "steps": [step] }).to_string());
    world.run().done();
    let file = world.say(&["runs", "export", "last", "--format", "html"]).stdout;
    assert!(file.contains("-[redacted]") && !file.contains("hunter2"), "{file}");
}

#[test]
fn a_file_has_no_line_of_a_key_whose_start_was_cut_off_and_no_password_in_a_url() {
    let lines = format!("{}\n", "Hunter2/".repeat(8)).repeat(5);
    let key = format!("-----BEGIN {0}-----\n{lines}Hunter2=\n-----END {0}-----\n", "PRIVATE KEY");
    let world = World::new(&[("old.pem", &key), ("url", "postgres://app:Hunter2@db/shop\n")]);
    world.configure("");
    let commands = [
        "tail -n 4 old.pem",
        "sed -n 3,4p old.pem | cat -n",
        "cat url",
        "sed -n 3,4p old.pem > middle",
    ];
    let steps =
        Vec::from_iter(('a'..).zip(commands).map(|(id, run)| json!({ "id": id, "run": run })));
    world.repo.write(".tackroom/flows/f.yaml", &json!({ "steps": steps }).to_string());
    world.run().done();
    let file = world.say(&["runs", "export", "last", "--format", "html"]).stdout;
    for part in ["[redacted]\n-----END", "2\t[redacted]", "app:[redacted]@db", "+[redacted]"] {
        assert_has(&file, part);
    }
    assert!(!file.contains("Hunter2"), "{file}");
}

#[tokio::test]
async fn a_trial_has_the_pages_of_a_run() {
    let world = World::with_flow("steps: [{ id: a, prompt: Go }]", "echo new > made; echo Hello");
    world.repo.write(".tackroom/evals/a.yaml", "{ id: greets, prompt: Hi, must_include: [Bye] }");
    let eval = world.ask(&["eval", "--trials", "1"]).exits(1);
    let (site, run) = (Site::start(&world), eval.json["cases"][0]["run"].as_str().unwrap());
    let page = site.page(&format!("/runs/{run}")).await;
    assert!(
        page.contains("trial of") && page.contains("Bye") && !page.contains("<form id=\"resume")
    );
    assert!(page.contains("Trial: fail") && page.contains("Hello"), "{page}");
    assert_has(&site.page(&format!("/runs/{run}/changes")).await, "+new");
    assert_eq!(site.post(&format!("/runs/{run}/resume"), &[]).await.0, 400);
}

#[tokio::test]
async fn a_long_trace_comes_in_pages_and_every_event_has_an_address() {
    let world = World::with_flow("steps: [{ id: a, prompt: Go }]", "");
    world.configure(&SCRIPTED.replace("canned }\nmodels", "canned, max_turns: 500 }\nmodels"));
    let call = |n| format!("- {{ call: read_file, with: {{ path: file-{n}. }} }}\n");
    let long = format!("- say: {}the middle{}\n", "start ".repeat(5000), " end".repeat(5000));
    world.repo.write(".tackroom/replies.yaml", &((0..200).map(call).collect::<String>() + &long));
    world.run().done();
    let events = world.ask(&["runs", "export", "last"]).json;
    let position =
        |kind| events.as_array().unwrap().iter().rposition(|it| it["type"] == kind).unwrap();

    let site = Site::start(&world);
    let first = site.page("/runs/last/trace").await;
    assert!(first.contains("file-0.") && !first.contains("file-199."));
    let (status, address) =
        site.get(&format!("/runs/last/trace?at={}", position("tool_call"))).await;
    assert!(status == 303 && address.ends_with(&format!("?page=2#e{}", position("tool_call"))));
    let second = site.page(&address).await;
    assert!(second.contains("file-199.") && !second.contains("the middle"));
    assert_has(&second, &format!("/events/{}", position("message")));
    assert_has(
        &site.page(&format!("/runs/last/events/{}", position("message"))).await,
        "the middle",
    );
}
