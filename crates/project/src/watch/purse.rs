//! What a watch has spent. Under a limit it is kept on disk, so that a restart refunds nothing.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use tackroom_core::Cost;
use tokio_util::sync::CancellationToken;

use super::{Ending, WatchOrder};
use crate::Result;
use crate::state_file::{read_state, remove_state, write_state};

#[derive(Clone, Debug)]
pub(super) struct Purse {
    file: PathBuf,
    limit: Option<f64>,
    account: Arc<Mutex<Account>>,
    /// Stops every run.
    stop: CancellationToken,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Account {
    spent: Cost,
    /// Why the sum could not be saved.
    #[serde(skip)]
    fault: Option<String>,
}

impl Purse {
    pub(super) fn open(folder: &Path, order: &WatchOrder, stop: CancellationToken) -> Result<Self> {
        let (file, limit) = (folder.join("spent.json"), order.max_cost_usd);
        let purse = Self { file, limit, account: Arc::default(), stop };
        if order.fresh {
            purse.close()?;
        } else if limit.is_some() {
            *purse.account() = read_state(&purse.file)?.unwrap_or_default();
        }
        Ok(purse)
    }

    pub(super) fn carried_over(&self) -> Option<String> {
        let spent = Some(self.spent()).filter(|spent| *spent != Cost::ZERO)?;
        Some(format!(
            "{spent} from before the restart counts against the limit; `--fresh` forgets it"
        ))
    }

    pub(super) fn pay(&self, cost: Cost) {
        let mut account = self.account();
        account.spent += cost;
        let Some(limit) = self.limit else { return };
        if let Err(error) = write_state(&self.file, &*account) {
            account.fault = Some(error.to_string());
        }
        if account.fault.is_some() || account.spent.usd().is_none_or(|usd| usd > limit) {
            self.stop.cancel();
        }
    }

    pub(super) fn spent(&self) -> Cost {
        self.account().spent
    }

    /// Why nothing more may be started, if that is so.
    pub(super) fn ending(&self) -> Option<Ending> {
        let (limit, account) = (self.limit?, self.account());
        match (&account.fault, account.spent.usd()) {
            (Some(fault), _) => Some(Ending::Trouble(fault.clone())),
            (_, None) => Some(Ending::Trouble(
                "what a model call cost is unknown, so the limit cannot be kept: \
                 give the model a `price`, and watch again with `--fresh`"
                    .to_owned(),
            )),
            (_, Some(usd)) => (usd >= limit).then_some(Ending::Spent { limit }),
        }
    }

    /// The next watch starts from nothing.
    pub(super) fn close(&self) -> Result<()> {
        remove_state(&self.file)
    }

    fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
