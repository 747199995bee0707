//! The pages under `/evals`, and an eval's report as one file.

mod case;
mod cases;
mod comparison;
mod eval;
mod facing;
mod figures;
mod file;
mod inquiry;
mod list;
mod pairs;
mod plot;
mod side_by_side;
mod stale;
mod trends;
mod trial;
mod verdict;

use axum::Router;
use axum::routing::get;
use tackroom_core::text;
use tackroom_eval::ledger::{Entry, Purpose, Sheet};
use tackroom_project::Runs;

pub use self::file::eval_report;
pub(super) use self::trial::neighbours;
use super::{Address, Problem, Result, Ui};

const CHOSEN_CHARS: usize = 60;

pub(super) fn routes() -> Router<Ui> {
    Router::new()
        .route("/", get(list::page))
        .route("/trends", get(trends::page))
        .route("/compare", get(side_by_side::page))
        .route("/trial/{run}", get(trial::case))
        .route("/{eval}", get(eval::page))
        .route("/{eval}/report.html", get(file::download))
        .route("/{eval}/case", get(case::page))
        .route("/{eval}/difference", get(case::difference))
}

/// Where markup will be read. A file has no other page to lead to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Medium {
    Site,
    File,
}

fn address(eval: &Entry) -> Address {
    Address::new("/evals").join(&eval.id)
}

/// A case's id may be any text, even `..`, so it is no part of the path.
fn case_address(eval: &Entry, case: &str) -> Address {
    address(eval).join("case").with("id", case)
}

/// What an eval is called, with backquotes around code.
fn title(eval: &Entry) -> String {
    match &eval.heading.purpose {
        Purpose::Eval { chosen, against } => {
            let kind = if eval.heading.is_replaying { "Replay" } else { "Eval" };
            let cases = match chosen.as_slice() {
                [] => "all cases".to_owned(),
                chosen => format!("`{}`", text::headline(&chosen.join(", "), CHOSEN_CHARS)),
            };
            match (against, eval.report().is_some_and(|report| report.compared.is_some())) {
                (Some(revision), _) => format!("{kind} of {cases} against `{revision}`"),
                (None, true) => format!("{kind} of {cases} against the baseline"),
                (None, false) => format!("{kind} of {cases}"),
            }
        }
        Purpose::Compare { step } => format!("Variants of step `{step}`"),
        Purpose::Blame { case } => format!("Blame for `{case}`"),
        Purpose::Split { case } => format!("Split of `{case}`"),
    }
}

fn plain_title(eval: &Entry) -> String {
    title(eval).replace('`', "")
}

async fn sheet(runs: &Runs, eval: &str) -> Result<Sheet> {
    runs.sheet(eval).await?.ok_or_else(|| Problem::not_found(format!("There is no eval `{eval}`.")))
}
