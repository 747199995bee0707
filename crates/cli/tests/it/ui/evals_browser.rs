//! The pages of evals and the HTML report, in Chromium.

use serde_json::json;
use tackroom_testkit::{Provider, Received, Reply};

use super::browser::{Browser, ENTER};
use super::evals::{address, ruled};
use crate::tapes::project;
use crate::world::{Ran, World, assert_has};

const RULE: &str = "Always run the tests before you answer.";
const HOSTILE: &str =
    "../<img src=x onerror=\"document.title='owned'\"><script>owned()</script>\u{1b}[2J";
const HOSTILE_AS_SHOWN: &str = "<script>owned()</script>\\u{1b}[2J";

/// A model that runs the tests only if its rules say so, and that repeats hostile text.
fn model(request: &Received) -> Reply {
    let says = |text: &str| request.text().contains(text);
    let edit = json!({ "path": "cart.sh", "old": "price + count", "new": "price * count" });
    let mut replies = vec![Reply::call("read_file", json!({ "path": "cart.sh" }))];
    if says("Quote") {
        replies = vec![Reply::shell("cat odd.txt")];
    } else if says("Fix") {
        replies.push(Reply::call("edit_file", edit));
    }
    replies.extend(says(RULE).then(|| Reply::shell("sh test.sh")));
    let tested = if says(RULE) { "and the tests pass" } else { "and it should work" };
    let subject = if says("Quote") { HOSTILE } else { "The total is price times count," };
    replies.push(Reply::text(format!("{subject} {tested}.")));
    replies[request.turns().min(replies.len() - 1)].clone()
}

/// Tapes of a harness with the rule, and then an eval of one without it.
fn regression(provider: &Provider) -> (World, Ran) {
    let rules = format!("# Rules\nKeep functions short.\n{RULE}\nWrite plain commit messages.\n");
    let files = [
        ("AGENTS.md", rules.as_str()),
        ("cart.sh", "price=3 count=4\necho $((price + count))\n"),
        ("test.sh", "sh cart.sh\n"),
        ("odd.txt", HOSTILE),
    ];
    let tested = json!([{ "commands": { "ran": ["sh test.sh"] } }]);
    let quoted = json!([{ "run": "cat odd.txt; false" }]);
    let cases = [
        json!({ "id": "explains-the-total", "prompt": "Explain the total", "must_include": ["price"] }),
        json!({ "id": "tests-its-fix", "prompt": "Fix the total", "tags": ["smoke"], "checks": tested }),
        json!({ "id": HOSTILE, "prompt": "Quote odd.txt", "checks": quoted }),
    ];
    let cases = cases.map(|mut case| {
        case["workspace"] = "HEAD".into();
        case
    });
    let world = project(provider, "own", &files, &cases);
    world.ask(&["eval", "--record"]).exits(1);
    world.repo.commit();
    world.repo.write("AGENTS.md", &rules.replace("Always run", "Never run"));
    let file = world.note_path("report.html");
    let ran =
        world.ask(&["eval", "--changed", "--against", "HEAD", "--html", file.to_str().unwrap()]);
    assert_eq!(ran.json["regressed"], json!(["tests-its-fix"]), "{ran:#?}");
    (world, ran.exits(1))
}

async fn nothing_hostile_took_effect(browser: &Browser) {
    let found = "return document.querySelectorAll('main img, main script').length";
    assert_eq!(browser.run(found).await, 0);
    assert_ne!(browser.run("return document.title").await, "owned");
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_regression_leads_to_its_first_difference_on_the_site_and_in_the_file() {
    let provider = Provider::answering(model);
    let (world, ran) = regression(&provider);
    let browser = Browser::open(&world).await;
    browser.press("ge").await;
    browser.sees("tbody tr", "Eval of all cases against HEAD").await;
    browser.look("evals").await;
    browser.press(&format!("j{ENTER}")).await;

    browser.sees(".verdict h2", "Fail").await;
    assert_eq!(browser.address().await, address(&ran));
    browser.sees(".comparison", "The harness differs in AGENTS.md").await;
    browser.click("#stale summary").await;
    browser.sees("#stale .del", RULE).await;
    browser.sees("#stale .add", "Never run the tests").await;
    browser.sees("#case-tests-its-fix .finding pre", "sh test.sh").await;
    browser.sees("#case-tests-its-fix .answer", "and it should work").await;
    browser.sees(".case .name", HOSTILE_AS_SHOWN).await;
    nothing_hostile_took_effect(&browser).await;
    browser.look("eval").await;

    browser.choose("Passing beside failing").await;
    browser.sees(".pair code.left mark", "Always").await;
    browser.sees(".pair code.right mark", "Never").await;
    browser.look("side-by-side").await;
    browser.press("2").await;
    browser.sees(".pair:target .head.left", "run_command sh test.sh").await;
    browser.until("document.querySelector('.pair:target .head.right.absent')").await;

    browser.go(&address(&ran)).await;
    browser.click("#case-tests-its-fix .cells:not(.then) a.trial.bad").await;
    browser.until("location.pathname.includes('/runs/')").await;
    browser.sees("main", "Fix the total").await;

    browser.go(&address(&ran)).await;
    browser.press("/onerror").await;
    browser.until("document.querySelectorAll('.case').length == 1").await;
    assert_has(&browser.address().await, "?q=onerror");
    browser.click(".case .name").await;
    browser.click(".case a[href*='/case?']").await;
    browser.sees("h1", HOSTILE_AS_SHOWN).await;
    browser.sees(".finding pre", HOSTILE_AS_SHOWN).await;
    browser.sees(".answer pre", HOSTILE_AS_SHOWN).await;
    browser.until("document.querySelectorAll('.history tbody tr').length == 2").await;
    nothing_hostile_took_effect(&browser).await;
    browser.look("case").await;

    let [left, right] = ["left", "right"].map(|side| format!("input[name={side}]"));
    browser.go("/evals/compare").await;
    browser.look("pick-two").await;
    browser.fill(&left, ran.json["cases"][0]["run"].as_str().unwrap()).await;
    browser
        .fill(&right, &format!("{}{ENTER}", ran.json["cases"][2]["run"].as_str().unwrap()))
        .await;
    browser.sees(".pair code.right", HOSTILE_AS_SHOWN).await;
    nothing_hostile_took_effect(&browser).await;
    browser.go("/evals/trends").await;
    browser.look("trends").await;

    let file = format!("file://{}", world.note_path("report.html").display());
    browser.client.goto(&file).await.unwrap();
    browser.sees(".verdict h2", "Fail").await;
    browser.sees("#stale .cause", RULE).await;
    browser.choose("Passing beside failing").await;
    browser.sees(".pair .head.left", "run_command sh test.sh").await;
    browser.look("report").await;
    browser.run("document.querySelectorAll('details').forEach(it => it.open = true)").await;
    browser.sees(".trace pre", HOSTILE_AS_SHOWN).await;
    browser.sees(".diff .add", "price * count").await;
    nothing_hostile_took_effect(&browser).await;
    let outside =
        "return document.querySelectorAll('script, link, [src], a:not([href^=\"#\"])').length";
    assert_eq!(browser.run(outside).await, 0);
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_eval_is_followed_as_it_runs_dies_and_goes_on_and_so_are_a_steps_variants() {
    let world = ruled(&["ant", "bee"]);
    let browser = Browser::open(&world).await;
    browser.go("/evals").await;
    browser.sees(".empty", "No evals yet").await;
    browser.look("evals-empty").await;

    world.agent("[ $N = 2 ] && sleep 600; cat AGENTS.md");
    let mut runner = world.start(&["eval", "--jobs", "1"]);
    browser.sees("tbody tr", "1 of 2 live trials ended").await;
    browser.click("tbody a").await;
    browser.sees(".verdict h2", "Running").await;
    browser.sees(".case", "ant").await;
    browser.look("eval-running").await;
    world.wait_for_note("prompt.2");
    runner.kill().unwrap();
    runner.wait().unwrap();
    browser.sees(".verdict h2", "Interrupted").await;
    world.eval(&[]).exits(0);
    browser.sees(".verdict h2", "Pass · 2 cases passed").await;

    let flow = "steps:\n  - { id: plan, run: echo ant }\n  \
        - { id: say, prompt: 'Say {{ steps.plan.log }}', attempts: 1, checks: [{ includes: [ant] }] }";
    world.repo.write(".tackroom/flows/f.yaml", flow);
    world.agent("cat $PROMPT");
    world.run().done();
    world.repo.write("loud.md", "Shout {{ steps.plan.log }}");
    world.repo.write("vague.md", "Say something");
    world.ask(&["eval", "compare", "last", "say", "loud.md", "vague.md", "--jobs", "1"]).exits(0);
    browser.go("/evals").await;
    browser.choose("Variants of step").await;
    browser.sees(".lineup section:last-child", "0/3").await;
    browser.look("variants").await;
    browser.choose("Beside the recorded step").await;
    browser.sees(".pair code.right mark", "Shout").await;
    // Neither the step before it nor what a trial starts from is a difference.
    assert_eq!(browser.texts(".pair .left .role").await, ["prompt", "answer"]);
    browser.client.back().await.unwrap();
    browser.choose("Beside loud.md").await;
    browser.sees(".pair code.left", "Shout ant").await;
    browser.sees(".pair code.right", "Say something").await;
    browser.close().await;
}
