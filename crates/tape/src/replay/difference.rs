//! How what a request shows differs from what a taped one did.

use std::collections::HashMap;
use std::sync::Arc;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::lens::{Seen, marks};
use crate::tape::Item;
use crate::wire::Kind;
use crate::{ChangedFile, files};

/// An item that is gone, new or changed.
#[derive(Clone, Debug)]
pub(super) struct Difference {
    pub(super) was: Option<Arc<Item>>,
    pub(super) now: Option<Arc<Seen>>,
    /// The changed file of which it shows other lines than it did.
    pub(super) file: Option<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Comparer {
    /// By the address of a live item, which the lens keeps alive, and the number of a changed file.
    quotations: HashMap<(usize, usize), String>,
}

impl Comparer {
    pub(super) fn compare(
        &mut self,
        taped: &[Arc<Item>],
        live: &[Arc<Seen>],
        changed: &[ChangedFile],
    ) -> Vec<Difference> {
        let was: Vec<_> = taped.iter().map(|item| key(item)).collect();
        let now: Vec<_> = live.iter().map(|seen| key(&seen.item)).collect();
        let mut differences = Vec::new();
        for change in capture_diff_slices(Algorithm::Myers, &was, &now) {
            let (tag, old, new) = change.as_tag_tuple();
            let mut unpaired: Vec<_> = live[new].iter().collect();
            for was in &taped[old] {
                let is_twin =
                    |seen: &&Arc<Seen>| seen.item.shown == was.shown && seen.item.name == was.name;
                let now = unpaired.iter().position(is_twin).map(|at| unpaired.remove(at).clone());
                let file = self.misquoted(was, now.as_ref(), changed);
                if tag != DiffTag::Equal || file.is_some() {
                    differences.push(Difference { was: Some(was.clone()), now, file });
                }
            }
            let new = unpaired.into_iter().cloned().map(Some);
            differences.extend(new.map(|now| Difference { was: None, now, file: None }));
        }
        differences
    }

    fn misquoted(
        &mut self,
        was: &Item,
        now: Option<&Arc<Seen>>,
        changed: &[ChangedFile],
    ) -> Option<usize> {
        changed.iter().enumerate().position(|(number, file)| {
            match (was.quotes.get(&file.path), now) {
                (None, _) => false,
                (Some(_), None) => true,
                (Some(taped), Some(now)) => {
                    let known = self.quotations.entry((Arc::as_ptr(now).addr(), number));
                    let [then, today] =
                        [was, &now.item].map(|it| it.close.as_ref().unwrap_or(&it.digest));
                    let is_hidden = was.digest == now.item.digest && then != today;
                    is_hidden
                        || known.or_insert_with(|| files::quotation(&now.text, &file.now)) != taped
                }
            }
        })
    }
}

/// A setting's value is in its digest too, and may be left out of a tape.
fn key(item: &Item) -> (Kind, &str, Option<&String>, &str) {
    let state = item.state.as_ref().filter(|_| item.shown != Kind::Setting);
    (item.shown, &item.name, state, &item.digest)
}

impl Difference {
    pub(super) fn kind(&self) -> Kind {
        let item = self.was.as_deref().or(self.now.as_ref().map(|now| &now.item));
        item.map_or(Kind::Message, |item| item.shown)
    }

    /// The lines that the model would see and did not, as far as the tape's marks can tell.
    pub(super) fn new_lines(&self) -> Vec<&str> {
        let Some(now) = &self.now else { return Vec::new() };
        let taped = self.was.as_ref().map_or("", |was| &was.marks);
        let was: Vec<_> = taped.as_bytes().chunks(3).collect();
        let marks = marks(&now.lines);
        let marks: Vec<_> = marks.iter().map(String::as_bytes).collect();
        let changes = capture_diff_slices(Algorithm::Myers, &was, &marks).into_iter();
        let new = changes.filter(|it| it.tag() != DiffTag::Equal).flat_map(|it| it.new_range());
        new.map(|index| now.lines[index].trim()).filter(|line| !line.is_empty()).collect()
    }

    /// Only what it quotes of a changed file tells the two apart.
    pub(super) fn is_hidden(&self) -> bool {
        self.was
            .as_ref()
            .zip(self.now.as_ref())
            .is_some_and(|(was, now)| was.digest == now.item.digest)
    }

    /// A tool that ended as it did, and printed something else.
    pub(super) fn is_in_output_alone(&self) -> bool {
        let states = self.was.as_ref().zip(self.now.as_ref());
        self.kind() == Kind::Output
            && self.file.is_none()
            && states.is_some_and(|(was, now)| was.state == now.item.state)
    }
}
