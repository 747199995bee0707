//! A tool that is one HTTP request, and what each kind of answer says about its effect.

use std::time::Duration;

use reqwest::header::{ACCEPT, RETRY_AFTER};
use reqwest::{RequestBuilder, Response, StatusCode};
use serde_json::Value;
use tackroom_core::Diagnostic;
use tackroom_host::Environment;

use crate::address::encoded;
use crate::call::as_text;
use crate::connection::{Connection, causes};
use crate::outcome::{Attempt, Fault, MAX_ANSWER_BYTES, read_answer};
use crate::spec::{HttpSpec, Method};
use crate::{Call, Effect};

#[derive(Debug)]
pub(crate) struct Http {
    method: Method,
    sets_accept: bool,
    pub(crate) connection: Connection,
}

impl Http {
    pub(crate) fn new(
        spec: &HttpSpec,
        variables: &Environment,
        is_repeatable: bool,
    ) -> Result<Self, Diagnostic> {
        let headers = (&spec.headers, &spec.headers_env);
        let connection = Connection::new(&spec.url, headers, variables, is_repeatable)?;
        let sets_accept = spec.headers.keys().any(|name| name.eq_ignore_ascii_case("accept"));
        Ok(Self { method: spec.method, sets_accept, connection })
    }

    /// `in_doubt` says that an earlier copy of the request may have arrived.
    pub(crate) async fn send(
        &self,
        call: &Call<'_>,
        patience: Duration,
        in_doubt: bool,
    ) -> Attempt {
        let request = match self.request(call) {
            Ok(request) => request,
            Err((fault, why)) => return fault.with(Effect::None, why),
        };
        match request.timeout(patience).send().await {
            Ok(response) => receive(response, call.key().is_some(), in_doubt).await,
            Err(error) => lost(error),
        }
    }

    fn request(&self, call: &Call<'_>) -> Result<RequestBuilder, (Fault, String)> {
        let Self { method, connection, .. } = self;
        let client = connection.client().map_err(|why| (Fault::Misconfigured, why))?;
        let mut url =
            connection.address.fill(call).map_err(|why| (Fault::InvalidArguments, why))?;
        if matches!(method, Method::Get | Method::Delete) {
            // An argument must not stand in for one that the URL sets, such as `user={user.id}`.
            let taken: Vec<_> = url.query_pairs().map(|(name, _)| name.into_owned()).collect();
            let is_placed = |name: &String| {
                taken.contains(name) || connection.address.fields().any(|field| field == name)
            };
            for (name, value) in call.arguments.iter().filter(|(name, _)| !is_placed(name)) {
                let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                for value in values.iter().filter(|value| !value.is_null()) {
                    url.query_pairs_mut().append_pair(name, &as_text(value));
                }
            }
        }
        let mut request = match method {
            Method::Get => client.get(url),
            Method::Delete => client.delete(url),
            Method::Post => client.post(url).json(call.arguments),
            Method::Put => client.put(url).json(call.arguments),
            Method::Patch => client.patch(url).json(call.arguments),
        };
        if !self.sets_accept {
            request = request.header(ACCEPT, "application/json, */*;q=0.5");
        }
        if let Some(user) = call.user_id() {
            request = request.header("Tackroom-User", encoded(&user));
        }
        if let Some(key) = call.key() {
            request = request.header("Idempotency-Key", encoded(key));
        }
        Ok(request.header("Tackroom-Conversation", encoded(call.conversation)))
    }
}

fn lost(error: reqwest::Error) -> Attempt {
    let (fault, effect) = if error.is_connect() {
        (Fault::Unreachable, Effect::None)
    } else if error.is_timeout() {
        (Fault::Timeout, Effect::Unknown)
    } else {
        (Fault::ConnectionLost, Effect::Unknown)
    };
    fault.with(effect, causes(error))
}

async fn receive(mut response: Response, is_action: bool, in_doubt: bool) -> Attempt {
    let status = response.status();
    let retry_after = (response.headers().get(RETRY_AFTER))
        .and_then(|seconds| seconds.to_str().ok()?.parse().ok())
        .map(Duration::from_secs);
    let mut body = Vec::new();
    while body.len() <= MAX_ANSWER_BYTES {
        match response.chunk().await {
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Ok(None) => break,
            Err(error) => return lost(error),
        }
    }
    let text = String::from_utf8_lossy(&body);
    let attempt = match status.is_success() {
        true if body.len() > MAX_ANSWER_BYTES => Attempt::oversized(is_action),
        true => Attempt::answered(read_answer(&text)),
        false => {
            failure(status, &read_answer(&text), in_doubt).because(format!("{status}\n{text}"))
        }
    };
    Attempt { retry_after, ..attempt }
}

fn failure(status: StatusCode, answer: &Value, in_doubt: bool) -> Attempt {
    let (fault, effect) = match status.as_u16() {
        // The usual answer to a form that was accepted.
        302 | 303 => (Fault::Misconfigured, Effect::Unknown),
        ..400 | 405 | 415 => (Fault::Misconfigured, Effect::None),
        400 | 413 | 422 => (Fault::InvalidArguments, Effect::None),
        401 | 403 => (Fault::Unauthorized, Effect::None),
        404 | 410 => (Fault::NotFound, Effect::None),
        408 | 425 | 429 => (Fault::Busy, Effect::None),
        // How a backend says that the first request with this key is still at work.
        409 if in_doubt => (Fault::Busy, Effect::Unknown),
        409 => (Fault::Conflict, Effect::None),
        ..500 => (Fault::Refused, Effect::None),
        // Even a 503 may come from a proxy that lost the backend after passing the request on.
        500.. => (Fault::ServerError, Effect::Unknown),
    };
    match Attempt::explained(answer) {
        Some(mut explained) => {
            // A handler for all exceptions writes envelopes too, without knowing how far it got.
            if effect == Effect::Unknown && status != StatusCode::SERVICE_UNAVAILABLE {
                explained.outcome.effect = Effect::Unknown;
            }
            explained
        }
        None => {
            let is_verdict = matches!(fault, Fault::InvalidArguments);
            Attempt { is_verdict, ..fault.with(effect, "") }
        }
    }
}
