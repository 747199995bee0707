//! The routes for talking, and for reading and deleting what was said.

use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Map, Value};
use tackroom_chat::{Answer, History, Message, Outline, Paging};
use tackroom_core::{Digest, Event};

use super::extract::{Id, Options, Sent};
use super::openapi::{Routes, Verb};
use super::{Api, Done, Reply};
use crate::refusal::{Code, Refusal};

const UNKNOWN: &str = "There is no such conversation.";

/// Whom a text is counted against. The ids are hashed, since their size is not checked yet.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Speaker {
    Conversation(String),
    User(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Which {
    after: Option<String>,
    limit: Option<u32>,
}

pub(super) fn add_to(routes: &mut Routes) {
    (routes.add(Verb::Post, "/v1/conversations/{id}/messages", send))
        .named("sendMessage", "Send a message, and begin the conversation if it is new")
        .takes::<Message>()
        .gives::<Answer>("The turn is stored. The same message id will always get this answer.")
        .refuses(Code::Forbidden, "The conversation belongs to another user.")
        .refuses(Code::NotFound, "The conversation was deleted during the turn.");
    (routes.add(Verb::Get, "/v1/conversations/{id}", history))
        .named("getConversation", "Get a conversation")
        .paged()
        .gives::<History>("Its state, and its latest messages in order.")
        .refuses(Code::NotFound, UNKNOWN);
    (routes.add(Verb::Delete, "/v1/conversations/{id}", delete))
        .named("deleteConversation", "Delete a conversation with its trace and handovers")
        .gives::<Done>("It is gone.")
        .refuses(Code::NotFound, UNKNOWN);
    (routes.add(Verb::Get, "/v1/conversations/{id}/trace", trace))
        .named("getTrace", "Get a conversation's trace")
        .gives::<Vec<Map<String, Value>>>("Its events in order, each with `at` and `type`.")
        .refuses(Code::NotFound, UNKNOWN);
    (routes.add(Verb::Get, "/v1/usecases", use_cases))
        .named("listUseCases", "List what a conversation can do")
        .gives::<Vec<Outline>>("Each use case, with the schemas of its fields.");
}

async fn send(api: State<Arc<Api>>, Id(id): Id, Sent(message): Sent<Message>) -> Reply<Answer> {
    if message.text.is_some() {
        let user = message.user.as_ref().and_then(|user| user.get("id"));
        let user = user.map(|id| Speaker::User(Digest::of(id.to_string())));
        let speakers: Vec<_> =
            user.into_iter().chain([Speaker::Conversation(Digest::of(&id))]).collect();
        api.texts.admit(&speakers, Instant::now()).map_err(|wait| {
            let most = api.limits.texts_per_minute;
            Refusal::too_many(
                format!("a user or a conversation may send {most} texts a minute"),
                wait,
            )
        })?;
    }
    Ok(Json(api.engine.send(&id, message).await?))
}

async fn history(
    api: State<Arc<Api>>,
    Id(id): Id,
    Options(Which { after, limit }): Options<Which>,
) -> Reply<History> {
    Ok(Json(api.engine.history(&id, &Paging { after, limit }).await?))
}

async fn delete(api: State<Arc<Api>>, Id(id): Id) -> Reply<Done> {
    api.engine.delete(&id).await?;
    Ok(Json(Done::Ok))
}

async fn trace(api: State<Arc<Api>>, Id(id): Id) -> Reply<Vec<Event>> {
    Ok(Json(api.engine.trace(&id).await?))
}

async fn use_cases(api: State<Arc<Api>>) -> Json<Vec<Outline>> {
    Json(api.engine.use_cases())
}
