//! Where a chain is after a number of moves.

use ndarray::{Array2, ArrayView1, s};

use super::Chain;
use super::observed::MOST_DENSE_STATES;
use crate::{Error, Result, Runtime};

impl Chain {
    /// Returns the probability of being in each state after `moves` moves; `start` for 0. With
    /// `end`, what is missing from 1 is the probability of having stopped.
    ///
    /// It follows the arcs move by move, or uses [`Chain::transitions_after`] if that is cheaper.
    ///
    /// # Errors
    /// If there are more than 4096 states and `moves` times the arcs are above 10¹⁰.
    pub fn distribution_after(&self, moves: u64) -> Result<Vec<f64>> {
        const MOST_ARC_VISITS: f64 = 1e10;
        let (states, runtime) = (self.states(), Runtime::current());
        let visits = moves as f64 * (self.arc_count() + states) as f64;
        if visits > MOST_ARC_VISITS.min((states as f64).powi(3) * (moves as f64 + 1.0).log2()) {
            return Ok(ArrayView1::from(self.start())
                .dot(&self.transitions_after(moves)?)
                .to_vec());
        }
        let (mut shares, mut next) = (self.start.clone(), vec![0.0; states]);
        let totals: Vec<f64> = (0..states).map(|from| self.row_total(from)).collect();
        for _ in 0..moves {
            runtime.go_on()?;
            next.fill(0.0);
            for (from, (share, total)) in shares.iter().zip(&totals).enumerate() {
                let share = share / total;
                self.arcs_from(from).for_each(|(to, p)| next[to] += share * p);
            }
            std::mem::swap(&mut shares, &mut next);
        }
        Ok(shares)
    }

    /// Returns the probability of going from each state to each in exactly `moves` moves, K×K, by
    /// repeated squaring.
    ///
    /// # Errors
    /// If there are more than 4096 states.
    pub fn transitions_after(&self, moves: u64) -> Result<Array2<f64>> {
        let (states, runtime) = (self.states(), Runtime::current());
        if states > MOST_DENSE_STATES {
            return Err(Error::Option(format!(
                "{moves} moves need a power of the transition matrix, which is limited to \
                 {MOST_DENSE_STATES} states, not {states}"
            )));
        }
        // With having stopped as one more state, rows sum to 1, and rounding can be kept from growing.
        let normalised = |mut matrix: Array2<f64>| {
            matrix.rows_mut().into_iter().for_each(|mut row| row /= row.sum());
            matrix
        };
        let mut once = Array2::zeros((states + 1, states + 1));
        self.arcs().for_each(|(from, to, p)| once[[from, to]] = p);
        for (from, &p) in self.end().unwrap_or_default().iter().enumerate() {
            once[[from, states]] = p;
        }
        once[[states, states]] = 1.0;
        let once = normalised(once);
        let mut power = if moves == 0 { Array2::eye(states + 1) } else { once.clone() };
        for bit in (0..moves.checked_ilog2().unwrap_or(0)).rev() {
            runtime.go_on()?;
            power = power.dot(&power);
            power = normalised(if (moves >> bit) & 1 == 1 { power.dot(&once) } else { power });
        }
        Ok(power.slice(s![..states, ..states]).to_owned())
    }

    /// 1, up to the tolerance that the constructor allows.
    fn row_total(&self, from: usize) -> f64 {
        self.arcs_from(from).map(|(_, p)| p).sum::<f64>() + self.end().map_or(0.0, |end| end[from])
    }
}
