//! What a check concludes.

use std::fmt;

use serde::{Deserialize, Serialize};

const APPROVED: &str = "Approved by a person, despite this:\n";

/// `Error` means "could not be judged". It is never a pass, and never the agent's failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Fail,
    Error,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Error => "error",
        })
    }
}

/// One check's verdict, with a log that tells an agent or a person what to mend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub name: String,
    pub verdict: Verdict,
    pub log: String,
    /// Which check it was, since names repeat: its list and its position there, as in `flow.0`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub key: String,
}

impl Finding {
    pub fn new(name: impl Into<String>, verdict: Verdict, log: impl Into<String>) -> Self {
        Self { name: name.into(), verdict, log: log.into(), key: String::new() }
    }

    /// Turns a failure that a person has accepted into a pass that says so.
    pub fn approve(&mut self) {
        self.verdict = Verdict::Pass;
        self.log.insert_str(0, APPROVED);
    }

    pub fn is_approved(&self) -> bool {
        self.passed() && self.log.starts_with(APPROVED)
    }

    pub fn passed(&self) -> bool {
        self.verdict == Verdict::Pass
    }
}
