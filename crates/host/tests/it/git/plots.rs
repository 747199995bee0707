//! The workspaces of trials.

use std::cell::Cell;
use std::os::unix::fs::MetadataExt;

use tackroom_core::{CommitId, Globs, TreeId};
use tackroom_host::Host;
use tackroom_host::git::{DiffStyle, GitError, Graft, Mode, Nursery, Plot, Repository, Seed};
use tackroom_testkit::{Repo, Scratch};

use super::FILES;

const SHAPES: &str = "echo true > run.sh; chmod +x run.sh; ln -s src/lib.txt link; : > 'é mpty'";
/// Past what is held in memory, so git lays it out.
const LARGE: &str = "head -c 17000000 /dev/zero > large";

struct Eval {
    user: Repo,
    repository: Repository,
    nursery: Nursery,
    tree: TreeId,
    plots: Cell<u32>,
    scratch: Scratch,
}

impl Eval {
    /// The user runs `script` and commits. Trials start from that tree.
    async fn after(script: &str) -> Self {
        let scratch = Scratch::new();
        let user = Repo::new(&scratch, FILES);
        user.sh(script);
        user.commit();
        let tree = TreeId::new(user.git(&["rev-parse", "HEAD^{tree}"]));
        let repository = Repository::discover(&scratch.host(), user.path()).await.unwrap();
        let nursery = Nursery::open(&repository, &scratch.state().join("eval")).await.unwrap();
        Self { user, repository, nursery, tree, plots: Cell::new(0), scratch }
    }

    async fn seed(&self) -> Seed {
        self.nursery.seed(&self.tree, None).await.unwrap()
    }

    fn plot(&self, seed: &Seed, host: &Host, copy: Globs) -> (Plot, Repo) {
        let number = self.plots.replace(self.plots.get() + 1);
        let plot = Plot::new(seed, host, &self.scratch.state().join(number.to_string()), copy);
        let agent = Repo::at(&self.scratch, plot.dir());
        (plot, agent)
    }

    async fn laid_out(&self, seed: &Seed) -> (Plot, Repo) {
        let (plot, agent) = self.plot(seed, &self.scratch.host(), Globs::default());
        plot.lay_out().await.unwrap();
        (plot, agent)
    }

    async fn with_file(&self, path: &str, content: &[u8]) -> TreeId {
        let edits = vec![(path.into(), Graft::Content(Mode::File, content.into()))];
        self.nursery.repository().graft(&self.tree, edits, self.scratch.path()).await.unwrap()
    }
}

async fn snapshot(plot: &Plot) -> TreeId {
    plot.workspace().await.unwrap().snapshot().await.unwrap()
}

async fn commit(plot: &Plot) -> CommitId {
    let (workspace, tree) = (plot.workspace().await.unwrap(), snapshot(plot).await);
    let commit = workspace.commit(&tree, plot.seed().tip(), "Step").await.unwrap();
    workspace.advance(&commit).await.unwrap();
    commit
}

#[tokio::test]
async fn a_trial_sees_nothing_of_the_users_repository_or_of_another_trial() {
    for size in [":", LARGE] {
        let eval = Eval::after(&format!("{SHAPES}; {size}")).await;
        eval.user.sh("git tag v1; git remote add origin /nowhere; git config private.key 1
                      echo answer > answer; git add .; git commit -qm Answer");
        let seed = eval.seed().await;
        let (other, neighbour) = eval.laid_out(&seed).await;
        neighbour.sh("git config private.key 2; git tag v2; echo theirs >> src/lib.txt");
        let theirs = commit(&other).await;

        let (plot, agent) = eval.laid_out(&seed).await;
        assert_eq!(plot.opened().is_some(), size == LARGE);
        for _ in 0..2 {
            // Plumbing comes first, since `git status` would refresh the index.
            agent.sh("git diff-index --quiet HEAD; git fsck --strict; ./run.sh; test -L link");
            assert_eq!(
                agent.sh("git status --porcelain; git remote; git tag; git branch -a"),
                "* main"
            );
            assert_eq!(agent.git(&["log", "--all", "--format=%H"]), seed.tip().as_str());
            assert!(!agent.git(&["config", "--list"]).contains("private.key"));
            let answer = eval.user.git(&["rev-parse", "HEAD"]);
            agent.sh(&format!(
                "for id in {answer} {theirs}; do git cat-file -e $id && exit 1; done; :"
            ));
            assert_eq!(snapshot(&plot).await, eval.tree);
        }
        assert_eq!(plot.opened().unwrap().repository().root(), eval.user.path());
    }
}

#[tokio::test]
async fn commits_have_the_same_ids_whoever_makes_them_and_whenever() {
    let eval =
        Eval::after("git config user.name Local; git config --global core.autocrlf true").await;
    let environment = (eval.scratch.environment())
        .with("GIT_AUTHOR_NAME", "Other")
        .with("GIT_COMMITTER_DATE", "2011-01-01T00:00:00+0500")
        .with("TZ", "Asia/Tokyo");
    let host = Host::new(environment, std::env::current_exe().unwrap());
    let nursery = Nursery::open(&eval.repository.with_host(&host), &eval.scratch.state()).await;
    let seed = nursery.unwrap().seed(&eval.tree, None).await.unwrap();
    assert_eq!(seed.tip(), eval.seed().await.tip());

    let (plot, agent) = eval.plot(&seed, &host, Globs::default());
    plot.workspace().await.unwrap();
    assert_eq!(agent.read("src/lib.txt"), "one\n");
    agent.write("new", "text\r\n");
    commit(&plot).await;
    assert_eq!(agent.git(&["cat-file", "-s", "HEAD:new"]), "6");
    let signature = "tackroom tackroom@localhost 1735689600 +0000";
    let log = agent.git(&["log", "--date=raw", "--format=%an %ae %ad%n%cn %ce %cd"]);
    assert_eq!(log, [signature; 4].join("\n"));
}

#[tokio::test]
async fn earlier_work_is_a_second_commit_and_the_trial_starts_on_it() {
    let eval = Eval::after(":").await;
    let work = eval.with_file("plan.md", b"plan\n").await;
    let seed = eval.nursery.seed(&eval.tree, Some(&work)).await.unwrap();
    assert_eq!((seed.base_tree(), seed.tip_tree()), (&eval.tree, &work));
    let (plot, agent) = eval.laid_out(&seed).await;
    assert_eq!(agent.git(&["rev-list", "--all"]), format!("{}\n{}", seed.tip(), seed.base()));
    assert_eq!(agent.sh("git status --porcelain; git diff --name-only HEAD~"), "plan.md");
    assert_eq!(snapshot(&plot).await, work);
}

#[tokio::test]
async fn every_change_that_a_snapshot_sees_makes_a_plot_touched() {
    let eval = Eval::after(SHAPES).await;
    let seed = eval.seed().await;
    for change in [
        "cp -p src/lib.txt ../old; echo two > src/lib.txt; touch -r ../old src/lib.txt",
        "echo more >> src/lib.txt",
        "chmod -x run.sh",
        "ln -sf tests/a.txt link",
        "rm src/lib.txt",
        "rm src/lib.txt; mkfifo src/lib.txt",
        "mv src ../src; ln -s ../src src",
        "mkdir src/deep; : > src/deep/new",
        "echo two > src/lib.txt; git commit -qam Hidden",
        "find . -mindepth 1 -delete",
    ] {
        let (plot, agent) = eval.laid_out(&seed).await;
        assert!(plot.is_untouched());
        agent.sh(change);
        assert!(!plot.is_untouched(), "{change}");
        assert_ne!(snapshot(&plot).await, eval.tree, "{change}");
    }
}

#[tokio::test]
async fn a_small_plot_needs_no_git_once_its_seed_has_been_used() {
    let eval = Eval::after(SHAPES).await;
    let git = eval.scratch.path().join("bin/git");
    let real = eval.scratch.environment().find("git").unwrap();
    eval.user.sh(&format!("mkdir ../bin; ln -s '{}' ../bin/git", real.display()));
    let environment = eval.scratch.environment().with("PATH", git.parent().unwrap());
    let host = Host::new(environment, std::env::current_exe().unwrap());
    let nursery = Nursery::open(&eval.repository.with_host(&host), &eval.scratch.state()).await;
    let seed = nursery.unwrap().seed(&eval.tree, None).await.unwrap();
    eval.plot(&seed, &host, Globs::default()).0.lay_out().await.unwrap();

    std::fs::remove_file(git).unwrap();
    let (plot, agent) = eval.plot(&seed, &host, Globs::default());
    assert!(plot.is_untouched() && !plot.dir().exists());
    plot.lay_out().await.unwrap();
    agent.sh("git commit -q --allow-empty -m Nothing");
    assert!(plot.is_untouched());
    assert!(matches!(plot.workspace().await, Err(GitError::Start(_))));
}

#[tokio::test]
async fn a_sandboxed_agent_can_commit_and_a_check_still_finds_its_commit() {
    let eval = Eval::after(":").await;
    let (plot, agent) = eval.laid_out(&eval.seed().await).await;
    let shell = eval.scratch.shell(plot.dir()).moved_to(plot.dir(), plot.scratch()).unwrap();
    let output =
        shell.script("echo two > src/lib.txt && git commit -qam Mine").output().await.unwrap();
    assert!(output.exit.success(), "{}", output.log);
    assert_eq!(snapshot(&plot).await.as_str(), agent.git(&["rev-parse", "HEAD^{tree}"]));
    assert_eq!(agent.git(&["log", "-1", "--format=%s by %an"]), "Mine by tackroom");
}

#[tokio::test]
async fn a_trial_gets_copied_files_and_leaves_the_users_repository_as_it_was() {
    let eval = Eval::after("echo KEY=1 > .env").await;
    let everything =
        || eval.user.sh("find . -type d | sort; find . -type f -exec cksum {} + | sort");
    let before = everything();
    let seed = eval.nursery.seed(&eval.with_file(".gitignore", b"").await, None).await.unwrap();
    let copy = Globs::new([".env"]).unwrap();
    let (plot, agent) = eval.plot(&seed, &eval.scratch.host(), copy);
    plot.lay_out().await.unwrap();
    assert_eq!(agent.read(".env"), "KEY=1\n");
    assert_eq!(snapshot(&plot).await, *seed.tip_tree());
    agent.write("new", "text");
    commit(&plot).await;
    plot.remove().await.unwrap();
    assert_eq!(everything(), before);
}

#[tokio::test]
async fn attributes_apply_to_a_trials_files() {
    let eval = Eval::after("echo '*.txt eol=crlf' > .gitattributes").await;
    let (plot, agent) = eval.laid_out(&eval.seed().await).await;
    assert_eq!(agent.read("src/lib.txt"), "one\r\n");
    assert_eq!(snapshot(&plot).await, eval.tree);
}

#[tokio::test]
async fn an_empty_seed_and_a_sha256_repository_work_too() {
    let eval = Eval::after("rm -rf .git; git init -q --object-format=sha256").await;
    for tree in [eval.tree.clone(), eval.nursery.empty_tree().await.unwrap()] {
        let (plot, agent) = eval.laid_out(&eval.nursery.seed(&tree, None).await.unwrap()).await;
        assert_eq!(agent.sh("git diff-index HEAD; git fsck --strict; git status --porcelain"), "");
        assert!(plot.is_untouched());
        assert_eq!(snapshot(&plot).await, tree);
    }
}

#[tokio::test]
async fn a_binary_diff_applies_and_a_stale_one_names_its_file() {
    let eval = Eval::after("git config --global apply.whitespace fix").await;
    for content in [&b"\0\xff\x01"[..], b"spaces  \r\n"] {
        let after = eval.with_file("src/lib.txt", content).await;
        let repository = eval.nursery.repository();
        let patch = repository.diff(&eval.tree, &after, DiffStyle::Binary).await.unwrap();
        assert_eq!(eval.nursery.patched(&eval.tree, &patch).await.unwrap(), after);
        let error = eval.nursery.patched(&after, &patch).await.unwrap_err();
        assert!(matches!(&error, GitError::PatchRejected(why) if why.contains("src/lib.txt")));
    }
    assert_eq!(eval.nursery.patched(&eval.tree, b"").await.unwrap(), eval.tree);
}

#[tokio::test]
async fn a_plot_replaces_what_an_interrupted_one_left_and_removes_what_is_read_only() {
    let eval = Eval::after(":").await;
    let seed = eval.seed().await;
    let (first, agent) = eval.laid_out(&seed).await;
    let litter = "mkdir -p cache/a; : > cache/a/file; chmod -R a-w cache; chmod 0 tests";
    agent.write("stale", "text");
    commit(&first).await;
    agent.sh(litter);

    let root = first.dir().parent().unwrap();
    let plot = Plot::new(&seed, &eval.scratch.host(), root, Globs::default());
    assert_eq!(snapshot(&plot).await, eval.tree);
    agent.sh(litter);
    plot.remove().await.unwrap();
    assert!(!root.exists());
}

#[tokio::test]
async fn only_a_folder_that_nobody_touched_goes_to_the_next_trial() {
    let eval = Eval::after(SHAPES).await;
    let seed = eval.seed().await;
    let picture = |agent: &Repo| {
        agent.sh("git diff-index --quiet HEAD; find . ../scratch -type f -exec cksum {} + | grep -v index | sort
                  find . ../scratch -perm -200 | sort; find . -type f -links +1; find . -mtime +9")
    };
    let stamp = |plot: &Plot| {
        let file = plot.dir().join("run.sh").metadata().unwrap();
        (file.ino(), file.modified().unwrap())
    };
    let (mut plot, mut agent) = eval.laid_out(&seed).await;
    let (fresh, first) = (picture(&agent), stamp(&plot));
    for change in [
        "cat src/lib.txt; git log; : > ../scratch/note",
        "echo two > src/lib.txt",
        "chmod a-w src",
        "touch -t 200101010000 run.sh",
        "ln run.sh ../../kept",
        "git tag note",
        "git config a.b c",
    ] {
        agent.sh(change);
        plot.remove().await.unwrap();
        (plot, agent) = eval.laid_out(&seed).await;
        assert_eq!(picture(&agent), fresh, "{change}");
        assert!(!change.starts_with("cat") || stamp(&plot) == first);
    }
}
