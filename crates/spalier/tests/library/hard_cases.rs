//! The cases of `tests/cases`, on every instruction set and on several numbers of threads.

use std::path::Path;

use serde_json::{Value, json};
use spalier::ndarray::Array2;
use spalier::{Error, Frozen, Hmm, Priors, Runtime, Sequences, SimdLevel};

use crate::support::*;

/// Everything that is asked of a case, to be compared bit for bit.
#[derive(PartialEq)]
struct Answers {
    log_likelihoods: Vec<f64>,
    path: spalier::Result<(Vec<u32>, Vec<f64>)>,
    posteriors: spalier::Result<Array2<f64>>,
    updated: spalier::Result<Value>,
}

impl Answers {
    fn new(model: &Hmm, data: &Sequences<'_>) -> Self {
        let updated = model.expected_statistics(data).and_then(|statistics| {
            let updated = model.updated(&statistics, &Priors::default(), &Frozen::default())?;
            let mut file: Value = serde_json::from_str(&updated.to_json()?).expect("valid JSON");
            // A sparse chain is written as tables.
            let transitions = updated.chain().transitions();
            file["start"] = updated.chain().start().into();
            file["transitions"] = transitions.outer_iter().map(|row| row.to_vec()).collect();
            Ok(file)
        });
        Self {
            log_likelihoods: model.log_likelihoods(data).expect("valid data"),
            path: model.viterbi(data).map(|path| (path.states, path.log_probs)),
            posteriors: model.posteriors(data),
            updated,
        }
    }
}

fn run(name: &str) -> Outcome {
    let plain = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/cases/{name}.json"));
    let case = read_json(&if plain.exists() { plain } else { plain.with_extension("json.gz") })?;
    let file = json!({
        "start": case["start"], "transitions": case["transitions"], "emission": case["emission"],
    });
    let model = Hmm::from_json(&file.to_string())?;
    let data = sequences(&model, list(&case["sequences"]))?;
    for level in SimdLevel::available() {
        let on = |threads| {
            let runtime = Runtime::default().simd(level).threads(threads);
            runtime.run(|| Answers::new(&model, &data))
        };
        let answers = on(1);
        for threads in [2, 5] {
            assert!(on(threads) == answers, "{level:?}: {threads} threads change the bits");
        }
        eprintln!("checking {level:?}");
        Runtime::default().simd(level).run(|| check(&model, &data, answers, &case))?;
    }
    Ok(())
}

fn sequences(model: &Hmm, sequences: &[Value]) -> Outcome<Sequences<'static>> {
    let values: Vec<f64> = sequences.iter().flat_map(numbers).collect();
    let lengths = sequences.iter().map(|sequence| list(sequence).len());
    Ok(crate::random::as_sequences(model, values, lengths))
}

fn check(model: &Hmm, data: &Sequences<'_>, answers: Answers, case: &Value) -> Outcome {
    let expected = &case["expected"];
    let tolerance = number(&expected["rtol"]);
    let scores = numbers(&expected["log_likelihood"]);
    let best = numbers(&expected["viterbi_log_prob"]);
    assert_all_close(&answers.log_likelihoods, &scores, tolerance, "log-likelihoods");
    let check_path = |data: &Sequences<'_>, states: &[u32], claimed: &[f64], best: &[f64]| {
        assert_all_close(claimed, best, tolerance, "Viterbi scores");
        let actual = model.path_log_probs(data, states).expect("a valid path");
        assert_all_close(&actual, best, tolerance, "probabilities of the Viterbi paths");
    };
    let wanted_rows = list(&expected["posteriors"])
        .iter()
        .map(|row| (number(&row[0]) as usize, number(&row[1]) as usize, numbers(&row[2])));

    let Some(impossible) = scores.iter().position(|score| score.is_infinite()) else {
        let ((states, log_probs), posteriors) = (answers.path?, answers.posteriors?);
        check_path(data, &states, &log_probs, &best);
        for (sequence, step, row) in wanted_rows {
            let actual = posteriors.row(data.range(sequence).start + step);
            assert_all_close(actual, &row, tolerance, format_args!("posteriors at {step}"));
        }
        check_update(&answers.updated?, &expected["em_step"], tolerance);
        return Ok(());
    };

    for error in [answers.path.err(), answers.posteriors.err(), answers.updated.err()] {
        let named =
            matches!(error, Some(Error::Impossible { sequence, .. }) if sequence == impossible);
        assert!(named, "{error:?}");
    }
    for sequence in (0..data.count()).filter(|&sequence| scores[sequence].is_finite()) {
        let alone = data.sequence(sequence);
        let (path, posteriors) = (model.viterbi(&alone)?, model.posteriors(&alone)?);
        check_path(&alone, &path.states, &path.log_probs, &best[sequence..=sequence]);
        for (_, step, row) in wanted_rows.clone().filter(|row| row.0 == sequence) {
            assert_all_close(posteriors.row(step), &row, tolerance, "posteriors");
        }
    }
    Ok(())
}

/// Rows that are `null` need no check here: an invalid model cannot be built.
fn check_update(actual: &Value, expected: &Value, tolerance: f64) {
    assert_all_close(&numbers(&actual["start"]), &numbers(&expected["start"]), tolerance, "start");
    let rows = |pointer: &str| {
        let wanted = expected.pointer(pointer).map_or(&[][..], list).iter().enumerate();
        let pair = |(state, row): (usize, &Value)| {
            (state, numbers(&actual.pointer(pointer).expect("the parameter")[state]), numbers(row))
        };
        wanted.filter(|(_, row)| !row.is_null()).map(pair).collect::<Vec<_>>()
    };
    for pointer in ["/transitions", "/emission/probs", "/emission/rates"] {
        for (state, actual, wanted) in rows(pointer) {
            assert_all_close(&actual, &wanted, tolerance, format_args!("{pointer}/{state}"));
        }
    }
    for (means, covariances) in rows("/emission/means").iter().zip(rows("/emission/covariances")) {
        let (state, width) = (means.0, means.1.len());
        let sd = |i: usize| covariances.2[i * width + i].sqrt();
        for (i, (actual, wanted)) in means.1.iter().zip(&means.2).enumerate() {
            let slack = tolerance * sd(i) + 1e-15 * wanted.abs();
            assert!((actual - wanted).abs() <= slack, "mean of {state}: {actual}, not {wanted}");
        }
        for (at, (actual, wanted)) in covariances.1.iter().zip(&covariances.2).enumerate() {
            let slack = tolerance * sd(at / width) * sd(at % width);
            let close = (actual - wanted).abs() <= slack;
            assert!(close, "covariance of {state}: {actual}, not {wanted}");
        }
    }
}

macro_rules! cases {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() -> Outcome {
            run(stringify!($name))
        })*

        #[test]
        fn every_file_is_run() -> Outcome {
            let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").read_dir()?;
            let cases = files.flatten().filter(|file| file.file_name() != "README.md");
            assert_eq!(cases.count(), [$(stringify!($name)),*].len());
            Ok(())
        }
    };
}

cases! {
    backward_blocks_1e3500 backward_ladder_1e400 blocks_draw_1e400 blocks_lost_both_ways
    blocks_only_feasible_1e6000 blocks_subnormal_dip covariance_near_singular impossible_in_batch
    ladder_best_again_1e3500 ladder_only_feasible_1e400 length_one_with_long long_identity
    long_impossible_at_seam long_missing_gap long_periodic long_reducible long_seam_small_mass
    long_slow_categorical long_slow_gaussian long_viterbi_tie means_1e9_sigma_1e3 middle_state_wins
    missing_gaussian_parts one_state outlier_best_unreachable outlier_blocked_ahead
    outlier_every_state parameters_1e300 parameters_subnormal poisson_1e6 rescale_costly_switches
    rescale_too_late scale_1e8 states_17_poisson states_257 states_300 states_33
    states_never_visited symbols_70000 viterbi_ties
}
