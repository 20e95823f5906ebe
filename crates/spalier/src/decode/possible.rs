//! Posterior decoding, restricted to the paths that the model can take.

use super::best::best_choice;
use super::lattice::{Graph, Lattice, NEVER, Walk};
use crate::{Hmm, Path, Result, Runtime, Sequences};

impl Hmm {
    /// Returns, of all possible paths, the one with the highest expected number of right states:
    /// the largest sum of posteriors.
    ///
    /// Where [`Hmm::posterior_path`] is possible, this is that path and needs no table. Otherwise
    /// it keeps up to four T×K tables per thread.
    ///
    /// # Errors
    /// As for [`Hmm::viterbi`], or if it needs tables and T×K is above 250 million for a sequence.
    pub fn possible_posterior_path(&self, data: &Sequences<'_>) -> Result<Path> {
        let unrestricted = self.posterior_path(data)?;
        if unrestricted.log_prob > NEVER {
            return Ok(unrestricted);
        }
        drop(unrestricted);
        let graph = Graph::new(self, data)?;
        let decode = |index| Lattice::new(&graph, &data.sequence(index)).most_accurate_walk();
        let walks = Runtime::current().map(0..data.count(), decode);
        Ok(graph.path(walks.into_iter().collect::<Result<Vec<_>>>()?))
    }
}

impl Lattice<'_> {
    fn most_accurate_walk(&self) -> Result<Walk> {
        let posteriors = self.log_posteriors()?.mapv_into(f64::exp);
        let worth = |row, state, weight| match weight {
            NEVER => NEVER,
            _ if row < self.graph.lead => 0.0,
            _ => posteriors[[row, state]],
        };
        let scores = self.scores(worth)?.relative;
        let (mut states, mut choices) = (vec![0; self.rows()], Vec::new());
        for row in (0..self.rows()).rev() {
            self.choices(&scores, &states, row, &mut choices);
            choices.retain(|choice| choice.1 > NEVER);
            for (state, score) in &mut choices {
                // An arc only has to be possible. The initial state is the likeliest that fits.
                let is_initial = row < self.graph.lead;
                *score =
                    if is_initial { *score + self.first(*state) } else { scores[[row, *state]] };
            }
            let best = best_choice(&choices, row + 1 == self.rows());
            states[row] = best.unwrap_or_default().0 as u32;
        }
        Ok(self.walk(states))
    }
}
