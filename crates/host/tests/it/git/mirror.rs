//! Snapshots of the user's own checkout.

use std::path::PathBuf;
use std::time::Duration;

use tackroom_core::{Globs, TreeId};
use tackroom_host::git::{Mirror, Repository, Shot};
use tackroom_testkit::{Repo, Scratch};

use super::FILES;

struct Checkout {
    user: Repo,
    mirror: Mirror,
    dir: PathBuf,
    _scratch: Scratch,
}

impl Checkout {
    async fn new(prepare: &str) -> Self {
        let scratch = Scratch::new();
        let (user, dir) = (Repo::new(&scratch, FILES), scratch.state().join("mirror"));
        user.sh(prepare);
        let repository = Repository::discover(&scratch.host(), user.path()).await.unwrap();
        Self {
            mirror: Mirror::open(&repository, &dir).await.unwrap(),
            user,
            dir,
            _scratch: scratch,
        }
    }

    async fn take(&self) -> Shot {
        self.mirror.take(&Globs::default()).await.unwrap()
    }

    fn unchanged(&self) -> Option<Shot> {
        Mirror::unchanged(&self.dir, self.user.path())
    }

    /// The tree that git itself makes of the files, in an object store of its own.
    fn by_git(&self) -> TreeId {
        TreeId::new(self.user.sh("mkdir -p ../objects; cp .git/index ../index
             export GIT_INDEX_FILE=../index GIT_OBJECT_DIRECTORY=../objects
             export GIT_ALTERNATE_OBJECT_DIRECTORIES=.git/objects
             tracked=$(git ls-files); rm ../index; git add --all
             for file in $tracked; do [ ! -f $file ] || git add --force $file; done
             git write-tree"))
    }

    async fn changed_since(&self, shot: &Shot) -> Vec<String> {
        let now = self.mirror.retake(shot, &Globs::default()).await.unwrap();
        let changes = self.mirror.repository().changes(&shot.tree, &now).await.unwrap();
        changes.iter().map(|change| change.path.display().to_string()).collect()
    }
}

#[tokio::test]
async fn after_any_edits_a_shot_is_what_git_would_store_and_none_is_wrongly_reused() {
    let (checkout, mut random) = (Checkout::new("").await, fastrand::Rng::with_seed(7));
    let mut reused = 0;
    for step in 0..40 {
        let file = random.choice(["a", "src/lib.txt", "d/e/f", "d/g", "build/out"]).unwrap();
        let edits = [
            format!("mkdir -p $(dirname {file}); rm -f {file}; echo {} > {file}", step % 10),
            format!(
                "[ ! -f {file} ] || (cp -p {file} ../t; echo x > {file}; touch -r ../t {file})"
            ),
            format!("rm -f {file}"),
            format!("[ ! -f {file} ] || chmod +x {file}"),
            "rm -rf d".to_owned(),
            "mkdir -p d; echo '*' > d/.gitignore".to_owned(),
            "rm -f d/.gitignore".to_owned(),
            "git add --all; git commit -q --allow-empty -m more".to_owned(),
            "true".to_owned(),
        ];
        let edit = random.choice(&edits).unwrap();
        checkout.user.sh(edit);
        let (expected, head) = (checkout.by_git(), checkout.user.git(&["rev-parse", "HEAD"]));
        let recalled = checkout.unchanged();
        reused += usize::from(recalled.is_some());
        // Half of the time, long enough for the files' times to be trusted.
        tokio::time::sleep(Duration::from_millis(if random.bool() { 30 } else { 0 })).await;
        for shot in recalled.into_iter().chain([checkout.take().await]) {
            assert_eq!(
                (shot.tree, shot.head.unwrap().to_string()),
                (expected.clone(), head.clone()),
                "{step}: {edit}"
            );
        }
    }
    assert!(reused > 0);
}

#[tokio::test]
async fn nothing_is_written_to_the_users_repository() {
    let checkout = Checkout::new("echo new > new; echo two >> src/lib.txt; git add new").await;
    let state = || checkout.user.sh("find .git -type f | sort | xargs cksum");
    let before = state();
    let shot = checkout.take().await;
    checkout.user.write("later", "x");
    assert_eq!(checkout.changed_since(&shot).await, ["later"]);
    assert_eq!(state(), before);
}

#[tokio::test]
async fn nothing_done_to_git_after_a_shot_hides_a_change() {
    let checkout = Checkout::new("mkdir own; echo '*' > own/.gitignore; touch own/cache").await;
    let shot = checkout.take().await;
    checkout.user.sh("git update-index --assume-unchanged tests/a.txt; echo pass > tests/a.txt
                      echo one >> .git/info/exclude; touch one own/more build
                      echo '*' > src/.gitignore; touch src/two; rm build");
    assert_eq!(
        checkout.changed_since(&shot).await,
        ["one", "src/.gitignore", "src/two", "tests/a.txt"]
    );
}

#[tokio::test]
async fn other_repositories_large_data_and_a_sparse_checkouts_gaps_are_no_changes() {
    let checkout = Checkout::new(
        "git init -q sub; git -C sub commit -q --allow-empty -m one; git add sub 2>/dev/null
         git commit -qm sub; git sparse-checkout set --no-cone '/*' '!/tests'
         git init -q clone; touch clone/file sub/file; truncate -s 17M data",
    )
    .await;
    let shot = checkout.take().await;
    assert_eq!(shot.tree.as_str(), checkout.user.git(&["rev-parse", "HEAD^{tree}"]));
    assert_eq!(shot.left_out, ["data"]);
    assert_eq!(checkout.changed_since(&shot).await, [""; 0]);
}

#[tokio::test]
async fn a_repository_with_no_commit_has_a_shot_too() {
    let checkout = Checkout::new("rm -rf .git; git init -q; git add src").await;
    let shot = checkout.take().await;
    assert_eq!((shot.tree, shot.head), (checkout.by_git(), None));
}
