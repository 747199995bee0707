//! The pages of evals and the HTML report, over HTTP.

use serde_json::json;
use tackroom_testkit::{Provider, Reply};

use super::Site;
use crate::tapes::project;
use crate::world::{Ran, World, assert_has};

const SECRET: &str = "hunter2-hunter2-hunter2";

/// The agent answers with the rules file, and each case wants its own id of that.
pub(super) fn ruled(words: &[&str]) -> World {
    let wanting = |word: &&str| json!({"id": word, "prompt": "Go", "must_include": [word]});
    let world = World::with_cases(&Vec::from_iter(words.iter().map(wanting)), "cat AGENTS.md");
    world.repo.write("AGENTS.md", &words.join("\n"));
    world.repo.commit();
    world
}

pub(super) fn address(ran: &Ran) -> String {
    format!("/evals/{}", ran.text("eval"))
}

/// What stands between each `start` and the next `end`.
fn all<'a>(page: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    page.split(start).skip(1).map(|rest| rest.split(end).next().unwrap()).collect()
}

fn cases(page: &str) -> Vec<&str> {
    all(page, "id=\"case-", "\"")
}

#[tokio::test]
async fn cases_come_a_page_at_a_time_with_the_failures_first_and_can_be_searched() {
    let ids: Vec<_> = (0..103).map(|number| format!("c{number:03}")).collect();
    let world = ruled(&Vec::from_iter(ids.iter().map(String::as_str)));
    world.repo.write("AGENTS.md", &ids[..101].join("\n"));
    world.configure("agent: { kind: command, run: cat AGENTS.md }");
    let (eval, site) = (address(&world.ask(&["eval"]).exits(1)), Site::start(&world));

    let first = site.page(&eval).await;
    assert_has(&first, "fail · 2 of 103 cases failed");
    assert_eq!((cases(&first).len(), &cases(&first)[..3]), (100, &["c101", "c102", "c000"][..]));
    for (query, expected) in [
        ("page=2", vec!["c098", "c099", "c100"]),
        ("page=99", vec!["c098", "c099", "c100"]),
        ("show=failed", vec!["c101", "c102"]),
        ("show=passed&q=C10", vec!["c100"]),
        ("q=nowhere", vec![]),
    ] {
        assert_eq!(cases(&site.page(&format!("{eval}?{query}")).await), expected, "{query}");
    }
    for missing in ["/evals/none", &format!("{eval}/case?id=none"), "/evals/compare?left=a&right=b"]
    {
        assert_eq!(site.get(missing).await.0, 404, "{missing}");
    }
}

#[tokio::test]
async fn a_case_that_fell_below_its_baseline_is_put_beside_its_pass_in_an_earlier_eval() {
    let world = ruled(&["ant", "bee"]);
    let then = world.eval(&["--save-baseline", "--trials", "2"]).exits(0);
    world.repo.write("AGENTS.md", "ant");
    let now = world.eval(&[]).exits(1);
    // The failing case was tried again and again, and still counts as one case in two.
    assert!(now.json["cases"][1]["trials"].as_u64().unwrap() > 2);
    assert_eq!(
        [&now.json["sample"]["trials"], &now.json["sample"]["rate"]["estimate"]],
        [2.0, 0.5]
    );

    let site = Site::start(&world);
    assert_has(&site.page("/evals/last").await, "in the first 2 trials");
    let (status, beside) = site.get(&format!("{}/difference?id=bee", address(&now))).await;
    assert_eq!(status, 303);
    assert_has(&beside, &format!("left={}-", then.text("eval")));
    assert_has(&beside, &format!("right={}", now.json["cases"][1]["run"].as_str().unwrap()));
    assert_has(&site.page(&beside).await, "different harnesses, though no prompt below shows it");
    let nothing = site.page(&format!("{}/difference?id=ant", address(&now))).await;
    assert_has(&nothing, "Nothing to put side by side");
}

#[tokio::test]
async fn a_harness_file_that_git_stores_in_another_form_is_no_uncommitted_edit() {
    let world = ruled(&["ANT"]);
    world
        .repo
        .sh("git config filter.lfs.clean 'tr A-Z a-z'; git config filter.lfs.smudge 'tr a-z A-Z'
        echo 'AGENTS.md filter=lfs' > .gitattributes; git add --renormalize .");
    world.repo.commit();
    let committed = address(&world.ask(&["eval"]).exits(0));
    world.repo.write("AGENTS.md", "ANT BEE");
    let (edited, site) = (address(&world.ask(&["eval"]).exits(0)), Site::start(&world));
    assert!(!site.page(&committed).await.contains("+ edits"));
    assert_has(&site.page(&edited).await, "+ edits");
}

#[tokio::test]
async fn a_gate_that_reran_nothing_speaks_of_no_reruns() {
    let world = ruled(&["ant"]);
    let eval = address(&world.eval(&["--against", "HEAD"]).exits(0));
    let page = Site::start(&world).page(&eval[..eval.len() - 3]).await;
    assert_has(&page, "<strong>100%</strong>");
    assert!(!page.contains("first"), "{page}");
}

#[tokio::test]
async fn a_plot_joins_only_evals_of_the_same_cases_and_draws_no_unknown_cost() {
    let world = ruled(&["ant", "bee"]);
    world.eval(&[]).exits(0);
    world.eval(&["--id", "ant"]).exits(0);
    world.eval(&["--replay"]).exits(3);
    world.repo.write("AGENTS.md", "ant");
    world.eval(&[]).exits(1);
    let page = Site::start(&world).page("/evals/trends").await;

    let [rate, cost, _time] = all(&page, "<figure", "</figure>")[..] else { panic!("{page}") };
    let joins = all(rate, "<line class=\"join", ">");
    assert_eq!(joins, ["\" x1=\"16.67%\" y1=\"0.0\" x2=\"83.33%\" y2=\"110.0\""]);
    assert_eq!(all(rate, "<a class=\"point", "\""), ["", " other", ""]);
    assert_eq!((cost.matches("<circle").count(), cost.matches(">?<").count()), (0, 3));
    let commit = &world.repo.git(&["rev-parse", "HEAD"])[..7];
    let versions = all(rate, "<text class=\"version", "</text>");
    let names = versions.iter().map(|it| it.split_once('>').unwrap().1);
    assert!(names.eq([commit, &format!("{commit}*")]), "{versions:?}");
    assert_has(&page, "nothing ran live: 1 replay");
}

#[tokio::test]
async fn an_eval_that_goes_on_after_its_replays_and_a_stop_is_still_one_eval() {
    let world = ruled(&["ant", "bee", "cat"]);
    let agent = world.scratch.path().join("agent.sh");
    world.configure(&format!(
        "agent: {{ kind: command, run: sh {}, cost_usd: 1 }}",
        agent.display()
    ));
    let stopped = world.eval(&["--changed", "--max-cost", "1"]).exits(3);
    let site = Site::start(&world);
    assert_has(&site.page(&address(&stopped)).await, "reached its cost cap");

    assert_eq!(stopped.json["sample"]["cases"], 1);

    let ended = world.eval(&["--changed"]).exits(0);
    assert_eq!(address(&ended), address(&stopped));
    assert_eq!(all(&site.page("/evals").await, "id=\"eval-", "\""), [stopped.text("eval")]);
    let page = site.page(&address(&stopped)).await;
    assert_eq!(all(&page, "aria-label=\"Trial ", "\""), ["1, pass"; 3]);
    assert_has(&page, "it has no tape");
    let trial = format!("/evals/trial/{}", ended.json["cases"][2]["run"].as_str().unwrap());
    assert_eq!(site.get(&trial).await, (303, format!("{}/case?id=cat", address(&stopped))));
}

#[tokio::test]
async fn the_list_holds_this_repositorys_evals_unless_all_are_asked_for() {
    let (world, mut other) = (ruled(&["ant"]), ruled(&["bee"]));
    other.set("TACKROOM_HOME", world.scratch.state());
    let theirs = other.eval(&[]).exits(0);
    let site = Site::start(&world);
    assert_has(&site.page("/evals").await, "No evals yet");
    assert_has(&site.page("/evals/trends").await, "Nothing to plot yet");
    assert_has(&site.page("/evals?all=true").await, &address(&theirs));
}

#[test]
fn no_secret_reaches_the_report_by_way_of_a_changed_line_an_answer_or_a_commit() {
    let provider = Provider::answering(|request| {
        Reply::text(if request.text().contains("Sign in") { SECRET } else { "Done" })
    });
    let case = json!({"id": "a", "prompt": "Go", "must_include": ["Done"]});
    let mut world = project(&provider, "own", &[("AGENTS.md", "Be brief.\n")], &[case]);
    world.set("SHOP_API_KEY", SECRET);
    world.eval(&["--record"]).exits(0);
    world.repo.write("AGENTS.md", &format!("Be brief.\nSign in with {SECRET}\n"));
    world.repo.git(&["commit", "--quiet", "--all", "--message", &format!("Add {SECRET}")]);
    world.eval(&["--changed", "--html", world.note_path("report").to_str().unwrap()]).exits(1);

    let report = world.note("report");
    assert!(!report.contains(SECRET));
    for redacted in ["+Sign in with [redacted]", "Add [redacted]", "\n[redacted]</pre>"] {
        assert_has(&report, redacted);
    }
}

#[tokio::test]
async fn blame_shows_the_lines_that_it_found() {
    let mut world = ruled(&["ant", "bee"]);
    world.set("SHOP_API_KEY", SECRET);
    world.repo.write("AGENTS.md", &format!("ant\nwasp {SECRET}"));
    let ran = world.ask(&["eval", "blame", "bee", "--against", "HEAD", "--jobs", "1"]).exits(0);
    assert_eq!(ran.json["verdict"], "found");
    let site = Site::start(&world);
    let list = site.page("/evals").await;
    let page = site.page(&format!("/evals/{}", all(&list, "id=\"eval-", "\"")[0])).await;
    for part in ["AGENTS.md:2", "<code>-bee</code>", "<code>+wasp [redacted]</code>"] {
        assert_has(&page, part);
    }
}

#[tokio::test]
async fn a_trial_leads_to_the_next_and_the_previous_one_from_case_to_case() {
    let world = ruled(&["ant", "bee"]);
    let eval = address(&world.ask(&["eval", "--trials", "2"]).exits(0));
    let site = Site::start(&world);
    let page = site.page(&eval).await;
    let trials = all(&page, "<a class=\"trial good\" href=\"", "\"");
    assert_eq!(trials.len(), 4, "{page}");
    for (place, trial) in trials.iter().enumerate() {
        let page = site.page(trial).await;
        let link = |rel| page.split_once(&format!("\" rel=\"{rel}\""))?.0.rsplit('"').next();
        assert_eq!(link("prev"), place.checked_sub(1).map(|place| trials[place]));
        assert_eq!(link("next"), trials.get(place + 1).copied());
        assert_has(&page, &format!("{} of this case’s 2 trials", place % 2 + 1));
    }
}
