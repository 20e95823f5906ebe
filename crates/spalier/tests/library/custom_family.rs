//! A family from outside the crate gets inference and training by implementing one trait.

use std::sync::Arc;

use spalier::ndarray::array;
use spalier::rand::{Rng, RngExt};
use spalier::*;

use crate::random::rows;
use crate::support::{Outcome, assert_all_close, assert_refused, emission};

/// Each state tosses a coin of its own.
#[derive(Debug)]
struct Coins {
    heads: Vec<f64>,
}

impl Emission for Coins {
    fn family(&self) -> &str {
        "coins"
    }

    fn states(&self) -> usize {
        self.heads.len()
    }

    fn width(&self) -> usize {
        1
    }

    fn parameter_count(&self, _: &Frozen) -> usize {
        self.heads.len()
    }

    fn log_densities(&self, block: &mut Block, logs: &mut Columns) {
        for (state, heads) in self.heads.iter().enumerate() {
            for (log, toss) in logs.column_mut(state).iter_mut().zip(block.column(0)) {
                *log = match toss {
                    1.0 => heads.ln(),
                    0.0 => (1.0 - heads).ln(),
                    _ => f64::NEG_INFINITY,
                };
            }
        }
    }

    fn check(&self, _: usize, toss: f64) -> Result<(), String> {
        if [0.0, 1.0].contains(&toss) { Ok(()) } else { Err(format!("{toss} is not a toss")) }
    }

    fn sample(&self, state: usize, rng: &mut dyn Rng, row: &mut [f64]) -> Result<()> {
        row[0] = f64::from(rng.random_bool(self.heads[state]));
        Ok(())
    }

    fn statistics_len(&self) -> usize {
        2 * self.heads.len()
    }

    fn accumulate(&self, block: &mut Block, weights: &Columns, statistics: &mut [f64]) {
        for (state, [heads, tosses]) in statistics.as_chunks_mut().0.iter_mut().enumerate() {
            for (weight, toss) in weights.column(state).iter().zip(block.column(0)) {
                *heads += weight * toss;
                *tosses += weight;
            }
        }
    }

    fn updated(&self, statistics: &[f64], _: &Priors, _: &Frozen) -> Result<Arc<dyn Emission>> {
        let heads = statistics.as_chunks().0.iter().map(|[heads, tosses]| heads / tosses);
        Ok(Arc::new(Self { heads: heads.collect() }))
    }
}

fn casino(emission: impl Emission) -> Result<Hmm> {
    Hmm::new(Chain::new(vec![0.5, 0.5], array![[0.98, 0.02], [0.05, 0.95]])?, emission)
}

#[test]
fn it_trains_like_the_categorical_that_it_equals() -> Outcome {
    let sample = casino(Coins { heads: vec![0.2, 0.9] })?.sample(30_000, 5)?;
    let mut tosses = rows(&sample.observations).concat();
    tosses.iter_mut().step_by(11).for_each(|toss| *toss = f64::NAN);
    let train = |model: Hmm| {
        let data = crate::random::as_sequences(&model, tosses.clone(), [29_000, 1000].into_iter());
        Training::from_model(&model).accelerate(false).max_iter(20).tol(0.0).fit(&data)
    };
    let custom = train(casino(Coins { heads: vec![0.4, 0.6] })?)?;
    let built_in = train(casino(Categorical::new(array![[0.6, 0.4], [0.4, 0.6]])?)?)?;
    assert_all_close(&custom.history, &built_in.history, 1e-11, "history");
    assert_eq!(custom.parameters, built_in.parameters);
    assert_all_close(&emission::<Coins>(&custom.model).heads, &[0.2, 0.9], 0.02, "coins");
    Ok(())
}

#[test]
fn its_errors_reach_the_caller() -> Outcome {
    let model = casino(Coins { heads: vec![0.2, 0.9] })?;
    let tosses = Sequences::numbers(vec![1.0, 2.0], 1)?;
    assert_refused(model.log_likelihood(&tosses), &["step 1", "2 is not a toss"]);
    assert_refused(model.to_json(), &["custom family \"coins\""]);
    Ok(())
}
