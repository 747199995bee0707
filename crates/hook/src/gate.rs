//! Decides from a round of checks whether an agent may stop. It does no I/O.

use std::path::{Path, PathBuf};

use tackroom_core::{Finding, TreeId, Verdict, text};

use crate::{Response, Turn};

/// All logs together. Both CLIs cut what is much longer.
const MAX_LOG_BYTES: usize = 8000;

/// What the checks found at one attempt to stop.
#[derive(Debug, Default)]
pub struct Round {
    /// Each with whether it is for the person to hear of, rather than the agent.
    findings: Vec<(Finding, bool)>,
    /// The files that were judged, if they could be read.
    pub tree: Option<TreeId>,
    pub max_blocks: u32,
    /// The paths that differ from the snapshot, if checks were run on them.
    pub changed: Vec<PathBuf>,
}

impl Round {
    /// A round in which no check could run.
    pub fn undecided(why: impl ToString) -> Self {
        let finding = Finding::new("hooks.stop", Verdict::Error, why.to_string());
        Self { findings: vec![(finding, false)], ..Self::default() }
    }

    pub fn add(&mut self, finding: Finding, is_for_person: bool) {
        self.findings.push((finding, is_for_person));
    }

    /// Adds what was found in another worktree.
    pub fn absorb(&mut self, other: Self, worktree: &Path) {
        self.max_blocks = self.max_blocks.max(other.max_blocks);
        for (finding, is_for_person) in other.findings {
            let log = format!("In the worktree {}:\n{}", worktree.display(), finding.log);
            self.add(Finding { log, ..finding }, is_for_person);
        }
    }

    pub fn all_passed(&self) -> bool {
        self.findings.iter().all(|(finding, _)| finding.passed())
    }

    /// Whether the agent has something to mend already.
    pub fn sends_back(&self) -> bool {
        let is_its = |(found, for_person): &(Finding, bool)| !found.passed() && !for_person;
        self.findings.iter().any(is_its)
    }

    /// A failure goes back to the agent `max_blocks` times. What could not be judged goes back once,
    /// since it is seldom the agent's to mend. Whatever is left then is told to the person.
    pub fn rule(self, turn: &mut Turn) -> Response {
        let unmet: Vec<_> = self.findings.iter().filter(|(found, _)| !found.passed()).collect();
        let for_agent: Vec<_> =
            unmet.iter().filter(|(_, for_person)| !for_person).map(|it| &it.0).collect();
        let allowed = match for_agent.iter().any(|found| found.verdict == Verdict::Fail) {
            true => self.max_blocks.max(1),
            false => u32::from(!for_agent.is_empty()),
        };
        if turn.blocks < allowed {
            turn.blocks += 1;
            return Response::refusal(format!(
                "This project's checks must pass before you stop.\n\n{}\n\nMend what your work \
                 caused. If a change named here is not yours, or the person asked for it, leave it \
                 as it is and tell them.",
                logs(&for_agent)
            ));
        }
        (turn.is_open, turn.settled) = (false, self.tree.clone());
        let sent_back = match turn.blocks {
            0 => String::new(),
            blocks => format!(", after it was sent back {}", text::count(blocks as usize, "time")),
        };
        if !turn.saw_prompt() {
            // No prompt will come to start the count again.
            turn.blocks = 0;
        }
        match Vec::from_iter(unmet.iter().map(|it| &it.0)).as_slice() {
            [] => Response::default(),
            unmet => Response::notice(format!(
                "the agent stopped with checks that did not pass{sent_back}.\n\n{}",
                logs(unmet)
            )),
        }
    }
}

fn logs(findings: &[&Finding]) -> String {
    let log = |found: &&Finding| {
        let what = if found.verdict == Verdict::Fail { "failed" } else { "could not be judged" };
        let log = text::clip(found.log.trim_end(), MAX_LOG_BYTES / findings.len());
        format!("Check `{}` {what}:\n{}", found.name, text::printable(&log))
    };
    findings.iter().map(log).collect::<Vec<_>>().join("\n\n")
}
