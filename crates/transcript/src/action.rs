//! The tools of every version of both CLIs, in the terms that all agents share.

use std::path::Path;

use serde_json::Value;
use tackroom_core::Action;

/// `cwd` is the folder that paths are made relative to.
pub(crate) fn action(tool: &str, input: &Value, cwd: Option<&Path>) -> Option<Action> {
    let text = |field: &str| input[field].as_str().map(str::to_owned);
    let relative = |path: &str| {
        let inside = cwd.and_then(|cwd| Path::new(path).strip_prefix(cwd).ok());
        inside.map_or(path.to_owned(), |inside| inside.display().to_string())
    };
    let path =
        || ["file_path", "notebook_path"].iter().find_map(|it| input[it].as_str()).map(relative);
    let patching =
        |paths: Vec<&str>| Action::ApplyPatch { paths: paths.into_iter().map(relative).collect() };
    match tool {
        "Read" | "NotebookRead" | "read_file" => path().map(|path| Action::ReadFile { path }),
        "Edit" | "MultiEdit" | "NotebookEdit" => path().map(|path| Action::EditFile { path }),
        "Write" => path().map(|path| Action::WriteFile { path }),
        "Grep" | "Glob" | "grep_files" => {
            text("pattern").map(|pattern| Action::SearchFiles { pattern })
        }
        "Skill" => text("skill").or(text("command")).map(|name| Action::LoadSkill { name }),
        "apply_patch" => Some(patching(match input.as_str().or(input["input"].as_str()) {
            Some(patch) => patched(patch),
            None => input.as_object()?.keys().map(String::as_str).collect(),
        })),
        "shell" | "container.exec" if input["command"][0] == "apply_patch" => {
            input["command"][1].as_str().map(patched).map(patching)
        }
        "Bash" | "Monitor" | "exec_command" | "shell" | "shell_command" | "container.exec" => {
            let command = text("cmd").or_else(|| script(&input["command"]))?;
            Some(Action::RunCommand { command })
        }
        _ => None,
    }
}

/// A command given as a line or as words, without the shell that was wrapped around it.
pub(crate) fn script(command: &Value) -> Option<String> {
    let Some(words) = command.as_array() else { return command.as_str().map(str::to_owned) };
    match words.iter().filter_map(Value::as_str).collect::<Vec<_>>()[..] {
        [shell, "-c" | "-lc", script] if shell.ends_with("sh") => Some(script.to_owned()),
        ref words => shlex::try_join(words.iter().copied()).ok(),
    }
}

fn patched(patch: &str) -> Vec<&str> {
    let headings = patch.lines().filter_map(|line| line.strip_prefix("*** ")?.split_once(": "));
    let is_path = |label| matches!(label, "Add File" | "Update File" | "Delete File" | "Move to");
    headings.filter(|(label, _)| is_path(*label)).map(|(_, path)| path.trim()).collect()
}
