//! Lending the files to checks, and bringing in ignored ones.

use std::fs;
use std::os::unix::fs::MetadataExt;

use tackroom_core::Globs;
use tackroom_host::Host;
use tackroom_host::git::Workspace;
use tackroom_testkit::{Repo, Scratch};

use super::{FILES, Run};

#[tokio::test]
async fn a_loan_shows_another_tree_and_gives_the_agents_back() {
    let run = Run::new().await;
    let own = run.act("echo changed > src/lib.txt; mkdir new; touch new/f; rm -r tests").await;
    run.workspace.lend(&own, &run.base).await.unwrap();
    assert_eq!(run.agent.sh("ls; cat src/lib.txt"), "src\ntests\none");
    run.agent.sh("echo check >> .gitignore; rm src/lib.txt");
    run.workspace.take_back().await.unwrap();
    let files = run.agent.sh("ls; cat src/lib.txt .gitignore");
    assert_eq!(files, "new\nsrc\nchanged\nbuild/\n.env");
    assert_eq!(run.snapshot().await, own);
}

#[tokio::test]
async fn only_swapped_files_get_a_new_time_and_it_is_a_new_second_if_their_size_is_the_same() {
    let run = Run::new().await;
    let time = |path| fs::metadata(run.workspace.dir().join(path)).unwrap();
    let own = run.act("echo two > src/lib.txt").await;
    let (swapped, untouched) = (time("src/lib.txt"), time("tests/a.txt"));
    run.workspace.lend(&own, &run.base).await.unwrap();
    assert!(time("src/lib.txt").mtime() > swapped.mtime());
    run.workspace.take_back().await.unwrap();
    assert_eq!(time("tests/a.txt").modified().unwrap(), untouched.modified().unwrap());
}

#[tokio::test]
async fn a_leftover_stays_out_of_snapshots_until_the_agent_writes_it() {
    let mut run = Run::new().await;
    let own = run.act("rm src/lib.txt").await;
    run.workspace.lend(&own, &own).await.unwrap();
    run.agent.sh("echo a > report; echo a > lock; echo one > src/lib.txt");
    run.workspace.take_back().await.unwrap();
    assert_eq!(run.snapshot().await, own);
    run.restart().await;
    assert_eq!(run.snapshot().await, own);

    run.agent.sh("echo b > lock");
    assert_eq!(run.changed().await, ["lock", "src/lib.txt"]);
    run.workspace.restore(&run.base).await.unwrap();
    assert_eq!(run.agent.sh("ls; cat src/lib.txt"), "report\nsrc\ntests\none");
    assert_eq!(run.snapshot().await, run.base);
}

#[tokio::test]
async fn a_loan_that_a_crash_left_open_is_mended_and_what_was_there_is_kept() {
    let mut run = Run::new().await;
    let own = run.act("echo changed > src/lib.txt; touch new").await;
    run.workspace.lend(&own, &run.base).await.unwrap();
    run.agent.sh("echo by hand > tests/a.txt; touch report");
    run.restart().await;
    assert_eq!(run.snapshot().await, own);
    assert_eq!(run.agent.sh("cat src/lib.txt tests/a.txt; ls new"), "changed\nassert 1\nnew");
    run.user.git(&["gc", "--quiet", "--prune=now"]);
    let rescued = run.workspace.rescued().unwrap();
    assert_eq!(run.user.git(&["show", &format!("{rescued}:tests/a.txt")]), "by hand");
}

#[tokio::test]
async fn a_workspace_in_which_nothing_changed_starts_no_process() {
    let mut run = Run::new().await;
    let spy = Repo::at(&run.scratch, run.scratch.home());
    spy.sh(
        r#"printf '#!/bin/sh\necho >> "$HOME/calls"; exec "%s" "$@"\n' "$(command -v git)" > git
              chmod +x git"#,
    );
    let host = Host::new(run.scratch.environment().with("PATH", spy.path()), "unused".into());
    run.repository = run.repository.with_host(&host);
    run.restart().await;
    let own = run.act("touch new").await;
    run.workspace.keep(&own).await.unwrap();
    let calls = spy.read("calls").len();
    assert!(calls > 0);

    assert_eq!(run.snapshot().await, own);
    run.workspace.keep(&own).await.unwrap();
    run.workspace.lend(&own, &own).await.unwrap();
    run.agent.sh("touch report");
    run.workspace.take_back().await.unwrap();
    assert_eq!(spy.read("calls").len(), calls);
}

#[tokio::test]
async fn copied_files_arrive_and_are_never_in_a_snapshot() {
    let scratch = Scratch::new();
    let user = Repo::new(&scratch, FILES);
    // The base does not ignore `key`: only the checkout does.
    user.sh("echo key >> .gitignore; mkdir -p build/deep app; echo secret | tee .env app/.env key
             touch build/.env build/deep/wanted build/deep/other notes
             echo shared > ~/shared; ln -s ~/shared src/.env");
    let mut layout = user.layout(&scratch, "one");
    layout.copy = Globs::new(["**/.env", "key", "notes", "src"]).unwrap();
    let mut run = Run::with(scratch, user, layout).await;
    let copy = async |workspace: &Workspace| {
        let paths = workspace.copy_ignored().await.unwrap();
        paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>()
    };
    assert_eq!(copy(&run.workspace).await, [".env", "app/.env", "key", "src/.env"]);
    assert_eq!(run.agent.sh("cat app/.env src/.env; find . -type l"), "secret\nshared");
    assert_eq!(run.act("echo more >> key; git add -f .").await, run.base);

    run.layout.copy = Globs::new(["build/deep/w*", "key"]).unwrap();
    run.restart().await;
    assert_eq!(run.snapshot().await, run.base);
    assert_eq!(copy(&run.workspace).await, ["build/deep/wanted", "key"]);
    assert_eq!(run.agent.read("key"), "secret\nmore\n");
}
