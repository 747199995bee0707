//! A stand-in for GitHub on loopback, for the real `gh`. It has one repository, `acme/shop`.

mod site;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use jiff::Timestamp;
use serde_json::{Value, json};
use tackroom_host::Environment;

pub use self::site::{Issue, Site};
use crate::loopback::Loopback;

/// Whatever a client asks for, so that short lists have pages too.
const PAGE: usize = 3;

#[derive(Debug)]
pub struct GitHub {
    server: Loopback,
    hub: Arc<Hub>,
}

/// What goes wrong with one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    /// It is turned away until a time that a header names, and so is every request before then.
    RateLimit,
    /// The same, with a number of seconds to wait.
    SecondaryLimit,
    /// It takes effect, and the answer is 502.
    BadGateway,
    /// It takes effect, and no answer ever comes.
    Silence,
}

#[derive(Debug, Default)]
struct Hub {
    site: Mutex<Site>,
    traffic: Mutex<Traffic>,
}

#[derive(Debug, Default)]
struct Traffic {
    /// Each as `METHOD /path?query STATUS`.
    log: Vec<String>,
    mishaps: Vec<(String, Mishap)>,
    limited_until: i64,
}

impl GitHub {
    pub const TOKEN: &str = "loopback-token-8d2e41c7";
    /// The one host that `gh` speaks plain HTTP to.
    pub const REMOTE: &str = "http://github.localhost/acme/shop.git";

    pub fn start() -> Self {
        let hub = Arc::<Hub>::default();
        Self { server: Loopback::serve(Router::new().fallback(serve).with_state(hub.clone())), hub }
    }

    /// Makes this the proxy for every host, so that `gh` can reach nothing else.
    pub fn configure(&self, environment: Environment) -> Environment {
        (environment.with("GH_HOST", "github.localhost").with("GH_TOKEN", Self::TOKEN))
            .with("HTTP_PROXY", self.server.url())
            .with("HTTPS_PROXY", self.server.url())
    }

    pub fn site(&self) -> MutexGuard<'_, Site> {
        self.hub.site.lock().unwrap()
    }

    /// Befalls the next request whose `METHOD /path?query` matches `pattern`, in which `*` is any text.
    pub fn arrange(&self, pattern: &str, mishap: Mishap) {
        self.hub.traffic.lock().unwrap().mishaps.push((pattern.to_owned(), mishap));
    }

    /// The requests so far that match `pattern`, each with its status at the end.
    pub fn requests(&self, pattern: &str) -> Vec<String> {
        let log = &self.hub.traffic.lock().unwrap().log;
        log.iter().filter(|line| matches(pattern, line)).cloned().collect()
    }
}

fn matches(pattern: &str, line: &str) -> bool {
    pattern.split('*').try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

async fn serve(
    State(hub): State<Arc<Hub>>,
    Query(query): Query<HashMap<String, String>>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    body: Bytes,
) -> Response {
    let line = format!("{method} {}?{}", uri.path(), uri.query().unwrap_or_default());
    let token = headers.get("authorization").and_then(|value| value.to_str().ok());
    let (response, mishap) = {
        let (mut traffic, now) = (hub.traffic.lock().unwrap(), Timestamp::now().as_second());
        let due = traffic.mishaps.iter().position(|(pattern, _)| matches(pattern, &line));
        let mishap = due.map(|at| traffic.mishaps.remove(at).1);
        if let Some(Mishap::RateLimit | Mishap::SecondaryLimit) = mishap {
            traffic.limited_until = now + 1;
        }
        let refusal = |status, message| (status, Json(json!({ "message": message })));
        let response = if !token.is_some_and(|token| token.ends_with(GitHub::TOKEN)) {
            refusal(StatusCode::UNAUTHORIZED, "Bad credentials").into_response()
        } else if mishap == Some(Mishap::SecondaryLimit) {
            ([("retry-after", "1")], refusal(StatusCode::TOO_MANY_REQUESTS, "Slow down"))
                .into_response()
        } else if now < traffic.limited_until {
            let reset = traffic.limited_until.to_string();
            let headers = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", &reset)];
            (headers, refusal(StatusCode::FORBIDDEN, "No requests are left")).into_response()
        } else {
            let body = serde_json::from_slice(&body).unwrap_or_default();
            let (status, answer) =
                hub.site.lock().unwrap().answer(&method, uri.path(), &query, body);
            match mishap {
                Some(Mishap::BadGateway) => StatusCode::BAD_GATEWAY.into_response(),
                _ => paged(StatusCode::from_u16(status).unwrap(), answer, &uri, &query),
            }
        };
        traffic.log.push(format!("{line} {}", response.status().as_u16()));
        (response, mishap)
    };
    if mishap == Some(Mishap::Silence) {
        std::future::pending::<()>().await;
    }
    response
}

fn paged(
    status: StatusCode,
    answer: Value,
    uri: &Uri,
    query: &HashMap<String, String>,
) -> Response {
    let Value::Array(all) = answer else { return (status, Json(answer)).into_response() };
    let page: usize = query.get("page").map_or(1, |page| page.parse().unwrap());
    let kept = uri.query().unwrap_or_default().split('&').filter(|it| !it.starts_with("page="));
    let address =
        format!("http://api.github.localhost{}?{}", uri.path(), Vec::from_iter(kept).join("&"));
    let mut links = vec![format!("<{address}&page=1>; rel=\"first\"")];
    if all.len() > page * PAGE {
        links.push(format!("<{address}&page={}>; rel=\"next\"", page + 1));
    }
    let items: Vec<_> = all.into_iter().skip((page - 1) * PAGE).take(PAGE).collect();
    (status, [("link", links.join(", "))], Json(items)).into_response()
}
