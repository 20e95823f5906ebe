//! Data on which a Gaussian can collapse.

use spalier::ndarray::array;
use spalier::*;

use crate::fitting::{FULL, changed, draw, gaussians, two_states};
use crate::random::{Random, rows};
use crate::support::*;

#[test]
fn tied_values_do_not_win_but_a_real_narrow_state_does() -> Outcome {
    let wide = draw(&two_states(Gaussian::new(array![[0.0], [3.0]], array![[1.0], [1.0]])?), 200);
    let tied = changed(&wide, |step, x| if step % 12 == 0 { 1.7 } else { x });
    let fit = Training::new(3, FULL).fit(&tied)?;
    assert!(emission::<Gaussian>(&fit.model).covariances().iter().all(|&variance| variance > 1e-3));

    let narrow = two_states(Gaussian::new(array![[0.0], [3.0]], array![[1e-20], [1.0]])?);
    let fit = Training::new(2, FULL).fit(&draw(&narrow, 200))?;
    assert_close(
        emission::<Gaussian>(&fit.model).covariances()[[0, 0, 0]] * 1e20,
        1.0,
        0.4,
        "narrow",
    );
    Ok(())
}

#[test]
fn a_few_points_far_apart_are_still_two_states() -> Outcome {
    let data = Sequences::numbers(vec![0.1, -0.2, 0.3, 100.2, 99.7, 100.1, 99.9, 0.0], 1)?;
    let fit = Training::new(2, FULL).fit(&data)?;
    assert_eq!(fit.model.viterbi(&data)?.states, [0, 0, 0, 1, 1, 1, 1, 0]);
    Ok(())
}

#[test]
fn awkward_data_ends_in_a_model_or_a_cause() -> Outcome {
    for seed in 0..300 {
        let mut random = Random::new(seed);
        let (width, covariance) = (1 + random.below(3), random.pick(&Covariance::ALL));
        let family = match seed % 4 {
            0 => Family::Poisson,
            1 => Family::Multinomial,
            2 => Family::Gaussian { covariance },
            _ => Family::GaussianMixture { components: 2, covariance },
        };
        let (count, length) = (1 + random.below(6), random.pick(&[1, 2, 9]));
        let (distinct, gaps) = (random.pick(&[1, 2, 5, 1000]), random.pick(&[0.0, 0.7]));
        let value = |_| match random.below(40) {
            _ if random.chance(gaps) => f64::NAN,
            0 => 1e12,
            _ => random.below(distinct) as f64,
        };
        let values: Vec<f64> = (0..count * length * width).map(value).collect();
        let data = Sequences::numbers(values, width)?.with_lengths(vec![length; count])?;
        match Training::new(1 + random.below(4), family).starts(4).max_iter(30).fit(&data) {
            Ok(fit) => assert!(fit.log_likelihood.is_finite(), "seed {seed}"),
            Err(error) => {
                assert!(
                    matches!(
                        error,
                        Error::Option(_) | Error::NoData | Error::EveryStartCollapsed(_)
                    ),
                    "seed {seed}: {error}"
                )
            }
        }
    }
    Ok(())
}

#[test]
fn a_collapse_from_a_given_model_names_the_state() -> Outcome {
    let model = two_states(Gaussian::new(array![[0.0], [90.0]], array![[1.0], [1.0]])?);
    let model = model.with_state_names(names(&["usual", "spike"]))?;
    let data = Sequences::numbers(vec![0.1, -0.4, 0.3, 0.8, 100.0], 1)?;
    assert_refused(Training::from_model(&model).fit(&data), &["\"spike\"", "collapsed"]);
    Ok(())
}

#[test]
fn where_every_start_collapses_the_model_is_regularised_and_says_why() -> Outcome {
    let data = draw(&gaussians(), 100);
    let values = rows(&data).concat();
    let second_column = |value: &dyn Fn(f64) -> f64| {
        changed(&data, |at, x| if at % 2 == 1 { value(values[at - 1]) } else { x })
    };
    let first_column =
        Sequences::numbers(values.iter().step_by(2).copied().collect::<Vec<_>>(), 1)?;
    let without = Training::new(2, FULL).fit(&first_column)?;
    assert_eq!((without.regularised, &without.warning), (false, &None));
    for (data, cause) in [
        (second_column(&|_| 0.1), "column 2 of 2 is constant"),
        (second_column(&|first| 3.0 * first + 1.0), "combination of others"),
    ] {
        let fit = Training::new(2, FULL).fit(&data)?;
        assert!(fit.regularised && fit.warning.is_some_and(|warning| warning.contains(cause)));
        assert!(fit.history.windows(2).all(|pair| pair[1] > pair[0] - 1e-6), "{cause}");
        // A column that says nothing changes nothing.
        let [found, expected] =
            [&fit.model, &without.model].map(|model| model.chain().transitions());
        assert_all_close(&found, &expected, 1e-3, cause);
    }
    let two_values = Sequences::numbers([[0.1; 30], [0.7; 30]].concat(), 1)?;
    let fit = Training::new(2, FULL).fit(&two_values)?;
    assert!(fit.warning.is_some_and(|warning| warning.contains("only 2 distinct values")));
    assert_eq!(fit.model.viterbi(&two_values)?.states, [[0; 30], [1; 30]].concat());

    assert_refused(
        Training::new(2, FULL).fit(&second_column(&|_| f64::NAN)),
        &["column 2 of 2 has only missing"],
    );
    assert_refused(Training::new(2, FULL).fit(&draw(&gaussians(), 1)), &["too few observations"]);
    assert_refused(
        Training::new(2, FULL).fit(&changed(&data, |_, _| f64::NAN)),
        &["no observations"],
    );
    Ok(())
}

#[test]
fn a_far_outlier_takes_one_state_and_leaves_the_others() -> Outcome {
    let clean = draw(&two_states(Gaussian::new(array![[0.0], [5.0]], array![[1.0], [1.0]])?), 300);
    let fit = Training::new(3, FULL)
        .fit(&changed(&clean, |step, x| if step == 99 { 1e30 } else { x }))?;
    assert!(fit.regularised);
    assert_all_close(emission::<Gaussian>(&fit.model).means(), &[0.0, 5.0, 1e30], 0.2, "means");
    Ok(())
}

#[test]
fn a_floor_raises_only_the_directions_that_are_under_it() -> Outcome {
    // Variance 8 along (1, 1), and 0.02 along (1, −1).
    let data = Sequences::numbers(vec![2.1, 1.9, 1.9, 2.1, -2.1, -1.9, -1.9, -2.1], 2)?;
    let priors = Priors { variance_floor: 1.0.into(), ..Priors::default() };
    let fit = Training::new(1, FULL).priors(priors).fit(&data)?;
    assert_all_close(
        emission::<Gaussian>(&fit.model).covariances(),
        &[4.5, 3.5, 3.5, 4.5],
        1e-12,
        "floor",
    );
    Ok(())
}

#[test]
fn two_equal_states_are_no_escape_from_an_outlier() -> Outcome {
    let data = Sequences::numbers(vec![0.1, -0.1, 0.2, -0.2, 100.0], 1)?;
    for seed in 0..10 {
        let fit = Training::new(2, FULL).seed(seed).fit(&data)?;
        assert_all_close(emission::<Gaussian>(&fit.model).means(), &[0.0, 100.0], 1e-6, seed);
    }
    Ok(())
}
