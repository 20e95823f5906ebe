//! The engine against the reference, on models with zeros and extreme values.

use std::ops::{ControlFlow, Range};

use spalier::ndarray::{Array2, Axis, s};
use spalier::{Error, Frozen, Hmm, Priors, Pseudo, Runtime, Sequences, SimdLevel};

use crate::random::{Random, rows};
use crate::reference::{Reference, Trellis, largest};
use crate::support::{Outcome, assert_all_close, assert_close};

const TOLERANCE: f64 = 1e-8;
const LOG_TOLERANCE: f64 = 1e-10;

struct Problem {
    model: Hmm,
    data: Sequences<'static>,
    reference: Reference,
    rows: Vec<Vec<f64>>,
    trellises: Vec<Trellis>,
}

/// Checks every method on one problem for each seed. `shape` gives its states and lengths.
fn check_all(
    seeds: impl Iterator<Item = u64> + Clone,
    shape: fn(&mut Random) -> (usize, Vec<usize>),
) {
    let (levels, mut possible) = (SimdLevel::available(), 0);
    for seed in seeds.clone() {
        let mut random = Random::new(seed);
        let (states, lengths) = shape(&mut random);
        let model = random.model(states);
        let data = random.data(&model, &lengths);
        let (reference, rows) = (Reference::new(&model), rows(&data));
        let trellises = data.ranges().map(|range| reference.trellis(&rows[range])).collect();
        let problem = Problem { model, data, reference, rows, trellises };
        possible += usize::from(problem.impossibility().is_none());
        let (priors, frozen) = (priors(&mut random, states), frozen(&mut random));
        // Blocks this short do not forget their start, so seams fail and must be repaired.
        for block_length in [None, Some(random.pick(&[2, 3, 7, 16, 50]))] {
            let (level, threads) = (random.pick(&levels), 1 + random.below(3));
            eprintln!("seed {seed}: {states} states, {level:?}, blocks of {block_length:?}");
            let runtime = Runtime::default().simd(level).threads(threads);
            let runtime = block_length.into_iter().fold(runtime, Runtime::block_length);
            runtime.run(|| problem.check(&priors, &frozen)).unwrap();
        }
    }
    assert!(2 * possible >= seeds.count(), "only {possible} problems were possible");
}

pub fn priors(random: &mut Random, states: usize) -> Priors {
    if random.chance(0.4) {
        return Priors::default();
    }
    let mut some = |entries: usize| match entries {
        1 => Pseudo::Same(random.between(0.1, 2.0)),
        _ => Pseudo::Each((0..entries).map(|_| random.between(0.0, 2.0)).collect()),
    };
    Priors {
        start: some(states),
        transitions: some(if states.is_multiple_of(2) { states * states } else { 1 }),
        probs: some(1),
        weights: some(1),
        rate_counts: some(1),
        rate_exposure: some(1),
        means: some(1),
        means_weight: some(1),
        scatter: some(1),
        scatter_weight: some(1),
        ..Priors::default()
    }
}

pub fn frozen(random: &mut Random) -> Frozen {
    let share = random.pick(&[0.0, 0.25]);
    Frozen::from_names(Frozen::NAMES.into_iter().filter(|_| random.chance(share))).unwrap()
}

impl Problem {
    fn check(&self, priors: &Priors, frozen: &Frozen) -> Outcome {
        let Self { model, data, .. } = self;
        let scores: Vec<f64> = self.trellises.iter().map(|t| t.log_likelihood).collect();
        assert_all_close(&model.log_likelihoods(data)?, &scores, LOG_TOLERANCE, "log-likelihoods");
        assert_close(
            model.log_likelihood(data)?,
            scores.iter().sum(),
            LOG_TOLERANCE,
            "log-likelihood",
        );
        if let Some(error) = self.impossibility() {
            assert_eq!(model.viterbi(data).err().as_ref(), Some(&error));
            assert_eq!(model.posteriors(data).err().as_ref(), Some(&error));
            assert_eq!(model.expected_statistics(data).err(), Some(error));
            return Ok(());
        }
        self.check_tables()?;
        self.check_transitions()?;
        self.check_paths()?;
        self.check_update(priors, frozen)
    }

    fn impossibility(&self) -> Option<Error> {
        self.trellises.iter().enumerate().find_map(|(sequence, trellis)| {
            Some(Error::Impossible { sequence, step: trellis.impossible_step()? })
        })
    }

    fn table(&self, part: impl Fn(&Trellis) -> Array2<f64>) -> Vec<f64> {
        self.trellises.iter().flat_map(part).collect()
    }

    fn check_tables(&self) -> Outcome {
        let Self { model, data, .. } = self;
        let posteriors = self.table(Trellis::posteriors);
        for (name, actual, expected) in [
            ("forward", model.log_forward(data)?, &self.table(|t| t.log_forward.clone())),
            ("backward", model.log_backward(data)?, &self.table(|t| t.log_backward.clone())),
            ("filter", model.filter(data)?, &self.table(Trellis::filter)),
            ("posteriors", model.posteriors(data)?, &posteriors),
        ] {
            assert_all_close(&actual, expected, TOLERANCE, name);
        }
        let mut streamed = Vec::new();
        model.for_each_posterior_block(data, |first_step, rows: &[f64]| {
            assert_eq!(first_step * model.states(), streamed.len(), "blocks come in order");
            streamed.extend(rows);
            ControlFlow::Continue(())
        })?;
        assert_all_close(&streamed, &posteriors, TOLERANCE, "posteriors by block");
        Ok(())
    }

    fn check_transitions(&self) -> Outcome {
        let actual = self.model.transition_posteriors(&self.data)?;
        let mut counts = Array2::zeros(self.reference.transitions.dim());
        for (range, trellis) in self.data.ranges().zip(&self.trellises) {
            for (step, actual) in actual.slice(s![range, .., ..]).axis_iter(Axis(0)).enumerate() {
                let expected = trellis.transition_posteriors(step);
                assert_all_close(actual, &expected, TOLERANCE, "transition posteriors");
                counts += &expected;
            }
        }
        let expected = self.model.chain().arcs().map(|(from, to, _)| &counts[[from, to]]);
        let actual = self.model.transition_counts(&self.data)?;
        assert_all_close(&actual, expected, TOLERANCE, "transition counts");
        Ok(())
    }

    fn check_paths(&self) -> Outcome {
        let Self { model, data, reference, .. } = self;
        let (viterbi, by_posterior) = (model.viterbi(data)?, model.posterior_path(data)?);
        let best: Vec<f64> = self.trellises.iter().map(|t| reference.best_log_prob(t)).collect();
        assert_all_close(&viterbi.log_probs, &best, LOG_TOLERANCE, "Viterbi scores");
        for path in [&viterbi, &by_posterior] {
            let states: Vec<usize> = path.states.iter().map(|&state| state as usize).collect();
            let joint =
                |r: Range<usize>| reference.path_log_prob(&self.rows[r.clone()], &states[r]);
            let joint: Vec<f64> = data.ranges().map(joint).collect();
            assert_all_close(&path.log_probs, &joint, LOG_TOLERANCE, "claimed path scores");
            assert_close(path.log_prob, joint.iter().sum(), LOG_TOLERANCE, "total path score");
            assert_all_close(
                &model.path_log_probs(data, &path.states)?,
                &joint,
                LOG_TOLERANCE,
                "path scores",
            );
        }
        let posteriors = self.table(Trellis::posteriors);
        for (row, &state) in posteriors.chunks(model.states()).zip(&by_posterior.states) {
            assert_close(row[state as usize], largest(row), TOLERANCE, "most probable state");
        }
        let mut narrow = vec![0_u8; data.steps()];
        model.viterbi_into(data, &mut narrow)?;
        assert!(narrow.iter().map(|&state| u32::from(state)).eq(viterbi.states));
        Ok(())
    }

    fn check_update(&self, priors: &Priors, frozen: &Frozen) -> Outcome {
        let Self { model, data, .. } = self;
        let statistics = model.expected_statistics(data)?;
        let before: f64 = self.trellises.iter().map(|trellis| trellis.log_likelihood).sum();
        assert_close(
            statistics.log_likelihood(),
            before,
            LOG_TOLERANCE,
            "log-likelihood of the E-step",
        );
        let expected = self.reference.updated(&self.rows, &self.trellises, priors, frozen);
        let updated = match model.updated(&statistics, priors, frozen) {
            Err(Error::Collapsed { .. }) if expected.family.may_collapse() => return Ok(()),
            updated => updated?,
        };
        let actual = Reference::new(&updated).parameters();
        for ((name, actual), (_, expected)) in actual.into_iter().zip(expected.parameters()) {
            let determined = actual.iter().zip(&expected).filter(|pair| !pair.1.is_nan());
            let (actual, expected): (Vec<f64>, Vec<f64>) = determined.unzip();
            assert_all_close(&actual, &expected, 1e-6, format_args!("updated {name}"));
        }
        if !expected.family.may_collapse() {
            let after = updated.log_likelihood(data)? + updated.log_prior(priors);
            let before = before + model.log_prior(priors);
            assert!(after >= before - 1e-9 * before.abs().max(1.0), "{before} fell to {after}");
        }
        Ok(())
    }
}

#[test]
fn one_short_sequence() {
    check_all(0..200, |random| (1 + random.below(9), vec![1 + random.below(40)]));
}

#[test]
fn many_short_sequences() {
    check_all(1000..1100, |random| {
        let count = 2 + random.below(40);
        (1 + random.below(10), (0..count).map(|_| 1 + random.below(12)).collect())
    });
}

#[test]
fn few_long_sequences() {
    check_all(2000..2100, |random| {
        let count = 1 + random.below(3);
        (1 + random.below(5), (0..count).map(|_| 1 + random.below(700)).collect())
    });
}

#[test]
fn long_enough_to_be_cut_by_default() {
    check_all(3000..3010, |random| (2 + random.below(2), vec![12_000, 1, 300]));
}

#[test]
fn many_states() {
    check_all(4000..4040, |random| {
        let count = random.pick(&[1, 2, 9]);
        (10 + random.below(32), (0..count).map(|_| 1 + random.below(120 / count)).collect())
    });
}

#[test]
fn many_columns() {
    // Gaussians and mixtures with diagonal or spherical covariances.
    let seeds = (5000..5120).filter(|seed| {
        seed % 5 >= 3 && spalier::Covariance::ALL[*seed as usize / 5 % 4].is_diagonal()
    });
    check_all(seeds, |random| {
        random.least_width = random.pick(&[11, 19, 22]);
        (1 + random.below(5), (0..1 + random.below(9)).map(|_| 20 + random.below(40)).collect())
    });
}

#[test]
fn many_correlated_columns() {
    let seeds = (5200..5320).filter(|seed| {
        seed % 5 >= 3 && !spalier::Covariance::ALL[*seed as usize / 5 % 4].is_diagonal()
    });
    check_all(seeds, |random| {
        random.least_width = random.pick(&[4, 7, 14]);
        (1 + random.below(6), (0..4 + random.below(5)).map(|_| 40 + random.below(40)).collect())
    });
}

#[test]
fn long_chains_that_never_forget() {
    check_all(6000..6020, |random| {
        random.never_forgets = true;
        (2 + random.below(11), vec![1500])
    });
}

#[test]
fn long_periodic_chains() {
    check_all(7000..7020, |random| {
        random.period = 2 + random.below(3);
        (5 + random.below(12), vec![1500])
    });
}
