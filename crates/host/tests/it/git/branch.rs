//! A workspace's life: its branch, the agent's git, a person's git, and its end.

use tackroom_host::git::{GitError, Repository, Workspace};
use tackroom_testkit::{Repo, Scratch};

use super::{FILES, Run, fingerprint};

#[tokio::test]
async fn a_dirty_checkout_stays_byte_for_byte_as_it_was() {
    let scratch = Scratch::new();
    let user = Repo::new(&scratch, FILES);
    user.sh("echo stashed > src/lib.txt; git stash -q; echo staged > new; git add new
             echo unstaged >> new; touch -t 202001010000 tests/a.txt");
    let before = fingerprint(&user);
    let run = Run::on(scratch, user).await;
    assert_eq!(run.repository.uncommitted().await.unwrap(), ["new"].map(std::path::PathBuf::from));
    run.repository.commit_uncommitted(&run.layout.copy, &run.layout.private).await.unwrap();
    run.agent.sh("test ! -e new; echo x > src/lib.txt; git stash -q; git config a.b c; touch f");
    let tip = run.commit().await;
    run.workspace.hand_over(true).await.unwrap();
    assert_eq!(run.branch(), tip);
    run.workspace.remove().await.unwrap();
    assert_eq!(fingerprint(&run.user), before);
}

#[tokio::test]
async fn a_sandboxed_agent_can_use_git_and_its_commits_are_folded_in() {
    let scratch = Scratch::new();
    let user = Repo::new(&scratch, FILES);
    user.sh("git tag -am v1 v1; git config team.setting yes");
    let layout = user.layout(&scratch, "test");
    let run = Run::with(scratch, user, layout).await;
    let script = "set -e; git branch --show-current; git describe; git config team.setting
        echo x > src/lib.txt; git stash -q; git stash pop -q; git checkout -q -- src/lib.txt
        git mv tests/a.txt tests/b.txt; git commit -qm mine; git diff --name-only main";
    let output = run.scratch.shell(run.workspace.dir()).script(script).output().await.unwrap();
    assert_eq!(output.log, "tackroom/test\nv1\nyes\ntests/b.txt\n");
    assert_eq!(run.branch(), run.layout.base);

    let tip = run.commit().await;
    assert_eq!(run.user.git(&["log", "--format=%s", "tackroom/test"]), "Step\nWork");
    assert_eq!(run.agent.sh("git status --porcelain; git rev-parse HEAD"), tip.as_str());

    run.workspace.advance(&run.layout.base).await.unwrap();
    assert_eq!(run.branch(), run.layout.base);
    assert_eq!(run.agent.sh("git status --porcelain"), " D tests/a.txt\n?? tests/b.txt");
}

#[tokio::test]
async fn a_person_gets_an_ordinary_worktree_and_their_work_is_taken_up() {
    let mut run = Run::new().await;
    run.agent.sh("touch done");
    let tip = run.commit().await;
    run.act("echo half > src/lib.txt").await;
    run.workspace.hand_over(false).await.unwrap();
    assert_eq!(run.agent.sh("git status -sb"), "## tackroom/one\n M src/lib.txt");
    run.agent.sh("echo mended > src/lib.txt; git commit -qam 'By hand'; touch more");
    let by_hand = run.branch();
    assert_ne!(by_hand, tip);

    run.reopen(&tip).await;
    assert!(!run.workspace.is_fresh());
    assert_eq!(run.branch(), tip);
    assert_eq!(run.user.git(&["rev-parse", "tackroom/one@{1}"]), by_hand.as_str());
    assert_eq!(run.changed().await, ["done", "more", "src/lib.txt"]);
}

#[tokio::test]
async fn a_finished_runs_branch_is_the_users() {
    let mut run = Run::new().await;
    run.agent.sh("touch done");
    let tip = run.commit().await;
    run.workspace.hand_over(true).await.unwrap();
    run.user.sh("git switch -q tackroom/one; git commit -qm Mine --allow-empty");
    let theirs = run.branch();

    run.reopen(&tip).await;
    let rewind = run.workspace.advance(&run.layout.base).await;
    assert!(matches!(rewind, Err(GitError::BranchInUse { .. })), "{rewind:?}");
    run.user.git(&["switch", "-q", "main"]);
    let rewind = run.workspace.advance(&run.layout.base).await;
    assert!(matches!(rewind, Err(GitError::BranchMoved(_))), "{rewind:?}");
    run.workspace.remove().await.unwrap();
    assert_eq!(run.user.git(&["rev-parse", "tackroom/one"]), theirs.as_str());
}

#[tokio::test]
async fn a_finished_run_can_be_rewound_while_its_branch_is_untouched() {
    let mut run = Run::new().await;
    let tip = run.commit().await;
    run.workspace.hand_over(true).await.unwrap();
    run.reopen(&tip).await;
    run.workspace.advance(&run.layout.base).await.unwrap();
    assert_eq!(run.branch(), run.layout.base);
}

#[tokio::test]
async fn a_branch_that_exists_is_never_taken() {
    let run = Run::after("git branch tackroom/two").await;
    let layout = run.user.layout(&run.scratch, "two");
    let opened = Workspace::open(&run.repository, layout, &run.layout.base).await;
    assert!(matches!(opened, Err(GitError::BranchExists(_))));
}

#[tokio::test]
async fn kept_snapshots_survive_gc_unseen_and_go_with_the_workspace() {
    let run = Run::new().await;
    let tree = run.act("echo kept > new").await;
    run.workspace.keep(&tree).await.unwrap();
    run.user.sh("git gc -q --prune=now; git worktree prune; git fsck");
    assert_eq!(run.user.git(&["show", &format!("{tree}:new")]), "kept");
    assert_eq!(run.user.git(&["log", "--all", "--format=%s"]), "Work");
    assert_eq!(run.user.git(&["worktree", "list"]).lines().count(), 2);

    run.agent.sh("mkdir -p build/locked; touch build/locked/f; chmod 500 build/locked");
    run.workspace.remove().await.unwrap();
    assert!(!run.layout.worktree.exists());
    let refs = run.user.git(&["for-each-ref", "--format=%(refname)"]);
    assert_eq!(refs, "refs/heads/main\nrefs/heads/tackroom/one");
    assert_eq!(run.user.git(&["worktree", "list"]).lines().count(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn eight_runs_share_one_repository() {
    let scratch = Scratch::new();
    let user = Repo::new(&scratch, FILES);
    let repository = Repository::discover(&scratch.host(), user.path()).await.unwrap();
    let mut runs = tokio::task::JoinSet::new();
    for number in 0..8 {
        let (repository, layout) = (repository.clone(), user.layout(&scratch, &number.to_string()));
        runs.spawn(async move {
            let base = layout.base.clone();
            let workspace = Workspace::open(&repository, layout, &base).await?;
            std::fs::write(workspace.dir().join("number"), number.to_string()).unwrap();
            let tree = workspace.snapshot().await?;
            workspace.keep(&tree).await?;
            workspace.advance(&workspace.commit(&tree, &base, "Step").await?).await?;
            workspace.hand_over(true).await?;
            workspace.remove().await
        });
    }
    runs.join_all().await.into_iter().for_each(Result::unwrap);
    let numbers = user.sh(
        "git fsck --no-dangling; for n in 0 1 2 3 4 5 6 7; do git show tackroom/$n:number; done",
    );
    assert_eq!(numbers, "01234567");
}

#[tokio::test]
async fn the_branch_moves_and_its_reflog_follows_however_git_keeps_it() {
    let run = Run::new().await;
    let mut tips = vec![run.layout.base.to_string()];
    for (number, meanwhile) in [":", "git pack-refs --all", ":"].into_iter().enumerate() {
        run.user.sh(meanwhile);
        run.agent.sh(&format!("touch {number}"));
        let tip = run.commit().await;
        assert_eq!(run.branch(), tip, "{meanwhile}");
        tips.insert(0, tip.to_string());
    }
    assert_eq!(run.user.git(&["reflog", "--format=%H", &run.layout.branch]), tips.join("\n"));
    assert_eq!(run.user.sh("git fsck --no-dangling 2>&1; find .git -name '*.lock'"), "");
}
