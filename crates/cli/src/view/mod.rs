//! Text for people. Whatever a task, an agent or a file name supplied goes through [`Paint`].

mod calibrate;
pub(crate) mod chat;
mod compare;
mod demo;
mod eval;
pub(crate) mod hook;
pub(crate) mod init;
mod live;
mod narrator;
mod narrowing;
mod paint;
pub(crate) mod promote;
mod report;
pub(crate) mod serve;
mod set_up;
pub(crate) mod store;
pub(crate) mod table;
mod tracker;
pub(crate) mod transcripts;
pub(crate) mod watch;

pub(crate) use calibrate::{calibration, calls};
pub(crate) use compare::{lineup, outlay};
pub(crate) use demo::{demo_catch, demo_edit, demo_homework, demo_opening, demo_promotion};
pub(crate) use eval::{eval, eval_verdict};
pub(crate) use live::Live;
pub(crate) use narrator::trace;
pub(crate) use narrowing::{blame, split};
pub(crate) use paint::{Paint, note};
pub(crate) use report::{applied, cleaned, cut_short, ending, found, run};
pub(crate) use set_up::{health, validation};
pub(crate) use tracker::Tracker;
