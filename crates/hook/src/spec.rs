//! The `hooks:` settings, as users write them and once they are checked.

use std::ops::RangeInclusive;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tackroom_check::{Check, CheckSpec, Tests};
use tackroom_core::{Diagnostic, Diagnostics, Source, Spanned, yaml};

use crate::{Guard, Rules};

/// Both CLIs cut what is longer.
const MAX_PRIMER_CHARS: usize = 10_000;

const MAX_BLOCKS: Number = Number { key: "max_blocks", default: 3, allowed: 1..=7 };
const SECONDS: Number = Number { key: "seconds", default: 600, allowed: 1..=MAX_SECONDS };
const KEEP_DAYS: Number = Number { key: "keep_days", default: 7, allowed: 1..=365 };

/// A CLI that has to end the gate lets the agent stop, so the gate's own limit must come first.
pub(crate) const MAX_SECONDS: u32 = 3000;

/// The names in `ctx` that mean something outside a run.
const CONTEXT: [&str; 2] = ["base", "changed"];

/// What `tackroom hook install` adds to everyday claude and codex sessions.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HooksSpec {
    /// Text that goes to the model with every prompt.
    primer: Option<Spanned<String>>,
    /// Checks that a turn which changed files must pass. `tests: true` by default, if `test` is set.
    stop: Option<Vec<Spanned<CheckSpec>>>,
    /// Protected globs that an everyday session may change all the same.
    unprotect: Vec<Spanned<String>>,
    /// How often the gate may send an agent back in one turn: 1 to 7. 3 by default.
    max_blocks: Option<Spanned<u32>>,
    /// How long the gate's checks may take in all: at most 3000. 600 by default.
    seconds: Option<Spanned<u32>>,
    /// How many days the snapshot of a prompt is kept. 7 by default.
    keep_days: Option<Spanned<u32>>,
}

#[derive(Clone, Debug)]
pub struct Hooks {
    pub primer: Option<String>,
    pub guard: Guard,
    /// In the order that they run in, beginning with the implicit one for protected files.
    pub stop: Vec<Check>,
    /// The checks as they were written.
    pub written: Vec<Spanned<CheckSpec>>,
    pub max_blocks: u32,
    pub limit: Duration,
    pub keep_days: u32,
}

impl HooksSpec {
    /// `protect` and `tests` are the project's.
    pub fn check(&self, protect: &[Spanned<String>], tests: &Tests) -> Result<Hooks, Diagnostics> {
        let mut found = Diagnostics::default();
        let primer = found.take(self.primer()).flatten();
        let max_blocks = found.take(MAX_BLOCKS.of(&self.max_blocks)).unwrap_or_default();
        let seconds = found.take(SECONDS.of(&self.seconds)).unwrap_or_default();
        let keep_days = found.take(KEEP_DAYS.of(&self.keep_days)).unwrap_or_default();
        let written = match (&self.stop, &tests.command) {
            (Some(written), _) => written.clone(),
            (None, Some(_)) => yaml::parse(&Source::new("(built in)", "[tests: true]"))?,
            (None, None) => Vec::new(),
        };
        let mut stop: Vec<_> =
            written.iter().filter_map(|it| found.take(check(it, tests))).collect();
        let Some(guard) = found.take(Guard::new(protect, &self.unprotect)) else {
            return Err(found);
        };
        stop.insert(0, guard.check()?);
        stop.sort_by_key(|check| (check.stage(), check.swaps_files()));
        let limit = Duration::from_secs(seconds.into());
        found.or(Hooks { primer, guard, stop, written, max_blocks, limit, keep_days })
    }

    pub fn primer(&self) -> Result<Option<String>, Diagnostic> {
        let Some(primer) = &self.primer else { return Ok(None) };
        let (text, length) = (primer.trim(), primer.trim().chars().count());
        if length > MAX_PRIMER_CHARS {
            let error =
                format!("this has {length} characters, and the limit is {MAX_PRIMER_CHARS}");
            return Err(primer.span.error(error).help("put the rest in AGENTS.md or a skill"));
        }
        Ok((length > 0).then(|| text.to_owned()))
    }

    /// If a glob is wrong, it guards the hooks' own files: a snapshot is wanted even then.
    pub fn whole_guard(&self, protect: &[Spanned<String>]) -> Result<Guard, Diagnostic> {
        Guard::new(protect, &self.unprotect).or_else(|_| Guard::new(&[], &[]))
    }

    pub fn rules(&self, protect: &[Spanned<String>]) -> Rules {
        Rules { protect: protect.to_vec(), unprotect: self.unprotect.clone() }
    }

    pub fn max_blocks(&self) -> u32 {
        MAX_BLOCKS.of(&self.max_blocks).unwrap_or(MAX_BLOCKS.default)
    }

    /// The default stands in for a wrong value, since a snapshot is wanted even then.
    pub fn keep_days(&self) -> u32 {
        KEEP_DAYS.of(&self.keep_days).unwrap_or(KEEP_DAYS.default)
    }
}

fn check(spec: &Spanned<CheckSpec>, tests: &Tests) -> Result<Check, Diagnostics> {
    let check = Check::new(spec, tests)?;
    if check.budget().is_some() {
        let error = spec.span.error("a budget cannot gate a turn: more work only costs more");
        return Err(error.help("put it in a flow or a case").into());
    }
    for expression in check.expressions() {
        let is_known = |path: &Vec<String>| {
            path[0] == "ctx" && path.get(1).is_none_or(|name| CONTEXT.contains(&name.as_str()))
        };
        if let Some(path) = expression.references().iter().find(|path| !is_known(path)) {
            let error = expression.span().error(format!("a turn has no `{}`", path.join(".")));
            return Err(error.help("it has `ctx.changed` and `ctx.base`").into());
        }
    }
    Ok(check)
}

struct Number {
    key: &'static str,
    default: u32,
    allowed: RangeInclusive<u32>,
}

impl Number {
    fn of(&self, given: &Option<Spanned<u32>>) -> Result<u32, Diagnostic> {
        let (key, least, most) = (self.key, self.allowed.start(), self.allowed.end());
        match given {
            None => Ok(self.default),
            Some(given) if self.allowed.contains(given) => Ok(given.value),
            Some(given) => Err(given.span.error(format!("`{key}` must be from {least} to {most}"))),
        }
    }
}
