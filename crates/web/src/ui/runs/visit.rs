//! One visit to a step: its checks, what it changed, and all that was said and done in it.

use axum::extract::{Path, Query, State};
use maud::{Markup, html};
use tackroom_core::{StepId, text};
use tackroom_flow::{Node, VisitReport, in_effect};
use tackroom_project::{Record, Stay};

use super::events::Asked;
use super::head::{self, Tab};
use super::{Links, anchor, changes, events, record, timeline};
use crate::ui::{Page, Problem, Result, Text, Ui, parts, trace};

/// The trace below it has the whole.
const LOG_BYTES: usize = 16 << 10;

pub(super) async fn page(
    State(ui): State<Ui>,
    Path((name, step, visit)): Path<(String, String, u32)>,
    Query(asked): Query<Asked>,
) -> Result<Page> {
    ui.aside(async move |runs| {
        let record = record(runs, &name).await?;
        let stays = record.timeline();
        let stay = record.stay(&step, Some(visit)).map_err(Problem::missing)?;
        let links = Links::Pages(&record.report.run);

        let inside = stays.iter().skip_while(|it| it.first <= stay.first);
        let inside = inside.take_while(|it| {
            it.place.step != stay.place.step && stay.place.step.holds(&it.place.step)
        });
        let places: Vec<_> = inside.map(|it| it.place).chain([stay.place]).collect();
        let mut own = in_effect(&record.trace);
        own.retain(|(index, event)| {
            *index >= stay.first && event.place.as_ref().is_some_and(|it| places.contains(&it))
        });

        let before = stays.iter().rfind(|it| it.first < stay.first);
        let after = stays.iter().find(|it| it.first > stay.first);
        let neighbours = html! {
            @for (stay, arrows, key) in [(before, ["← ", ""], "K"), (after, ["", " →"], "J")] {
                @if let Some(Stay { place, .. }) = stay {
                    a.button href=(links.visit(place)) data-key=(key) {
                        (arrows[0]) (Text(place.step.name())) (arrows[1])
                    }
                }
            }
        };
        let content = html! {
            (summary(&record, &stay, neighbours))
            @if let Some(command) = command(&runs.chart(&record).nodes, &stay.place.step) {
                section.stack.tight { h2 { "Command" } .card { (parts::block(command.trim_end())) } }
            }
            @if stay.trees.0 != stay.trees.1 && record.report.case.is_none() {
                section.stack.tight {
                    h2 { "Changes" }
                    (changes::shown(runs, &record, Some(&stay), links).await)
                }
            }
            section #events .stack.tight {
                h2 { "Trace" }
                (events::browser(&record, trace::entries(own), &asked, &links.visit(stay.place)))
            }
        };
        Ok(head::page(&record, Tab::None, content))
    })
    .await
}

fn command<'a>(nodes: &'a [Node], step: &StepId) -> Option<&'a str> {
    let node = nodes.iter().find(|node| node.id.holds(step))?;
    if node.id == *step { node.command.as_deref() } else { command(&node.inner, step) }
}

/// What came of it. `beside` stands at the right of its heading.
pub(super) fn summary(record: &Record, stay: &Stay<'_>, beside: Markup) -> Markup {
    let (report, (tone, word)) = (stay.report, timeline::result(&record.report, stay));
    let fact = |name, value: &Option<String>| value.as_ref().map(|it| (name, html! { (Text(it)) }));
    let facts = [
        fact("Agent", &report.agent),
        fact("Model", &report.model),
        fact("Flow", &report.flow),
        fact("Part", &report.part.as_ref().map(|part| part.title.clone())),
        (report.attempts > 0).then(|| ("Attempts", html! { (report.attempts) })),
        Some(("Time", html! { (timeline::seconds(&stay.ms)) })),
        Some(("Cost", parts::cost(report.cost))),
        report.commits.first().map(|commit| ("Commit", html! { code { (Text(commit.short())) } })),
    ];
    html! {
        section.stack id=(Text(anchor(stay.place))) {
            .spread {
                h2.row.visit {
                    (Text(&report.id))
                    @if report.visit > 1 { span.count { "visit " (report.visit) } }
                    (parts::badge(tone, word))
                }
                .row { (beside) }
            }
            (parts::facts(facts.into_iter().flatten()))
            @if !report.checks.is_empty() {
                .card.checks { @for finding in &report.checks { (parts::finding(finding)) } }
            }
            (answer(report))
        }
    }
}

/// Its structured output, or else what its agent said last or its command printed.
pub(super) fn answer(report: &VisitReport) -> Markup {
    html! {
        @if let Some(output) = &report.output {
            section.stack.tight { h2 { "Output" } .card { (parts::json(output)) } }
        } @else if !report.log.trim().is_empty() {
            section.stack.tight {
                h2 { @if report.agent_ran { "Answer" } @else { "Log" } }
                .card { (parts::block(&text::clip(report.log.trim_end(), LOG_BYTES))) }
            }
        }
    }
}
