//! What `eval blame` and `eval split` found.

use tackroom_core::text;
use tackroom_eval::blame::{Blame, Conclusion, Suspect};
use tackroom_eval::render::percent;
use tackroom_project::Split;

use super::eval::used;
use super::paint::Paint;
use super::table::table;

const SHOWN_LINES: usize = 12;

pub(crate) fn blame(blame: &Blame) -> String {
    let mut parts: Vec<_> = blame.culprits.iter().chain(&blame.suspects).map(hunk).collect();
    let verdict = match blame.verdict {
        Conclusion::Found => "found".good(),
        Conclusion::NoRegression => "no regression".notable(),
        Conclusion::CannotTell => "cannot tell".notable(),
    };
    if blame.verdict == Conclusion::Found {
        let open =
            blame.run.as_ref().map(|run| format!("  tackroom runs show {run} --trace").faint());
        parts.push(format!(
            "{} passed {} with that, and {} without.{}",
            blame.case.strong(),
            blame.with.score(),
            blame.without.score(),
            open.unwrap_or_default()
        ));
    }
    let used = used(blame.agent_runs as usize, blame.cost);
    parts.push(format!("{verdict}: {} {used}", blame.reason.plain()));
    parts.join("\n\n")
}

fn hunk(Suspect { hunk, chance }: &Suspect) -> String {
    let place = format!("{}:{}", hunk.file.display(), hunk.line).strong();
    let mut lines =
        vec![format!("{place} {}", format!("({} likely)", percent(chance.min(0.99))).faint())];
    for (sign, changed) in [('-', &hunk.removed), ('+', &hunk.added)] {
        let shown = changed.iter().take(SHOWN_LINES).map(|line| format!("{sign} {line}"));
        lines.extend(shown.map(|line| if sign == '-' { line.bad() } else { line.good() }));
        let more = changed.len().saturating_sub(SHOWN_LINES);
        lines.extend(
            (more > 0).then(|| format!("{sign} and {} more", text::count(more, "line")).faint()),
        );
    }
    lines.join("\n")
}

pub(crate) fn split(split: &Split) -> String {
    let fork = &split.fork;
    let checks = split.checks.iter().map(|check| ["check".faint(), check.plain()]);
    let failing = split.failing_run.iter().map(|run| ["failing run".faint(), run.plain()]);
    let rows =
        [["passing".faint(), fork.passing.plain()], ["failing".faint(), fork.failing.plain()]];
    format!(
        "The runs part at reply {}: {}.\n{}\n\nWrote {} and {}.\nRead it, try it with {}, and commit both. {}",
        fork.decision,
        fork.kind.strong(),
        table(rows.into_iter().chain(failing).chain(checks)),
        split.file.display().plain(),
        split.tape.display().plain(),
        format!("tackroom eval --id {}", split.id).strong(),
        used(split.agent_runs as usize, split.cost),
    )
}
