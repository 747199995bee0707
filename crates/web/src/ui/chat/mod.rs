//! The pages under `/chat`. Each request opens the project anew, as `tackroom chat` does, so an
//! edited use case holds from the next message on.

mod controls;
mod conversation;
mod fields;
mod handovers;
mod home;
mod log;
mod sending;
mod state;

use axum::Router;
use axum::routing::{get, post};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::Value;
use tackroom_chat::{Engine, Paging};
use tackroom_project::chat;

use super::{Address, Result, Text, Ui, parts};

const PAGE_ROWS: u32 = 50;

pub(super) fn routes() -> Router<Ui> {
    Router::new()
        .route("/", get(home::page))
        .route("/conversations/{id}", get(conversation::as_user).post(sending::send))
        .route("/conversations/{id}/desk", get(conversation::as_operator))
        .route("/handovers", get(handovers::page))
        .route("/handovers/{id}/reply", post(handovers::reply))
        .route("/handovers/{id}/release", post(handovers::release))
}

#[derive(Clone, Copy)]
enum Need {
    /// To read what is stored, which calls no tool.
    Records,
    Tools,
}

impl Ui {
    /// Finishes `work` even if the browser goes away. The engine never takes up unfinished turns
    /// on its own, as that of `serve` does.
    async fn converse<T: Send + 'static>(
        &self,
        need: Need,
        work: impl AsyncFnOnce(&Engine) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let machine = self.machine.clone();
        self.aside(async move |_| {
            let engine = match need {
                Need::Records => chat::open_records(&machine).await?,
                Need::Tools => chat::open(&machine).await?,
            };
            let done = work(&engine).await;
            engine.close().await;
            done
        })
        .await
    }
}

/// Which page of a list is wanted.
#[derive(Debug, Deserialize)]
struct Turned {
    after: Option<String>,
}

impl Turned {
    fn paging(&self) -> Paging {
        Paging { after: self.after.clone(), limit: Some(PAGE_ROWS) }
    }

    /// The pages of a list lead only onward, and back to its start.
    fn pager(&self, list: Address, next: Option<&str>) -> Markup {
        html! {
            @if self.after.is_some() || next.is_some() {
                nav.pager aria-label="Pages" {
                    span {}
                    @if self.after.is_some() { a.button href=(list) data-key="[" { "First page" } }
                    @if let Some(next) = next {
                        a.button href=(list.with("after", next)) rel="next" data-key="]" { "Next" }
                    }
                }
            }
        }
    }
}

/// With how many wait for a person, as far as a page of them goes.
async fn heading(engine: &Engine, is_queue: bool) -> Result<Markup> {
    let waiting = engine.handovers(None, &Turned { after: None }.paging()).await?;
    let count = html! { (waiting.items.len()) @if waiting.next.is_some() { "+" } };
    let queue = html! { "Handovers" @if !waiting.items.is_empty() { span.count { (count) } } };
    let tabs = [
        (html! { "Conversations" }, Address::new("/chat"), !is_queue),
        (queue, Address::new("/chat/handovers"), is_queue),
    ];
    Ok(html! { h1 { "Chat" } (parts::tabs(tabs)) })
}

fn address(conversation: &str) -> Address {
    Address::new("/chat/conversations").join(conversation)
}

/// A string without its quotes, and anything else as JSON.
fn value(value: &Value) -> Markup {
    match value {
        Value::String(text) => html! { (Text(text)) },
        other => html! { (Text(other)) },
    }
}

/// Names and their values, one under the other.
fn values<'a>(values: impl IntoIterator<Item = (&'a String, &'a Value)>) -> Markup {
    html! { dl.chat-values { @for (name, it) in values { dt { (Text(name)) } dd.prose { (value(it)) } } } }
}
