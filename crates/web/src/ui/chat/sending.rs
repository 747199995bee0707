//! A user's message: the form that holds it, and its way to the engine.

use axum::Form;
use axum::extract::{Path, State};
use maud::{Markup, html};
use tackroom_chat::{Message, Outline};
use tackroom_core::Digest;
use tackroom_project::chat;

use super::{Need, fields};
use crate::ui::{Address, Problem, Result, Text, Ui};

/// A form's names and values, in order.
pub(super) struct Sent(pub(super) Vec<(String, String)>);

pub(super) async fn send(
    State(ui): State<Ui>,
    Path(conversation): Path<String>,
    Form(sent): Form<Vec<(String, String)>>,
) -> Result<Address> {
    let (sent, page) = (Sent(sent), super::address(&conversation));
    let message = sent.message()?;
    ui.converse(Need::Tools, async move |engine| {
        // The engine's no is to whatever is pending, and this one is to what the page showed.
        if let Some(shown) = sent.get("decline")
            && engine.answer_to(&conversation, &message.id).await?.is_none()
        {
            let pending = engine.standing(&conversation).await?.pending_action;
            if pending.is_none_or(|pending| pending.payload_hash != shown) {
                return Err(Problem::invalid("That action is no longer pending. Reload the page."));
            }
        }
        Ok(engine.send(&conversation, message).await?)
    })
    .await?;
    Ok(page)
}

impl Sent {
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        let value = self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.trim());
        value.filter(|value| !value.is_empty())
    }

    /// The same for the same form sent from the same point of a conversation, so that the engine
    /// takes it once however often it comes.
    pub(super) fn id(&self) -> String {
        let all = self.0.iter().fold(Digest::default(), |all, (name, it)| all.part(name).part(it));
        format!("ui-{}", &all.finish()[..24])
    }

    fn message(&self) -> Result<Message> {
        let text = |name| self.get(name).map(str::to_owned);
        let unfit = |why| Problem::invalid(format!("the user is an id or a JSON object: {why}"));
        let message = Message {
            id: self.id(),
            text: text("text"),
            start: text("start"),
            fields: fields::given(&self.0),
            confirm: text("confirm"),
            decline: self.get("decline").is_some(),
            cancel: self.get("cancel").is_some(),
            hand_over: self.get("hand_over").is_some(),
            user: self.get("user").map(chat::user).transpose().map_err(unfit)?,
            ..Message::default()
        };
        if message.summary().is_empty() {
            return Err(Problem::invalid("Type or choose something first."));
        }
        Ok(message)
    }
}

/// `seen` is how many events the conversation had when the page was made.
pub(super) fn form(action: &Address, seen: usize, inputs: Markup) -> Markup {
    html! {
        form.stack.tight method="post" action=(action) {
            input type="hidden" name="seen" value=(seen);
            (inputs)
        }
    }
}

/// A box to type in. Enter presses `button`.
pub(super) fn words(prompt: &str, button: Markup) -> Markup {
    html! {
        .chat-words {
            textarea name="text" rows="1" placeholder=(prompt) aria-label=(prompt) data-key="/" {}
            (button)
        }
    }
}

/// A button for each use case.
pub(super) fn starts(use_cases: &[Outline]) -> Markup {
    html! {
        .chat-use-cases {
            @for Outline { name, description, .. } in use_cases {
                button name="start" value=(name) {
                    span.mono { (Text(name)) } span.muted { (Text(description)) }
                }
            }
        }
    }
}
