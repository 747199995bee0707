//! What one check concludes, in a form that `?` can return.

use tackroom_core::{Finding, Verdict};
use tackroom_host::git::GitError;

/// How many entries a log lists before it only counts them.
const MAX_LISTED: usize = 20;

/// The log of a pass, or why there is none.
pub(crate) type Ruling = Result<String, Objection>;

#[derive(Debug)]
pub(crate) enum Objection {
    /// The work is at fault. The text says what to mend.
    Fail(String),
    /// The work could not be judged.
    Error(String),
}

impl From<GitError> for Objection {
    fn from(error: GitError) -> Self {
        Self::Error(error.to_string())
    }
}

pub(crate) fn finding(name: &str, ruling: Ruling) -> Finding {
    match ruling {
        Ok(log) => Finding::new(name, Verdict::Pass, log),
        Err(Objection::Fail(log)) => Finding::new(name, Verdict::Fail, log),
        Err(Objection::Error(log)) => Finding::new(name, Verdict::Error, log),
    }
}

/// Fails with `advice` and a list of the problems, if there are any.
pub(crate) fn refuse(advice: &str, problems: &[String]) -> Result<(), Objection> {
    if problems.is_empty() {
        return Ok(());
    }
    let listed = problems.iter().take(MAX_LISTED).map(|problem| format!("\n- {problem}"));
    let rest = problems.len().saturating_sub(MAX_LISTED);
    let rest = (rest > 0).then(|| format!("\n- and {rest} more"));
    Err(Objection::Fail(advice.to_owned() + &listed.chain(rest).collect::<String>()))
}
