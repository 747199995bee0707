//! Each command that touches a repository, in each kind of repository.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;
use tackroom_testkit::Repo;

use super::project;
use crate::world::{Ran, World, assert_has};

/// The project, from the folder that `script` ends in.
fn after(script: &str) -> World {
    let mut world = project();
    world.repo = Repo::at(&world.scratch, world.repo.sh(&format!("{script}\npwd")));
    world
}

fn hook(world: &World, event: &str) -> Ran {
    let cwd = world.repo.path();
    let event = json!({ "hook_event_name": event, "session_id": "s", "cwd": cwd, "prompt": "Go" });
    let mut child = world.command(&["hook", "run"]).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
    Ran::from(child.wait_with_output().unwrap()).exits(0)
}

fn assert_all_works(script: &str) {
    let world = after(script);
    let top = Repo::at(&world.scratch, world.repo.sh("git rev-parse --show-toplevel"));
    world.ask(&["run", "say", "the task"]).done();

    let gate = world.ask(&["eval", "lines", "list", "--against", "HEAD", "--trials", "2"]).exits(0);
    assert_eq!(gate.cases("passes"), json!([2, 2]));
    assert_eq!(gate.json["compared"]["edited"], json!([]));
    assert_eq!(gate.json["compared"]["harness"], gate.json["harness"], "nothing was edited");

    world.ask(&["run", "ship", "the task"]).done();
    assert_eq!(top.sh("git status --porcelain; git ls-files shipped"), "shipped");

    world.ask(&["run", "edit", "the task"]).done();
    world.say(&["runs", "rewind", "last", "--to", "a"]).exits(0);
    world.resume().done();
    assert_has(&world.say(&["runs", "diff", "last"]).exits(0).stdout, " one\n+two\n");
    world.say(&["eval", "promote", "last", "--id", "promoted"]).exits(0);
    world.say(&["runs", "apply", "last"]).exits(0);
    assert_eq!(top.sh("git diff --numstat 2> /dev/null"), "1\t0\tcode");
    world.say(&["runs", "clean"]).exits(0);
    assert_eq!(
        top.sh("git for-each-ref refs/tackroom; git worktree list | grep -c state/ || :"),
        "0"
    );

    world.say(&["hook", "install"]).exits(0);
    assert_has(&hook(&world, "UserPromptSubmit").stdout, "Verify first.");
    top.write("code", "broken\n");
    assert_eq!(hook(&world, "Stop").json["decision"], "block");

    top.sh("rm -r .tackroom");
    world.say(&["init", "--test", "true"]).exits(0);
    world.say(&["validate"]).exits(0);
}

const CLONE: &str = "git config uploadpack.allowFilter true; git clone -q \"file://$PWD\" ../clone";

#[test]
fn in_a_shallow_clone_from_a_subfolder() {
    assert_all_works(&format!("{CLONE} --depth 1; cd ../clone/sub/deep"));
}

#[test]
fn in_a_sparse_and_partial_clone() {
    let folders = "git sparse-checkout set --sparse-index .tackroom";
    assert_all_works(&format!("{CLONE} --filter=blob:none --sparse; cd ../clone; {folders}"));
}

#[test]
fn in_a_clone_with_autocrlf() {
    assert_all_works(&format!("{CLONE} -c core.autocrlf=true; cd ../clone"));
}

#[test]
fn in_a_linked_worktree_with_odd_names_and_a_submodule() {
    assert_all_works(
        r#"touch 'a b' "$(printf 'a\nb')"; git update-index --add --cacheinfo "160000,$(git rev-parse @),lib"
           git add a*b; git commit -qm odd; git worktree add -q '../my répo [1]' -b linked; cd ../my*"#,
    );
}

#[test]
fn with_sha256_signing_hooks_no_identity_and_a_branch_of_our_name() {
    assert_all_works(
        r"rm -rf .git; git init -q --object-format=sha256 --template=; git add .; git commit -qm all
          git branch tackroom; git config --global --remove-section user; mkdir .git/hooks
          git config commit.gpgSign true; git config gpg.program false; git config color.ui always
          for name in pre-commit pre-merge-commit post-checkout reference-transaction; do
              printf '#!/bin/sh\nexit 1\n' > .git/hooks/$name; chmod +x .git/hooks/$name
          done",
    );
}

#[test]
fn what_cannot_work_is_refused_with_its_cause_before_any_agent_runs() {
    let (run, against) = (["run", "ship", "it"], |revision| ["eval", "--against", revision]);
    let detached = "git branch work; git switch -q work; git clone -q . ../clone; cd ../clone";
    for (script, command, cause) in [
        ("rm -rf .git; git init -q", against("HEAD"), "has no commit yet"),
        ("git switch -q --detach", run, "no branch was checked out"),
        (&format!("{CLONE} --depth 1; cd ../clone"), against("HEAD~"), "which is shallow"),
        (detached, against("main"), "write `origin/main`"),
        ("git sparse-checkout set sub", run, "git sparse-checkout add .tackroom"),
    ] {
        assert_has(&after(script).say(&command).exits(2).stderr, cause);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_checkout_whose_own_path_is_not_text_is_refused() {
    let world =
        after(r#"odd=$(printf 'r\351'); cd ..; git clone -q repo $odd; ln -s $odd link; cd link"#);
    assert_has(&world.say(&["eval"]).exits(2).stderr, "is not UTF-8");
}
