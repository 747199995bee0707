//! Two traces side by side: which of their beats belong together, and where they part.

mod beats;

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

pub use beats::{Beat, Role};

/// After this long, what is left of two long and unlike traces is paired less well.
const PATIENCE: Duration = Duration::from_millis(500);

/// The parts of a beat that must be equal.
type Likeness = fn(&Beat) -> (Role, &str, &str);

/// What makes two beats belong together, the surest first. Each is tried on what the last left over.
const LIKENESSES: [Likeness; 3] = [
    |beat| (beat.role, &beat.title, &beat.text),
    |beat| (beat.role, &beat.title, ""),
    |beat| (beat.role, "", ""),
];

/// Every beat of two traces once, each trace's in its order.
#[derive(Debug)]
pub struct Alignment<'a>(pub Vec<Pair<'a>>);

/// The left trace's beat and the right one's. At least one is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair<'a>(pub [Option<&'a Beat>; 2]);

/// In what two runs can differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Respect {
    /// The model, its instructions or its prompt.
    Told,
    /// Its thoughts, and what it says along the way.
    Said,
    /// The steps taken, the tools called and the answers given.
    Did,
    /// What the same call gave back.
    Got,
    Judged,
}

impl<'a> Alignment<'a> {
    pub fn new(left: &'a [Beat], right: &'a [Beat]) -> Self {
        // Left to itself, a diff may pair a beat that repeats with a later one.
        let common = left.iter().zip(right).take_while(|(a, b)| a == b);
        let mut pairs: Vec<_> = common.map(|(a, b)| Pair([Some(a), Some(b)])).collect();
        let rest = [left, right].map(|beats| &beats[pairs.len()..]);
        pair(rest, &LIKENESSES, Instant::now() + PATIENCE, &mut pairs);
        Self(pairs)
    }

    /// How the run on `side` ended, if from pair `index` on it did nothing but be judged.
    pub fn end_from(&self, side: usize, index: usize) -> Option<&'a Beat> {
        let mut rest = self.0.get(index..)?.iter().filter_map(|pair| pair.0[side]);
        let next = rest.find(|beat| !matches!(beat.role, Role::Check | Role::Changes))?;
        (next.role == Role::End).then_some(next)
    }

    /// Each respect in which the traces differ, with the first pair that does, in their order.
    pub fn first_differences(&self) -> Vec<(Respect, usize)> {
        let mut firsts = Vec::<(Respect, usize)>::new();
        for (index, pair) in self.0.iter().enumerate() {
            let new = pair.difference().filter(|it| firsts.iter().all(|(seen, _)| seen != it));
            firsts.extend(new.map(|respect| (respect, index)));
        }
        firsts
    }
}

impl Pair<'_> {
    /// The side that has a beat, if only one has.
    pub fn only_side(&self) -> Option<usize> {
        self.0.iter().position(Option::is_none).map(|absent| 1 - absent)
    }

    pub fn difference(&self) -> Option<Respect> {
        let is_the_same_call = match self.0 {
            [left, right] if left == right => return None,
            [Some(left), Some(right)] => (&left.title, &left.text) == (&right.title, &right.text),
            _ => false,
        };
        Some(match self.0[0].or(self.0[1])?.role {
            Role::Model | Role::Instructions | Role::Prompt => Respect::Told,
            Role::Thought | Role::Message => Respect::Said,
            Role::Call if is_the_same_call => Respect::Got,
            Role::Step
            | Role::Retry
            | Role::Call
            | Role::Answer
            | Role::Decision
            | Role::Changes => Respect::Did,
            Role::Check | Role::End => Respect::Judged,
        })
    }
}

fn pair<'a>(
    [left, right]: [&'a [Beat]; 2],
    likenesses: &[Likeness],
    deadline: Instant,
    pairs: &mut Vec<Pair<'a>>,
) {
    let Some((likeness, looser)) = likenesses.split_first() else {
        pairs.extend(left.iter().map(|beat| Pair([Some(beat), None])));
        pairs.extend(right.iter().map(|beat| Pair([None, Some(beat)])));
        return;
    };
    let [old, new] = [left, right].map(|beats| Vec::from_iter(beats.iter().map(likeness)));
    let changes = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
    let (mut at_left, mut at_right) = (0, 0);
    for (tag, old, new) in changes.iter().map(|change| change.as_tag_tuple()) {
        if tag == DiffTag::Equal {
            pair([&left[at_left..old.start], &right[at_right..new.start]], looser, deadline, pairs);
            (at_left, at_right) = (old.end, new.end);
            pairs.extend(left[old].iter().zip(&right[new]).map(|(a, b)| Pair([Some(a), Some(b)])));
        }
    }
    pair([&left[at_left..], &right[at_right..]], looser, deadline, pairs);
}
