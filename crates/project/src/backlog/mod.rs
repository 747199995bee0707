//! Runs on a tracker's issues: taking one exactly once, and telling people how a run ended.

mod announce;
mod docket;
mod health;
mod notify;
mod take;

pub(crate) use docket::{Docket, Dockets};
pub(crate) use notify::{Notify, NotifySpec};
