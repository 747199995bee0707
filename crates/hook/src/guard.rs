//! Refuses an edit to a protected path before it is made.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tackroom_check::Check;
use tackroom_core::{Diagnostic, Globs, Spanned};
use tackroom_host::resolved;

use crate::aliases::{aliases, passes_a_link};
use crate::{Cli, Response, other_worktree};

/// claude itself writes this when a person allows a tool for good, in the middle of a turn.
pub(crate) const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

/// What decides whether the hooks run, and what they ask for.
const OWN: [&str; 5] = [
    ".tackroom",
    Cli::Claude.hooks_file(),
    LOCAL_SETTINGS,
    Cli::Codex.hooks_file(),
    ".codex/config.toml",
];

#[derive(Clone, Debug)]
pub struct Guard {
    protected: Globs,
    except: Globs,
}

impl Guard {
    pub(crate) fn new(
        protect: &[Spanned<String>],
        unprotect: &[Spanned<String>],
    ) -> Result<Self, Diagnostic> {
        let own = OWN.map(|path| Spanned::given(path.to_owned()));
        let protected = Globs::parse(&[protect, &own].concat())?;
        Ok(Self { protected, except: Globs::parse(unprotect)? })
    }

    /// A guard that is good for `names` alone. Compiling globs is most of the work of a verdict, so
    /// those that cannot match are left out.
    pub(crate) fn for_only(
        names: &[PathBuf],
        protect: &[Spanned<String>],
        unprotect: &[Spanned<String>],
    ) -> Result<Self, Diagnostic> {
        let names = Vec::from_iter(names.iter().map(|name| name.to_string_lossy()));
        let matters = |glob: &&Spanned<String>| names.iter().any(|name| may_match(glob, name));
        let [protect, unprotect] =
            [protect, unprotect].map(|globs| Vec::from_iter(globs.iter().filter(matters).cloned()));
        Self::new(&protect, &unprotect)
    }

    pub fn protected(&self) -> &Globs {
        &self.protected
    }

    /// The same rule for a whole turn, which also sees what shell commands wrote.
    pub(crate) fn check(&self) -> Result<Check, Diagnostic> {
        let except = self.except.union(&Globs::new([LOCAL_SETTINGS])?)?;
        Ok(Check::protect(self.protected.clone(), except))
    }

    /// What the files at `paths` are called within `roots`, the checkouts that the rules hold in,
    /// and within their other worktrees. Relative paths start at `cwd`.
    pub(crate) fn names(
        paths: &[PathBuf],
        cwd: &Path,
        roots: &[PathBuf],
        protect: &[Spanned<String>],
    ) -> Vec<PathBuf> {
        let aliases = Vec::from_iter(paths.iter().flat_map(|path| aliases(&cwd.join(path))));
        let mut all = BTreeSet::from_iter(roots.iter().cloned());
        for root in all.clone() {
            all.extend(aliases.iter().filter_map(|it| other_worktree(it.parent()?, &root)));
        }
        let stems = BTreeSet::from_iter(protect.iter().map(|it| it.as_str()).chain(OWN).map(stem));
        let mut names = BTreeSet::new();
        for root in &all {
            // What a protected link leads to is protected under the link's name.
            let links = stems.iter().filter(|stem| passes_a_link(root, stem));
            let links = links.map(|stem| (stem.as_path(), resolved(&root.join(stem))));
            for (stem, place) in links.chain([(Path::new(""), root.clone())]) {
                let below = aliases.iter().filter_map(|alias| alias.strip_prefix(&place).ok());
                names.extend(below.map(|rest| PathBuf::from_iter(stem.iter().chain(rest))));
            }
        }
        Vec::from_iter(names)
    }

    pub(crate) fn forbids(&self, name: &Path) -> bool {
        self.protected.matches(name) && !self.except.matches(name)
    }

    pub(crate) fn rule(&self, names: &[PathBuf]) -> Response {
        let forbidden = names.iter().filter(|name| self.forbids(name));
        match Vec::from_iter(forbidden.map(|name| name.to_string_lossy())).join(", ") {
            names if names.is_empty() => Response::default(),
            names => Response::refusal(format!(
                "This project protects {names}, so the edit was not made. Do not make it by other \
                 means. If the task needs it, say so: a person can make the change, or allow it \
                 with `hooks.unprotect` in .tackroom/tackroom.yaml."
            )),
        }
    }

    /// The answer of a guard that cannot tell whether an edit is allowed.
    pub fn undecided(why: impl std::fmt::Display) -> Response {
        Response::refusal(format!(
            "tackroom cannot tell whether this edit is allowed, so it was not made: {why}"
        ))
    }
}

/// False only for a well-formed glob of stars and plain text, of which `name` lacks some text.
fn may_match(glob: &str, name: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "*/._- ".contains(c);
    let mut texts = glob.split(['*', '/']).filter(|text| *text != ".");
    !glob.chars().all(is_plain) || glob.contains("..") || texts.all(|text| name.contains(text))
}

/// The part of a glob before its first wildcard, in whole names.
pub(crate) fn stem(glob: &str) -> PathBuf {
    let names = glob.split('/').filter(|name| !matches!(*name, "" | "."));
    names.take_while(|name| !name.contains(['*', '?', '[', '{', '\\'])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::aliases::plain;

    #[test]
    fn leaving_globs_out_changes_no_verdict() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |pieces: &[&str]| {
            let length = random.usize(1..5);
            String::from_iter((0..length).map(|_| random.choice(pieces).copied().unwrap()))
        };
        let pieces = ["a", "b", "é", ".", "/", "/", "*", "**", "./", "?", "{a,b}", "[", "!"];
        let mut refusals = 0;
        for _ in 0..2000 {
            let [protect, unprotect] = [(); 2].map(|()| [Spanned::given(text(&pieces))]);
            let names = [plain(Path::new(&format!("a{}", text(&["a", "b", "é", ".b", "/"]))))];
            let rule = |guard: Result<Guard, _>| guard.map(|guard| guard.rule(&names)).ok();
            let whole = rule(Guard::new(&protect, &unprotect));
            assert_eq!(
                rule(Guard::for_only(&names, &protect, &unprotect)),
                whole,
                "{protect:?} {names:?}"
            );
            refusals += usize::from(whole.is_some_and(|it| it.refusal.is_some()));
        }
        assert!(refusals > 20, "{refusals}");
    }
}
