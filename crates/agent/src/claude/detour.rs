//! claude through a gateway: where its calls would have gone, and how it logs in there.

use std::io;
use std::path::Path;

use serde_json::Value;
use tackroom_host::Environment;
use tackroom_tape::Via;

use super::trial::Personal;
use crate::detour::{ANTHROPIC, past_proxies};
use crate::headless::{parse_json, read_json, read_settings, string};

const BASE_URL: &str = "ANTHROPIC_BASE_URL";
/// Each sends claude to a cloud whose API the gateway does not speak.
const CLOUDS: [&str; 5] = [
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_VERTEX",
];
const KEY: &str = "ANTHROPIC_API_KEY";
const BEARER: &str = "ANTHROPIC_AUTH_TOKEN";
const SUBSCRIBER: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const PLAN: &str = "CLAUDE_CODE_SUBSCRIPTION_TYPE";

/// The settings that bear on claude's provider, those that prevail first.
struct Layers<'a> {
    files: [Value; 2],
    personal: Personal,
    environment: &'a Environment,
}

impl<'a> Layers<'a> {
    fn read(environment: &'a Environment, dir: &Path) -> io::Result<Self> {
        let personal = Personal::find(environment, dir);
        let users = read_settings(&personal.folder.join("settings.json"), parse_json)?;
        let files = [read_json(&dir.join(".claude/settings.json")), users];
        Ok(Self { files, personal, environment })
    }

    fn variable(&self, name: &str) -> Option<String> {
        let set = self.files.iter().map(|file| &file["env"][name]).find(|value| !value.is_null());
        let value = set.map(|value| string(value).unwrap_or_else(|| value.to_string()));
        value.or_else(|| Some(self.environment.get(name)?.to_owned())).filter(|it| !it.is_empty())
    }

    /// What holds the key or token that claude uses in place of its stored login.
    fn key(&self) -> Option<&'static str> {
        let has_helper = self.files.iter().any(|file| file["apiKeyHelper"].is_string());
        let set = |name: &'static str| self.variable(name).map(|_| name);
        set(BEARER).or(set(KEY)).or(has_helper.then_some("apiKeyHelper")).or(set(SUBSCRIBER))
    }

    /// The name of the user's subscription, if claude uses one. It is empty if claude has none for it.
    fn plan(&self) -> Option<String> {
        match self.key() {
            Some(SUBSCRIBER) => Some(self.variable(PLAN).unwrap_or_default()),
            Some(_) => None,
            None => self.personal.plan(self.environment),
        }
    }

    fn provider(&self) -> Result<String, String> {
        let is_on = |name: &&&str| self.variable(name).is_some_and(|it| it != "0" && it != "false");
        match CLOUDS.iter().find(is_on) {
            Some(cloud) => Err(format!(
                "claude cannot be recorded while {cloud} is set, since the gateway does not speak \
                 that cloud's API; use a key, a subscription, or a proxy in {BASE_URL}"
            )),
            None => Ok(self.variable(BASE_URL).unwrap_or_else(|| ANTHROPIC.to_owned())),
        }
    }
}

pub(crate) fn recordable(environment: &Environment, dir: &Path) -> Result<String, String> {
    let layers = Layers::read(environment, dir).map_err(|error| error.to_string())?;
    layers.provider()?;
    Ok(match (layers.key(), layers.plan()) {
        (Some(name), _) => format!("with {name}"),
        (None, Some(_)) => "with your subscription".to_owned(),
        (None, None) => "with the login that claude has stored".to_owned(),
    })
}

/// Adds to the settings that outrank all others.
pub(super) fn reroute(
    settings: &mut Value,
    via: &Via,
    environment: &Environment,
    dir: &Path,
) -> io::Result<()> {
    let mut variables = past_proxies(environment).to_vec();
    let layers = via.is_live().then(|| Layers::read(environment, dir)).transpose()?;
    let plan = via.plan(|| layers.as_ref()?.plan());
    let provider = layers.map_or(Ok(ANTHROPIC.to_owned()), |layers| layers.provider());
    let provider = provider.map_err(io::Error::other)?;
    if !via.is_live() {
        settings["apiKeyHelper"] = "".into();
        let unset = CLOUDS.into_iter().chain([BEARER, KEY, SUBSCRIBER]);
        variables.extend(unset.map(|name| (name, String::new())));
        variables.push((if plan.is_some() { SUBSCRIBER } else { KEY }, Via::NO_KEY.to_owned()));
        variables.push((PLAN, plan.unwrap_or_default()));
    }
    variables.push((BASE_URL, via.instead_of(&provider)));
    // Flags that claude fetches would change its prompt from one day to the next.
    variables.push(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".to_owned()));
    variables.into_iter().for_each(|(name, value)| settings["env"][name] = value.into());
    Ok(())
}
