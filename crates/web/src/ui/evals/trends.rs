//! Pass rate, cost and time over versions of the harness.

use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;
use tackroom_core::Cost;
use tackroom_eval::ledger::{Entry, History, Point};

use super::figures::{self, count};
use super::list::{self, View};
use super::plot::{Mark, Plot};
use crate::ui::parts;
use crate::ui::{Address, Page, Result, Section, Text, Ui};

const SURVEYED: u32 = 500;
/// More would be closer than a finger is wide.
const MOST_POINTS: usize = 60;

const COLUMNS: [(&str, &str); 6] = [
    ("Started", ""),
    ("Harness", "wide"),
    ("Pass rate", ""),
    ("Cost", "num wide"),
    ("Time", "num wide"),
    ("Of", "wide"),
];

#[derive(Deserialize)]
pub(super) struct Asked {
    /// The eval whose series is in colour.
    like: Option<String>,
}

pub(super) async fn page(State(ui): State<Ui>, Query(asked): Query<Asked>) -> Result<Page> {
    let evals = ui.aside(async |runs| Ok(runs.evals(false, 0, SURVEYED).await?)).await?;
    let all = History::of_evals(&evals);
    let choose = |eval: &Entry| Address::new("/evals/trends").with("like", &eval.id);
    let content = html! {
        (list::head(View::Trends))
        @if all.points.is_empty() {
            (parts::empty("Nothing to plot yet", html! {
                p { "Each eval with live trials adds a point here. A replay is no sample of the model, so it adds none." }
                (parts::command("tackroom eval --trials 3"))
            }))
        } @else {
            (history(&all, asked.like.as_deref(), &super::address, Some(&choose)))
        }
    };
    Ok(Page::new(Section::Evals, "Trends", content))
}

/// The plots and their table. The series of eval `like` is in colour, or else the latest.
/// A point leads to its `address`, and `choose` gives that at which its series is in colour.
pub(super) fn history(
    history: &History<'_>,
    like: Option<&str>,
    address: &dyn Fn(&Entry) -> Address,
    choose: Option<&dyn Fn(&Entry) -> Address>,
) -> Markup {
    let points = &history.points[history.points.len().saturating_sub(MOST_POINTS)..];
    let series = points.iter().find(|it| Some(&*it.entry.id) == like).map_or(0, |it| it.series);
    let plot = |title, label, mark: &dyn Fn(&Point<'_>) -> Option<Mark>| Plot {
        title,
        points,
        marks: points.iter().map(mark).collect(),
        series,
        label,
        address,
    };
    let rate = plot("Pass rate", figures::percent, &|point| {
        let words = figures::rate_in_words(point.rate?);
        point.rate.map(|it| Mark { value: it.estimate, reach: Some([it.low, it.high]), words })
    });
    let cost = plot("Cost of a trial", dollars, &|point| {
        Some(Mark { value: point.cost.usd()?, reach: None, words: point.cost.to_string() })
    });
    let time = plot("Time of a trial", seconds, &|point| {
        Some(Mark { value: point.seconds, reach: None, words: parts::duration(point.seconds) })
    });
    let rows =
        html! { @for point in points.iter().rev() { (row(point, series, address, choose)) } };
    html! {
        (rate.render(Some(1.0), 220.0))
        .columns { (cost.render(None, 150.0)) (time.render(None, 150.0)) }
        ul.caveats.muted.small {
            li { "Each point is one eval, and each band one version of the harness, named by its commit. "
                "A * marks one with uncommitted edits. Bars are 95% intervals." }
            @if choose.is_none() { li { "Reruns of a failure count too, which can make a rate a little too low." } }
            @if points.iter().any(|point| point.series != series) {
                li { "Lines join only evals of the same cases, unedited, on the same models. "
                    "Grey points are of others, so a step to or from one says nothing of the harness." }
            }
            @if points.iter().any(|point| !point.is_whole()) {
                li { "A hollow point leaves out cases that were replayed, or trials that could not be judged." }
            }
            @if points.iter().any(|point| point.cost == Cost::Unknown || point.rate.is_none()) {
                li { "A ? stands where a figure is unknown." }
            }
            @if history.replays > 0 { li { "Left out, since nothing ran live: " (count(history.replays, "replay")) "." } }
            @if history.points.len() > points.len() { li { "Only the latest " (MOST_POINTS) " evals are shown." } }
        }
        .history { (parts::table(&COLUMNS, rows)) }
    }
}

fn row(
    point: &Point<'_>,
    series: usize,
    address: &dyn Fn(&Entry) -> Address,
    choose: Option<&dyn Fn(&Entry) -> Address>,
) -> Markup {
    let (eval, is_other) = (point.entry, point.series != series);
    let mut of = vec![match choose {
        Some(_) => count(point.cases, "case"),
        None => format!("{} passed", point.tally.score()),
    }];
    of.extend(point.models.iter().map(ToString::to_string));
    of.extend((point.replayed > 0).then(|| format!("{} more replayed", point.replayed)));
    of.extend(
        (point.tally.errors > 0)
            .then(|| format!("{} not judged", count(point.tally.errors as usize, "trial"))),
    );
    html! {
        tr.other[is_other] data-row {
            td { a href=(address(eval)) { (parts::time(eval.started)) } }
            td.wide { (figures::harness(&eval.heading)) }
            td { (figures::rated(point.rate)) }
            td.num.wide { (parts::cost(point.cost)) }
            td.num.wide { (parts::duration(point.seconds)) }
            td.wide.muted.small.prose {
                (Text(of.join(", ")))
                @if let Some(choose) = choose.filter(|_| is_other) { " · " a href=(choose(eval)) { "Follow these" } }
            }
        }
    }
}

/// With the cents, and as many more digits as it has.
fn dollars(usd: f64) -> String {
    match brief(usd * 100.0).fract() {
        0.0 => format!("${usd:.2}"),
        _ => format!("${}", brief(usd)),
    }
}

fn seconds(seconds: f64) -> String {
    format!("{}s", brief(seconds))
}

/// A round number without the noise of binary fractions.
fn brief(number: f64) -> f64 {
    (number * 1e9).round() / 1e9
}
