//! Checks on what an agent did: `tools`, `skills`, `commands` and `tested_after_edit`.

mod commands;
mod skills;
mod tested;
mod tools;

use std::collections::HashMap;
use std::path::Path;

use tackroom_core::{Action, Activity, ToolCall, ToolResult};

pub(crate) use commands::Commands;
pub(crate) use skills::Skills;
pub(crate) use tested::tested_after_edit;
pub(crate) use tools::Tools;
pub use tools::tools_called;

use crate::ruling::Objection;
use crate::script::Script;

/// Calls that do nothing themselves: those that hand over the output we asked for, and codex's
/// scripts, whose commands and patches are in the trace one by one.
pub const ENVELOPES: [&str; 4] = ["StructuredOutput", "finish", "exec", "wait"];

/// A tool call, and its result if one came.
pub(crate) struct Exchange<'a> {
    pub(crate) call: &'a ToolCall,
    pub(crate) result: Option<&'a ToolResult>,
}

impl Exchange<'_> {
    fn succeeded(&self) -> bool {
        self.result.is_some_and(|result| result.ok)
    }

    fn script(&self) -> Option<Script> {
        match &self.call.action {
            Some(Action::RunCommand { command }) => Some(Script::parse(command)),
            _ => None,
        }
    }

    /// Its script, if that started in `root` and the call's success is the script's.
    fn awaited_script(&self, root: &Path) -> Option<Script> {
        let ToolCall { name, input, .. } = self.call;
        // These succeed as soon as the command has started.
        let detached = name == "Monitor" || input["run_in_background"] == true;
        let elsewhere = input["workdir"].as_str().is_some_and(|folder| root.join(folder) != root);
        Some(self.script().filter(|_| !detached && !elsewhere)?.starting_in(root))
    }
}

pub(crate) fn exchanges(trace: &[Activity]) -> Vec<Exchange<'_>> {
    let mut exchanges = Vec::new();
    // Ids can repeat from one conversation to the next, so a result answers the latest call.
    let mut open = HashMap::new();
    for activity in trace {
        match activity {
            Activity::ToolCall(call) => {
                open.insert(&call.id, exchanges.len());
                exchanges.push(Exchange { call, result: None });
            }
            Activity::ToolResult(result) => {
                if let Some(index) = open.remove(&result.id) {
                    exchanges[index].result = Some(result);
                }
            }
            _ => {}
        }
    }
    exchanges
}

/// Whether an agent took part that does not say what it does.
pub(crate) fn is_opaque(trace: &[Activity]) -> bool {
    trace.iter().any(|it| matches!(it, Activity::Session { agent, .. } if agent == "command"))
}

/// Refuses a trace in which the absence of a call proves nothing.
pub(crate) fn require_complete(trace: &[Activity]) -> Result<(), Objection> {
    let why = if trace.is_empty() {
        "No agent ran, so there is no trace to judge."
    } else if is_opaque(trace) {
        "A `command` agent gives no trace of its tool calls. Use another kind of agent, or a check \
         on the files."
    } else {
        return Ok(());
    };
    Err(Objection::Error(why.to_owned()))
}

/// The calls that the agent chose to make.
fn own_calls(trace: &[Activity]) -> Result<Vec<Exchange<'_>>, Objection> {
    require_complete(trace)?;
    let mut exchanges = exchanges(trace);
    exchanges.retain(|exchange| !ENVELOPES.contains(&exchange.call.name.as_str()));
    Ok(exchanges)
}
