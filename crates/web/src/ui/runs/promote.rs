//! Making a case of a run.

use axum::Form;
use axum::extract::{Path, State};
use maud::{Markup, html};
use serde::Deserialize;
use tackroom_project::{PromoteOrder, Promotion};

use super::head::{self, Tab};
use super::record;
use crate::ui::parts::{self, Tone};
use crate::ui::{Address, Page, Problem, Result, Text, Ui};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Order {
    id: String,
    /// The position in the trace at which a visit begins, or nothing for the whole run.
    visit: String,
}

pub(super) async fn form(State(ui): State<Ui>, Path(name): Path<String>) -> Result<Page> {
    let record = record(&ui.runs, &name).await?;
    let content = html! {
        form #promote .card.padded.stack.narrow method="post"
            action=(Address::run(&record.report.run).join("promote")) {
            .stack.tight {
                h2 { "Make a case of this run" }
                p.muted {
                    "The case holds the task, the files that the run started from, and its checks, so that "
                    code { "tackroom eval" } " can tell whether a later harness gets it right. "
                    "It is written to " code { ".tackroom/evals/" } ", and nothing is committed."
                }
            }
            label.field {
                "What to keep"
                select name="visit" {
                    option value="" { "The whole run" }
                    @for stay in record.timeline().iter().filter(|stay| stay.report.agent_ran) {
                        option value=(stay.first) {
                            "Only step " (Text(&stay.place.step))
                            @if stay.place.visit > 1 { ", visit " (stay.place.visit) }
                        }
                    }
                }
            }
            label.field {
                "The case’s id"
                input name="id" autocomplete="off" placeholder="Made from the title, if left empty";
            }
            .row { button.primary { "Write the case" } }
        }
    };
    Ok(head::page(&record, Tab::Promote, content).live(false))
}

pub(super) async fn promote(
    State(ui): State<Ui>,
    Path(name): Path<String>,
    Form(given): Form<Order>,
) -> Result<Page> {
    ui.aside(async move |runs| {
        let record = record(runs, &name).await?;
        let id = Some(given.id.trim().to_owned()).filter(|id| !id.is_empty());
        let mut order = PromoteOrder { id, ..PromoteOrder::default() };
        if !given.visit.is_empty() {
            let stay = record.timeline().into_iter().find(|it| it.first.to_string() == given.visit);
            let place = stay.ok_or_else(|| Problem::invalid("The run has no such visit."))?.place;
            (order.step, order.visit) = (Some(place.step.to_string()), Some(place.visit));
        }
        let made = runs.promote(&record.report.run, &order).await?;
        Ok(head::page(&record, Tab::Promote, written(&made)).live(false))
    })
    .await
}

fn written(made: &Promotion) -> Markup {
    let files = made.patches.iter().chain(&made.tape).map(|file| file.display().to_string());
    let lists = [
        ("Its checks", made.checks.clone()),
        ("Only in the flow", made.left_in_flow.clone()),
        ("Written with it", files.collect()),
    ];
    let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
    let content = html! {
        (parts::facts(lists.map(|(what, names)| (what, html! { (Text(names.join(", "))) }))))
        .spread {
            p { "Read it, try it, and commit it." }
            (parts::command(&format!("tackroom eval --id {}", made.id)))
        }
    };
    html! {
        #written .stack role="status" {
            (parts::notice(Tone::Good, format!("Wrote `{}`", made.file.display()), content))
            @for warning in &made.warnings {
                (parts::notice(Tone::Warn, "Before you commit it", Problem::from(warning.clone()).explanation()))
            }
            @if let Ok(case) = std::fs::read_to_string(made.checkout.join(&made.file)) {
                .card.whole { (parts::block(&case)) }
            }
        }
    }
}
