//! What every request passes through: the token, the limit on rate, and the log.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{Api, HEALTH};
use crate::Note;
use crate::refusal::{Cause, Code, Refusal};

pub(super) async fn pass(State(api): State<Arc<Api>>, request: Request, next: Next) -> Response {
    let (began, method, uri) = (Instant::now(), request.method().clone(), request.uri().clone());
    let mut response = match admit(&api, &request, began) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));

    let (method, path, status) = (method.as_str(), uri.path(), response.status().as_u16());
    if let Some(Cause(cause)) = response.extensions().get() {
        (api.log)(Note::Failed { method, path, cause });
    }
    (api.log)(Note::Answered { method, path, status, took: began.elapsed() });
    response
}

fn admit(api: &Api, request: &Request, now: Instant) -> Result<(), Refusal> {
    if request.uri().path() == HEALTH {
        return Ok(());
    }
    // The token comes first, so that strangers cannot use up the rate.
    if !api.token.is_in(request.headers()) {
        return Err(Code::Unauthorized
            .because("send `Authorization: Bearer TOKEN`, with the server's token"));
    }
    // Those under way wait for it, but new ones would only pile up.
    if api.engine.store().is_away() {
        return Err(Refusal::unavailable());
    }
    api.requests.admit(&[()], now).map_err(|wait| {
        let most = api.limits.requests_per_second;
        Refusal::too_many(format!("the server takes at most {most} requests a second"), wait)
    })
}
