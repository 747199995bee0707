//! Conversations as eval cases.

use serde_json::{Value, json};
use tackroom_testkit::{Provider, Reply};

use super::{DISPUTE, calling, scripted, understanding};
use crate::world::assert_has;

/// A dispute of 40 that is confirmed, with `more` keys in place of its own.
fn scenario(id: &str, more: Value) -> Value {
    let mut case = json!({
        "id": id,
        "user": {"id": "ann"},
        "turns": ["I never bought this, 40", "the cafe", {"confirm": true}],
        "fixtures": {"list_charges": [{"id": "c1", "label": "Cafe"}], "open_dispute": {"id": "F-9"}},
        "expect": {
            "use_case": "dispute",
            "fields": {"amount": 40.0},
            "selected": ["c1"],
            "actions": [{"tool": "open_dispute", "with": {"charge": "c1"}}],
            "confirmed": true,
            "handed_off": false,
        },
    });
    let keys = case.as_object_mut().unwrap();
    keys.extend(more.as_object().unwrap().clone());
    keys.retain(|_, value| !value.is_null());
    case
}

#[test]
fn any_route_to_the_expected_end_passes_and_no_tool_is_really_called() {
    let world = scripted();
    let state = json!({"use_case": "dispute", "fields": {"amount": 40, "charge": "c1"}});
    world.cases(&[
        scenario("words", json!({"must_include": ["Opened F-9."], "expected_tools": ["list_charges"]})),
        scenario("state", json!({"state": state, "turns": ["yes please"], "checks": [{"expr": "output.phase == 'done'"}]})),
        scenario("simulated", json!({"turns": null, "simulate": {"goal": "Dispute the cafe's charge"}})),
        scenario("queue", json!({"turns": [{"start": "dispute", "fields": {"amount": 900}}], "expect": {"handed_off": "large"}})),
    ]);
    let ran = world.eval(&[]).exits(0);
    assert_eq!(ran.cases("verdict"), json!(["pass", "pass", "pass", "pass"]));
    assert_eq!(world.note("disputes"), "");
    let run = ran.cases("run")[0].as_str().unwrap().to_owned();
    assert_has(&world.say(&["runs", "show", &run, "--trace"]).exits(0).stdout, "effect: done");
}

#[test]
fn each_expectation_can_fail_and_says_what_it_found() {
    let world = scripted();
    let wrong = [
        (json!({"use_case": null}), "Expected null, found \"dispute\""),
        (json!({"phase": "collecting"}), "found \"done\""),
        (json!({"fields": {"amount": 41}}), "Expected amount to be 41, found 40"),
        (json!({"selected": []}), "found [\"c1\"]"),
        (json!({"actions": []}), "Did not expect open_dispute"),
        (
            json!({"actions": [{"tool": "open_dispute", "with": {"amount": 4}}]}),
            "Expected open_dispute",
        ),
        (json!({"confirmed": "abc"}), "Expected the confirmation \"abc\""),
        (json!({"handed_off": true}), "There was no handover"),
        (json!({"queue": "large"}), "Expected the handover \"large\""),
    ];
    let cases = (1..)
        .zip(&wrong)
        .map(|(n, (expect, _))| scenario(&format!("case-{n}"), json!({ "expect": expect })));
    world.cases(&cases.collect::<Vec<_>>());
    let reasons = world.eval(&[]).exits(1).cases("reason");
    for (reason, (_, said)) in reasons.as_array().unwrap().iter().zip(wrong) {
        assert_has(reason.as_str().unwrap(), said);
    }
}

#[test]
fn a_scenario_that_could_not_be_played_never_passes() {
    let nothing_done = json!({"actions": []});
    let world = scripted();
    world.cases(&[
        scenario("a", json!({"turns": ["words that the script lacks"], "expect": nothing_done})),
        scenario("b", json!({"fixtures": null, "expect": nothing_done})),
        scenario("c", json!({"state": {"use_case": "dispute", "fields": {"amount": "x"}}})),
    ]);
    assert_eq!(world.eval(&[]).exits(3).cases("verdict"), json!(["error", "error", "error"]));

    let provider = Provider::answering(|_| Reply::text("Sure, it is done!"));
    let world = calling(&provider, "anthropic/claude-opus-5-5");
    world.cases(&[scenario("a", json!({ "expect": nothing_done }))]);
    assert_has(world.eval(&[]).exits(1).first_reason(), "not understood");
}

#[test]
fn mistakes_in_a_scenario_are_found_before_anything_runs() {
    let world = scripted();
    for (more, said) in [
        (json!({"expect": {"use_case": "dispte"}}), "did you mean `dispute`?"),
        (json!({"expect": {"fields": {"amuont": null}}}), "there is no field `amuont`"),
        (
            json!({"turns": [{"start": "dispute", "fields": {"amont": 4}}]}),
            "there is no field `amont`",
        ),
        (
            json!({"expect": {"actions": [{"tool": "open_dispute", "with": {"notee": null}}]}}),
            "there is no field `notee`",
        ),
        (json!({"expect": {"action": []}}), "did you mean `actions`?"),
        (json!({"fixtures": {"list": []}}), "there is no tool `list`"),
        (json!({"expect": {}}), "nothing could fail this scenario"),
        (json!({"turns": [{"txt": "hi"}]}), "unknown field `txt`"),
        (json!({"prompt": "Do it"}), "`prompt` has no effect"),
        (json!({"turns": null, "prompt": "Do it"}), "`expect` is for a case that has `turns`"),
        (json!({"checks": [{"run": "true"}]}), "no workspace"),
    ] {
        world.cases(&[scenario("a", more)]);
        assert_has(&world.eval(&[]).exits(2).stderr, said);
    }
    world.cases(&[scenario("a", json!({"expect": {"actions": []}}))]);
    assert_has(&world.say(&["validate"]).exits(0).stderr, "does nothing passes case `a`");
}

#[test]
fn a_use_case_that_is_broken_is_a_regression_against_the_last_commit() {
    let world = scripted();
    world.cases(&[scenario("a", json!({}))]);
    world.repo.commit();
    world.repo.write(DISPUTE, &world.repo.read(DISPUTE).replace("> 500", "> 5"));
    assert_eq!(world.eval(&["--against", "HEAD"]).exits(1).json["regressed"], json!(["a"]));
}

#[test]
fn a_tape_replays_a_scenario_and_its_judge_until_the_prompt_changes() {
    replays("anthropic/claude-opus-5-5");
}

#[test]
#[ignore = "needs claude"]
fn so_does_one_that_claude_stood_in_for() {
    replays("claude");
}

#[test]
#[ignore = "needs codex"]
fn so_does_one_that_codex_stood_in_for() {
    replays("codex");
}

fn replays(model: &str) {
    let provider = Provider::answering(understanding);
    let world = calling(&provider, model);
    let turns = json!(["The cafe took 40", {"confirm": true}]);
    world.cases(&[scenario("a", json!({"turns": turns, "rubric": "It opens the dispute."}))]);
    world.eval(&["--record"]).exits(0);
    assert_eq!(provider.requests().len(), 3);

    let replayed = world.eval(&["--replay"]);
    assert_eq!(replayed.cases("verdict"), json!(["pass"]), "{}", replayed.stdout);
    assert_eq!(replayed.json["live_model_calls"], 0);
    world.repo.write("help/disputes.md", "A dispute takes a month.\n");
    assert_eq!(world.eval(&["--replay"]).exits(3).cases("verdict"), json!(["stale"]));
    assert_eq!(provider.requests().len(), 3);
}

#[test]
fn a_conversation_becomes_a_scenario_that_passes_and_can_fail() {
    let world = scripted();
    let said = ["-m", "I never bought this, 40", "-m", "the cafe", "-m", "/confirm"];
    world.say(&[&["chat", "-c", "real", "--user", "ann"], &said[..]].concat()).exits(0);
    let promoted = world.ask(&["eval", "promote", "real", "--id", "kept"]).exits(0);
    let case = world.repo.read(promoted.text("file"));
    for part in ["conversation: real", "confirm: true", "label: Cafe", "use_case: dispute"] {
        assert_has(&case, part);
    }
    world.eval(&[]).exits(0);
    assert_eq!(world.note("disputes").lines().count(), 1);
    world.repo.write(DISPUTE, &world.repo.read(DISPUTE).replace("> 500", "> 5"));
    let failed = world.eval(&["--tag", "smoke"]).exits(1).cases("run");
    let said = world.ask(&["eval", "promote", failed[0].as_str().unwrap()]).exits(0).stderr;
    assert_has(&said, "this case will fail");
}

#[test]
fn a_trial_with_a_simulated_user_becomes_fixed_turns() {
    let world = scripted();
    world.cases(&[scenario("a", json!({"turns": null, "simulate": "Dispute the cafe's charge"}))]);
    let run = world.eval(&[]).exits(0).cases("run")[0].as_str().unwrap().to_owned();
    let case = world
        .repo
        .read(world.ask(&["eval", "promote", &run, "--id", "fixed"]).exits(0).text("file"));
    assert!(case.contains("- yes please") && !case.contains("simulate"), "{case}");
    assert_eq!(world.eval(&["--id", "fixed"]).exits(0).cases("verdict"), json!(["pass"]));
}

#[test]
fn a_fixture_is_held_to_its_tools_own_rules() {
    let world = scripted();
    world.cases(&[scenario("a", json!({}))]);
    let settings = world.repo.read(".tackroom/tackroom.yaml");
    for rule in [
        "ok: data.id == 'other', run: x",
        "input: { required: [iban] }, run: x",
        "http: { url: 'http://127.0.0.1:9/{user.iban}' }",
    ] {
        let with_rule = format!("  open_dispute: {{ {rule} }}\n  unused:");
        world
            .repo
            .write(".tackroom/tackroom.yaml", &settings.replace("  open_dispute:", &with_rule));
        assert_has(world.eval(&[]).exits(1).first_reason(), "The actions were: none");
    }
}
