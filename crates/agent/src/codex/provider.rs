//! Where codex's calls go, and how it logs in there.

use std::path::Path;

use serde_json::{Value, json};
use tackroom_host::Environment;
use tackroom_tape::Via;

use crate::detour::OPENAI;
use crate::headless::{read_json, string};

/// What we call the provider that we define.
pub(super) const OURS: &str = "tackroom";

/// Where codex sends a ChatGPT login.
const CHATGPT: &str = "https://chatgpt.com/backend-api/codex";

/// A provider as codex's configuration would have it.
pub(super) struct Provider {
    pub(super) name: String,
    pub(super) settings: Value,
}

impl Provider {
    /// The one at `OPENAI_BASE_URL`, which codex itself ignores. It is not sent the login.
    pub(super) fn of_environment(user: &Value, environment: &Environment) -> Option<Self> {
        let url = environment.get("OPENAI_BASE_URL").filter(|_| is_default(user))?;
        let keys = ["CODEX_API_KEY", "OPENAI_API_KEY"];
        Some(Self::ours(url, keys.into_iter().find(|key| environment.get(key).is_some())))
    }

    fn ours(url: &str, key: Option<&str>) -> Self {
        let mut settings = json!({ "name": OURS, "base_url": url, "wire_api": "responses" });
        key.into_iter().for_each(|key| settings["env_key"] = key.into());
        Self { name: OURS.to_owned(), settings }
    }

    /// The one that codex would call, in a form whose address can be changed.
    pub(super) fn chosen(
        user: &Value,
        home: &Path,
        environment: &Environment,
    ) -> Result<Self, String> {
        if let Some(provider) = Self::of_environment(user, environment) {
            return Ok(provider);
        }
        if !is_default(user) {
            let name = string(&user["model_provider"]).unwrap_or_default();
            let theirs = &user["model_providers"][&name];
            let url = string(&theirs["base_url"]).ok_or_else(|| {
                format!("codex cannot be recorded with its provider `{name}`, which has no `base_url` in config.toml")
            })?;
            return Ok(Self { name, settings: json!({ "base_url": url }) });
        }
        let url = |usual| user["openai_base_url"].as_str().unwrap_or(usual);
        if environment.get("CODEX_API_KEY").is_some() {
            return Ok(Self::ours(url(OPENAI), Some("CODEX_API_KEY")));
        }
        let login = read_json(&home.join("auth.json"));
        let is_a_key = match login["auth_mode"].as_str() {
            Some(mode) => mode == "apikey",
            None => login["OPENAI_API_KEY"].is_string() || !login["tokens"].is_object(),
        };
        let mut provider = Self::ours(url(if is_a_key { OPENAI } else { CHATGPT }), None);
        provider.settings["requires_openai_auth"] = true.into();
        Ok(provider)
    }

    /// The same through a gateway. In a replay there is only the gateway, which needs no key.
    pub(super) fn through(
        via: &Via,
        chosen: impl FnOnce() -> Result<Self, String>,
    ) -> Result<Self, String> {
        let mut provider = if via.is_live() { chosen()? } else { Self::ours(OPENAI, None) };
        let url = &mut provider.settings["base_url"];
        *url = via.instead_of(url.as_str().unwrap_or_default()).into();
        provider.settings["supports_websockets"] = false.into();
        Ok(provider)
    }

    pub(super) fn login(&self) -> String {
        match self.settings["env_key"].as_str() {
            Some(key) => format!("with {key}"),
            None if self.settings["base_url"] == CHATGPT => "with your ChatGPT login".to_owned(),
            None if self.name == OURS => "with the key from `codex login`".to_owned(),
            None => format!("with the provider `{}`", self.name),
        }
    }
}

pub(super) fn is_default(user: &Value) -> bool {
    user["model_provider"].as_str().is_none_or(|name| name == "openai")
}

/// Arguments that choose a provider would lead codex past the gateway.
pub(super) fn check_arguments(args: &[String]) -> Result<(), String> {
    let chooses = |arg: &&String| {
        let setting =
            ["--config=", "-c"].iter().fold(arg.as_str(), |it, flag| it.trim_start_matches(flag));
        ["-p", "--profile", "--oss"].iter().any(|flag| arg.starts_with(flag))
            || ["model_provider", "openai_base_url"].iter().any(|key| setting.starts_with(key))
    };
    args.iter().find(chooses).map_or(Ok(()), |arg| {
        let flag = arg.split('=').next().unwrap_or_default();
        Err(format!(
            "codex cannot use tapes with `{flag}` in its `args`; choose the provider in config.toml"
        ))
    })
}
