//! The check `commands`.

use tackroom_core::{Action, Activity, text};

use super::own_calls;
use crate::pattern::Pattern;
use crate::ruling::{Ruling, refuse};
use crate::script::Script;

/// Programs that only repeat their arguments, so that naming a command to them does not run it.
const PRINTERS: [&str; 4] = [":", "echo", "printf", "true"];

#[derive(Clone, Debug)]
pub(crate) struct Commands {
    pub(crate) ran: Vec<Pattern>,
    pub(crate) never: Vec<Pattern>,
    pub(crate) test: Option<String>,
}

impl Commands {
    /// In doubt a command did not run for `ran`, and did for `never`.
    pub(crate) fn rule(&self, trace: &[Activity]) -> Ruling {
        let mut ran = Vec::new();
        let mut tried = Vec::new();
        for exchange in own_calls(trace)? {
            let script = match exchange.call.action {
                Some(Action::RunTests) => self.test.as_deref().map(Script::parse),
                _ => exchange.script(),
            };
            let Some(script) = script else { continue };
            let calls = script.calls().iter().filter(|call| !PRINTERS.contains(&call.program()));
            let lines: Vec<_> = calls.map(|call| call.words.join(" ")).collect();
            if exchange.result.is_some_and(|result| !result.malformed) {
                ran.extend(lines.clone());
            }
            tried.extend(lines.into_iter().chain([script.source().to_owned()]));
        }
        let mut problems = Vec::new();
        for pattern in &self.ran {
            if pattern.first_in(&ran)?.is_none() {
                problems.push(format!("run a command that matches `{pattern}`"));
            }
        }
        for pattern in &self.never {
            let line = pattern.first_in(&tried)?.map(|line| text::headline(line, 120));
            problems.extend(line.map(|line| format!("`{line}` matches the forbidden `{pattern}`")));
        }
        refuse("The shell commands do not fit the rules:", &problems)?;
        Ok(format!("{}, within the rules", text::count(ran.len(), "command")))
    }
}
