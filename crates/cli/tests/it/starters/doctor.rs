//! `doctor`, on a PATH that holds only git, sh and stubs.

use super::play::configure;
use super::samples::only_programs;
use crate::world::{Ran, World, assert_has};

fn world(stubs: &[&str]) -> World {
    let mut world = World::new(&[("go.mod", "")]);
    only_programs(&mut world, &["git", "sh"], stubs);
    world
}

fn initialised(stubs: &[&str]) -> World {
    let world = world(stubs);
    world.ask(&["init"]).exits(0);
    configure(&world, "");
    world
}

fn problems(ran: &Ran) -> Vec<&str> {
    let items = ran.json["items"].as_array().unwrap().iter();
    items.filter(|it| it["health"] == "problem").map(|it| it["name"].as_str().unwrap()).collect()
}

#[test]
fn a_machine_that_has_everything_is_well_and_nothing_is_written() {
    let world = initialised(&["claude", "go"]);
    world.repo.commit();
    let report = world.say(&["doctor"]).exits(0).stdout;
    for detail in ["9.9.9", "go test ./...", "fix, smoke, task"] {
        assert_has(&report, detail);
    }
    assert_eq!(world.repo.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn it_names_what_a_run_would_fail_on() {
    assert_eq!(problems(&initialised(&["go"]).ask(&["doctor"]).exits(1)), ["agent claude"]);
    assert_eq!(problems(&initialised(&["codex"]).ask(&["doctor"]).exits(1)), ["test"]);

    let world = initialised(&["claude", "go"]);
    world.repo.write(".tackroom/flows/fix.yaml", "stepz: []");
    assert_eq!(problems(&world.ask(&["doctor"]).exits(1)), ["flows"]);
}

#[test]
#[ignore = "needs a sandbox"]
fn before_init_a_missing_agent_is_only_a_note() {
    assert_has(&world(&[]).say(&["doctor"]).exits(0).stdout, "not on PATH");
}
