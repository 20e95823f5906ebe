//! Results that others have published or computed, on public data found through `SPALIER_DATA`.

use std::path::Path;

use serde_json::{Value, json};
use spalier::ndarray::array;
use spalier::{Categorical, Chain, Family, Hmm, Poisson, Sequences, Training};

use crate::support::*;

pub fn earthquakes(path: &Path) -> Outcome<Sequences<'static>> {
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
        .fit(&earthquakes(&path)?)?;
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
    let data = earthquakes(&path)?;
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
