//! Who may ask: a browser on this machine that was given the link.
//!
//! A browser sends a cookie to every port of a host, but only to paths under the cookie's own. Ours
//! is under a [`Prefix`] that nobody else is told, so no other local server gets it. Even so it only
//! reads. To change anything takes the token itself, which the script keeps where only pages of this
//! very port can get at it.

use std::sync::{Arc, Mutex};

use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, COOKIE, HOST, ORIGIN, REFERRER_POLICY, SET_COOKIE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::prefix::Prefix;
use super::{Problem, Result, assets};
use crate::Token;
use crate::refusal::Code;

const COOKIE_NAME: &str = "tackroom";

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
    prefix: Prefix,
    ticket: Mutex<Option<String>>,
}

impl Secrets {
    pub fn random() -> Self {
        Self {
            token: secret(),
            cookie: secret(),
            prefix: Prefix::random(),
            ticket: Mutex::default(),
        }
    }

    /// The path and query of the link to print.
    pub fn link(&self) -> String {
        format!("{}/?token={}", self.prefix, self.token)
    }

    /// The same for a command line, which every user of the machine can read. It works once.
    pub fn link_for_one_use(&mut self) -> String {
        let ticket = secret();
        self.ticket = Mutex::new(Some(ticket.clone()));
        format!("/?ticket={ticket}")
    }

    fn redeem(&self, shown: &str) -> bool {
        let take = |ticket: &mut Option<String>| ticket.take_if(|it| same(it, shown)).is_some();
        self.ticket.lock().is_ok_and(|mut ticket| take(&mut ticket))
    }

    async fn admit(&self, mut request: Request, next: Next) -> Result<Response> {
        own_host(request.headers())?;
        let asked = std::mem::take(request.uri_mut());
        let (prefix, page) = Prefix::split(&asked)?;
        *request.uri_mut() = page.clone();
        let parameter = |name| value_of(name, page.query().unwrap_or_default().split('&'));
        let (headers, only_reads) = (request.headers(), request.method().is_safe());
        let locked = || {
            let advice = "Open the link that `tackroom ui` printed. Each start has a new one.";
            Problem::new(Code::Unauthorized, advice)
        };

        let cookie = if Token::new(&self.token).is_some_and(|token| token.is_in(headers)) {
            None
        } else if !only_reads {
            return Err(locked());
        } else if parameter("ticket").is_some_and(|ticket| self.redeem(ticket)) {
            return Ok(Redirect::to(&self.link()).into_response());
        } else if let Some(token) = parameter("token") {
            if !same(&self.token, token) {
                return Err(locked());
            }
            if !same(&self.prefix.to_string(), prefix) {
                return Ok(Redirect::to(&format!("{}{page}", self.prefix)).into_response());
            }
            let Self { cookie, prefix, .. } = self;
            let cookie =
                format!("{COOKIE_NAME}={cookie}; Path={prefix}/; HttpOnly; SameSite=Strict");
            Some([(SET_COOKIE, cookie)])
        } else if self.has_cookie(headers) {
            None
        } else if page.path().starts_with(assets::FOLDER) {
            // A stranger gets these, and must not learn the prefix from the page for a wrong name.
            return Ok(next.run(request).await);
        } else {
            return Err(locked());
        };
        let response = next.run(request).await;
        let response =
            if prefix.is_empty() { response } else { self.prefix.apply(response).await? };
        Ok((cookie, response).into_response())
    }

    fn has_cookie(&self, headers: &HeaderMap) -> bool {
        let cookies = headers.get_all(COOKIE).iter().map(|it| String::from_utf8_lossy(it.as_ref()));
        let cookies = cookies.collect::<Vec<_>>().join(";");
        value_of(COOKIE_NAME, cookies.split(';')).is_some_and(|it| same(&self.cookie, it))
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
fn own_host(headers: &HeaderMap) -> Result<()> {
    let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let host = host.filter(|host| HOSTS.contains(&host.host())).ok_or_else(|| {
        Problem::new(Code::Forbidden, "These pages answer only to 127.0.0.1 and localhost.")
    })?;
    if headers.get(ORIGIN).is_some_and(|origin| *origin != format!("http://{host}")) {
        return Err(Problem::new(Code::Forbidden, "The request came from another site."));
    }
    Ok(())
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
        assert!(!link.contains(&secrets.token) && !link.contains(&secrets.prefix.to_string()));
        assert_eq!(["", ticket, ticket].map(|shown| secrets.redeem(shown)), [false, true, false]);
    }
}
