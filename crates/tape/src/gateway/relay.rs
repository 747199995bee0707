//! Passes a request to the provider, and its answer back as it comes, keeping a copy.

use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use reqwest::Url;

use super::deck::{Answer, Deck, Lane, lock};
use super::serve::refusal;

/// Headers of one connection, and the one that would have the answer compressed.
const NOT_PASSED_ON: [&str; 8] = [
    "accept-encoding",
    "connection",
    "content-length",
    "host",
    "keep-alive",
    "te",
    "transfer-encoding",
    "upgrade",
];

pub(super) async fn relay(
    deck: &Arc<Deck>,
    lane: &Lane,
    route: &str,
    head: &Parts,
    body: Bytes,
    answer: &Arc<Mutex<Answer>>,
) -> Response {
    let Some(url) = target(&lane.provider, route, head.uri.query()) else {
        return refusal(StatusCode::BAD_REQUEST, "the provider's base URL is not an http(s) URL");
    };
    let client = match deck.clients.http(&url) {
        Ok(client) => client,
        Err(why) => return refusal(StatusCode::BAD_REQUEST, &why),
    };
    let (server, began) = (url.origin().ascii_serialization(), Instant::now());
    let sent = client.post(url).headers(passed_on(&head.headers)).body(body).send();
    let response = match deck.closed.run_until_cancelled(sent).await {
        Some(Ok(response)) => response,
        // The outer error repeats the URL, which may hold a secret.
        Some(Err(error)) => {
            let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
            let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
            return refusal(StatusCode::BAD_GATEWAY, &format!("cannot reach {server}{cause}"));
        }
        None => return refusal(StatusCode::CONFLICT, "the run has ended"),
    };

    let (status, headers) = (response.status(), passed_on(response.headers()));
    lock(answer).status = status.as_u16();
    let (deck, answer) = (deck.clone(), answer.clone());
    // A client may hang up on the last event, so the copy is whole after each chunk.
    let chunks = response.bytes_stream().inspect_ok(move |chunk| {
        let mut answer = lock(&answer);
        answer.body.extend_from_slice(chunk);
        (answer.ended, answer.took) = (deck.tick(), began.elapsed());
    });
    (status, headers, Body::from_stream(chunks)).into_response()
}

fn target(provider: &str, route: &str, query: Option<&str>) -> Option<Url> {
    let mut url = Url::parse(provider).ok().filter(|it| matches!(it.scheme(), "http" | "https"))?;
    url.set_path(&format!("{}{route}", url.path().trim_end_matches('/')));
    let queries: Vec<_> = url.query().into_iter().chain(query).map(str::to_owned).collect();
    url.set_query(Some(queries.join("&").as_str()).filter(|query| !query.is_empty()));
    Some(url)
}

fn passed_on(headers: &HeaderMap) -> HeaderMap {
    let mut headers = headers.clone();
    NOT_PASSED_ON.into_iter().for_each(|name| drop(headers.remove(name)));
    headers
}
