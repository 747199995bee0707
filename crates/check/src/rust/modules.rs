//! Follows `mod` lines from each crate root, to learn which files are compiled, and when.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::{Item, attribute_name, inner_conditions, items, parse};
use crate::syntax::Node;
use crate::version::{Contents, resolve};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Module {
    pub(crate) test_only: bool,
    /// Every `cfg` on the way to it, but for `cfg(test)`.
    pub(crate) conditions: Vec<String>,
}

/// The files that the usual roots of `packages` reach. Roots that only a manifest names, and
/// modules that a macro declares, are not followed.
pub(crate) fn modules(packages: &HashSet<PathBuf>, files: &Contents) -> BTreeMap<PathBuf, Module> {
    let mut walk = Walk { files, found: BTreeMap::new() };
    for path in files.keys() {
        let inside = path.ancestors().find(|folder| packages.contains(*folder));
        let inside = inside.and_then(|package| path.strip_prefix(package).ok()?.to_str());
        let test_only = match inside.unwrap_or_default().split('/').collect::<Vec<_>>()[..] {
            ["tests", _] | ["tests", _, "main.rs"] => true,
            ["src", "lib.rs" | "main.rs"] | ["src", "bin", _] | ["src", "bin", _, "main.rs"] => {
                false
            }
            _ => continue,
        };
        walk.file(path, true, Module { test_only, conditions: Vec::new() });
    }
    walk.found
}

struct Walk<'a> {
    files: &'a Contents,
    found: BTreeMap<PathBuf, Module>,
}

impl Walk<'_> {
    /// A file that `owns_folder`, such as `mod.rs`, has its submodules beside it.
    fn file(&mut self, path: &Path, owns_folder: bool, mut module: Module) {
        let Some(source) = self.files.get(path).filter(|_| !self.found.contains_key(path)) else {
            return;
        };
        let root = parse(&String::from_utf8_lossy(source));
        module.conditions.extend(inner_conditions(&root));
        self.found.insert(path.to_owned(), module.clone());
        let beside = path.parent().unwrap_or(path);
        let below = if owns_folder { beside.to_owned() } else { path.with_extension("") };
        self.body(&root, beside, &below, &module);
    }

    /// `#[path]` starts from `beside`, and a plain name from `below`.
    fn body(&mut self, body: &Node, beside: &Path, below: &Path, outer: &Module) {
        for item in items(body) {
            let Some((name, inline)) = item.module() else { continue };
            let mut module = outer.clone();
            module.test_only |= item.is_test_only();
            module.conditions.extend(item.conditions());
            let folder = below.join(&name);
            if let Some(inline) = inline {
                module.conditions.extend(inner_conditions(inline));
                self.body(inline, &folder, &folder, &module);
            } else if let Some(path) = explicit_path(&item) {
                resolve(beside, path).inspect(|path| self.file(path, true, module));
            } else {
                self.file(&folder.with_extension("rs"), false, module.clone());
                self.file(&folder.join("mod.rs"), true, module);
            }
        }
    }
}

fn explicit_path<'a>(item: &Item<'a>) -> Option<&'a Path> {
    let attribute = item.attributes.iter().find(|it| attribute_name(it) == "path")?;
    let literal = attribute.tokens().find(|token| token.starts_with('"'))?;
    Some(Path::new(literal.trim_matches('"')))
}
