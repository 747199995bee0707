//! claude's tools in the terms that all agents share, and back.

use std::path::Path;

use serde_json::Value;
use tackroom_core::{Action, Diagnostic, Spanned};

use crate::headless::{relative, string};

pub(super) const EDITING: [&str; 3] = ["Edit", "Write", "NotebookEdit"];

/// The tools that a name in `tools:` stands for.
pub(super) fn own_names(name: &Spanned<String>) -> Result<Vec<String>, Diagnostic> {
    let own: &[&str] = match name.as_str() {
        "read_file" => &["Read"],
        "search_files" => &["Grep", "Glob"],
        "edit_file" => &["Edit"],
        "write_file" => &["Write"],
        "run_command" => &["Bash"],
        "load_skill" => &["Skill"],
        "Agent" => &["Task"],
        own if own.starts_with(char::is_uppercase) && own.chars().all(char::is_alphanumeric) => {
            &[own]
        }
        other => {
            let error = name.span.error(format!("claude cannot be limited to `{other}`"));
            return Err(error.help(
                "name its built-in tools, such as `Read`, or use read_file, search_files, \
                 edit_file, write_file, run_command or load_skill",
            ));
        }
    };
    Ok(own.iter().map(ToString::to_string).collect())
}

pub(super) fn action(name: &str, input: &Value, workspace: &Path) -> Option<Action> {
    let path = |key: &str| Some(relative(workspace, input[key].as_str()?));
    Some(match name {
        "Read" => Action::ReadFile { path: path("file_path")? },
        "Grep" | "Glob" => Action::SearchFiles { pattern: string(&input["pattern"])? },
        "Edit" | "MultiEdit" => Action::EditFile { path: path("file_path")? },
        "NotebookEdit" => Action::EditFile { path: path("notebook_path")? },
        "Write" => Action::WriteFile { path: path("file_path")? },
        "Bash" | "Monitor" => Action::RunCommand { command: string(&input["command"])? },
        "Skill" => Action::LoadSkill { name: string(&input["skill"])? },
        _ => return None,
    })
}

/// Whether claude refused the call for its name or its arguments.
pub(super) fn was_malformed(result: &str) -> bool {
    let refusals = ["InputValidationError", "Error: No such tool available"];
    let error = result.strip_prefix("<tool_use_error>").unwrap_or_default();
    refusals.iter().any(|refusal| error.starts_with(refusal))
}
