//! Where a conversation begins, and the list of those before it.

use axum::extract::{Query, State};
use maud::{Markup, html};
use tackroom_chat::{Listed, Message, Outline};
use tackroom_core::text;
use tackroom_project::chat;

use super::{Need, Turned, sending, state};
use crate::ui::parts::{self, Tone};
use crate::ui::{Address, Page, Result, Section, Text, Ui};

const COLUMNS: [(&str, &str); 4] =
    [("Conversation", ""), ("Use case", "wide"), ("State", ""), ("Changed", "num wide")];

pub(super) async fn page(State(ui): State<Ui>, Query(turned): Query<Turned>) -> Result<Page> {
    if !chat::is_in_project(&ui.machine) {
        return Ok(Page::new(Section::Chat, "Chat", html! { h1 { "Chat" } (no_use_case()) }));
    }
    let fresh = super::address((ui.machine.new_id)().as_str());
    let content = ui.converse(Need::Records, async move |engine| {
        let (use_cases, past) = (engine.use_cases(), engine.conversations(&turned.paging()).await?);
        let mut rows = Vec::new();
        for listed in &past.items {
            // One that is damaged is listed all the same.
            let first = engine.opening(&listed.conversation).await.ok().flatten();
            rows.push(row(listed, &first.unwrap_or_default()));
        }
        Ok(html! {
            (super::heading(engine, false).await?)
            @if use_cases.is_empty() {
                (no_use_case())
            } @else if turned.after.is_none() {
                (opening(&fresh, &use_cases))
            }
            @if !past.items.is_empty() {
                .chat-list { (parts::table(&COLUMNS, html! { @for row in rows { (row) } })) }
                (turned.pager(Address::new("/chat"), past.next.as_deref()))
            }
        })
    });
    let content = content.await.unwrap_or_else(|problem| {
        let title = "This project's conversations cannot be opened";
        html! { h1 { "Chat" } (parts::notice(Tone::Bad, title, problem.explanation())) }
    });
    Ok(Page::new(Section::Chat, "Chat", content))
}

fn opening(conversation: &Address, use_cases: &[Outline]) -> Markup {
    let inputs = html! {
        .spread {
            h2 { "New conversation" }
            label.row {
                span.muted { "Talk as" }
                input name="user" placeholder="A user's id, or JSON" autocomplete="off" spellcheck="false";
            }
        }
        (sending::words("Say what you need", html! { button.primary { "Send" } }))
        p.muted.small { "Or start a use case, which needs no model:" }
        (sending::starts(use_cases))
    };
    html! { section #opening .card.padded { (sending::form(conversation, 0, inputs)) } }
}

fn row(Listed { conversation, changed, state }: &Listed, first: &Message) -> Markup {
    let opening = text::headline(&first.summary(), 120);
    html! {
        tr data-row {
            td {
                a href=(super::address(conversation)) {
                    @if opening.is_empty() { "Unreadable" } @else { (Text(opening)) }
                }
                p.muted.small {
                    @if let Some(user) = first.user.as_ref().and_then(|it| it.get("id")) { (super::value(user)) " · " }
                    (Text(conversation))
                }
            }
            td.wide { (Text(state.active_use_case.as_deref().unwrap_or_default())) }
            td { (state::badge(state)) }
            td.num.muted.wide { (parts::time(*changed)) }
        }
    }
}

fn no_use_case() -> Markup {
    let advice = html! {
        p {
            "A use case says what a conversation can get done. Write one as "
            code { (tackroom_chat::FOLDER) "/NAME.yaml" } ", and reload this page:"
        }
        (parts::block(
            "description: Ask for a call back\nfields:\n  phone: { type: string, ask: Which number? }\n\
             action: { handoff: calls }"
        ))
    };
    parts::empty("No use case yet", advice)
}
