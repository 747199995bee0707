//! Totals by agent, day, project and model.

use std::collections::BTreeMap;

use tackroom_core::text;
use tackroom_transcript::{Agent, Spending, Stats, Tally};

use super::amount;
use crate::args::transcripts::Breakdown;
use crate::view::paint::Paint;
use crate::view::table::table;

/// Of each agent, when all three tables are shown.
const ROWS: usize = 7;
const SPENDING: [&str; 6] = ["REQUESTS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST"];

type Row = Vec<String>;

pub(crate) fn stats(stats: &BTreeMap<Agent, Stats<'_>>, only: Option<Breakdown>) -> String {
    let agents: Vec<_> = stats.iter().filter(|(_, stats)| stats.conversations > 0).collect();
    if agents.is_empty() {
        return "No conversation fits.".to_owned();
    }
    let totals = agents.iter().map(|(agent, it)| {
        counts(vec![agent.name().strong(), it.conversations.to_string()], &it.total)
    });
    let mut parts =
        vec![titled(&["AGENT", "CONVERSATIONS", "TURNS", "TOOL CALLS"], totals.collect())];

    let most = if only.is_some() { usize::MAX } else { ROWS };
    let mut is_cut = false;
    for by in [Breakdown::Day, Breakdown::Project, Breakdown::Model] {
        if only.is_some_and(|only| only != by) {
            continue;
        }
        let mut all = Vec::new();
        for (agent, stats) in &agents {
            let rows = rows(**agent, stats, by);
            is_cut |= rows.len() > most;
            all.extend(rows.into_iter().take(most));
        }
        parts.push(match by {
            Breakdown::Day => titled(&["DAY", "AGENT", "TURNS", "TOOL CALLS"], all),
            Breakdown::Project => titled(&["PROJECT", "AGENT", "TURNS", "TOOL CALLS"], all),
            Breakdown::Model => titled(&["MODEL", "AGENT"], all),
        });
    }

    let unpriced: u64 = agents.iter().map(|(_, it)| it.total.spending.bill.unpriced_requests).sum();
    let mut notes = vec!["Costs are estimates at list prices.".to_owned()];
    notes.extend((unpriced > 0).then(|| {
        format!(
            "They leave out {} to models with no list price.",
            text::count(unpriced as usize, "request")
        )
    }));
    notes.extend(is_cut.then(|| "`--by day`, `project` or `model` shows every row.".to_owned()));
    parts.push(notes.join(" ").faint());
    parts.join("\n\n")
}

/// The latest or the dearest first.
fn rows(agent: Agent, stats: &Stats<'_>, by: Breakdown) -> Vec<Row> {
    let lead = |name: Option<String>| {
        vec![name.as_deref().unwrap_or("unknown").plain(), agent.name().to_owned()]
    };
    match by {
        Breakdown::Day => stats
            .by_day
            .iter()
            .rev()
            .map(|it| counts(lead(it.day.map(|day| day.to_string())), &it.tally))
            .collect(),
        Breakdown::Project => stats
            .by_project
            .iter()
            .map(|it| counts(lead(it.project.map(|path| path.display().to_string())), &it.tally))
            .collect(),
        Breakdown::Model => stats
            .by_model
            .iter()
            .map(|it| spending(lead(it.model.map(str::to_owned)), &it.spending))
            .collect(),
    }
}

fn titled(titles: &[&str], rows: Vec<Row>) -> String {
    let header = titles.iter().chain(&SPENDING).map(Paint::faint).collect();
    table([header].into_iter().chain(rows))
}

fn counts(mut row: Row, tally: &Tally) -> Row {
    row.extend([tally.human_turns, tally.tool_calls].map(|count| count.to_string()));
    spending(row, &tally.spending)
}

fn spending(mut row: Row, Spending { requests, usage, bill }: &Spending) -> Row {
    row.push(requests.to_string());
    row.extend([usage.input, usage.output, usage.cache_read, usage.cache_write].map(amount));
    row.push(bill.to_string());
    row
}
