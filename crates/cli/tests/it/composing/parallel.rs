//! Steps that run at the same time.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tackroom_testkit::{Provider, Received, Reply};

use super::{meet, project};
use crate::world::{Ran, World, assert_has, wait_until};

/// A step whose agent is `script`. Each call is a line in the note `calls`.
fn agent(id: &str, script: &str, mut more: Value) -> Value {
    let run = format!("prompt=$(cat); echo {id} >> $NOTES/calls; {script}");
    more["agent"] = json!({ "kind": "command", "run": run, "cost_usd": 1 });
    (more["id"], more["prompt"]) = (json!(id), json!("Review"));
    more
}

fn group(branches: &[Value], mut more: Value) -> String {
    (more["id"], more["parallel"]) = (json!("all"), json!(branches));
    json!({ "steps": [more] }).to_string()
}

fn of(branches: &[Value]) -> World {
    project(&[("f", &group(branches, json!({})))], "")
}

fn calls(world: &World) -> String {
    let mut calls: Vec<_> = world.note("calls").lines().map(str::to_owned).collect();
    calls.sort();
    calls.concat()
}

#[test]
fn they_run_at_once_and_the_join_routes_on_all_of_their_answers() {
    let both = ["a", "b"];
    let schema = json!({ "type": "object", "properties": { "findings": { "type": "array" } } });
    let review = json!({ "output": schema, "ok": "output.findings.size() == 0" });
    let picky = r#"test -f fixed && echo '{"findings": []}' || echo '{"findings": ["a typo"]}'"#;
    let flow = json!({ "steps": [
        {
            "id": "reviews",
            "parallel": [
                agent("a", &format!(r#"{}; echo '{{"findings": []}}'"#, meet("a", &both)), review.clone()),
                agent("b", &format!("{}; {picky}", meet("b", &both)), review),
            ],
            "routes": [{ "to": "done", "when": "res.ok" }, { "to": "fix", "else": true }],
        },
        {
            "id": "fix",
            "prompt": "{{ steps.b.output.findings }} {% for it in steps.reviews.output %}{{ it.id }}={{ it.ok }} {% endfor %}",
            "routes": [{ "to": "reviews", "else": true }],
        },
    ]});
    let world = project(&[("f", &flow.to_string())], "touch fixed");
    let ran = world.run().done();

    let round = ["reviews", "reviews/a", "reviews/b"];
    assert_eq!(ran.steps("id"), json!([&round[..], &["fix"], &round].concat()));
    assert_eq!(ran.steps("ok"), json!([false, true, false, true, true, true, true]));
    assert_eq!(world.prompts(), [r#"["a typo"] a=true b=false "#]);
    assert_eq!((&ran.steps("cost_usd")[0], calls(&world).as_str()), (&json!(2.0), "aabb"));
}

#[test]
fn the_join_is_ok_if_all_are_unless_it_has_a_rule_of_its_own() {
    let branches = [
        json!({ "id": "a", "run": "echo fine" }),
        json!({ "id": "b", "run": "echo broken; false" }),
    ];
    let ran = of(&branches).run().blocked("it is not ok (`b` is not ok)");
    assert_has(ran.text("reason"), "`a` is ok\nfine\n\n`b` is not ok\nbroken");
    project(&[("f", &group(&branches, json!({ "ok": "output.exists(it, it.ok)" })))], "")
        .run()
        .done();
}

#[test]
fn only_the_one_that_fails_its_checks_is_tried_again_or_resumed() {
    let needs_help = json!({ "attempts": 2, "checks": [{ "includes": ["helped"] }] });
    let world = of(&[agent("a", "cat $NOTES/help; true", needs_help), agent("b", "", json!({}))]);
    world.run().blocked("step `all/a` failed its checks after 2 attempts");
    assert_eq!(calls(&world), "aab");

    std::fs::write(world.note_path("help"), "helped").unwrap();
    assert_eq!(world.resume().done().steps("attempts"), json!([0, 3, 1]));
    assert_eq!(calls(&world), "aaab");
}

#[test]
fn none_may_write_and_an_answer_about_files_that_were_tampered_with_does_not_stand() {
    let once = "test -f $NOTES/wrote || { echo no > README.md; touch $NOTES/wrote; }";
    let reads = format!("{}; cat README.md", meet("a", &["wrote"]));
    for sandboxed in [true, false] {
        let world = of(&[agent("a", &reads, json!({})), agent("b", once, json!({}))]);
        if !sandboxed {
            world.repo.write(".tackroom/tackroom.yaml", "sandbox: off");
        }
        let ran = world.run().done();
        assert_eq!((&ran.steps("log")[1], world.changed(&ran)), (&json!("A project."), Vec::new()));
        assert!(sandboxed || ran.steps("attempts") == json!([0, 2, 2]), "{}", ran.stderr);
    }
}

#[test]
fn a_check_has_the_workspace_only_once_no_other_step_is_reading_it() {
    let quick =
        json!({ "id": "a", "run": "touch $NOTES/a", "checks": [{ "run": "test -f $NOTES/over" }] });
    let slow = format!("{}; sleep 0.3; touch $NOTES/over", meet("b", &["a"]));
    of(&[quick, json!({ "id": "b", "run": slow })]).run().done();
}

#[test]
fn one_that_cannot_run_lets_the_others_finish_and_a_reload_can_drop_it() {
    let slow = agent("b", &format!("{}; sleep 0.2; echo late", meet("b", &["a"])), json!({}));
    let world = of(&[json!({ "id": "a", "run": "touch $NOTES/a; no-such-program" }), slow.clone()]);
    assert_eq!(world.run().errs("step `all/a` could not run").steps("log")[2], "late");

    world.repo.write(".tackroom/flows/f.yaml", &group(&[slow], json!({})));
    let ran = world.ask(&["resume", "last", "--reload"]).done();
    assert_eq!((ran.steps("id"), calls(&world).as_str()), (json!(["all", "all/b"]), "b"));
}

#[test]
fn an_outage_of_one_uses_no_attempt_and_repeats_no_other() {
    let down_once = "test -f $NOTES/was-down || { touch $NOTES/was-down; exit 75; }";
    let world = of(&[agent("a", down_once, json!({})), agent("b", "", json!({}))]);
    assert_eq!(world.run().done().steps("attempts"), json!([0, 1, 1]));
    assert_eq!(calls(&world), "aab");
}

#[test]
fn a_limit_on_the_whole_stops_all_and_a_limit_on_one_counts_only_its_own_time() {
    let never = json!({ "checks": [{ "includes": ["never"] }] });
    let branches = [agent("a", "", never.clone()), agent("b", "", never)];
    let world = project(&[("f", &group(&branches, json!({ "limits": { "cost_usd": 2 } })))], "");
    assert_eq!(
        world.run().blocked("step `all` reached its cost limit of $2").json["cost_usd"],
        2.0
    );

    let stuck = ["a", "b"].map(|id| json!({ "id": id, "run": "sleep 600" }));
    let world = project(&[("f", &group(&stuck, json!({ "limits": { "seconds": 0.5 } })))], "");
    world.run().blocked("step `all` reached its time limit");
    assert_eq!(world.processes(), [""; 0]);

    let sleeps = |id| json!({ "id": id, "run": format!("{}; sleep 1", meet(id, &["a"])) });
    let world = of(&[sleeps("b"), sleeps("c"), json!({ "id": "a", "run": "touch $NOTES/a" })]);
    let began = std::time::Instant::now();
    let [all, b, c, a]: [f64; 4] =
        serde_json::from_value(world.run().done().steps("seconds")).unwrap();
    // The sum of their times would be more than has passed.
    let passed = began.elapsed().as_secs_f64();
    assert!(b >= 1.0 && c >= 1.0 && a <= b && all <= passed, "{all} {a} {b} {c} in {passed}");
}

#[test]
fn ctrl_c_stops_them_all_and_what_had_answered_is_kept() {
    let stuck = |id| {
        agent(id, &format!("test -f $NOTES/{id} || {{ touch $NOTES/{id}; sleep 600; }}"), json!({}))
    };
    let world = of(&[stuck("a"), agent("b", "echo early", json!({})), stuck("c")]);
    let runner = world.start(&["run", "f", "the task"]);
    ["a", "c"].into_iter().for_each(|id| world.wait_for_note(id));
    wait_until("b to answer", || world.ask(&["runs", "show", "last"]).steps("log")[2] == "early");
    kill_process(Pid::from_child(&runner), Signal::INT).unwrap();
    Ran::from(runner.wait_with_output().unwrap()).ends(130, "error", "interrupted");
    assert_eq!(world.processes(), [""; 0]);

    assert_eq!(world.resume().done().steps("attempts"), json!([0, 1, 1, 1]));
    assert_eq!(calls(&world), "aabcc");
}

#[test]
fn people_are_asked_one_at_a_time_and_a_change_by_hand_voids_every_answer() {
    let asks = |id| json!({ "id": id, "approval": format!("Does {id} agree?") });
    let world = of(&[asks("ann"), agent("a", "", json!({})), asks("bob")]);
    world.run().paused("Does ann agree?");
    let paused = world.ask(&["runs", "approve", "last"]).paused("Does bob agree?");
    assert_eq!(calls(&world), "a");

    world.worktree(&paused).write("README.md", "Something else.\n");
    world.resume().paused("Does ann agree?");
    world.ask(&["runs", "approve", "last"]).paused("Does bob agree?");
    assert_eq!(world.ask(&["runs", "approve", "last"]).done().steps("ok"), json!(vec![true; 4]));
    assert_eq!(calls(&world), "aa");
}

#[test]
fn an_answer_goes_to_the_question_that_was_shown_even_after_a_reload_changed_their_order() {
    let asks = |id| json!({ "id": id, "approval": format!("Does {id} agree?") });
    let world = of(&[asks("ann"), asks("bob")]);
    world.run().paused("ann");
    world.repo.write(".tackroom/flows/f.yaml", &group(&[asks("bob"), asks("ann")], json!({})));
    world.ask(&["resume", "last", "--reload"]).paused("ann");
    let ran = world.ask(&["runs", "approve", "last"]).paused("bob");
    assert_eq!((&ran.steps("id")[1], &ran.steps("ok")[1]), (&json!("all/ann"), &json!(true)));
}

/// Each agent's shell waits for the other's, so neither can finish alone.
fn two_agents_review_at_once(first: &str, second: &str) {
    let provider = Provider::answering(|request: &Received| {
        let me = if request.text().contains("You are one") { "one" } else { "two" };
        match request.turns() {
            0 => Reply::shell(format!(
                "{}; touch README.md.new; git status --short; echo met-$((6 * 7))",
                meet(me, &["one", "two"])
            )),
            _ => Reply::output(json!({ "by": me, "met": request.text().contains("met-42") })),
        }
    });
    let output = json!({ "type": "object", "required": ["by", "met"], "properties": { "by": { "type": "string" }, "met": { "type": "boolean" } } });
    let review = |id, agent| json!({ "id": id, "agent": agent, "prompt": format!("You are {id}"), "output": output, "attempts": 1 });
    let mut world = of(&[review("one", first), review("two", second)]);
    world.environment = provider.configure(&world.scratch, world.environment.clone());
    world.configure("agents: { own: { kind: builtin, model: anthropic/claude-opus-5-5 } }");

    let outputs = world.run().done().steps("output");
    assert_eq!(
        [&outputs[1], &outputs[2]],
        [&json!({ "by": "one", "met": true }), &json!({ "by": "two", "met": true })]
    );
}

#[test]
#[ignore = "needs claude, codex and a sandbox"]
fn real_agents_review_at_once() {
    for (first, second) in
        [("claude", "codex"), ("claude", "claude"), ("codex", "codex"), ("own", "own")]
    {
        two_agents_review_at_once(first, second);
    }
}
