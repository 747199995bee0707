//! Tells what a person typed from all else that claude files under `user`.
//!
//! Every mark here is one that claude itself writes. None says anything of what a person means.

use crate::item::Outcome;
use crate::json::Json;

/// What claude and editors add to a prompt.
const WRAPPERS: [(&str, &str); 3] = [
    ("<ide_opened_file>", "</ide_opened_file>"),
    ("<ide_selection>", "</ide_selection>"),
    ("<system-reminder>", "</system-reminder>"),
];

/// How claude's own messages begin, and where each comes from.
const OPENINGS: [(&str, &str); 17] = [
    ("<local-command-", "command"),
    ("<bash-stdout>", "command"),
    ("<bash-stderr>", "command"),
    ("Unknown slash command:", "command"),
    ("Unknown skill:", "command"),
    ("<task-notification>", "notification"),
    ("<bash-notification>", "notification"),
    ("<agent-notification>", "notification"),
    ("<teammate-message", "notification"),
    ("[Request interrupted: ", "notification"),
    ("Tool loaded.", "notification"),
    ("Implement the following plan:", "plan"),
    ("Operation stopped by hook:", "hook"),
    ("Stop hook feedback:", "hook"),
    ("<user-prompt-submit-hook>", "hook"),
    ("<session-start-hook>", "hook"),
    ("This session is being continued from a previous", "summary"),
];

pub(super) enum Words {
    Typed(String),
    /// As it was typed: `/name arguments` or `!script`.
    Command(String),
    Interrupt,
    /// Not a person's words. It holds their source.
    Told(&'static str),
    Nothing,
}

impl Words {
    /// `record` has the fields that say where `content` came from.
    pub(super) fn of(record: Json<'_>, content: Json<'_>) -> Self {
        let [meta, summary, origin, source] =
            record.pick(["isMeta", "isCompactSummary", "origin", "promptSource"]);
        let origin = origin.get("kind");
        if summary.is_true() {
            return Self::Told("summary");
        }
        if meta.is_true() {
            return Self::Told("claude");
        }
        let text = unwrapped(content.joined());
        if text.starts_with("[Request interrupted by user") {
            Self::Interrupt
        } else if let Some(command) = command(&text) {
            Self::Command(command)
        } else if let Some((_, source)) = OPENINGS.iter().find(|(it, _)| text.starts_with(it)) {
            Self::Told(source)
        } else if source.is("system") || origin.exists() && !origin.is("human") {
            Self::Told("notification")
        } else if text.is_empty() {
            Self::Nothing
        } else {
            Self::Typed(text)
        }
    }
}

fn unwrapped(mut text: String) -> String {
    for (opener, closer) in WRAPPERS {
        let (mut kept, mut rest) = (String::new(), text.as_str());
        while let Some((before, inside)) = rest.split_once(opener)
            && let Some((_, after)) = inside.split_once(closer)
        {
            kept.push_str(before);
            rest = after;
        }
        text = kept + rest;
    }
    text.trim().to_owned()
}

fn command(text: &str) -> Option<String> {
    let tagged = |tag: &str| {
        let inside = text.split_once(&format!("<{tag}>")).map_or("", |(_, inside)| inside);
        inside.split_once(&format!("</{tag}>")).map_or(inside, |(inside, _)| inside).trim()
    };
    if text.starts_with("<bash-input>") {
        return Some(format!("!{}", tagged("bash-input")));
    }
    (text.starts_with("<command-name>") || text.starts_with("<command-message>")).then(|| {
        let name = tagged("command-name").trim_start_matches('/');
        format!("/{name} {}", tagged("command-args")).trim_end().to_owned()
    })
}

/// Whether a hook kept a call from running. Older versions say so only in the result.
pub(super) fn is_denial(record: Json<'_>, opening: &str) -> bool {
    let [decision, source] = record.get("permissionDecision").pick(["decision", "source"]);
    decision.is("reject") && source.is("hook")
        || ["PreToolUse:", "Hook PreToolUse:"].iter().any(|lead| opening.starts_with(lead))
}

/// Why a call failed, from the start of its result.
pub(super) fn failure(opening: &str) -> Outcome {
    let error = opening.strip_prefix("<tool_use_error>").unwrap_or_default();
    if opening.starts_with("The user doesn't want to ") {
        Outcome::Refused
    } else if error.starts_with("InputValidationError") || error.starts_with("Error: No such tool")
    {
        Outcome::Malformed
    } else {
        Outcome::Failed
    }
}

pub(super) fn reason_for_refusal(result: &str) -> Option<String> {
    let leads = ["the user said:", "reason for the rejection:"];
    let (_, reason) = leads.iter().find_map(|lead| result.split_once(lead))?;
    Some(unwrapped(reason.to_owned())).filter(|reason| !reason.is_empty())
}
