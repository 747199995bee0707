//! The settings that keep claude inside the sandbox. They outrank the user's and the project's.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tackroom_core::Activity;
use tackroom_host::{Command, Shell};
use tackroom_tape::Via;

use super::tools::EDITING;
use crate::headless::{Seal, Turn, entries, items, read_json};

/// Nobody is there to ask, and the sandbox limits neither reading nor the network.
const ALLOWED: [&str; 5] = ["Bash", "Monitor", "Read", "WebFetch", "WebSearch"];
/// Ways to act outside the workspace or after the attempt, and to read claude's own environment.
const DENIED: [&str; 10] = [
    "Agent(isolation:worktree)",
    "CronCreate",
    "EnterWorktree",
    "ExitWorktree",
    "ListAgents",
    "Read(//proc/**)",
    "RemoteTrigger",
    "ScheduleWakeup",
    "SendMessage",
    "Workflow",
];
const VARIABLES: [(&str, &str); 7] = [
    // Enough for a blip, or to refresh a login. Longer waits are the engine's.
    ("CLAUDE_CODE_MAX_RETRIES", "2"),
    // A request that is not streamed would look idle.
    ("CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK", "1"),
    ("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1"),
    ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
    // Only the engine commits.
    ("CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", "1"),
    // So that every command goes through the wrapper.
    ("CLAUDE_CODE_DISABLE_IN_PROCESS_SHELL_READS", "1"),
    // Without this, a subagent's last model call goes unreported.
    ("CLAUDE_CODE_FORWARD_SUBAGENT_TEXT", "1"),
];

pub(super) struct Settings {
    file: PathBuf,
    json: Value,
    read_only: bool,
    /// Present if the project's settings are not to be loaded, and says why.
    pub(super) notice: Option<Activity>,
}

impl Settings {
    pub(super) fn write(turn: &Turn<'_>, via: Option<&Via>) -> io::Result<Self> {
        let shell = turn.request.shell;
        let wrapper = turn.folder.join("shell");
        shell.write_wrapper(&wrapper)?;
        let seal = Seal::check(turn.request)?;
        let notice = seal.broken(&[".claude", ".mcp.json"]);

        let mut json = json!({ "env": {}, "hooks": {}, "permissions": {} });
        // Leaving out changed settings must not lift the limits that the original ones set.
        if let Some(project) = notice.as_ref().and(seal.original_claude_settings()) {
            for key in ["env", "hooks"].into_iter().filter(|key| project[key].is_object()) {
                json[key] = project[key].clone();
            }
            add(&mut json["permissions"]["deny"], items(&project["permissions"]["deny"]).to_vec());
        }

        let variables = &mut json["env"];
        VARIABLES.into_iter().for_each(|(name, value)| variables[name] = value.into());
        variables["CLAUDE_CODE_SHELL_PREFIX"] = wrapper.to_string_lossy().into();
        variables["CLAUDE_CODE_TMPDIR"] = shell.tmp().to_string_lossy().into();
        variables["CLAUDE_ENV_FILE"] = write_preamble(turn)?.to_string_lossy().into();
        // The wrapper runs bash, so claude must not write its commands for the user's zsh.
        if let Some(bash) = shell.host().environment().find("bash") {
            variables["CLAUDE_CODE_SHELL"] = bash.to_string_lossy().into();
        }

        if let Some(via) = via {
            super::detour::reroute(&mut json, via, shell.host().environment(), shell.dir())?;
        }

        let permissions = &mut json["permissions"];
        let mcp = read_json(&shell.dir().join(".mcp.json"));
        let servers = entries(&mcp["mcpServers"]).filter(|_| notice.is_none());
        add(&mut permissions["allow"], ALLOWED);
        add(&mut permissions["allow"], servers.map(|(name, _)| format!("mcp__{name}")));
        add(&mut permissions["deny"], DENIED);
        add(&mut permissions["deny"], EDITING.into_iter().filter(|_| shell.is_read_only()));
        add(&mut permissions["additionalDirectories"], [shell.tmp().to_string_lossy()]);
        if shell.is_sandboxed() {
            confine(&mut json, shell)?;
        } else {
            // claude asks only for a skill that brings hooks or permissions, which could escape.
            add(&mut json["permissions"]["allow"], ["Skill"]);
        }

        let file = turn.folder.join("settings.json");
        std::fs::write(&file, json.to_string())?;
        Ok(Self { file, json, read_only: shell.is_read_only(), notice })
    }

    pub(super) fn apply(&self, command: Command) -> Command {
        // Never `local`: git ignores that file, so no check would see that an agent wrote it.
        let sources = if self.notice.is_some() { "user" } else { "user,project" };
        let mode = if self.read_only { "dontAsk" } else { "acceptEdits" };
        // Some variables are read before any settings are.
        let variables = entries(&self.json["env"]);
        let variables = variables.filter_map(|(name, value)| Some((name, value.as_str()?)));
        (variables.filter(|(name, _)| name.starts_with("CLAUDE_")))
            .fold(command, |command, (name, value)| command.env(name, value))
            .args(["--permission-mode", mode, "--setting-sources", sources, "--settings"])
            .arg(&self.file)
    }

    pub(super) fn denies(&self, tool: &str) -> bool {
        items(&self.json["permissions"]["deny"]).contains(&tool.into())
    }
}

/// What claude runs before each command. It has just set PATH from the user's profile, which knows
/// nothing of the workspace.
fn write_preamble(turn: &Turn<'_>) -> io::Result<PathBuf> {
    let shell = turn.request.shell;
    let mut script = format!("export PATH={}\n", quoted(shell.search_path())?);
    if let Some(users) = shell.host().environment().get("CLAUDE_ENV_FILE") {
        script = format!(". {}\n{script}", quoted(users)?);
    }
    let file = turn.folder.join("preamble.sh");
    std::fs::write(&file, script)?;
    Ok(file)
}

fn confine(json: &mut Value, shell: &Shell) -> io::Result<()> {
    let hook = |matcher: &str, script: &str| {
        [json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": script }] })]
    };
    // claude's own sandbox cannot start inside ours.
    json["sandbox"] = json!({ "enabled": false });
    json["disableAllHooks"] = false.into();
    // claude would otherwise load settings as soon as a command has written them.
    add(&mut json["hooks"]["ConfigChange"], hook("", "exit 2"));
    add(
        &mut json["hooks"]["PreToolUse"],
        hook(&EDITING.join("|"), &edit_guard(&shell.writable())?),
    );
    Ok(())
}

/// A script that refuses an edit outside `roots`, which a user's own `allow: [Write]` would let
/// through. claude makes the path absolute first, and itself refuses a link that leads elsewhere.
fn edit_guard(roots: &[PathBuf]) -> io::Result<String> {
    let resolved = roots.iter().filter_map(|root| root.canonicalize().ok());
    let mut script = "command -p grep -qF".to_owned();
    for root in roots.iter().cloned().chain(resolved) {
        for key in ["file_path", "notebook_path"] {
            let start = start_of_field(key, &root);
            script += &format!(" -e {}", quoted(&start)?);
        }
    }
    Ok(script + " || { echo 'Only files in the workspace may be changed.' >&2; exit 2; }")
}

/// How a JSON field with a path inside `root` begins. No string can hold this: its quotes would be
/// escaped.
fn start_of_field(key: &str, root: &Path) -> String {
    let root = Value::from(root.to_string_lossy()).to_string();
    format!("\"{key}\":{}/", root.strip_suffix('"').unwrap_or(&root))
}

fn quoted(word: &str) -> io::Result<Cow<'_, str>> {
    shlex::try_quote(word).map_err(io::Error::other)
}

fn add(list: &mut Value, more: impl IntoIterator<Item = impl Into<Value>>) {
    *list = items(list).iter().cloned().chain(more.into_iter().map(Into::into)).collect();
}
