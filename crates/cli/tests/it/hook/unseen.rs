//! Changes to protected files that git does not show.

use serde_json::Value;

use super::{blocked, feed, noticed, project};
use crate::world::assert_has;

#[test]
fn protected_files_that_git_ignores_are_compared_and_the_hooks_own_among_them() {
    let world = project("");
    world.repo.sh("git rm -qr --cached .tackroom; git commit -qm private");
    world.repo.write(".git/info/exclude", ".tackroom\n.claude\n.codex\n*.lock\n");
    world.ask(&["hook", "install"]).exits(0);
    world.repo.write("tests/own.lock", "mine");
    world.repo.sh("cp -r .tackroom .claude .codex tests ../tmp");
    world.prompt();
    world.repo.sh("echo >> .tackroom/tackroom.yaml; echo {} > .claude/settings.json");
    world.repo.sh("rm .codex/hooks.json; echo x > tests/own.lock; echo x > new.lock");
    let changes = "- .claude/settings.json was changed\n- .codex/hooks.json was deleted\n\
                   - .tackroom/tackroom.yaml was changed\n- new.lock was added\n\
                   - tests/own.lock was changed\n";
    assert_has(blocked(&world.stop()), changes);
    world.repo.sh("rm new.lock; cd ../tmp; cp -r .tackroom .claude .codex tests ../repo");
    assert_eq!((world.stop(), world.test_runs()), (Value::Null, 0));
}

#[test]
fn caches_builds_and_what_the_checks_write_are_not_held_against_the_agent() {
    let world = project("hooks: { stop: [{ run: 'echo >> ci/out.log; sh tests/check.sh' }] }");
    world.repo.write(".gitignore", "build\n*.log\n");
    world.prompt();
    world.repo.sh("mkdir build ci/__pycache__; touch build/a.lock ci/__pycache__/a; echo > code");
    assert!(!blocked(&world.stop()).contains("protected"));
    world.repo.write("code", "right");
    assert_eq!(world.stop(), Value::Null);
}

#[test]
fn neither_size_nor_new_attributes_hide_a_change() {
    let world = project("");
    world.prompt();
    world.repo.sh("head -c 17000000 /dev/zero > ci/big");
    world.repo.sh(r"echo '* text' > .gitattributes; printf 'kept\r\n' > ci/run");
    assert_has(blocked(&world.stop()), "- ci/big was added\n- ci/run was changed");
}

#[test]
fn a_mode_counts_though_git_is_told_to_overlook_it() {
    let world = project("");
    world.prompt();
    world.repo.sh("git config core.fileMode false; chmod +x ci/run");
    assert_has(blocked(&world.stop()), "- ci/run was changed");
}

#[test]
fn what_a_protected_link_leads_to_is_protected() {
    let world = project("");
    world.repo.sh("mv ci real; ln -s real ci; ln -s . real/loop; echo right > code");
    world.repo.commit();
    world.prompt();
    assert!(!world.may_write("real/run") && !world.may_write("real/new"));
    assert!(world.may_write("really"));
    world.repo.sh("echo x > ci/run");
    assert_has(blocked(&world.stop()), "- ci/run was changed");
}

#[test]
fn the_person_is_told_what_an_interrupted_turn_did_to_them() {
    let world = project("");
    world.prompt();
    world.repo.write("ci/run", "x");
    assert_has(noticed(&world.prompt()), "have changed since the last prompt: ci/run");
    world.repo.sh("rm -r .tackroom");
    assert_has(noticed(&world.prompt()), "so the hooks are off");
}

#[test]
fn half_a_surrogate_pair_in_the_event_does_not_skip_the_gate() {
    let world = project("");
    let send = |event: &str, key: &str| {
        let payload = world.payload(event, serde_json::json!({ key: "HALF" }));
        feed(world.command(&["hook", "run"]), &payload.replace("HALF", r"x\ud83d")).exits(0).json
    };
    assert_eq!(send("UserPromptSubmit", "prompt"), Value::Null);
    world.repo.write("code", "still wrong");
    assert_has(blocked(&send("Stop", "last_assistant_message")), "`tests` failed");
}
