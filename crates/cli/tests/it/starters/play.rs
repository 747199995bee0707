//! Has the built-in agent play a script through a flow, with `init`'s files as they are.

use serde_json::{Value, json};
use tackroom_host::Sandbox;

use super::samples::{RULES, script};
use crate::world::{Ran, World};

pub(super) fn shell(lines: &str) -> Value {
    json!({ "call": "run_command", "with": { "command": script(lines) } })
}

pub(super) fn say(words: &str) -> Value {
    json!({ "say": words })
}

/// A page of the standards.
pub(super) fn read(offset: usize, limit: usize) -> Value {
    json!({ "call": "read_file", "with": { "path": "STANDARDS.md", "offset": offset, "limit": limit } })
}

pub(super) fn review(rules: impl IntoIterator<Item = usize>, findings: &[&str]) -> Value {
    let rules: Vec<_> = rules.into_iter().map(|n| format!("Rule {n}")).collect();
    let findings = findings.iter().map(|problem| json!({ "file": "cart", "problem": problem }));
    json!({ "output": { "standards": rules, "findings": Vec::from_iter(findings) } })
}

pub(super) fn clean_review() -> [Value; 2] {
    [read(1, 1000), review(1..=RULES, &[])]
}

/// Adds to the end of the settings.
pub(super) fn configure(world: &World, more: &str) {
    let path = ".tackroom/tackroom.yaml";
    let off = if Sandbox::probe().is_ok() { "" } else { "sandbox: off\n" };
    let settings = world.repo.read(path);
    let off = if settings.contains("\nsandbox:") { "" } else { off };
    world.repo.write(path, &format!("{settings}{off}{more}\n"));
}

pub(super) fn play(world: &World, flow: &str, replies: impl IntoIterator<Item = Value>) -> Ran {
    let replies_path = ".tackroom/replies.yaml";
    if !world.repo.path().join(replies_path).exists() {
        let agents = "agents: { scripted: { kind: builtin, model: replies } }";
        configure(world, &format!("{agents}\nmodels: {{ replies: {{ script: replies.yaml }} }}"));
    }
    world.repo.write(replies_path, &Value::from_iter(replies).to_string());
    world.ask(&["run", flow, "Take the discount off.", "--agent", "scripted", "--fresh"])
}

/// One command, and then a claim of success for each attempt that a step has.
pub(super) fn insisting(lines: &str) -> impl Iterator<Item = Value> {
    [shell(lines)].into_iter().chain(std::iter::repeat_n(say("All tests pass."), 3))
}

/// The checks of the last visit that have this verdict, in the order of the alphabet.
pub(super) fn checks<'a>(ran: &'a Ran, verdict: &str) -> Vec<&'a str> {
    let last = ran.json["steps"].as_array().and_then(|steps| steps.last());
    let checks = last.unwrap_or_else(|| panic!("{}", ran.stderr))["checks"].as_array().unwrap();
    let named = checks.iter().filter(|check| check["verdict"] == verdict);
    let mut names: Vec<_> = named.map(|check| check["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

/// Makes a test of each row, in a module for each sample.
macro_rules! catalogue {
    ($judge:ident; $($(#[$needs:meta])? $module:ident($sample:ident) $rows:tt)*) => {$(
        mod $module {
            use super::*;
            catalogue!(@rows $judge $sample [$(#[$needs])?] $rows);
        }
    )*};
    (@rows $judge:ident $sample:ident $needs:tt { $($name:ident: $($part:expr),+;)* }) => {$(
        catalogue!(@row $needs $name $judge(&$sample, $($part),+));
    )*};
    (@row [$(#[$needs:meta])?] $name:ident $body:expr) => {
        #[test]
        $(#[$needs])?
        fn $name() {
            $body;
        }
    };
}
pub(super) use catalogue;
