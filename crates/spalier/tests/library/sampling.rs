//! Samples follow the model that they are drawn from.

use spalier::ndarray::{Array1, Array2, array};
use spalier::{Chain, Frozen, Hmm, Poisson, Priors, Runtime};

use crate::random::{Random, rows};
use crate::reference::Reference;
use crate::support::{Outcome, assert_all_close, assert_close};

fn stopping() -> spalier::Result<Hmm> {
    let arcs = [(0, 0, 0.6), (0, 1, 0.4), (1, 0, 0.25), (1, 1, 0.5)];
    let chain = Chain::from_arcs(vec![0.3, 0.7], arcs, Some(vec![0.0, 0.25]))?;
    Hmm::new(chain, Poisson::new(array![[0.0], [1000.0]])?)
}

#[test]
fn starts_moves_and_stops_come_at_their_rates() -> Outcome {
    let sample = stopping()?.sample_many(&[1000; 20_000], 3)?;
    let (mut starts, mut moves) = (Array1::zeros(2), Array2::<f64>::zeros((2, 3)));
    for range in sample.observations.ranges() {
        let path: Vec<usize> =
            sample.states[range].iter().map(|&s| s as usize).chain([2]).collect();
        starts[path[0]] += 1.0 / 20_000.0;
        path.windows(2).for_each(|pair| moves[[pair[0], pair[1]]] += 1.0);
    }
    assert_eq!(moves[[0, 2]], 0.0);
    moves.outer_iter_mut().for_each(|mut row| row /= row.sum());
    assert_all_close(&starts, &[0.3, 0.7], 0.015, "starts");
    assert_all_close(&moves, &[0.6, 0.4, 0.0, 0.25, 0.5, 0.25], 0.01, "moves");
    for (row, state) in rows(&sample.observations).iter().zip(sample.states) {
        assert_eq!(row[0] > 0.0, state == 1);
    }
    Ok(())
}

/// The true parameters are a fixed point of the update, up to sampling noise.
#[test]
fn each_state_emits_from_its_own_distribution() -> Outcome {
    for seed in 0..20 {
        let chain = Chain::new(vec![0.5, 0.5], array![[0.99, 0.01], [0.01, 0.99]])?;
        let model = Hmm::from_shared(chain, Random::new(seed).emission(2))?;
        let statistics = model.expected_statistics(&model.sample(100_000, seed)?.observations)?;
        // A slight prior holds the components that are too rare to be drawn.
        let priors = Priors { scatter: 1e-3.into(), ..Priors::default() };
        let updated = Reference::new(&model.updated(&statistics, &priors, &Frozen::default())?);
        let truth = Reference::new(&model);
        let observed = rows(&model.sample(200, seed)?.observations);
        let score = |model: &Reference| model.trellis(&observed).log_likelihood / 200.0;
        assert_close(score(&updated) - score(&truth), 0.0, 0.005, seed);
    }
    Ok(())
}

#[test]
fn the_seed_alone_decides() -> Outcome {
    let model = Random::new(3).model(4);
    let draw = |seed, threads| {
        let sample = Runtime::default().threads(threads).run(|| model.sample_many(&[50; 40], seed));
        sample.map(|sample| (sample.states, sample.observations))
    };
    assert_eq!(draw(1, 1)?, draw(1, 5)?);
    assert_ne!(draw(1, 1)?, draw(2, 1)?);
    assert!(model.sample(0, 1).is_err());
    Ok(())
}
