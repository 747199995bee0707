//! Jinja templates for prompts. Values are written into the result and never evaluated again.

mod tags;
mod write;

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior};

use crate::{Diagnostic, Reference, Scope, Span, Spanned};

/// Each 64 bytes that are built or written count as one too.
const MAX_INSTRUCTIONS: u64 = 1_000_000;

static ENV: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut env = Environment::new();
    env.set_undefined_behavior(UndefinedBehavior::Strict);
    env.set_fuel(Some(MAX_INSTRUCTIONS));
    let mut syntax = SyntaxConfig::builder();
    syntax.keep_trailing_newline(true).trim_blocks(true).lstrip_blocks(true);
    env.set_syntax(syntax.build().unwrap_or_default());
    env.set_formatter(|out, _, value| write::value(out, value));
    // The only value that can be changed. One that holds itself overflows the library's stack.
    env.remove_global("namespace");
    env
});

/// A template whose syntax has been checked.
#[derive(Clone, Debug)]
pub struct Template {
    source: Spanned<String>,
    references: Vec<Reference>,
    mentions: Vec<Reference>,
}

impl Template {
    pub fn parse(source: &Spanned<String>) -> Result<Self, Diagnostic> {
        let mentions = tags::read(source, ENV.syntax())?;
        let template = ENV.template_from_str(source).map_err(|error| explain(source, &error))?;
        let mut references: Vec<Reference> = (template.undeclared_variables(true).iter())
            .map(|path| path.split('.').map(str::to_owned).collect())
            .collect();
        references.retain(|path| ENV.globals().all(|(name, _)| name != path[0]));
        references.sort();
        Ok(Self { source: source.clone(), references, mentions })
    }

    /// The task, and nothing else.
    pub fn of_task() -> Self {
        let references = vec![["ctx", "work", "body"].map(str::to_owned).into()];
        let source = Spanned::given("{{ ctx.work.body }}".to_owned());
        Self { source, mentions: references.clone(), references }
    }

    pub fn span(&self) -> &Span {
        &self.source.span
    }

    /// Every path that it could read, among names of its own and Jinja's.
    pub fn mentions(&self) -> &[Reference] {
        &self.mentions
    }

    /// Paths that must be in its scope. The library overlooks some, such as one that is sliced.
    pub fn references(&self) -> &[Reference] {
        &self.references
    }

    pub fn render(&self, scope: &Scope) -> Result<String, Diagnostic> {
        ENV.render_str(&self.source, Serde(scope)).map_err(|error| explain(&self.source, &error))
    }
}

fn explain(source: &Spanned<String>, error: &Error) -> Diagnostic {
    let part = error.range().and_then(|range| source.get(range)).unwrap_or_default();
    let span = source.span.narrow(part);
    match (error.kind(), error.detail()) {
        (ErrorKind::UndefinedError, _) => {
            span.error(format!("`{part}` has no value in this prompt"))
        }
        (ErrorKind::OutOfFuel, _) => span.error(format!(
            "this prompt takes more than {MAX_INSTRUCTIONS} instructions, or builds too much text"
        )),
        (ErrorKind::SyntaxError, Some(detail)) => span
            .error(format!("this is not a Jinja template: {detail}"))
            .help("put literal `{{`, `{%` or `{#` between `{% raw %}` and `{% endraw %}`"),
        (kind, detail) => span.error(format!("{kind} in this prompt: {}", detail.unwrap_or(part))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Source;

    fn render(text: &str) -> Result<String, Diagnostic> {
        let scope = json!({"t": "{{ 7*7 }} <b>", "list": [true, null, {"b": 1, "a": "x"}]});
        Template::parse(&(&Source::new("p.md", text)).into())?.render(scope.as_object().unwrap())
    }

    #[test]
    fn text_stays_text_and_other_values_become_json() {
        assert_eq!(
            render("{{ t }} {{ list }}\n").unwrap(),
            "{{ 7*7 }} <b> [true,null,{\"b\":1,\"a\":\"x\"}]\n"
        );
    }

    #[test]
    fn an_undefined_name_is_an_error_at_its_place() {
        let error = render("one\n{{ list.nope }}").unwrap_err().to_string();
        assert!(error.starts_with("p.md:2:") && error.contains("nope"), "{error}");
    }

    #[test]
    fn a_runaway_loop_is_stopped() {
        assert!(
            render("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}")
                .is_err()
        );
    }
}
