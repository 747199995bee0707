//! Reads a request's JSON, within limits of size and time.

use std::time::Duration;

use axum::body::Body;
use futures::StreamExt;
use serde::de::DeserializeOwned;

use crate::refusal::{Code, Refusal};

const PATIENCE: Duration = Duration::from_secs(30);

/// Many clients read no answer until they have sent everything, so some excess is read and dropped.
const EXCESS_BYTES: usize = 32 << 20;

pub(crate) async fn json<T: DeserializeOwned>(body: Body, limit: usize) -> Result<T, Refusal> {
    let late = |_| Code::TooSlow.because(format!("the body took over {} s", PATIENCE.as_secs()));
    let bytes = tokio::time::timeout(PATIENCE, read(body, limit)).await.map_err(late)??;
    let text =
        str::from_utf8(&bytes).map_err(|_| Code::Invalid.because("the body is not UTF-8"))?;
    let mut reader = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let invalid = |why: String| Code::Invalid.because(format!("the body is not valid: {why}"));
    let value =
        serde_path_to_error::deserialize(&mut reader).map_err(|it| invalid(it.to_string()))?;
    reader.end().map(|()| value).map_err(|error| invalid(error.to_string()))
}

async fn read(body: Body, limit: usize) -> Result<Vec<u8>, Refusal> {
    let too_large = || Code::TooLarge.because(format!("a body may hold at most {limit} bytes"));
    let hopeless = |size: usize| size.saturating_sub(limit) > EXCESS_BYTES;
    if hopeless(axum::body::HttpBody::size_hint(&body).lower() as usize) {
        return Err(too_large());
    }
    let (mut chunks, mut bytes, mut size) = (body.into_data_stream(), Vec::new(), 0);
    while !hopeless(size)
        && let Some(chunk) = chunks.next().await
    {
        let chunk = chunk.map_err(|_| Code::Invalid.because("the body broke off"))?;
        size += chunk.len();
        if size <= limit {
            bytes.extend_from_slice(&chunk);
        }
    }
    if size <= limit { Ok(bytes) } else { Err(too_large()) }
}
