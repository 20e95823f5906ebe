//! The one engine behind every question. `docs/architecture.md` explains its design.
//!
//! From the bottom up: a [`Plan`] holds a model in each [`arithmetic`]; [`moves`] carry a row of
//! states one step; a [`sweep`] advances up to eight runs side by side, and [`smooth`] or [`trace`]
//! walks back over them; [`layout`] cuts the data into blocks; [`survey`] and [`solve`] run the
//! blocks on all threads and mend the seams between them.

mod advance;
mod arcs;
mod arithmetic;
mod by_symbol;
mod context;
mod exact;
mod forward;
mod lane;
mod layout;
mod mask;
mod moves;
mod pass;
mod plan;
mod scratch;
mod sink;
mod smooth;
mod solve;
mod survey;
mod sweep;
mod tally;
mod tilt;
mod trace;
mod weights;

pub(crate) use arithmetic::Wide;
pub(crate) use context::{Belief, Context};
pub(crate) use exact::Exact;
pub(crate) use pass::Pass;
pub(crate) use plan::Plan;
pub(crate) use sink::Sink;
pub use sink::StateIndex;
