//! `eval --changed` pays only for the cases whose tapes are stale.

use serde_json::{Value, json};
use tackroom_testkit::{Provider, Received, Reply};

use super::{in_turn, project};
use crate::world::{World, assert_has};

const SUITE: &str = ".tackroom/evals/suite.jsonl";
const SKILL: &str = ".agents/skills/dates/SKILL.md";

/// Loads the skill for a task about dates, and then does as it says.
fn model(request: &Received) -> Reply {
    let text = request.text();
    let first = match text.contains("Task: a date") {
        true => Reply::call("load_skill", json!({ "name": "dates" })),
        false => Reply::shell("ls -la; git log; grep -r project README.md"),
    };
    in_turn([first, Reply::text(if text.contains("Give up") { "No." } else { "Done." })])(request)
}

/// Twenty recorded cases, of which 3 and 11 load the skill.
fn recorded(provider: &Provider) -> World {
    let case = |number| {
        let topic = if [3, 11].contains(&number) { "a date" } else { "a sum" };
        let prompt = format!("Task: {topic}, number {number}");
        json!({ "id": format!("c{number}"), "prompt": prompt, "workspace": "HEAD", "must_include": ["Done"] })
    };
    let skill = |name| {
        format!("---\nname: {name}\ndescription: About {name}\n---\nWrite {name} in full.\n")
    };
    let files = [
        ("AGENTS.md", "Answer in one word.\n"),
        (SKILL, &skill("dates")),
        (".agents/skills/units/SKILL.md", &skill("units")),
        ("web/AGENTS.md", "Pages have no scripts.\n"),
        (".tackroom/flows/unused.yaml", "steps: [{ id: a, run: 'true' }]"),
    ];
    let world = project(provider, "own", &files, &Vec::from_iter((0..20).map(case)));
    world.ask(&["eval", "--record"]).exits(0);
    world.repo.commit();
    world
}

fn live(ran: &crate::world::Ran) -> Vec<&Value> {
    let cases = ran.json["cases"].as_array().unwrap().iter();
    cases.filter(|case| case["replayed"] == false).map(|case| &case["id"]).collect()
}

#[test]
fn an_edit_of_a_skills_body_runs_only_the_cases_that_load_it() {
    let provider = Provider::answering(model);
    let world = recorded(&provider);
    world.edit(SKILL, "in full", "as digits");
    let ran = world.ask(&["eval", "--changed", "--record", "--save-baseline"]).exits(0);
    assert_eq!(live(&ran), ["c3", "c11"]);
    let paid = &provider.requests()[40..];
    assert!(paid.len() == 4 && paid.iter().all(|request| request.text().contains("a date")));
    assert_eq!((&ran.json["agent_runs"], &ran.json["live_model_calls"]), (&json!(2), &json!(4)));
    assert_has(
        ran.json["cases"][3]["stale"].as_str().unwrap(),
        "now reads `Write dates as digits.`",
    );

    let tapes = &ran.json["tapes"];
    assert_eq!(tapes["model_calls_saved"], 36);
    let unloaded =
        [".agents/skills/units/SKILL.md", ".tackroom/flows/unused.yaml", "web/AGENTS.md"];
    assert_eq!(tapes["never_loaded"], json!(unloaded));
    let changed = world.repo.git(&["diff", "--name-only", "--", ".tackroom/evals"]);
    assert_eq!(
        changed,
        ".tackroom/evals/suite.tapes/c11.jsonl\n.tackroom/evals/suite.tapes/c3.jsonl"
    );
    let baseline: Value =
        serde_json::from_str(&world.repo.read(".tackroom/baseline.json")).unwrap();
    assert_eq!(Vec::from_iter(baseline["cases"].as_object().unwrap().keys()), ["c11", "c3"]);

    let said = world.say(&["eval", "--changed"]).exits(0).stdout;
    assert_has(&said, "Replayed 20 cases, which saved 40 model calls and $");
    assert_eq!(provider.requests().len(), 44);
}

#[test]
fn a_starter_that_no_case_loads_is_named_only_once_it_is_edited() {
    let provider = Provider::answering(model);
    let case = json!({ "id": "a", "prompt": "Task: a sum", "must_include": ["Done"] });
    let world = project(&provider, "own", &[("STYLE.md", "- Be brief.\n")], &[case]);
    world.settings("own", "test: 'true'");
    world.ask(&["init", "--agent-rules"]).exits(0);
    let unloaded =
        || world.ask(&["eval", "--record"]).exits(0).json["tapes"]["never_loaded"].take();
    assert_eq!(unloaded(), json!([]));

    let edited = [".tackroom/flows/task.yaml", ".tackroom/steps/plan/prompt.md"];
    world.edit(edited[0], "visits >= 3", "visits >= 2");
    world.repo.write(edited[1], "Plan it.");
    assert_eq!(unloaded(), json!(edited));
}

#[test]
fn only_the_cases_that_the_edit_reaches_enter_the_gate() {
    let provider = Provider::answering(model);
    let world = recorded(&provider);
    let gate = || world.ask(&["eval", "--changed", "--against", "HEAD", "--id", "c1,c2,c3"]);
    world.edit(SKILL, "Write dates in full.", "Give up on dates.");
    let ran = gate().exits(1);
    assert_eq!((live(&ran), &ran.json["regressed"]), (vec![&json!("c3")], &json!(["c3"])));
    assert!(provider.requests()[40..].iter().all(|request| request.text().contains("a date")));

    // A new tape fits today's harness, and keeps the case in the gate all the same.
    world.ask(&["eval", "--changed", "--record", "--id", "c3"]).exits(1);
    let ran = gate().exits(1);
    assert_eq!((live(&ran), &ran.json["regressed"]), (vec![&json!("c3")], &json!(["c3"])));
    assert_has(ran.json["cases"][2]["stale"].as_str().unwrap(), "does not fit HEAD");
    world.repo.commit();
    assert_eq!(gate().exits(0).cases("change"), json!([null, null, "still_failing"]));

    let ran = world.ask(&["eval", "--changed", "--save-baseline", "--id", "c1"]).exits(0);
    assert_has(ran.text("reason"), "no baseline was saved");
    assert!(!world.repo.path().join(".tackroom/baseline.json").exists());
}

/// A judge that passes whatever is not asked to be brief, and an agent with one look around.
fn judging(request: &Received) -> Reply {
    let text = request.text();
    let verdict = if text.contains("It is brief") { "fail" } else { "pass" };
    match ["It is polite", "It is brief", "It is kind"].iter().any(|it| text.contains(it)) {
        true => Reply::output(json!({ "reason": "So I find.", "verdict": verdict })),
        false => in_turn([Reply::shell("ls"), Reply::text("Done.")])(request),
    }
}

#[test]
fn a_new_rubric_pays_for_the_judge_and_not_for_the_agent() {
    let provider = Provider::answering(judging);
    let case = |id| json!({ "id": id, "prompt": id, "checks": [{ "judge": "It is polite" }] });
    let world = project(&provider, "own", &[], &[case("a"), case("b")]);
    let whole = world.ask(&["eval", "--record"]).exits(0).json["cost_usd"].as_f64().unwrap();
    let asked = |from: usize, rubric| {
        let new = &provider.requests()[from..];
        assert!(new.iter().all(|request| request.text().contains(rubric)));
        new.len()
    };

    world.edit(SUITE, "It is polite", "It is brief");
    assert_eq!(world.eval(&["--replay"]).exits(3).cases("verdict"), json!(["stale", "stale"]));
    let ran = world.eval(&["--changed"]).exits(1);
    assert_eq!((ran.cases("verdict"), live(&ran).len()), (json!(["fail", "fail"]), 0));
    assert_eq!(asked(6, "It is brief"), 2);
    let (report, tapes) = (&ran.json, &ran.json["tapes"]);
    let counts = [&report["agent_runs"], &report["live_model_calls"], &tapes["model_calls_saved"]];
    assert_eq!(counts, [0, 2, 4]);
    let [paid, saved] = [&report["cost_usd"], &tapes["usd_saved"]].map(|it| it.as_f64().unwrap());
    assert!(paid > 0.0 && (paid + saved - whole).abs() < 1e-6, "{paid} + {saved} of {whole}");

    // The first judge uses the cap up, and nothing else is asked.
    world.edit(SUITE, "It is brief", "It is kind");
    let ran = world.ask(&["eval", "--changed", "--jobs", "1", "--max-cost", "0.000001"]).exits(3);
    assert_has(ran.text("reason"), "cost cap");
    assert_eq!(asked(8, "It is kind"), 1);

    let ran = world.eval(&["--changed", "--record"]).exits(0);
    assert_eq!(ran.json["tapes"]["recorded"].as_array().unwrap().len(), 2);
    assert_eq!(world.eval(&["--replay"]).exits(0).json["tapes"]["model_calls_saved"], 6);
    assert_eq!(asked(9, "It is kind"), 2);
}

#[test]
#[ignore = "needs claude and codex"]
fn a_cli_is_asked_live_as_a_judge_and_replayed_as_the_agent() {
    for agent in ["claude", "plain"] {
        let provider = Provider::answering(judging);
        let case = json!({ "id": "a", "prompt": "Go", "checks": [{ "judge": "It is polite" }] });
        let world = project(&provider, agent, &[], &[case]);
        world.eval(&["--record"]).exits(0);
        let recorded = provider.requests().len();
        world.edit(SUITE, "It is polite", "It is brief");
        assert!(live(&world.eval(&["--changed"]).exits(1)).is_empty(), "{agent}");
        let [judge] = &provider.requests()[recorded..] else { panic!("{agent} was asked again") };
        assert_has(&format!("{:?}", judge.headers), Provider::KEY);
    }
}

#[test]
fn an_agent_that_a_new_rubric_sends_back_runs_live() {
    let provider = Provider::answering(|request: &Received| match request.text() {
        text if text.contains("So I find.") => Reply::text("Shorter."),
        text if text.contains("Shorter.") => {
            Reply::output(json!({ "reason": "Yes.", "verdict": "pass" }))
        }
        _ => judging(request),
    });
    let flow = "steps: [{ id: a, prompt: Go, attempts: 2, checks: [{ judge: It is polite }] }]";
    let case = json!({ "id": "a", "flow": "f", "workspace": "HEAD", "must_include": ["."] });
    let world = project(&provider, "own", &[(".tackroom/flows/f.yaml", flow)], &[case]);
    world.eval(&["--record"]).exits(0);

    world.edit(".tackroom/flows/f.yaml", "It is polite", "It is brief");
    let ran = world.eval(&["--changed"]).exits(0);
    assert_eq!((live(&ran), &ran.json["agent_runs"]), (vec![&json!("a")], &json!(1)));
    assert_eq!(ran.json["live_model_calls"], provider.requests().len() - 3);
}
