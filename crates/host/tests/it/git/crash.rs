//! `open` gives a sound workspace whatever the last process left behind.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use tackroom_core::{Globs, TreeId};
use tackroom_host::git::{Layout, Repository, Workspace};
use tackroom_host::{Host, Lock};

use super::Run;

const VICTIM: &str = "TACKROOM_TEST_VICTIM";

#[tokio::test]
async fn a_deleted_folder_is_made_again_at_the_tip() {
    let mut run = Run::new().await;
    assert!(run.workspace.is_fresh());
    let own = run.act("touch done").await;
    let tip = run.commit().await;
    run.workspace.lend(&own, &run.base).await.unwrap();
    fs::remove_dir_all(run.workspace.dir()).unwrap();
    run.user.git(&["worktree", "prune"]);
    run.reopen(&tip).await;
    assert!(run.workspace.is_fresh());
    assert_eq!(run.snapshot().await, own);
    run.workspace.hand_over(false).await.unwrap();
    assert_eq!(run.agent.sh("git status -sb"), "## tackroom/one");
}

#[tokio::test]
async fn stale_locks_and_a_pruned_link_lose_no_work() {
    let mut run = Run::new().await;
    let own = run.act("touch new").await;
    run.workspace.keep(&own).await.unwrap();
    run.user
        .sh(r#"for f in $(find .git/refs/tackroom .git/refs/heads/tackroom .git/worktrees -type f)
                   do touch "$f.lock"; done"#);
    run.restart().await;
    run.workspace.keep(&own).await.unwrap();
    let tip = run.commit().await;

    run.agent.sh("rm .git; touch more");
    run.user.git(&["worktree", "prune"]);
    run.reopen(&tip).await;
    assert_eq!(run.changed().await, ["more", "new"]);
}

/// The test starts itself as the victim, and kills that at a different moment each time.
#[tokio::test]
async fn a_kill_at_any_moment_leaves_the_agents_tree() {
    if let Some(dir) = std::env::var_os(VICTIM) {
        return work_until_killed(Path::new(&dir)).await;
    }
    let mut run = Run::new().await;
    let own =
        run.act("echo changed > src/lib.txt; rm -r tests; mkdir new; touch tests new/f").await;
    let dir = run.scratch.state().join("runs/one");
    for round in 0..40_u64 {
        // Every fourth victim has to make the folder first.
        let from_nothing = round % 4 == 3;
        if from_nothing {
            run.workspace.keep(&own).await.unwrap();
            fs::remove_dir_all(run.workspace.dir()).unwrap();
        }
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "git::crash::a_kill_at_any_moment"]);
        command.env_clear().envs(run.scratch.environment().iter()).env(VICTIM, run.scratch.path());
        let mut victim = command.stdout(Stdio::piped()).spawn().unwrap();
        let cue = if round % 2 == 1 { "opening" } else { "opened" };
        let mut lines = BufReader::new(victim.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().ends_with(cue)));
        std::thread::sleep(Duration::from_millis(round * 37 % 120));
        victim.kill().unwrap();
        assert_eq!(victim.wait().unwrap().code(), None, "it failed before it was killed");

        let _lock = Lock::acquire(&dir).await.unwrap();
        run.restart().await;
        assert_eq!(&run.snapshot().await, if from_nothing { &run.base } else { &own }, "{round}");
        assert_eq!(run.agent.git(&["rev-parse", "HEAD"]), run.layout.base.as_str());
        run.workspace.restore(&own).await.unwrap();
    }
    run.user.git(&["fsck"]);
}

#[allow(clippy::print_stdout, reason = "the parent waits for these cues")]
async fn work_until_killed(dir: &Path) {
    let run = dir.join("state/runs/one");
    let lock = Lock::acquire(&run).await.unwrap();
    let host = Host::new(std::env::vars_os().collect(), "unused".into()).holding(&lock);
    let repository = Repository::discover(&host, &dir.join("repo")).await.unwrap();
    let base = repository.head().await.unwrap();
    let shown: TreeId = repository.tree(&base).await.unwrap();
    let layout = Layout {
        worktree: dir.join("state/worktrees/one"),
        private: run.join("git"),
        scratch: run.join("scratch"),
        branch: "tackroom/one".into(),
        base: base.clone(),
        copy: Globs::default(),
    };
    println!("opening");
    let workspace = Workspace::open(&repository, layout, &base).await.unwrap();
    println!("opened");
    for round in 0..1_000 {
        let own = workspace.snapshot().await.unwrap();
        workspace.lend(&own, &shown).await.unwrap();
        fs::write(workspace.dir().join(".gitignore"), "by a check").unwrap();
        fs::write(workspace.dir().join("report"), "by a check").unwrap();
        workspace.take_back().await.unwrap();
        let commit = workspace.commit(&own, &base, &round.to_string()).await.unwrap();
        workspace.advance(&commit).await.unwrap();
        workspace.hand_over(false).await.unwrap();
    }
}

#[tokio::test]
async fn kept_snapshots_outlive_a_collection_of_garbage_before_and_after_refs_are_packed() {
    let run = Run::new().await;
    let mut trees = Vec::new();
    for round in 0..4 {
        let tree = run.act(&format!("echo {round} > new")).await;
        run.workspace.keep(&tree).await.unwrap();
        trees.push(tree);
        if round % 2 == 1 {
            run.user.git(&["gc", "--quiet", "--prune=now"]);
        }
    }
    let stored = trees.iter().map(|tree| run.user.git(&["show", &format!("{tree}:new")]));
    assert_eq!(stored.collect::<Vec<_>>(), ["0", "1", "2", "3"]);
}
