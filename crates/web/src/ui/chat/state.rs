//! Where a conversation stands.

use maud::{Markup, html};
use tackroom_chat::{CollectedFact, Ending, Origin, Phase, Standing, ToolReport, word};

use crate::ui::Text;
use crate::ui::parts::{self, Tone};

pub(super) fn badge(state: &Standing) -> Markup {
    let tone = match (state.phase, state.outcome) {
        (Phase::Done, Some(Ending::Ok)) => Tone::Good,
        (Phase::Done, Some(Ending::Failed | Ending::Refused)) => Tone::Bad,
        (Phase::AwaitingConfirmation | Phase::HandedOff, _) => Tone::Warn,
        (Phase::Executing, _) => Tone::Busy,
        _ => Tone::Plain,
    };
    let name = match state.outcome {
        None | Some(Ending::Ok) => word(state.phase),
        Some(ending) => word(ending),
    };
    parts::badge(tone, name.replace('_', " "))
}

pub(super) fn panel(state: &Standing) -> Markup {
    let named = |names: &[String]| (!names.is_empty()).then(|| html! { (Text(names.join(", "))) });
    let tools = html! { @for report in &state.last_tool_results { (tool(report)) } };
    let facts = [
        (
            "Use case",
            named(state.active_use_case.as_slice()).or(Some(html! { span.muted { "none" } })),
        ),
        ("Missing", named(&state.missing_fields)),
        ("Set aside", named(&state.waiting_use_cases)),
        ("Last tools", (!state.last_tool_results.is_empty()).then_some(tools)),
    ];
    html! {
        section #state .card.padded.stack.tight {
            .spread { h2 { "State" } (badge(state)) }
            dl.chat-values {
                @for (name, value) in facts { @if let Some(value) = value { dt { (name) } dd { (value) } } }
            }
            @if !state.collected_facts.is_empty() {
                h3.chat-ruled { "Collected" }
                dl.chat-values { @for it in &state.collected_facts { (fact(it)) } }
            }
        }
    }
}

fn fact(CollectedFact { field_id, value, source, quote }: &CollectedFact) -> Markup {
    let origin = match source {
        Origin::User => "from the user's words",
        Origin::Attachment => "from an attachment",
        Origin::Form => "from a form",
        Origin::Backend => "from the backend",
    };
    html! {
        dt { (Text(field_id)) }
        dd {
            p.prose { (super::value(value)) }
            p.muted.small { (origin) @if let Some(quote) = quote { ": “" (Text(quote)) "”" } }
        }
    }
}

fn tool(ToolReport { tool, status, reason_code }: &ToolReport) -> Markup {
    let status = word(status);
    let tone = if status == "ok" { Tone::Good } else { Tone::Bad };
    html! {
        .row {
            (Text(tool)) (parts::badge(tone, status.replace('_', " ")))
            @if let Some(code) = reason_code { code.muted { (Text(code)) } }
        }
    }
}
