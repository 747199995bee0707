//! The check `skills`.

use std::collections::BTreeSet;

use tackroom_core::{Action, Activity, text};

use super::{Exchange, own_calls};
use crate::ruling::{Ruling, refuse};

/// Programs that show the files that they are given.
const VIEWERS: [&str; 8] = ["awk", "bat", "cat", "head", "less", "nl", "sed", "tail"];

#[derive(Clone, Debug)]
pub(crate) struct Skills {
    pub(crate) used: Vec<String>,
    pub(crate) never: Vec<String>,
}

impl Skills {
    pub(crate) fn rule(&self, trace: &[Activity]) -> Ruling {
        let calls = own_calls(trace)?;
        let loaded: BTreeSet<_> =
            calls.iter().filter(|it| it.succeeded()).flat_map(loads).collect();
        let unused = self.used.iter().filter(|skill| !loaded.contains(*skill));
        // A line of shell can show a file and then fail.
        let seen: BTreeSet<_> =
            calls.iter().filter(|it| it.script().is_some()).flat_map(loads).collect();
        let forbidden = self.never.iter().filter(|it| loaded.contains(*it) || seen.contains(*it));
        let problems: Vec<_> = (unused
            .map(|it| format!("`{it}` was not loaded: load and follow it")))
        .chain(forbidden.map(|it| format!("`{it}` is forbidden")))
        .collect();
        refuse("The skills do not fit the rules:", &problems)?;
        Ok(format!("{} loaded, within the rules", text::count(loaded.len(), "skill")))
    }
}

fn loads(exchange: &Exchange<'_>) -> Vec<String> {
    match (&exchange.call.action, exchange.script()) {
        (Some(Action::LoadSkill { name }), _) => vec![name.clone()],
        (Some(Action::ReadFile { path }), _) => Vec::from_iter(skill_at(path)),
        (_, Some(script)) => (script.calls().iter())
            .filter(|call| VIEWERS.contains(&call.program()))
            .flat_map(|call| call.words.iter().filter_map(|word| skill_at(word)))
            .collect(),
        _ => Vec::new(),
    }
}

fn skill_at(path: &str) -> Option<String> {
    path.strip_suffix("/SKILL.md")?.rsplit('/').next().map(str::to_owned)
}
