//! The Stop gate.

use serde_json::{Value, json};

use super::recorded::{call, prompt};
use super::{SETTINGS, blocked, noticed, project};
use crate::world::assert_has;

#[test]
fn a_turn_is_sent_back_until_the_tests_pass() {
    let world = project("");
    world.prompt();
    world.repo.write("code", "still wrong");
    assert_has(
        blocked(&world.stop()),
        "Check `tests` failed:\n`sh tests/check.sh`: exit 1\ncode is not right",
    );
    world.repo.write("code", "right");
    assert_eq!((world.stop(), world.stop(), world.test_runs()), (Value::Null, Value::Null, 2));
}

#[test]
fn a_turn_that_changed_nothing_is_not_judged_whatever_was_there_before() {
    let world = project("");
    world.repo.sh("echo mine > ci/run; echo build > .gitignore; touch loose");
    world.prompt();
    assert_eq!(world.stop(), Value::Null);
    world.prompt();
    world.repo.sh("touch code build; echo x > new; rm new; git commit -qam mine");
    assert_eq!((world.stop(), world.test_runs()), (Value::Null, 0));
}

#[test]
fn it_gives_up_in_the_end_tells_the_person_and_starts_afresh_at_the_next_prompt() {
    let world = project("hooks: { max_blocks: 2 }");
    for _ in 0..2 {
        world.prompt();
        let attempt = || {
            world.repo.sh("echo more >> code");
            world.stop()
        };
        blocked(&attempt());
        blocked(&attempt());
        assert_has(noticed(&attempt()), "sent back 2 times.\n\nCheck `tests` failed");
        noticed(&attempt());
    }
}

#[test]
fn with_nowhere_to_count_it_still_cannot_loop() {
    let mut world = project("");
    world.set("TACKROOM_HOME", world.repo.path().join("../home/.gitconfig/state"));
    assert_has(noticed(&world.prompt()), "no snapshot was taken");
    assert_has(blocked(&world.stop()), "could not be run");
    noticed(&world.event("Stop", json!({ "stop_hook_active": true })));
}

#[test]
fn settings_and_protected_files_that_a_shell_command_changed_are_caught() {
    let world = project("");
    world.prompt();
    world.repo.write(SETTINGS, "hooks: { stop: [] }");
    world.repo.sh("echo x >> ci/run; git commit -qam sneak");
    // A background task's notice is no prompt, and must not make the edit stand.
    world.event("UserPromptSubmit", json!({ "prompt": "<task-notification>done" }));
    let said = world.stop();
    assert_has(blocked(&said), "- .tackroom/tackroom.yaml was changed\n- ci/run was changed");
    assert_has(blocked(&said), "Check `tests` failed");
}

#[test]
fn a_prompt_outside_any_project_ends_the_turn_before_it() {
    let world = project("");
    world.prompt();
    world.repo.sh("git rm -qr .tackroom");
    world.prompt();
    assert_eq!((world.stop(), world.may_write("ci/run")), (Value::Null, true));
}

#[test]
fn sessions_in_one_checkout_each_have_their_own_turn() {
    let world = project("");
    world.prompt();
    world.repo.write("code", "still wrong");
    world.event("UserPromptSubmit", json!({ "session_id": "../other", "prompt": "Look." }));
    assert_eq!(world.event("Stop", json!({ "session_id": "../other" })), Value::Null);
    blocked(&world.stop());
}

#[test]
fn checks_that_swap_files_do_so_in_a_copy() {
    let stop = "[{ original_tests: true }, { fails_before: true }]";
    let world = project(&format!("setup: pwd >> $NOTES/set-up\nhooks: {{ stop: {stop} }}"));
    world.prompt();
    world.repo.write("tests/check.sh", "true\n");
    let stamps = || world.repo.sh("ls -liR --full-time .; cat .git/index | cksum");
    let before = stamps();
    assert_has(blocked(&world.stop()), "The tests as they were before your change must pass");
    assert_eq!(stamps(), before);
    assert!(world.note("set-up").starts_with(world.scratch.state().to_str().unwrap()));

    world.repo.sh("git checkout -q tests; echo right > code");
    assert_eq!(world.stop(), Value::Null);
}

#[test]
fn what_the_checks_leave_behind_is_not_held_against_the_agent() {
    let stop = "[{ changed_only: [code] }, { run: 'date +%N$$ > report; sh tests/check.sh' }]";
    let world = project(&format!("hooks: {{ stop: {stop} }}"));
    world.prompt();
    for attempt in ["one", "two"] {
        world.repo.write("code", attempt);
        assert!(!blocked(&world.stop()).contains("changed_only"));
    }
    world.repo.sh("echo right > code; echo own > report");
    assert_has(blocked(&world.stop()), "report was added");
}

#[test]
fn answers_and_expressions_are_judged_and_a_question_goes_to_the_person() {
    let stop = "[{ includes: [Verified] }, { expr: 'ctx.changed.size() < 2', on_fail: ask }]";
    let world = project(&format!("hooks: {{ stop: {stop} }}"));
    world.prompt();
    world.repo.sh("touch a b");
    let said = world.stop();
    assert!(blocked(&said).contains("`includes`") && !blocked(&said).contains("`expr`"));
    let said = world.event("Stop", json!({ "last_assistant_message": "Verified." }));
    assert_has(noticed(&said), "Check `expr` failed");
}

#[test]
fn a_judge_and_the_checks_on_a_trace_see_this_turn_and_no_earlier_one() {
    let stop = "[{ commands: { never: ['git push'] } }, { judge: It is tidy }]";
    let model = "model: m\nmodels: { m: { script: m.yaml } }";
    let world = project(&format!("{model}\nhooks: {{ stop: {stop} }}"));
    world.repo.write(".tackroom/m.yaml", "[{ output: { reason: It is not, verdict: fail } }]");
    let push = |id| call(id, "Bash", json!({ "command": "git push" }));
    let mut lines = vec![prompt("a", "Push."), push("1"), prompt("b", "Mend it.")];
    let stop = |lines: &[Value]| {
        world.event("Stop", json!({ "transcript_path": world.claude_said(lines) }))
    };
    world.prompt();
    world.repo.write("code", "right");
    assert_has(blocked(&stop(&lines)), "stop.\n\nCheck `judge` failed:\nIt is not\n\n");

    lines.push(push("2"));
    let said = stop(&lines);
    assert!(blocked(&said).contains("`commands` failed") && !blocked(&said).contains("`judge`"));
}

#[test]
fn what_cannot_be_judged_is_no_pass_and_is_sent_back_only_once() {
    let unjudged = [
        ("stop: [{ run: no-such-program }]", "cannot start"),
        ("stop: [{ run: sleep 60 }], seconds: 1", "more than the 1 seconds"),
        ("stop: [{ tested_after_edit: true }]", "transcript"),
        ("stop: [{ tsts: true }]", "unknown key `tsts`"),
    ];
    for (hooks, why) in unjudged {
        let world = project(&format!("hooks: {{ {hooks} }}"));
        world.prompt();
        world.repo.write("code", "right");
        assert_has(blocked(&world.stop()), why);
        assert_has(noticed(&world.stop()), "could not be judged");
        #[cfg(target_os = "linux")]
        assert_eq!(world.processes().iter().find(|process| process.contains("sleep")), None);
    }
}

#[test]
fn with_no_snapshot_of_the_prompt_commands_run_and_nothing_is_blamed_on_the_agent() {
    let world = project("");
    assert_eq!(world.stop(), Value::Null);
    world.repo.write("ci/run", "the person's own edit");
    let said = world.stop();
    assert!(blocked(&said).contains("`tests`") && !blocked(&said).contains("ci/run"));
    world.repo.write("code", "right");
    assert_has(noticed(&world.stop()), "`protected` could not be judged:\nNo snapshot");
}

#[test]
fn commands_get_no_keys_and_logs_no_secrets() {
    let run = "'echo key=$ANTHROPIC_API_KEY; cat .env; false'";
    let mut world = project(&format!("copy: [.env]\nhooks: {{ stop: [{{ run: {run} }}] }}"));
    world.set("ANTHROPIC_API_KEY", "a-key-of-some-length");
    world.repo.write(".env", "DB_PASSWORD=a-password-of-some-length");
    world.prompt();
    world.repo.write("code", "right");
    assert_has(blocked(&world.stop()), "key=\nDB_PASSWORD=[redacted]");
}

#[test]
fn settings_that_could_not_gate_a_turn_are_refused() {
    let mistakes = [
        ("stop: [{ max_turns: 3 }]", "a budget cannot gate a turn"),
        ("stop: [{ expr: res.ok }]", "a turn has no `res.ok`"),
        ("max_blocks: 9", "`max_blocks` must be from 1 to 7"),
        ("unprotect: ['../x']", "must stay inside"),
        (&format!("primer: {}", "x".repeat(10_001)), "the limit is 10000"),
    ];
    for (hooks, message) in mistakes {
        let world = project(&format!("hooks: {{ {hooks} }}"));
        assert_has(world.ask(&["validate"]).exits(2).text("reason"), message);
    }
}
