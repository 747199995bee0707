//! Flows: the graph that users write, and the engine that walks it.
//!
//! A run's [`State`] is a fold over its trace. `decide` says what comes next, without I/O, and the
//! driver in `run` does it and records what happened. Resuming is the same thing on a stored trace.

mod decide;
mod definition;
mod evidence;
mod limits;
pub mod markdown;
mod report;
mod run;
mod scope;
mod shipping;
mod state;

pub use definition::{
    Exit, Flow, FlowSpec, Library, Node, Outline, Setting, Shape, StepOutline, StepSpec,
};
pub use limits::Limits;
pub use report::{PartReport, Report, Standing, VisitReport};
pub use run::{
    Folders, INTERRUPTED, Journal, Observer, Point, Post, Recorder, Rig, Run, RunError, TrialRun,
};
pub use shipping::{DeliverSpec, Shipping, Way};
pub use state::{State, in_effect};
