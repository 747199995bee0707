//! Finds where a fork stops repeating its parent's history.

use jiff::{SignedDuration, Timestamp};

use crate::json::Json;

/// The history is written in one burst.
const PAUSE: SignedDuration = SignedDuration::from_secs(1);

#[derive(Default)]
pub(super) enum Replay {
    #[default]
    Over,
    Until {
        ordinal: i64,
    },
    /// Until a turn that began after the thread did. Versions without turn ids have only the pause.
    Burst {
        thread: String,
        last: Option<Timestamp>,
    },
}

impl Replay {
    pub(super) fn of(meta: Json<'_>, at: Option<Timestamp>) -> Self {
        let [start, parent, base] =
            meta.pick(["subagent_history_start_ordinal", "forked_from_id", "history_base"]);
        match start.integer() {
            Some(ordinal) => Self::Until { ordinal },
            // With a base, the history stays in the parent's file.
            None if parent.exists() && !base.exists() => {
                Self::Burst { thread: meta.get("id").text().into(), last: at }
            }
            None => Self::Over,
        }
    }

    /// Whether this line is the thread's own.
    pub(super) fn is_over(
        &mut self,
        at: Option<Timestamp>,
        ordinal: Json<'_>,
        kind: &str,
        payload: Json<'_>,
    ) -> bool {
        let is_over = match self {
            Self::Over => true,
            Self::Until { ordinal: start } => ordinal.integer().is_none_or(|it| it >= *start),
            Self::Burst { thread, last } => {
                let turn = payload.get("turn_id").text();
                let has_turns = kind == "task_started" && is_sorted_by_time(&turn);
                let paused =
                    at.zip(*last).is_some_and(|(at, last)| at.duration_since(last) > PAUSE);
                *last = last.filter(|_| !has_turns).map(|last| at.map_or(last, |at| at.max(last)));
                if has_turns { *turn > **thread } else { paused }
            }
        };
        if is_over {
            *self = Self::Over;
        }
        is_over
    }
}

/// A UUID of version 7.
fn is_sorted_by_time(id: &str) -> bool {
    id.len() == 36 && id.as_bytes()[14] == b'7'
}
