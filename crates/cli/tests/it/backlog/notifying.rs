//! The command that is told how a run ended.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{end, project};
use crate::world::assert_has;

const NOTIFY: &str = r#"'cat > $NOTES/report; echo "$TACKROOM_MESSAGE" >> $NOTES/told'"#;

#[test]
fn it_hears_once_of_a_run_that_waits_is_blocked_or_finishes() {
    let world = project(&format!("notify: {NOTIFY}"));
    world.repo.write(".tackroom/flows/f.yaml", "steps: [{ id: ask, approval: Sure? }]");
    world.run().paused("Sure?");
    world.resume().paused("Sure?");
    world.ask(&["runs", "reject", "last", "--reason", "No"]).blocked("");
    world.resume().paused("Sure?");
    let ran = world.ask(&["runs", "approve", "last"]).done();
    world.resume().done();

    let told = world.note("told");
    let told: Vec<_> = told.lines().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(told, ["paused", "blocked", "paused", "done"]);
    assert_has(&world.note("told"), "paused: the task (Sure?)");
    assert_eq!(world.note("report").parse::<Value>().unwrap(), ran.json);
}

#[test]
fn it_hears_neither_what_it_did_not_ask_for_nor_of_an_interruption() {
    let world = project(&format!("notify: {{ run: {NOTIFY}, on: [error] }}"));
    world.ask(&["run", "f", "$ touch mine"]).done();
    let runner = world.start(&["run", "f", "$ hold it"]);
    world.wait_for_note("it.held");
    kill_process(Pid::from_child(&runner), Signal::INT).unwrap();
    end(runner).exits(130);
    assert_eq!(world.note("told"), "");

    world.ask(&["run", "f", "$ exit 127"]).errs("");
    assert_has(&world.note("told"), "error: ");
}

#[test]
fn its_failure_is_said_and_is_not_the_runs() {
    let world = project("notify: echo no route >&2; exit 1");
    assert_has(&world.run().done().stderr, "`notify` failed: no route (exit 1)");
    assert_has(&project("notify: echo 'unclosed").say(&["doctor"]).stdout, "problem  notify");
}
