//! Who may ask: a browser on this machine that was given the link.
//!
//! A browser sends a cookie to every port of a host, so any local server that the user visits gets
//! ours. The cookie therefore only reads. To change anything takes the token itself, which the
//! script keeps where only pages of this very port can get at it.

use std::sync::{Arc, Mutex};

use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, COOKIE, HOST, ORIGIN, REFERRER_POLICY, SET_COOKIE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::{Address, Problem, Result, assets};
use crate::Token;
use crate::refusal::Code;

const HOSTS: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

const HEADERS: [(HeaderName, &str); 6] = [
    (
        CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (CACHE_CONTROL, "no-store"),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (REFERRER_POLICY, "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
];

/// They last as long as the process.
#[expect(missing_debug_implementations, reason = "nothing in it may be logged")]
pub struct Secrets {
    token: String,
    cookie: String,
    ticket: Mutex<Option<String>>,
}

impl Secrets {
    pub fn random() -> Self {
        Self { token: secret(), cookie: secret(), ticket: Mutex::default() }
    }

    /// The path and query of the link to print.
    pub fn link(&self) -> String {
        self.entrance().to_string()
    }

    /// The same for a command line, which every user of the machine can read. It works once.
    pub fn link_for_one_use(&mut self) -> String {
        let ticket = secret();
        self.ticket = Mutex::new(Some(ticket.clone()));
        Address::new("/").with("ticket", ticket).to_string()
    }

    fn entrance(&self) -> Address {
        Address::new("/").with("token", &self.token)
    }

    fn redeem(&self, shown: &str) -> bool {
        let take = |ticket: &mut Option<String>| ticket.take_if(|it| same(it, shown)).is_some();
        self.ticket.lock().is_ok_and(|mut ticket| take(&mut ticket))
    }

    async fn admit(&self, request: Request, next: Next) -> Result<Response> {
        let (headers, uri) = (request.headers(), request.uri());
        // Each `ui` on the machine has a cookie of its own.
        let cookie = format!("tackroom-{}", own_host(headers)?.port_u16().unwrap_or(80));
        let parameter = |name| value_of(name, uri.query().unwrap_or_default().split('&'));
        let locked = || {
            let advice = "Open the link that `tackroom ui` printed. Each start has a new one.";
            Problem::new(Code::Unauthorized, advice)
        };

        if Token::new(&self.token).is_some_and(|token| token.is_in(headers)) {
            return Ok(next.run(request).await);
        }
        if !request.method().is_safe() {
            return Err(locked());
        }
        if parameter("ticket").is_some_and(|ticket| self.redeem(ticket)) {
            return Ok(self.entrance().into_response());
        }
        if let Some(token) = parameter("token") {
            if !same(&self.token, token) {
                return Err(locked());
            }
            let cookie = format!("{cookie}={}; Path=/; HttpOnly; SameSite=Strict", self.cookie);
            return Ok(([(SET_COOKIE, cookie)], next.run(request).await).into_response());
        }
        let cookies = headers.get_all(COOKIE).iter().map(|it| String::from_utf8_lossy(it.as_ref()));
        let cookies = cookies.collect::<Vec<_>>().join(";");
        let has_cookie =
            value_of(&cookie, cookies.split(';')).is_some_and(|it| same(&self.cookie, it));
        if has_cookie || uri.path().starts_with(assets::FOLDER) {
            return Ok(next.run(request).await);
        }
        Err(locked())
    }
}

pub(super) async fn pass(
    State(secrets): State<Arc<Secrets>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = secrets.admit(request, next).await.into_response();
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Any other name that leads here is somebody else's. Any port will do, as through `ssh -L`.
fn own_host(headers: &HeaderMap) -> Result<Authority> {
    let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let host = host.filter(|host| HOSTS.contains(&host.host())).ok_or_else(|| {
        Problem::new(Code::Forbidden, "These pages answer only to 127.0.0.1 and localhost.")
    })?;
    if headers.get(ORIGIN).is_some_and(|origin| *origin != format!("http://{host}")) {
        return Err(Problem::new(Code::Forbidden, "The request came from another site."));
    }
    Ok(host)
}

fn value_of<'a>(name: &str, mut pairs: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    pairs.find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}

fn secret() -> String {
    Uuid::new_v4().simple().to_string()
}

fn same(secret: &str, shown: &str) -> bool {
    secret.as_bytes().ct_eq(shown.as_bytes()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_link_for_a_command_line_lacks_the_token_and_works_once() {
        let mut secrets = Secrets::random();
        let link = secrets.link_for_one_use();
        let ticket = link.strip_prefix("/?ticket=").unwrap();
        assert!(!link.contains(&secrets.token));
        assert_eq!(["", ticket, ticket].map(|shown| secrets.redeem(shown)), [false, true, false]);
    }
}
