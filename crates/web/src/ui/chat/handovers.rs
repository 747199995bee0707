//! The conversations that wait for a person, and what an operator can do with one.

use axum::Form;
use axum::extract::{Path, Query, State};
use maud::{Markup, html};
use serde::Deserialize;
use tackroom_chat::{Handover, OperatorReply, Standing};
use tackroom_core::{Decision, Event, EventKind};

use super::sending::{self, Sent};
use super::{Need, Turned};
use crate::ui::{Address, Page, Problem, Result, Section, Text, Ui, parts};

#[derive(Debug, Deserialize)]
pub(super) struct Asked {
    queue: Option<String>,
}

pub(super) async fn page(
    State(ui): State<Ui>,
    Query(turned): Query<Turned>,
    Query(Asked { queue }): Query<Asked>,
) -> Result<Page> {
    let content = ui.converse(Need::Records, async move |engine| {
        let waiting = engine.handovers(queue.as_deref(), &turned.paging()).await?;
        let here = queue_named(queue.as_deref().unwrap_or_default());
        Ok(html! {
            (super::heading(engine, true).await?)
            @if let Some(queue) = &queue {
                p { "In the queue " strong { (Text(queue)) } " " a href=(queue_named("")) { "(show all)" } }
            }
            @if waiting.items.is_empty() {
                (parts::empty("Nobody is waiting", html! {
                    p { "A conversation comes here when its user asks for a person, or when a policy or a use case hands it over." }
                }))
            } @else {
                (list(&waiting.items))
                (parts::hints(&[("j k", "move"), ("Enter", "open")]))
            }
            (turned.pager(here, waiting.next.as_deref()))
        })
    });
    Ok(Page::new(Section::Chat, "Handovers", content.await?).live(true))
}

pub(super) async fn reply(
    State(ui): State<Ui>,
    Path(handover): Path<String>,
    Form(sent): Form<Vec<(String, String)>>,
) -> Result<Address> {
    let sent = Sent(sent);
    let text = sent.get("text").ok_or_else(|| Problem::invalid("Type your reply first."))?;
    let reply = OperatorReply { id: Some(sent.id()), text: text.to_owned() };
    ui.converse(Need::Tools, async move |engine| Ok(engine.reply(&handover, reply).await?)).await?;
    Ok(sent.get("conversation").map_or(queue_named(""), |it| super::address(it).join("desk")))
}

pub(super) async fn release(State(ui): State<Ui>, Path(handover): Path<String>) -> Result<Address> {
    ui.converse(Need::Records, async move |engine| Ok(engine.release(&handover).await?)).await?;
    Ok(queue_named(""))
}

/// With no name, all of them.
fn queue_named(name: &str) -> Address {
    Address::new("/chat/handovers").with("queue", name)
}

fn list(waiting: &[Handover]) -> Markup {
    let columns =
        [("Why", ""), ("User", "wide"), ("Use case", "wide"), ("Queue", ""), ("Since", "num")];
    let rows = html! {
        @for it in waiting {
            tr id={ "handover-" (it.id) } data-row {
                td {
                    a.prose href=(super::address(&it.conversation).join("desk")) { (Text(&it.reason)) }
                    @if let Some(key) = &it.idempotency_key {
                        p.small.toned.warn { "Its action may have happened, under the key " code.prose { (Text(key)) } }
                    }
                }
                td.wide.prose { @if let Some(user) = it.user.get("id") { (super::value(user)) } }
                td.wide { (Text(it.use_case.as_deref().unwrap_or_default())) }
                td { a href=(queue_named(&it.queue)) { (Text(&it.queue)) } }
                td.num.muted { (parts::time(it.opened)) }
            }
        }
    };
    parts::table(&columns, rows)
}

/// What stands under a conversation for an operator.
pub(super) fn desk(conversation: &str, standing: &Standing, trace: &[Event]) -> Markup {
    let Some(open) = &standing.handover else {
        return html! {
            p.muted { "The agent has this conversation. " a href=(queue_named("")) { "See who is waiting" } }
        };
    };
    let why = trace.iter().rev().find_map(|event| match &event.kind {
        EventKind::Decided(Decision::HandedOver { id, reason, .. }) if id == open => Some(reason),
        _ => None,
    });
    let action = |verb: &str| Address::new("/chat/handovers").join(open).join(verb);
    let reply = html! {
        input type="hidden" name="conversation" value=(conversation);
        (sending::words("Your reply, as an operator", html! { button.primary { "Reply" } }))
    };
    html! {
        @if let Some(why) = why { p.prose { span.muted { "Handed over: " } (Text(why)) } }
        #reply { (sending::form(&action("reply"), trace.len(), reply)) }
        form #release .row method="post" action=(action("release")) {
            button { "Release" }
            span.muted.small { "gives the conversation back to the agent" }
        }
    }
}
