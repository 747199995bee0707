//! The pages under `/runs`: the list, one run from each side, and what can be done with one.

mod act;
mod changes;
mod controls;
mod events;
mod file;
mod graph;
mod head;
mod list;
mod outcome;
mod overview;
mod promote;
mod timeline;
mod visit;

use axum::routing::{get, post};
use axum::{Extension, Router};
use tackroom_core::{Place, RunId};
use tackroom_project::{Record, Runs};

pub use self::file::export;
pub(super) use self::list::list;
use super::{Address, Problem, Result, Ui};

pub(super) fn routes() -> Router<Ui> {
    Router::new()
        .route("/", get(list))
        .route("/{run}", get(overview::page))
        .route("/{run}/steps/{step}/{visit}", get(visit::page))
        .route("/{run}/trace", get(events::trace))
        .route("/{run}/events/{index}", get(events::one))
        .route("/{run}/changes", get(changes::page))
        .route("/{run}/patch", get(changes::raw))
        .route("/{run}/export", get(file::download))
        .route("/{run}/promote", get(promote::form).post(promote::promote))
        .route("/{run}/approve", post(act::approve))
        .route("/{run}/reject", post(act::reject))
        .route("/{run}/resume", post(act::resume))
        .route("/{run}/cancel", post(act::cancel))
        .layer(Extension(act::Errands::default()))
}

/// `name` is what the CLI takes: an id, a unique prefix of one, or `last`.
async fn record(runs: &Runs, name: &str) -> Result<Record> {
    Ok(runs.record_by_now(&runs.find(name).await.map_err(Problem::missing)?).await?)
}

/// Where links to the parts of a run lead.
#[derive(Clone, Copy)]
enum Links<'a> {
    Pages(&'a RunId),
    /// Further down in the same file.
    Within,
}

impl Links<'_> {
    fn visit(self, place: &Place) -> Address {
        match self {
            Self::Pages(run) => Address::run(run).join("steps").join(&place.step).join(place.visit),
            Self::Within => Address::default().at(anchor(place)),
        }
    }

    fn event(self, index: usize) -> Address {
        match self {
            Self::Pages(run) => Address::run(run).join("trace").with("at", index),
            Self::Within => Address::default().at(format!("e{index}")),
        }
    }
}

fn anchor(place: &Place) -> String {
    format!("step-{}-{}", place.step, place.visit)
}
