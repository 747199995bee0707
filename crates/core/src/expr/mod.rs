//! CEL expressions over the state of a run.

mod meter;
mod references;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use cel::{Context, Deadline, Env, IdedExpr, Interrupt, RuntimeOptions, extensions};
use serde_json::{Map, Value};

use crate::{Diagnostic, Span, Spanned, text};

const MAX_BYTES: usize = 4096;
const MAX_DEPTH: u16 = 32;
const MAX_ITERATIONS: u64 = 1_000_000;
/// For loops whose every turn is slow, as one that searches a long text.
const MAX_TIME: Duration = Duration::from_secs(10);

/// The names that expressions and templates can see, and their values.
pub type Scope = Map<String, Value>;

/// A path that an expression or template reads, such as `steps.review.output.findings`.
pub type Reference = Vec<String>;

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    // These fail only if added twice. A test calls a function of each.
    env.add_extension(extensions::strings).ok();
    env.add_extension(extensions::lists).ok();
    meter::declare(&mut env).ok();
    Arc::new(env)
});

/// A parsed expression.
#[derive(Clone, Debug)]
pub struct Expr {
    source: Spanned<String>,
    tree: Arc<IdedExpr>,
}

impl Expr {
    /// Parses `source`, with or without `${{ }}` around it.
    pub fn parse(source: &Spanned<String>) -> Result<Self, Diagnostic> {
        let bare = source.trim();
        let bare =
            bare.strip_prefix("${{").and_then(|rest| rest.strip_suffix("}}")).unwrap_or(bare);
        let source =
            Spanned { value: bare.trim().to_owned(), span: source.span.narrow(bare.trim()) };
        if source.len() > MAX_BYTES {
            return Err(source
                .span
                .error(format!("an expression may hold at most {MAX_BYTES} bytes")));
        }
        let parsed = ENV.parser().max_recursion_depth(MAX_DEPTH).parse(&source);
        let mut tree = parsed.map_err(|errors| {
            let why = errors.errors.first().map_or("", |error| &error.msg);
            // The library has no other way to say which kind of error it is.
            if why.contains("Recursion limit") {
                let limit = format!("an expression may nest or chain at most {MAX_DEPTH} levels");
                return source.span.error(limit);
            }
            source.span.error("this is not a CEL expression").help(text::headline(why, 120))
        })?;
        meter::attach(&mut tree);
        Ok(Self { source, tree: Arc::new(tree) })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn span(&self) -> &Span {
        &self.source.span
    }

    pub fn eval(&self, scope: &Scope) -> Result<Value, Diagnostic> {
        let deadline = Deadline::after(MAX_TIME);
        let must_stop = || meter::is_spent() || deadline.is_interrupted();
        let mut context = Context::with_env(ENV.clone());
        context.set_interrupt(&must_stop);
        for reference in self.references() {
            if let Some((name, value)) = scope.get_key_value(&reference[0])
                && context.get_variable(name).is_none()
            {
                context.add_variable_from_value(name.as_str(), to_cel(value));
            }
        }
        let failed = |why: String| {
            let why = text::headline(&why, 200);
            self.span().error(format!("cannot evaluate `{}`: {why}", self.source()))
        };
        meter::reset();
        let value = context.resolve(&self.tree).map_err(|error| {
            failed(if meter::is_spent() {
                format!("it builds more than {} MiB of values", meter::MAX_BYTES >> 20)
            } else if deadline.is_interrupted() {
                format!("it takes longer than {} seconds", MAX_TIME.as_secs())
            } else {
                error.to_string()
            })
        })?;
        let mut json = value.json().map_err(|error| failed(error.to_string()))?;
        // CEL's maps come out in a new order each time, and so would any text made of them.
        json.sort_all_objects();
        Ok(json)
    }

    /// Evaluates a condition. Anything but a boolean is an error, never "false".
    pub fn test(&self, scope: &Scope) -> Result<bool, Diagnostic> {
        let value = self.eval(scope)?;
        value.as_bool().ok_or_else(|| {
            let value = text::headline(&value.to_string(), 60);
            self.span().error(format!("`{}` must be true or false, but is {value}", self.source()))
        })
    }

    /// Every path that it reads. An element of a list is the segment `[]`.
    pub fn references(&self) -> Vec<Reference> {
        references::of(&self.tree)
    }
}

/// The library's own conversion makes JSON integers unsigned, so that `visits + 1` would fail.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Into::into)
        }
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.clone(), to_cel(value)))
            .collect::<HashMap<_, _>>()
            .into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Source;

    fn expr(text: &str) -> Expr {
        Expr::parse(&(&Source::new("f", text)).into()).unwrap()
    }

    fn eval(text: &str) -> Result<Value, Diagnostic> {
        let scope = json!({"a": {"visits": 2, "tags": ["y", "x"], "n": "2"}});
        expr(text).eval(scope.as_object().unwrap())
    }

    #[test]
    fn integers_from_json_take_part_in_arithmetic() {
        assert_eq!(eval("${{ a.visits + 1 }}").unwrap(), json!(3));
    }

    #[test]
    fn string_and_list_functions_are_there() {
        assert_eq!(eval("a.tags.sort().join('-')").unwrap(), json!("x-y"));
    }

    #[test]
    fn a_missing_field_or_a_mixed_comparison_is_an_error() {
        assert!(eval("a.visitz > 1").is_err());
        assert!(eval("a.n >= 3").is_err());
        assert!(expr("1").test(&Scope::new()).is_err());
    }

    #[test]
    fn references_follow_indexes_and_macro_variables() {
        let found = expr("out.items.all(i, i.level < s['run-tests'].list[0].max)").references();
        let found: Vec<_> = found.iter().map(|path| path.join(".")).collect();
        assert_eq!(found, ["out.items.[].level", "s.run-tests.list.[].max", "out.items"]);
    }

    #[test]
    fn a_runaway_expression_is_stopped() {
        let list = format!("{:?}", (0..200).collect::<Vec<_>>());
        let error =
            eval(&format!("{list}.all(x, {list}.all(y, {list}.all(z, true)))")).unwrap_err();
        assert!(error.message.contains("budget"), "{error}");
    }

    #[test]
    fn a_map_always_comes_out_in_the_same_order() {
        let map = eval("[{'e': 1, 'b': 1, 'd': {'z': 1, 'y': 1}, 'a': 1, 'c': 1}]").unwrap();
        assert_eq!(map.to_string(), r#"[{"a":1,"b":1,"c":1,"d":{"y":1,"z":1},"e":1}]"#);
    }
}
