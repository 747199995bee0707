//! Finishes the turns that a process left open when it died.

use std::time::{Duration, Instant};

use futures::StreamExt;

use super::{Engine, Parts, Result};
use crate::error::Halt;
use crate::turn::{LEASE, Stored, Turn};

const LOOK_AGAIN: Duration = Duration::from_millis(25);
const AT_ONCE: usize = 64;

impl Engine {
    /// Finishes open turns whose process has died, and delivers what the webhook has not taken.
    /// Call it at the start and every few seconds. Returns how many conversations it saw to.
    pub async fn recover(&self) -> Result<usize> {
        let keys = self.parts.store.unsettled_conversations().await?;
        let mut unsettled: Vec<_> =
            keys.iter().filter_map(|key| self.parts.realm.own(key)).collect();
        unsettled.retain(|id| !self.lanes.is_in_use(id) && !self.post.is_in_use(id));
        let see_to = |id: String| async move {
            self.alone(&id, |parts, id| async move { settled(&parts, &id, None).await }).await?;
            self.deliver(&id).await
        };
        // One that fails does not keep the others waiting.
        let results: Vec<_> =
            futures::stream::iter(unsettled).map(see_to).buffer_unordered(AT_ONCE).collect().await;
        results.into_iter().try_fold(0, |count, result| result.map(|()| count + 1))
    }
}

/// Reads a conversation once no turn of it is open. The caller holds its lane, so an open turn is
/// another process's: that is waited for while it shows signs of life, and else finished here.
pub(super) async fn settled(
    parts: &Parts,
    conversation: &str,
    key: Option<&str>,
) -> Result<Option<Stored>> {
    let mut watched: Option<(i64, Instant)> = None;
    loop {
        let Some(stored) = Stored::read(parts, conversation, key).await? else { return Ok(None) };
        let Some(open) = stored.state.open.as_ref().filter(|_| stored.answer.is_none()) else {
            return Ok(Some(stored));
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
        } else if let Err(Halt::Failed(error)) =
            Box::pin(Turn::new(parts, conversation, stored).take_up()).await
        {
            return Err(error);
        }
    }
}
