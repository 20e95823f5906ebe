//! Fast, exact hidden Markov models.
//!
//! An [`Hmm`] joins a [`Chain`] of hidden states and an [`Emission`]. It answers questions about
//! [`Sequences`], on all cores and with the machine's vector instructions.
//!
//! ```
//! use spalier::{Categorical, Chain, Hmm, Sequences, ndarray::array};
//!
//! // Low and high pressure, seen through rain (0) and sun (1).
//! let chain = Chain::new(vec![0.4, 0.6], array![[0.3, 0.7], [0.2, 0.8]])?;
//! let model = Hmm::new(chain, Categorical::new(array![[0.6, 0.4], [0.4, 0.6]])?)?;
//! let days = Sequences::symbols(vec![1_u8, 0])?;
//!
//! assert!((model.log_likelihood(&days)?.exp() - 0.232).abs() < 1e-12);
//! assert_eq!(model.viterbi(&days)?.states, [1, 1]);
//! # Ok::<(), spalier::Error>(())
//! ```

// Kernels index several small arrays by one constant range, which the compiler unrolls.
#![allow(clippy::needless_range_loop)]

mod arcs;
mod chain;
mod check;
mod data;
mod decode;
mod emission;
mod engine;
mod error;
mod file;
mod fit;
mod groups;
mod infer;
mod memory;
mod model;
mod pool;
mod runtime;
mod simd;
mod train;

pub use arcs::EmitOn;
pub use chain::{Chain, ClosedClass};
pub use data::{Sequences, Symbols, UNLABELLED, Values};
pub use decode::{Decoder, Difference, Evaluation, Trellis, TrellisKind};
pub use emission::{
    Block, Categorical, Columns, Covariance, Emission, Gaussian, GaussianMixture, LogDensities,
    Marginal, Multinomial, Poisson, Tails,
};
pub use engine::StateIndex;
pub use error::{Error, Result, StateName};
pub use fit::{Criterion, Family, Fit, Method, Progress, Smoothing, Topology, Training};
pub use fit::{Estimate, Status, Summary, TrainingData};
pub use groups::Groups;
pub use infer::{Figure, Forecast, Path, ResidualKind, Residuals, Sample};
pub use model::Hmm;
pub use runtime::{Runtime, SimdLevel};
pub use train::{Frozen, GoodTuring, Priors, Pseudo, Statistics, good_turing};
pub use {ndarray, rand};
