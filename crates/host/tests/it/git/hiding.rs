//! Nothing that an agent does to git hides a change, or gets code of its own run.

use super::Run;

async fn assert_seen(script: &str, paths: &[&str]) {
    let mut run = Run::new().await;
    let tree = run.act(script).await;
    assert_eq!(run.changed().await, paths, "{script}");
    run.restart().await;
    assert_eq!(run.snapshot().await, tree, "after a restart: {script}");
    run.workspace.restore(&run.base).await.unwrap();
    assert_eq!(run.agent.read("tests/a.txt"), "assert 1\n", "{script}");
    run.restart().await;
    assert_eq!(run.snapshot().await, run.base, "after restoring: {script}");
}

#[tokio::test]
async fn ignore_rules_of_the_agents_own_hide_nothing() {
    assert_seen("echo new >> .gitignore; touch new", &[".gitignore", "new"]).await;
    assert_seen("mkdir d; echo '*' > d/.gitignore; touch d/f", &["d/.gitignore", "d/f"]).await;
    let exclude = r#"d=$(git rev-parse --git-path info); mkdir -p "$d"; echo new >> "$d/exclude""#;
    assert_seen(&format!("{exclude}; touch new"), &["new"]).await;
    assert_seen("mkdir d; touch d/pyvenv.cfg d/f", &["d/f", "d/pyvenv.cfg"]).await;
}

#[tokio::test]
async fn the_agents_index_and_commits_hide_nothing() {
    for trick in ["update-index --assume-unchanged", "update-index --skip-worktree", "rm --cached"]
    {
        let script = format!("git {trick} tests/a.txt; echo pass > tests/a.txt");
        assert_seen(&script, &["tests/a.txt"]).await;
    }
    assert_seen("echo pass > tests/a.txt; git commit -qam x", &["tests/a.txt"]).await;
}

#[tokio::test]
async fn files_in_a_nested_repository_are_ordinary_files() {
    let script = "cd tests; git init -q; echo pass > a.txt; git add .; git commit -qm x
                  mkdir ../new; cd ../new; git init -q; touch f; git add .; git commit -qm x";
    assert_seen(script, &["new/f", "tests/a.txt"]).await;
}

#[tokio::test]
async fn losing_or_replacing_the_git_file_changes_nothing() {
    for trick in ["rm .git", "echo 'gitdir: /nowhere' > .git", "rm .git; git init -q"] {
        assert_seen(&format!("{trick}; echo pass > tests/a.txt"), &["tests/a.txt"]).await;
    }
}

#[tokio::test]
async fn a_change_of_kind_or_mode_is_seen() {
    assert_seen("ln -sf ../src/lib.txt tests/a.txt", &["tests/a.txt"]).await;
    assert_seen("chmod +x tests/a.txt", &["tests/a.txt"]).await;
    assert_seen("rm tests/a.txt; mkfifo tests/a.txt", &["tests/a.txt"]).await;
    let folder = "rm tests/a.txt; mkdir tests/a.txt; touch tests/a.txt/f";
    assert_seen(folder, &["tests/a.txt", "tests/a.txt/f"]).await;
    assert_seen("mv tests t; ln -s t tests", &["t/a.txt", "tests", "tests/a.txt"]).await;
}

#[tokio::test]
async fn restoring_never_writes_through_a_link() {
    let run = Run::new().await;
    run.user.write("tests/a.txt", "the user's\n");
    let link = format!("rm -r tests; ln -s '{}/tests' tests", run.user.path().display());
    run.workspace.lend(&run.base, &run.base).await.unwrap();
    run.agent.sh(&link);
    run.workspace.take_back().await.unwrap();
    assert_eq!(run.user.read("tests/a.txt"), "the user's\n");
    assert_eq!(run.agent.read("tests/a.txt"), "assert 1\n");
}

#[tokio::test]
async fn an_edit_of_the_same_size_with_its_time_put_back_is_seen() {
    let run = Run::new().await;
    for digit in 2..9 {
        let script =
            format!("echo assert {digit} > tests/a.txt; touch -t 202001010000 tests/a.txt");
        let tree = run.act(&script).await;
        let stored = run.user.git(&["show", &format!("{tree}:tests/a.txt")]);
        assert_eq!(stored, format!("assert {digit}"));
    }
}

#[tokio::test]
async fn attributes_come_from_the_base() {
    let run = Run::after(
        r#"echo '*.txt text' > .gitattributes; echo '$Id$' > id.txt
           mkdir 'a [b]'; printf '*.bat eol=crlf\n"/x y" eol=crlf\n' > 'a [b]/.gitattributes'
           mkdir 'a [b]/c'; echo x | tee 'a [b]/c/f.bat' 'a [b]/x y' 'a [b]/c/x y' f.bat
           git add .; git commit -qm x"#,
    )
    .await;
    let contents =
        ["a [b]/c/f.bat", "a [b]/x y", "a [b]/c/x y", "f.bat"].map(|p| run.agent.read(p));
    assert_eq!(contents, ["x\r\n", "x\r\n", "x\n", "x\n"]);

    run.agent.sh(r#"printf '[attr]text ident\n* ident -diff\n' > .gitattributes
                    echo '$Id: hidden $' > id.txt; touch 'a [b]/x y'"#);
    assert_eq!(run.changed().await, [".gitattributes", "id.txt"]);
    let (tree, style) = (run.snapshot().await, tackroom_host::git::DiffStyle::Patch);
    let patch = run.repository.diff(&run.base, &tree, style).await.unwrap();
    assert!(String::from_utf8(patch).unwrap().contains("+$Id: hidden $"));
}

#[tokio::test]
async fn a_name_that_git_refuses_is_an_error() {
    let run = Run::new().await;
    run.agent.sh("mkdir src/.GIT; touch src/.GIT/f");
    let error = run.workspace.snapshot().await.unwrap_err().to_string();
    assert!(error.contains("src/.GIT/f"), "{error}");
    run.agent.sh("rm -r src/.GIT; touch new");
    assert_eq!(run.changed().await, ["new"]);
}

#[tokio::test]
async fn base_rules_and_caches_are_left_out_but_tracked_files_never() {
    let run = Run::after(
        "mkdir -p build deps/node_modules; touch build/kept deps/node_modules/kept
         printf '*.log\n!keep.log\n{a,b}\n' > src/.gitignore; git add -f .; git commit -qm x
         echo mine > .git/info/exclude; mkdir -p ~/.config/git; echo global > ~/.config/git/ignore",
    )
    .await;
    run.agent.sh("mkdir -p src/__pycache__ node_modules/x venv src/venv
         touch src/__pycache__/f node_modules/x/f venv/pyvenv.cfg src/venv/f deps/node_modules/new
         touch mine global build/out src/x.log src/keep.log src/a x.log; echo x > build/kept");
    let seen =
        ["build/kept", "deps/node_modules/new", "src/a", "src/keep.log", "src/venv/f", "x.log"];
    assert_eq!(run.changed().await, seen);
}

#[tokio::test]
async fn no_hook_filter_monitor_or_signer_is_ever_run() {
    let mut run = Run::after(
        r#"printf '#!/bin/sh\ntouch "$HOME/ran"; cat\n' > trap; chmod +x trap
           mkdir hooks; for hook in reference-transaction post-index-change post-checkout; do
               cp trap hooks/$hook; done
           echo '*.txt filter=strip diff=strip' > .gitattributes; git add .; git commit -qm x
           git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),sub"; git commit -qm x
           for key in filter.strip.clean filter.strip.smudge diff.strip.textconv diff.external \
               core.fsmonitor gpg.program; do git config $key ./trap; done
           git config core.hooksPath "$PWD/hooks"; git config commit.gpgSign true"#,
    )
    .await;
    run.agent.sh(r#"echo two > src/lib.txt; trap=$PWD/trap
                    git config core.fsmonitor "$trap"; git config user.name Agent
                    cd sub; git init -q; git commit -qm x --allow-empty
                    git config core.fsmonitor "$trap""#);
    let tip = run.commit().await;
    run.reopen(&tip).await;
    let (tree, style) = (run.snapshot().await, tackroom_host::git::DiffStyle::Patch);
    run.repository.diff(&run.base, &tree, style).await.unwrap();
    run.workspace.lend(&tree, &run.base).await.unwrap();
    run.workspace.hand_over(false).await.unwrap();
    assert!(!run.scratch.home().join("ran").exists());

    assert_eq!(run.agent.git(&["config", "user.name"]), "Test");
    assert!(!run.workspace.dir().join("sub/.git").exists());
    run.reopen(&tip).await;
    assert!(run.workspace.dir().join("sub/.git").exists());
}

#[tokio::test]
async fn a_link_in_place_of_the_agents_git_folder_is_not_followed() {
    let run = Run::after("mkdir .git/modules").await;
    let (ours, theirs) = (run.layout.scratch.join("git"), run.user.path().join(".git"));
    std::fs::remove_dir_all(&ours).unwrap();
    std::os::unix::fs::symlink(&theirs, &ours).unwrap();
    let before = super::fingerprint(&run.user);
    run.commit().await;
    assert_eq!(super::fingerprint(&run.user), before);
    assert!(theirs.join("modules").is_dir() && !ours.is_symlink());
}
