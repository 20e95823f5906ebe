//! Results that others have published or computed, on public data found through `SPALIER_DATA`.

use std::path::Path;

use serde_json::{Value, json};
use spalier::ndarray::array;
use spalier::{Categorical, Chain, Family, Gaussian, Hmm, Poisson, Sequences, Training};

use crate::fitting::FULL;
use crate::support::*;

pub fn second_column(path: &Path) -> Outcome<Sequences<'static>> {
    let text = read_text(path)?;
    let counts = text.lines().skip(1).filter_map(|line| line.split(',').nth(1));
    Ok(Sequences::numbers(counts.map(str::parse).collect::<Result<Vec<f64>, _>>()?, 1)?)
}

fn bases(path: &Path) -> Outcome<Sequences<'static>> {
    let text = read_text(path)?;
    let letters = text.lines().skip(1).flat_map(str::chars);
    let codes = letters.map(|base| "ACGT".find(base).map_or(u8::MAX, |code| code as u8));
    Ok(Sequences::symbols(codes.collect::<Vec<_>>())?)
}

#[track_caller]
fn assert_within(actual: f64, expected: f64, error: f64) {
    assert!((actual - expected).abs() <= error, "{actual}, expected {expected}");
}

#[test]
fn the_earthquake_trace_of_zucchini_and_macdonald() -> Outcome {
    let Some(path) = data_file("series/earthquakes.csv") else {
        return Ok(());
    };
    let published = read_json(&path.with_file_name("published.json"))?;
    let entry = list(&published["entries"]).iter().find(|e| e["id"] == "earthquakes-2-free");
    let trace = &entry.ok_or("no entry")?["published"][0]["em_trace"]["loglik_after_iterations"];
    let chain = Chain::new(vec![0.5, 0.5], array![[0.9, 0.1], [0.1, 0.9]])?;
    let model = Hmm::new(chain, Poisson::new(array![[10.0], [30.0]])?)?;
    let fit = Training::from_model(&model)
        .accelerate(false)
        .max_iter(30)
        .tol(0.0)
        .fit(&second_column(&path)?)?;
    for iteration in [0, 1, 2, 30] {
        assert_within(fit.history[iteration], number(&trace[iteration.to_string()]), 6e-6);
    }
    Ok(())
}

#[test]
fn three_states_of_earthquakes_for_any_seed() -> Outcome {
    let Some(path) = data_file("series/earthquakes.csv") else {
        return Ok(());
    };
    let data = second_column(&path)?;
    for seed in 0..10 {
        let fit = Training::new(3, Family::Poisson).seed(seed).fit(&data)?;
        assert!(fit.converged);
        assert_within(fit.log_likelihood, -328.5275, 5e-5);
        assert_within(fit.aic, 679.055, 1e-3);
        assert_within(fit.bic, 708.4561, 1e-4);
        assert_all_close(
            emission::<Poisson>(&fit.model).rates(),
            &[13.134, 19.713, 29.71],
            1e-4,
            seed,
        );
    }
    Ok(())
}

fn segments(states: &[u32]) -> Value {
    let mut end = 0;
    let segment = |run: &[u32]| {
        end += run.len();
        json!([end - run.len(), end, run[0]])
    };
    states.chunk_by(|a, b| a == b).map(segment).collect()
}

#[test]
fn baum_welch_on_phage_lambda() -> Outcome {
    let Some(path) = data_file("dna/lambda.fa.gz") else {
        return Ok(());
    };
    let (data, known) = (bases(&path)?, read_json(&path.with_file_name("lambda.baum_welch.json"))?);
    let first = &known["initial"];
    let file = json!({
        "start": first["startprob"], "transitions": first["transmat"],
        "emission": {"family": "categorical", "probs": first["emissionprob"]},
    });
    let (model, trace) =
        (Hmm::from_json(&file.to_string())?, numbers(&known["log_likelihood_trace"]));
    for (stage, steps) in [("initial", 0), ("after_1", 1), ("after_10", 10), ("converged", 15)] {
        let fit =
            Training::from_model(&model).accelerate(false).max_iter(steps).tol(0.0).fit(&data)?;
        let (expected, chain, path) = (&known[stage], fit.model.chain(), fit.model.viterbi(&data)?);
        assert_all_close(&fit.history, &trace[..=steps], 1e-12, stage);
        assert_all_close(chain.start(), &numbers(&expected["startprob"]), 1e-9, stage);
        assert_all_close(&chain.transitions(), &numbers(&expected["transmat"]), 1e-9, stage);
        let probs = emission::<Categorical>(&fit.model).probs();
        assert_all_close(probs, &numbers(&expected["emissionprob"]), 1e-9, stage);
        assert_close(path.log_prob, number(&expected["viterbi_log_probability"]), 1e-11, stage);
        assert_eq!(segments(&path.states), expected["viterbi_segments"], "{stage}");
    }
    Ok(())
}

#[test]
fn a_default_fit_finds_the_domains_of_phage_lambda() -> Outcome {
    let Some(path) = data_file("dna/lambda.fa.gz") else {
        return Ok(());
    };
    let family = Family::Categorical { symbols: names(&["A", "C", "G", "T"]) };
    assert_within(Training::new(2, family).fit(&bases(&path)?)?.log_likelihood, -66678.07, 0.005);
    Ok(())
}

#[test]
fn default_fits_match_the_recomputed_ones() -> Outcome {
    let Some(path) = data_file("series/published.json") else {
        return Ok(());
    };
    let (published, mut checked) = (read_json(&path)?, 0);
    for entry in list(&published["entries"]) {
        let (id, expected) = (entry["id"].as_str().ok_or("no id")?, &entry["recomputed"]);
        let (family, states) = match id.split('-').collect::<Vec<_>>()[..] {
            ["earthquakes" | "lamb", states, ..] => (Family::Poisson, states),
            ["speed", "rt", states] => (FULL, states),
            _ => continue,
        };
        let data = second_column(&path.with_file_name(entry["file"].as_str().ok_or("no file")?))?;
        let training = Training::new(states.parse()?, family);
        let fit = training.stationary(id.ends_with("stationary")).fit(&data)?;
        let chain = fit.model.chain();
        let (name, values) = match fit.model.emission().downcast_ref::<Poisson>() {
            Some(poisson) => ("rates", poisson.rates()),
            None => ("means", emission::<Gaussian>(&fit.model).means()),
        };
        for (name, found, tolerance) in [
            ("loglik", vec![fit.log_likelihood], 1e-7),
            ("n_params", vec![fit.parameters as f64], 0.0),
            ("aic", vec![fit.aic], 1e-6),
            ("bic", vec![fit.bic], 1e-6),
            ("start", chain.start().to_vec(), 1e-3),
            ("transition", chain.transitions().into_iter().collect(), 1e-3),
            (name, values.iter().copied().collect(), 1e-3),
        ] {
            if let Some(expected) = expected.get(name) {
                assert_all_close(&found, &numbers(expected), tolerance, format!("{id}: {name}"));
            }
        }
        checked += 1;
    }
    assert_eq!(checked, 7 + 5 + 2);
    Ok(())
}

#[test]
fn bic_picks_three_states_of_earthquakes_with_a_stationary_start() -> Outcome {
    let Some(path) = data_file("series/earthquakes.csv") else {
        return Ok(());
    };
    let training = Training::choosing(1..=6, Family::Poisson).stationary(true);
    let fit = training.fit(&second_column(&path)?)?;
    assert_eq!(fit.model.states(), 3);
    assert_within(fit.bic, 700.976, 1e-3);
    Ok(())
}
