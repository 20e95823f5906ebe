//! Models that emit on transitions, against a sum over every path of n + 1 states.

use spalier::ndarray::{Array2, Array3, array, s};
use spalier::{
    Categorical, Chain, Covariance, EmitOn, Error, Family, Frozen, Gaussian, Hmm, Method, Priors,
    Runtime, Sample, Sequences, Training,
};

use crate::enumeration::all_paths;
use crate::random::{Random, rows};
use crate::reference::{self, NEVER, largest, log_sum};
use crate::support::{Outcome, assert_all_close, assert_close, assert_refused, emission};

/// A model, and data that its emission can explain.
fn problem(random: &mut Random, states: usize, lengths: &[usize]) -> (Hmm, Sequences<'static>) {
    let chain = random.chain(states);
    let on_arcs = random.model(chain.arc_count());
    let model = Hmm::emitting_on(EmitOn::Transitions, chain, on_arcs.shared_emission()).unwrap();
    (model, random.data(&on_arcs, lengths))
}

/// The log-probability of the moves along `path` and of what they emit.
fn moves(model: &Hmm, family: &reference::Family, rows: &[Vec<f64>], path: &[usize]) -> f64 {
    let step = |(pair, row): (&[usize], &Vec<f64>)| {
        let mut arcs = model.chain().arcs().enumerate();
        let arc = arcs.find(|(_, arc)| [arc.0, arc.1] == pair);
        arc.map_or(NEVER, |(index, arc)| arc.2.ln() + family.log_density(index, row))
    };
    path.windows(2).zip(rows).map(step).sum()
}

#[test]
fn every_answer_is_a_sum_or_a_maximum_over_all_paths() -> Outcome {
    let mut possible = 0;
    for seed in (0..150).chain((150..600).step_by(5)) {
        let mut random = Random::new(seed);
        let (states, steps) = (1 + random.below(3), 1 + random.below(4));
        let (model, data) = problem(&mut random, states, &[steps]);
        let (family, rows, chain) = (reference::Family::new(&model), rows(&data), model.chain());
        let start = |path: &[usize]| chain.start()[path[0]].ln();
        let end = |path: &[usize]| chain.end().map_or(0.0, |end| end[path[path.len() - 1]].ln());
        let joint = |path: &[usize]| start(path) + moves(&model, &family, &rows, path) + end(path);

        let (mut forward, mut backward) =
            (Array2::zeros((steps, states)), Array2::zeros((steps, states)));
        for ((step, state), log) in forward.indexed_iter_mut() {
            let before = all_paths(states, step + 2).into_iter().filter(|p| p[step + 1] == state);
            *log = log_sum(&Vec::from_iter(
                before.map(|p| start(&p) + moves(&model, &family, &rows, &p)),
            ));
            let after = all_paths(states, steps - step).into_iter().filter(|p| p[0] == state);
            let after = after.map(|p| moves(&model, &family, &rows[step + 1..], &p) + end(&p));
            backward[[step, state]] = log_sum(&Vec::from_iter(after));
        }
        assert_all_close(&model.log_forward(&data)?, &forward, 1e-10, seed);
        assert_all_close(&model.log_backward(&data)?, &backward, 1e-10, seed);

        let paths = all_paths(states, steps + 1);
        let logs: Vec<f64> = paths.iter().map(|path| joint(path)).collect();
        let total = log_sum(&logs);
        assert_close(model.log_likelihood(&data)?, total, 1e-10, seed);
        if total == NEVER {
            assert!(matches!(model.viterbi(&data), Err(Error::Impossible { .. })), "{seed}");
            continue;
        }
        possible += 1;

        let best = model.viterbi(&data)?;
        let whole = best.initial_states.iter().flatten().chain(&best.states).map(|&s| s as usize);
        assert_close(best.log_prob, largest(&logs), 1e-10, seed);
        assert_close(joint(&Vec::from_iter(whole)), best.log_prob, 1e-10, seed);
        assert_all_close(&model.path_log_probs(&data, &best.states)?, &best.log_probs, 1e-10, seed);

        let mut taken = Array3::<f64>::zeros((steps + 1, states, states));
        for (path, log) in paths.iter().zip(logs) {
            (0..steps).for_each(|t| taken[[t, path[t], path[t + 1]]] += (log - total).exp());
        }
        let posteriors =
            Array2::from_shape_fn((steps, states), |(t, j)| taken.slice(s![t, .., j]).sum());
        assert_all_close(&model.posteriors(&data)?, &posteriors, 1e-9, seed);
        assert_all_close(
            &model.transition_posteriors(&data)?,
            taken.slice(s![1.., .., ..]),
            1e-9,
            seed,
        );
        let counts = Vec::from_iter(chain.arcs().map(|(i, j, _)| taken.slice(s![.., i, j]).sum()));
        assert_all_close(&model.transition_counts(&data)?, &counts, 1e-9, seed);
        for (filter, logs) in model.filter(&data)?.rows().into_iter().zip(forward.rows()) {
            let total = log_sum(&logs.to_vec());
            assert_all_close(filter, &logs.mapv(|log| (log - total).exp()), 1e-9, seed);
        }
        let (priors, frozen) = (Priors::default(), Frozen::from_names(["emission"])?);
        let next = model.updated(&model.expected_statistics(&data)?, &priors, &frozen)?;
        let initial = Vec::from_iter((0..states).map(|i| taken.slice(s![0, i, ..]).sum()));
        assert_all_close(next.chain().start(), &initial, 1e-9, seed);
    }
    assert!(possible > 150, "only {possible} possible sequences");
    Ok(())
}

#[test]
fn conversions_keep_the_answers_however_the_data_is_cut() -> Outcome {
    let mut compared = 0;
    for seed in (0..20).chain((20..500).step_by(5)) {
        let mut random = Random::new(seed);
        let states = random.pick(&[2, 3, 4, 5, 8, 11, 30]);
        let lengths = [1 + random.below(300), 1, 1 + random.below(9), 1 + random.below(40)];
        let (model, data) =
            problem(&mut random, states.min(if seed % 3 == 0 { 30 } else { 11 }), &lengths);
        let Ok(other) = model.to_state_emitting() else {
            assert_refused(model.to_state_emitting(), &["stop at once"]);
            continue;
        };
        let runtime = Runtime::current().block_length(2 + random.below(60));
        let logs = other.log_likelihoods(&data)?;
        assert_all_close(&runtime.run(|| model.log_likelihoods(&data))?, &logs, 1e-10, seed);
        assert_all_close(
            &other.to_transition_emitting()?.log_likelihoods(&data)?,
            &logs,
            1e-10,
            seed,
        );
        if logs.contains(&NEVER) {
            assert_eq!(runtime.run(|| model.viterbi(&data)).err(), other.viterbi(&data).err());
            continue;
        }
        compared += 1;
        let best = runtime.run(|| model.viterbi(&data))?;
        assert_all_close(&best.log_probs, &other.viterbi(&data)?.log_probs, 1e-10, seed);
        assert_all_close(&model.path_log_probs(&data, &best.states)?, &best.log_probs, 1e-10, seed);

        let (by_arc, mut expected) =
            (other.posteriors(&data)?, Array2::zeros((data.steps(), model.states())));
        for (arc, (_, to, _)) in model.chain().arcs().enumerate() {
            expected.column_mut(to).scaled_add(1.0, &by_arc.column(arc));
        }
        assert_all_close(&runtime.run(|| model.posteriors(&data))?, &expected, 1e-9, seed);
        let counts = other.expected_statistics(&data)?.occupancy(&other);
        assert_all_close(&runtime.run(|| model.transition_counts(&data))?, &counts, 1e-9, seed);
        if seed % 5 == 0 {
            let probs = |model: &Hmm| -> spalier::Result<_> {
                let counts = runtime.run(|| model.expected_statistics(&data))?;
                let next =
                    model.updated(&counts, &Priors::pseudocounts(0.1), &Frozen::default())?;
                Ok(emission::<Categorical>(&next).probs().to_owned())
            };
            assert_all_close(&probs(&model)?, &probs(&other)?, 1e-9, seed);
        }
    }
    assert!(compared > 40, "only {compared} comparisons");
    Ok(())
}

#[test]
fn long_data_fills_the_lanes_or_leaves_states_far_behind() -> Outcome {
    for (seed, states) in [2, 3, 4, 5, 6, 8, 9].repeat(4).into_iter().enumerate() {
        let (model, data) = problem(&mut Random::new(5 * seed as u64), states, &[9000, 700]);
        let Ok(other) = model.to_state_emitting() else { continue };
        let logs = other.log_likelihoods(&data)?;
        assert_all_close(&model.log_likelihoods(&data)?, &logs, 1e-11, seed);
        if !logs.contains(&NEVER) {
            let path = model.viterbi(&data)?.states;
            assert_all_close(
                &model.path_log_probs(&data, &path)?,
                &other.viterbi(&data)?.log_probs,
                1e-11,
                seed,
            );
            let counts = other.expected_statistics(&data)?.occupancy(&other);
            assert_all_close(&model.transition_counts(&data)?, &counts, 1e-9, seed);
        }
    }
    Ok(())
}

#[test]
fn training_never_lowers_its_objective_and_the_result_saves_exactly() -> Outcome {
    let mut fitted = 0;
    for seed in 0..45 {
        let mut random = Random::new(seed);
        let (model, data) = problem(&mut random, 1 + seed as usize % 3, &[90, 1, 40]);
        for method in [Method::BaumWelch, Method::Viterbi] {
            let fit = match Training::from_model(&model).method(method).max_iter(12).fit(&data) {
                Err(Error::Collapsed { .. } | Error::Impossible { .. }) => continue,
                other => other?,
            };
            fitted += 1;
            let rises = |pair: &[f64]| pair[1] >= pair[0] - 1e-7 * pair[0].abs().max(1.0);
            assert!(fit.history.windows(2).all(rises), "{seed} {method}: {:?}", fit.history);
            assert_close(fit.model.log_likelihood(&data)?, fit.log_likelihood, 1e-9, seed);
            assert!(fit.model.chain().arcs().all(|(_, _, p)| p > 0.0));
            let text = fit.model.to_json()?;
            assert_eq!(Hmm::from_toml(&Hmm::from_json(&text)?.to_toml()?)?.to_json()?, text);
        }
    }
    assert!(fitted > 35, "only {fitted} fits");
    Ok(())
}

/// Two arcs into one state emit differently, which no model of two emitting states can match.
fn levels() -> Outcome<Hmm> {
    let chain = Chain::new(vec![0.25, 0.75], array![[0.7, 0.3], [0.4, 0.6]])?;
    let emission = Gaussian::new(array![[0.0], [10.0], [20.0], [30.0]], Array2::ones((4, 1)))?;
    Ok(Hmm::on_transitions(chain, emission)?)
}

fn states_left(sample: &Sample) -> Vec<u32> {
    let sequences = sample.observations.ranges().zip(sample.initial_states.iter().flatten());
    let left = sequences
        .map(|(steps, &first)| [&[first], &sample.states[steps.start..steps.end - 1]].concat());
    left.flatten().collect()
}

const GAUSSIAN: Family = Family::Gaussian { covariance: Covariance::Full };

#[test]
fn a_long_path_is_scored_across_tasks() -> Outcome {
    let model = levels()?;
    let data = model.sample_many(&[70_000, 61_072, 5], 3)?.observations;
    let best = model.viterbi(&data)?;
    assert_all_close(&model.path_log_probs(&data, &best.states)?, &best.log_probs, 1e-11, "path");
    Ok(())
}

#[test]
fn seeded_starts_find_the_model() -> Outcome {
    let (model, training) = (levels()?, Training::new(2, GAUSSIAN).emit_on(EmitOn::Transitions));
    let data = model.sample(600, 1)?.observations;
    assert!(training.fit(&data)?.log_likelihood >= model.log_likelihood(&data)?);
    Ok(())
}

#[test]
fn labels_on_both_ends_are_counted() -> Outcome {
    let sample = levels()?.sample_many(&[6; 400], 2)?;
    let (data, mut left) = (&sample.observations, states_left(&sample));
    let training =
        || Training::new(2, GAUSSIAN).emit_on(EmitOn::Transitions).labels(&sample.states);
    let fit = training().states_left(&left).priors(Priors::default()).fit(data)?;
    let ones = sample.initial_states.iter().flatten().sum::<u32>();
    assert_close(fit.model.chain().start()[1], f64::from(ones) / 400.0, 1e-12, "start");
    assert_close(fit.model.chain().start()[1], 0.75, 0.06, "the sampled start");
    let pairs = left.iter().zip(&sample.states).zip(rows(data));
    let down = Vec::from_iter(pairs.filter(|(pair, _)| *pair == (&1, &0)).map(|(_, row)| row[0]));
    let mean = down.iter().sum::<f64>() / down.len() as f64;
    assert_close(emission::<Gaussian>(&fit.model).means()[[2, 0]], mean, 1e-12, "mean");
    let share = down.len() as f64 / f64::from(left.iter().sum::<u32>());
    assert_close(fit.model.chain().transition(1, 0), share, 1e-12, "transition");

    // The emissions give the initial states away, so hiding some or all of them changes nothing.
    left[0] = spalier::UNLABELLED;
    for training in [training(), training().states_left(&left)] {
        let hidden = training.priors(Priors::default()).fit(data)?;
        assert_close(hidden.log_likelihood, fit.log_likelihood, 1e-7, "hidden initial states");
    }
    left[8] ^= 1;
    assert_refused(training().states_left(&left).fit(data), &["sequence 1, step 2", "from_state"]);
    assert_refused(Training::new(257, GAUSSIAN).emit_on(EmitOn::Transitions).fit(data), &["256"]);
    Ok(())
}
