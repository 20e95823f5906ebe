//! Choosing the number of states.

use spalier::ndarray::{Array3, array};
use spalier::*;

use crate::fitting::{FULL, draw, gaussians, two_states};
use crate::support::*;

#[test]
fn the_candidate_with_the_lowest_criterion_wins() -> Outcome {
    let data = draw(&gaussians(), 300);
    let fit = Training::choosing(1..=3, FULL).fit(&data)?;
    assert_eq!((fit.model.states(), fit.candidates.len()), (2, 3));
    for (candidate, states) in fit.candidates.iter().zip(1..) {
        assert_eq!(candidate.history, Training::new(states, FULL).fit(&data)?.history);
        assert!(fit.bic <= candidate.bic);
    }
    // A gain that is enough for AIC alone.
    let counts = Sequences::numbers([[2.0; 100], [2.0; 100], [3.0; 100]].concat(), 1)?;
    let by =
        |criterion| Training::choosing(1..3, Family::Poisson).criterion(criterion).fit(&counts);
    assert_eq!((by(Criterion::Bic)?.model.states(), by(Criterion::Aic)?.model.states()), (1, 2));
    Ok(())
}

#[test]
fn numbers_that_the_data_cannot_bear_are_skipped_with_a_reason() -> Outcome {
    let data = Sequences::numbers(vec![0.1, 0.9, 0.4], 1)?;
    let fit = Training::choosing([4, 1], FULL).fit(&data)?;
    assert_eq!((fit.candidates.len(), fit.skipped[0].0), (1, 4));
    assert_refused(Training::choosing(4..6, FULL).fit(&data), &["too few observations"]);
    assert_refused(Training::choosing([], FULL).fit(&data), &["states"]);
    assert_refused(Training::choosing(1.., FULL).fit(&data), &["4096"]);
    Ok(())
}

fn held_out<'a>(states: impl IntoIterator<Item = usize>, family: Family) -> Training<'a> {
    Training::choosing(states, family).criterion(Criterion::HeldOut)
}

#[test]
fn held_out_data_scores_what_the_rest_predicts_of_it() -> Outcome {
    // One state predicts a symbol by its smoothed share of the rest. Symbol 2 occurs only once.
    let codes: Vec<i64> =
        (0..40).map(|step| if step == 7 { 2 } else { i64::from(step % 3 == 0) }).collect();
    let family = || Family::Categorical { symbols: names(&["a", "b", "c"]) };
    let expected = |length: usize, weight: &dyn Fn(usize) -> f64| {
        let score = |step: usize| {
            let rest = (0..40).filter(|other| other / length % 5 != step / length % 5);
            let alike = rest.clone().filter(|&other| codes[other] == codes[step]);
            let share = (alike.map(weight).sum::<f64>() + 1.0 / 3.0)
                / (rest.map(weight).sum::<f64>() + 1.0);
            weight(step) * share.ln()
        };
        (0..40).map(score).sum::<f64>()
    };
    // Whole sequences of 4 steps, or else blocks of 2.
    for (sequences, length) in [(10, 4), (1, 2), (4, 2)] {
        let data = Sequences::symbols(&codes[..])?.with_lengths(vec![40 / sequences; sequences])?;
        let found = held_out([1], family()).fit(&data)?.held_out.ok_or("no score")?;
        assert_close(found, expected(length, &|_| 1.0), 1e-12, sequences);
        let weights: Vec<f64> = (0..sequences).map(|index| 0.5 + index as f64).collect();
        let found = held_out([1], family()).weights(&weights).fit(&data)?.held_out;
        let weighted = expected(length, &|step| weights[step * sequences / 40]);
        assert_close(found.ok_or("no score")?, weighted, 1e-12, sequences);
    }
    Ok(())
}

#[test]
fn the_best_held_out_score_wins_and_is_fitted_on_all_the_data() -> Outcome {
    for sequences in [1, 10] {
        let data = draw(&gaussians(), 400).with_lengths(vec![400 / sequences; sequences])?;
        let fit = held_out(1..=3, FULL).stationary(true).fit(&data)?;
        assert_eq!(fit.history, Training::new(2, FULL).stationary(true).fit(&data)?.history);
        for candidate in &fit.candidates {
            let score = candidate.held_out.ok_or("no score")?;
            assert!(score.is_finite() && Some(score) <= fit.held_out);
        }
    }
    for name in ["held-out", "held_out", "Held out", "heldout"] {
        assert_eq!(name.parse(), Ok(Criterion::HeldOut));
    }
    Ok(())
}

#[test]
fn what_only_one_fold_shows_stays_possible() -> Outcome {
    let mut counts = vec![0.0; 60];
    counts[31] = 9.0;
    let mut labels = vec![UNLABELLED; 60];
    (labels[0], labels[30], labels[31]) = (0, 0, 1);
    let data = Sequences::numbers(counts, 1)?;
    for training in
        [held_out(1..=2, Family::Poisson), held_out([2], Family::Poisson).labels(&labels)]
    {
        let fit = training.priors(Priors::default()).fit(&data)?;
        assert!(fit.candidates.iter().all(|fit| fit.held_out.is_some_and(f64::is_finite)));
    }
    let single = Sequences::numbers(vec![1.0], 1)?;
    assert_refused(held_out([1], Family::Poisson).fit(&single), &["held out"]);
    Ok(())
}

#[test]
fn parameters_are_counted_by_their_definition() -> Outcome {
    use Covariance::*;
    let data = draw(&gaussians(), 300);
    // Three states, two columns, and for each kind the numbers in one covariance.
    for (covariance, each) in [(Full, 3), (Diagonal, 2), (Spherical, 1), (Tied, 3)] {
        for components in [1, 2] {
            let family = match components {
                1 => Family::Gaussian { covariance },
                _ => Family::GaussianMixture { components, covariance },
            };
            // Tied Gaussians share across states, and tied components within one.
            let covariances = |states: usize| match (covariance, components) {
                (Tied, 1) => each,
                (Tied, _) => states * each,
                _ => states * components * each,
            };
            let emission = |states| states * (3 * components - 1) + covariances(states);
            let model = family.initial_model(3, &data, 0)?;
            let count = |training: Training<'_>| {
                Ok::<_, Error>(training.max_iter(2).fit(&data)?.parameters)
            };
            let (new, given) =
                (|| Training::new(3, family.clone()), || Training::from_model(&model));
            let frozen = |names: &[&str]| Frozen::from_names(names).map(|all| given().freeze(all));
            for (training, expected) in [
                (new(), 2 + 6 + emission(3)),
                (new().stationary(true), 6 + emission(3)),
                (new().end(true), 2 + 9 + emission(3)),
                (new().topology(Topology::LeftRight(1)), 2 + emission(3)),
                (new().topology(Topology::Banded(1)).stationary(true), 4 + emission(3)),
                (new().tie_emissions([0, 2]), 2 + 6 + emission(2)),
                (new().tie_transitions([0, 1, 2]).stationary(true), 2 + emission(3)),
                (frozen(&["emission", "start"])?, 6),
                (
                    frozen(&["transitions", "covariances"])?.stationary(true),
                    emission(3) - covariances(3),
                ),
                (frozen(&["transitions[0][1]", "start[2]"])?, 1 + 5 + emission(3)),
                (frozen(&["means[2]"])?.tie_emissions([1, 2]), 8 + emission(2) - 2 * components),
            ] {
                assert_eq!(count(training)?, expected, "{covariance:?}, {components} components");
            }
        }
    }
    Ok(())
}

#[test]
fn a_component_without_weight_has_no_parameters() -> Outcome {
    let (weights, means) = (array![[1.0, 0.0], [0.5, 0.5]], Array3::zeros((2, 2, 1)));
    let variances = Array3::ones((2, 2, 1)).into_dyn();
    let mixture = GaussianMixture::with_covariance(Covariance::Diagonal, weights, means, variances);
    let model = two_states(mixture?);
    assert_eq!(model.parameter_count(&Frozen::default()), 1 + 2 + 1 + 3 * 2);
    assert_eq!(model.parameter_count(&Frozen::from_names(["start[0]"])?), 2 + 1 + 3 * 2);
    Ok(())
}
