//! The readers of users' files, on what people save and on what nobody should.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod arbitrary;
mod limits;
mod mistakes;

use serde_json::{Value, json};
use tackroom_core::{Diagnostic, Expr, Scope, Source, Spanned, Template, yaml};

fn text(text: &str) -> Spanned<String> {
    (&Source::new("f", text)).into()
}

fn read(text: &str) -> Result<Value, Diagnostic> {
    yaml::parse(&Source::new("f", text))
}

fn scope() -> Scope {
    serde_json::from_value(json!({ "a": { "n": 2, "list": ["x", "y"], "text": "é é" } })).unwrap()
}

fn eval(source: &str) -> Result<Value, Diagnostic> {
    Expr::parse(&text(source))?.eval(&scope())
}

fn render(source: &str) -> Result<String, Diagnostic> {
    Template::parse(&text(source))?.render(&scope())
}

#[track_caller]
fn refused<T>(result: Result<T, impl ToString>, why: &str) {
    let said = result.err().map(|error| error.to_string()).unwrap_or_default();
    assert!(said.contains(why), "expected {why:?} in {:?}", said.get(..600).unwrap_or(&said));
}
