//! `spalier._core`: conversions between Python and the Rust crates, and nothing else.

mod arrays;
mod call;
mod chain;
mod custom;
mod decoders;
mod emission;
mod errors;
mod fit;
mod genes;
mod input;
mod model;
mod predictive;
mod segments;
mod summary;
mod table;
mod tagger;
mod target;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::chain::PyChain;
    #[pymodule_export]
    use crate::decoders::{best_paths, evaluate, explain, possible_posterior_path, sample_paths};
    #[pymodule_export]
    use crate::emission::PyEmission;
    #[pymodule_export]
    use crate::fit::{fit, good_turing, initial_model};
    #[pymodule_export]
    use crate::genes::{PyAnnotation, PyGeneModel};
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::predictive::{forecast, residuals};
    #[pymodule_export]
    use crate::segments::find_segments;
    #[pymodule_export]
    use crate::table::{Data, choose_columns, encode, find_column, find_states_left};
    #[pymodule_export]
    use crate::tagger::{Files, PyCorpus, PyTagger};
    #[pymodule_export]
    use crate::target::{PyTarget, Request};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| spalier_cli::run(arguments))
    }
}
