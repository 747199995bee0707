//! One conversation, with its state and trace beside it, for its user or for an operator.

use axum::extract::{Path, Query, State};
use maud::html;
use serde::Deserialize;
use tackroom_chat::{Engine, Phase, Role};
use tackroom_core::text;

use super::{Need, controls, handovers, log, state};
use crate::ui::{Address, Page, Result, Section, Text, Ui, parts};

const PAGE_ROUNDS: usize = 40;

#[derive(Debug, Deserialize)]
pub(super) struct Asked {
    /// The number of the page's last round, if that is not the latest.
    upto: Option<usize>,
}

pub(super) async fn as_user(
    State(ui): State<Ui>,
    Path(id): Path<String>,
    Query(asked): Query<Asked>,
) -> Result<Page> {
    ui.converse(Need::Records, async move |engine| page(engine, &id, &asked, Role::User).await)
        .await
}

pub(super) async fn as_operator(
    State(ui): State<Ui>,
    Path(id): Path<String>,
    Query(asked): Query<Asked>,
) -> Result<Page> {
    ui.converse(Need::Records, async move |engine| page(engine, &id, &asked, Role::Operator).await)
        .await
}

async fn page(engine: &Engine, id: &str, asked: &Asked, role: Role) -> Result<Page> {
    let (trace, standing) = (engine.trace(id).await?, engine.standing(id).await?);
    let mut rounds = log::rounds(&trace);
    let user =
        rounds.iter().rev().find_map(|round| round.message.user.as_ref()?.get("id").cloned());

    let (all, talk) = (rounds.len(), super::address(id));
    let end = asked.upto.unwrap_or(all).max(1).min(all);
    let start = end.saturating_sub(PAGE_ROUNDS);
    let shown = &mut rounds[start..end];
    for round in &mut *shown {
        round.answer = engine.answer_to(id, &round.message.id).await?;
    }

    let desk = talk.clone().join("desk");
    let here = if role == Role::Operator { &desk } else { &talk };
    let seats = [("As the user", &talk), ("As an operator", &desk)];
    let seats = seats.map(|(name, address)| (html! { (name) }, address.clone(), address == here));
    let controls = match role {
        _ if end < all => html! {
            .spread {
                a.button href=(here.clone().with("upto", end + PAGE_ROUNDS)) data-key="]" { "Later messages" }
                a href=(here) { "To the latest" }
            }
        },
        Role::Operator => handovers::desk(id, &standing, &trace),
        _ => controls::all(&talk, trace.len(), &standing, shown.last(), &engine.use_cases()),
    };
    let content = html! {
        (parts::crumbs([("Chat", Address::new("/chat"))]))
        .chat-title {
            h1 { @if let Some(user) = &user { "With " (super::value(user)) } @else { "With no known user" } }
            span.mono.muted.prose { (Text(id)) }
        }
        @if standing.handover.is_some() || role == Role::Operator { (parts::tabs(seats)) }
        #chat .chat {
            section.chat-talk.card aria-label="Conversation" {
                .chat-log tabindex="0" { div role="log" {
                    @if start > 0 {
                        a.button href=(here.clone().with("upto", start)) data-key="[" { "Earlier messages" }
                    }
                    @for round in &*shown { (round.said()) }
                } }
                .chat-controls.stack.tight { (controls) }
            }
            aside.stack {
                (state::panel(&standing))
                section #trace .card {
                    .spread { h2 { "Trace" } span.muted.small { (text::count(all, "turn")) ", latest first" } }
                    @for (place, round) in shown.iter().rev().enumerate() { (round.backstage(place == 0)) }
                }
            }
        }
    };
    // Only then can somebody else add to it.
    let is_live = matches!(standing.phase, Phase::HandedOff | Phase::Executing);
    Ok(Page::new(Section::Chat, format!("Conversation {id}"), content).live(is_live))
}
