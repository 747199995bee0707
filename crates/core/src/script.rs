//! Shell commands in users' files.

use crate::{Diagnostic, Spanned};

/// Checks a command. Nothing is ever pasted into one, so it must not look as if something were.
pub fn script(text: &Spanned<String>) -> Result<String, Diagnostic> {
    if text.contains("${{") {
        return Err((text
            .span
            .narrow("${{")
            .error("`${{ }}` cannot stand in a command: its value would run as shell"))
        .help("a step passes values under `with`, and its commands read them as \"$INPUT_NAME\""));
    }
    if text.trim().is_empty() {
        return Err(text.span.error("this command is empty"));
    }
    Ok(text.value.clone())
}
