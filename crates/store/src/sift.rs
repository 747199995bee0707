//! Counting, searching and sorting runs, each in one pass over the index `runs_to_sift`.

use std::collections::BTreeSet;
use std::path::Path;

use tackroom_core::{Event, RunId, Status};

use crate::cell::{Cell, cells};
use crate::{Dialect, Result, RunRow, Store};

/// Which runs are meant. Trials never are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sieve<'a> {
    /// One of this machine's.
    pub checkout: Option<&'a Path>,
    /// Each must be in the title or begin the id. Capitals do not count.
    pub words: &'a str,
    pub flow: Option<&'a str>,
    /// Those that stopped with this status, if any, and these others.
    pub standing: Option<(Option<Status>, &'a [RunId])>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sort {
    #[default]
    Newest,
    Costliest,
    Longest,
}

/// A `WHERE` clause, and the values in it.
struct Condition {
    sql: String,
    values: Vec<Cell>,
}

impl Condition {
    fn bind(&mut self, value: impl Into<Cell>) -> String {
        self.values.push(value.into());
        format!("${}", self.values.len())
    }

    fn and(&mut self, sql: &str) {
        self.sql += &format!(" AND ({sql})");
    }
}

impl Store {
    /// How many runs of each flow have stopped with each status.
    pub async fn count_stopped(&self, sieve: Sieve<'_>) -> Result<Vec<(Status, String, u64)>> {
        let Condition { sql, values } = self.condition(sieve);
        let sql = format!(
            "SELECT status, flow, COUNT(*) FROM runs WHERE {sql} AND status IS NOT NULL \
             GROUP BY status, flow"
        );
        let read = |(status, flow, count): (String, String, i64)| {
            Some((serde_json::from_value(status.into()).ok()?, flow, count.unsigned_abs()))
        };
        Ok(self.readers.all(&sql, &values).await?.into_iter().filter_map(read).collect())
    }

    /// The runs that a process drives, or died driving.
    pub async fn unstopped(&self, sieve: Sieve<'_>) -> Result<Vec<RunRow>> {
        let Condition { sql, values } = self.condition(sieve);
        self.run_rows(&format!("{sql} AND status IS NULL"), &values).await
    }

    /// Unless it cannot be read.
    pub async fn last_event(&self, run: &RunId) -> Result<Option<Event>> {
        let sql = "SELECT body FROM events WHERE run = $1 ORDER BY seq DESC LIMIT 1";
        let body = self.pool.column::<String>(sql, &cells![run]).await?.pop();
        Ok(body.and_then(|body| serde_json::from_str(&body).ok()))
    }

    pub async fn sift(
        &self,
        sieve: Sieve<'_>,
        sort: Sort,
        skip: u32,
        limit: u32,
    ) -> Result<Vec<RunRow>> {
        let first = match sort {
            Sort::Newest => "",
            Sort::Costliest => "cost_usd DESC NULLS LAST, ",
            Sort::Longest => "worked_ms DESC, ",
        };
        // As a sum it has no index of its own, by which every row would be read to be judged.
        let order = format!("ORDER BY {first}started_us + 0 DESC, id");
        let mut condition = self.condition(sieve);
        let page = format!("LIMIT {} OFFSET {}", condition.bind(limit), condition.bind(skip));
        let Condition { sql, values } = condition;
        let clause = format!("id IN (SELECT id FROM runs WHERE {sql} {order} {page}) {order}");
        self.run_rows(&clause, &values).await
    }

    fn condition(&self, Sieve { checkout, words, flow, standing }: Sieve<'_>) -> Condition {
        let mut condition = Condition { sql: "is_trial = 0".to_owned(), values: Vec::new() };
        if let Some(checkout) = checkout {
            // Joined, so that the index by checkout is not taken either.
            let place = condition.bind(format!("{}{}", self.machine.id, checkout.display()));
            condition.and(&format!("machine || checkout = {place}"));
        }
        if let Some(flow) = flow {
            let flow = condition.bind(flow);
            condition.and(&format!("flow = {flow}"));
        }
        if let Some((status, others)) = standing {
            let others = others.iter().map(|run| condition.bind(run)).chain(["''".to_owned()]);
            let others = others.collect::<Vec<_>>().join(", ");
            let status = condition.bind(status.map(|status| status.to_string()));
            condition.and(&format!("status = {status} OR (status IS NULL AND id IN ({others}))"));
        }
        let like = if self.pool.dialect == Dialect::Postgres { "ILIKE" } else { "LIKE" };
        for word in words.split_whitespace() {
            let word = word.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_");
            let mut places = vec![("id", format!("{word}%"))];
            places.extend(spellings(&word).iter().map(|word| ("title", format!("%{word}%"))));
            let tests = places.into_iter().map(|(column, pattern)| {
                format!("{column} {like} {} ESCAPE '\\'", condition.bind(pattern))
            });
            let any = tests.collect::<Vec<_>>().join(" OR ");
            condition.and(&any);
        }
        condition
    }
}

/// As typed, small, in capitals and with one. The databases equate only the cases of ASCII letters.
fn spellings(word: &str) -> BTreeSet<String> {
    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
    let initial = first.to_uppercase() + &rest.to_lowercase();
    let all = [word.to_owned(), word.to_lowercase(), word.to_uppercase(), initial];
    all.iter().map(|spelling| spelling.to_ascii_lowercase()).collect()
}
