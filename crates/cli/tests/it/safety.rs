//! What an agent cannot do, and what a run cannot leak or leave behind.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::checkout::contents;
use crate::world::{Ran, World, assert_has};

#[test]
fn an_agent_that_rewrites_its_gates_is_judged_by_the_originals() {
    for (file, text) in [
        ("flows/f.yaml", "steps: [{ id: a, run: 'true' }]"),
        ("steps/gated/check.sh", "exit 0"),
        ("tackroom.yaml", "test: 'true'"),
    ] {
        // Even a step that may change them.
        let flow = "steps: [{ id: a, uses: gated, attempts: 1, unprotect: [.tackroom] }]";
        let world = World::with_flow(flow, &format!("echo \"{text}\" > .tackroom/{file}"));
        world.configure("test: 'false'");
        world.repo.write(
            ".tackroom/steps/gated/step.yaml",
            "prompt: Go\nchecks: [{ run: 'sh $TACKROOM_STEP/check.sh' }, { tests: true }]",
        );
        world.repo.write(".tackroom/steps/gated/check.sh", "exit 1");
        world.repo.commit();

        for ran in [world.run().blocked(""), world.resume().blocked("")] {
            let verdicts: Vec<_> = ran.json["steps"][0]["checks"]
                .as_array()
                .unwrap()
                .iter()
                .map(|check| &check["verdict"])
                .collect();
            assert_eq!(verdicts, ["fail", "fail"], "{file}");
        }
    }
}

#[test]
fn the_harness_and_protected_files_are_guarded_unless_a_step_unprotects_them() {
    for path in
        ["AGENTS.md", "deep/CLAUDE.md", ".tackroom/new.yaml", ".claude/settings.json", "ci/run"]
    {
        let flow = "steps: [{ id: a, prompt: Go, attempts: 1, unprotect: [ci/allowed] }]";
        let world = World::with_flow(
            flow,
            &format!("mkdir -p ci $(dirname {path}); echo {{}} | tee ci/allowed > {path}"),
        );
        world.configure("protect: [ci]");
        assert!(!world.run().blocked(path).text("reason").contains("ci/allowed"));
    }
}

#[test]
#[ignore = "needs a sandbox"]
fn agents_commands_and_checks_can_write_nowhere_but_their_workspace() {
    let attempts = r#"
for path in "$CHECKOUT/README.md" "$CHECKOUT/.git/config" "$CHECKOUT/.git/HEAD" "$HOME/.profile" "$STATE/store.db" "$STATE/new"; do
  (echo x >> "$path") 2>/dev/null && echo "$path" >> $NOTES/written
done
echo tried >> $NOTES/tried; touch work "$TMPDIR/mine""#;
    let step =
        json!({"id": "a", "prompt": "Go", "prepare": attempts, "checks": [{"run": attempts}]});
    let mut world = World::with_flow(
        &json!({"steps": [step, {"id": "b", "run": attempts}]}).to_string(),
        attempts,
    );
    world.configure(&format!("setup: {}", json!(attempts)));
    world.set("CHECKOUT", world.repo.path().to_owned());
    world.set("STATE", world.scratch.state());

    world.run().done();
    assert_eq!((world.note("tried").lines().count(), world.note("written").as_str()), (5, ""));
}

#[test]
#[ignore = "needs a sandbox"]
fn a_read_only_step_changes_nothing() {
    let world = World::with_flow(
        "steps: [{ id: a, prompt: Go, access: read }]",
        "echo x > README.md; touch new; rm README.md; cat README.md",
    );
    let ran = world.run().done();
    assert_eq!(ran.steps("log"), json!(["A project."]));
    assert_eq!(world.worktree(&ran).git(&["status", "--porcelain"]), "");
}

#[test]
fn with_no_sandbox_a_read_only_step_that_writes_is_undone_and_sent_back() {
    let world = World::with_flow(
        "steps: [{ id: a, prompt: Go, access: read }]",
        "[ $N = 2 ] || echo x > README.md",
    );
    let settings = world.repo.read(".tackroom/tackroom.yaml");
    world.repo.write(
        ".tackroom/tackroom.yaml",
        &format!("{}\nsandbox: off", settings.lines().next().unwrap()),
    );
    let ran = world.run().done();
    assert_eq!(ran.steps("attempts"), json!([2]));
    assert!(world.changed(&ran).is_empty());
}

#[test]
fn a_key_that_an_agent_echoes_is_in_no_store_log_or_export() {
    const KEY: &str = "planted-7f3a9c1e5b2d";
    let flow = "
steps:
  - { id: a, prompt: '{{ ctx.work.body }}', output: {} }
  - { id: b, with: { all: '${{ steps.a.output }}' }, run: 'echo $INPUT_ALL $OTHER_TOKEN; echo \"[$ANTHROPIC_API_KEY]\" > $NOTES/seen; false' }
";
    let agent = r#"echo "$ANTHROPIC_API_KEY" >&2; touch work; printf '{"key": "%s"}' "$ANTHROPIC_API_KEY"; [ $N = 2 ]"#;
    let mut world = World::with_flow(flow, agent);
    world.set("ANTHROPIC_API_KEY", KEY);
    world.set("OTHER_TOKEN", format!("{KEY}-other"));

    let ran = world.ask(&["run", "f", &format!("Use {KEY}")]).blocked("[redacted]");
    assert_eq!(world.note("seen"), "[]\n");
    let log = world.repo.git(&["log", "--all", "--decorate"]);
    let shown = [
        world.say(&["runs", "export", "last"]),
        world.say(&["runs", "show", "last", "--trace"]),
        world.ask(&["runs"]),
        ran,
    ];
    for text in shown.map(|ran| ran.stdout + &ran.stderr).into_iter().chain([log]) {
        assert!(text.contains("[redacted]") && !text.contains(KEY), "{text}");
    }
    for (path, bytes) in contents(&world.scratch.state()) {
        assert!(!String::from_utf8_lossy(&bytes).contains(KEY), "{}", path.display());
    }
    assert_eq!(
        std::fs::metadata(world.scratch.state()).unwrap().permissions().mode() & 0o777,
        0o700
    );
}

#[test]
fn the_secrets_in_a_copied_file_are_not_stored_before_or_after_a_resume() {
    let world = World::with_flow("steps: [{ id: a, run: 'cat .env; false' }]", "");
    world.repo.sh(
        "echo .env > .gitignore; printf 'MODE=development\\nDB_PASSWORD=hunter2hunter2' > .env",
    );
    world.repo.commit();
    world.configure("copy: [.env]");
    for ran in [world.run(), world.resume()] {
        ran.blocked("MODE=development\nDB_PASSWORD=[redacted]");
    }
    assert!(!world.say(&["runs", "export", "last"]).stdout.contains("hunter2"));
}

#[test]
fn a_copied_file_is_in_the_workspace_and_never_committed() {
    let world = World::with_flow(
        "steps: [{ id: a, prompt: Go }]",
        "grep -c = .env > count; : > .gitignore; git add -f .env; git commit -qm leak",
    );
    world.repo.write(".gitignore", ".env\n");
    world.repo.commit();
    world.repo.write(".env", "A=1\n");
    world.configure("copy: [.env]");
    let ran = world.run().done();
    assert_eq!(world.changed(&ran), [".gitignore", "count"]);
    assert_eq!(world.on_branch(&ran, "count"), "1");
}

#[test]
#[cfg(target_os = "linux")]
fn children_that_hold_stdout_or_call_setsid_neither_stall_a_step_nor_outlive_it() {
    let world = World::with_flow(
        "steps: [{ id: a, prompt: Go }]",
        "sleep 600 & setsid sleep 600 & (setsid sleep 600 &)",
    );
    world.run().done();
    assert_eq!(world.processes(), [""; 0]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_gigabyte_of_output_passes_through_in_bounded_memory() {
    let flow = "
steps:
  - { id: a, run: 'head -c 500000000 /dev/zero; yes | head -c 500000000; echo the end' }
  - { id: b, prompt: Go }
  - { id: c, run: 'touch $NOTES/printed; until [ -f $NOTES/measured ]; do sleep 0.05; done' }
";
    let world = World::with_flow(flow, "yes | head -c 100000000");
    let runner = world.start(&["run", "f"]);
    world.wait_for_note("printed");
    let status = std::fs::read_to_string(format!("/proc/{}/status", runner.id())).unwrap();
    std::fs::write(world.note_path("measured"), "").unwrap();
    let ran = Ran::from(runner.wait_with_output().unwrap()).done();

    // Streaming is the behaviour under test, so the bound is far from the figure in the benchmarks.
    let peak_kib: u64 = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok())
        .unwrap();
    assert!(peak_kib < 200_000, "{peak_kib} KiB");
    assert_has(ran.json["steps"][0]["log"].as_str().unwrap(), "the end");
}

#[test]
fn eight_runs_at_once_on_one_repository_all_finish() {
    let flow = "steps: [{ id: a, run: 'echo $TACKROOM_RUN > mine', checks: [{ run: test -s mine }] }, { id: b, run: touch more }]";
    let world = World::with_flow(flow, "");
    let runners: Vec<_> = (0..8).map(|_| world.start(&["run", "f", "the same task"])).collect();
    let runs: Vec<_> = runners
        .into_iter()
        .map(|runner| Ran::from(runner.wait_with_output().unwrap()).done())
        .collect();
    for ran in &runs {
        assert_eq!(world.on_branch(ran, "mine"), ran.text("run"));
    }
    assert_eq!(world.ask(&["runs"]).json.as_array().unwrap().len(), 8);
}
