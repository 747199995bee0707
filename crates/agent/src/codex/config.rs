//! What we lay over the user's codex configuration: the sandbox, and no waiting or asking.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tackroom_core::Activity;
use tackroom_host::{Environment, Shell};
use tackroom_tape::Via;

use super::provider::{self, OURS, Provider};
use super::trial;
use crate::headless::{Seal, Turn, entries};

const TRUST: &str = "--dangerously-bypass-hook-trust";
/// The features that give the model tools. Without `code_mode_host`, `exec` refuses to run.
const TOOL_FEATURES: [&str; 13] = [
    "apps",
    "browser_use",
    "code_mode_host",
    "computer_use",
    "goals",
    "image_generation",
    "multi_agent",
    "multi_agent_v2",
    "plugins",
    "shell_tool",
    "sleep_tool",
    "tool_suggest",
    "view_image",
];
/// Linux refuses an argument of 128 KiB.
const MAX_ARGUMENT_BYTES: usize = 120_000;
const MAX_SKILL_NAME: usize = 128;

pub(super) struct Config {
    pub(super) home: PathBuf,
    pub(super) uses_login: bool,
    /// Present if the project's configuration is not to be loaded, and says why.
    pub(super) notice: Option<Activity>,
    flags: Vec<&'static str>,
    overrides: Value,
}

impl Config {
    /// `args` are the agent's own, by which the user may have given their trust.
    pub(super) fn new(
        turn: &Turn<'_>,
        has_tools: bool,
        args: &[String],
        via: Option<&Via>,
    ) -> io::Result<Self> {
        let shell = turn.request.shell;
        let environment = shell.host().environment();
        let (home, logs_in) = (users_home(environment, shell.dir()), via.is_none_or(Via::is_live));
        let home = if turn.request.isolated { trial::home(turn, &home, logs_in)? } else { home };
        let user = read(&home);

        let notice = Seal::check(turn.request)?.broken(&[".codex"]);
        // A login shell would export the keys again, and put its own PATH first.
        let overrides = json!({
            "approval_policy": "never",
            "allow_login_shell": false,
            "features": { "shell_snapshot": false },
        });
        let mut config = Self { home, uses_login: false, notice, flags: Vec::new(), overrides };
        if config.notice.is_some() {
            config.set_trust(shell.dir(), "untrusted")?;
        }
        via.map_or(Ok(()), |_| provider::check_arguments(args)).map_err(io::Error::other)?;
        config.choose_provider(&user, environment, via).map_err(io::Error::other)?;
        config.set_variables(&user, shell);
        if via.is_some() {
            config.merge_streams(turn)?;
        }
        config.quiet_mentions(turn.prompt);
        if has_tools {
            config.confine(shell);
        } else {
            config.remove_tools(&user);
        }
        if turn.request.isolated {
            if config.uses_login {
                trial::check_login(&config.home, &user)?;
            }
            config.admit_project(shell.dir(), has_tools, args.iter().any(|arg| arg == TRUST))?;
        }
        Ok(config)
    }

    pub(super) fn arguments(&self) -> io::Result<Vec<String>> {
        let mut arguments: Vec<_> = self.flags.iter().map(ToString::to_string).collect();
        for (key, value) in entries(&self.overrides) {
            let setting =
                format!("{key}={}", toml::Value::try_from(value).map_err(io::Error::other)?);
            if setting.len() > MAX_ARGUMENT_BYTES {
                return Err(io::Error::other(
                    "the prompt has too many different `$names` to keep codex from reading them \
                     as skills; put that part in a file, or use another agent",
                ));
            }
            arguments.extend(["-c".to_owned(), setting]);
        }
        Ok(arguments)
    }

    fn choose_provider(
        &mut self,
        user: &Value,
        environment: &Environment,
        via: Option<&Via>,
    ) -> Result<(), String> {
        let mut chosen = Provider::of_environment(user, environment);
        self.uses_login = chosen.is_none()
            && provider::is_default(user)
            && environment.get("CODEX_API_KEY").is_none()
            && via.is_none_or(Via::is_live);
        if let Some(via) = via {
            // It comes with a ChatGPT login, and calls a service that no tape holds.
            self.overrides["features"]["image_generation"] = false.into();
            chosen =
                Some(Provider::through(via, || Provider::chosen(user, &self.home, environment))?);
        }
        let mut providers: Vec<_> = entries(&user["model_providers"])
            .filter(|(_, provider)| provider["base_url"].is_string())
            .map(|(name, _)| name.clone())
            .collect();
        if let Some(Provider { name, settings }) = chosen {
            self.overrides["model_provider"] = name.as_str().into();
            self.overrides["model_providers"][&name] = settings;
            providers.push(name);
        }
        for name in providers {
            for retries in ["request_max_retries", "stream_max_retries"] {
                self.overrides["model_providers"][&name][retries] = 0.into();
            }
        }
        Ok(())
    }

    /// Keys are emptied, not excluded, since a list of ours would replace the user's own.
    fn set_variables(&mut self, user: &Value, shell: &Shell) {
        let mut keys = shell.withheld();
        for (_, provider) in entries(&user["model_providers"]) {
            let headers = entries(&provider["env_http_headers"]).map(|(_, variable)| variable);
            let named = headers.chain([&provider["env_key"]]).filter_map(Value::as_str);
            keys.extend(named.map(str::to_owned));
        }
        let mut set = json!({});
        for key in keys.iter().filter(|key| shell.host().environment().get(key).is_some()) {
            set[key] = "".into();
        }
        // codex itself is started without the workspace's folders on its PATH.
        let mut path = std::env::split_paths(shell.search_path());
        if path.any(|dir| dir.is_relative() || dir.starts_with(shell.dir())) {
            set["PATH"] = shell.search_path().into();
        }
        self.overrides["shell_environment_policy"]["set"] = set;
    }

    /// codex reads a command's two streams from two pipes, so their order is left to chance.
    fn merge_streams(&mut self, turn: &Turn<'_>) -> io::Result<()> {
        let users = turn.request.shell.environment().get("BASH_ENV");
        let users = users.map(shlex::try_quote).transpose().map_err(io::Error::other)?;
        let then = users.map_or("unset BASH_ENV".to_owned(), |it| format!("BASH_ENV={it}; . {it}"));
        let file = turn.folder.join("preamble.sh");
        std::fs::write(&file, format!("exec 2>&1\n{then}\n"))?;
        self.overrides["shell_environment_policy"]["set"]["BASH_ENV"] =
            file.to_string_lossy().into();
        Ok(())
    }

    /// codex pastes in the skill that `$name` or `[$name](path)` mentions, unless it is disabled.
    fn quiet_mentions(&mut self, prompt: &str) {
        let mut mentions = BTreeSet::new();
        for after in prompt.split('$').skip(1) {
            let in_name = |c: char| c.is_ascii_alphanumeric() || "-_:".contains(c);
            let (name, rest) = after.split_at(after.find(|c| !in_name(c)).unwrap_or(after.len()));
            if (1..=MAX_SKILL_NAME).contains(&name.len()) {
                mentions.insert(("name", name));
            }
            let link = rest.strip_prefix(']').and_then(|it| it.trim_start().strip_prefix('('));
            if let Some((path, _)) = link.and_then(|link| link.split_once(')')) {
                mentions.insert(("path", path.trim().trim_start_matches("skill://")));
            }
        }
        let disabled = mentions.iter().map(|(by, what)| json!({ *by: what, "enabled": false }));
        if !mentions.is_empty() {
            self.overrides["skills"]["config"] = disabled.collect();
        }
    }

    fn confine(&mut self, shell: &Shell) {
        if !shell.is_sandboxed() {
            return self.flags.extend(["--sandbox", "danger-full-access"]);
        }
        // Unlike `workspace-write`, a profile can open the temp folder and not the workspace.
        let mut filesystem = json!({ ":root": "read" });
        // Given a single file, such as cargo's lock, codex's sandbox fails to start any command.
        for path in shell.writable().into_iter().filter(|path| path.is_dir()) {
            filesystem[&*path.to_string_lossy()] = "write".into();
        }
        let profile = json!({ "filesystem": filesystem, "network": { "enabled": true } });
        self.overrides["permissions"][OURS] = profile;
        self.overrides["default_permissions"] = OURS.into();
        // A command that a rule allows would run outside the sandbox.
        self.flags.push("--ignore-rules");
    }

    fn remove_tools(&mut self, user: &Value) {
        // `apply_patch` cannot be taken away, only refused.
        self.flags.extend(["--sandbox", "read-only"]);
        self.overrides["web_search"] = "disabled".into();
        self.overrides["agents"]["enabled"] = false.into();
        for feature in TOOL_FEATURES {
            self.overrides["features"][feature] = false.into();
        }
        self.remove_servers(user);
    }

    fn remove_servers(&mut self, config: &Value) {
        for (server, _) in entries(&config["mcp_servers"]) {
            self.overrides["mcp_servers"][server]["enabled"] = false.into();
        }
    }

    /// The project's hooks and servers run outside the sandbox, so only the user can allow them.
    /// A trial without them would not test the harness that it claims to.
    fn admit_project(&mut self, dir: &Path, has_tools: bool, is_trusted: bool) -> io::Result<()> {
        let folder = dir.join(".codex");
        let has_settings =
            ["config.toml", "hooks.json"].iter().any(|file| folder.join(file).exists());
        if self.notice.is_some() {
            return Ok(());
        }
        if has_settings && has_tools && !is_trusted {
            return Err(io::Error::other(format!(
                "a trial needs your trust to load .codex/, whose hooks and MCP servers run outside \
                 the sandbox with your keys; to give it, add `args: [{TRUST}]` to the agent"
            )));
        }
        // codex reads no AGENTS.md in a project that it distrusts.
        self.set_trust(dir, if has_settings && !has_tools { "untrusted" } else { "trusted" })
    }

    fn set_trust(&mut self, dir: &Path, level: &str) -> io::Result<()> {
        for dir in [dir.to_owned(), dir.canonicalize()?] {
            self.overrides["projects"][&*dir.to_string_lossy()]["trust_level"] = level.into();
        }
        Ok(())
    }
}

pub(super) fn users_home(environment: &Environment, dir: &Path) -> PathBuf {
    (environment.get("CODEX_HOME").map(|home| dir.join(home)))
        .unwrap_or_else(|| Path::new(environment.get("HOME").unwrap_or("/")).join(".codex"))
}

/// If the file is damaged, codex says so better than we could.
pub(super) fn read(folder: &Path) -> Value {
    let text = std::fs::read_to_string(folder.join("config.toml")).unwrap_or_default();
    toml::from_str(&text).unwrap_or_default()
}
