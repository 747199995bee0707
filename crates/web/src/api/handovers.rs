//! The routes for operators.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use tackroom_chat::{Handover, OperatorReply};

use super::extract::{Id, Options, Sent};
use super::openapi::{Routes, Verb};
use super::{Api, Done, Reply};
use crate::refusal::Code;

const UNKNOWN: &str = "There is no such handover.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Which {
    queue: Option<String>,
}

pub(super) fn add_to(routes: &mut Routes) {
    (routes.add(Verb::Get, "/v1/handovers", list))
        .named("listHandovers", "List the conversations that wait for a person")
        .option("queue", "Only those of this queue.")
        .gives::<Vec<Handover>>("The open handovers, oldest first.");
    (routes.add(Verb::Post, "/v1/handovers/{id}/reply", reply))
        .named("replyToHandover", "Write to the user")
        .takes::<OperatorReply>()
        .gives::<Done>("The reply is stored, and goes to the webhook.")
        .refuses(Code::NotFound, UNKNOWN)
        .refuses(Code::Conflict, "It has been released, or too many replies wait for the webhook.");
    (routes.add(Verb::Post, "/v1/handovers/{id}/release", release))
        .named("releaseHandover", "Give the conversation back to the agent")
        .gives::<Done>("It is released, or already was.")
        .refuses(Code::NotFound, UNKNOWN);
}

async fn list(api: State<Arc<Api>>, Options(which): Options<Which>) -> Reply<Vec<Handover>> {
    Ok(Json(api.engine.handovers(which.queue.as_deref()).await?))
}

async fn reply(api: State<Arc<Api>>, Id(id): Id, Sent(reply): Sent<OperatorReply>) -> Reply<Done> {
    api.engine.reply(&id, reply).await?;
    Ok(Json(Done::Ok))
}

async fn release(api: State<Arc<Api>>, Id(id): Id) -> Reply<Done> {
    api.engine.release(&id).await?;
    Ok(Json(Done::Ok))
}
