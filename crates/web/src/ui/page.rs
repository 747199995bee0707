//! What stands around a page's content: on the server, or in a file of its own.

use std::fmt::Display;

use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use tackroom_core::Redactor;

use super::{Text, assets};

/// A file is opened without our headers. It needs no script, so none may run.
const FILE_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; form-action 'none'";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Section {
    Runs,
    Evals,
    Transcripts,
    Chat,
}

const SECTIONS: [(Section, &str, &str, &str); 4] = [
    (Section::Runs, "Runs", "/runs", "g r"),
    (Section::Evals, "Evals", "/evals", "g e"),
    (Section::Transcripts, "Transcripts", "/transcripts", "g t"),
    (Section::Chat, "Chat", "/chat", "g c"),
];

pub(super) struct Page {
    section: Option<Section>,
    title: String,
    content: Markup,
    is_live: bool,
}

impl Page {
    pub(super) fn new(
        section: impl Into<Option<Section>>,
        title: impl Display,
        content: Markup,
    ) -> Self {
        Self { section: section.into(), title: title.to_string(), content, is_live: false }
    }

    /// A live page is fetched again every so often, and changed in place.
    pub(super) fn live(self, is_live: bool) -> Self {
        Self { is_live, ..self }
    }

    /// One file that loads nothing and runs no script. It leaves the machine, so its text loses
    /// more than a stored trace has.
    pub(super) fn into_file(self) -> String {
        let head = html! {
            meta http-equiv="Content-Security-Policy" content=(FILE_POLICY);
            style { (PreEscaped(assets::STYLE)) }
        };
        let bar = html! { span.brand { (PreEscaped(assets::ICON)) span { "tackroom" } } };
        let (file, redactor) = (self.document(head, bar).into_string(), Redactor::default());
        // Piece by piece, so that nothing is taken out across a tag.
        file.split_inclusive(['<', '>']).map(|piece| redactor.outbound(piece)).collect()
    }

    fn document(&self, head: Markup, bar: Markup) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (Text(&self.title)) " · tackroom" }
                    (head)
                }
                body {
                    a.skip href="#content" { "Skip to the content" }
                    header.bar { (bar) }
                    main #content tabindex="-1" data-live[self.is_live] { (self.content) }
                }
            }
        }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let head = html! {
            link rel="icon" href=(assets::address("icon.svg"));
            link rel="stylesheet" href=(assets::address("style.css"));
            script src=(assets::address("script.js")) {}
        };
        let bar = html! {
            a.brand href="/runs" aria-label="tackroom" {
                (PreEscaped(assets::ICON)) span { "tackroom" }
            }
            nav aria-label="Sections" {
                @for (section, name, path, key) in SECTIONS {
                    @let is_here = self.section == Some(section);
                    a href=(path) data-key=(key) aria-current=[is_here.then_some("page")] { (name) }
                }
            }
            p #offline role="status" hidden { "tackroom ui is not answering" }
            button #show-keys .icon data-key="?" aria-label="Keyboard shortcuts" title="Keyboard shortcuts" { "?" }
            button #switch-theme .icon data-key="T" aria-label="Switch between light and dark" title="Switch between light and dark" {
                svg viewBox="0 0 16 16" aria-hidden="true" {
                    circle cx="8" cy="8" r="6" fill="none" stroke="currentColor" stroke-width="1.5" {}
                    path d="M8 2a6 6 0 0 1 0 12z" fill="currentColor" {}
                }
            }
            dialog #keys aria-labelledby="keys-title" {
                form.spread method="dialog" {
                    h2 #keys-title { "Keys on this page" }
                    button { "Close" }
                }
                dl {}
            }
        };
        self.document(head, bar).into_response()
    }
}
