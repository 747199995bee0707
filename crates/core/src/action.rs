//! What a tool call does, in the terms that all agents share.

use serde::{Deserialize, Serialize};
use serde_json::Value;

const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// A tool call in common terms. Paths inside the workspace are relative to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum Action {
    ReadFile {
        path: String,
    },
    SearchFiles {
        pattern: String,
    },
    EditFile {
        path: String,
    },
    WriteFile {
        path: String,
    },
    ApplyPatch {
        paths: Vec<String>,
    },
    /// `command` is the script itself, without any shell that the agent wrapped around it.
    RunCommand {
        command: String,
    },
    RunTests,
    LoadSkill {
        name: String,
    },
}

impl Action {
    /// What a call does to a tool of any version of claude or codex. `relative` shortens a path.
    pub fn of(tool: &str, input: &Value, relative: impl Fn(&str) -> String) -> Option<Self> {
        let text = |field: &str| input[field].as_str().map(str::to_owned);
        let path =
            || Some(relative(input["file_path"].as_str().or(input["notebook_path"].as_str())?));
        let patching = |paths: Vec<&str>| Self::ApplyPatch {
            paths: paths.into_iter().map(&relative).collect(),
        };
        Some(match tool {
            "Read" | "NotebookRead" | "read_file" => Self::ReadFile { path: path()? },
            "Edit" | "MultiEdit" | "NotebookEdit" => Self::EditFile { path: path()? },
            "Write" => Self::WriteFile { path: path()? },
            "Grep" | "Glob" | "grep_files" => Self::SearchFiles { pattern: text("pattern")? },
            "Skill" => Self::LoadSkill { name: text("skill").or(text("command"))? },
            // The patch itself, or else the changes that it made: by path, or as a list.
            "apply_patch" => patching(match (input.as_str().or(input["input"].as_str()), input) {
                (Some(patch), _) => patched(patch).collect(),
                (None, Value::Array(all)) => {
                    all.iter().filter_map(|it| it["path"].as_str()).collect()
                }
                (None, changes) => changes.as_object()?.keys().map(String::as_str).collect(),
            }),
            "shell" | "container.exec" if input["command"][0] == "apply_patch" => {
                patching(patched(input["command"][1].as_str()?).collect())
            }
            "Bash" | "Monitor" | "exec_command" | "shell" | "shell_command" | "container.exec" => {
                Self::RunCommand { command: text("cmd").or_else(|| script(&input["command"]))? }
            }
            _ => return None,
        })
    }

    /// The common name, by which checks can match a tool of any agent.
    pub fn name(&self) -> &'static str {
        match self {
            Self::ReadFile { .. } => "read_file",
            Self::SearchFiles { .. } => "search_files",
            Self::EditFile { .. } => "edit_file",
            Self::WriteFile { .. } => "write_file",
            Self::ApplyPatch { .. } => "apply_patch",
            Self::RunCommand { .. } => "run_command",
            Self::RunTests => "run_tests",
            Self::LoadSkill { .. } => "load_skill",
        }
    }

    /// What it acts on.
    pub fn subject(&self) -> String {
        match self {
            Self::ReadFile { path: subject }
            | Self::SearchFiles { pattern: subject }
            | Self::EditFile { path: subject }
            | Self::WriteFile { path: subject }
            | Self::RunCommand { command: subject }
            | Self::LoadSkill { name: subject } => subject.clone(),
            Self::ApplyPatch { paths } => paths.join(", "),
            Self::RunTests => String::new(),
        }
    }

    pub(crate) fn texts(&mut self) -> &mut [String] {
        match self {
            Self::ReadFile { path: text }
            | Self::SearchFiles { pattern: text }
            | Self::EditFile { path: text }
            | Self::WriteFile { path: text }
            | Self::RunCommand { command: text }
            | Self::LoadSkill { name: text } => std::slice::from_mut(text),
            Self::ApplyPatch { paths } => paths,
            Self::RunTests => &mut [],
        }
    }
}

/// A command given as a line or as words, without the shell that was wrapped around it.
pub fn script(command: &Value) -> Option<String> {
    let Some(words) = command.as_array() else { return command.as_str().map(str::to_owned) };
    match words.iter().filter_map(Value::as_str).collect::<Vec<_>>()[..] {
        [shell, "-c" | "-lc", script] if shell.ends_with("sh") => Some(script.to_owned()),
        ref words => shlex::try_join(words.iter().copied()).ok(),
    }
}

/// The paths that a patch of codex's names. codex takes a header however it is indented.
pub fn patched(patch: &str) -> impl Iterator<Item = &str> {
    let header = |line| PATCH_HEADERS.iter().find_map(|start| str::strip_prefix(line, start));
    patch.lines().map(str::trim).filter_map(header).map(str::trim)
}
