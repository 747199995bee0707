//! Models from their YAML, against scripts and a scripted server on loopback.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a test fails by panicking")]

mod configuration;
mod remote;
mod script;

use std::collections::BTreeMap;
use std::path::Path;

use tackroom_core::{Diagnostics, Source, Spanned, yaml};
use tackroom_model::{Answer, Failure, Message, Model, ModelSpec, Models, Question};

fn load(root: &Path, text: &str, variables: &[(&str, &str)]) -> Result<Models, Diagnostics> {
    let specs: BTreeMap<String, Spanned<ModelSpec>> = yaml::parse(&Source::new("m.yaml", text))?;
    let var = |name: &str| Some(variables.iter().find(|(known, _)| *known == name)?.1.to_owned());
    Models::new(&specs, root, &var)
}

fn named(name: &str) -> Spanned<String> {
    Spanned::from(&Source::new("agent.yaml", name))
}

async fn greet(model: &Model) -> Result<Answer, Failure> {
    model.ask(&Question { messages: &[Message::user("Hello")], ..Question::default() }, || ()).await
}
