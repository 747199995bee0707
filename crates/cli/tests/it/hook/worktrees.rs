//! An agent that leaves the checkout of its prompt.

use serde_json::{Value, json};

use super::{blocked, noticed, project};
use crate::world::assert_has;

#[test]
fn the_gate_follows_the_agent_into_a_new_worktree_and_commits_hide_nothing() {
    for place in [".claude/worktrees/w", "../w"] {
        let world = project("");
        let stop =
            || world.event("Stop", json!({ "cwd": world.repo.path().join(place).join("tests") }));
        world.prompt();
        world.repo.sh(&format!("git worktree add -q {place}"));
        assert!(!world.may_write(&format!("{place}/ci/run")));
        assert!(world.may_write(&format!("{place}/code")));
        world.repo.sh(&format!("cd {place}; echo x > ci/run; git commit -qam sneak"));
        let said = stop();
        for part in ["In the worktree", "- ci/run was changed", "`tests` failed"] {
            assert_has(blocked(&said), part);
        }
        // Going back does not leave it behind.
        assert_has(blocked(&world.stop()), "- ci/run was changed");
        world.repo.sh(&format!("cd {place}; echo kept > ci/run; echo right > code"));
        assert_eq!(stop(), Value::Null);
    }
}

#[test]
fn a_worktree_that_was_only_looked_at_is_not_judged_and_another_project_is_named() {
    let (world, other) = (project(""), project(""));
    world.repo.sh("export GIT_COMMITTER_DATE='2020-01-01 00:00 +0000'; git worktree add -q ../w; \
                   cd ../w; echo earlier > ci/run; git commit -qam earlier");
    world.prompt();
    assert_eq!(world.event("Stop", json!({ "cwd": world.repo.path().join("../w") })), Value::Null);
    assert_eq!(world.test_runs(), 0);
    let said = world.event("Stop", json!({ "cwd": other.repo.path() }));
    assert_has(noticed(&said), "where the turn did not begin");
}
