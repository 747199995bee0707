//! Names of commits.

use tackroom_core::CommitId;
use tackroom_host::git::{GitError, Repository};
use tackroom_testkit::{Repo, Scratch};

use super::FILES;

async fn with_history(scratch: &Scratch) -> (Repo, Repository) {
    let user = Repo::new(scratch, FILES);
    user.sh("git tag -am One v1; git switch -qc topic; git commit -q --allow-empty -m 'Mend it'");
    let repository = Repository::discover(&scratch.host(), user.path()).await.unwrap();
    (user, repository)
}

fn id(user: &Repo, name: &str) -> CommitId {
    CommitId::new(user.git(&["rev-parse", name]))
}

#[tokio::test]
async fn a_revision_resolves_to_one_commit_or_is_refused_by_name() {
    let scratch = Scratch::new();
    let (user, repository) = with_history(&scratch).await;
    for (typed, branch) in [("v1", "main"), ("HEAD~1", "main"), (":/Mend it", "topic")] {
        assert_eq!(repository.resolve(typed).await.unwrap(), id(&user, branch), "{typed}");
    }
    for typed in ["mian", "", "--all", "--git-dir", "^main", "main..topic", "HEAD:src", "HEAD~9"] {
        let error = repository.resolve(typed).await.unwrap_err();
        assert!(matches!(&error, GitError::UnknownRevision(it) if it == typed), "{typed}: {error}");
    }
}

#[tokio::test]
async fn unrelated_commits_have_no_merge_base() {
    let scratch = Scratch::new();
    let (user, repository) = with_history(&scratch).await;
    user.sh("git switch -q --orphan apart; git commit -q --allow-empty -m Apart");
    let [main, topic, apart] = ["main", "topic", "apart"].map(|name| id(&user, name));
    assert_eq!(repository.merge_base(&topic, &main).await.unwrap(), Some(main));
    assert_eq!(repository.merge_base(&topic, &apart).await.unwrap(), None);
}

#[tokio::test]
async fn the_default_branch_is_the_remotes_and_otherwise_main_or_master() {
    let scratch = Scratch::new();
    let (user, repository) = with_history(&scratch).await;
    let [main, topic] = ["main", "topic"].map(|name| Some(id(&user, name)));
    assert_eq!(repository.default_branch().await.unwrap(), main);
    user.sh("git branch -m main master");
    assert_eq!(repository.default_branch().await.unwrap(), main);
    user.sh("git branch -m master other");
    assert_eq!(repository.default_branch().await.unwrap(), None);
    user.sh("git branch main other; git update-ref refs/remotes/origin/trunk topic
             git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk");
    assert_eq!(repository.default_branch().await.unwrap(), topic);
}
