//! Turns a reply into an HTTP response: one JSON body, a stream of events, or an error.

use std::io;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tackroom_core::Usage;

use super::reply::{Ending, Part};
use super::{Api, Received, Reply, anthropic, chat, responses};

/// A reply whose every part is known.
pub(super) struct Turn<'a> {
    /// Counts the provider's requests, so that ids are unique and repeatable.
    pub(super) number: usize,
    pub(super) model: &'a Value,
    pub(super) parts: Vec<Part>,
    pub(super) usage: Usage,
    pub(super) cut_off: bool,
}

impl Turn<'_> {
    pub(super) fn id(&self, prefix: &str, index: usize) -> String {
        format!("{prefix}_{}_{index}", self.number)
    }

    pub(super) fn calls_tools(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Call { .. } | Part::CustomCall { .. }))
    }
}

/// Text in two pieces, so that a client which forgets to join deltas is found out.
pub(super) fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

pub(super) async fn respond(request: &Received, number: usize, reply: Reply) -> Response {
    let turn = Turn {
        number,
        model: &request.body["model"],
        parts: reply.steps.iter().map(|step| step.resolve(request)).collect(),
        usage: reply.usage,
        cut_off: reply.ending == Ending::TokenLimit,
    };
    let streamed = reply.status == 200 && request.body["stream"] == true;
    let mut chunks = if streamed {
        events(request.api, &turn, &reply)
    } else {
        halves(&whole(request.api, &turn, &reply).to_string()).map(str::to_owned).into()
    };
    let end = match reply.ending {
        Ending::Complete | Ending::TokenLimit => stream::empty().boxed(),
        Ending::Stall => {
            chunks.truncate(1);
            stream::pending().boxed()
        }
        Ending::Disconnect => {
            chunks.truncate(chunks.len() / 2);
            // The pause lets what came before leave the server's buffer.
            let pause = tokio::time::sleep(Duration::from_millis(20));
            stream::once(pause).map(|()| Err(io::Error::other("scripted disconnect"))).boxed()
        }
    };
    let chunks = stream::iter(chunks).then(move |chunk| async move {
        if !reply.pace.is_zero() {
            tokio::time::sleep(reply.pace).await;
        }
        Ok(chunk)
    });
    let content_type = if streamed { "text/event-stream" } else { "application/json" };
    let head = Response::builder().status(reply.status).header("content-type", content_type);
    let head = reply.headers.iter().fold(head, |head, (name, value)| head.header(name, value));
    head.body(Body::from_stream(chunks.chain(end))).unwrap()
}

fn whole(api: Api, turn: &Turn<'_>, reply: &Reply) -> Value {
    match api {
        _ if reply.status != 200 || reply.code.is_some() => error(api, turn, reply),
        Api::Anthropic => anthropic::whole(turn),
        Api::Responses => responses::whole(turn),
        Api::Chat => chat::whole(turn),
    }
}

fn events(api: Api, turn: &Turn<'_>, reply: &Reply) -> Vec<String> {
    let mut events = match api {
        Api::Anthropic => anthropic::events(turn),
        Api::Responses => responses::events(turn),
        Api::Chat => chat::events(turn),
    };
    if reply.code.is_some() {
        let error = error(api, turn, reply);
        events.truncate(1);
        events.push(if api == Api::Responses { responses::failed(turn, &error) } else { error });
    }
    let framed = events.iter().map(|event| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    });
    framed.chain((api == Api::Chat).then(|| "data: [DONE]\n\n".to_owned())).collect()
}

fn error(api: Api, turn: &Turn<'_>, reply: &Reply) -> Value {
    let (anthropic, openai) = match reply.status {
        401 => ("authentication_error", "invalid_api_key"),
        403 => ("permission_error", "permission_denied"),
        404 => ("not_found_error", "model_not_found"),
        413 => ("request_too_large", "request_too_large"),
        429 => ("rate_limit_error", "rate_limit_exceeded"),
        529 => ("overloaded_error", "server_error"),
        500.. => ("api_error", "server_error"),
        _ => ("invalid_request_error", "invalid_request_error"),
    };
    let message = match turn.parts.first() {
        Some(Part::Text(message)) => message.clone(),
        _ => format!("scripted error {}", reply.status),
    };
    if api == Api::Anthropic {
        let kind = reply.code.as_deref().unwrap_or(anthropic);
        json!({ "type": "error", "error": { "type": kind, "message": message } })
    } else {
        let code = reply.code.as_deref().unwrap_or(openai);
        json!({ "error": { "message": message, "type": code, "param": null, "code": code } })
    }
}
