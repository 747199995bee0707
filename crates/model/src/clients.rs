//! The HTTP clients that all calls to providers share.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::Url;
use tackroom_core::is_loopback;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

type Client = Result<(reqwest::Client, genai::Client), String>;

/// Each is made on first use.
#[derive(Debug, Default)]
pub struct Clients {
    /// For plain HTTP on this machine, which needs no certificates and must bypass any proxy.
    local: OnceLock<Client>,
    distant: OnceLock<Client>,
}

impl Clients {
    pub fn http(&self, url: &Url) -> Result<&reqwest::Client, String> {
        self.reaching(url).as_ref().map(|(http, _)| http).map_err(Clone::clone)
    }

    pub(crate) fn for_models(&self, url: &Url) -> Result<&genai::Client, String> {
        self.reaching(url).as_ref().map(|(_, models)| models).map_err(Clone::clone)
    }

    fn reaching(&self, url: &Url) -> &Client {
        let local = url.scheme() == "http" && url.host_str().is_some_and(is_loopback);
        if local { &self.local } else { &self.distant }.get_or_init(|| {
            // A redirect would carry the key to a server that the user never named.
            let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
            let http = if local { http.no_proxy().tls_certs_only([]) } else { http };
            let http = http.connect_timeout(CONNECT_TIMEOUT).build().map_err(|error| {
                format!("cannot set up HTTPS ({error}); are this machine's certificates installed?")
            })?;
            let models = genai::Client::builder().with_reqwest(http.clone()).build();
            Ok((http, models.map_err(|error| error.to_string())?))
        })
    }
}
