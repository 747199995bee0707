//! Finds, in a trace, the conversation that a CLI can take up again.

use tackroom_core::{Activity, Spend, Usage};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Conversation<'a> {
    pub(crate) id: &'a str,
    /// All that happened since it began.
    trace: &'a [Activity],
}

impl<'a> Conversation<'a> {
    /// The latest conversation, if it is `agent`'s and a model answered in it. Until one has, the
    /// CLI may not have saved the task, and starting anew loses nothing.
    pub(crate) fn last(agent: &str, history: &'a [Activity]) -> Option<Self> {
        let session = |activity: &'a Activity| match activity {
            Activity::Session { agent, id, .. } => Some((agent.as_str(), id.as_deref())),
            _ => None,
        };
        let latest = history.iter().rev().find_map(session).filter(|(name, _)| *name == agent)?;
        let trace = &history[history.iter().position(|it| session(it) == Some(latest))?..];
        let answered = |activity: &Activity| {
            matches!(
                activity,
                Activity::Spent(_) | Activity::Message { .. } | Activity::ToolCall(_)
            )
        };
        trace.iter().any(answered).then_some(Self { id: latest.1?, trace })
    }

    pub(crate) fn spends(self) -> impl DoubleEndedIterator<Item = &'a Spend> {
        self.trace.iter().filter_map(Activity::spend)
    }

    pub(crate) fn usage(self) -> Usage {
        total(self.spends().map(|spend| spend.usage))
    }
}

pub(crate) fn total(usages: impl IntoIterator<Item = Usage>) -> Usage {
    let mut total = Usage::default();
    usages.into_iter().for_each(|usage| total += usage);
    total
}

/// The tokens in a running total that have not been counted yet.
pub(crate) fn beyond(counted: Usage, total: Usage) -> Usage {
    Usage {
        input: total.input.saturating_sub(counted.input),
        output: total.output.saturating_sub(counted.output),
        cache_read: total.cache_read.saturating_sub(counted.cache_read),
        cache_write: total.cache_write.saturating_sub(counted.cache_write),
    }
}
