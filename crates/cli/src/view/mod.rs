//! Text for people. Whatever a task, an agent or a file name supplied goes through [`Paint`].

mod calibrate;
mod compare;
mod demo;
mod eval;
mod live;
mod narrator;
mod paint;
mod promote;
mod report;
mod set_up;
mod table;
mod tracker;

pub(crate) use calibrate::{calibration, calls};
pub(crate) use compare::{lineup, outlay};
pub(crate) use demo::{demo_catch, demo_edit, demo_homework, demo_promotion};
pub(crate) use eval::{eval, eval_verdict};
pub(crate) use live::Live;
pub(crate) use narrator::trace;
pub(crate) use paint::Paint;
pub(crate) use promote::{candidates, promotion};
pub(crate) use report::{applied, cleaned, cut_short, ending, list, run};
pub(crate) use set_up::{demo_opening, health, scaffold, validation};
pub(crate) use tracker::Tracker;
