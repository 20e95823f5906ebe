//! Standard errors against closed forms, and intervals against the truth.

use spalier::ndarray::array;
use spalier::{
    Categorical, Chain, Family, Gaussian, Hmm, Poisson, Priors, Runtime, Sequences, Status,
    Summary, Training, TrainingData,
};

use crate::random::Random;
use crate::support::{Outcome, assert_close, assert_refused};

#[track_caller]
fn assert_error(summary: &Summary, name: &str, expected: f64) {
    let error = summary.get(name).and_then(|estimate| estimate.std_error);
    assert_close(error.expect(name) / expected, 1.0, 1e-6, name);
}

fn sticky() -> spalier::Result<Chain> {
    Chain::new(vec![0.5, 0.5], array![[0.9, 0.1], [0.2, 0.8]])
}

#[test]
fn one_gaussian_state_has_the_textbook_s_errors() -> Outcome {
    let emission = Gaussian::new(array![[1.0, 50.0]], array![[[1.0, 9.99], [9.99, 100.0]]])?;
    let model = Hmm::new(Chain::new(vec![1.0], array![[1.0]])?, emission)?;
    let (data, n) = (model.sample(400, 1)?.observations, 400.0_f64);
    let summary = Training::from_model(&model).fit(&data)?.summary(&data, 0.95)?;
    let value = |name: &str| summary.get(name).expect(name).value;
    let [xx, xy, yy] =
        ["[0][0]", "[0][1]", "[1][1]"].map(|at| value(&format!("covariances[0]{at}")));
    let r = value("correlations[0][0][1]");
    assert_error(&summary, "means[0][1]", (yy / n).sqrt());
    assert_error(&summary, "covariances[0][0][0]", xx * (2.0 / n).sqrt());
    assert_error(&summary, "covariances[0][0][1]", ((xx * yy + xy * xy) / n).sqrt());
    assert_error(&summary, "correlations[0][0][1]", (1.0 - r * r) / n.sqrt());
    let (_, upper) = summary.get("correlations[0][0][1]").and_then(|r| r.interval).unwrap();
    assert_close(upper, (r.atanh() + 1.959_963_985 / n.sqrt()).tanh(), 1e-9, "Fisher's z");
    assert_eq!(summary.get("transitions[0][0]").unwrap().status, Status::Fixed);
    Ok(())
}

#[test]
fn labelled_data_has_the_errors_of_counting() -> Outcome {
    let counts = Sequences::numbers(vec![1.0, 3.0, 2.0, 20.0, 22.0, 2.0, 4.0, 18.0], 1)?;
    let labels = [0, 0, 0, 1, 1, 0, 0, 1];
    let training = Training::new(2, Family::Poisson).labels(&labels).priors(Priors::default());
    let fit = training.fit(&counts)?;
    let summary = fit.summary(TrainingData { labels: Some(&labels), ..(&counts).into() }, 0.9)?;
    assert_error(&summary, "rates[0][0]", (2.4_f64 / 5.0).sqrt());
    assert_error(&summary, "rates[1][0]", (20.0_f64 / 3.0).sqrt());
    assert_error(&summary, "transitions[0][1]", (0.4_f64 * 0.6 / 5.0).sqrt());
    assert_error(&summary, "dwell_times[0]", (0.4_f64 * 0.6 / 5.0).sqrt() / 0.16);
    // The share is b / (a + b), for the probabilities a = 0.4 and b = 0.5 of leaving.
    assert_error(&summary, "stationary[0]", (0.25_f64 * 0.048 + 0.16 * 0.125).sqrt() / 0.81);
    assert_eq!(summary.occupancy, [0.625, 0.375]);
    for name in ["start[0]", "start[1]"] {
        assert_eq!(summary.get(name).unwrap().status, Status::Boundary);
    }
    assert_refused(fit.summary(&counts.clone().with_lengths([4, 4])?, 0.9), &["changed"]);
    assert_refused(fit.summary(&counts, 95.0), &["between 0 and 1"]);
    Ok(())
}

#[test]
fn intervals_cover_the_truth() -> Outcome {
    let models = [
        Hmm::new(sticky()?, Gaussian::new(array![[0.0], [3.0]], array![[1.0], [2.0]])?)?,
        Hmm::new(sticky()?, Poisson::new(array![[3.0], [9.0]])?)?,
        Hmm::new(sticky()?, Categorical::new(array![[0.8, 0.15, 0.05], [0.1, 0.2, 0.7]])?)?,
    ];
    for model in &models {
        let (mut hits, mut tries) = (0, 0);
        for seed in 0..150 {
            let data = model.sample(1000, seed)?.observations;
            let truth = Training::from_model(model).max_iter(0).fit(&data)?.summary(&data, 0.95)?;
            let summary = Training::from_model(model).fit(&data)?.summary(&data, 0.95)?;
            for (found, truth) in summary.estimates.iter().zip(&truth.estimates).skip(2) {
                hits +=
                    u32::from(found.interval.is_some_and(|(a, b)| (a..b).contains(&truth.value)));
                tries += 1;
            }
        }
        let share = f64::from(hits) / f64::from(tries);
        assert!((0.92..=0.98).contains(&share), "{}: {share}", model.emission().family());
    }
    Ok(())
}

#[test]
fn any_fit_gets_finite_numbers_or_a_reason_on_any_number_of_threads() -> Outcome {
    let mut summarised = 0;
    for seed in 0..120 {
        let mut random = Random::new(seed);
        let model = random.model(1 + seed as usize % 3);
        let data = random.data(&model, &[40, 1, 9]);
        let training = Training::from_model(&model).max_iter(random.pick(&[0, 3, 500]));
        let Ok(fit) = training.fit(&data) else { continue };
        let summary = fit.summary(&data, 0.95).map_err(|error| format!("{seed}: {error}"))?;
        let alone = Runtime::default().threads(1).run(|| fit.summary(&data, 0.95))?;
        assert_eq!(summary.estimates, alone.estimates);
        for estimate in summary.estimates.iter().chain(&summary.stationary) {
            assert_eq!(estimate.status == Status::Estimated, estimate.interval.is_some());
            let (lower, upper) = estimate.interval.unwrap_or((f64::MIN, f64::MAX));
            let is_within = (lower..=upper).contains(&estimate.value);
            assert!(
                is_within && estimate.std_error.is_none_or(f64::is_finite),
                "{seed}: {estimate:?}"
            );
        }
        summarised += 1;
    }
    assert!(summarised > 60);
    Ok(())
}
