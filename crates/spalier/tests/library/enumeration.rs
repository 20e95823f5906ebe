//! The reference against the definition: a sum over every path.

use spalier::ndarray::{Array2, Array3, Axis};

use crate::random::{Random, rows};
use crate::reference::{NEVER, Reference, largest, log_sum};
use crate::support::{assert_all_close, assert_close};

pub fn all_paths(states: usize, steps: usize) -> Vec<Vec<usize>> {
    let path =
        |code: usize| (0..steps as u32).map(|step| code / states.pow(step) % states).collect();
    (0..states.pow(steps as u32)).map(path).collect()
}

#[test]
fn the_reference_agrees_with_a_sum_over_all_paths() {
    let mut impossible = 0;
    for seed in 0..300 {
        let mut random = Random::new(seed);
        let (states, steps) = (1 + random.below(3), 1 + random.below(5));
        let model = random.model(states);
        let (reference, rows) = (Reference::new(&model), rows(&random.data(&model, &[steps])));
        let trellis = reference.trellis(&rows);
        let paths = all_paths(states, steps);
        let joint: Vec<f64> =
            paths.iter().map(|path| reference.path_log_prob(&rows, path)).collect();
        let total = log_sum(&joint);
        assert_close(trellis.log_likelihood, total, 1e-12, seed);
        assert_close(reference.best_log_prob(&trellis), largest(&joint), 1e-12, seed);
        if total == NEVER {
            impossible += 1;
            continue;
        }

        let mut posteriors = Array2::zeros((steps, states));
        let mut moves = Array3::zeros((steps, states, states));
        for (path, log_prob) in paths.iter().zip(joint) {
            let share = (log_prob - total).exp();
            for (step, &state) in path.iter().enumerate() {
                posteriors[[step, state]] += share;
                if let Some(&next) = path.get(step + 1) {
                    moves[[step, state, next]] += share;
                }
            }
        }
        assert_all_close(&trellis.posteriors(), &posteriors, 1e-10, seed);
        let endless = Reference { end: None, ..reference };
        for step in 0..steps {
            let expected = moves.index_axis(Axis(0), step);
            assert_all_close(&trellis.transition_posteriors(step), expected, 1e-10, seed);
            // The filter is the last posterior of the sequence so far.
            let so_far = endless.trellis(&rows[..=step]).posteriors();
            assert_all_close(trellis.filter().row(step), so_far.row(step), 1e-10, seed);
        }
    }
    assert!((1..100).contains(&impossible), "{impossible} impossible sequences");
}
