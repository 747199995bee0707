//! What this process knows of the database going away and coming back.

use std::convert::Infallible;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use crate::Store;

/// How long an outage may last before the work that waits for it fails.
pub(crate) const PATIENCE: Duration = Duration::from_mins(5);
/// Anything shorter is a connection that had to be made anew.
const NOTICEABLE: Duration = Duration::from_secs(2);
/// A server that is this slow to answer may have kept others waiting too.
const STALL: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub(crate) struct Contact(watch::Sender<Latest>);

#[derive(Clone, Debug, Default)]
struct Latest {
    /// Since when, and why, while it is away.
    lost: Option<(Instant, String)>,
    regained: Option<Instant>,
}

impl Contact {
    /// Says for how long it has been.
    pub(crate) fn lost(&self, cause: &str) -> Duration {
        let mut age = Duration::ZERO;
        self.0.send_if_modified(|latest| {
            let is_news = latest.lost.is_none();
            age = latest.lost.get_or_insert((Instant::now(), cause.to_owned())).0.elapsed();
            is_news
        });
        age
    }

    /// The database has answered, after so long a `wait`.
    pub(crate) fn made(&self, wait: Duration) {
        self.0.send_if_modified(|latest| {
            let is_news = latest.lost.take().is_some() || wait >= STALL;
            if is_news {
                latest.regained = Some(Instant::now());
            }
            is_news
        });
    }
}

impl Store {
    /// Whether work that is begun now would only wait for the database.
    pub fn is_away(&self) -> bool {
        let latest = self.pool.contact.0.borrow();
        latest.lost.as_ref().is_some_and(|(since, _)| since.elapsed() >= NOTICEABLE)
    }

    /// When its last outage or stall ended. Until then, others may have been unable to write.
    pub fn regained(&self) -> Option<Instant> {
        self.pool.contact.0.borrow().regained
    }

    /// Tells of each outage and of its end, since work that waits in silence looks stuck.
    pub async fn report_outages(&self, tell: impl Fn(&str)) -> Infallible {
        let mut latest = self.pool.contact.0.subscribe();
        loop {
            latest.wait_for(|latest| latest.lost.is_some()).await.ok();
            tokio::time::sleep(NOTICEABLE).await;
            let lost = latest.borrow().lost.clone();
            if let Some((_, cause)) = lost.filter(|_| self.is_away()) {
                let minutes = PATIENCE.as_secs() / 60;
                tell(&format!("the database is away; waiting up to {minutes} minutes: {cause}"));
                latest.wait_for(|latest| latest.lost.is_none()).await.ok();
                tell("the database is back");
            }
        }
    }
}
