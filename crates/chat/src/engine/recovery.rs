//! Finishes the turns that a process left open when it died.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use tokio::time::Instant;

use super::{Engine, Parts, Result};
use crate::error::Halt;
use crate::pulse::{LEASE, allowing_for_outage};
use crate::state::Draft;
use crate::turn::{Stored, Turn};

const LOOK_AGAIN: Duration = Duration::from_millis(25);
const AT_ONCE: usize = 64;

/// A version of a conversation, and when its open turn is taken up if no later one has come.
type Watch = (i64, Instant);

impl Engine {
    /// Finishes open turns whose process has died, and delivers what the webhook has not taken.
    /// Call it at the start and every few seconds. Returns how many turns and replies that was.
    pub async fn recover(&self) -> Result<usize> {
        let mut unsettled = self.unsettled().await?;
        let (mut silent, is_shared) = (HashSet::new(), self.parts.store.is_shared());
        // Most are other instances' and in good hands. One more look at all of them tells which.
        if is_shared && !unsettled.is_empty() {
            tokio::time::sleep(LEASE).await;
            silent.extend(std::mem::replace(&mut unsettled, self.unsettled().await?));
        }
        let see_to = |(id, version): (String, i64)| {
            let watch = silent.contains(&(id.clone(), version)).then(|| (version, Instant::now()));
            async move {
                let finish = |parts: Arc<Parts>, id: String| async move {
                    Ok(settle(&parts, &id, None, watch).await?.1)
                };
                let may_be_dead = watch.is_some() || !is_shared;
                let finished = if may_be_dead { self.alone(&id, finish).await? } else { 0 };
                Ok(finished + self.deliver_if_due(&id).await?)
            }
        };
        // One that fails does not keep the others waiting.
        let results: Vec<_> =
            futures::stream::iter(unsettled).map(see_to).buffer_unordered(AT_ONCE).collect().await;
        results.into_iter().sum()
    }

    /// The id and version of each that has unfinished work, and that this process is not at.
    async fn unsettled(&self) -> Result<Vec<(String, i64)>> {
        let Parts { store, realm, .. } = &*self.parts;
        let all = store.unsettled_conversations(realm.prefix()).await?.into_iter();
        let own = all.filter_map(|(key, version)| Some((realm.own(&key)?, version)));
        Ok(own.filter(|(id, _)| !self.lanes.is_in_use(id) && !self.post.is_in_use(id)).collect())
    }
}

/// Reads a conversation once no turn of it is open. The caller holds its lane, so an open turn is
/// another process's: that is waited for while it shows signs of life, and else finished here.
pub(super) async fn settled(
    parts: &Parts,
    conversation: &str,
    key: Option<&str>,
) -> Result<Option<Stored>> {
    Ok(settle(parts, conversation, key, None).await?.0)
}

/// Also counts the turns that it finished.
async fn settle(
    parts: &Parts,
    conversation: &str,
    key: Option<&str>,
    mut watch: Option<Watch>,
) -> Result<(Option<Stored>, usize)> {
    let mut finished = 0;
    loop {
        let Some(stored) = Stored::read(parts, conversation, key).await? else {
            return Ok((None, finished));
        };
        let Some(open) = stored.state.open.as_ref().filter(|_| stored.answer.is_none()) else {
            return Ok((Some(stored), finished));
        };
        let deadline = match watch {
            Some((version, deadline)) if version == stored.version => deadline,
            Some(_) => Instant::now() + LEASE,
            None => Instant::now() + LEASE.saturating_sub(known_silence(parts, open)),
        };
        watch = Some((stored.version, deadline));
        if Instant::now() < allowing_for_outage(&parts.store, deadline) {
            tokio::time::sleep(LOOK_AGAIN).await;
            continue;
        }
        let come_again = key == Some(&Stored::user_key(&open.message));
        match Box::pin(Turn::new(parts, conversation, stored).take_up(come_again)).await {
            Ok(_) => finished += 1,
            Err(Halt::Overtaken) => {}
            Err(Halt::Failed(error)) => return Err(error),
        }
    }
}

/// By a turn's own word on when it last lived. That counts for nothing where clocks may differ.
fn known_silence(parts: &Parts, open: &Draft) -> Duration {
    let silence = Duration::try_from((parts.clock)().duration_since(open.pulse));
    silence.ok().filter(|_| !parts.store.is_shared()).unwrap_or_default()
}
