//! Issues that wait for each other, and so would wait for ever.

use std::collections::{BTreeMap, BTreeSet};

use tackroom_core::Diagnostic;

/// `blockers` has the open blockers of each issue. No issue is named in two of the faults.
pub(crate) fn cycles(blockers: &BTreeMap<String, Vec<String>>) -> Vec<Diagnostic> {
    let (mut seen, mut faults) = (BTreeSet::new(), Vec::new());
    for (first, theirs) in blockers {
        if !seen.insert(first) {
            continue;
        }
        let mut path = vec![(first, theirs.iter())];
        // The place in `path` of each issue that no fault names yet.
        let mut places = BTreeMap::from([(first, 0)]);
        while let Some((id, ahead)) = path.last_mut() {
            let Some(next) = ahead.next() else {
                places.remove(*id);
                path.pop();
                continue;
            };
            if let Some(&place) = places.get(next) {
                let ring = path[place..].iter().map(|(id, _)| id.as_str());
                let ring = Vec::from_iter(ring.chain([next.as_str()])).join(" -> ");
                faults.push(Diagnostic::new(format!("a cycle of blockers never clears: {ring}")));
                places.clear();
            } else if let Some(theirs) = blockers.get(next).filter(|_| seen.insert(next)) {
                places.insert(next, path.len());
                path.push((next, theirs.iter()));
            }
        }
    }
    faults
}
