//! A tape of real work replays in another clone, home and time zone, with no model and no key.

use serde_json::json;
use tackroom_testkit::{Provider, Received, Reply};

use super::{TAPE, in_turn, project};
use crate::world::assert_has;

const FILES: [(&str, &str); 11] = [
    (".gitignore", "__pycache__\n.pytest_cache\ntarget\nCargo.lock\n"),
    ("AGENTS.md", "# Rules\nRun the tests before you answer.\n"),
    ("cart.py", "def total(price, discount):\n    return price + discount\n"),
    (
        "test_cart.py",
        "import unittest, cart\nclass Cart(unittest.TestCase):\n    def test_total(self):\n        \
         print(object())\n        self.assertEqual(cart.total(10, 3), 7)\n",
    ),
    ("Cargo.toml", "[package]\nname = \"cart\"\nedition = \"2021\"\n[lib]\ndoctest = false\n"),
    (
        "src/lib.rs",
        "#[test]\nfn a() {}\n#[test]\nfn b() { assert_eq!(1, 2) }\n#[test]\nfn c() {}\n",
    ),
    ("go.mod", "module cart\n\ngo 1.21\n"),
    (
        "cart_test.go",
        "package cart\nimport \"testing\"\nfunc TestA(t *testing.T) {}\nfunc TestB(t *testing.T) { t.Fatal(\"no\") }\n",
    ),
    (
        "cart.test.js",
        "const { test } = require('node:test');\ntest('a', () => {});\ntest('b', () => { throw new Error('no') });\n",
    ),
    (
        ".tackroom/flows/fix.yaml",
        "steps:
  - { id: fix, prompt: '{{ ctx.work.body }}', checks: [{ run: python3 -m unittest }] }
  - { id: review, access: read, prompt: 'REVIEW {{ steps.fix.commits[0] }}' }
",
    ),
    (
        ".claude/skills/tidy/SKILL.md",
        "---\nname: tidy\ndescription: Tidies\n---\nSort the imports.\n",
    ),
];

/// The text between `before` and the next character that `ends` it, at the last place that has it.
fn after(request: &Received, before: &str, ends: &[char]) -> String {
    let text = request.text();
    text.rsplit(before).next().unwrap().split(ends).next().unwrap().to_owned()
}

/// Looks around, runs test runners, has a subagent help, answers too early, and then mends the code.
fn model(runners: &'static [&str]) -> impl Fn(&Received) -> Reply {
    let helper = in_turn([Reply::shell("grep -rn discount ."), Reply::text("It adds.")]);
    move |request| {
        let text = request.text();
        if text.contains("REVIEW ") {
            let show = Reply::shell(format!("git show {}", after(request, "REVIEW ", &['\n'])));
            return in_turn([show, Reply::text("Good.")])(request);
        } else if !text.contains("Mend the cart") {
            return helper(request);
        } else if text.contains("sed -i") {
            return Reply::text("Mended.");
        } else if text.contains("Check `run` failed") {
            let folder = after(request, "folder=", &['\n', '\\']);
            return Reply::shell(format!("sed -i s/+/-/ {folder}/cart.py && python3 -m unittest"));
        }
        let task = json!({ "description": "look", "prompt": "Find the sum", "subagent_type": "general-purpose" });
        let by_name =
            json!({ "task_name": "look", "message": "Find the sum", "fork_turns": "none" });
        match request.turns() {
            0 => Reply::shells(["ls -la . src", "grep -rn total .", "git log; echo folder=$PWD"]),
            1 => Reply::shells(runners.iter().copied()),
            2 if request.offers("Agent") => Reply::call("Agent", task),
            2 if request.offers("exec") => Reply::call("collaboration.spawn_agent", by_name),
            2 if request.offers("exec_command") => {
                Reply::call("multi_agent_v1.spawn_agent", json!({ "message": "Find the sum" }))
            }
            3 if request.offers("exec") => Reply::call("collaboration.wait_agent", json!({})),
            3 if request.offers("exec_command") => {
                let agent = after(request, "\"agent_id\":\"", &['"']);
                Reply::call("multi_agent_v1.wait_agent", json!({ "targets": [agent] }))
            }
            _ => Reply::text("It looks right.").reasoning("A private thought."),
        }
    }
}

/// `TACKROOM_REPLAYS` asks for more than one replay.
fn replays_elsewhere(agent: &str, runners: &'static [&str], has_subagents: bool) {
    let provider = Provider::answering(model(runners));
    let case = json!({ "id": "a", "flow": "fix", "prompt": "Mend the cart", "workspace": "HEAD" });
    let world = project(&provider, agent, &FILES, &[case]);
    let recorded = world.eval(&["--record"]).exits(0);
    let requests = provider.requests();
    drop(provider);
    assert_eq!(recorded.json["live_model_calls"], requests.len());
    let seen: String = requests.iter().map(Received::text).collect();
    assert_eq!(seen.contains("It adds."), has_subagents);
    assert_has(&seen, "AssertionError: 13 != 7");
    assert_has(&seen, "+    return price - discount");
    assert!(
        !seen.contains(": not found") && !seen.contains("command not found"),
        "a runner is missing"
    );

    let tape = world.repo.read(TAPE);
    assert_has(&tape, "⟦workspace⟧/cart.py");
    let folder = world.scratch.path().to_str().unwrap();
    for private in
        [Provider::KEY, "uthorization", "x-api-key", "You are", "A private thought", folder]
    {
        assert!(!tape.contains(private), "the tape holds {private}");
    }
    let other = world.elsewhere();
    for _ in 0..std::env::var("TACKROOM_REPLAYS").map_or(1, |count| count.parse().unwrap()) {
        let ran = other.eval(&["--replay"]);
        assert_eq!(ran.cases("verdict"), json!(["pass"]), "{}", ran.first_reason());
        assert_eq!(ran.exits(0).json["tapes"]["model_calls_saved"], requests.len());
    }
}

const RUNNERS: [&str; 5] = [
    "python3 -m unittest -v",
    "pytest",
    "cargo test --offline",
    "node --test",
    "go test -v -vet=off",
];

#[test]
#[ignore = "needs python3, pytest, node and go"]
fn the_built_in_agent() {
    replays_elsewhere("own", &RUNNERS, false);
}

#[test]
#[ignore = "needs claude, python3, pytest and node"]
fn claude() {
    replays_elsewhere("claude", &RUNNERS[..4], true);
}

#[test]
#[ignore = "needs codex, python3 and pytest"]
fn codex_with_plain_tools() {
    replays_elsewhere("plain", &RUNNERS[..3], true);
}

#[test]
#[ignore = "needs codex, python3 and pytest"]
fn codex_with_scripts() {
    replays_elsewhere("scripts", &RUNNERS[..3], true);
}
