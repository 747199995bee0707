//! A step and its variants, side by side.

use tackroom_core::{Cost, Verdict, text};
use tackroom_eval::compare::{Column, Lineup};
use tackroom_project::CompareOrder;

use super::eval::{paragraphs, rate, used};
use super::paint::{Paint, duration};
use super::table::table;

/// How much of an output a column shows.
const WIDTH: usize = 32;
const LINES: usize = 8;

/// What a comparison may spend.
pub(crate) fn outlay(order: &CompareOrder, recorded: Cost) -> String {
    let runs = order.variants.len() * order.trials as usize;
    let money = match recorded.usd() {
        Some(usd) => format!("{} at what the recorded step cost", Cost::Known(usd * runs as f64)),
        None => "what the recorded step cost is unknown".to_owned(),
    };
    let cap = match order.max_cost_usd {
        Some(usd) => format!("No trial starts past {}.", Cost::Known(usd)),
        None => "`--max-cost` sets a cap.".to_owned(),
    };
    format!(
        "At most {} of step `{}`: {money}. {cap}",
        text::count(runs, "trial"),
        order.step.plain()
    )
}

pub(crate) fn lineup(lineup: &Lineup) -> String {
    let row = |label: &str, cell: &dyn Fn(&Column) -> String| -> Vec<String> {
        [label.faint()].into_iter().chain(lineup.columns.iter().map(cell)).collect()
    };
    let mut rows = vec![
        row("", &|column| column.name.strong()),
        row("passed", &passed),
        row("rate (95%)", &|column| column.rate.map(rate).unwrap_or_default()),
        row("cost", &|column| column.seconds.map(|_| column.cost.to_string()).unwrap_or_default()),
        row("time", &|column| column.seconds.map(duration).unwrap_or_default()),
        row("trace", &|column| {
            column.shown().and_then(|take| take.run.as_ref()).map(Paint::plain).unwrap_or_default()
        }),
    ];
    let height = lineup.columns.iter().map(|column| output(column).len()).max().unwrap_or_default();
    rows.extend((0..height).map(|line| {
        let label = if line == 0 { "output" } else { "" };
        row(label, &|column| output(column).get(line).map(Paint::plain).unwrap_or_default())
    }));

    let troubles = lineup.columns.iter().flat_map(|column| {
        let first = |verdict| column.takes.iter().find(|take| take.verdict == verdict);
        [Verdict::Fail, Verdict::Error].into_iter().filter_map(first).map(|take| {
            let run = take.run.as_ref().map(|run| format!("  {run}").faint()).unwrap_or_default();
            [take.verdict.bad(), column.name.strong(), take.reason.plain() + &run]
        })
    });
    let ending = match &lineup.cut_short {
        Some(why) => format!("It stopped early because {why}."),
        None if !lineup.has_a_verdict() => "No trial could be judged.".to_owned(),
        None => {
            "`tackroom runs show ID --trace` opens a trace; `--json` has every output.".to_owned()
        }
    };
    let ending = format!("{} {}", ending.plain(), used(lineup.agent_runs, lineup.cost));
    paragraphs([table(rows), table(troubles), ending])
}

fn passed(column: &Column) -> String {
    let errors = match column.tally.errors {
        0 => String::new(),
        errors => format!(", {}", text::count(errors as usize, "error")),
    };
    column.tally.score() + &errors
}

fn output(column: &Column) -> Vec<String> {
    let whole = column.shown().map(|take| match &take.output {
        Some(output) => output.to_string(),
        None => text::printable(&take.answer).replace('\t', " "),
    });
    let mut lines = Vec::new();
    for line in whole.unwrap_or_default().lines().take(LINES + 1) {
        let letters: Vec<_> = line.chars().take(WIDTH * (LINES + 1)).collect();
        let mut rest = letters.as_slice();
        while !rest.is_empty() {
            let space = rest.get(..=WIDTH).and_then(|room| room.iter().rposition(|&c| c == ' '));
            let (row, more) = rest.split_at(space.map_or(WIDTH.min(rest.len()), |at| at + 1));
            lines.push(String::from_iter(row));
            rest = more;
        }
    }
    if lines.len() > LINES {
        lines.truncate(LINES - 1);
        lines.push("…".to_owned());
    }
    lines
}
