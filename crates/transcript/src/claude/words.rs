//! Tells what a person typed from all else that claude files under `user`.
//!
//! Every mark here is one that claude itself writes. None says anything of what a person means.

use self::Mark::{Block, Lead, Tag};
use crate::item::Outcome;
use crate::json::Json;

/// What claude and editors add to a prompt.
const WRAPPERS: [(&str, &str); 3] = [
    ("<ide_opened_file>", "</ide_opened_file>"),
    ("<ide_selection>", "</ide_selection>"),
    ("<system-reminder>", "</system-reminder>"),
];

/// claude's own messages, and where each comes from.
const MARKS: [(Mark, &str); 17] = [
    (Tag("local-command-"), "command"),
    (Tag("bash-stdout"), "command"),
    (Tag("bash-stderr"), "command"),
    (Lead("Unknown slash command:"), "command"),
    (Lead("Unknown skill:"), "command"),
    (Tag("task-notification"), "notification"),
    (Tag("bash-notification"), "notification"),
    (Tag("agent-notification"), "notification"),
    (Tag("teammate-message"), "notification"),
    (Block("[Request interrupted: ", "]"), "notification"),
    (Block("Tool loaded.", "Tool loaded."), "notification"),
    (Lead("Implement the following plan:"), "plan"),
    (Lead("Operation stopped by hook:"), "hook"),
    (Lead("Stop hook feedback:"), "hook"),
    (Tag("user-prompt-submit-hook"), "hook"),
    (Tag("session-start-hook"), "hook"),
    (Lead("This session is being continued from a previous"), "summary"),
];
const INTERRUPT: Mark = Block("[Request interrupted by user", "]");

/// A person may begin a prompt with any of these, so its opening alone decides nothing.
#[derive(Clone, Copy)]
enum Mark {
    /// An element whose name begins so, and which is closed.
    Tag(&'static str),
    /// A block of text that begins and ends so.
    Block(&'static str, &'static str),
    /// Free text after these words, in a message that did not come through the prompt box.
    Lead(&'static str),
}

/// A message's text, and what its record says of how it came.
struct Said<'a> {
    text: &'a str,
    first_block: &'a str,
    /// It came through the prompt box or the queue, as some notifications do too.
    is_submitted: bool,
    /// Newer versions say outright that it came from a person.
    is_vouched_for: bool,
}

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
        let [meta, summary, plan, origin, source] =
            record.pick(["isMeta", "isCompactSummary", "planContent", "origin", "promptSource"]);
        let origin = origin.get("kind");
        if summary.is_true() {
            return Self::Told("summary");
        }
        if meta.is_true() {
            return Self::Told("claude");
        }
        if plan.exists() {
            return Self::Told("plan");
        }
        let text = unwrapped(content.joined());
        let first_block = content.texts().next().unwrap_or_default().text();
        let is_vouched_for = source.is("typed") || origin.is("human");
        let signs = record.pick(["permissionMode", "thinkingMetadata", "commandMode", "operation"]);
        let is_submitted = is_vouched_for || signs.into_iter().any(Json::exists);
        let said =
            Said { text: &text, first_block: first_block.trim(), is_submitted, is_vouched_for };
        if said.bears(INTERRUPT) {
            Self::Interrupt
        } else if let Some(command) = said.command() {
            Self::Command(command)
        } else if let Some((_, source)) = MARKS.iter().find(|(mark, _)| said.bears(*mark)) {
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

impl Said<'_> {
    fn bears(&self, mark: Mark) -> bool {
        let text = self.text;
        match mark {
            Tag(name) => {
                text.strip_prefix('<').is_some_and(|rest| rest.starts_with(name))
                    && text.contains(&format!("</{name}"))
                    // A notification may go on after its element, as a person who pastes one does.
                    && (text.ends_with('>') || !self.is_vouched_for)
            }
            Block(start, end) => {
                let is_whole = |it: &str| it.starts_with(start) && it.ends_with(end);
                is_whole(text) || is_whole(self.first_block)
            }
            Lead(words) => text.starts_with(words) && !self.is_submitted,
        }
    }

    fn command(&self) -> Option<String> {
        let tagged = |tag: &str| {
            let inside = self.text.split_once(&format!("<{tag}>")).map_or("", |(_, inside)| inside);
            inside.split_once(&format!("</{tag}>")).map_or(inside, |(inside, _)| inside).trim()
        };
        if self.bears(Tag("bash-input")) {
            return Some(format!("!{}", tagged("bash-input")));
        }
        (self.bears(Tag("command-name")) || self.bears(Tag("command-message"))).then(|| {
            let name = tagged("command-name").trim_start_matches('/');
            format!("/{name} {}", tagged("command-args")).trim_end().to_owned()
        })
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
