//! GitHub, through `gh api`, which brings the user's login with it.

mod api;
mod claims;
mod issues;
mod marking;
mod pulls;
mod repo;

pub(crate) use api::Api;
pub(crate) use issues::Issues;
pub use pulls::{Proposal, can_propose, propose};
pub use repo::Repo;
