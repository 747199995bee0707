//! Reads a template's tags before the library's compiler does, which goes one call deeper for each
//! link of a chain such as `a.b.c` or `elif … elif`, however long.

use std::collections::BTreeSet;

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

use crate::{Diagnostic, Reference, Spanned};

const MAX_TOKENS: usize = 20_000;
const MAX_TOKENS_IN_A_TAG: usize = 500;
const MAX_ELIFS: usize = 100;

/// Every dotted name in the tags. A mistake in the syntax is left for the compiler to explain.
pub(super) fn read(
    source: &Spanned<String>,
    syntax: &SyntaxConfig,
) -> Result<Vec<Reference>, Diagnostic> {
    let (mut names, mut name) = (BTreeSet::new(), Reference::new());
    let (mut tag, mut in_tag, mut elifs, mut follows_a_dot) = (0, 0, 0, false);
    let tokens = tokenize(source, false, syntax.clone()).map_while(Result::ok);
    for (count, (token, place)) in tokens.enumerate() {
        if let Token::VariableStart | Token::BlockStart = token {
            (tag, in_tag) = (place.start_offset as usize, 0);
        }
        in_tag += 1;
        elifs += usize::from(matches!(token, Token::Ident("elif")));
        let limits = [
            (in_tag, MAX_TOKENS_IN_A_TAG, "words and signs in one tag"),
            (count, MAX_TOKENS, "words and signs in its tags"),
            (elifs, MAX_ELIFS, "`elif`s"),
        ];
        if let Some((_, limit, what)) = limits.into_iter().find(|(used, limit, _)| used > limit) {
            let span = source.span.narrow(&source[tag..place.end_offset as usize]);
            return Err(span.error(format!("a template may have at most {limit} {what}")));
        }

        let is_a_dot = matches!(token, Token::Dot);
        let goes_on = is_a_dot || (follows_a_dot && matches!(token, Token::Ident(_)));
        if !goes_on && !name.is_empty() {
            names.insert(std::mem::take(&mut name));
        }
        if let Token::Ident(word) = token {
            name.push(word.to_owned());
        }
        follows_a_dot = is_a_dot;
    }
    Ok(names.into_iter().collect())
}
