//! The one form of every answer that is not a success.

use std::time::Duration;

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use tackroom_core::text;

/// Why a request was not carried out.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Refusal {
    error: Reason,
    #[serde(skip)]
    retry_after: Option<Duration>,
    #[serde(skip)]
    cause: Option<Cause>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(inline)]
struct Reason {
    code: Code,
    /// For the developer of the caller, not for the user.
    message: String,
}

/// What went wrong inside. It travels with the response to the log, and not to the caller.
#[derive(Clone, Debug)]
pub(crate) struct Cause(pub(crate) String);

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub(crate) enum Code {
    Invalid,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    TooSlow,
    Conflict,
    TooLarge,
    TooMany,
    Internal,
    Unavailable,
}

impl Code {
    pub(crate) fn status(self) -> StatusCode {
        match self {
            Self::Invalid => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::Conflict => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooMany => StatusCode::TOO_MANY_REQUESTS,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    pub(crate) fn because(self, message: impl AsRef<str>) -> Refusal {
        let message = text::clip(message.as_ref(), 1000).into_owned();
        Refusal { error: Reason { code: self, message }, retry_after: None, cause: None }
    }
}

impl Refusal {
    pub(crate) fn too_many(message: impl AsRef<str>, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..Code::TooMany.because(message) }
    }

    pub(crate) fn unavailable() -> Self {
        let message = "the database is away; send the same request again";
        Self { retry_after: Some(Duration::from_secs(1)), ..Code::Unavailable.because(message) }
    }

    pub(crate) fn internal(cause: impl ToString) -> Self {
        let message = "the server failed, and its log says why; the same request may be sent again";
        Self { cause: Some(Cause(cause.to_string())), ..Code::Internal.because(message) }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.error.code.status(), Json(&self)).into_response();
        if let Some(wait) = self.retry_after {
            response.headers_mut().insert(RETRY_AFTER, (wait.as_secs_f64().ceil() as u64).into());
        }
        if matches!(self.error.code, Code::Unauthorized) {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if let Some(cause) = self.cause {
            response.extensions_mut().insert(cause);
        }
        response
    }
}
