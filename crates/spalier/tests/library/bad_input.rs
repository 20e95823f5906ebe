//! Invalid parameters and data get errors that say what and where.

use spalier::ndarray::{Array2, array};
use spalier::*;

use crate::support::{Outcome, assert_refused};

fn fair(emission: impl Emission) -> Hmm {
    Hmm::new(Chain::new(vec![0.5, 0.5], Array2::from_elem((2, 2), 0.5)).unwrap(), emission).unwrap()
}

/// The error of every method that reads observations.
fn errors(model: &Hmm, data: &Sequences<'_>) -> Vec<Option<Error>> {
    vec![
        model.viterbi(data).err(),
        model.posterior_path(data).err(),
        model.posteriors(data).err(),
        model.filter(data).err(),
        model.transition_posteriors(data).err(),
        model.transition_counts(data).err(),
        Training::from_model(model).fit(data).err(),
        model.log_likelihood(data).err(),
        model.log_likelihoods(data).err(),
        model.log_forward(data).err(),
        model.log_backward(data).err(),
        model.path_log_probs(data, &vec![0_u32; data.steps()]).err(),
    ]
}

#[test]
fn invalid_chains() {
    let half = || vec![0.5, 0.5];
    assert_refused(Chain::new(half(), array![[0.5, 0.5], [0.3, 0.4]]), &["state 1", "0.7"]);
    assert_refused(Chain::new(half(), array![[-0.5, 1.5], [0.5, 0.5]]), &["state 0", "-0.5"]);
    assert_refused(Chain::new(vec![f64::NAN, 1.0], Array2::eye(2)), &["start", "NaN"]);
    assert_refused(Chain::new(half(), Array2::eye(3)), &["3×3", "2×2"]);
    assert_refused(Chain::new(vec![], Array2::eye(0)), &["empty"]);
    assert_refused(Chain::from_arcs(half(), [(0, 2, 1.0), (1, 1, 1.0)], None), &["2 states"]);
    assert_refused(Chain::from_arcs(vec![1.0], [(0, 0, 0.5), (0, 0, 0.5)], None), &["twice"]);
    assert_refused(Chain::from_arcs(vec![1.0], [(0, 0, 1.0)], Some(vec![0.1])), &["end", "1.1"]);
}

#[test]
fn invalid_emissions() -> Outcome {
    assert_refused(Categorical::new(array![[1.0, 0.0], [0.3, 0.4]]), &["probs of state 1", "0.7"]);
    assert_refused(Multinomial::new(array![[f64::NAN, 1.0]]), &["probs of state 0", "NaN"]);
    for rate in [-1.0, f64::NAN, f64::INFINITY] {
        assert_refused(Poisson::new(array![[1.0], [rate]]), &["rates of state 1"]);
    }
    let mean = || array![[0.0, 0.0]];
    assert_refused(
        Gaussian::new(mean(), array![[[1.0, 2.0], [2.0, 1.0]]]),
        &["state 0", "positive definite"],
    );
    assert_refused(
        Gaussian::new(mean(), array![[[1.0, 0.5], [0.1, 1.0]]]),
        &["state 0", "symmetric"],
    );
    assert_refused(Gaussian::new(mean(), array![[1.0, 0.0]]), &["covariances of state 0"]);
    assert_refused(Gaussian::new(mean(), array![[1.0, 1.0, 1.0]]), &["covariances", "1×3"]);
    assert_refused(Gaussian::new(array![[f64::INFINITY]], array![[1.0]]), &["means of state 0"]);
    let (means, variances) = (array![[[0.0], [1.0]]], array![[[1.0], [1.0]]]);
    assert_refused(GaussianMixture::new(array![[0.5, 0.4]], means, variances), &["weights", "0.9"]);
    let one_state = Chain::new(vec![1.0], array![[1.0]])?;
    assert_refused(Hmm::new(one_state, Poisson::new(array![[1.0], [2.0]])?), &["2 states"]);
    Ok(())
}

#[test]
fn misshapen_data() -> Outcome {
    assert_eq!(Sequences::numbers(vec![], 1).err(), Some(Error::NoData));
    assert_eq!(Sequences::symbols(Vec::<u8>::new()).err(), Some(Error::NoData));
    assert_refused(Sequences::numbers(vec![1.0; 3], 2), &["3 numbers"]);
    let three = Sequences::numbers(vec![1.0; 3], 1)?;
    assert_refused(three.clone().with_lengths([3, 0]), &["length 0"]);
    assert_refused(three.clone().with_lengths([1, 1]), &["2", "3 observations"]);
    let wide = fair(Poisson::new(Array2::ones((2, 2)))?);
    for error in errors(&wide, &three) {
        assert!(matches!(error, Some(Error::Shape(_))), "{error:?}");
    }
    let narrow = fair(Poisson::new(Array2::ones((2, 1)))?);
    assert!(narrow.path_log_probs(&three, &[0_u32, 1]).is_err());
    assert!(narrow.path_log_probs(&three, &[0_u32, 1, 2]).is_err());
    assert!(narrow.posteriors_into(&three, &mut [0.0; 5]).is_err());
    assert!(narrow.viterbi_into(&three, &mut [0_u8; 2]).is_err());
    Ok(())
}

#[test]
fn an_invalid_observation_is_placed() -> Outcome {
    let even = || Array2::from_elem((2, 2), 0.5);
    let mixture = GaussianMixture::new(
        array![[1.0], [1.0]],
        array![[[0.0, 0.0]], [[1.0, 1.0]]],
        array![[[1.0, 1.0]], [[1.0, 1.0]]],
    )?;
    let not_counts = [-1.0, 0.5, f64::INFINITY];
    let not_numbers = [f64::INFINITY, f64::NEG_INFINITY];
    for length in [3, 30_000] {
        let (lengths, place) = ([2, length], length - 2);
        let check = |model: &Hmm, data: Sequences<'_>, at: usize| {
            for error in errors(model, &data.with_lengths(lengths).unwrap()) {
                let placed = matches!(error, Some(Error::Observation { sequence: 1, step, column, .. })
                    if (step, column) == (place, at));
                assert!(placed, "{}: {error:?}", model.emission().family());
            }
        };
        for symbol in [2, -1, 1 << 32, i64::MIN] {
            let mut codes = vec![1_i64; 2 + length];
            codes[2 + place] = symbol;
            check(&fair(Categorical::new(even())?), Sequences::symbols(codes)?, 0);
        }
        for (model, invalid) in [
            (fair(Poisson::new(even())?), &not_counts[..]),
            (fair(Multinomial::new(even())?), &not_counts),
            (fair(Gaussian::new(even(), even())?), &not_numbers),
            (fair(mixture.clone()), &not_numbers),
        ] {
            for &value in invalid {
                let mut values = vec![1.0; 2 * (2 + length)];
                values[2 * (2 + place) + 1] = value;
                check(&model, Sequences::numbers(values, 2)?, 1);
            }
        }
    }
    Ok(())
}

#[test]
fn an_impossible_sequence_spoils_no_other() -> Outcome {
    let model = fair(Categorical::new(array![[0.5, 0.5, 0.0], [0.5, 0.5, 0.0]])?);
    let data = Sequences::symbols(vec![0_u8, 1, 0, 1, 2, 2, 1])?.with_lengths([2, 4, 1])?;
    let expected = [0.25_f64.ln(), f64::NEG_INFINITY, 0.5_f64.ln()];
    crate::support::assert_all_close(&model.log_likelihoods(&data)?, &expected, 1e-15, "scores");
    for error in &errors(&model, &data)[..7] {
        assert_eq!(error, &Some(Error::Impossible { sequence: 1, step: 2 }));
    }
    Ok(())
}
