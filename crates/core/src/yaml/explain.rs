//! Says what the YAML library found wrong, in the terms of whoever wrote the file.

use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::{MAX_DEPTH, MAX_TEXT_BYTES, MAX_VALUES, locate};
use crate::{Diagnostic, Span};

pub(super) fn explain(source: &Span, error: &Error) -> Diagnostic {
    let span = error.location().map_or_else(|| source.clone(), |at| locate(source, at));
    let diagnostic = describe(error).at(&span);
    match pasted(&span) {
        Some(help) if diagnostic.help.is_none() => diagnostic.help(help),
        _ => diagnostic,
    }
}

fn describe(error: &Error) -> Diagnostic {
    let too_deep = || Diagnostic::new(format!("this is nested deeper than {MAX_DEPTH} levels"));
    let too_large = |limit: String| {
        Diagnostic::new(format!("with its aliases written out, this holds more than {limit}"))
            .help("split it over several files")
    };
    match error {
        Error::SerdeUnknownField { field, expected, .. } => {
            Diagnostic::new(format!("unknown key `{field}`")).suggest(field, expected)
        }
        Error::SerdeUnknownVariant { variant, expected, .. } => {
            Diagnostic::new(format!("unknown value `{variant}`")).suggest(variant, expected)
        }
        Error::UnsupportedTag { .. } => Diagnostic::new("YAML reads a leading `!` as a tag")
            .help("put the whole value in quotes"),
        Error::Eof { .. } => Diagnostic::new("there is nothing in this file"),
        Error::MultipleDocuments { .. } => Diagnostic::new("a second YAML document begins here")
            .help("a file holds one; take out the `---` between them"),
        Error::Unexpected { expected: "mapping start", .. } => {
            Diagnostic::new("expected `key: value` pairs")
        }
        Error::Unexpected { expected: "sequence start", .. } => Diagnostic::new("expected a list")
            .help("put `- ` before each item, or `[ ]` around them all"),
        Error::InvalidScalar { ty: "floating point", .. } => {
            Diagnostic::new("expected a number, without quotes or a unit")
        }
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => too_deep(),
        Error::ExternalMessage { msg, .. }
            if *msg == ErrorKind::RecursionLimitExceeded.to_string() =>
        {
            too_deep()
        }
        Error::Budget { breach: BudgetBreach::Nodes { .. }, .. } => {
            too_large(format!("{MAX_VALUES} values"))
        }
        Error::Budget { breach: BudgetBreach::ScalarBytes { .. }, .. } => {
            too_large(format!("{} MiB of text", MAX_TEXT_BYTES >> 20))
        }
        Error::AliasReplayLimitExceeded { max_total_replayed_events: limit, .. } => {
            Diagnostic::new(format!(
                "the aliases repeat more than {limit} values, the limit for a file of this size"
            ))
        }
        other => Diagnostic::new(UserMessageFormatter.format_message(other)),
    }
}

/// What comes along when YAML is copied from a page or a chat, and is easily overlooked.
fn pasted(span: &Span) -> Option<String> {
    let ((line, _), lines) = (span.position(), span.source.text().lines());
    // The library often notices only on the next line.
    let mut nearby = (1..).zip(lines).skip(line.saturating_sub(2)).take_while(|it| it.0 <= line);
    nearby.find_map(|(number, text)| {
        if text.starts_with("```") {
            Some(format!("line {number} is a Markdown fence; take it out"))
        } else {
            (text.contains('\u{a0}')).then(|| {
                format!("line {number} has a no-break space, which YAML takes for a letter")
            })
        }
    })
}
