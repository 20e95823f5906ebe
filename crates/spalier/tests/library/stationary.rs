//! Long-run shares and dwell times.

use spalier::Chain;
use spalier::ndarray::{Array1, Array2, array};

use crate::random::Random;
use crate::support::{Outcome, assert_all_close, assert_close};

#[test]
fn shares_are_the_limit_of_the_averaged_chain() {
    for seed in 0..150 {
        let mut random = Random::new(seed);
        let states = 1 + random.below(12);
        let chain = random.chain(states);
        let start = Array1::from(chain.start().to_vec());
        let end = |state: usize| chain.end().map_or(0.0, |end| end[state]);
        let renewing = |(i, j)| chain.transition(i, j) + end(i) * start[j];
        // Staying put half the time removes periods and keeps the limit.
        let mut power =
            Array2::from_shape_fn((states, states), renewing) + Array2::<f64>::eye(states);
        if chain.arcs().map(|arc| arc.2).chain(start.to_vec()).any(|p| p > 0.0 && p < 1e-10) {
            assert_close(chain.stationary().unwrap().iter().sum(), 1.0, 1e-9, seed);
            continue;
        }
        for _ in 0..400 {
            power = power.dot(&power);
            power.outer_iter_mut().for_each(|mut row| row /= row.sum());
        }
        assert_all_close(&chain.stationary().unwrap(), &start.dot(&power), 1e-9, seed);
    }
}

#[test]
fn periodic_and_reducible_chains() -> Outcome {
    let swing = Chain::new(vec![1.0, 0.0], array![[0.0, 1.0], [1.0, 0.0]])?;
    assert_all_close(&swing.stationary().unwrap(), &[0.5, 0.5], 1e-15, "periodic");
    let fork = array![[0.6, 0.1, 0.3], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let fork = Chain::new(vec![0.8, 0.2, 0.0], fork)?;
    assert_all_close(&fork.stationary().unwrap(), &[0.0, 0.4, 0.6], 1e-15, "reducible");
    assert_all_close(&fork.dwell_times(), &[2.5, f64::INFINITY, f64::INFINITY], 1e-15, "dwell");
    Ok(())
}

#[test]
fn rare_moves_keep_their_digits() -> Outcome {
    let chain = Chain::new(vec![1.0, 0.0], array![[1.0, 1e-200], [3e-200, 1.0]])?;
    assert_all_close(&chain.stationary().unwrap(), &[0.75, 0.25], 1e-12, "shares");
    assert_close(chain.dwell_times()[0], 1e200, 1e-15, "dwell time");
    Ok(())
}

#[test]
fn huge_sparse_chains_balance() -> Outcome {
    const STATES: usize = 50_000;
    type Moves = fn(usize) -> [(usize, f64); 2];
    let drift: Moves = |i| [(i.saturating_sub(1), 0.1), ((i + 1).min(STATES - 1), 0.9)];
    let ring: Moves =
        |i| [(i, 0.5 + (i % 4) as f64 / 8.0), ((i + 1) % STATES, 0.5 - (i % 4) as f64 / 8.0)];
    let shuffle: Moves = |i| [(2 * i % STATES, 0.3), ((2 * i + 1) % STATES, 0.7)];
    for (name, moves) in [("drift", drift), ("ring", ring), ("shuffle", shuffle)] {
        let arcs = (0..STATES).flat_map(|from| moves(from).map(|(to, p)| (from, to, p)));
        let chain = Chain::from_arcs(vec![1.0 / STATES as f64; STATES], arcs, None)?;
        let (shares, mut next) = (chain.stationary().unwrap(), vec![0.0; STATES]);
        for (from, to, p) in chain.arcs() {
            next[to] += shares[from] * p;
        }
        assert_close(shares.iter().sum(), 1.0, 1e-9, name);
        let imbalance = shares.iter().zip(next).map(|(share, next)| (share - next).abs());
        assert_close(imbalance.sum(), 0.0, 1e-9, name);
    }
    Ok(())
}
