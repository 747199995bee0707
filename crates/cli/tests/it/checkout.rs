//! The user's checkout, index and stash are theirs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::world::{World, assert_has};

/// The bytes of every file under `dir`.
pub(crate) fn contents(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(contents(&path));
        } else if path.is_file() {
            files.insert(path.clone(), std::fs::read(path).unwrap());
        }
    }
    files
}

/// All but what a run adds to the repository: objects, its own refs and its worktree.
fn users_files(world: &World) -> BTreeMap<PathBuf, Vec<u8>> {
    let ours = [
        "objects",
        "worktrees",
        "refs/tackroom",
        "refs/heads/tackroom",
        "logs/refs/heads/tackroom",
        "logs/refs/tackroom",
    ];
    let mut files = contents(world.repo.path());
    files.retain(|path, _| {
        !ours.iter().any(|part| path.starts_with(world.repo.path().join(".git").join(part)))
    });
    files
}

fn busy_checkout() -> World {
    let agent = "cat README.md staged untracked > seen 2>/dev/null; echo agent > README.md; git stash -q; git stash pop -q; git add -A";
    let world = World::with_flow("steps: [{ id: a, prompt: Go }]", agent);
    world.repo.sh("echo stashed > README.md; git stash -q; echo staged > staged; git add staged; echo edited > README.md; echo untracked > untracked");
    world
}

#[test]
fn a_run_starts_from_head_says_what_it_left_out_and_touches_nothing() {
    let world = busy_checkout();
    let before = users_files(&world);
    let ran = world.run().done();

    assert_eq!(users_files(&world), before);
    assert_eq!(world.on_branch(&ran, "seen"), "A project.");
    assert_eq!(ran.json["left_out"], 3);
    assert_has(&ran.stderr, "left out 3 uncommitted changes; `--dirty` takes them along");
}

#[test]
fn dirty_takes_uncommitted_work_along_and_still_touches_nothing() {
    let world = busy_checkout();
    let before = users_files(&world);
    let ran = world.ask(&["run", "f", "--dirty"]).done();

    assert_eq!(users_files(&world), before);
    assert_eq!(world.on_branch(&ran, "seen"), "edited\nstaged\nuntracked");
    assert_eq!(world.changed(&ran), ["README.md", "seen"]);
    assert!(!ran.stderr.contains("left out"));
}

#[test]
fn a_clean_checkout_is_untouched_whether_the_run_is_done_or_blocked() {
    let world = World::with_flow(
        "steps: [{ id: a, prompt: Go, checks: [{ run: test -f $NOTES/fine }] }]",
        "touch work",
    );
    world.repo.commit();
    let before = users_files(&world);
    assert_eq!(world.run().blocked("").json["left_out"], 0);
    assert_eq!(users_files(&world), before);
    std::fs::write(world.note_path("fine"), "").unwrap();
    world.resume().done();
    assert_eq!(users_files(&world), before);
}

#[test]
fn state_is_never_kept_inside_the_repository() {
    let mut world = World::with_flow("steps: [{ id: a, run: 'true' }]", "");
    world.set("TACKROOM_HOME", world.repo.path().join("state"));
    assert_has(&world.say(&["run", "f"]).exits(2).stderr, "is inside this repository");
}
