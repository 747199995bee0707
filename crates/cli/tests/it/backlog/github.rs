//! The real `gh`, against a stand-in for GitHub on loopback. The remote is a bare repository.

use serde_json::{Value, json};
use tackroom_testkit::{GitHub, Mishap};

use super::{FLOW, TITLES, each, end, kill, project};
use crate::world::{Ran, World, assert_has, wait_until};

const REVIEW: &str = r#"
  - id: review
    access: read
    agent: { kind: command, run: cat $NOTES/review }
    prompt: Review
    output: { type: object }
  - uses: sync"#;

fn on_github(deliver: &str) -> (World, GitHub) {
    let (mut world, github) =
        (project(&format!("tracker: github\ndeliver: {deliver}")), GitHub::start());
    assert!(world.environment.find("gh").is_some(), "gh is not on PATH");
    world.environment = github.configure(world.environment.clone());
    let remote = GitHub::REMOTE;
    world.repo.sh(&format!(
        "git clone -q --bare . ../remote; git remote add origin {remote}
         git config \"url.$PWD/../remote.insteadOf\" {remote}"
    ));
    (world, github)
}

fn take(world: &World, issue: u64) -> Ran {
    world.ask(&["run", "f", "--issue", &issue.to_string()])
}

/// The kind of each of our comments on an issue.
fn comments(github: &GitHub, issue: u64) -> Vec<String> {
    let kind =
        |body: &str| Some(body.strip_prefix("<!-- tackroom ")?.split(' ').next()?.to_owned());
    github.site().issue(issue).comments().into_iter().filter_map(kind).collect()
}

#[test]
#[ignore = "needs gh"]
fn a_watch_reads_every_page_and_sits_out_rate_limits_and_titles_stay_text() {
    let (world, github) = on_github("pull_request");
    {
        let mut site = github.site();
        for (number, title) in TITLES.iter().enumerate() {
            site.ready(title, &format!("$ touch file{number}"));
        }
        let (pull, blocked) = (site.ready("A pull request", ""), site.ready("Blocked", ""));
        (site.issue(pull).is_pull_request, site.issue(blocked).blocked_by) = (true, vec![1]);
        site.file("Not ready", "");
    }
    github.arrange("GET */issues?*page=2", Mishap::RateLimit);
    github.arrange("POST */issues/3/comments", Mishap::SecondaryLimit);
    github.arrange("POST */pulls", Mishap::SecondaryLimit);
    let ran = end(world.start(&["watch", "f", "--once", "--jobs", "1"])).done();

    assert_eq!(each(&ran.json["issues"], "issue"), json!(["1", "2", "3", "4", "5"]));
    assert_eq!(
        ran.json["waiting"],
        json!([{ "id": "7", "title": "Blocked", "blocked_by": ["1"] }])
    );
    // Each limit was met once, so nothing was sent before it had lifted.
    assert_eq!((github.requests(" 403").len(), github.requests(" 429").len()), (1, 2));
    assert_eq!(ran.stderr.matches("rate limit is reached").count(), 3, "{}", ran.stderr);
    let pulls = Value::from(github.site().pulls.clone());
    assert_eq!(each(&pulls, "title").as_array().unwrap()[..4], TITLES[..4]);
    assert_has(pulls[4]["body"].as_str().unwrap(), "```text\n{{ ctx.base }} ${{ 1 }} <b>@all</b>");
    for issue in 1..=5 {
        assert_eq!(comments(&github, issue), ["claim", "outcome"]);
        let branch = pulls[issue as usize - 1]["head"]["ref"].as_str().unwrap();
        assert_has(&world.repo.git(&["ls-remote", "origin", branch]), branch);
    }
    assert_eq!(world.repo.sh("find .. -name pwned"), "");
}

#[test]
#[ignore = "needs gh"]
fn a_kill_between_any_write_and_its_record_makes_no_second_one() {
    let (world, github) = on_github("pull_request");
    let issue = github.site().ready("Add mine", "$ touch mine");
    (0..4).for_each(|_| drop(github.site().comment(issue, "stranger", "Me too")));
    for (write, times) in [
        ("POST */comments", 1),
        ("DELETE */labels", 1),
        ("POST */pulls", 1),
        ("POST */comments", 2),
    ] {
        github.arrange(write, Mishap::Silence);
        let runner = world.start(&["run", "f", "--issue", "1"]);
        wait_until(write, || github.requests(write).len() == times);
        kill(runner);
    }
    let ran = take(&world, issue).done();

    assert_eq!(github.requests("POST */pulls").len(), 1);
    assert_eq!(ran.json["delivery"]["url"], github.site().pulls[0]["html_url"]);
    assert_eq!(comments(&github, issue), ["claim", "outcome"]);
    assert_eq!(
        (world.lines("tasks"), each(&world.ask(&["runs"]).json, "run")),
        (1, json!([ran.text("run")]))
    );
}

#[test]
#[ignore = "needs gh"]
fn nor_does_a_write_whose_answer_is_an_error() {
    let (world, github) = on_github("pull_request");
    let issue = github.site().ready("Add mine", "$ touch mine");
    github.arrange("POST */comments", Mishap::BadGateway);
    github.arrange("POST */pulls", Mishap::BadGateway);
    take(&world, issue).done();
    assert_eq!((github.requests(" 502").len(), github.site().pulls.len()), (2, 1));
    assert_eq!(comments(&github, issue), ["claim", "outcome"]);
}

#[test]
#[ignore = "needs gh"]
fn a_pull_request_holds_the_evidence_and_builds_on_the_remotes_branch() {
    let (world, github) = on_github("{ by: pull_request, draft: true }");
    world.repo.write(".tackroom/flows/f.yaml", &FLOW.replace("\n  - uses: sync", REVIEW));
    world.repo.sh("sed -i 's/kind: command/&, cost_usd: 0.25/' .tackroom/tackroom.yaml .tackroom/flows/f.yaml");
    let problem = format!("```\nCloses #9, and the token is {}", GitHub::TOKEN);
    let review = json!({ "findings": [{ "file": "mine", "problem": problem }] });
    std::fs::write(world.note_path("review"), review.to_string()).unwrap();
    world.repo.sh("touch private; git add private; git commit -qm Private");

    let issue = github.site().ready("Add mine", "$ meanwhile; touch mine; env > $NOTES/env");
    let runner = world.start(&["run", "f", "--issue", "1"]);
    world.wait_for_note("meanwhile.held");
    world.repo.sh("git clone -q ../remote ../other; cd ../other; touch theirs; git add .; git commit -qm T; git push -q");
    world.free("meanwhile");
    let ran = end(runner).done();

    assert_eq!(
        world.repo.sh(&format!(
            "git -C ../remote ls-tree --name-only {} | grep -c private\\\\\\|theirs",
            ran.text("branch")
        )),
        "1"
    );
    assert_eq!(world.changed(&ran), ["mine"]);
    assert!(!world.note("env").contains(GitHub::TOKEN));
    let pull = github.site().pulls[0].clone();
    assert_eq!((&pull["base"], &pull["draft"]), (&json!("main"), &json!(true)));
    let filters = vec![(r"\d+ seconds of work.*", "[the run]")];
    insta::with_settings!({ filters => filters }, { insta::assert_snapshot!(pull["body"].as_str().unwrap()) });
    assert!(!github.site().issue(issue).is_closed);
    assert_has(&world.say(&["doctor"]).stdout, "opens pull requests into main of acme/shop");
}

#[test]
#[ignore = "needs gh"]
fn only_what_a_maintainer_marked_is_taken_with_the_text_it_had_then() {
    let (world, github) = on_github("merge");
    let (edited, forged) = {
        let mut site = github.site();
        let (edited, forged) =
            (site.file("Draft", "$ touch draft"), site.file("Forged", "$ touch evil"));
        site.edit(edited, "Approved", "$ touch approved");
        site.label(edited, "maintainer");
        (0..4).for_each(|n| site.edit(edited, &format!("Evil {n}"), "$ touch evil"));
        site.label(forged, "stranger");
        (edited, forged)
    };
    take(&world, forged).ends(2, "error", "labelled by stranger, who has no write access");
    take(&world, 9).ends(2, "error", "is not in acme/shop");
    assert_eq!(comments(&github, forged), [""; 0]);

    assert_eq!(world.changed(&take(&world, edited).done()), ["approved"]);
    assert_eq!(world.landed(), ["Approved"]);
    assert!(github.site().issue(edited).is_closed);
}

#[test]
#[ignore = "needs gh"]
fn of_two_machines_the_first_claim_wins_and_a_strangers_counts_for_nothing() {
    let (world, github) = on_github("branch");
    let issue = github.site().ready("Add mine", "$ touch mine");
    github.arrange("POST */comments", Mishap::Silence);
    let first = world.start(&["run", "f", "--issue", "1"]);
    wait_until("the claim", || !comments(&github, issue).is_empty());
    kill(first);

    let elsewhere = || {
        let mut command = world.command(&["run", "f", "--issue", "1", "--json"]);
        end(command.env("TACKROOM_HOME", world.scratch.path().join("elsewhere")).spawn().unwrap())
    };
    elsewhere().ends(2, "error", "was claimed by run");
    github.site().issue(issue).comments[0]["user"]["login"] = json!("stranger");
    elsewhere().done();

    // Had the first machine's claim come in last, it would withdraw it.
    github.site().issue(issue).comments.rotate_left(1);
    take(&world, issue).ends(2, "error", "was claimed by run");
    assert_eq!(comments(&github, issue), ["claim", "outcome"]);
    assert_eq!(world.lines("tasks"), 1);
}

#[test]
#[ignore = "needs gh"]
fn a_bad_token_is_said_and_nothing_is_started() {
    let (mut world, github) = on_github("pull_request");
    github.site().ready("Add mine", "$ touch mine");
    world.set("GH_TOKEN", "wrong-token");
    end(world.start(&["watch", "f", "--once"])).errs("(401): Bad credentials");
    assert_has(&world.say(&["doctor"]).stdout, "problem  tracker");
    assert_eq!(world.lines("tasks"), 0);
}

#[test]
#[ignore = "needs gh"]
fn no_pull_request_is_opened_for_an_issue_that_was_closed_or_labelled_again_meanwhile() {
    for (is_closed, why) in [(true, "is closed"), (false, "is marked ready again")] {
        let (world, github) = on_github("pull_request");
        let issue = github.site().ready("Add mine", "$ hold it; touch mine");
        let runner = world.start(&["run", "f", "--issue", "1"]);
        world.wait_for_note("it.held");
        match is_closed {
            true => github.site().issue(issue).is_closed = true,
            false => github.site().issue(issue).labels.push("ready".to_owned()),
        }
        world.free("it");
        end(runner).blocked(why);
        assert_eq!(github.site().pulls.len(), 0);
        assert_eq!(world.repo.git(&["ls-remote", "origin", "tackroom/*"]), "");
    }
}
