//! The API of `serve`: its routes, and what they share.

mod conversations;
mod extract;
mod gate;
mod handovers;
mod openapi;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::{Json, Router, middleware};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use tackroom_chat::{ChatError, Engine};

use self::conversations::Speaker;
use self::openapi::{Routes, Verb};
use crate::rate::Rate;
use crate::refusal::{Code, Refusal};
use crate::{Limits, Log, Service, Token};

/// The one path that needs no token.
const HEALTH: &str = "/healthz";

type Reply<T> = Result<Json<T>, Refusal>;

struct Api {
    engine: Engine,
    token: Token,
    limits: Limits,
    log: Log,
    requests: Rate<()>,
    texts: Rate<Speaker>,
    document: Value,
}

/// A success with nothing more to say.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Done {
    Ok,
}

pub(crate) fn router(Service { engine, token, limits, log }: &Service) -> Router {
    let mut routes = Routes::new();
    conversations::add_to(&mut routes);
    handovers::add_to(&mut routes);
    (routes.add(Verb::Get, HEALTH, async || Json(Done::Ok)))
        .named("checkHealth", "Check that the server is up")
        .gives::<Done>("It is.");
    (routes
        .add(Verb::Get, "/openapi.json", async |api: State<Arc<Api>>| Json(api.document.clone())))
    .named("describe", "Get this document")
    .gives::<Map<String, Value>>("The API in OpenAPI 3.1.");

    let (router, document) = routes.finish();
    let api = Arc::new(Api {
        engine: engine.clone(),
        token: token.clone(),
        limits: *limits,
        log: log.clone(),
        requests: Rate::new(limits.requests_per_second, Duration::from_secs(1)),
        texts: Rate::new(limits.texts_per_minute, Duration::from_secs(60)),
        document,
    });
    router
        .fallback(async || {
            Code::NotFound.because("there is no such path; /openapi.json lists them")
        })
        .method_not_allowed_fallback(async || {
            Code::MethodNotAllowed.because("this path does not take that method")
        })
        .layer(middleware::from_fn_with_state(api.clone(), gate::pass))
        .with_state(api)
}

impl From<ChatError> for Refusal {
    fn from(error: ChatError) -> Self {
        let code = match error {
            ChatError::Invalid(_) => Code::Invalid,
            ChatError::Forbidden => Code::Forbidden,
            ChatError::NotFound(_) => Code::NotFound,
            ChatError::Conflict(_) => Code::Conflict,
            ChatError::Busy => return Self::too_many(error.to_string(), Duration::from_secs(1)),
            ChatError::Store(_) | ChatError::Damaged(_) => return Self::internal(error),
        };
        code.because(error.to_string())
    }
}
