//! Checks on which files changed: `unchanged`, `changed_only`, `protected` and `read_only`.

use std::path::Path;

use tackroom_core::{Globs, text};
use tackroom_host::git::Change;

use crate::ruling::{Ruling, refuse};

pub(crate) fn unchanged(globs: &Globs, changes: &[Change]) -> Ruling {
    forbid(&format!("Nothing in {globs} may change."), changes, |path| globs.matches(path))
}

pub(crate) fn changed_only(globs: &Globs, changes: &[Change]) -> Ruling {
    forbid(&format!("Only {globs} may change."), changes, |path| !globs.matches(path))
}

pub(crate) fn protected(protected: &Globs, except: &Globs, changes: &[Change]) -> Ruling {
    let forbidden = |path: &Path| protected.matches(path) && !except.matches(path);
    forbid("Protected files may not change.", changes, forbidden)
}

pub(crate) fn read_only(changes: &[Change]) -> Ruling {
    forbid("This step may only read.", changes, |_| true)
}

fn forbid(rule: &str, changes: &[Change], forbidden: impl Fn(&Path) -> bool) -> Ruling {
    let describe = |change: &Change| {
        let what = match (&change.before, &change.after) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "changed",
        };
        format!("{} was {what}", change.path.display())
    };
    let found: Vec<_> = changes.iter().filter(|it| forbidden(&it.path)).map(describe).collect();
    refuse(&format!("{rule} Undo this:"), &found)?;
    Ok(format!("{} changed, none forbidden", text::count(changes.len(), "file")))
}
