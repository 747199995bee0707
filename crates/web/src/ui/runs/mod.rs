//! The pages under `/runs`.

use axum::Router;

use super::{Page, Section, Ui, parts};

pub(super) fn routes() -> Router<Ui> {
    Router::new().route("/", axum::routing::get(list))
}

pub(super) async fn list() -> Page {
    Page::new(Section::Runs, "Runs", parts::empty("No runs", maud::html! {}))
}
