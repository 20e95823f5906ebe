//! What a fit promises, from a given model and from seeded starts.

use std::ops::ControlFlow;

use spalier::ndarray::array;
use spalier::*;

use crate::random::rows;
use crate::support::*;

pub const FULL: Family = Family::Gaussian { covariance: Covariance::Full };

pub fn two_states(emission: impl Emission) -> Hmm {
    Hmm::new(Chain::new(vec![0.5, 0.5], array![[0.95, 0.05], [0.1, 0.9]]).unwrap(), emission)
        .unwrap()
}

pub fn gaussians() -> Hmm {
    two_states(
        Gaussian::new(array![[-1.0, 2.0], [2.0, 0.0]], array![[1.0, 0.5], [2.0, 1.0]]).unwrap(),
    )
}

pub fn draw(model: &Hmm, steps: usize) -> Sequences<'static> {
    model.sample(steps, 1).unwrap().observations
}

pub fn changed(data: &Sequences<'_>, change: impl Fn(usize, f64) -> f64) -> Sequences<'static> {
    let values = rows(data).concat().into_iter().enumerate().map(|(at, x)| change(at, x));
    Sequences::numbers(values.collect::<Vec<_>>(), data.width()).unwrap()
}

#[test]
fn a_run_from_a_model_is_that_many_plain_updates() -> Outcome {
    let mut model = gaussians().with_state_names(names(&["b", "a"]))?;
    let data = draw(&model, 200);
    let fit = Training::from_model(&model).accelerate(false).max_iter(4).tol(0.0).fit(&data)?;
    let mut history = vec![model.log_likelihood(&data)?];
    for _ in 0..4 {
        let statistics = model.expected_statistics(&data)?;
        model = model.updated(&statistics, &Priors::default(), &Frozen::default())?;
        history.push(model.log_likelihood(&data)?);
    }
    assert_eq!(fit.model.to_json()?, model.to_json()?);
    assert_all_close(&fit.history, &history, 1e-13, "history");
    assert_eq!((fit.iterations, fit.converged, fit.log_likelihood), (4, false, history[4]));
    Ok(())
}

#[test]
fn converged_means_that_the_last_gain_was_small() -> Outcome {
    let data = draw(&gaussians(), 300);
    let fit = Training::from_model(&gaussians()).tol(1e-6).fit(&data)?;
    let small: Vec<bool> = fit.history.windows(2).map(|h| h[1] - h[0] < 1e-6 * 300.0).collect();
    assert!(fit.converged);
    assert_eq!(small.iter().position(|&small| small), Some(fit.iterations - 1));
    let cut_short = Training::from_model(&gaussians()).tol(1e-6).max_iter(fit.iterations - 1);
    assert!(!cut_short.fit(&data)?.converged);
    let seeded = Training::new(2, FULL).max_iter(2).fit(&data)?;
    assert_eq!((seeded.iterations, seeded.converged), (2, false));
    Ok(())
}

#[test]
fn criteria_count_neither_zeros_nor_frozen_parameters_nor_gaps() -> Outcome {
    let chain = Chain::new(vec![1.0, 0.0], array![[0.8, 0.2], [0.0, 1.0]])?;
    let model = Hmm::new(chain, Poisson::new(array![[1.0], [6.0]])?)?;
    let data = Sequences::numbers(vec![0.0, 2.0, f64::NAN, 1.0, 7.0, 5.0], 1)?;
    for (frozen, parameters) in [(&[][..], 3.0), (&["rates"], 1.0), (&["transitions"], 2.0)] {
        let training = Training::from_model(&model).priors(Priors::pseudocounts(1.0));
        let fit = training.freeze(Frozen::from_names(frozen)?).fit(&data)?;
        assert_eq!(fit.model.chain().transition(1, 0), 0.0);
        assert_close(fit.log_likelihood, fit.model.log_likelihood(&data)?, 1e-13, "without prior");
        assert_close(fit.aic + 2.0 * fit.log_likelihood, 2.0 * parameters, 1e-12, "AIC");
        assert_close(fit.bic + 2.0 * fit.log_likelihood, 5_f64.ln() * parameters, 1e-12, "BIC");
    }
    Ok(())
}

#[test]
fn progress_is_reported_and_can_cancel() -> Outcome {
    let (data, mut seen) = (draw(&gaussians(), 100), Vec::new());
    let record = |progress: &Progress| {
        seen.push(progress.log_likelihood);
        ControlFlow::Continue(())
    };
    let fit = Training::from_model(&gaussians()).on_progress(record).fit(&data)?;
    assert_eq!(seen, fit.history);
    let stop = |p: &Progress| {
        if p.start == 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    assert_eq!(Training::new(2, FULL).on_progress(stop).fit(&data).err(), Some(Error::Cancelled));
    Ok(())
}

#[test]
fn every_family_does_at_least_as_well_as_a_run_from_the_truth() -> Outcome {
    let probs = array![[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]];
    let symbols = names(&["x", "y", "z"]);
    let mut cases = vec![
        (Family::Categorical { symbols }, two_states(Categorical::new(probs.clone())?)),
        (Family::Multinomial, two_states(Multinomial::new(probs)?.with_trials(5))),
        (Family::Poisson, two_states(Poisson::new(array![[0.5, 9.0], [3.0, 4.0]])?)),
    ];
    for covariance in Covariance::ALL {
        let means = array![[[-6.0, 0.0], [-1.0, 3.0]], [[2.0, -3.0], [7.0, 1.0]]];
        let axes = if covariance.is_diagonal() { 1 } else { 2 };
        let unit = |sets: &[usize]| {
            let shape = [sets, &[2, 2][..axes]].concat();
            let entry = |at: ndarray::IxDyn| f64::from(at[sets.len()] == at[shape.len() - 1]);
            ndarray::ArrayD::from_shape_fn(shape.clone(), entry)
        };
        let single =
            Gaussian::with_covariance(covariance, array![[0.0, 1.0], [2.0, -1.0]], unit(&[2]))?;
        let weights = array![[0.4, 0.6], [0.5, 0.5]];
        let mixture = GaussianMixture::with_covariance(covariance, weights, means, unit(&[2, 2]))?;
        cases.push((Family::Gaussian { covariance }, two_states(single)));
        cases.push((Family::GaussianMixture { components: 2, covariance }, two_states(mixture)));
    }
    for (family, truth) in cases {
        let mut values = rows(&draw(&truth, 400)).concat();
        values.iter_mut().step_by(17).for_each(|value| *value = f64::NAN);
        let data = crate::random::as_sequences(&truth, values, [400].into_iter());
        let fit = Training::new(2, family.clone()).starts(10).fit(&data)?;
        let known = Training::from_model(&truth).fit(&data)?;
        assert!(fit.converged && fit.log_likelihood > known.log_likelihood - 1e-3, "{family:?}");
        assert_eq!(fit.log_likelihood, fit.model.log_likelihood(&data)?);
        assert_eq!((fit.history.len(), fit.parameters), (fit.iterations + 1, known.parameters));
        // The true states are listed in order of their means.
        let [actual, expected] = [fit, known].map(|fit| fit.model.chain().transitions());
        assert_all_close(&actual, &expected, 1e-3, format_args!("{family:?}"));
    }
    Ok(())
}

#[test]
fn a_seeded_fit_depends_on_neither_threads_nor_units() -> Outcome {
    let data = draw(&gaussians(), 300);
    let fit = |data: &Sequences<'_>| Training::new(2, FULL).fit(data).unwrap().model;
    let on = |threads| Runtime::default().threads(threads).run(|| fit(&data));
    let model = on(1);
    assert_eq!(on(5).to_json()?, model.to_json()?);
    for (scale, shift) in [(1e-6, 0.0), (1e6, 0.0), (1.0, 1e9)] {
        let moved = changed(&data, |_, x| x * scale + shift);
        for (original, other) in [
            (&model, fit(&moved)),
            (&FULL.initial_model(3, &data, 7)?, FULL.initial_model(3, &moved, 7)?),
        ] {
            let means = emission::<Gaussian>(&other).means().mapv(|mean| (mean - shift) / scale);
            assert_all_close(&means, emission::<Gaussian>(original).means(), 1e-4, scale);
            assert_eq!(other.viterbi(&moved)?.states, original.viterbi(&data)?.states);
        }
    }
    Ok(())
}

#[test]
fn what_the_sample_of_large_data_lacks_stays_possible() -> Outcome {
    let truth = two_states(Categorical::new(array![[0.9, 0.1, 0.0], [0.2, 0.8, 0.0]])?);
    let mut codes: Vec<u8> = rows(&draw(&truth, 200_000)).iter().map(|row| row[0] as u8).collect();
    codes[0] = 2;
    let data = Sequences::symbols(codes)?.with_lengths([70_001, 129_999])?;
    let family = Family::Categorical { symbols: names(&["a", "b", "rare"]) };
    let fit = Training::new(2, family).starts(3).fit(&data)?;
    assert_eq!(fit.log_likelihood, fit.model.log_likelihood(&data)?);
    assert!(fit.history[0] - fit.log_likelihood > -100.0, "the history is that of all the data");
    assert_all_close(&fit.model.chain().transitions(), &truth.chain().transitions(), 0.01, "chain");
    Ok(())
}

#[test]
fn split_and_merge_mends_a_poor_optimum() -> Outcome {
    // Groups of unequal size, where a start by quantiles or k-means++ is seldom right.
    let means = array![[0.0], [4.0], [8.0], [30.0], [34.0], [60.0], [64.0]];
    let moves = ndarray::Array2::from_shape_fn((7, 7), |(_, to)| {
        [0.4, 0.3, 0.1, 0.05, 0.05, 0.05, 0.05][to]
    });
    let emission = Gaussian::new(means, ndarray::Array2::ones((7, 1)))?;
    let truth = Hmm::new(Chain::new(vec![1.0 / 7.0; 7], moves)?, emission)?;
    let data = draw(&truth, 600);
    let best = Training::from_model(&truth).fit(&data)?.log_likelihood;
    for seed in 0..5 {
        let fit = Training::new(7, FULL).seed(seed).fit(&data)?;
        assert!(fit.log_likelihood > best - 0.1, "seed {seed}: {} of {best}", fit.log_likelihood);
        assert!(fit.starts > 42 && (1..=fit.starts).contains(&fit.starts_agreed));
    }
    Ok(())
}

#[test]
fn bad_settings_and_data_are_refused() -> Outcome {
    let counts = Sequences::numbers(vec![1.0, 4.0, 2.0, -3.0], 1)?.with_lengths([2, 2])?;
    let error = Training::new(2, Family::Poisson).fit(&counts).err();
    assert!(matches!(error, Some(Error::Observation { sequence: 1, step: 1, .. })), "{error:?}");
    let no_components = Family::GaussianMixture { components: 0, covariance: Covariance::Full };
    let symbols = Family::Categorical { symbols: names(&["a"]) };
    assert_refused(Training::new(0, FULL).fit(&counts), &["number of states"]);
    assert_refused(Training::new(2, FULL).starts(0).fit(&counts), &["starts"]);
    assert_refused(Training::new(2, FULL).tol(f64::NAN).fit(&counts), &["tol"]);
    assert_refused(Training::new(2, no_components).fit(&counts), &["component"]);
    assert_refused(Training::new(2, symbols).fit(&counts), &["symbols"]);
    assert_refused(FULL.initial_model(usize::MAX, &counts, 0), &["number of states"]);
    let silent = two_states(Poisson::new(array![[0.0], [0.0]])?);
    let error = Training::from_model(&silent).max_iter(0).fit(&counts.sequence(0)).err();
    assert_eq!(error, Some(Error::Impossible { sequence: 0, step: 0 }));
    Ok(())
}
