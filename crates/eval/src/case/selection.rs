//! Choosing among cases.

use std::collections::BTreeSet;
use std::str::FromStr;

use tackroom_core::Diagnostic;

use super::{Case, FOLDER};

/// Which of the cases to run.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Any of these, if there are any.
    pub ids: Vec<String>,
    pub tags: Vec<String>,
    pub shard: Option<Shard>,
}

impl Selection {
    /// As they were typed.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let shard = self.shard.map(|Shard { number, of }| format!("shard {number}/{of}"));
        self.tags.iter().chain(&self.ids).cloned().chain(shard)
    }

    /// Every id and tag must match something, so that a typing mistake cannot pass for a clean run.
    pub fn apply(&self, mut cases: Vec<Case>) -> Result<Vec<Case>, Diagnostic> {
        if cases.is_empty() {
            return Err(Diagnostic::new("there are no cases to run").help(format!(
                "write one in {FOLDER}/NAME.yaml, such as `{{ id: greets, prompt: Say hello, \
                 must_include: [Hello] }}`, or make one of a run with `tackroom eval promote`"
            )));
        }
        let ids: BTreeSet<_> = cases.iter().map(|case| &case.id).collect();
        let tags: BTreeSet<_> = cases.iter().flat_map(|case| &case.tags).collect();
        for (what, wanted, known) in [("id", &self.ids, ids), ("tag", &self.tags, tags)] {
            if let Some(unknown) = wanted.iter().find(|name| !known.contains(name)) {
                let error = Diagnostic::new(format!("no case has the {what} `{unknown}`"));
                // Every case has an id, so only tags can be lacking altogether.
                return Err(match known.is_empty() {
                    true => error.help(format!("add `tags: [{unknown}]` to the cases to run")),
                    false => error.suggest(unknown, known),
                });
            }
        }
        cases.retain(|case| self.ids.is_empty() || self.ids.contains(&case.id));
        cases.retain(|case| {
            self.tags.is_empty() || case.tags.iter().any(|tag| self.tags.contains(tag))
        });
        if let Some(Shard { number, of }) = self.shard {
            cases = cases.into_iter().skip(number - 1).step_by(of).collect();
        }
        if cases.is_empty() {
            return Err(Diagnostic::new("no case is left by these filters together"));
        }
        Ok(cases)
    }
}

/// One of several equal parts of the cases, counted from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    number: usize,
    of: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(number, of)| {
            Some(Self { number: number.parse().ok()?, of: of.parse().ok()? })
        });
        shard
            .filter(|shard| (1..=shard.of).contains(&shard.number))
            .ok_or("write it as 2/5, for the second of five")
    }
}
