//! A symbol, as its place in the alphabet.

use super::{Marginal, Tails, mixed_moments};
use crate::Result;

pub(crate) struct SymbolIndex<'a> {
    probs: &'a [f64],
    /// For each cut between symbols, the sums before and after it.
    sums: Vec<[f64; 2]>,
}

impl<'a> SymbolIndex<'a> {
    pub fn new(probs: &'a [f64]) -> Self {
        let mut sums = vec![[0.0; 2]; probs.len() + 1];
        for (symbol, mirror) in (0..probs.len()).zip((0..probs.len()).rev()) {
            sums[symbol + 1][0] = sums[symbol][0] + probs[symbol];
            sums[mirror][1] = sums[mirror + 1][1] + probs[mirror];
        }
        Self { probs, sums }
    }
}

impl Marginal for SymbolIndex<'_> {
    fn moments(&self) -> Result<(f64, f64)> {
        let points = (0..self.probs.len()).map(|symbol| (symbol as f64, 0.0));
        Ok(mixed_moments(self.probs, &Vec::from_iter(points)))
    }

    fn tails(&self, x: f64) -> Tails {
        let [below, above] = self.sums[((x + 1.0) as usize).min(self.probs.len())];
        Tails::new(below, above)
    }

    fn is_whole(&self) -> bool {
        true
    }
}
