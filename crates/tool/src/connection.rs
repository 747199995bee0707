//! The way to one server over HTTP: its address, its headers and a client.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url, redirect};
use tackroom_core::{Diagnostic, Spanned, is_loopback};
use tackroom_host::Environment;

use crate::address::Address;

/// Below the 5 s after which many servers close an idle connection, so that we never race them.
const IDLE: Duration = Duration::from_secs(4);

/// Shorter than a call's own limit, since only a failure to connect proves that nothing arrived.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

type Headers = BTreeMap<String, Spanned<String>>;

#[derive(Debug)]
pub(crate) struct Connection {
    pub(crate) address: Address,
    /// Or why they cannot be sent.
    headers: Result<HeaderMap, String>,
    /// When a connection that was kept open breaks, nobody can tell whether the request arrived.
    reuses: bool,
    client: OnceLock<Result<Client, String>>,
}

impl Connection {
    pub(crate) fn new(
        url: &Spanned<String>,
        (fixed, secret): (&Headers, &Headers),
        variables: &Environment,
        reuses: bool,
    ) -> Result<Self, Diagnostic> {
        let name = |name: &str, value: &Spanned<String>| {
            let error = |_| value.span.key(name).error(format!("`{name}` is not a header's name"));
            HeaderName::try_from(name).map_err(error)
        };
        let (mut headers, mut problem) = (HeaderMap::new(), None);
        for (key, value) in fixed {
            let error = |_| value.span.error("a header's value must be one line of text");
            headers.insert(name(key, value)?, value.parse().map_err(error)?);
        }
        for (key, variable) in secret {
            if !variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                let error = variable.span.error("this is not the name of an environment variable");
                return Err(
                    error.help("put the header's whole value in a variable, and name it here")
                );
            }
            let (key, variable) = (name(key, variable)?, variable.as_str());
            match variables.get(variable).map(|value| HeaderValue::try_from(value.trim())) {
                Some(Ok(mut value)) => {
                    value.set_sensitive(true);
                    headers.insert(key, value);
                }
                Some(Err(_)) => problem = Some(format!("{variable} is not one line of text")),
                None => problem = Some(format!("its headers need {variable}, which is not set")),
            }
        }
        let (address, headers) =
            (Address::parse(url, variables)?, problem.map_or(Ok(headers), Err));
        Ok(Self { address, headers, reuses, client: OnceLock::new() })
    }

    pub(crate) fn ready(&self) -> Result<(&Url, &HeaderMap), String> {
        Ok((self.address.server()?, self.headers.as_ref()?))
    }

    /// Each secret header's value, and the credential in it without a scheme such as `Bearer`.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        (self.headers.iter().flat_map(HeaderMap::values))
            .filter_map(|value| value.to_str().ok().filter(|_| value.is_sensitive()))
            .flat_map(|value| [value, value.rsplit(' ').next().unwrap_or(value)])
    }

    /// It sends the headers with every request.
    pub(crate) fn client(&self) -> Result<&Client, String> {
        let build = || {
            let (server, headers) = self.ready()?;
            let client = Client::builder()
                .user_agent(concat!("tackroom/", env!("CARGO_PKG_VERSION")))
                .default_headers(headers.clone())
                // A redirect would carry secrets and users' data to a server that nobody named.
                .redirect(redirect::Policy::none())
                .connect_timeout(CONNECT_TIMEOUT)
                .pool_idle_timeout(IDLE)
                .pool_max_idle_per_host(if self.reuses { usize::MAX } else { 0 });
            let client =
                if server.host_str().is_some_and(is_loopback) { client.no_proxy() } else { client };
            let client = if server.scheme() == "http" { client.tls_certs_only([]) } else { client };
            client.build().map_err(|error| format!("cannot set up HTTPS: {}", causes(error)))
        };
        self.client.get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

/// An error with all that led to it, but without its URL, which may hold a secret.
pub(crate) fn causes(error: reqwest::Error) -> String {
    let error: &dyn std::error::Error = &error.without_url();
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
