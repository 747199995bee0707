//! Exit codes, which scripts rely on.

use std::process::ExitCode;

use tackroom_core::Status;
use tackroom_eval::Outcome;
use tackroom_flow::Standing;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    Blocked = 1,
    /// Bad arguments or invalid files; nothing ran.
    Invalid = 2,
    /// It could not be judged.
    Undecided = 3,
    Paused = 4,
    Interrupted = 130,
}

impl Exit {
    /// What could not be judged because a person interrupted it is reported as that.
    pub(crate) fn unless_interrupted(self, interrupted: bool) -> Self {
        if interrupted && self == Self::Undecided { Self::Interrupted } else { self }
    }
}

impl From<Outcome> for Exit {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Pass => Self::Done,
            Outcome::Fail => Self::Blocked,
            Outcome::Error | Outcome::Inconclusive | Outcome::Stale => Self::Undecided,
        }
    }
}

impl From<Standing> for Exit {
    fn from(standing: Standing) -> Self {
        match standing {
            Standing::Stopped(Status::Done) => Self::Done,
            Standing::Stopped(Status::Blocked) => Self::Blocked,
            Standing::Stopped(Status::Paused) => Self::Paused,
            Standing::Stopped(Status::Error) | Standing::Running => Self::Undecided,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
