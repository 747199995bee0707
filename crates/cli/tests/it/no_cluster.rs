//! The default binary, asked for what needs the `cluster` feature.

use crate::world::{World, assert_has};

#[test]
fn it_says_how_to_get_the_feature_and_runs_nothing() {
    let world = World::with_flow("steps: [{ id: a, prompt: Go }]", "");
    for command in [&["worker"][..], &["eval"], &["run", "f", "x"], &["watch"], &["resume", "last"]]
    {
        let ran = world.say(&[command, &["--cluster", "localhost:7233"]].concat()).exits(2);
        assert_has(&ran.stderr, "--features cluster");
    }
    assert!(world.prompts().is_empty());
}
