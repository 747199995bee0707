//! Waiting for a provider to come back.

use std::time::Duration;

use tackroom_core::EventKind;

use super::driver::Driver;
use super::error::Halt;
use crate::definition::Step;

const LONGEST_BACKOFF: Duration = Duration::from_secs(300);

/// A provider that has never answered, and does not say when it will, is more likely set up wrong than down.
const PATIENCE_WITH_A_STRANGER: Duration = Duration::from_secs(15);

/// The outage that is going on, if any.
#[derive(Debug, Default)]
pub(super) struct Outage {
    tries: u32,
    waited: Duration,
    /// The run's model calls when it began. One more means that it ended in between.
    turns: u32,
}

impl Outage {
    pub(super) fn end(&mut self) {
        *self = Self::default();
    }

    /// How long to wait before the next try, unless that would take the outage past `patience`.
    fn next(&mut self, asked: Option<Duration>, patience: Duration) -> Option<Duration> {
        let backoff = Duration::from_secs(1 << self.tries.min(16)).min(LONGEST_BACKOFF);
        let wait = asked.filter(|asked| !asked.is_zero()).unwrap_or(backoff);
        self.tries += 1;
        (self.waited.saturating_add(wait) <= patience).then(|| {
            self.waited += wait;
            wait
        })
    }
}

impl<'a> Driver<'a> {
    pub(super) async fn wait_out(
        &mut self,
        step: Option<&'a Step>,
        reason: String,
        asked: Option<Duration>,
    ) -> Result<(), Halt> {
        let turns = self.state().used.turns;
        if turns != self.outage.turns {
            self.outage = Outage { turns, ..Outage::default() };
        }
        let has_answered = turns > 0
            || self
                .state()
                .visits
                .iter()
                .any(|visit| visit.agent.is_some() && visit.reply.is_some());
        let limit = self.limits(step).outage();
        let patience = if has_answered || asked.is_some() {
            limit
        } else {
            limit.min(PATIENCE_WITH_A_STRANGER)
        };

        let now = self.run.journal.now();
        let after = |wait| now.saturating_add(wait).unwrap_or(now);
        let Some(wait) = self.outage.next(asked, patience) else {
            let detail = match asked {
                Some(wait) => {
                    format!("until {:.0}, longer than `limits.outage_seconds` allows", after(wait))
                }
                None => format!("after {} seconds of waiting", self.outage.waited.as_secs()),
            };
            return Err(Halt::error(format!("the provider is unavailable {detail}: {reason}")));
        };
        self.record(step, EventKind::Waiting { reason, until: after(wait) }).await?;
        let slept = self.interrupt.run_until_cancelled(tokio::time::sleep(wait)).await;
        self.run.journal.discount_wait();
        slept.ok_or_else(Halt::interrupted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_unless_the_provider_names_one_and_end_with_our_patience() {
        let mut outage = Outage::default();
        let mut next = |asked: Option<u64>| {
            outage
                .next(asked.map(Duration::from_secs), Duration::from_secs(60))
                .map(|wait| wait.as_secs())
        };
        let waits = [next(None), next(None), next(Some(30)), next(None), next(None), next(None)];
        assert_eq!(waits, [Some(1), Some(2), Some(30), Some(8), Some(16), None]);
    }
}
