//! Reading the checkout and its trees.

use std::path::PathBuf;

use tackroom_core::Globs;
use tackroom_host::git::{DiffStyle, GitError, Graft, Mode, Repository};
use tackroom_testkit::{Repo, Scratch};

use super::Run;

#[tokio::test]
async fn a_folder_without_a_repository_or_a_commit_says_what_to_do() {
    let scratch = Scratch::new();
    let (host, dir) = (scratch.host(), scratch.home());
    let error = Repository::discover(&host, &dir).await.unwrap_err();
    assert!(matches!(error, GitError::NotARepository { .. }), "{error}");
    Repo::at(&scratch, &dir).git(&["init", "-q"]);
    let error = Repository::discover(&host, &dir).await.unwrap().head().await.unwrap_err();
    assert!(error.to_string().contains("commit your files first"), "{error}");
}

#[tokio::test]
async fn init_commits_everything_even_with_no_identity() {
    let scratch = Scratch::new();
    std::fs::remove_file(scratch.home().join(".gitconfig")).unwrap();
    let user = Repo::at(&scratch, scratch.path().join("repo"));
    user.write("a", "a");
    Repository::init(&scratch.host(), user.path(), "Start").await.unwrap();
    let log = user.git(&["log", "main", "--format=%an <%ae> %s", "--name-only"]);
    assert_eq!(log, "tackroom <tackroom@localhost> Start\n\na");

    let run = Run::on(scratch, user).await;
    run.agent.sh("git commit -qm mine --allow-empty");
    run.commit().await;
    assert_eq!(run.user.git(&["log", "-1", "--format=%cn", "tackroom/one"]), "tackroom");
}

#[tokio::test]
async fn uncommitted_work_is_listed_and_can_be_committed_on_no_branch() {
    let run = Run::new().await;
    let (repository, private) = (&run.repository, &run.layout.private);
    let except = Globs::new(["secret"]).unwrap();
    run.user.sh("touch secret .env");
    assert_eq!(repository.commit_uncommitted(&except, private).await.unwrap(), run.layout.base);

    run.user.sh("git mv src/lib.txt moved; rm -r tests; echo file > tests");
    let uncommitted = ["moved", "secret", "src/lib.txt", "tests", "tests/a.txt"];
    assert_eq!(repository.uncommitted().await.unwrap(), uncommitted.map(PathBuf::from));
    let files = [".gitignore", "moved", "secret", "tests"];
    assert_eq!(repository.checkout_files().await.unwrap(), files.map(PathBuf::from));
    let commit = repository.commit_uncommitted(&except, private).await.unwrap();
    let names = run.user.git(&["ls-tree", "-r", "--name-only", commit.as_str()]);
    assert_eq!(names, ".gitignore\nmoved\ntests");
    assert_eq!(run.user.git(&["rev-parse", &format!("{commit}^")]), run.layout.base.as_str());
    assert_eq!(repository.head().await.unwrap(), run.layout.base);
}

#[tokio::test]
async fn trees_are_grafted_compared_and_read() {
    let run = Run::new().await;
    let repository = &run.repository;
    let entries = repository.entries(&run.base).await.unwrap();
    let edits = vec![
        ("copy".into(), Graft::Entry(entries[1].clone())),
        ("empty".into(), Graft::Content(Mode::File, Vec::new())),
        ("src".into(), Graft::Content(Mode::Executable, b"a\0\nb".to_vec())),
        ("tests/a.txt".into(), Graft::Remove),
    ];
    let tree = repository.graft(&run.base, edits, run.workspace.private()).await.unwrap();
    let changes = repository.changes(&run.base, &tree).await.unwrap();
    let added: Vec<_> = changes.iter().filter_map(|change| change.after.as_ref()).collect();
    let removed: Vec<_> = changes.iter().filter_map(|change| change.before.clone()).collect();
    assert_eq!(removed, entries[1..]);
    assert_eq!(added[2].mode, Mode::Executable);
    assert_eq!(repository.blobs(&added).await.unwrap(), [&b"one\n"[..], b"", b"a\0\nb"]);
    let stat = repository.diff(&run.base, &tree, DiffStyle::Stat).await.unwrap();
    assert!(String::from_utf8(stat).unwrap().contains("src/lib.txt => copy"));
}
