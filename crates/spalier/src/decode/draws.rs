//! Paths drawn from the posterior.

use ndarray::Array2;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::check_path_count;
use super::lattice::{Graph, Lattice, NEVER, Walk};
use crate::emission::draw;
use crate::{Hmm, Path, Result, Runtime, Sequences};

impl Hmm {
    /// Draws `count` paths through all the data, each with the probability `p(path | data)`.
    ///
    /// The last state is drawn from the forward table, and each one before it in proportion to
    /// `α[t][i] · a[i][next]`. The same seed gives the same paths, and asking for more only adds
    /// to them.
    ///
    /// # Errors
    /// As for [`Hmm::best_paths`], whose costs it shares.
    pub fn sample_paths(&self, data: &Sequences<'_>, count: usize, seed: u64) -> Result<Vec<Path>> {
        /// Below this many drawn states, a sequence is not worth sharing among threads.
        const BRIEF: usize = 1 << 12;
        check_path_count(count, data)?;
        let (graph, runtime) = (Graph::new(self, data)?, Runtime::current());
        let mut paths = vec![graph.path([]); count];
        for (index, steps) in data.ranges().enumerate() {
            let sequence = data.sequence(index);
            let lattice = Lattice::new(&graph, &sequence);
            let forward = lattice.log_forward()?;
            let share = BRIEF.div_ceil(steps.len());
            let extend = |(task, paths): (usize, &mut [Path])| {
                for (number, path) in (task * share..).zip(paths) {
                    // A stream for each path, and a stretch of it for each sequence.
                    let mut rng = ChaCha8Rng::seed_from_u64(seed);
                    rng.set_stream(number as u64);
                    rng.set_word_pos(2 * (steps.start + index) as u128);
                    graph.extend(path, lattice.draw_walk(&forward, &mut rng));
                }
                runtime.go_on()
            };
            let outcomes = runtime.map(paths.chunks_mut(share).enumerate(), extend);
            outcomes.into_iter().collect::<Result<()>>()?;
        }
        Ok(paths)
    }
}

impl Lattice<'_> {
    fn draw_walk(&self, forward: &Array2<f64>, rng: &mut ChaCha8Rng) -> Walk {
        let (mut states, mut choices, mut sums) = (vec![0; self.rows()], Vec::new(), Vec::new());
        for row in (0..self.rows()).rev() {
            self.choices(forward, &states, row, &mut choices);
            let (top, mut sum) = (choices.iter().map(|choice| choice.1).fold(NEVER, f64::max), 0.0);
            sums.clear();
            for (_, log) in &choices {
                sum += (log - top).exp();
                sums.push(sum);
            }
            states[row] = choices[draw(&sums, rng)].0 as u32;
        }
        self.walk(states)
    }
}
