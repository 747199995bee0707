//! The files that `init` writes.

use std::path::Path;

use serde_json::json;
use tackroom_core::Source;

use super::schemas::with_reference;
use super::{Toolchain, skill};
use crate::config;

macro_rules! shipped {
    ($($path:literal),*) => {
        [$((concat!(".tackroom/", $path), include_str!(concat!("../../starter/", $path)))),*]
    };
}

pub(super) use shipped;

const SHIPPED: [(&str, &str); 11] = shipped![
    "flows/fix.yaml",
    "flows/task.yaml",
    "flows/feature.yaml",
    "flows/smoke.yaml",
    "steps/plan/step.yaml",
    "steps/plan/prompt.md",
    "steps/plan/output.schema.json",
    "steps/review/step.yaml",
    "steps/review/prompt.md",
    "steps/review/output.schema.json",
    "steps/review/rules.sh"
];

/// What the shipped files leave to be filled in.
const IF_KNOWN: &str = "@IF_KNOWN@";
const STANDARDS: &str = "@STANDARDS@";

/// Whether the file at `path` under `root` is a starter as `init` writes it.
pub(crate) fn is_as_shipped(root: &Path, path: &Path) -> bool {
    let shipped =
        SHIPPED.into_iter().chain(skill::shipped()).find(|(name, _)| path == Path::new(name));
    let Some(((name, template), Ok(file))) = shipped.map(|it| (it, Source::read(root, path)))
    else {
        return false;
    };
    let template = with_reference(name, template.to_owned());
    let fixed = template.split(IF_KNOWN).flat_map(|part| part.split(STANDARDS));
    match Vec::from_iter(fixed).as_slice() {
        [first, between @ .., last] => {
            let inner = file.text().strip_prefix(first).and_then(|it| it.strip_suffix(last));
            let after = |rest, part: &&str| Some(str::split_once(rest, *part)?.1);
            inner.and_then(|inner| between.iter().try_fold(inner, after)).is_some()
        }
        _ => file.text() == template,
    }
}

#[derive(Debug)]
pub(crate) struct Starter {
    /// The default agent, as YAML.
    pub(crate) agent: String,
    pub(crate) toolchain: Toolchain,
    pub(crate) standards: Option<String>,
}

impl Starter {
    /// Each file's path from the root of the repository, and its text.
    pub(crate) fn files(&self) -> Vec<(&'static str, String)> {
        let if_known = if self.toolchain.runs_known_tests { "" } else { "# " };
        let fill = |text: &str| {
            text.replace(IF_KNOWN, if_known).replace(STANDARDS, &self.standards_lines())
        };
        let shipped = SHIPPED.map(|(path, text)| (path, fill(text)));
        let files = [(config::FILE, self.settings())].into_iter().chain(shipped);
        files.map(|(path, text)| (path, with_reference(path, text))).collect()
    }

    fn settings(&self) -> String {
        let Toolchain { test, setup, test_files, protect, .. } = &self.toolchain;
        let command = |key: &str, command: &Option<String>, example: &str| match command {
            Some(command) => format!("{key}: {}", json!(command)),
            None => format!("# {key}: {example}"),
        };
        let protect = protect.iter().cloned().chain(self.standards.as_deref().map(globset::escape));
        [
            "# The agent for steps that name none.".to_owned(),
            format!("agent: {}\n", self.agent),
            "# What runs once in each new workspace, what tests it, and where the tests are."
                .to_owned(),
            command("setup", setup, "make deps"),
            command("test", test, "make test"),
            format!(
                "test_files: [{}]\n",
                test_files
                    .iter()
                    .map(|glob| json!(glob).to_string())
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
            "# No step may change these, nor rules files such as AGENTS.md, nor this folder."
                .to_owned(),
            format!(
                "protect:{}\n",
                protect.map(|glob| format!("\n  - {}", json!(glob))).collect::<String>()
            ),
            "# Ignored files that a workspace needs. They are never committed.".to_owned(),
            "# copy: [.env]\n".to_owned(),
            "# limits: { cost_usd: 20, seconds: 7200, idle_seconds: 900 }\n".to_owned(),
            "# Where `watch` finds issues, what becomes of finished work, and who is told."
                .to_owned(),
            "# tracker: github            # or { folder: issues }".to_owned(),
            "# deliver: pull_request      # or merge; by default the work stays on its branch"
                .to_owned(),
            "# notify: notify-send tackroom \"$TACKROOM_MESSAGE\"\n".to_owned(),
            "# What `tackroom hook install` adds to everyday claude and codex sessions.".to_owned(),
            "# hooks: { primer: Verify before you claim., stop: [{ tests: true }] }\n".to_owned(),
        ]
        .join("\n")
    }

    /// The lines of `task` that hold its review to the standards.
    fn standards_lines(&self) -> String {
        let file = self.standards.as_deref().unwrap_or("STANDARDS.md");
        let lines = [
            format!("with: {{ standards: {} }}", json!(file)),
            "checks:".to_owned(),
            format!("  - read_fully: [{}]", json!(globset::escape(file))),
            "  - covers: { list: output.standards, items: prepared.rules }".to_owned(),
        ];
        match self.standards {
            Some(_) => format!("    {}", lines.join("\n    ")),
            None => format!(
                "    # Once the project has written standards, hold the review to them:\n    # {}",
                lines.join("\n    # ")
            ),
        }
    }
}
