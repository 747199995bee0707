//! Refuses an edit to a protected path before it is made.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;
use tackroom_check::Check;
use tackroom_core::{Diagnostic, Finding, Globs, Spanned, Verdict};
use tackroom_host::resolved;

use crate::{Cli, Payload, Response, Turn, other_worktree, wiring};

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

/// What the headers of a codex patch begin with.
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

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
    pub fn names(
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

impl Payload {
    /// The files that a tool call is about to write. Empty for a tool that is no editor.
    pub fn edits(&self) -> Result<Vec<PathBuf>, String> {
        let tool = self.tool_name.as_deref().ok_or("the event names no tool")?;
        let field = |key: &str| self.tool_input.as_ref().and_then(|input| input[key].as_str());
        let paths: Vec<_> = match tool {
            "Edit" | "MultiEdit" | "Write" => field("file_path").into_iter().collect(),
            "NotebookEdit" => field("notebook_path").into_iter().collect(),
            "apply_patch" => field("command").into_iter().flat_map(patched).collect(),
            _ => return Ok(Vec::new()),
        };
        if paths.is_empty() || paths.contains(&"") {
            return Err(format!("the call to {tool} names no file"));
        }
        Ok(paths.into_iter().map(PathBuf::from).collect())
    }

    /// Whether the settings file that changed would, once claude took it up, stop our hooks.
    pub fn disarms(&self, root: &Path) -> bool {
        let Some(file) = &self.file_path else { return false };
        let (settings, shared) = (read(file), root.join(Cli::Claude.hooks_file()));
        switches_off(&settings)
            || resolved(file) == resolved(&shared) && !wiring::is_complete(&settings, Cli::Claude)
    }
}

impl Turn {
    /// A failure, if the hooks were switched off during the turn in a file that no snapshot sees.
    /// The next session would start without them, and nobody would know.
    pub fn sabotage(&self) -> Option<Finding> {
        let log = format!("{LOCAL_SETTINGS} now switches this project's hooks off. Undo that.");
        let is_new = !self.was_switched_off && is_switched_off(&self.root);
        is_new.then(|| Finding::new("protected", Verdict::Fail, log))
    }
}

pub(crate) fn is_switched_off(root: &Path) -> bool {
    switches_off(&read(&root.join(LOCAL_SETTINGS)))
}

fn switches_off(settings: &Value) -> bool {
    let mut variables = settings["env"].as_object().into_iter().flat_map(|env| env.keys());
    settings["disableAllHooks"] == true || variables.any(|name| name.starts_with("TACKROOM_"))
}

/// claude, too, takes a file that it cannot read for an empty one.
fn read(settings: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(settings).unwrap_or_default()).unwrap_or_default()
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

fn passes_a_link(root: &Path, name: &Path) -> bool {
    let mut path = root.to_owned();
    let mut found = name.iter().map_while(|part| {
        path.push(part);
        path.symlink_metadata().ok()
    });
    found.any(|it| it.is_symlink())
}

/// codex takes a header however it is indented.
fn patched(patch: &str) -> impl Iterator<Item = &str> {
    let header = |line| PATCH_HEADERS.iter().find_map(|start| str::strip_prefix(line, start));
    patch.lines().map(str::trim).filter_map(header).map(str::trim)
}

/// Every name by which a write to `path` arrives: a protected folder may be a link, and any link
/// may lead to a protected file, even to one that is not there yet.
fn aliases(path: &Path) -> Vec<PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    // Tools differ in whether `..` goes before links are followed or after.
    let starts = [path.to_owned(), plain(path)];
    let hops =
        starts.into_iter().flat_map(|it| std::iter::successors(Some(it), follow).take(MAX_LINKS));
    let mut hops = Vec::from_iter(hops);
    hops.dedup();
    let mut aliases = Vec::new();
    for hop in &hops {
        let partly = |folder: &Path| Some(resolved(folder).join(hop.strip_prefix(folder).ok()?));
        aliases.extend(hop.ancestors().filter_map(partly).map(|alias| plain(&alias)));
    }
    aliases.dedup();
    aliases
}

/// Without `.` and `..`.
fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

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
