//! Where a trial stands in its eval.

use axum::extract::{Path, State};
use maud::{Markup, html};
use tackroom_core::RunId;
use tackroom_project::Runs;

use super::figures::count;
use crate::ui::{Address, Problem, Result, Ui, parts};

/// How many cases each way are looked through for one that has a trace.
const REACH: usize = 20;

/// Leads from a trial to its case, in its eval.
pub(super) async fn case(State(ui): State<Ui>, Path(run): Path<String>) -> Result<Address> {
    ui.aside(async move |runs| {
        let found = runs.eval_of(&runs.find(&run).await.map_err(Problem::missing)?).await?;
        let (eval, case) =
            found.ok_or_else(|| Problem::not_found("That run is no trial of an eval."))?;
        Ok(Address::new("/evals").join(eval).join("case").with("id", case))
    })
    .await
}

/// The way to the trials before and after one, in the order of its eval's page. One that has not
/// ended has no place there yet.
pub(in crate::ui) async fn neighbours(runs: &Runs, run: &RunId) -> Result<Markup> {
    let Some((eval, case)) = runs.eval_of(run).await? else { return Ok(html! {}) };
    let sheet = super::sheet(runs, &eval).await?;
    let place = sheet.cases.iter().position(|it| it.id == case).unwrap_or_default();
    let near = sheet.cases.iter().take(place + REACH + 1).skip(place.saturating_sub(REACH));
    let rows = runs.rows(&eval, &Vec::from_iter(near)).await?;
    let trials = rows.iter().flat_map(|row| &row.trials).filter(|trial| trial.run.is_some());
    let trials = Vec::from_iter(trials);
    let Some(here) = trials.iter().position(|trial| trial.run.as_ref() == Some(run)) else {
        return Ok(html! {});
    };
    let address = |at: usize| trials.get(at)?.run.as_ref().map(Address::run);
    let own = |end: usize| trials[..end].iter().filter(|trial| trial.case == case).count();
    let place = format!("{} of this case’s {}", own(here + 1), count(own(trials.len()), "trial"));
    Ok(parts::pager(here.checked_sub(1).and_then(address), &place, address(here + 1)))
}
