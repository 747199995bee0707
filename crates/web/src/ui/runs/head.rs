//! What stands at the top of each page of a run.

use maud::{Markup, html};
use tackroom_flow::Standing;
use tackroom_project::Record;

use super::outcome;
use crate::ui::{Address, Page, Section, Text, parts};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tab {
    Overview,
    Trace,
    Changes,
    Promote,
    /// A page below those.
    None,
}

pub(super) fn page(record: &Record, tab: Tab, content: Markup) -> Page {
    let (report, run) = (&record.report, Address::run(&record.report.run));
    let tabs = [
        (Tab::Overview, "Overview", run.clone(), "o"),
        (Tab::Trace, "Trace", run.clone().join("trace"), "t"),
        (Tab::Changes, "Changes", run.clone().join("changes"), "c"),
        (Tab::Promote, "Promote", run.clone().join("promote"), "p"),
    ];
    let content = html! {
        @match &report.case {
            Some(case) => (parts::crumbs([
                ("Evals", Address::new("/evals")),
                (case, Address::new("/evals/trial").join(&report.run)),
            ])),
            None => (parts::crumbs([("Runs", Address::new("/runs"))])),
        }
        (title(record))
        nav.tabs aria-label="Views" {
            @for (it, name, address, key) in tabs {
                a href=(address) data-key=(key) aria-current=[(it == tab).then_some("page")] { (name) }
            }
            a.apart href=(Address::new("/evals/compare").with("left", &report.run))
                title="Put another run beside this one" { "Compare" }
            a href=(run.join("export")) download title="Save this run as one HTML file" { "Export" }
        }
        #view .stack { (content) }
    };
    let section = if report.case.is_some() { Section::Evals } else { Section::Runs };
    Page::new(section, &report.title, content).live(report.status == Standing::Running)
}

pub(super) fn title(Record { report, trace, .. }: &Record) -> Markup {
    html! {
        header.run-title {
            h1 { (Text(&report.title)) }
            p.meta {
                (outcome::verdict(report).map_or_else(|| parts::status(report.status), parts::status))
                span.mono { (Text(&report.run)) }
                @match &report.case {
                    Some(case) => span { "trial of " b { (Text(case)) } },
                    None => span { "flow " b { (Text(&report.flow)) } },
                }
                @if let Some(first) = trace.first() { (parts::time(first.at)) }
                span { (parts::duration(report.seconds)) }
                span { (Text(report.cost)) }
            }
        }
    }
}
