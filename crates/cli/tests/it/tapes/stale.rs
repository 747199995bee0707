//! Whatever the model would see otherwise makes a tape stale, and the report says what that is.

use serde_json::json;
use tackroom_testkit::{Provider, Received, Reply};

use super::{TAPE, in_turn, project};
use crate::world::{World, assert_has};

const SKILL: &str = "---\nname: tidy\ndescription: Tidies the code\n---\nSort the imports first.\n";
const HOOKS: &str = r#"{"hooks": {
  "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "sh .agents/guard.sh"}]}],
  "Stop": [{"hooks": [{"type": "command", "command": "sh .agents/stop.sh"}]}]
}}"#;
const SETTINGS: &str = ".tackroom/tackroom.yaml";

fn recorded(agent: &str) -> World {
    let skill = if agent == "claude" {
        ".claude/skills/tidy/SKILL.md"
    } else {
        ".agents/skills/tidy/SKILL.md"
    };
    let model = move |request: &Received| {
        let load = match () {
            () if request.offers("Skill") => Reply::call("Skill", json!({ "skill": "tidy" })),
            () if request.offers("load_skill") => {
                Reply::call("load_skill", json!({ "name": "tidy" }))
            }
            () => Reply::shell(format!("cat {skill}")),
        };
        in_turn([
            load,
            Reply::shell("cat prices.csv"),
            Reply::shell("echo hello"),
            Reply::text("Done."),
        ])(request)
    };
    let files = [
        ("AGENTS.md", "# Rules\nUse a timeout of 5s.\nKeep functions short.\n"),
        (skill, SKILL),
        ("prices.csv", "tea,2027-01-01T10:00:00Z\ncake,2027-01-02T10:00:00Z\n"),
        ("unread.txt", "Nobody opens this.\n"),
        (".claude/settings.json", HOOKS),
        (".codex/hooks.json", HOOKS),
        (".agents/guard.sh", "if grep -q goodbye; then echo Not that word. >&2; exit 2; fi\n"),
        (
            ".agents/stop.sh",
            "grep -q '\"stop_hook_active\":true' || { echo Look again. >&2; exit 2; }\n",
        ),
    ];
    let case =
        json!({ "id": "a", "prompt": "Tidy up", "workspace": "HEAD", "must_include": ["Done"] });
    let provider = Provider::answering(model);
    let world = project(&provider, agent, &files, &[case]);
    world.eval(&["--record"]).exits(0);
    world.repo.commit();
    world
}

/// Makes one edit, replays, and takes the edit back.
#[track_caller]
fn is_stale(world: &World, (path, old, new): (&str, &str, &str), causes: &[&str]) {
    world.edit(path, old, new);
    world.repo.git(&["commit", "--quiet", "--all", "--message", "Edit"]);
    let ran = world.eval(&["--replay"]).exits(3);
    assert_eq!((ran.text("verdict"), ran.cases("verdict")), ("stale", json!(["stale"])));
    causes.iter().for_each(|cause| assert_has(ran.first_reason(), cause));
    world.repo.git(&["reset", "--quiet", "--hard", "HEAD^"]);
}

fn what_reaches_any_model_is_named(world: &World, skill: &str, model: [&str; 2]) {
    let timeout =
        "line 2 of AGENTS.md now reads `Use a timeout of 9s.` (it was `Use a timeout of 5s.`)";
    is_stale(world, ("AGENTS.md", "5s", "9s"), &[timeout, "its instructions"]);
    is_stale(
        world,
        ("AGENTS.md", "Keep functions short.\n", ""),
        &["AGENTS.md has lost the line `Keep functions short.`"],
    );
    is_stale(
        world,
        (skill, "first", "last"),
        &[&format!("line 5 of {skill} now reads `Sort the imports last.`")],
    );
    is_stale(
        world,
        (skill, "Tidies the code", "Tidies the tests"),
        &[&format!("line 3 of {skill}")],
    );
    // A mask hides times in what tools print, but not in what they quote.
    is_stale(
        world,
        ("prices.csv", "02T10", "02T11"),
        &["line 2 of prices.csv", "`cat prices.csv`"],
    );
    is_stale(
        world,
        (SETTINGS, model[0], model[1]),
        &[&format!("the model was `{}`, and is `{}`", model[0], model[1])],
    );

    world.edit("unread.txt", "Nobody", "No one");
    world.repo.commit();
    world.eval(&["--replay"]).exits(0);
}

fn hooks_run_again(world: &World) {
    let denied =
        ["`echo hello` was ", "and is `denied by a hook`", "Not that word", ".agents/guard.sh"];
    is_stale(world, (".agents/guard.sh", "goodbye", "hello"), &denied);
    is_stale(
        world,
        (".agents/stop.sh", "exit 2", "exit 0"),
        &["ends after 4 of the tape's 5 replies", "stop.sh"],
    );
    is_stale(world, (".agents/stop.sh", "Look again", "Look twice"), &["Look twice", "stop.sh"]);
}

#[test]
fn with_the_built_in_agent() {
    let world = recorded("own");
    what_reaches_any_model_is_named(
        &world,
        ".agents/skills/tidy/SKILL.md",
        ["claude-opus-5-5", "claude-haiku-4-5"],
    );
    let described = "builtin, tool_descriptions: { run_command: Runs a line of shell. },";
    is_stale(
        &world,
        (SETTINGS, "builtin,", described),
        &["Runs a line of shell.", "the tool `run_command`"],
    );
    let prompt = (".tackroom/evals/suite.jsonl", "Tidy up", "Tidy down");
    is_stale(&world, prompt, &["what the model is told now has `Tidy down`"]);
}

#[test]
#[ignore = "needs claude"]
fn with_claude() {
    let world = recorded("claude");
    what_reaches_any_model_is_named(
        &world,
        ".claude/skills/tidy/SKILL.md",
        ["claude-opus-5-5", "claude-haiku-4-5"],
    );
    hooks_run_again(&world);
}

#[test]
#[ignore = "needs codex"]
fn with_codex() {
    let world = recorded("plain");
    what_reaches_any_model_is_named(&world, ".agents/skills/tidy/SKILL.md", ["gpt-5.5", "gpt-5.4"]);
    hooks_run_again(&world);
}

#[test]
fn a_changed_check_is_judged_afresh_from_the_same_tape() {
    let world = recorded("own");
    let with = |keys: &str| {
        world.repo.git(&["checkout", "--quiet", "."]);
        world.edit(".tackroom/evals/suite.jsonl", r#""must_include":["Done"]"#, keys);
        world.eval(&["--replay"])
    };
    with(r#""checks":[{"run":"test -f prices.csv"}]"#).exits(0);
    assert_has(with(r#""must_include":["Finished"]"#).exits(1).first_reason(), "includes");
    assert_has(with(r#""max_turns":2"#).exits(1).first_reason(), "max_turns");
    assert_has(
        with(r#""checks":[{"judge":"It is tidy"}]"#).exits(3).first_reason(),
        "a judge is asked",
    );

    // The model's time counts, though a replay does not take it.
    with(r#""max_seconds":100"#).exits(0);
    world.repo.write(TAPE, &world.untimed_tape());
    world.edit(TAPE, r#""call":2,"#, r#""call":2,"seconds":120,"#);
    assert_has(world.eval(&["--replay"]).exits(1).first_reason(), "max_seconds");
}

#[test]
fn a_new_version_of_the_agent_is_named_as_the_cause() {
    let world = recorded("own");
    let version = env!("CARGO_PKG_VERSION");
    world.edit(TAPE, &format!(r#""builtin":"{version}""#), r#""builtin":"0.0.1""#);
    world.eval(&["--replay"]).exits(0);
    world.edit(TAPE, r#""name":"system","digest":""#, r#""name":"system","digest":"x"#);
    let cause = format!("builtin was version 0.0.1, and is {version}");
    assert_eq!(world.eval(&["--replay"]).exits(3).first_reason(), cause);
}

#[test]
fn noise_is_an_error_until_a_mask_covers_it() {
    let noisy = Reply::shell("echo start; echo seed=$(od -An -N8 -tx8 /dev/urandom)");
    let provider = Provider::answering(in_turn([noisy, Reply::text("Done.")]));
    let world = project(&provider, "own", &[], &[json!({ "id": "a", "prompt": "Roll" })]);
    world.eval(&["--record"]).exits(0);
    let ran = world.eval(&["--changed"]).exits(3);
    assert_eq!((ran.cases("verdict"), &ran.json["agent_runs"]), (json!(["error"]), &json!(0)));
    assert_has(ran.first_reason(), "now has `seed= ");
    assert_has(ran.first_reason(), "`masks`");

    world.settings("own", "masks: ['(']");
    assert_has(&world.eval(&["--record"]).exits(2).stderr, "not a regular expression");
    world.settings("own", r"masks: ['seed= \w+']");
    world.eval(&["--record"]).exits(0);
    world.eval(&["--replay"]).exits(0);
}

#[test]
fn no_mask_and_no_sorting_hides_an_edit() {
    let skill = "---\nname: find-bugs\ndescription: Finds\n---\nUse:\n- uv\nNever:\n- pip\n";
    let files = [
        (".agents/skills/find-bugs/SKILL.md", skill),
        ("invoice.txt", "total 5\n"),
        ("rank.sh", "echo ann; echo bob\n"),
        ("events.csv", "a,2031-01-01T00:00:00Z\n"),
    ];
    let commands =
        ["cat invoice.txt", "sh rank.sh | grep -v x", "ls; sh rank.sh", "cut -d, -f2 events.csv"];
    let load = Reply::call("load_skill", json!({ "name": "find-bugs" }));
    let provider =
        Provider::answering(in_turn([load, Reply::shells(commands), Reply::text("Done.")]));
    let prompt = "Today's date is 2024-02-28.\nRan 3 tests in 0.1s\nKeep:\na.py\nDelete:\nb.py";
    let world = project(
        &provider,
        "own",
        &files,
        &[json!({ "id": "a", "prompt": prompt, "workspace": "HEAD" })],
    );
    world.eval(&["--record"]).exits(0);
    world.repo.commit();
    let suite = ".tackroom/evals/suite.jsonl";
    for (edit, cause) in [
        ((files[0].0, "uv\nNever:\n- pip", "pip\nNever:\n- uv"), "SKILL.md"),
        (("invoice.txt", "5", "9"), "invoice.txt"),
        (("rank.sh", "ann; echo bob", "bob; echo ann"), "rank.sh"),
        (("events.csv", "2031", "1999"), "events.csv"),
        ((suite, "2024-02-28", "2031-12-31"), "its prompt has changed"),
        ((suite, r"a.py\nDelete:\nb.py", r"b.py\nDelete:\na.py"), "b.py"),
    ] {
        is_stale(&world, edit, &[cause]);
    }
}
