//! The check `tested_after_edit`.
//!
//! A trace does not show which commands wrote, so every call counts as an edit unless it is known
//! not to be one. Being wrong that way costs one more test run.

use std::path::Path;

use tackroom_core::{Action, Activity, text};

use super::{Exchange, own_calls};
use crate::ruling::{Objection, Ruling};
use crate::script::Script;

/// The agents' own tools that touch no file and have no common name.
const BOOKKEEPING: [&str; 20] = [
    "CronList",
    "ReportFindings",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskStop",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
    "WebFetch",
    "WebSearch",
    "list_agent_models",
    "list_agents",
    "request_user_input_async",
    "send_message_to_user_async",
    "sleep",
    "tool_search",
    "update_plan",
    "view_image",
    "web_search",
];

pub(crate) fn tested_after_edit(test: &Script, trace: &[Activity], root: &Path) -> Ruling {
    let fail = |why: &str| {
        Err(Objection::Fail(format!(
            "{why} As your last action, run `{}` and see it pass. A run that is narrowed, piped or \
             followed by `||` does not count.",
            test.source()
        )))
    };
    let calls = own_calls(trace)?;
    let Some(last) = calls.iter().rposition(|exchange| tests(exchange, test, root)) else {
        return fail("The trace shows no run of the tests.");
    };
    if !calls[last].succeeded() {
        return fail("The last run of the tests did not pass.");
    }
    match calls[last + 1..].iter().find(|exchange| may_edit(exchange)) {
        None => Ok(format!("`{}` passed after the last edit", test.source())),
        Some(Exchange { call, .. }) => {
            let subject = call.action.as_ref().map(Action::subject).unwrap_or_default();
            let call = text::headline(&format!("{} {subject}", call.name), 120);
            fail(&format!("`{call}` came after the last test run, and may have changed files."))
        }
    }
}

fn tests(exchange: &Exchange<'_>, test: &Script, root: &Path) -> bool {
    exchange.call.action == Some(Action::RunTests)
        || exchange.awaited_script(root).is_some_and(|script| script.ends_with(test))
}

fn may_edit(exchange: &Exchange<'_>) -> bool {
    if exchange.result.is_some_and(|result| result.malformed) {
        return false;
    }
    match &exchange.call.action {
        Some(Action::ReadFile { .. } | Action::SearchFiles { .. } | Action::LoadSkill { .. }) => {
            false
        }
        Some(Action::EditFile { .. } | Action::WriteFile { .. }) => {
            exchange.result.is_none_or(|result| result.ok)
        }
        Some(Action::RunCommand { command }) => !Script::parse(command).only_reads(),
        // A patch can fail after some of its files.
        Some(Action::ApplyPatch { .. } | Action::RunTests) => true,
        // Sending nothing to a running command is how codex waits for it.
        None if exchange.call.name == "write_stdin" => {
            exchange.call.input["chars"].as_str().is_some_and(|chars| !chars.is_empty())
        }
        None => !BOOKKEEPING.contains(&exchange.call.name.as_str()),
    }
}
