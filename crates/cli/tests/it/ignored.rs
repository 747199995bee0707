//! Tests that pass only because of files that git ignores do not make a run green.

use serde_json::json;

use crate::world::{World, assert_has, wait_until};

const FLOW: &str = "steps: [{ id: work, prompt: Work., checks: [{ tests: true }] }]";

/// Each run of `tests` adds a line to the note `runs`.
fn project(flow: &str, settings: &str, tests: &str, agent: &str) -> World {
    let tests = format!("set -e\necho run >> \"$NOTES/runs\"\n{tests}\n");
    let world = World::new(&[(".gitignore", "lib/\ndist/\n*.log\n.venv\n"), ("test.sh", &tests)]);
    world.configure(&format!("test: sh test.sh\n{settings}"));
    world.repo.write(".tackroom/flows/f.yaml", flow);
    world.agent(agent);
    world
}

fn test_runs(world: &World) -> usize {
    world.note("runs").lines().count()
}

#[test]
fn code_in_an_ignored_folder_is_sent_back_until_the_branch_holds_it() {
    let agent = "if [ $N = 1 ]; then mkdir lib; echo true > lib/v.sh; echo '. lib/v.sh' > main.sh
        else mv lib src; echo '. src/v.sh' > main.sh; fi";
    let world = project(FLOW, "", "sh main.sh", agent);
    let ran = world.run().done();
    assert_eq!(ran.steps("attempts"), json!([2]));
    assert_has(&world.prompts()[1], "no commit will hold them");
    assert_has(&world.prompts()[1], "\n- lib\n");
    assert_eq!(world.changed(&ran), ["main.sh", "src/v.sh"]);
    assert_eq!(test_runs(&world), 3);
}

#[test]
fn output_that_the_tests_do_not_need_passes_is_tried_once_and_stays_the_agents() {
    let flow = format!("checks: [{{ tests: true }}]\n{FLOW}");
    let agent = "mkdir dist; echo mine > dist/own; touch main.sh";
    let world = project(&flow, "", "[ -d dist ] || { mkdir dist; touch dist/anew; }", agent);
    let ran = world.run().done();
    assert_eq!((ran.steps("attempts"), test_runs(&world)), (json!([1]), 2));
    let worktree = world.worktree(&ran);
    assert_eq!(worktree.read("dist/own"), "mine\n");
    assert!(!worktree.path().join("dist/anew").exists());
}

#[test]
fn what_the_project_makes_or_copies_and_known_caches_cost_no_second_run() {
    let flow = "steps:
      - { id: make, run: touch step.log }
      - { id: work, prepare: touch prepare.log, prompt: Work., checks: [{ tests: true }] }";
    let settings = "setup: mkdir dist\ncopy: [lib/key]";
    let tests = "touch check.log; ls dist lib/key step.log prepare.log .venv";
    let world = project(flow, settings, tests, "mkdir .venv; touch main.sh");
    world.repo.write("lib/key", "key");
    world.run().done();
    assert_eq!(test_runs(&world), 1);
}

#[test]
fn a_later_run_step_does_not_vouch_for_the_agents_files() {
    let flow = "steps:
      - { id: work, prompt: Work. }
      - { id: make, run: touch step.log, checks: [{ tests: true }] }";
    let world = project(flow, "", "ls lib step.log", "mkdir lib; touch main.sh");
    let ran = world.run().blocked("- lib\n");
    assert!(!ran.text("reason").contains("- step.log"), "{}", ran.stderr);
}

#[test]
#[cfg(target_os = "linux")]
fn a_kill_during_the_second_run_loses_nothing() {
    let tests = r#"if [ ! -d lib ] && [ ! -e "$NOTES/aside" ]; then
            mkdir lib; touch lib/anew "$NOTES/aside"; sleep 600
        fi
        ls dist; sh main.sh"#;
    let agent = "if [ $N = 1 ]; then mkdir lib; echo true > lib/v.sh; echo '. lib/v.sh' > main.sh
        else mv lib src; echo '. src/v.sh' > main.sh; fi";
    let world = project(FLOW, "setup: mkdir -p dist", tests, agent);
    let mut runner = world.start(&["run", "f", "the task"]);
    world.wait_for_note("aside");
    runner.kill().unwrap();
    runner.wait().unwrap();
    wait_until("the processes to end", || world.processes().is_empty());

    let ran = world.resume().done();
    assert_has(&world.prompts()[1], "\n- lib\n");
    assert!(!world.prompts()[1].contains("- dist"));
    assert_eq!(world.changed(&ran), ["main.sh", "src/v.sh"]);
    assert_eq!(world.on_branch(&ran, "src/v.sh").trim(), "true");
}
