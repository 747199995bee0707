//! What a run can show for itself, in Markdown, for a pull request or an issue.

use serde_json::Value;
use tackroom_core::{Finding, text};

use crate::markdown::{cell, code, quote};
use crate::{Report, VisitReport};

/// GitHub takes 65,536 characters, of which each of three sections gets less than a third.
const SECTION_BYTES: usize = 18_000;

impl Report {
    /// Its checks, its reviews' findings, what a person let through, and its cost.
    pub fn evidence(&self) -> String {
        let finally = (!self.checks.is_empty())
            .then(|| format!("| the final files | | | {} | |\n", verdicts(&self.checks)));
        let rows = self.steps.iter().map(row).chain(finally);
        let table = "| Step | Result | Agent | Checks | Cost |\n|---|---|---|---|---|\n";
        let all_checks = self.steps.iter().flat_map(|visit| &visit.checks).chain(&self.checks);
        let mut approved: Vec<_> = all_checks.filter(|found| found.is_approved()).collect();
        approved.dedup_by_key(|found| &found.log);
        let approved =
            approved.into_iter().map(|it| format!("{}\n\n{}\n", code(&it.name), quote(&it.log)));
        [
            section("Checks", table, rows),
            section("Let through by a person", "", approved),
            section("Review findings", "", self.steps.iter().filter_map(review)),
            format!(
                "### Cost\n\n{}, in {:.0} seconds of work. Run {}, flow {}, harness {}.\n",
                self.cost,
                self.seconds,
                code(self.run.as_str()),
                code(&self.flow),
                code(&self.harness.hash)
            ),
        ]
        .concat()
    }
}

/// If there is no room for all, the last entries stay, since they speak of the final files.
fn section(heading: &str, opening: &str, entries: impl Iterator<Item = String>) -> String {
    let entries: Vec<_> = entries.collect();
    let mut bytes = 0;
    let fits = |entry: &&String| {
        bytes += entry.len();
        bytes <= SECTION_BYTES
    };
    let left_out = entries.len() - entries.iter().rev().take_while(fits).count();
    let note = match left_out {
        _ if entries.is_empty() => return String::new(),
        0 => String::new(),
        _ => format!("The first {left_out} are left out; `tackroom runs show` has them.\n\n"),
    };
    format!("### {heading}\n\n{note}{opening}{}\n\n", entries[left_out..].concat().trim_end())
}

fn row(visit: &VisitReport) -> String {
    let result = match (visit.ended, visit.ok) {
        (true, true) => "ok",
        (true, false) => "not ok",
        (false, _) => "unfinished",
    };
    let (mut agent, mut cost) = (String::new(), String::new());
    if let Some(name) = &visit.agent {
        let model = visit.model.as_deref().map(|model| format!(" on {}", cell(model)));
        let attempts = text::count(visit.attempts as usize, "attempt");
        agent = format!("{}{}, {attempts}", cell(name), model.unwrap_or_default());
        cost = visit.cost.to_string();
    }
    format!("| {} | {result} | {agent} | {} | {cost} |\n", name(visit), verdicts(&visit.checks))
}

fn name(visit: &VisitReport) -> String {
    match visit.visit {
        1 => code(visit.id.as_str()),
        number => format!("{}, visit {number}", code(visit.id.as_str())),
    }
}

fn verdicts(checks: &[Finding]) -> String {
    let verdict = |found: &Finding| match found.is_approved() {
        true => format!("{} **approved**", cell(&found.name)),
        false if found.passed() => format!("{} pass", cell(&found.name)),
        false => format!("{} **{}**", cell(&found.name), found.verdict),
    };
    checks.iter().map(verdict).collect::<Vec<_>>().join(", ")
}

/// A review is a step whose agent's output has a list called `findings`.
fn review(visit: &VisitReport) -> Option<String> {
    let findings =
        visit.output.as_ref().filter(|_| visit.agent_ran)?.get("findings")?.as_array()?;
    if findings.is_empty() {
        return Some(format!("{}: no findings\n\n", name(visit)));
    }
    let words = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let line = |finding: &Value| match finding.as_object() {
        Some(fields) => fields.values().map(words).collect::<Vec<_>>().join(": "),
        None => words(finding),
    };
    let lines: Vec<_> = findings.iter().map(|finding| format!("- {}", line(finding))).collect();
    let count = text::count(findings.len(), "finding");
    Some(format!("{}: {count}\n\n{}\n", name(visit), quote(&lines.join("\n"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_that_is_too_long_keeps_its_last_entries() {
        let entries = ["a", "b", "c"].map(|letter| letter.repeat(SECTION_BYTES / 2));
        let written = section("S", "", entries.clone().into_iter());
        assert!(written.contains("The first 1 are left out") && !written.contains(&entries[0]));
        assert!(written.contains(&entries[1..].concat()));
    }
}
