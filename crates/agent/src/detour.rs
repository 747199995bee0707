//! What every program needs in order to call its model through a gateway.

use tackroom_host::Environment;

pub(crate) const ANTHROPIC: &str = "https://api.anthropic.com";
pub(crate) const OPENAI: &str = "https://api.openai.com/v1";

/// Variables that keep calls to the gateway away from the user's proxy.
pub(crate) fn past_proxies(environment: &Environment) -> [(&'static str, String); 2] {
    let names = ["NO_PROXY", "no_proxy"];
    let hosts = match names.iter().find_map(|name| environment.get(name)) {
        Some("*") => "*".to_owned(),
        Some(others) => format!("{others},127.0.0.1"),
        None => "127.0.0.1".to_owned(),
    };
    names.map(|name| (name, hosts.clone()))
}
