//! The style sheet, the script and the icon, which are all that a page loads.

use std::sync::LazyLock;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;
use tackroom_core::Digest;

use super::{Address, Ui};

pub(super) const FOLDER: &str = "/assets";

pub(super) const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/parts.css"),
    include_str!("runs/style.css"),
    include_str!("evals/style.css"),
    include_str!("transcripts/style.css"),
    include_str!("chat/style.css"),
);

const SCRIPT: &str = concat!(
    include_str!("assets/page.js"),
    include_str!("assets/keys.js"),
    include_str!("runs/script.js"),
    include_str!("transcripts/script.js"),
    include_str!("chat/script.js"),
);

pub(super) const ICON: &str = include_str!("assets/icon.svg");

/// It changes with the content, so a browser may keep what it has fetched.
pub(super) fn address(file: &str) -> Address {
    static VERSION: LazyLock<String> =
        LazyLock::new(|| Digest::default().part(STYLE).part(SCRIPT).part(ICON).finish());
    Address::new(FOLDER).join(file).with("v", &VERSION[..12])
}

pub(super) fn routes() -> Router<Ui> {
    let files = [
        ("style.css", "text/css; charset=utf-8", STYLE),
        ("script.js", "text/javascript; charset=utf-8", SCRIPT),
        ("icon.svg", "image/svg+xml", ICON),
    ];
    files.into_iter().fold(Router::new(), |router, (name, kind, content)| {
        let headers = [(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=31536000, immutable")];
        router.route(&format!("{FOLDER}/{name}"), get(async move || (headers, content)))
    })
}
