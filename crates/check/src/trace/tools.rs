//! The check `tools`.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use tackroom_core::{Action, Activity, text};

use super::{Exchange, own_calls};
use crate::ruling::{Ruling, refuse};
use crate::script::Script;

/// An empty list is a rule that was not given.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tools {
    pub(crate) used: Vec<String>,
    pub(crate) never: Vec<String>,
    pub(crate) only: Vec<String>,
    pub(crate) order: Vec<String>,
    pub(crate) mentions: Vec<String>,
    pub(crate) test: Option<Script>,
}

impl Tools {
    pub(crate) fn rule(&self, trace: &[Activity], root: &Path) -> Ruling {
        let exchanges = own_calls(trace)?;
        let calls: Vec<_> = exchanges.iter().map(|exchange| self.names(exchange, root)).collect();
        let called = |tool: &&String| calls.iter().any(|names| names.contains(&tool.as_str()));
        let allowed = |names: &[&str]| self.only.iter().any(|tool| names.contains(&tool.as_str()));

        let unused = self.used.iter().filter(|tool| !called(tool));
        let mut problems: BTreeSet<_> =
            unused.map(|it| self.absent(it, "was not called")).collect();
        problems.extend(self.never.iter().filter(called).map(|it| format!("`{it}` is forbidden")));
        for (exchange, names) in exchanges.iter().zip(&calls) {
            let name = &exchange.call.name;
            if !self.only.is_empty() && !allowed(names) {
                problems.insert(format!("`{name}` is not one of {}", self.only.join(", ")));
            }
            if exchange.result.is_some_and(|result| result.malformed) {
                problems.insert(format!("a call of `{name}` fitted no tool's schema"));
            }
        }
        let is_mentioned = |text: &&String| exchanges.iter().any(|it| holds(&it.call.input, text));
        let unmentioned = self.mentions.iter().filter(|text| !is_mentioned(text));
        problems.extend(unmentioned.map(|text| format!("no call's arguments hold `{text}`")));
        let mut rest = calls.iter();
        if let Some(tool) = self.order.iter().find(|it| !rest.any(|names| names.contains(&&***it)))
        {
            let order = self.order.join(", ");
            problems.insert(self.absent(tool, &format!("was not called in its turn ({order})")));
        }
        refuse("The tool calls do not fit the rules:", &Vec::from_iter(problems))?;
        Ok(format!("{}, all within the rules", text::count(calls.len(), "tool call")))
    }

    /// Every name that a call answers to.
    fn names<'a>(&self, exchange: &Exchange<'a>, root: &Path) -> Vec<&'a str> {
        let call = exchange.call;
        let tests = self
            .test
            .as_ref()
            .is_some_and(|test| exchange.awaited_script(root).is_some_and(|it| it.runs(test)));
        let common = call.action.as_ref().map(Action::name);
        let names = [Some(call.name.as_str()), common, tests.then(|| Action::RunTests.name())];
        names.into_iter().flatten().collect()
    }

    fn absent(&self, tool: &str, problem: &str) -> String {
        match self.test.as_ref().filter(|_| tool == Action::RunTests.name()) {
            Some(test) => format!("`{tool}` {problem}: run `{}` whole and unpiped", test.source()),
            None => format!("`{tool}` {problem}"),
        }
    }
}

fn holds(arguments: &Value, text: &str) -> bool {
    match arguments {
        Value::String(argument) => argument.contains(text),
        Value::Array(items) => items.iter().any(|item| holds(item, text)),
        Value::Object(fields) => fields.values().any(|field| holds(field, text)),
        other => other.to_string().contains(text),
    }
}

/// The names that `used` would find in `trace`. None if the check could not pass on it anyway.
pub fn tools_called(trace: &[Activity], tests: &crate::Tests, root: &Path) -> BTreeSet<String> {
    let test = tests.command.as_deref().map(Script::parse);
    let any = Tools { test, ..Tools::default() };
    let calls = any.rule(trace, root).and_then(|_| own_calls(trace)).unwrap_or_default();
    calls.iter().flat_map(|call| any.names(call, root)).map(str::to_owned).collect()
}
