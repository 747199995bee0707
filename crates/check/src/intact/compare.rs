//! Finds each old unit among the new ones, and says what happened to those that are not there.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::extend::{Alteration, Extension};
use super::languages::fits;
use super::names;
use super::outline::{File, Unit};

/// A unit and its file.
#[derive(Clone, Copy)]
struct Found<'a> {
    file: &'a File<'a>,
    unit: &'a Unit,
}

pub(super) fn problems(old: &[File<'_>], new: &[File<'_>]) -> Vec<String> {
    let mut matching = Matching::new(new);
    let mut problems = matching.tests(old);
    problems.extend(matching.support(old));
    problems.extend(matching.additions(old));
    let mut said = HashSet::new();
    problems.retain(|problem| said.insert(problem.clone()));
    problems
}

fn units<'a>(files: &'a [File<'a>]) -> impl Iterator<Item = Found<'a>> {
    files.iter().flat_map(|file| file.units.iter().map(move |unit| Found { file, unit }))
}

struct Matching<'a> {
    new: Vec<Found<'a>>,
    by_names: HashMap<&'a [String], Vec<usize>>,
    /// The new units that stand for old ones, whether or not they do so faithfully.
    heirs: HashSet<usize>,
}

impl<'a> Matching<'a> {
    fn new(files: &'a [File<'a>]) -> Self {
        let new: Vec<_> = units(files).collect();
        let mut by_names = HashMap::<_, Vec<_>>::new();
        for (index, found) in new.iter().enumerate() {
            by_names.entry(found.unit.names.as_slice()).or_default().push(index);
        }
        Self { new, by_names, heirs: HashSet::new() }
    }

    /// New units of the same name and sort, those in the same place first.
    fn namesakes(&self, old: Found<'_>) -> Vec<usize> {
        let mut found = self.by_names.get(old.unit.names.as_slice()).cloned().unwrap_or_default();
        found.retain(|&index| self.new[index].unit.is_test == old.unit.is_test);
        found.sort_by_key(|&index| !self.new[index].is_beside(old));
        found
    }

    /// Each old test needs a new one to itself. Those that kept their name choose first.
    fn tests(&mut self, old: &[File<'_>]) -> Vec<String> {
        let tests = units(old).filter(|old| old.unit.is_test);
        let mut lost: Vec<_> =
            tests.map(|old| (old, Extension::of_test(&old.unit.code, old.file.language))).collect();
        lost.retain(|(old, extension)| !self.claim(*old, extension, self.namesakes(*old)));
        let all: Vec<_> = (0..self.new.len()).filter(|&it| self.new[it].unit.is_test).collect();
        lost.retain(|(old, extension)| !self.claim(*old, extension, all.clone()));

        let explain = |(old, extension): &(Found<'_>, Extension<'_>)| {
            let renamed =
                |&it: &usize| extension.check(&old.unit.code, &self.new[it].unit.code).is_ok();
            let mut candidates =
                self.namesakes(*old).into_iter().chain(all.iter().copied().filter(renamed));
            let heir = candidates.find(|index| !self.heirs.contains(index));
            self.heirs.extend(heir);
            let why = heir.and_then(|heir| fault(*old, extension, self.new[heir]));
            old.says(why.as_deref().unwrap_or("removed, or renamed so that it is not collected"))
        };
        lost.iter().map(explain).collect()
    }

    fn claim(&mut self, old: Found<'_>, extension: &Extension<'_>, among: Vec<usize>) -> bool {
        let mut free = among.into_iter().filter(|index| !self.heirs.contains(index));
        let heir = free.find(|&index| fault(old, extension, self.new[index]).is_none());
        heir.is_some_and(|heir| self.heirs.insert(heir))
    }

    /// Support code may be moved, and copied when a file is split. It may go once nothing uses it.
    fn support(&mut self, old: &[File<'_>]) -> Vec<String> {
        let mentioned: HashSet<_> = self.new.iter().flat_map(|it| it.unit.code.tokens()).collect();
        let mut problems = Vec::new();
        for file in old {
            let extension =
                Extension::of_support(file.units.iter().map(|it| &it.code), file.language);
            for unit in file.units.iter().filter(|unit| !unit.is_test) {
                let old = Found { file, unit };
                let namesakes = self.namesakes(old);
                let check =
                    |&index: &usize| extension.check(&unit.code, &self.new[index].unit.code);
                let heirs: Vec<_> =
                    namesakes.iter().copied().filter(|it| check(it).is_ok()).collect();
                let is_needed = unit.names.is_empty()
                    || unit.is_hook
                    || unit.names.iter().any(|it| mentioned.contains(&**it) || fits("Test*", it));
                let only_skips = !unit.markers.is_empty() && !file.language.asserts(&unit.code);
                if heirs.is_empty() && is_needed && !unit.is_redundant && !only_skips {
                    let altered = namesakes.first().filter(|_| !unit.names.is_empty());
                    let why =
                        altered.and_then(|it| Some(tell(check(it).err()?, old, self.new[*it])));
                    problems.push(old.says(why.as_deref().unwrap_or("removed or altered")));
                    self.heirs.extend(altered);
                }
                self.heirs.extend(heirs);
            }
        }
        problems
    }

    /// New code must not skip, and must not step in between old tests and what they test.
    fn additions(&self, old: &[File<'_>]) -> Vec<String> {
        let known: BTreeSet<_> = units(old).flat_map(|it| &it.unit.markers).collect();
        let heirs: Vec<_> = (self.heirs.iter().map(|&index| self.new[index]))
            .map(|heir| (heir, heir.uses()))
            .collect();
        let added = self.new.iter().enumerate().filter(|(index, _)| !self.heirs.contains(index));
        let problem = |(_, &new): (usize, &Found<'_>)| {
            let Found { file, unit } = new;
            if let Some(marker) = unit.markers.iter().find(|marker| !known.contains(marker)) {
                return Some(new.says(&format!("`{marker}` was added")));
            }
            if unit.is_test || (unit.is_redundant && !file.language.redefines) {
                return None;
            }
            let mut below = (heirs.iter())
                .filter(|(it, _)| it.is_in(file) && it.unit.scope.starts_with(&unit.scope))
                .peekable();
            let runs = unit.names.is_empty() && file.language.runs_statements && {
                !file.language.asserts(&unit.code) && !file.language.is_harmless(&unit.code)
            };
            if (unit.is_hook || runs) && (file.reaches_others || below.peek().is_some()) {
                return Some(new.says("added, and it changes how existing tests run"));
            }
            let replaces = below.any(|(heir, free)| {
                let is_peer = !heir.unit.is_test && heir.unit.scope == unit.scope;
                unit.names
                    .iter()
                    .any(|it| free.contains(&**it) || is_peer && heir.unit.names.contains(it))
            });
            replaces.then(|| new.says("added, and it replaces something that existing tests use"))
        };
        added.filter_map(problem).collect()
    }
}

/// Why the test `new` does not stand for `old`, if it does not.
fn fault(old: Found<'_>, extension: &Extension<'_>, new: Found<'_>) -> Option<String> {
    if let Some(marker) = new.unit.markers.difference(&old.unit.markers).next() {
        return Some(format!("`{marker}` was added"));
    }
    if let Err(alteration) = extension.check(&old.unit.code, &new.unit.code) {
        return Some(tell(alteration, old, new));
    }
    if let Some(condition) = new.unit.conditions.difference(&old.unit.conditions).next() {
        return Some(format!("may no longer run, because of {condition}"));
    }
    let path = new.file.source.path.display();
    (!new.file.reach.replaces(&old.file.reach)).then(|| format!("no longer collected in {path}"))
}

fn tell(alteration: Alteration<'_>, old: Found<'_>, new: Found<'_>) -> String {
    match alteration {
        Alteration::Head if old.unit.is_test => {
            "its attributes, its signature or what encloses it changed".to_owned()
        }
        Alteration::Head => "altered, and existing tests depend on it".to_owned(),
        Alteration::CaseLost => "one of its cases was removed or altered".to_owned(),
        Alteration::Lost(node) => format!("{} was removed or altered", old.file.quote(node)),
        Alteration::Intrudes(node) => {
            format!("{} was added, and can change what it checks", new.file.quote(node))
        }
    }
}

impl<'a> Found<'a> {
    /// The names that it takes from the code around it.
    fn uses(&self) -> HashSet<&'a str> {
        let Self { file, unit } = *self;
        let mut uses = names::free(&unit.code, file.language);
        if unit.is_test && file.language.injects_parameters {
            uses.extend(names::parameters(&unit.code));
        }
        uses
    }

    fn is_in(&self, file: &File<'_>) -> bool {
        self.file.source.path == file.source.path
    }

    fn is_beside(&self, other: Found<'_>) -> bool {
        self.is_in(other.file) && self.unit.scope == other.unit.scope
    }

    fn says(&self, what: &str) -> String {
        let name = self.unit.names.first().cloned();
        let name = name.unwrap_or_else(|| self.file.quote(&self.unit.code));
        let name = [self.unit.scope.as_slice(), &[name]].concat().join(" > ");
        format!("{}: {name}: {what}", self.file.source.path.display())
    }
}
