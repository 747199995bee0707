//! Making a case out of what a run did.

mod candidates;
mod checks;
mod draft;
mod habits;
mod origin;
mod passage;

pub use candidates::{Candidate, Sighting, candidates};
pub use checks::Copies;
pub use draft::Draft;
pub use habits::Habits;
pub use origin::Origin;
pub use passage::Passage;
