//! The plans, carried out on simulated agents.

mod baseline;
mod estimates;
mod every_plan;
mod figures;
mod gate;
mod simulation;
