//! What `init` says.

use tackroom_project::Scaffold;

use super::paint::{Paint, indented};
use super::table::table;

pub(crate) fn scaffold(scaffold: &Scaffold) -> String {
    let or = |found: Option<&String>, missing: &str| {
        found.map_or_else(|| missing.notable(), Paint::plain)
    };
    let agents = scaffold.agents.split_first().map(|(default, others)| match others {
        [] => default.clone(),
        others => format!("{default} (also found: {})", others.join(", ")),
    });
    let found = table([
        ["test".faint(), or(scaffold.test.as_ref(), "none found")],
        ["test files".faint(), scaffold.test_files.join(", ").plain()],
        ["setup".faint(), scaffold.setup.as_deref().unwrap_or("none").plain()],
        [
            "agent".faint(),
            or(
                agents.as_ref(),
                "none found: install claude or codex, or set a model key (docs/agents.md)",
            ),
        ],
        [
            "standards".faint(),
            or(
                scaffold.standards.as_ref(),
                "no standards file found: reviews are not held to rules (see flows/task.yaml)",
            ),
        ],
    ]);
    let files = |verb: &str, paths: &[std::path::PathBuf]| {
        paths.iter().map(|path| format!("{verb} {}\n", path.display().plain())).collect::<String>()
    };
    let next = if scaffold.lacks_tests() {
        format!(
            "{}: no test command was found, and without one no flow can pass. Set `test` in .tackroom/tackroom.yaml.",
            "error".bad()
        )
    } else {
        let commands = [
            ("tackroom run smoke", "prove the set-up; changes nothing"),
            ("tackroom run fix \"THE BUG\"", "turn a failing test green"),
            ("tackroom run task \"THE TASK\"", "implement, review and fix"),
            ("tackroom run feature \"THE FEATURE\"", "plan, approve, and build it part by part"),
            ("tackroom hook install", "put the checks into everyday claude and codex sessions"),
            if scaffold.agent_rules {
                ("tackroom run agent-task \"THE TASK\"", "hold a change to the rules for agents")
            } else {
                ("tackroom init --agent-rules", "if you build agents here: a skill and its review")
            },
        ];
        format!(
            "Next:\n{}",
            indented(&table(commands.map(|(command, what)| [command.strong(), what.faint()])), 2)
        )
    };
    format!(
        "{found}\n\n{}{}\n{next}",
        files("wrote", &scaffold.written),
        files("kept ", &scaffold.kept)
    )
}
