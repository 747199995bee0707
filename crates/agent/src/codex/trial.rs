//! codex in a trial: the user's login, provider and model, and nothing else of theirs.

use std::io;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use serde_json::{Value, json};

use crate::headless::{TrialHome, Turn, only, read_settings};

const CONFIG: &str = "config.toml";
/// Of `config.toml`, and of the profiles beside it.
const SETTINGS: [&str; 19] = [
    "analytics",
    "chatgpt_base_url",
    "check_for_update_on_startup",
    "cli_auth_credentials_store",
    "forced_chatgpt_workspace_id",
    "forced_login_method",
    "model",
    "model_auto_compact_token_limit",
    "model_catalog_json",
    "model_context_window",
    "model_provider",
    "model_providers",
    "model_reasoning_effort",
    "model_reasoning_summary",
    "model_verbosity",
    "openai_base_url",
    "oss_provider",
    "service_tier",
    // What the user hides from commands stays hidden.
    "shell_environment_policy",
];
/// Linked, not copied: a token that codex refreshed in a copy would be lost.
const LOGIN: [&str; 2] = ["auth.json", ".env"];

/// A `CODEX_HOME` for one start, made from the user's. A replay does not log in.
pub(super) fn home(turn: &Turn<'_>, users: &Path, logs_in: bool) -> io::Result<PathBuf> {
    let shell = turn.request.shell;
    let home = TrialHome::new(turn, "sessions")?;
    for name in LOGIN.into_iter().filter(|name| logs_in && users.join(name).exists()) {
        home.link(name, &users.join(name))?;
    }
    let write = |name: &str, settings: &Value| {
        home.write(name, &toml::to_string(settings).map_err(io::Error::other)?)
    };

    let mut config = keep(users, CONFIG)?;
    // These come with the user's account, wherever its home is.
    config["features"] = json!({ "apps": false, "plugins": false });
    let skills = shell.host().environment().get("HOME").into_iter().flat_map(personal_skills);
    config["skills"]["config"] =
        skills.map(|path| json!({ "path": path.to_string_lossy(), "enabled": false })).collect();
    write(CONFIG, &config)?;

    let names = std::fs::read_dir(users).into_iter().flatten().flatten();
    let names = names.filter_map(|entry| entry.file_name().into_string().ok());
    for profile in names.filter(|name| name.ends_with(".config.toml")) {
        // codex reports a profile that is missing, if it is asked for.
        keep(users, &profile).map_or(Ok(()), |settings| write(&profile, &settings))?;
    }
    Ok(home.path().to_owned())
}

/// codex files a login in the keyring under the path of its home, so no other home finds it.
pub(super) fn check_login(home: &Path, config: &Value) -> io::Result<()> {
    match config["cli_auth_credentials_store"].as_str() {
        Some("keyring") => {}
        Some("auto") if !home.join("auth.json").exists() => {}
        _ => return Ok(()),
    }
    Err(io::Error::other(
        "a trial cannot use a login that is in the keyring; set CODEX_API_KEY, or set \
         `cli_auth_credentials_store = \"file\"` in codex's config.toml and run `codex login`",
    ))
}

fn keep(users: &Path, name: &str) -> io::Result<Value> {
    // The whole error would quote a line, which may hold a key.
    let parse = |text: &str| toml::from_str(text).map_err(|error| error.message().to_owned());
    let mut kept = only(&SETTINGS, &read_settings(&users.join(name), parse)?);
    if let Some(Value::String(path)) = kept.get_mut("model_catalog_json")
        && !path.starts_with('~')
    {
        *path = users.join(&*path).to_string_lossy().into_owned();
    }
    Ok(kept)
}

/// codex reads these whatever its own home is.
fn personal_skills(home: &str) -> impl Iterator<Item = PathBuf> {
    let mut walk = WalkBuilder::new(Path::new(home).join(".agents/skills"));
    let files = walk.standard_filters(false).follow_links(true).build().flatten();
    files.filter(|file| file.file_name() == "SKILL.md").map(ignore::DirEntry::into_path)
}
