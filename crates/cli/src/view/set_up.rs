//! What `validate` and `doctor` say.

use tackroom_core::text;
use tackroom_flow::Flow;
use tackroom_project::{Health, Item, Validation};

use super::paint::Paint;
use super::table::table;

pub(crate) fn validation(checked: &Validation) -> String {
    let row = |flow: &Flow| {
        let called = Vec::from_iter(flow.called()).join(", ");
        let called = (!called.is_empty()).then(|| format!("(runs {called})").faint());
        let about = flow.description.as_deref().map(|text| text.plain()).into_iter().chain(called);
        [flow.name.strong(), Vec::from_iter(about).join(" ")]
    };
    let use_cases = checked.use_cases.iter().map(|it| [it.name.strong(), it.description.plain()]);
    let counts = [
        (checked.flows.len(), "flow"),
        (checked.use_cases.len(), "use case"),
        (checked.cases, "case"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let what =
        counts.map(|(count, noun)| text::count(count, noun)).collect::<Vec<_>>().join(" and ");
    let rows = table(checked.flows.iter().map(row).chain(use_cases));
    format!("{rows}\n{}: no mistakes in {what}", "ok".good()).trim_start().to_owned()
}

pub(crate) fn health(items: &[Item]) -> String {
    let mark = |health| match health {
        Health::Ok => "ok".good(),
        Health::Note => "note".notable(),
        Health::Problem => "problem".bad(),
    };
    table(
        items
            .iter()
            .map(|item| [mark(item.health), item.name.plain(), item.detail.trim_end().plain()]),
    )
}
