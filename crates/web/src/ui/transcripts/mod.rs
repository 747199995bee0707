//! The pages under `/transcripts`. An address names a session or a turn, and never a file.

mod choice;
mod conversation;
mod labelling;
mod list;
mod markdown;
mod marks;
mod passages;

use axum::Router;
use axum::routing::get;
use maud::{Markup, html};
use tackroom_core::{Diagnostic, Redactor};
use tackroom_project::transcripts::Library;
use tackroom_transcript::{Conversation, Kind, Turn};

use self::choice::Choice;
use super::parts::{self, Tone};
use super::{Address, Problem, Result, Text, Ui};

pub(super) fn routes() -> Router<Ui> {
    Router::new()
        .route("/", get(list::page))
        .route("/label", get(labelling::page).post(labelling::mark))
        .route("/{agent}/{id}", get(conversation::page).post(conversation::mark))
        .route("/{agent}/{id}/{event}", get(conversation::event))
}

impl Ui {
    /// Reading transcripts blocks.
    async fn browse<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Library) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let library = self.library.clone();
        self.aside(async move |_| work(&library)).await
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum View {
    List,
    Label,
    Review,
}

fn heading(choice: &Choice, here: View) -> Markup {
    let views = [(View::List, "Conversations"), (View::Label, "Label"), (View::Review, "Review")];
    let tab = |(view, name)| (html! { (name) }, choice.address(view), view == here);
    html! { h1 { "Transcripts" } (parts::tabs(views.map(tab))) }
}

fn address(conversation: &Conversation) -> Address {
    Address::new("/transcripts").join(conversation.agent.name()).join(&conversation.id)
}

/// `file` counts among [`Conversation::files`].
fn address_of_file(conversation: &Conversation, file: usize) -> Address {
    if file == 0 { address(conversation) } else { address(conversation).with("file", file) }
}

fn title(conversation: &Conversation, redactor: &Redactor) -> String {
    let title = conversation.redacted_title(redactor);
    if title.is_empty() { "Untitled".to_owned() } else { title }
}

/// The name of the folder that it began in.
fn project(conversation: &Conversation) -> Option<&str> {
    conversation.cwd.as_deref()?.file_name()?.to_str()
}

/// When and how a turn was typed.
fn circumstances(turn: &Turn) -> Markup {
    html! {
        @if let Some(at) = turn.at { span.muted.small { (parts::time(at)) } }
        @if turn.kind != Kind::Prompt { (parts::badge(Tone::Plain, turn.kind.name())) }
        @if turn.after_interrupt { (parts::badge(Tone::Warn, "after an interrupt")) }
    }
}

/// What could not be read, folded away.
fn warnings<'a>(warnings: impl IntoIterator<Item = &'a Diagnostic>) -> Markup {
    let explained: Vec<_> =
        warnings.into_iter().map(|it| Problem::from(it.clone()).explanation()).collect();
    html! {
        @if !explained.is_empty() {
            details.talk-warnings.warn {
                summary.toned.small { "Not everything could be read" }
                .stack.tight { @for warning in explained { (warning) } }
            }
        }
    }
}

fn none_found(library: &Library) -> Markup {
    let advice = html! {
        p { "claude and codex keep a log of every conversation. There is none in:" }
        @for place in library.places().iter().take(8) { p.mono.prose { (Text(place.display())) } }
        p { "If yours are elsewhere, name their folder:" }
        (parts::command("tackroom ui --transcripts PATH"))
    };
    parts::empty("No transcripts yet", advice)
}
