//! Symbols that depend on the symbols before them.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use spalier::ndarray::{Array2, Array3, Axis, array, s};
use spalier::{
    Categorical, Chain, EmitOn, Family, Frozen, Hmm, Method, Priors, Residuals, Sequences,
    Smoothing, Training,
};

use crate::support::{Outcome, assert_all_close, assert_close, assert_refused, emission, names};

const MISSING: u8 = u8::MAX;

/// Every context of 0 to `order` symbols, in the documented order.
fn all_contexts(symbols: usize, order: usize) -> Vec<Vec<u8>> {
    let mut all = vec![Vec::new()];
    for length in 0..order {
        for shorter in all.clone().into_iter().filter(|context| context.len() == length) {
            all.extend((0..symbols as u8).map(|symbol| [&shorter[..], &[symbol]].concat()));
        }
    }
    all
}

fn context_at(sequence: &[u8], step: usize, order: usize) -> &[u8] {
    let known = sequence[..step].iter().rev().take_while(|&&symbol| symbol != MISSING);
    &sequence[step - known.take(order).count()..step]
}

/// K×(1 + C)×M, with the empty context first.
fn table(model: &Hmm) -> Array3<f64> {
    let emission: &Categorical = emission(model);
    let parts = [emission.probs().insert_axis(Axis(1)), emission.context_probs().unwrap()];
    spalier::ndarray::concatenate(Axis(1), &parts).unwrap()
}

fn model_of(chain: Chain, table: &Array3<f64>) -> Outcome<Hmm> {
    let plain = Categorical::new(table.index_axis(Axis(1), 0).to_owned())?;
    Ok(Hmm::new(chain, plain.with_contexts(table.slice(s![.., 1.., ..]).to_owned())?)?)
}

fn random_model(states: usize, symbols: usize, order: usize, seed: u64) -> Outcome<Hmm> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut rows = |shape: (usize, usize, usize)| {
        let weights = Array3::from_shape_simple_fn(shape, || 0.05 + rng.random::<f64>());
        &weights / &weights.sum_axis(Axis(2)).insert_axis(Axis(2))
    };
    let start = rows((1, 1, states)).into_iter().collect();
    let chain = Chain::new(start, rows((1, states, states)).remove_axis(Axis(0)))?;
    model_of(chain, &rows((states, all_contexts(symbols, order).len(), symbols)))
}

/// Every path through one sequence, with its joint probability, the most probable first.
fn enumerate(model: &Hmm, sequence: &[u8]) -> Vec<(Vec<u8>, f64)> {
    let (chain, table) = (model.chain(), table(model));
    let contexts = all_contexts(table.dim().2, model.order());
    let joint = |path: &[u8]| {
        let factors = path.iter().enumerate().map(|(step, &state)| {
            let (state, context) = (state as usize, context_at(sequence, step, model.order()));
            let row = contexts.iter().position(|known| known == context).unwrap();
            let emitted = table.get([state, row, sequence[step] as usize]).unwrap_or(&1.0);
            emitted
                * match step {
                    0 => chain.start()[state],
                    _ => chain.transition(path[step - 1] as usize, state),
                }
        });
        factors.product::<f64>()
    };
    let paths = all_contexts(model.states(), sequence.len()).into_iter();
    let paths = paths.filter(|path| path.len() == sequence.len());
    let mut paths: Vec<_> = paths.map(|path| (path.clone(), joint(&path))).collect();
    paths.sort_by(|a, b| b.1.total_cmp(&a.1));
    paths
}

fn enumerated_posteriors(model: &Hmm, sequence: &[u8]) -> Array2<f64> {
    let mut shares = Array2::<f64>::zeros((sequence.len(), model.states()));
    for (path, p) in enumerate(model, sequence) {
        path.iter().enumerate().for_each(|(step, &state)| shares[[step, state as usize]] += p);
    }
    &shares / shares.row(0).sum()
}

/// The documented estimate, from each step's weight in each state.
fn smoothed(sequences: &[&[u8]], weights: &Array2<f64>, order: usize) -> Array3<f64> {
    let contexts = all_contexts(3, order);
    let mut table = Array3::<f64>::zeros((weights.ncols(), contexts.len(), 3));
    for (row, context) in contexts.iter().enumerate() {
        let mut counts = Array2::<f64>::zeros((weights.ncols(), 3));
        let steps = sequences.iter().flat_map(|&all| (0..all.len()).map(move |step| (all, step)));
        for ((all, step), weights) in steps.zip(weights.rows()) {
            if all[step] != MISSING && all[..step].ends_with(context) {
                counts.column_mut(all[step] as usize).scaled_add(1.0, &weights);
            }
        }
        if let Some((_, shorter)) = context.split_first() {
            let shorter = contexts.iter().position(|known| known == shorter).unwrap();
            counts.scaled_add(4.0, &table.index_axis(Axis(1), shorter));
        }
        let probs = &counts / &counts.sum_axis(Axis(1)).insert_axis(Axis(1));
        table.index_axis_mut(Axis(1), row).assign(&probs);
    }
    table
}

const SHORT: [&[u8]; 4] =
    [&[0, 2, 1, 1, 0, 2], &[1], &[2, 0, MISSING, 1, 2, 2], &[MISSING, 0, 1, 0, MISSING]];

fn short_data() -> Outcome<Sequences<'static>> {
    Ok(Sequences::symbols(SHORT.concat())?.with_lengths(SHORT.map(<[u8]>::len))?)
}

fn alphabet(symbols: usize) -> Family {
    Family::Categorical { symbols: names(&["a", "b", "c", "d"][..symbols]) }
}

#[test]
fn inference_and_the_update_match_the_enumeration_of_paths() -> Outcome {
    // One set of data serves every order, so that stale codes would show.
    let data = short_data()?;
    for (states, order) in [(2, 1), (3, 2), (2, 3), (5, 1)] {
        let model = random_model(states, 3, order, order as u64)?;
        let (logs, best) = (model.log_likelihoods(&data)?, model.viterbi(&data)?);
        let (posteriors, filter) = (model.posteriors(&data)?, model.filter(&data)?);
        let (along, ranked) =
            (model.path_log_probs(&data, &best.states)?, model.best_paths(&data, 2)?);
        for (index, (sequence, steps)) in SHORT.into_iter().zip(data.ranges()).enumerate() {
            let paths = enumerate(&model, sequence);
            let total: f64 = paths.iter().map(|(_, p)| p).sum();
            assert_close(logs[index], total.ln(), 1e-12, "likelihood");
            assert_close(best.log_probs[index], paths[0].1.ln(), 1e-12, "Viterbi");
            assert_close(along[index], paths[0].1.ln(), 1e-12, "along the path");
            assert_close(ranked[index][1].log_prob, paths[1].1.ln(), 1e-12, "second best");
            let expected = enumerated_posteriors(&model, sequence);
            assert_all_close(
                posteriors.slice(s![steps.clone(), ..]),
                &expected,
                1e-12,
                "posteriors",
            );
            for (step, at) in steps.enumerate() {
                let expected = enumerated_posteriors(&model, &sequence[..=step]);
                assert_all_close(filter.row(at), expected.row(step), 1e-12, "filter");
            }
        }
        let updated = Training::from_model(&model).max_iter(1).fit(&data)?.model;
        assert_all_close(&table(&updated), &smoothed(&SHORT, &posteriors, order), 1e-12, "update");
    }
    Ok(())
}

#[test]
fn labels_are_counted_and_smoothed() -> Outcome {
    let data = short_data()?;
    let labels: Vec<u32> = (0..data.steps()).map(|step| u32::from(step % 5 < 2)).collect();
    let training = Training::new(2, alphabet(3)).order(2).labels(&labels);
    let fit = training.priors(Priors::default()).fit(&data)?;
    let weight = |(step, state): (usize, usize)| f64::from(labels[step] as usize == state);
    let weights = Array2::from_shape_fn((data.steps(), 2), weight);
    assert_all_close(&table(&fit.model), &smoothed(&SHORT, &weights, 2), 1e-12, "counts");
    let along: f64 = fit.model.path_log_probs(&data, &labels)?.iter().sum();
    assert_close(fit.log_likelihood, along, 1e-12, "likelihood");
    assert_eq!(fit.parameters, 1 + 2 + 2 * 9 * 2);
    Ok(())
}

#[test]
fn contexts_hold_across_blocks_and_tasks() -> Outcome {
    let (model, lengths) = (random_model(1, 3, 3, 0)?, [131_071, 2, 200_000]);
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let draw = |_| if rng.random_bool(0.01) { MISSING } else { rng.random_range(0..3) };
    let symbols: Vec<u8> = (0..lengths.iter().sum::<usize>()).map(draw).collect();
    let whole = Sequences::symbols(&symbols[..])?;
    model.log_likelihood(&whole)?;
    let (data, table, contexts) = (whole.with_lengths(lengths)?, table(&model), all_contexts(3, 3));
    for (steps, found) in data.ranges().zip(model.log_likelihoods(&data)?) {
        let sequence = &symbols[steps];
        let log = |step| {
            let row = contexts.iter().position(|known| known == context_at(sequence, step, 3));
            table.get([0, row.unwrap(), sequence[step] as usize]).map_or(0.0, |p| p.ln())
        };
        assert_close(found, (0..sequence.len()).map(log).sum(), 1e-11, "likelihood");
    }
    Ok(())
}

#[test]
fn states_that_differ_only_in_context_are_recovered() -> Outcome {
    // In both states, both symbols are equally common. One repeats the symbol two steps back.
    let repeats = |(state, row, symbol): (usize, usize, usize)| match row {
        0..3 => 0.5,
        _ => [0.85, 0.15][usize::from((row - 3) / 2 == symbol) ^ state],
    };
    let chain = Chain::new(vec![0.5, 0.5], array![[0.99, 0.01], [0.01, 0.99]])?;
    let truth = model_of(chain, &Array3::from_shape_fn((2, 7, 2), repeats))?;
    let data = truth.sample_many(&[20_000, 20_000], 1)?.observations;
    let seeded = Training::new(2, alphabet(2)).order(2).fit(&data)?;
    assert!(seeded.log_likelihood > truth.log_likelihood(&data)?);
    for fit in [seeded, Training::from_model(&truth).method(Method::Viterbi).fit(&data)?] {
        assert!(fit.converged);
        let mut found = table(&fit.model);
        if found[[0, 3, 0]] > 0.5 {
            found.invert_axis(Axis(0));
        }
        let longest = s![.., 3.., ..];
        assert_all_close(found.slice(longest), table(&truth).slice(longest), 0.02, "contexts");
        assert_close(fit.model.chain().transition(0, 1), 0.01, 0.004, "transitions");
    }
    Ok(())
}

#[test]
fn contexts_that_say_nothing_give_the_plain_model() -> Outcome {
    let (chain, probs) =
        (random_model(2, 3, 1, 0)?.chain().clone(), array![[0.2, 0.3, 0.5], [0.6, 0.3, 0.1]]);
    let same = Array3::from_shape_fn((2, 13, 3), |(state, _, symbol)| probs[[state, symbol]]);
    let (plain, model) =
        (Hmm::new(chain.clone(), Categorical::new(probs)?)?, model_of(chain, &same)?);
    let data = plain.sample(2000, 0)?.observations;
    assert_all_close(&model.posteriors(&data)?, &plain.posteriors(&data)?, 1e-12, "posteriors");
    let training = || Training::new(2, alphabet(3)).max_iter(5);
    assert_eq!(
        training().order(0).fit(&data)?.model.to_json()?,
        training().fit(&data)?.model.to_json()?
    );
    Ok(())
}

#[test]
fn files_and_constrained_fits_keep_the_contexts() -> Outcome {
    let (model, data) = (random_model(2, 3, 2, 0)?, short_data()?);
    for read in [Hmm::from_json(&model.to_json()?)?, Hmm::from_toml(&model.to_toml()?)?] {
        assert_eq!((read.order(), table(&read)), (2, table(&model)));
    }
    let frozen = Frozen::from_names(["probs", "start[0]"])?;
    let training = Training::from_model(&model).freeze(frozen).tie_transitions([0, 1]);
    assert_eq!(table(&training.fit(&data)?.model), table(&model));
    let stationary = Training::new(2, alphabet(3)).order(2).stationary(true).starts(2).max_iter(3);
    assert_eq!(stationary.fit(&data)?.model.order(), 2);
    for (row, context) in all_contexts(3, 2)[1..].iter().enumerate() {
        let found = emission::<Categorical>(&model).context(row);
        assert!(found.into_iter().eq(context.iter().map(|&symbol| symbol as usize)));
    }
    Ok(())
}

#[test]
fn what_cannot_work_is_refused() -> Outcome {
    let (model, data) = (random_model(2, 3, 2, 0)?, short_data()?);
    let (new, order) = (|| Training::new(2, alphabet(3)).order(2), "the order is 2");
    assert_refused(model.forecast(&data, 1, 0.9), &["forecasts", order]);
    assert_refused(model.residuals(&data, Residuals::default()), &["residuals", order]);
    assert_refused(model.to_transition_emitting(), &["on transitions", order]);
    assert_refused(model.to_hmm(), &["cannot hold"]);
    assert_refused(new().max_iter(1).fit(&data)?.summary(&data, 0.9), &["standard errors", order]);
    let part = Frozen::from_names(["probs[0]"])?;
    for training in [
        new().emit_on(EmitOn::Transitions),
        new().method(Method::Anneal),
        new().smoothing(Smoothing::GoodTuring),
        new().tie_emissions([0, 1]),
        Training::from_model(&model).freeze(part),
    ] {
        assert_refused(training.fit(&data), &[order]);
    }
    assert_refused(Training::from_model(&model).order(1).fit(&data), &["keeps its own"]);
    assert_refused(Training::new(2, Family::Poisson).order(1).fit(&data), &["categorical"]);
    for order in [13, usize::MAX] {
        assert_refused(new().order(order).fit(&data), &["too high", "4194304"]);
    }
    assert_refused(model.log_likelihood(&Sequences::symbols(vec![0_u8, 3, 1])?), &["symbol 3"]);
    let plain = Categorical::new(array![[0.5, 0.5]])?;
    let with = |rows, p| plain.clone().with_contexts(Array3::from_elem((1, rows, 2), p));
    assert_refused(with(4, 0.5), &["1×4×2", "order 2 needs 1×6×2"]);
    assert_refused(with(2, 0.4), &["context_probs", "row 0", "sums to 0.8"]);
    let text = model.to_json()?.replace("\"order\": 2", "\"order\": 3");
    assert_refused(Hmm::from_json(&text), &["rows of order 2"]);
    Ok(())
}
