//! What comes with a store on Postgres: moving there, and hearing of its outages.

use std::convert::Infallible;

use tackroom_core::{Diagnostic, RunId};
use tackroom_store::Copied;

use crate::home::DATABASE;
use crate::{Error, Result, Runs};

impl Runs {
    /// Copies the state folder's SQLite store into the shared one.
    pub async fn copy_store(&self) -> Result<Copied> {
        if !self.store.is_shared() {
            let error =
                Diagnostic::new(format!("{DATABASE} does not name a database to copy into"));
            return Err(error.help("set it to postgres://USER:PASSWORD@HOST/DATABASE").into());
        }
        let file = self.home.store_file();
        if !file.exists() {
            let error = Diagnostic::new(format!("there is no store at {}", file.display()));
            return Err(error.help("set TACKROOM_HOME to the state folder that has it").into());
        }
        // Half a run would be copied, and its other half never.
        let folders = std::fs::read_dir(self.home.path().join("runs")).into_iter().flatten();
        let mut runs = folders.flatten().map(|it| RunId::new(it.file_name().to_string_lossy()));
        if let Some(run) = runs.find(|run| self.is_held(run)) {
            return Err(Error::invalid(format!(
                "run {run} is under way: copy when it has stopped"
            )));
        }
        Ok(self.store.copy_from(&file).await?)
    }

    /// Tells when the database goes away, and when it is back. It never returns.
    pub async fn report_outages(&self, tell: impl Fn(&str)) -> Infallible {
        self.store.report_outages(tell).await
    }
}
