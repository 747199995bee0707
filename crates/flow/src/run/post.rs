//! Which machine makes a run's next move, when its checkout is on one and its agents on another.

use super::driver::Driver;
use crate::decide::{Move, Next};

/// What a process that drives a run is there for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Post {
    /// Every move.
    Alone,
    /// The moves that read or write the user's branches and tracker. It runs no agent or command.
    Checkout,
    /// All others.
    Worker,
}

impl<'a> Driver<'a> {
    pub(super) fn may_make(&self, next: &Next<'a>) -> bool {
        self.post == Post::Alone || self.post_for(next).is_none_or(|post| post == self.post)
    }

    /// Nothing for a move that needs only the files, and is not worth a change of machine.
    fn post_for(&self, next: &Next<'a>) -> Option<Post> {
        let worker_if = |is_needed: bool| is_needed.then_some(Post::Worker);
        match *next {
            Next::Within(step, Move::Prepare) if step.merges() => {
                self.has_work_to_ship().then_some(Post::Checkout)
            }
            Next::Within(step, Move::Deliver) => {
                self.visit(step).delivers().then_some(Post::Checkout)
            }
            Next::Within(step, Move::Prepare) => worker_if(step.prepare.is_some()),
            // After a merge, `setup` runs again.
            Next::Within(step, Move::Judge) => {
                worker_if(self.visit(step).has_merged() || !self.has_only_cheap_checks(Some(step)))
            }
            Next::Verify => worker_if(!self.has_only_cheap_checks(None)),
            Next::SetUp | Next::Attempt(_) => Some(Post::Worker),
            Next::Within(..)
            | Next::Restore(_)
            | Next::Enter(_)
            | Next::Adopt
            | Next::Return(_)
            | Next::Stop(..) => None,
        }
    }
}
