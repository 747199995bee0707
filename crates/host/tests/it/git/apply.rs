//! Bringing a run's changes into the checkout.

use std::path::PathBuf;

use tackroom_host::git::GitError;

use super::{Run, fingerprint};

const LONG: &str = "seq 20 > long; git add .; git commit -qm x";

async fn assert_refused(agent: &str, user: &str, conflicts: &[&str]) {
    let run = Run::after(LONG).await;
    let tree = run.act(&format!("echo harmless > fine; {agent}")).await;
    run.user.sh(user);
    let before = fingerprint(&run.user);
    let outcome = run.repository.apply(&run.base, &tree).await;
    let Err(GitError::Conflict(paths)) = outcome else { panic!("{user}: {outcome:?}") };
    assert_eq!(paths, conflicts.iter().map(PathBuf::from).collect::<Vec<_>>());
    assert_eq!(fingerprint(&run.user), before);
}

#[tokio::test]
async fn changes_merge_with_the_users_and_the_index_is_untouched() {
    let run = Run::after(LONG).await;
    let script = "seq 21 > long; rm -r tests src; echo file > tests; printf '\\0\\1' > binary
                  mkdir -p a/b; ln -s ../../long a/b/link; echo true > tool; chmod +x tool";
    let tree = run.act(script).await;
    run.user.sh("seq 0 20 > long; chmod 600 long; git add long; echo mine > notes");
    let index = run.user.sh("cksum .git/index");
    for _ in ["first", "again, which changes nothing"] {
        run.repository.apply(&run.base, &tree).await.unwrap();
        assert_eq!(run.user.read("a/b/link"), run.user.sh("seq 0 21") + "\n");
        assert_eq!(run.user.read("binary"), "\0\u{1}");
        let listing = run.user.sh("./tool; cat tests notes; find long -perm 600; ls -A | xargs");
        assert_eq!(listing, "file\nmine\nlong\n.git .gitignore a binary long notes tests tool");
        assert_eq!(run.user.sh("cksum .git/index"), index);
    }
}

#[tokio::test]
async fn a_conflict_names_its_files_and_changes_nothing() {
    assert_refused("echo a > src/lib.txt", "echo b > src/lib.txt", &["src/lib.txt"]).await;
    assert_refused("rm long", "seq 21 > long", &["long"]).await;
    assert_refused("seq 21 > long", "rm long", &["long"]).await;
    assert_refused("echo a > new", "echo b > new", &["new"]).await;
}

#[tokio::test]
async fn the_users_untracked_files_are_never_pushed_aside() {
    assert_refused("mkdir new; touch new/f", "touch new", &["new"]).await;
    assert_refused("mkdir new; touch new/f", "ln -s src new", &["new"]).await;
    assert_refused("rm -r src; touch src", "touch src/.env", &["src/.env"]).await;
}

#[tokio::test]
async fn a_file_outside_a_sparse_checkout_is_not_taken_for_deleted() {
    assert_refused("rm -r tests", "git sparse-checkout set src", &["tests/a.txt"]).await;
}
