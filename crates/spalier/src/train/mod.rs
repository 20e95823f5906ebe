//! One step of training: statistics are gathered under a model, and a better model follows.

mod directions;
mod entries;
mod frozen;
mod good_turing;
mod parameters;
mod path;
mod priors;
mod space;
mod stationary;
mod statistics;
mod ties;
mod update;

pub(crate) use directions::{Direction, dirichlet_slopes};
pub(crate) use entries::{Entries, Support};
pub use frozen::Frozen;
pub use good_turing::{GoodTuring, good_turing};
pub(crate) use parameters::Parameters;
pub use priors::{Priors, Pseudo};
pub(crate) use priors::{dirichlet_log_density, reestimate, reestimate_rows};
pub(crate) use space::Space;
pub use statistics::Statistics;
pub(crate) use ties::Ties;
