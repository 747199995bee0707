//! Text for people. Whatever a task, an agent or a file name supplied goes through [`Paint`].

mod eval;
mod live;
mod narrator;
mod paint;
mod report;
mod set_up;
mod table;
mod tracker;

pub(crate) use eval::{eval, eval_verdict};
pub(crate) use live::Live;
pub(crate) use narrator::trace;
pub(crate) use paint::Paint;
pub(crate) use report::{applied, cleaned, cut_short, ending, list, run};
pub(crate) use set_up::{demo_opening, health, scaffold, validation};
pub(crate) use tracker::Tracker;
