//! Repositories as they really are.

use std::path::Path;

use tackroom_testkit::Repo;

use crate::checkout::contents;
use crate::world::{Ran, World, assert_has};

const ONE_STEP: &str = "steps: [{ id: a, prompt: Go }]";

/// Pins `lib`, which pins `lib/inner`. Both are initialised, and their remotes are there.
const SUBMODULES: &str = "
    git config --global protocol.file.allow always
    git init -q ../inner; cd ../inner; echo deep > deep; git add .; git commit -qm inner
    git init -q ../lib; cd ../lib; echo pinned > code; echo other > other; echo out/ > .gitignore
    git submodule -q add $PWD/../inner inner; git add .; git commit -qm lib; git tag v1
    cd ../repo; git submodule -q add $PWD/../lib lib; git commit -qm submodule
    git submodule -q update --init --recursive";

const UNINITIALISE: &str = "git submodule -q deinit --force lib; rm -rf .git/modules";
const FETCH: &str = "setup: git submodule update --init --recursive";

fn checked_by(check: &str) -> String {
    format!("steps: [{{ id: a, prompt: Go, checks: [{{ run: {check:?} }}] }}]")
}

fn with_submodules(flow: &str, agent: &str) -> World {
    let world = World::with_flow(flow, &format!("set -e; {agent}"));
    world.repo.sh(SUBMODULES);
    world
}

#[test]
fn an_initialised_submodule_is_there_at_its_pinned_commit_with_no_remote() {
    let agent = "{ cat lib/code lib/inner/deep; git -C lib describe --tags; } > seen
                 git submodule update --init --recursive; git status --porcelain > $NOTES/status";
    let world = with_submodules(&checked_by("grep pinned lib/code"), agent);
    world.repo.sh("rm -rf ../lib ../inner; cd lib; echo newer > code; git commit -qam newer");
    let theirs = || ["lib", ".git/modules"].map(|part| contents(&world.repo.path().join(part)));
    let before = theirs();
    let ran = world.run().done();

    assert_eq!(world.on_branch(&ran, "seen"), "pinned\ndeep\nv1");
    assert_eq!(world.changed(&ran), ["seen"]);
    assert_eq!(world.note("status"), "?? seen\n");
    assert_eq!(theirs(), before);
    assert_eq!(world.worktree(&ran).sh("find lib -name .git; git status --porcelain"), "");
}

#[test]
fn builds_inside_a_submodule_do_not_matter() {
    let agent = "mkdir lib/out; touch lib/out/ignored lib/code.o lib/code work";
    let check = "test -f lib/out/ignored && touch lib/checked.o && echo patched > lib/code";
    let world = with_submodules(&checked_by(check), agent);
    let ran = world.run().done();
    assert_eq!(world.changed(&ran), ["work"]);
    assert_eq!(world.worktree(&ran).sh("cat lib/code lib/code.o lib/checked.o"), "pinned");
}

#[test]
fn no_check_passes_on_a_file_that_was_added_to_a_submodule() {
    let world = with_submodules(
        &checked_by("cat lib/new/code"),
        "mkdir -p lib/new; echo new > lib/new/code",
    );
    let ran = world.run().blocked("lib/new/code");
    assert_eq!(world.worktree(&ran).read("lib/new/code"), "new\n");
}

#[test]
fn an_edit_inside_a_submodule_stops_the_run_and_is_kept_aside() {
    let world =
        with_submodules(&checked_by("cmp lib/code work"), "echo edited | tee lib/code work");
    let ran = world.run().errs("submodule `lib`");
    assert_has(ran.text("reason"), "lib/code");
    assert_eq!(world.worktree(&ran).read("lib/code"), "pinned\n");
    let (_, kept) = ran.text("reason").split_once("kept in ").unwrap();
    let kept = Path::new(kept.split_once(". ").unwrap().0);
    assert_eq!(std::fs::read_to_string(kept.join("code")).unwrap(), "edited\n");

    world.agent("cp lib/code work");
    assert_eq!(world.on_branch(&world.resume().done(), "work"), "pinned");
}

#[test]
fn no_way_of_changing_a_submodule_ends_done() {
    for (agent, submodule) in [
        ("rm lib/other", "lib"),
        ("cd lib; echo edited > code; git commit -qam edited", "lib"),
        ("echo edited > lib/inner/deep", "lib/inner"),
    ] {
        let world = with_submodules(ONE_STEP, agent);
        world.run().errs(&format!("submodule `{submodule}`"));
    }
}

#[test]
fn source_written_into_an_uninitialised_submodule_stops_the_run() {
    let world = with_submodules(&checked_by("cat lib/code"), "echo mine > lib/code");
    world.repo.sh(UNINITIALISE);
    world.run().errs("submodule `lib`");

    world.repo.sh("git submodule -q update --init");
    world.agent("cp lib/code work");
    assert_eq!(world.on_branch(&world.resume().done(), "work"), "pinned");
}

#[test]
fn a_submodule_that_setup_fetched_outlasts_commits_and_stops() {
    let flow = "steps:
      - { id: a, run: 'mkdir lib/out; touch lib/out/ignored lib/code.o work' }
      - { id: b, approval: Go on? }
      - { id: c, prompt: Go }";
    let agent = "git submodule status | cut -c1 > seen; git submodule update
                 git submodule -q foreach --recursive git log --format=%s >> seen";
    let world = with_submodules(flow, agent);
    world.repo.sh(UNINITIALISE);
    world.configure(FETCH);
    world.run().paused("Go on?");
    let ran = world.ask(&["runs", "approve", "last"]).done();
    assert_eq!(world.on_branch(&ran, "seen"), " \nlib\ninner");
}

#[test]
fn a_submodule_that_the_run_fetched_cannot_be_changed_either() {
    for (settings, agent) in [
        (FETCH, "echo edited > lib/code"),
        (FETCH, "rm lib/other"),
        ("", "git submodule update --init; echo edited > lib/code"),
    ] {
        let world = with_submodules(ONE_STEP, agent);
        world.repo.sh(UNINITIALISE);
        world.configure(settings);
        let ran = world.run().errs("submodule `lib`, so it was put back (1 file changed");
        assert_eq!(world.worktree(&ran).sh("cat lib/code lib/other"), "pinned\nother");
    }
}

/// `vault/` goes through `filter`, which has `settings`.
fn with_filter(filter: &str, settings: &str, agent: &str) -> World {
    let world = World::with_flow(ONE_STEP, agent);
    world.repo.sh(&format!(
        "mkdir vault; echo '* filter={filter}' > vault/.gitattributes; echo old > vault/old
         echo '.gitattributes !filter' >> vault/.gitattributes; git add vault; git commit -qm vault
         printf '[filter \"{filter}\"]\n{settings}\n' >> .git/config"
    ));
    world
}

const REQUIRED: &str = "clean = cat\nsmudge = tee\nrequired = true";

#[test]
fn a_file_that_needs_a_filter_is_never_committed_without_it() {
    for (filter, settings, agent, file) in [
        ("seal", REQUIRED, "echo secret > vault/old", "vault/old"),
        ("seal", REQUIRED, "rm vault/.gitattributes; echo secret > vault/new", "vault/new"),
        ("seal", REQUIRED, "echo 'key filter=seal' > .gitattributes; echo secret > key", "key"),
        ("git-crypt", "", "echo secret > vault/new", "vault/new"),
        ("strip", "clean = cat %%f\nrequired = true", "echo new > vault/old", "vault/old"),
    ] {
        let world = with_filter(filter, settings, agent);
        let ran = world.run().errs(&format!("{file} must go through the filter `{filter}`"));
        assert_eq!(world.changed(&ran), [""; 0]);
    }
}

#[test]
fn a_refused_commit_is_made_once_the_filtered_file_is_gone() {
    let world = with_filter("seal", REQUIRED, "echo secret > vault/new; rm vault/old; touch work");
    world.worktree(&world.run().errs("vault/new")).sh("rm vault/new");
    assert_eq!(world.changed(&world.resume().done()), ["vault/old", "work"]);
}

#[test]
fn an_encrypted_file_stays_so_in_a_workspace_and_its_secrets_reach_no_trace() {
    let world = World::with_flow(ONE_STEP, r#"cat vault.env "$NOTES/checkout/vault.env""#);
    world.repo.sh("git config filter.seal.required true
                   for way in clean smudge; do git config filter.seal.$way 'tr a-z n-za-m'; done
                   echo 'vault.env filter=seal' > .gitattributes
                   echo DB_PASSWORD=open-sesame > vault.env");
    world.repo.commit();
    std::os::unix::fs::symlink(world.repo.path(), world.note_path("checkout")).unwrap();
    let log = world.run().done().steps("log");
    assert_eq!(log[0].as_str().unwrap().trim(), "DB_PASSWORD=bcra-frfnzr\nDB_PASSWORD=[redacted]");

    world.agent("cat vault.env");
    world.cases(&[serde_json::json!({"id": "a", "prompt": "Go", "files": ["vault.env"], "must_include": ["no"]})]);
    world.say(&["eval", "--html", "../report.html"]).exits(1);
    let report = world.repo.read("../report.html");
    assert!(report.contains("DB_PASSWORD=[redacted]") && !report.contains("open-sesame"));
}

#[test]
fn lfs_and_optional_filters_refuse_nothing() {
    for (filter, settings) in [("lfs", REQUIRED), ("tidy", "clean = cat\nrequired = no")] {
        let world = with_filter(filter, settings, "echo new > vault/new");
        assert_eq!(world.changed(&world.run().done()), ["vault/new"]);
    }
}

#[test]
fn a_repository_with_no_commit_is_refused() {
    let world = World::with_flow(ONE_STEP, "touch work");
    world.repo.sh("rm -rf .git; git init -q");
    assert_has(&world.say(&["run", "f"]).exits(2).stderr, "has no commit yet");
}

#[test]
fn a_run_works_from_any_kind_of_checkout() {
    for script in [
        "git switch -q --detach",
        "git clone -q --depth 1 \"file://$PWD\" ../shallow; cd ../shallow",
        "git worktree add -q '../linked one' -b linked; cd '../linked one'",
        "mkdir -p sub/folder; cd sub/folder",
    ] {
        let world = World::with_flow(&checked_by("test -f work"), "git log --format=%s -1 > work");
        world.repo.commit();
        let checkout = Repo::at(&world.scratch, world.repo.sh(&format!("{script}; pwd")));
        let ask = |args: &[&str]| {
            Ran::from(world.command(args).current_dir(checkout.path()).output().unwrap())
        };
        let ran = ask(&["run", "f", "--json"]).done();
        let branch = ran.text("branch");
        assert_eq!(
            checkout.sh(&format!("git rev-parse {branch}~")),
            checkout.sh("git rev-parse @")
        );
        assert_eq!(checkout.sh(&format!("git show {branch}:work")), "Work", "{script}");
        ask(&["runs", "apply", "last"]).exits(0);
        assert_eq!(checkout.sh("git status --porcelain"), "?? work", "{script}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn names_with_spaces_or_in_another_encoding_are_committed_and_applied() {
    let names = r#"'a b' "$(printf 'old\351')" "$(printf 'new\351')""#;
    let agent = format!("echo x | tee {names} > /dev/null");
    let world = World::with_flow(&checked_by("test -f 'a b'"), &agent);
    world.repo.sh(r#"touch "$(printf 'old\351')"; git add old*; git commit -qm old"#);
    assert_eq!(world.changed(&world.run().done()), ["a b", r#""new\351""#, r#""old\351""#]);
    world.say(&["runs", "apply", "last"]).exits(0);
    assert_eq!(world.repo.sh(&format!("cat {names}")), "x\nx\nx");
}

#[test]
fn with_no_identity_the_run_and_its_agent_can_still_commit() {
    let world = World::with_flow(ONE_STEP, "touch work; git add work; git commit -qm mine");
    world.repo.sh("git config --global --remove-section user; git config user.useConfigOnly true");
    let ran = world.run().done();
    let identities = world.repo.git(&["log", "-1", "--format=%an %ae %cn %ce", ran.text("branch")]);
    assert_eq!(identities, ["tackroom tackroom@localhost"; 2].join(" "));
}

#[test]
fn no_hook_or_signer_runs_whether_the_user_or_the_agent_set_it_up() {
    let plant = r#"plant() {
        hooks=$(git rev-parse --absolute-git-dir)/hooks; mkdir -p "$hooks"
        for name in pre-commit prepare-commit-msg commit-msg post-commit post-checkout \
            post-index-change reference-transaction program; do
            printf '#!/bin/sh\necho "$0" >> "$NOTES/ran"\n' > "$hooks/$name"; chmod +x "$hooks/$name"
        done
        git config commit.gpgSign true; git config core.hooksPath "$hooks"
        for key in gpg.program "$@"; do git config $key "$hooks/program"; done
    }"#;
    let agent = format!(
        "{plant}; echo '* filter=mine' | tee .gitattributes > lib/.gitattributes; touch lib/code
         for folder in . lib lib/inner; do (cd $folder; plant core.fsmonitor filter.mine.clean); done"
    );
    let world = with_submodules(&checked_by("test -f $NOTES/fine"), &agent);
    world.repo.sh(&format!("{plant}; plant; cd lib; plant"));
    world.run().blocked("");
    std::fs::write(world.note_path("fine"), "").unwrap();
    let ran = world.resume().done();
    for command in ["diff", "apply"] {
        world.say(&["runs", command, "last"]).exits(0);
    }
    assert_eq!(world.note("ran"), "");
    assert!(!world.repo.git(&["cat-file", "commit", ran.text("branch")]).contains("gpgsig"));

    // The traps do work.
    let notes = world.note_path("");
    world.repo.sh(&format!("NOTES={notes:?} git commit -q --allow-empty -m mine || true"));
    assert_has(&world.note("ran"), "pre-commit");
    assert_has(&world.note("ran"), "program");
}
