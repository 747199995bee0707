//! The one project of a shared store whose conversations go by its folder, for want of a name.

use crate::cell::cells;
use crate::{Result, Store};

impl Store {
    /// Its folder and its use cases, which are these if there was no such project yet.
    pub async fn unnamed_project(&self, folder: &str, use_cases: &str) -> Result<(String, String)> {
        let sql = "INSERT INTO unnamed_project (one, folder, use_cases) VALUES (1, $1, $2) \
                   ON CONFLICT (one) DO UPDATE SET one = 1 RETURNING folder, use_cases";
        Ok(self.pool.all(sql, &cells![folder, use_cases]).await?.pop().unwrap_or_default())
    }

    pub async fn change_unnamed_project(&self, use_cases: &str) -> Result<()> {
        self.pool.execute("UPDATE unnamed_project SET use_cases = $1", &cells![use_cases]).await
    }
}
