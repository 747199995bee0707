//! What claude calls its tools, and how it refuses a call.

use tackroom_core::{Diagnostic, Spanned};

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

/// Whether claude refused the call for its name or its arguments.
pub(super) fn was_malformed(result: &str) -> bool {
    let refusals = ["InputValidationError", "Error: No such tool available"];
    let error = result.strip_prefix("<tool_use_error>").unwrap_or_default();
    refusals.iter().any(|refusal| error.starts_with(refusal))
}
