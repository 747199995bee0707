//! `eval promote`, with scripted agents and models.

use serde_json::{Value, json};
use tackroom_core::{Source, yaml};

use crate::world::{Ran, World, assert_has};

const CASE: &str = ".tackroom/evals/the-task.yaml";
const WRITES: &str =
    "steps: [{ id: a, prompt: '{{ ctx.work.body }}', checks: [{ run: test -f made }] }]";
const TOKEN: &str = "a-secret-of-some-length";

impl World {
    fn promote(&self, args: &[&str]) -> Ran {
        self.ask(&[&["eval", "promote"], args].concat())
    }

    fn case(&self, promoted: &Ran) -> Value {
        yaml::parse(&Source::new("case", &self.repo.read(promoted.text("file")))).unwrap()
    }

    /// Commits `.tackroom/` on main, and runs `eval` in a clone that has nothing else.
    fn eval_in_a_clone(&self) -> Ran {
        self.repo.sh("git add .tackroom && git commit -qm cases -- .tackroom");
        self.repo.sh("git clone -q --no-local --single-branch --branch main . ../clone");
        let mut command = self.command(&["eval", "--json"]);
        command.current_dir(self.scratch.path().join("clone"));
        command.env("TACKROOM_HOME", self.scratch.path().join("elsewhere")).output().unwrap().into()
    }
}

#[test]
fn a_run_that_did_no_work_gives_no_budgets() {
    let world = World::with_flow("steps: [{ id: a, prompt: Go }]", "exit 127");
    world.run().errs("could not start");
    let said = world.say(&["eval", "promote", "last", "--id", "early"]).exits(0).stderr;
    assert_has(&said, "the run ended in an error, so nothing shows that this case can pass");
    assert!(!world.repo.read(".tackroom/evals/early.yaml").contains("max_"));
}

#[test]
fn a_run_from_a_deleted_branch_with_uncommitted_work_replays_in_a_fresh_clone() {
    let world =
        World::with_flow(WRITES, "test -f side && test -f loose && cmp blob copy && touch made");
    world.repo.sh("git checkout -qb side; echo 1 > side; printf 'a\\0b' > blob; git add side blob");
    world.repo.sh("git commit -qm side; echo 2 > loose; cp blob copy");
    world.ask(&["run", "f", "the task\n\n  with: a second part\n", "--dirty"]).done();
    world.repo.sh("rm loose copy; git checkout -q main; git branch -qD side");

    let promoted = world.promote(&["last"]).exits(0);
    assert_eq!(promoted.json["warnings"], json!([]));
    let case = world.case(&promoted);
    assert_eq!(case["workspace"]["commit"], world.repo.git(&["rev-parse", "main"]));
    assert_eq!(case["prompt"], "the task\n\n  with: a second part\n");
    assert_has(&world.repo.read(CASE), "prompt: |");
    // A command agent has no trace of its tools, and this one no cost.
    let keys: Vec<_> = case.as_object().unwrap().keys().collect();
    assert_eq!(
        keys,
        ["id", "source", "tags", "flow", "prompt", "workspace", "checks", "max_seconds"]
    );
    assert!(case["max_seconds"].as_u64().unwrap() >= 120);
    assert_eq!(world.eval_in_a_clone().exits(0).cases("verdict"), json!(["pass"]));
}

#[test]
fn a_step_starts_from_the_work_and_the_answers_of_the_steps_before_it() {
    let flow = r#"
steps:
  - { id: plan, run: "echo 1 > plan; echo use-a-list" }
  - id: build
    prompt: "Follow {{ steps.plan.log }}"
    with: { size: 3 }
    checks:
      - run: test -f made
      - { name: sized, expr: inputs.size == 3 }
      - { name: scripted, run: test -d "$TACKROOM_STEP" }
"#;
    let world = World::with_flow(flow, "grep -q use-a-list $PROMPT && test -f plan && touch made");
    world.run().done();
    assert_has(&world.promote(&["last", "--step", "biuld"]).exits(2).stderr, "`build`");
    assert_has(
        &world.promote(&["last", "--step", "build", "--visit", "2"]).exits(2).stderr,
        "1 visit",
    );

    let promoted = world.promote(&["last", "--step", "build"]).exits(0);
    assert_eq!(promoted.json["left_in_flow"], json!(["scripted", "sized"]));
    assert_eq!(world.case(&promoted)["checks"], json!([{ "run": "test -f made" }]));
    assert_eq!(
        promoted.json["patches"],
        json!([".tackroom/evals/the-task-build.earlier_work.patch"])
    );
    world.eval_in_a_clone().exits(0);
}

#[test]
fn weakening_the_flow_does_not_weaken_the_case_and_nothing_is_overwritten() {
    let world = World::with_flow(WRITES, "touch made");
    world.run().done();
    world.repo.write(".tackroom/flows/f.yaml", "steps: [{ id: a, prompt: go }]");
    world.promote(&["last"]).exits(0);
    world.agent("true");
    assert_has(world.eval(&[]).exits(1).first_reason(), "test -f made");

    let first = world.repo.read(CASE);
    assert_has(&world.promote(&["last", "--id", "the-task"]).exits(2).stderr, "already has");
    world.promote(&["last", "--id", "../out"]).exits(2);
    assert_eq!(world.promote(&["last"]).exits(0).text("id"), "the-task-2");
    assert_eq!(world.repo.read(CASE), first);
}

#[test]
fn a_check_that_the_case_holds_is_not_said_to_be_only_in_the_flow() {
    let flow = "
checks: [{ unchanged: [docs] }]
steps:
  - { id: a, run: touch a, checks: [{ unchanged: [docs] }, { changed_only: [a] }] }
  - { id: b, prompt: go }
";
    let world = World::with_flow(flow, "touch b");
    world.run().done();
    let promoted = world.promote(&["last"]).exits(0);
    assert_eq!(world.case(&promoted)["checks"], json!([{ "unchanged": ["docs"] }]));
    assert_eq!(promoted.json["left_in_flow"], json!(["changed_only"]));

    // A trial's case may hold a check that would not have been copied.
    let mut case = world.case(&promoted);
    case["checks"] = json!([{ "changed_only": ["a"] }]);
    world.repo.write(CASE, &case.to_string());
    let trial = world.eval(&[]).exits(1).cases("run");
    let promoted = world.promote(&[trial[0].as_str().unwrap()]).exits(0);
    assert_eq!(promoted.json["left_in_flow"], json!([]));
}

#[test]
fn a_check_that_holds_only_half_way_is_not_asked_of_the_end() {
    let flow = "
steps:
  - { id: red, run: touch test, checks: [{ name: red, run: test ! -f code }, { changed_only: [test] }] }
  - { id: green, prompt: go, checks: [{ run: test -f code }] }
";
    let world = World::with_flow(flow, "touch code");
    world.run().done();
    let promoted = world.promote(&["last"]).exits(0);
    assert_eq!(promoted.json["left_in_flow"], json!(["changed_only", "red"]));
    world.eval(&[]).exits(0);
}

#[test]
fn no_secret_is_written() {
    let mut world = World::with_flow(WRITES, "touch made");
    world.ask(&["run", "f", &format!("the task\n{TOKEN}")]).done();
    // Known to be a secret only after the run.
    world.set("DEPLOY_TOKEN", TOKEN);
    assert_eq!(world.case(&world.promote(&["last"]).exits(0))["prompt"], "the task\n[redacted]");

    for content in [TOKEN.to_owned(), format!("\0{TOKEN}")] {
        world.repo.write("notes.txt", &content);
        world.ask(&["run", "f", "leak", "--dirty"]).done();
        assert_has(&world.promote(&["last"]).exits(2).stderr, "notes.txt, which has a secret");
    }
    world.repo.write("notes.txt", "harmless");
    world.ask(&["run", "f", "leak", "--dirty"]).done();
    world.configure("copy: [notes.txt]");
    assert_has(&world.promote(&["last"]).exits(2).stderr, "notes.txt, which is one of the `copy`");
    assert_eq!(world.repo.sh("ls .tackroom/evals").trim(), "the-task.yaml");
}

#[test]
fn a_promoted_case_is_run_on_pull_requests_and_keeps_its_tags() {
    let case = json!({ "id": "c", "prompt": "Go", "tags": ["own"], "must_include": ["ant"] });
    let world = World::with_cases(&[case], "echo ant");
    let trial = world.eval(&[]).exits(0).cases("run");
    let promoted = world.promote(&[trial[0].as_str().unwrap()]).exits(0);
    assert_eq!(world.case(&promoted)["tags"], json!(["own", "smoke"]));
    assert_eq!(world.eval(&["--tag", "smoke"]).exits(0).cases("id"), json!(["go"]));
}

#[test]
fn a_case_of_work_that_did_not_pass_is_said_to_fail() {
    let flow = "steps:
      - { id: a, prompt: Go, checks: [{ run: test -f made }] }
      - { id: b, prompt: Go, attempts: 1, checks: [{ run: test -f other }] }";
    let world = World::with_flow(flow, "touch made");
    world.run().blocked("other");
    for (step, fails) in [(&[][..], true), (&["--step", "a"], false), (&["--step", "b"], true)] {
        let said = world.promote(&[&["last"], step].concat()).exits(0).stderr;
        assert_eq!(said.contains("this case will fail: step `b`"), fails, "{step:?}: {said}");
    }
    assert_eq!(world.eval(&[]).exits(1).cases("verdict"), json!(["pass", "fail", "fail"]));
}

#[test]
fn a_case_that_guards_nothing_is_said_to() {
    let world = World::with_flow("steps: [{ id: a, prompt: go }]", "echo done");
    world.run().done();
    assert_has(&world.promote(&["last"]).exits(0).stderr, "an agent that does nothing passes");
}

#[test]
fn a_case_that_rests_on_a_judge_alone_is_said_to() {
    for (more, is_alone) in [("", true), (", { run: test -f made }", false)] {
        let flow = format!("steps: [{{ id: a, prompt: go, checks: [{{ judge: Good }}{more}] }}]");
        let world = World::with_flow(&flow, "touch made");
        world.configure("model: m\nmodels: { m: { script: m.yaml } }");
        world.repo.write(".tackroom/m.yaml", "[{ output: { reason: It is, verdict: pass } }]");
        world.run().done();
        let said = world.promote(&["last"]).exits(0).stderr;
        assert_eq!(said.contains("only a `judge` stands between"), is_alone, "{said}");
    }
}

#[test]
fn a_trial_becomes_a_case_with_its_fixtures_and_its_tools() {
    let case = json!({ "id": "c", "prompt": "read it", "files": ["data.txt"], "workspace": "HEAD", "must_include": ["ant"] });
    let world = World::with_cases(&[case], "");
    world.configure("agent: { kind: builtin, model: m }\nmodels: { m: { script: m.yaml } }");
    let script = "[{ call: search_files, with: { pattern: a } }, { call: read_file, with: { path: data.txt } }, { say: ant }]";
    world.repo.write(".tackroom/m.yaml", script);
    world.repo.write(".tackroom/evals/data.txt", "ant");
    let trial = world.eval(&[]).exits(0).cases("run");

    let case = world.case(&world.promote(&[trial[0].as_str().unwrap()]).exits(0));
    assert_eq!(
        [&case["expected_tools"], &case["max_cost_usd"]],
        [&json!(["read_file"]), &json!(0.05)]
    );
    assert_eq!(case["workspace"]["commit"], world.repo.git(&["rev-parse", "HEAD"]));
    assert_eq!(world.eval_in_a_clone().exits(0).cases("id"), json!(["read-it", "c"]));
}

#[test]
fn candidates_are_failures_near_misses_and_outliers_that_are_not_yet_cases() {
    let world = World::with_flow(WRITES, "touch made");
    let priced = |usd: f64| {
        let script = world.scratch.path().join("agent.sh");
        let run = script.display();
        world.configure(&format!("agent: {{ kind: command, run: sh {run}, cost_usd: {usd} }}"));
    };
    let run = |task: &str, agent: &str| {
        world.agent(agent);
        world.ask(&["run", "f", task])
    };
    priced(0.0);
    for task in ["plain", "plain too", "plain again"] {
        run(task, "touch made").done();
    }
    run("retried", "[ -f tried ] && touch made; touch tried").done();
    let mended = run("mended", "true").exits(1);
    world.worktree(&mended).write("made", "");
    world.resume().done();
    let failed = run("failed", "true").exits(1);
    priced(1.0);
    run("dear", "touch made").done();

    let listed = || {
        let all = world.promote(&[]).exits(0).json.as_array().unwrap().clone();
        let reasons = all.iter().flat_map(|it| {
            let reasons = it["reasons"].as_array().unwrap().iter();
            reasons.map(|why| format!("{} {} {}", it["title"], why["kind"], why["detail"]))
        });
        // On a busy machine, any run may be slow.
        reasons
            .filter(|line| !line.contains("\"slow\""))
            .collect::<Vec<_>>()
            .join("\n")
            .replace('"', "")
    };
    let before = listed();
    for line in [
        "dear expensive it cost $1.00",
        "failed failure step `a` failed",
        "mended near_miss it was mended by hand",
        "retried near_miss step `a` took 2 attempts",
    ] {
        assert_has(&before, line);
    }
    assert!(!before.contains("plain"), "{before}");
    world.promote(&[failed.text("run")]).exits(0);
    assert!(!listed().contains("failure"));
}
