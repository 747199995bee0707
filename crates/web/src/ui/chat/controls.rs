//! What the user of a conversation can do now.

use maud::{Markup, html};
use tackroom_chat::{FormField, Outline, PendingAction, Phase, Standing};

use super::log::Round;
use super::{fields, sending};
use crate::ui::{Address, Text};

pub(super) fn all(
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
