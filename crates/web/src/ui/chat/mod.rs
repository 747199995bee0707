//! The pages under `/chat`.

use axum::Router;

use super::Ui;

pub(super) fn routes() -> Router<Ui> {
    Router::new()
}
