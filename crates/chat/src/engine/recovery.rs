//! Finishes the turns that a process left open when it died.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;

use super::{Engine, Parts, Result};
use crate::error::Halt;
use crate::turn::{LEASE, Stored, Turn};

const LOOK_AGAIN: Duration = Duration::from_millis(25);
const AT_ONCE: usize = 64;

impl Engine {
    /// Finishes open turns whose process has died, and delivers what the webhook has not taken.
    /// Call it at the start and every few seconds. Returns how many turns and replies that was.
    pub async fn recover(&self) -> Result<usize> {
        let keys = self.parts.store.unsettled_conversations().await?;
        let mut unsettled: Vec<_> =
            keys.iter().filter_map(|key| self.parts.realm.own(key)).collect();
        unsettled.retain(|id| !self.lanes.is_in_use(id) && !self.post.is_in_use(id));
        let see_to = |id: String| async move {
            let finish =
                |parts: Arc<Parts>, id: String| async move { settle(&parts, &id, None).await };
            let (_, finished) = self.alone(&id, finish).await?;
            Ok(finished + self.deliver_if_due(&id).await?)
        };
        // One that fails does not keep the others waiting.
        let results: Vec<_> =
            futures::stream::iter(unsettled).map(see_to).buffer_unordered(AT_ONCE).collect().await;
        results.into_iter().sum()
    }
}

/// Reads a conversation once no turn of it is open. The caller holds its lane, so an open turn is
/// another process's: that is waited for while it shows signs of life, and else finished here.
pub(super) async fn settled(
    parts: &Parts,
    conversation: &str,
    key: Option<&str>,
) -> Result<Option<Stored>> {
    Ok(settle(parts, conversation, key).await?.0)
}

/// Also counts the turns that it finished.
async fn settle(
    parts: &Parts,
    conversation: &str,
    key: Option<&str>,
) -> Result<(Option<Stored>, usize)> {
    let mut finished = 0;
    let mut watched: Option<(i64, Instant)> = None;
    loop {
        let Some(stored) = Stored::read(parts, conversation, key).await? else {
            return Ok((None, finished));
        };
        let Some(open) = stored.state.open.as_ref().filter(|_| stored.answer.is_none()) else {
            return Ok((Some(stored), finished));
        };
        // Clocks differ, so its own word on when it last lived can only shorten the first wait.
        let silent_for =
            Duration::try_from((parts.clock)().duration_since(open.pulse)).unwrap_or_default();
        let deadline = match watched {
            Some((version, deadline)) if version == stored.version => deadline,
            Some(_) => Instant::now() + LEASE,
            None => Instant::now() + LEASE.saturating_sub(silent_for),
        };
        watched = Some((stored.version, deadline));
        if Instant::now() < deadline {
            tokio::time::sleep(LOOK_AGAIN).await;
            continue;
        }
        let come_again = key == Some(&Stored::key(false, &open.message));
        match Box::pin(Turn::new(parts, conversation, stored).take_up(come_again)).await {
            Ok(_) => finished += 1,
            Err(Halt::Overtaken) => {}
            Err(Halt::Failed(error)) => return Err(error),
        }
    }
}
