//! A YAML value with `${{ }}` expressions in it. What they yield is never evaluated again.

use serde_json::Value;
use tackroom_core::{Diagnostic, Expr, Scope, Span, Spanned};

/// Each `}}` costs a parse, so only this many are tried as the end of one expression.
const MAX_ENDS: usize = 64;

#[derive(Debug)]
pub(crate) enum Binding {
    Fixed(Value),
    /// A string that is one expression takes that expression's type.
    Computed(Expr),
    Joined(Vec<Binding>),
    List(Vec<Binding>),
    Map(Vec<(String, Binding)>),
}

impl Binding {
    pub(super) fn parse(value: &Value, span: &Span) -> Result<Self, Diagnostic> {
        let parse = |value| Self::parse(value, span);
        Ok(match value {
            Value::String(text) => Self::parse_text(text, span)?,
            Value::Array(items) => Self::List(items.iter().map(parse).collect::<Result<_, _>>()?),
            Value::Object(fields) => Self::Map(
                fields
                    .iter()
                    .map(|(key, value)| Ok((key.clone(), parse(value)?)))
                    .collect::<Result<_, _>>()?,
            ),
            Value::Null | Value::Bool(_) | Value::Number(_) => Self::Fixed(value.clone()),
        })
    }

    fn parse_text(mut text: &str, span: &Span) -> Result<Self, Diagnostic> {
        let mut parts = Vec::new();
        while let Some((before, open)) = text.split_once("${{") {
            // `}}` can stand inside an expression too, so it ends at the first one that parses.
            let ends = (0..open.len())
                .filter(|&at| open.get(at..).is_some_and(|rest| rest.starts_with("}}")))
                .take(MAX_ENDS);
            let parse =
                |end| Expr::parse(&Spanned { value: open[..end].to_owned(), span: span.clone() });
            let tries = ends.map(|end| parse(end).map(|expr| (expr, end)));
            let unclosed = Err(span.narrow("${{").error("this `${{` is never closed"));
            let (expr, end) = tries
                .clone()
                .find(Result::is_ok)
                .or_else(|| tries.take(1).last())
                .unwrap_or(unclosed)?;
            parts.extend((!before.is_empty()).then(|| Self::Fixed(before.into())));
            parts.push(Self::Computed(expr));
            text = &open[end + 2..];
        }
        parts.extend((!text.is_empty()).then(|| Self::Fixed(text.into())));
        Ok(match <[Self; 1]>::try_from(parts) {
            Ok([only]) => only,
            Err(parts) => Self::Joined(parts),
        })
    }

    pub(crate) fn eval(&self, scope: &Scope) -> Result<Value, Diagnostic> {
        match self {
            Self::Fixed(value) => Ok(value.clone()),
            Self::Computed(expr) => expr.eval(scope),
            Self::Joined(parts) => {
                let texts = parts.iter().map(|part| Ok(as_text(&part.eval(scope)?)));
                texts.collect::<Result<String, _>>().map(Value::from)
            }
            Self::List(items) => items.iter().map(|item| item.eval(scope)).collect(),
            Self::Map(fields) => {
                fields.iter().map(|(key, value)| Ok((key, value.eval(scope)?))).collect()
            }
        }
    }

    pub(super) fn expressions(&self) -> Vec<&Expr> {
        match self {
            Self::Fixed(_) => Vec::new(),
            Self::Computed(expr) => vec![expr],
            Self::Joined(parts) | Self::List(parts) => {
                parts.iter().flat_map(Self::expressions).collect()
            }
            Self::Map(fields) => fields.iter().flat_map(|(_, value)| value.expressions()).collect(),
        }
    }
}

/// Text as it is, and anything else as JSON.
pub(crate) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tackroom_core::Source;

    use super::*;

    fn eval(value: Value) -> Result<Value, Diagnostic> {
        let scope = json!({"items": [1, 2], "task": "${{ items }}"});
        Binding::parse(&value, &Source::new("f", "").whole())?.eval(scope.as_object().unwrap())
    }

    #[test]
    fn a_lone_expression_keeps_its_type_and_one_within_text_is_written_out() {
        let value =
            json!({"a": "${{ items }}", "b": ["n=${{ items }}/${{ items.size() }}", 3, ""]});
        assert_eq!(eval(value).unwrap(), json!({"a": [1, 2], "b": ["n=[1,2]/2", 3, ""]}));
    }

    #[test]
    fn what_an_expression_yields_stays_text() {
        assert_eq!(eval(json!("<${{ task }}>")).unwrap(), json!("<${{ items }}>"));
    }

    #[test]
    fn the_search_for_the_end_of_an_expression_has_a_limit() {
        let holding = |ends| eval(json!(format!("${{{{ '{}' }}}}", "}} ".repeat(ends))));
        assert!(holding(MAX_ENDS - 1).is_ok() && holding(MAX_ENDS).is_err());
    }

    #[test]
    fn braces_may_stand_inside_an_expression() {
        assert_eq!(eval(json!("${{ {'a': {'b': '}}'}}}}")).unwrap(), json!({"a": {"b": "}}"}}));
        assert!(eval(json!("${{ items")).unwrap_err().message.contains("never closed"));
    }
}
