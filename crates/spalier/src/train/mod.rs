//! One step of training: statistics are gathered under a model, and a better model follows.

mod frozen;
mod path;
mod priors;
mod statistics;
mod update;

pub use frozen::Frozen;
pub use priors::{Priors, Pseudo};
pub(crate) use priors::{dirichlet_log_density, reestimate, reestimate_rows};
pub use statistics::Statistics;
