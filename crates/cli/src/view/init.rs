//! What `init` says.

use std::path::PathBuf;

use tackroom_project::{ChatStarter, Files, Scaffold, Workflow};

use super::paint::{Paint, indented};
use super::table::table;

const FIRST_CASE: &str = "\
- id: notes-the-change
  tags: [smoke]
  workspace: HEAD
  prompt: Add a --verbose option
  checks: [{ run: grep -q verbose CHANGELOG.md }]";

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
                "none found: install claude or codex, or set ANTHROPIC_API_KEY or OPENAI_API_KEY",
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
    let next = if scaffold.lacks_tests() {
        format!(
            "{}: no test command was found, and without one no flow can pass. Set `test` in .tackroom/tackroom.yaml.",
            "error".bad()
        )
    } else {
        let flows = match scaffold.has_flows {
            true => first_runs(scaffold),
            false => "The starter flows need a test command. For them, set `test` in .tackroom/tackroom.yaml and run `tackroom init` again.".to_owned(),
        };
        let parts = [flows].into_iter().chain(scaffold.ci.as_ref().map(workflow));
        Vec::from_iter(parts).join("\n\n")
    };
    format!("{found}\n\n{}\n{next}", files(&scaffold.files))
}

pub(crate) fn chat_agent(starter: &ChatStarter) -> String {
    let commands = [
        (
            "tackroom chat",
            "say \"I want to return order 1042\", \"It arrived broken\", \"Go ahead\"",
        ),
        ("tackroom eval", "play the scenarios; needs a git repository"),
        ("tackroom serve", "put it behind HTTP; needs a secret in $TACKROOM_TOKEN"),
    ];
    let model = match starter.is_scripted {
        true => {
            "The model is a script that knows only those sentences. To talk freely, set `model` in .tackroom/tackroom.yaml."
        }
        false => {
            "It talks through the `model` in .tackroom/tackroom.yaml, or else your default agent. `tackroom doctor` checks that."
        }
    };
    format!("{}\n{}\n\n{model}", files(&starter.files), next(commands))
}

fn files(files: &Files) -> String {
    let lines = |verb: &str, paths: &[PathBuf]| {
        paths.iter().map(|path| format!("{verb} {}\n", path.display().plain())).collect::<String>()
    };
    lines("added to", &files.extended)
        + &lines("wrote", &files.written)
        + &lines("kept ", &files.kept)
}

fn next<const N: usize>(commands: [(&str, &str); N]) -> String {
    let rows = commands.map(|(command, what)| [command.strong(), what.faint()]);
    format!("Next:\n{}", indented(&table(rows), 2))
}

fn first_runs(scaffold: &Scaffold) -> String {
    next([
        ("tackroom doctor", "check the agent, its login and the test command"),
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
    ])
}

fn workflow(workflow: &Workflow) -> String {
    let case = format!(
        "Give some cases `tags: [smoke]`: pull requests run only those, and there is none yet.\n\
         A case for a rule about the changelog, in .tackroom/evals/rules.yaml, would be:\n{}",
        indented(FIRST_CASE, 2)
    );
    let record = format!("Run {}, and commit the tapes.", "tackroom eval --record".strong());
    let secrets = workflow.secrets.iter().map(|name| format!("\n  the secret {}", name.plain()));
    let settings = format!(
        "On GitHub, under Settings > Secrets and variables > Actions, add\n  \
         the variable TACKROOM_GIT_URL, the git URL of tackroom's source{}",
        String::from_iter(secrets)
    );
    let steps = (!workflow.has_smoke_case).then_some(case).into_iter().chain([record, settings]);
    let rows = steps.zip(1..).map(|(step, number)| [format!("{number}."), step]);
    format!("Before the workflow's first run:\n{}", indented(&table(rows), 2))
}
