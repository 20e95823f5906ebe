//! Models that can be used by name.

use std::path::Path;

use spalier::ndarray::Array2;
use spalier::{Categorical, Chain, Hmm};

use crate::BACKGROUND;

/// How often each of A, C, G and T follows each, as published: rounded to three places.
const IN_ISLANDS: [[f64; 4]; 4] = [
    [0.180, 0.274, 0.426, 0.120],
    [0.171, 0.368, 0.274, 0.188],
    [0.161, 0.339, 0.375, 0.125],
    [0.079, 0.355, 0.384, 0.182],
];
const ELSEWHERE: [[f64; 4]; 4] = [
    [0.300, 0.205, 0.285, 0.210],
    [0.322, 0.298, 0.078, 0.302],
    [0.248, 0.246, 0.298, 0.208],
    [0.177, 0.239, 0.292, 0.292],
];
/// Islands are about a thousand bases long, and a hundred thousand apart.
const LEAVE_ISLAND: f64 = 1e-3;
const ENTER_ISLAND: f64 = 1e-5;

/// Reads a model file. Where there is no such file, `cpg-islands` is [`cpg_islands`].
pub fn load_model(path: &Path) -> spalier_io::Result<Hmm> {
    if path == Path::new("cpg-islands") && !path.is_file() {
        return Ok(cpg_islands());
    }
    spalier_io::load_model(path)
}

/// A model of human CpG islands: a state for each base, labelled `island` or `background`.
///
/// The tables are those of Durbin, Eddy, Krogh and Mitchison, *Biological Sequence Analysis*
/// (1998), chapter 3.
pub fn cpg_islands() -> Hmm {
    build_cpg_islands().expect("the rows are scaled to sum to 1")
}

fn build_cpg_islands() -> spalier::Result<Hmm> {
    const BASES: [&str; 4] = ["A", "C", "G", "T"];
    let (tables, leave) = ([IN_ISLANDS, ELSEWHERE], [LEAVE_ISLAND, ENTER_ISLAND]);
    let transitions = Array2::from_shape_fn((8, 8), |(from, to)| {
        let (row, leave) = (tables[from / 4][from % 4], leave[from / 4]);
        match from / 4 == to / 4 {
            true => (1.0 - leave) * row[to % 4] / row.iter().sum::<f64>(),
            false => leave / 4.0,
        }
    });
    let start = Chain::new(vec![0.125; 8], transitions.clone())?.stationary()?;
    let probs = Array2::from_shape_fn((8, 4), |(state, base)| f64::from(state % 4 == base));
    let emission = Categorical::new(probs)?.with_symbols(BASES.map(String::from).into())?;
    let names = ["+", "-"].map(|sign| BASES.map(|base| format!("{base}{sign}")));
    let labels = ["island", BACKGROUND].map(|label| BASES.map(|_| label.to_owned()));
    Hmm::new(Chain::new(start, transitions)?, emission)?
        .with_state_names(names.concat())?
        .with_labels(labels.concat())
}
