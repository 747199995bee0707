//! One conversation, with its state and trace beside it, for its user or for an operator.

use axum::extract::{Path, Query, State};
use maud::{Markup, html};
use serde::Deserialize;
use tackroom_chat::{Engine, FormField, Outline, PendingAction, Phase, Role, Standing};
use tackroom_core::text;

use super::log::{self, Round};
use super::{Need, fields, handovers, sending, state};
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
        _ => controls(&talk, trace.len(), &standing, shown.last(), &engine.use_cases()),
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

/// All that the user can do now.
fn controls(
    talk: &Address,
    seen: usize,
    standing: &Standing,
    last: Option<&Round<'_>>,
    use_cases: &[Outline],
) -> Markup {
    let form = |inputs| sending::form(talk, seen, inputs);
    let is_with_agent = standing.handover.is_none();
    let answer = last.and_then(|round| round.answer.as_ref()).filter(|_| is_with_agent);
    let missing = answer.map_or(&[][..], |answer| &answer.form);
    let is_open = standing.active_use_case.is_some() && standing.phase != Phase::Done;
    // Each has an id of its own, so that neither focus nor a value stays for another question.
    html! {
        @if standing.phase == Phase::Executing {
            p.muted.small { "An action is under way. If its process has died, your next message finishes it." }
        } @else if let Some(action) = standing.pending_action.as_ref().filter(|_| is_with_agent) {
            .chat-pending id={ "pending-" (action.payload_hash) } { (form(proposal(action))) }
        } @else if !missing.is_empty() {
            .chat-form id={ "form-" (seen) } { (form(blanks(missing))) }
        }
        #compose { (form(sending::words("Your message", html! { button.primary { "Send" } }))) }
        @if is_with_agent {
            #buttons {
                (form(html! {
                    .row {
                        @if is_open { button.chat-quiet name="cancel" value="true" { "Cancel this request" } }
                        button.chat-quiet name="hand_over" value="true" { "Ask for a person" }
                        details.chat-starts id={ "starts-" (seen) } {
                            summary { "Start a use case" } (sending::starts(use_cases))
                        }
                    }
                }))
            }
        }
    }
}

fn proposal(PendingAction { kind, payload_hash: hash, payload }: &PendingAction) -> Markup {
    html! {
        .spread {
            h2 { "Call " code { (Text(kind)) } "?" }
            code.muted title="The hash of this action. A yes counts for no other." {
                (Text(hash.get(..12).unwrap_or(hash)))
            }
        }
        (super::values(payload))
        .row {
            button.primary name="confirm" value=(hash) { "Confirm" }
            button name="decline" value=(hash) { "Decline" }
        }
    }
}

fn blanks(missing: &[FormField]) -> Markup {
    html! { .chat-blanks { @for field in missing { (fields::input(field)) } button { "Fill in" } } }
}
