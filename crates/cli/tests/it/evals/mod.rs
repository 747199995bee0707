//! `eval`, with scripted agents and models.

mod baselines;
mod calibrating;
mod cases;
mod comparing;
mod gate;
mod promoting;
mod stopping;
mod trials;

use serde_json::Value;

use crate::world::{Ran, World};

impl World {
    /// A project whose default agent is a shell script, with these cases in one suite.
    pub(crate) fn with_cases(cases: &[Value], agent: &str) -> Self {
        let world = Self::new(&[("README.md", "A project.\n")]);
        world.configure("");
        world.agent(agent);
        world.cases(cases);
        world
    }

    pub(crate) fn cases(&self, cases: &[Value]) {
        self.repo.write(
            ".tackroom/evals/suite.jsonl",
            &cases.iter().map(|case| format!("{case}\n")).collect::<String>(),
        );
    }

    /// One trial at a time, so that the script agent's calls are numbered.
    pub(crate) fn eval(&self, args: &[&str]) -> Ran {
        self.ask(&[&["eval", "--jobs", "1"], args].concat())
    }
}

impl Ran {
    /// One field of each case, as a JSON list.
    pub(crate) fn cases(&self, field: &str) -> Value {
        self.json["cases"].as_array().unwrap().iter().map(|case| case[field].clone()).collect()
    }

    pub(crate) fn first_reason(&self) -> &str {
        self.json["cases"][0]["reason"].as_str().unwrap()
    }
}
