//! Answers one request: from the tape, from the provider, or with a refusal.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::deck::{Answer, Deck, Fate, Lane, Passage, lock};
use super::relay::relay;
use crate::wire::Api;

/// Twice what any provider takes.
const MAX_REQUEST_BYTES: usize = 100 << 20;

const CREDENTIALS: [&str; 4] = ["authorization", "x-api-key", "api-key", "proxy-authorization"];

pub(super) async fn serve(State(deck): State<Arc<Deck>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let Some((lane, route, api)) = address(&deck, &head) else {
        return refusal(StatusCode::NOT_FOUND, "there is nothing here");
    };
    if head.method != Method::POST {
        // This is how codex learns that there is no WebSocket.
        return refusal(StatusCode::UPGRADE_REQUIRED, "only POST is served");
    }
    let Ok(body) = axum::body::to_bytes(body, MAX_REQUEST_BYTES).await else {
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, "the request is larger than 100 MiB");
    };
    lane.is_used.store(true, Ordering::Relaxed);

    let (asked, answer) = (deck.tick(), Arc::<Mutex<Answer>>::default());
    let note = |pieces, is_live| {
        let (caller, answer) = (lane.caller.clone(), answer.clone());
        deck.note(Passage { api, caller, pieces, answer, asked, is_live }, credentials(&head));
    };
    let to_provider = async |body: Bytes| relay(&deck, &lane, route, &head, body, &answer).await;
    if !deck.has_tape() {
        let response = to_provider(body.clone()).await;
        let deck = deck.clone();
        let cut_up = move || Some(deck.cut_up(api, serde_json::from_slice(&body).ok()?));
        note(tokio::task::spawn_blocking(cut_up), true);
        return response;
    }

    let Ok(request) = serde_json::from_slice::<Value>(&body) else {
        return refusal(StatusCode::BAD_REQUEST, "the request is not JSON");
    };
    let is_streamed = request["stream"] == true;
    let pieces = deck.cut_up(api, request);
    let fate = deck.fate(api, &lane.caller, &pieces);
    let pieces = tokio::spawn(std::future::ready(Some(pieces)));
    match fate {
        // Any other status sets off claude's fallbacks.
        Fate::Refuse(why) => refusal(StatusCode::CONFLICT, why),
        Fate::Relay => {
            note(pieces, true);
            to_provider(body).await
        }
        Fate::Play(index) => {
            note(pieces, false);
            play(&deck, api, index, is_streamed, &answer).await
        }
    }
}

/// The lane that a request's path names, and the rest of the path.
fn address<'a>(deck: &Deck, head: &'a Parts) -> Option<(Lane, &'a str, Api)> {
    let rest = head.uri.path().strip_prefix('/')?.strip_prefix(&deck.token)?.strip_prefix('/')?;
    let (lane, route) = rest.split_at(rest.find('/')?);
    let lane = deck.lane(lane.parse().ok()?).filter(|_| !deck.closed.is_cancelled())?;
    Some((lane, route, Api::at(route)?))
}

fn credentials(head: &Parts) -> impl Iterator<Item = String> {
    let values = CREDENTIALS.iter().filter_map(|name| head.headers.get(*name)?.to_str().ok());
    values.filter_map(|value| value.split(' ').next_back()).map(str::to_owned)
}

async fn play(
    deck: &Deck,
    api: Api,
    index: usize,
    is_streamed: bool,
    answer: &Mutex<Answer>,
) -> Response {
    let Some((reply, took)) = deck.play(index).await else {
        return refusal(StatusCode::CONFLICT, "the run has ended");
    };
    let (status, kind, body) = match reply.refused {
        Some(status) => (status, "application/json", reply.reply.to_string()),
        None => {
            let kind = if is_streamed { "text/event-stream" } else { "application/json" };
            (200, kind, api.body(reply.reply, index + 1, is_streamed))
        }
    };
    *lock(answer) = Answer { status, body: body.clone().into(), ended: deck.tick(), took };
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
    (status, [(header::CONTENT_TYPE, kind)], body).into_response()
}

/// In a shape that the clients of all three APIs read, and that none tries again.
pub(super) fn refusal(status: StatusCode, why: &str) -> Response {
    let error = json!({ "type": "gateway_error", "message": format!("tackroom: {why}") });
    let retry = [("x-should-retry", if status.is_server_error() { "true" } else { "false" })];
    (status, retry, axum::Json(json!({ "type": "error", "error": error }))).into_response()
}
