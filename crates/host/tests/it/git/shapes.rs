//! Repositories as they really are.

use tackroom_host::Host;
use tackroom_host::git::Repository;
use tackroom_testkit::{Repo, Scratch};

use super::{FILES, Run};

/// Runs a step in the checkout that `script` makes from `../repo` and then prints.
async fn assert_works(script: &str) -> Run {
    let scratch = Scratch::new();
    let path = Repo::new(&scratch, FILES).sh(&format!("{script}\npwd -P"));
    let user = Repo::at(&scratch, path);
    let mut run = Run::on(scratch, user).await;
    assert_eq!(run.snapshot().await, run.base, "{script}");
    run.restart().await;
    assert_eq!(run.snapshot().await, run.base, "after a restart: {script}");
    run.agent.sh("git log > /dev/null; echo changed > src/lib.txt; git commit -qm x src/lib.txt");
    assert_eq!(run.changed().await, ["src/lib.txt"], "{script}");
    let (tree, tip) = (run.snapshot().await, run.commit().await);
    run.workspace.hand_over(false).await.unwrap();
    let state = run.agent.sh("git status --porcelain src tests; git branch --show-current");
    assert_eq!((state.as_str(), run.branch()), ("tackroom/one", tip), "{script}");
    run.repository.apply(&run.base, &tree).await.unwrap();
    assert_eq!(run.user.sh("cat \"$(git rev-parse --show-toplevel)/src/lib.txt\""), "changed");
    run
}

#[tokio::test]
async fn any_kind_of_checkout_works() {
    assert_works("git switch -q --detach").await;
    assert_works("cd tests").await;
    assert_works("git worktree add -qd '../linked one'; cd '../linked one'").await;
    assert_works("git clone -q --bare . ../b; git -C ../b worktree add -q ../w; cd ../w").await;
    assert_works("git update-index --split-index; git config core.splitIndex true").await;
    assert_works("rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm x")
        .await;
}

#[tokio::test]
async fn shallow_partial_and_sparse_clones_work() {
    let clone = r#"git config uploadpack.allowFilter true; git commit -qm x --allow-empty
                   git clone -q "file://$PWD" ../clone"#;
    assert_works(&format!("{clone} --depth 1; cd ../clone")).await;
    let sparse = "--filter=blob:none --sparse; cd ../clone; git sparse-checkout set src";
    let run = assert_works(&format!("{clone} {sparse}")).await;
    assert_eq!(run.agent.read("tests/a.txt"), "assert 1\n");
    assert!(!run.user.path().join("tests").exists());
}

#[tokio::test]
async fn a_file_committed_against_its_attributes_is_not_a_change() {
    assert_works(
        r"printf 'a\r\n' > dos; git add .; git commit -qm x
                   echo '* text' > .gitattributes; git add .gitattributes; git commit -qm x",
    )
    .await;
}

#[tokio::test]
async fn large_files_go_through_the_lfs_filter() {
    // Stands in for git-lfs: what is stored differs from what is checked out.
    let run = assert_works(
        "git config filter.lfs.clean 'tr A-Z a-z'; git config filter.lfs.smudge 'tr a-z A-Z'
         echo '*.big filter=lfs' > .gitattributes; echo OLD > a.big; git add .; git commit -qm x",
    )
    .await;
    assert_eq!(run.agent.read("a.big"), "OLD\n");
    let tree = run.act("echo NEWER > a.big").await;
    assert_eq!(run.user.git(&["show", &format!("{tree}:a.big")]), "newer");
}

#[tokio::test]
async fn a_submodule_stays_one_and_can_be_fetched() {
    let script = "git config --global protocol.file.allow always; git clone -q . ../dependency
                  git submodule -q add ../dependency sub; git commit -qm x";
    assert_works(&format!("{script}; cd sub")).await;
    let mut run = Run::after(script).await;
    assert_eq!(run.act("git submodule -q update --init").await, run.base);
    let tip = run.commit().await;
    run.workspace.hand_over(false).await.unwrap();
    assert_eq!(run.agent.sh("git status --porcelain"), "");
    run.reopen(&tip).await;
    assert_eq!(run.agent.sh("git -C sub log --format=%s; cat sub/src/lib.txt"), "Work\none");
    run.agent.sh("rm -r sub");
    assert_eq!(run.changed().await, ["sub"]);
    run.workspace.restore(&run.base).await.unwrap();
    assert_eq!(run.snapshot().await, run.base);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn odd_names_are_only_names() {
    let each = |action| {
        let names = r#"'a b' '*' ':(top)x' '-n' '"q"' "$(printf 'caf\351')" "$(printf 'a\nb')""#;
        format!(r#"for name in {names}; do {action} "./$name"; done"#)
    };
    let mut run = assert_works(&format!("{}; git add .; git commit -qm x", each("touch"))).await;
    let tree = run.act(&each("echo x >")).await;
    assert_eq!(run.changed().await.len(), 8);
    run.restart().await;
    run.workspace.lend(&tree, &run.base).await.unwrap();
    assert_eq!(run.agent.sh(&each("cat")), "");
    assert_eq!(run.snapshot().await, tree);
    run.repository.apply(&run.base, &tree).await.unwrap();
    assert_eq!(run.user.sh(&each("cat")), ["x"; 7].join("\n"));
}

#[tokio::test]
async fn inherited_git_variables_are_dropped() {
    let mut run = Run::new().await;
    let index = run.user.path().join(".git/index");
    let environment = run.scratch.environment().with("GIT_DIR", "/nowhere");
    let environment = environment.with("GIT_INDEX_FILE", index).with("GIT_COMMON_DIR", "/nowhere");
    let host = Host::new(environment, "unused".into());
    run.repository = Repository::discover(&host, run.user.path()).await.unwrap();
    let before = super::fingerprint(&run.user);
    run.restart().await;
    run.agent.sh("touch new");
    assert_eq!(run.changed().await, ["new"]);
    assert_eq!(super::fingerprint(&run.user), before);
}

#[tokio::test]
async fn the_index_that_others_read_ends_in_its_checksum() {
    use sha1::{Digest, Sha1};
    let run = Run::new().await;
    run.agent.sh("touch new");
    run.commit().await;
    let index = std::fs::read(run.layout.scratch.join("git/index")).unwrap();
    let (content, checksum) = index.split_at(index.len() - 20);
    assert_eq!(checksum, Sha1::digest(content).as_slice());
    assert_eq!(run.agent.sh("git status --porcelain"), "");
}
