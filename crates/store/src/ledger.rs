//! Evals: what each set out to do, and what it and its cases came to. All that is JSON here.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::cell::{cells, query};
use crate::insert::insert;
use crate::{Result, Store};

/// An eval that begins, or is taken up again.
#[derive(Debug)]
pub struct Beginning<'a> {
    pub id: &'a str,
    pub checkout: &'a Path,
    pub resume_key: &'a str,
    pub at: Timestamp,
    pub heading: String,
    /// An eval whose trials become this one's, and which is then gone.
    pub absorbs: &'a str,
}

#[derive(Debug)]
pub struct EvalRow {
    pub id: String,
    pub checkout: PathBuf,
    /// Whether it began on this machine.
    pub is_here: bool,
    pub started: Timestamp,
    pub heading: String,
    /// Absent until it stops.
    pub report: Option<String>,
}

impl Store {
    pub async fn enter_eval(&self, eval: &Beginning<'_>) -> Result<()> {
        let Beginning { id, checkout, resume_key, at, ref heading, absorbs } = *eval;
        let entered = self.pool.transact(|mut transaction| async move {
            let sql = "INSERT INTO evals (id, machine, checkout, resume_key, started_us, heading) \
                       VALUES ($1, $2, $3, $4, $5, $6) \
                       ON CONFLICT (id) DO UPDATE SET resume_key = $4, heading = $6, report = NULL";
            let values = cells![id, &self.machine.id, checkout, resume_key, at, heading];
            query(sql, &values).execute(&mut *transaction).await?;
            if absorbs != id {
                let sql = "UPDATE trials SET eval = $1 WHERE eval = $2";
                query(sql, &cells![id, absorbs]).execute(&mut *transaction).await?;
                let sql = "DELETE FROM evals WHERE id = $1";
                query(sql, &cells![absorbs]).execute(&mut *transaction).await?;
            }
            Ok(transaction.commit().await?)
        });
        entered.await
    }

    /// This machine's latest eval with this key that began after `since` and has no verdict.
    pub async fn unfinished_eval(
        &self,
        resume_key: &str,
        since: Timestamp,
    ) -> Result<Option<String>> {
        let sql = "SELECT id FROM evals WHERE resume_key = $1 AND machine = $2 AND started_us > $3 \
                   ORDER BY started_us DESC LIMIT 1";
        Ok(self.pool.column(sql, &cells![resume_key, &self.machine.id, since]).await?.pop())
    }

    /// Gives an eval its report, and each case's id its result. If it `is_finished`, none of its
    /// trials is ever used again.
    pub async fn end_eval(
        &self,
        eval: &str,
        report: &str,
        cases: impl IntoIterator<Item = (&str, String)>,
        is_finished: bool,
    ) -> Result<()> {
        let sql = match is_finished {
            true => "UPDATE evals SET report = $1, resume_key = NULL WHERE id = $2",
            false => "UPDATE evals SET report = $1 WHERE id = $2",
        };
        let row = |(number, (case, result))| cells![eval, case, number, result];
        let rows = &Vec::from_iter((0_i64..).zip(cases).map(row));
        let ended = self.pool.transact(|mut transaction| async move {
            query(sql, &cells![report, eval]).execute(&mut *transaction).await?;
            let forget = "DELETE FROM eval_cases WHERE eval = $1";
            query(forget, &cells![eval]).execute(&mut *transaction).await?;
            insert(&mut transaction, "eval_cases (eval, case_id, number, result)", rows).await?;
            Ok(transaction.commit().await?)
        });
        ended.await
    }

    /// The evals of this machine's `checkout`, or all: the newest first, but for the first `skip`.
    pub async fn evals(
        &self,
        checkout: Option<&Path>,
        skip: u32,
        limit: u32,
    ) -> Result<Vec<EvalRow>> {
        let mut values = Vec::from(cells![limit, skip]);
        values.extend(checkout.into_iter().flat_map(|it| cells![it, &self.machine.id]));
        let condition =
            if checkout.is_some() { "WHERE checkout = $3 AND machine = $4" } else { "" };
        let sql = format!(
            "SELECT * FROM evals {condition} ORDER BY started_us DESC, id LIMIT $1 OFFSET $2"
        );
        self.pool.rows(&sql, &values).await?.iter().map(|row| self.eval_row(row)).collect()
    }

    pub async fn eval(&self, id: &str) -> Result<Option<EvalRow>> {
        let rows = self.pool.rows("SELECT * FROM evals WHERE id = $1", &cells![id]).await?;
        rows.first().map(|row| self.eval_row(row)).transpose()
    }

    /// The ids of the first two evals whose ids begin so.
    pub async fn evals_like(&self, prefix: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM evals WHERE id >= $1 AND id < $2 ORDER BY id LIMIT 2";
        self.pool.column(sql, &cells![prefix, format!("{prefix}~")]).await
    }

    /// The results of an eval's cases, in their order.
    pub async fn case_results(&self, eval: &str) -> Result<Vec<String>> {
        let sql = "SELECT result FROM eval_cases WHERE eval = $1 ORDER BY number";
        self.pool.column(sql, &cells![eval]).await
    }

    pub async fn case_result(&self, eval: &str, case: &str) -> Result<Option<String>> {
        let sql = "SELECT result FROM eval_cases WHERE eval = $1 AND case_id = $2";
        Ok(self.pool.column(sql, &cells![eval, case]).await?.pop())
    }

    fn eval_row(&self, row: &AnyRow) -> Result<EvalRow> {
        Ok(EvalRow {
            id: row.try_get("id")?,
            checkout: row.try_get::<String, _>("checkout")?.into(),
            is_here: row.try_get::<String, _>("machine")? == self.machine.id,
            started: Timestamp::from_microsecond(row.try_get("started_us")?).unwrap_or_default(),
            heading: row.try_get("heading")?,
            report: row.try_get("report")?,
        })
    }
}
