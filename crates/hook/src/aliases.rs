//! The names by which a path can be reached, through links and `..`.

use std::path::{Component, Path, PathBuf};

use tackroom_host::resolved;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Every name by which a write to `path` arrives: a protected folder may be a link, and any link
/// may lead to a protected file, even to one that is not there yet.
pub(crate) fn aliases(path: &Path) -> Vec<PathBuf> {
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
pub(crate) fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    plain
}

pub(crate) fn passes_a_link(root: &Path, name: &Path) -> bool {
    let mut path = root.to_owned();
    let mut found = name.iter().map_while(|part| {
        path.push(part);
        path.symlink_metadata().ok()
    });
    found.any(|it| it.is_symlink())
}
