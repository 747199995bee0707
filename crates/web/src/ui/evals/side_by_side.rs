//! Two runs side by side, from their first difference.

use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;
use tackroom_core::RunId;
use tackroom_eval::align::{Alignment, Respect};
use tackroom_project::Record;

use super::Medium;
use super::figures::{self, count};
use super::list::{self, View};
use crate::ui::parts::{self, Tone};
use crate::ui::{Address, Page, Problem, Result, Section, Text, Ui};

const PAGE: usize = 200;
/// How many runs the form suggests.
const SUGGESTED: u32 = 30;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Asked {
    left: String,
    right: String,
    /// Only this step of each. `visit` is that of the left run; of the right one it is the last.
    step: Option<String>,
    visit: Option<u32>,
    /// The first pair to show.
    from: Option<usize>,
}

pub(super) fn address(left: &RunId, right: &RunId) -> Address {
    Address::new("/evals/compare").with("left", left).with("right", right)
}

pub(super) async fn page(State(ui): State<Ui>, Query(asked): Query<Asked>) -> Result<Page> {
    ui.aside(async move |runs| {
        let names = [&asked.left, &asked.right].map(|name| name.trim());
        if names.contains(&"") {
            let latest = runs.list(false, SUGGESTED).await?;
            let content = html! {
                (list::head(View::Compare))
                (parts::empty("Put two runs side by side", html! {
                    p { "Any two runs or trials, from the first point at which they differ. "
                        "From an eval, a case that both passed and failed leads straight here." }
                    (form(&asked))
                }))
                datalist #latest { @for run in &latest { option value=(Text(&run.run)) { (Text(&run.title)) } } }
            };
            return Ok(Page::new(Section::Evals, "Side by side", content));
        }
        let record = async |name| Result::<_>::Ok(runs.record(&runs.find(name).await.map_err(Problem::missing)?).await?);
        let records = [record(names[0]).await?, record(names[1]).await?];
        let step = asked.step.as_deref();
        let beats = [records[0].beats(step, asked.visit)?, records[1].beats(step, None)?];
        let content = content(&records, &Alignment::new(&beats[0], &beats[1]), &asked);
        Ok(Page::new(Section::Evals, "Side by side", content))
    })
    .await
}

fn form(asked: &Asked) -> Markup {
    html! {
        form.row.pick action="/evals/compare" {
            @for (name, label, value) in [("left", "Left run", &asked.left), ("right", "Right run", &asked.right)] {
                input name=(name) value=(Text(value)) placeholder={ (label) "'s id" } aria-label=(label)
                    list="latest" autocomplete="off" required;
            }
            button.primary { "Compare" }
        }
    }
}

fn content(records: &[Record; 2], alignment: &Alignment<'_>, asked: &Asked) -> Markup {
    let [left, right] = records.each_ref().map(|record| &record.report.run);
    let of_step =
        |address: Address| address.with("step", asked.step.as_deref().unwrap_or_default());
    let visit = asked.visit.map(|visit| visit.to_string()).unwrap_or_default();
    let at = |from: usize| of_step(address(left, right)).with("visit", &visit).with("from", from);
    let (pairs, firsts) = (&alignment.0, alignment.first_differences());
    let first = firsts.first().map_or(0, |(_, index)| *index);
    // With the last line that they share, for context.
    let from = asked.from.unwrap_or(first.saturating_sub(1)).min(pairs.len().saturating_sub(1));
    let end = pairs.len().min(from + PAGE);
    let jump = |index: usize| match (from..end).contains(&index) {
        true => Address::default().at(format!("pair-{index}")),
        false => at(index),
    };
    let is_cause_unseen = records[0].report.harness.hash != records[1].report.harness.hash
        && firsts.iter().all(|(respect, _)| *respect != Respect::Told);
    let before = (from > 0).then(|| at(from.saturating_sub(PAGE)));
    let place = format!("{} to {end} of {}", from + 1, pairs.len());
    html! {
        (parts::crumbs([("Evals", Address::new("/evals"))]))
        .spread {
            h1 { "Side by side" @if let Some(step) = &asked.step { ": step " code { (Text(step)) } } }
            @if asked.visit.is_none() { a.button href=(of_step(address(right, left))) data-key="s" { "Swap sides" } }
        }
        .sides { @for (side, record) in ["left", "right"].into_iter().zip(records) { (about(side, record)) } }
        @if firsts.is_empty() {
            (parts::notice(Tone::Plain, "The traces do not differ", html! {
                p { "But for times, tokens and ids, they hold the same prompts, calls, answers and checks." }
            }))
        } @else {
            nav.row.landmarks aria-label="First differences" {
                span.muted { "First difference in" }
                @for (key, (respect, index)) in (1..).zip(&firsts) {
                    a.button href=(jump(*index)) data-key=(key) { kbd.wide { (key) } (in_words(*respect)) }
                }
            }
        }
        @if is_cause_unseen {
            p.muted { "The two had different harnesses, though no prompt below shows it: "
                "an agent such as claude loads its rules files without putting them in the trace." }
        }
        .card.facing {
            @if let Some(before) = &before {
                a.gap href=(before) {
                    @if from <= first { "The same up to here: show " } @else { "Show " }
                    (count(from.min(PAGE), "earlier line"))
                }
            }
            (super::pairs::pairs(alignment, from..end, Medium::Site))
        }
        @if pairs.len() > PAGE { (parts::pager(before, &place, (end < pairs.len()).then(|| at(end)))) }
        (parts::hints(&[("j k", "move between differences")]))
    }
}

fn about(side: &str, Record { report, .. }: &Record) -> Markup {
    html! {
        section.card.padded.stack.tight.(side) {
            .row {
                @if report.case.is_some() { (parts::status(report.status.verdict())) } @else { (parts::status(report.status)) }
                a.prose href=(Address::run(&report.run)) {
                    strong { (Text(report.case.as_ref().unwrap_or(&report.title))) }
                }
            }
            (parts::facts([
                ("Harness", html! {
                    code { (Text(report.harness.hash.get(..7).unwrap_or_default())) }
                    span.muted { " on commit " code { (Text(figures::commit(&report.harness))) } }
                }),
                ("Cost", parts::cost(report.cost)),
                ("Time", html! { (parts::duration(report.seconds)) }),
                ("Run", html! { code { (Text(&report.run)) } }),
            ]))
        }
    }
}

fn in_words(respect: Respect) -> &'static str {
    match respect {
        Respect::Told => "what it was told",
        Respect::Said => "what it said",
        Respect::Did => "what it did",
        Respect::Got => "what a tool gave back",
        Respect::Judged => "how it was judged",
    }
}
