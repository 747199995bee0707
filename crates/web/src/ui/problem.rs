//! The page that stands in for one that cannot be shown.

use std::fmt::Display;

use axum::body::to_bytes;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use tackroom_chat::ChatError;
use tackroom_core::{Diagnostic, Diagnostics};
use tackroom_project::Error;

use super::{Page, Text, parts};
use crate::refusal::Code;

/// After a form, the script shows it beside that form, so that nothing typed is lost.
#[derive(Debug)]
pub(super) struct Problem {
    code: Code,
    causes: Vec<Diagnostic>,
}

impl Problem {
    pub(super) fn new(code: Code, message: impl Display) -> Self {
        Self { code, causes: vec![Diagnostic::new(message.to_string())] }
    }

    pub(super) fn not_found(message: impl Display) -> Self {
        Self::new(Code::NotFound, message)
    }

    pub(super) fn invalid(message: impl Display) -> Self {
        Self::new(Code::Invalid, message)
    }

    pub(super) fn internal(cause: impl Display) -> Self {
        Self::new(Code::Internal, cause)
    }

    /// For the error of a search by name: what was asked for wrongly is not there.
    pub(super) fn missing(error: impl Into<Self>) -> Self {
        let problem = error.into();
        match problem.code {
            Code::Invalid => Self { code: Code::NotFound, ..problem },
            _ => problem,
        }
    }

    /// What went wrong, for a page that has other things to show too.
    pub(super) fn explanation(&self) -> Markup {
        html! {
            @for cause in &self.causes {
                @if cause.span.is_some() {
                    pre.block { (Text(cause.render(false))) }
                } @else {
                    p.prose { (parts::sentence(&cause.message)) }
                    @if let Some(help) = &cause.help { p.prose.muted { (parts::sentence(help)) } }
                }
            }
        }
    }
}

impl From<Diagnostics> for Problem {
    fn from(mistakes: Diagnostics) -> Self {
        Self { code: Code::Invalid, causes: mistakes.iter().cloned().collect() }
    }
}

impl From<Diagnostic> for Problem {
    fn from(mistake: Diagnostic) -> Self {
        Diagnostics::from(mistake).into()
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(mistakes) => mistakes.into(),
            other => Self::internal(other),
        }
    }
}

impl From<ChatError> for Problem {
    fn from(error: ChatError) -> Self {
        match error {
            ChatError::NotFound(_) => Self::not_found(error),
            other => Error::from(other).into(),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let title = match self.code {
            Code::NotFound => "Not found",
            Code::Unauthorized => "This page needs its link",
            Code::Forbidden => "Refused",
            Code::Internal => "Something went wrong",
            _ => "That cannot be done",
        };
        let content = html! {
            section.empty data-locked[matches!(self.code, Code::Unauthorized)] {
                h1 { (title) }
                #problem { (self.explanation()) }
            }
        };
        (self.code.status(), Page::new(None, title, content)).into_response()
    }
}

/// Makes a page of the bare text with which axum refuses an address or a form that it cannot read.
pub(super) async fn dress(response: Response) -> Response {
    let kind = response.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes);
    if !response.status().is_client_error() || !kind.is_some_and(|it| it.starts_with(b"text/plain"))
    {
        return response;
    }
    let status = response.status();
    let why = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    (status, Problem::invalid(String::from_utf8_lossy(&why))).into_response()
}
