//! A run that became a case, and the runs that could.

use tackroom_eval::promote::{Candidate, Origin};
use tackroom_eval::workflow::TAG;
use tackroom_project::Promotion;

use super::paint::{Paint, indented};
use super::table::table;

pub(crate) fn promotion(promotion: &Promotion) -> String {
    let command = format!("tackroom eval --id {}", promotion.id).strong();
    format!(
        "{}\nRead it, try it with {command}, and commit it.\n\
         It has the tag `{TAG}`, so the workflow of `init --ci` runs it on pull requests.",
        written(promotion)
    )
}

pub(super) fn written(promotion: &Promotion) -> String {
    let patches: Vec<_> = promotion.patches.iter().map(|it| it.display().to_string()).collect();
    let tape = Vec::from_iter(promotion.tape.iter().map(|it| it.display().to_string()));
    let workspace = Vec::from_iter(promotion.workspace.map(|origin| match origin {
        Origin::Captured => "as captured at the prompt".to_owned(),
        Origin::Transcript => "the commit that the session began on".to_owned(),
        Origin::Given => "the commit that you named".to_owned(),
        Origin::Unknown => "not known: the case has none".to_owned(),
    }));
    let lists = [
        ("workspace", &workspace),
        ("patches", &patches),
        ("tape", &tape),
        ("checks", &promotion.checks),
        ("only in the flow", &promotion.left_in_flow),
    ];
    let rows = lists.into_iter().filter(|(_, names)| !names.is_empty());
    let rows = rows.map(|(what, names)| [what.faint(), names.join(", ").plain()]);
    format!("Wrote {}\n{}", promotion.file.display().strong(), indented(&table(rows), 2))
}

pub(crate) fn candidates(candidates: &[Candidate]) -> String {
    let command = "tackroom eval promote RUN".strong();
    if candidates.is_empty() {
        return format!("No run stands out that is not a case already. {command} takes any run.");
    }
    let row = |candidate: &Candidate| {
        let reasons = candidate.reasons.iter().map(|reason| {
            format!("{}: {}", reason.kind.replace('_', " ").notable(), reason.detail.plain())
        });
        let reasons = reasons.collect::<Vec<_>>().join("\n");
        [candidate.run.strong(), candidate.flow.plain(), candidate.title.plain(), reasons]
    };
    let header = ["RUN", "FLOW", "TITLE", "WHY"].map(Paint::faint);
    let rows = table([header].into_iter().chain(candidates.iter().map(row)));
    format!("{rows}\n\n{command} makes a case of one.")
}
