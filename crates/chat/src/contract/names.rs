//! Checks that an expression or a template reads only what will be there.

use tackroom_core::{Diagnostic, Expr, Reference, Span, Spanned};

use super::Field;

#[derive(Clone, Copy, Debug)]
pub(super) struct Names<'a> {
    pub(super) roots: &'a [&'a str],
    pub(super) fields: &'a [Field],
    /// A backend's form adds fields that cannot be known now.
    pub(super) has_form: bool,
}

impl<'a> Names<'a> {
    pub(super) fn seeing(self, roots: &'a [&'a str]) -> Self {
        Self { roots, ..self }
    }

    pub(super) fn expr(self, text: &Spanned<String>) -> Result<Expr, Diagnostic> {
        let expr = Expr::parse(text)?;
        self.check(&expr.references(), expr.span()).map(|()| expr.clone())
    }

    pub(super) fn check(self, references: &[Reference], span: &Span) -> Result<(), Diagnostic> {
        for path in references {
            let root = path[0].as_str();
            if !self.roots.contains(&root) {
                let unknown = span.narrow(root).error(format!("`{root}` is not known here"));
                return Err(unknown.suggest(root, self.roots));
            }
            let Some(id) = path.get(1).filter(|_| is_by_field(root) && !self.has_form) else {
                continue;
            };
            let known =
                self.fields.iter().filter(|field| root == "fields" || field.catalog().is_some());
            let known: Vec<_> = known.map(|field| field.id.as_str()).collect();
            if !known.contains(&id.as_str()) {
                let unknown = span.narrow(id).error(format!("`{root}.{id}` is not known here"));
                return Err(unknown.suggest(id, known));
            }
        }
        Ok(())
    }
}

fn is_by_field(root: &str) -> bool {
    matches!(root, "fields" | "selected")
}

/// Each field that `expr` reads, with `None` for all of them at once.
pub(super) fn fields_read(expr: &Expr) -> impl Iterator<Item = Option<String>> {
    let paths = expr.references().into_iter();
    paths.filter(|path| is_by_field(&path[0])).map(|path| path.into_iter().nth(1))
}
