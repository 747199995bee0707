//! claude in a trial: the user's login, provider and model, and nothing else of theirs.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tackroom_host::{Command, Environment};

use crate::headless::{TrialHome, Turn, entries, only, parse_json, read_json, read_settings};

/// Of `settings.json`.
const SETTINGS: [&str; 15] = [
    "alwaysThinkingEnabled",
    "apiKeyHelper",
    "availableModels",
    "awsAuthRefresh",
    "awsCredentialExport",
    "customHeadersHelper",
    "effortLevel",
    "env",
    "fallbackModel",
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "gcpAuthRefresh",
    "model",
    "modelOverrides",
    "proxyAuthHelper",
];
/// Of `.claude.json`.
const ACCOUNT: [&str; 4] = ["customApiKeyResponses", "env", "oauthAccount", "primaryApiKey"];
/// Variables that would bring the user's own things back.
const PERSONAL: [&str; 2] = ["CLAUDE_CODE_PLUGIN_DIRS", "CLAUDE_CONFIG_DIR"];
/// What claude takes for rules in each folder above the workspace, such as the user's home.
const RULES: [&str; 5] =
    ["AGENTS.md", "CLAUDE.md", ".claude/AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/**"];
/// Where claude keeps its login, if that is not with its settings. Empty means the usual place.
const LOGIN_FOLDER: &str = "CLAUDE_SECURESTORAGE_CONFIG_DIR";

/// Where the user keeps claude's files.
pub(super) struct Personal {
    /// Holds `.claude.json`.
    base: PathBuf,
    /// Holds `settings.json`.
    pub(super) folder: PathBuf,
}

impl Personal {
    pub(super) fn find(environment: &Environment, dir: &Path) -> Self {
        let chosen = environment.get("CLAUDE_CONFIG_DIR");
        let base = dir.join(chosen.or(environment.get("HOME")).unwrap_or("/"));
        Self { folder: if chosen.is_some() { base.clone() } else { base.join(".claude") }, base }
    }

    /// The name of the stored login's subscription. Where that is in a keychain, the account has it.
    pub(super) fn plan(&self, environment: &Environment) -> Option<String> {
        let folder = environment.get(LOGIN_FOLDER).map_or(self.folder.as_path(), Path::new);
        let login = read_json(&folder.join(".credentials.json"))["claudeAiOauth"].take();
        let account = read_json(&self.base.join(".claude.json"))["oauthAccount"].take();
        let of_account =
            account["organizationType"].as_str().and_then(|it| it.strip_prefix("claude_"));
        let plan = login["subscriptionType"].as_str().or(of_account);
        plan.or(login.is_object().then_some("")).map(str::to_owned)
    }
}

/// Unless it `logs_in`, as in a replay, it is not given the login either.
pub(super) fn isolate(command: Command, turn: &Turn<'_>, logs_in: bool) -> io::Result<Command> {
    let shell = turn.request.shell;
    let environment = shell.host().environment();
    let Personal { base, folder } = Personal::find(environment, shell.dir());

    let user = read_settings(&folder.join("settings.json"), parse_json)?;
    let mut settings = keep(&SETTINGS, &user);
    // What the user has forbidden stays forbidden.
    settings["permissions"] = only(&["deny"], &user["permissions"]);
    settings["disableClaudeAiConnectors"] = true.into();
    let workspace = shell.dir().canonicalize()?;
    let above = Vec::from_iter(workspace.ancestors().skip(1));
    settings["claudeMdExcludes"] = above.iter().flat_map(|dir| rules_in(dir)).collect();
    let own = servers_in(&workspace);
    let others = above.iter().flat_map(|dir| servers_in(dir)).filter(|name| !own.contains(name));
    settings["disabledMcpjsonServers"] = json!(Vec::from_iter(others));

    let home = TrialHome::new(turn, "projects")?;
    home.write("settings.json", &settings.to_string())?;
    let account = if logs_in { read_json(&base.join(".claude.json")) } else { Value::Null };
    home.write(".claude.json", &keep(&ACCOUNT, &account).to_string())?;

    // The login is used where it is: a token that claude refreshed in a copy would be lost.
    let moved = environment.iter().find(|(name, _)| *name == LOGIN_FOLDER).map(|(_, it)| it);
    let login = moved.unwrap_or(environment.get("CLAUDE_CONFIG_DIR").unwrap_or_default().as_ref());
    let command = PERSONAL.into_iter().fold(command, Command::env_remove);
    Ok(command
        .env(LOGIN_FOLDER, if logs_in { login } else { home.path().as_os_str() })
        .env("CLAUDE_CONFIG_DIR", home.path()))
}

fn keep(keys: &[&str], settings: &Value) -> Value {
    let mut kept = only(keys, settings);
    if let Some(variables) = kept.get_mut("env").and_then(Value::as_object_mut) {
        variables.retain(|name, _| !PERSONAL.contains(&name.as_str()));
    }
    kept
}

/// As patterns, in which `?` stands for each character of the folder's name that could be syntax.
fn rules_in(dir: &Path) -> [String; RULES.len()] {
    let dir = dir.to_string_lossy().replace(|c| r"\*[]{}()!+@|".contains(c), "?");
    RULES.map(|rules| format!("{}/{rules}", dir.trim_end_matches('/')))
}

fn servers_in(dir: &Path) -> Vec<String> {
    entries(&read_json(&dir.join(".mcp.json"))["mcpServers"])
        .map(|(name, _)| name.clone())
        .collect()
}
