//! The parts of a request as typed values. One that is wrong is refused in the usual form.

use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use super::Api;
use crate::body;
use crate::refusal::{Code, Refusal};

/// The `{id}` in the path.
pub(super) struct Id(pub(super) String);

/// The query string.
pub(super) struct Options<T>(pub(super) T);

/// The body, which is JSON whatever its `Content-Type` says.
pub(super) struct Sent<T>(pub(super) T);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(id)| Self(id)).map_err(|why| Code::Invalid.because(why.body_text()))
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Options<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let query = Query::try_from_uri(&parts.uri);
        query
            .map(|Query(options)| Self(options))
            .map_err(|why| Code::Invalid.because(why.body_text()))
    }
}

impl<T: DeserializeOwned> FromRequest<Arc<Api>> for Sent<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, api: &Arc<Api>) -> Result<Self, Refusal> {
        body::json(request.into_body(), api.limits.body_bytes).await.map(Self)
    }
}
