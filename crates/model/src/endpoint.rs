//! Where a model's requests go, and which key goes with them.

use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use tackroom_core::Diagnostic;

use crate::{Api, ModelSpec};

/// Reads the environment.
pub(crate) type Var<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The company that defines an API, and the variables that its own SDKs read.
struct Provider {
    origin: &'static str,
    base_url_env: &'static str,
    key_env: &'static str,
}

impl Api {
    fn provider(self) -> Provider {
        match self {
            Self::Anthropic => Provider {
                origin: "https://api.anthropic.com",
                base_url_env: "ANTHROPIC_BASE_URL",
                key_env: "ANTHROPIC_API_KEY",
            },
            Self::OpenaiResponses | Self::OpenaiChat => Provider {
                origin: "https://api.openai.com",
                base_url_env: "OPENAI_BASE_URL",
                key_env: "OPENAI_API_KEY",
            },
        }
    }

    fn route(self) -> &'static str {
        match self {
            Self::Anthropic => "/messages",
            Self::OpenaiResponses => "/responses",
            Self::OpenaiChat => "/chat/completions",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    pub(crate) api: Api,
    pub(crate) url: Url,
    /// The variable that must hold its key, if it takes one.
    pub(crate) key_env: Option<String>,
    key: Option<SecretString>,
    /// A gateway that stands before `url`.
    detour: Option<Url>,
}

impl Endpoint {
    pub(crate) fn new(api: Api, spec: &ModelSpec, var: Var<'_>) -> Result<Self, Diagnostic> {
        let provider = api.provider();
        let var = |name: &str| Some(var(name)?.trim().to_owned()).filter(|text| !text.is_empty());
        let url = match &spec.base_url {
            Some(base) => full_url(api, base, "`base_url`").map_err(|e| e.at(&base.span))?,
            None => {
                let base = var(provider.base_url_env);
                full_url(api, base.as_deref().unwrap_or(provider.origin), provider.base_url_env)?
            }
        };
        let mut endpoint = Self { api, url, key_env: None, key: None, detour: None };
        endpoint.key_env = match &spec.key_env {
            Some(name) if !is_variable_name(name) => {
                let problem = name.span.error("this is not the name of an environment variable");
                return Err(problem.help("`key_env` names the variable; never write the key here"));
            }
            Some(name) => Some(name.value.clone()),
            // A file in a repository must not be able to send the user's key elsewhere unasked.
            None if spec.base_url.is_some() && !endpoint.is_provider() => None,
            None => Some(provider.key_env.to_owned()),
        };
        endpoint.key = endpoint.key_env.as_deref().and_then(var).map(SecretString::from);
        Ok(endpoint)
    }

    /// The server, without a path or query, which may hold a secret.
    pub(crate) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub(crate) fn is_provider(&self) -> bool {
        self.origin() == self.api.provider().origin
    }

    /// Where requests are sent.
    pub(crate) fn called(&self) -> &Url {
        self.detour.as_ref().unwrap_or(&self.url)
    }

    /// See [`Model::through`](crate::Model::through).
    pub(crate) fn reroute(&mut self, base: impl FnOnce(&str) -> String, sends_key: bool) {
        let (mut provider, route) = (self.url.clone(), self.api.route());
        provider.set_path(self.url.path().trim_end_matches(route));
        self.detour = Url::parse(&format!("{}{route}", base(provider.as_str()))).ok();
        if !sends_key {
            (self.key_env, self.key) = (None, None);
        }
    }

    /// The headers of a request, or why there can be none.
    pub(crate) fn headers(&self) -> Result<Vec<(String, String)>, String> {
        let key = self.key.as_ref().map(ExposeSecret::expose_secret);
        if let (Some(name), None) = (&self.key_env, key) {
            return Err(format!("{name} is not set; export it with a key for {}", self.origin()));
        }
        let headers = match self.api {
            Api::Anthropic => vec![
                ("anthropic-version", Some("2023-06-01".to_owned())),
                ("x-api-key", key.map(str::to_owned)),
            ],
            _ => vec![("authorization", key.map(|key| format!("Bearer {key}")))],
        };
        Ok(headers
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect())
    }
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// People write a base URL with or without a version and a last slash, or write the whole route.
fn full_url(api: Api, base: &str, called: &str) -> Result<Url, Diagnostic> {
    let parsed = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = parsed.ok_or_else(|| {
        Diagnostic::new(format!("{called} is not an http or https URL"))
            .help("write it like http://127.0.0.1:8080/v1")
    })?;
    if !url.username().is_empty() || url.password().is_some() {
        let problem = Diagnostic::new(format!("{called} holds a user name or password"));
        return Err(problem.help("put the key in a variable, and name that in `key_env`"));
    }
    let path = url.path().trim_end_matches('/');
    let versioned = match api {
        Api::Anthropic => path.ends_with("/v1"),
        // Compatible servers have versions of their own, not always last: /v1beta/openai.
        _ => path.split('/').any(|part| matches!(part.as_bytes(), [b'v', b'0'..=b'9', ..])),
    };
    let path = match (path.ends_with(api.route()), versioned) {
        (true, _) => path.to_owned(),
        (false, true) => format!("{path}{}", api.route()),
        (false, false) => format!("{path}/v1{}", api.route()),
    };
    url.set_path(&path);
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_works_however_it_is_written() {
        for (api, base, path) in [
            (Api::Anthropic, "", "/v1/messages"),
            (Api::Anthropic, "/v1/", "/v1/messages"),
            (Api::Anthropic, "/v1/team/anthropic", "/v1/team/anthropic/v1/messages"),
            (Api::OpenaiResponses, "/", "/v1/responses"),
            (Api::OpenaiChat, "/v1", "/v1/chat/completions"),
            (Api::OpenaiChat, "/openai", "/openai/v1/chat/completions"),
            (Api::OpenaiChat, "/v1beta/openai/", "/v1beta/openai/chat/completions"),
            (Api::OpenaiChat, "/x/chat/completions?version=2", "/x/chat/completions?version=2"),
        ] {
            let url = full_url(api, &format!("http://host.test{base}"), "it").unwrap();
            assert_eq!(url.as_str(), format!("http://host.test{path}"));
        }
    }
}
