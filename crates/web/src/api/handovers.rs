//! The routes for operators.

use std::sync::Arc;

use axum::Json;
use axum::extract::{RawQuery, State};
use axum::http::header::LINK;
use axum::response::IntoResponse;
use serde::Deserialize;
use tackroom_chat::{Handover, OperatorReply, Paging};

use super::extract::{Id, Options, Sent};
use super::openapi::{Routes, Verb};
use super::{Api, Done, Reply};
use crate::refusal::{Code, Refusal};

const UNKNOWN: &str = "There is no such handover.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Which {
    queue: Option<String>,
    after: Option<String>,
    limit: Option<u32>,
}

pub(super) fn add_to(routes: &mut Routes) {
    (routes.add(Verb::Get, "/v1/handovers", list))
        .named("listHandovers", "List the conversations that wait for a person")
        .option("queue", "Only those of this queue.")
        .paged()
        .gives::<Vec<Handover>>("The open handovers, oldest first. `Link` has the next page.");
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

async fn list(
    api: State<Arc<Api>>,
    RawQuery(query): RawQuery,
    Options(Which { queue, after, limit }): Options<Which>,
) -> Result<impl IntoResponse, Refusal> {
    let page = api.engine.handovers(queue.as_deref(), &Paging { after, limit }).await?;
    let link = page.next.zip(query).map(|(next, query)| {
        let same: Vec<_> = query.split('&').filter(|pair| !pair.starts_with("after=")).collect();
        [(LINK, format!("<?{}&after={next}>; rel=\"next\"", same.join("&")))]
    });
    Ok((link, Json(page.items)))
}

async fn reply(api: State<Arc<Api>>, Id(id): Id, Sent(reply): Sent<OperatorReply>) -> Reply<Done> {
    api.engine.reply(&id, reply).await?;
    Ok(Json(Done::Ok))
}

async fn release(api: State<Arc<Api>>, Id(id): Id) -> Reply<Done> {
    api.engine.release(&id).await?;
    Ok(Json(Done::Ok))
}
