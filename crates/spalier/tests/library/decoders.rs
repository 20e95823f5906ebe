//! Runners-up, draws, restricted posterior decoding and the trellis, against a list of all paths.

use std::collections::{HashMap, HashSet};

use spalier::ndarray::{Array2, array};
use spalier::*;

use crate::enumeration::all_paths;
use crate::random::{Random, as_sequences, rows};
use crate::reference::{NEVER, Reference, largest, log_sum};
use crate::support::{Outcome, assert_close, assert_refused, names};

/// A small problem of either kind, with every path that has a probability.
struct Problem {
    model: Hmm,
    data: Sequences<'static>,
    /// 1 if paths begin with a state before the first step.
    lead: usize,
    paths: HashMap<Vec<usize>, f64>,
    total: f64,
}

fn joint(model: &Hmm, rows: &[Vec<f64>], path: &[usize], with_end: bool) -> f64 {
    let chain = model.chain();
    let alone = Chain::from_arcs(
        vec![1.0 / model.emission().states() as f64; model.emission().states()],
        (0..model.emission().states()).map(|state| (state, state, 1.0)),
        None,
    );
    let alone = Reference::new(&Hmm::from_shared(alone.unwrap(), model.shared_emission()).unwrap());
    let lead = usize::from(model.emits_on_transitions());
    let mut log = chain.start()[path[0]].ln();
    log += path.windows(2).map(|pair| chain.transition(pair[0], pair[1]).ln()).sum::<f64>();
    if log == NEVER {
        return NEVER;
    }
    for step in 0..path.len() - lead {
        let is_taken = |(from, to, _)| (from, to) == (path[step], path[step + lead]);
        let emitter = if lead == 1 { chain.arcs().position(is_taken).unwrap() } else { path[step] };
        log += alone.path_log_prob(&rows[step..=step], &[emitter]);
        log += (model.emission().states() as f64).ln();
    }
    log + chain.end().filter(|_| with_end).map_or(0.0, |end| end[path[path.len() - 1]].ln())
}

fn problems(seeds: u64) -> impl Iterator<Item = (u64, Problem)> {
    (0..seeds).filter_map(|seed| {
        let mut random = Random::new(seed);
        let (states, steps, lead) = (1 + random.below(3), 1 + random.below(4), random.below(2));
        let chain = random.chain(states);
        let emitters = if lead == 1 { chain.arc_count() } else { states };
        let source = random.model(emitters);
        let emit_on = [EmitOn::States, EmitOn::Transitions][lead];
        let model = Hmm::emitting_on(emit_on, chain, source.shared_emission()).unwrap();
        let rows = rows(&random.data(&source, &[steps]));
        let data = as_sequences(&model, rows.concat(), [steps].into_iter());
        let scored = |path: Vec<usize>| (path.clone(), joint(&model, &rows, &path, true));
        let paths = all_paths(states, steps + lead).into_iter().map(scored);
        let paths: HashMap<_, _> = paths.filter(|path| path.1 > NEVER).collect();
        if paths.is_empty() {
            assert_refused(model.best_paths(&data, 2), &["impossible"]);
            assert_refused(model.sample_paths(&data, 2, 0), &["impossible"]);
            return None;
        }
        let total = log_sum(&Vec::from_iter(paths.values().copied()));
        Some((seed, Problem { model, data, lead, paths, total }))
    })
}

impl Problem {
    fn posterior(&self, row: usize, state: usize) -> f64 {
        let through = self.paths.iter().filter(|(path, _)| path[row] == state);
        through.map(|(_, log)| (log - self.total).exp()).sum()
    }
}

fn whole(path: &Path) -> Vec<usize> {
    path.initial_states.iter().flatten().chain(&path.states).map(|&state| state as usize).collect()
}

#[test]
fn the_best_paths_are_the_top_of_all_paths() -> Outcome {
    for (seed, Problem { model, data, paths, .. }) in problems(200) {
        let mut sorted = Vec::from_iter(paths.values().copied());
        sorted.sort_by(|a, b| b.total_cmp(a));
        for count in [1, 3, 300] {
            let found = model.best_paths(&data, count)?.remove(0);
            let different: HashSet<_> = found.iter().map(whole).collect();
            assert_eq!([found.len(), different.len()], [count.min(paths.len()); 2], "{seed}");
            for (path, &expected) in found.iter().zip(&sorted) {
                assert_close(path.log_prob, expected, 1e-10, seed);
                assert_close(paths[&whole(path)], expected, 1e-10, seed);
            }
        }
    }
    Ok(())
}

#[test]
fn draws_follow_the_posterior() -> Outcome {
    const DRAWS: usize = 2000;
    for (seed, Problem { model, data, paths, total, .. }) in problems(60) {
        let (drawn, mut counts) = (model.sample_paths(&data, DRAWS, seed)?, HashMap::new());
        for path in &drawn {
            assert_close(path.log_prob, paths[&whole(path)], 1e-10, seed);
            *counts.entry(whole(path)).or_insert(0.0) += 1.0;
        }
        for (path, log) in &paths {
            let expected = DRAWS as f64 * (log - total).exp();
            let found = counts.get(path).unwrap_or(&0.0);
            assert!((found - expected).abs() < 5.0 * expected.sqrt() + 3.0, "{seed}: {path:?}");
        }
        let alone = Runtime::default().threads(1).run(|| model.sample_paths(&data, 9, seed))?;
        assert_eq!(alone, drawn[..9]);
    }
    Ok(())
}

#[test]
fn the_possible_path_has_the_largest_sum_of_posteriors() -> Outcome {
    let mut restricted = 0;
    for (seed, problem) in problems(200).chain((0..40).map(|seed| (seed, crossing(seed)))) {
        let worth = |path: &Vec<usize>| -> f64 {
            (problem.lead..path.len()).map(|row| problem.posterior(row, path[row])).sum()
        };
        let found = problem.model.possible_posterior_path(&problem.data)?;
        assert_close(found.log_prob, problem.paths[&whole(&found)], 1e-10, seed);
        let best = largest(&Vec::from_iter(problem.paths.keys().map(worth)));
        assert_close(worth(&whole(&found)), best, 1e-9, seed);
        restricted += usize::from(problem.model.posterior_path(&problem.data)?.log_prob == NEVER);
    }
    assert!(restricted >= 10, "only {restricted} paths needed the restriction");
    Ok(())
}

/// No state may be followed by itself, and the data says little.
fn crossing(seed: u64) -> Problem {
    let (mut random, lead) = (Random::new(seed), seed as usize % 2);
    let arcs = (0..3).flat_map(|from| {
        let p = random.between(0.3, 0.7);
        [(from, (from + 1) % 3, p), (from, (from + 2) % 3, 1.0 - p)]
    });
    let chain = Chain::from_arcs(vec![0.3, 0.3, 0.4], Vec::from_iter(arcs), None).unwrap();
    let rates = Array2::from_shape_simple_fn((3 + 3 * lead, 1), || random.between(1.0, 1.2));
    let emit_on = [EmitOn::States, EmitOn::Transitions][lead];
    let emission = std::sync::Arc::new(Poisson::new(rates).unwrap());
    let model = Hmm::emitting_on(emit_on, chain, emission).unwrap();
    let data = Sequences::numbers(vec![1.0, 0.0, 2.0, 1.0], 1).unwrap();
    let scored = |path: Vec<usize>| (path.clone(), joint(&model, &rows(&data), &path, true));
    let paths = all_paths(3, 4 + lead).into_iter().map(scored).filter(|path| path.1 > NEVER);
    let (paths, total) = (paths.collect(), model.log_likelihood(&data).unwrap());
    Problem { model, data, lead, paths, total }
}

#[test]
fn each_trellis_agrees_with_its_definition() -> Outcome {
    use TrellisKind::*;
    for (seed, problem) in problems(100) {
        let Problem { model, data, .. } = &problem;
        let [best, forward, backward, posterior] =
            [Viterbi, Forward, Backward, Posterior].map(|kind| model.explain(data, kind).unwrap());
        assert_eq!(best.logs.nrows(), data.steps() + problem.lead);
        assert_close(best.log_prob, model.viterbi(data)?.log_prob, 1e-10, seed);
        let pointers = best.back_pointers.as_ref().unwrap();
        for ((row, state), &log) in best.logs.indexed_iter() {
            let ways = all_paths(model.states(), row + 1).into_iter().filter(|p| p[row] == state);
            let ways = Vec::from_iter(ways.map(|path| joint(model, &rows(data), &path, false)));
            assert_close(log, largest(&ways), 1e-10, seed);
            assert_close(forward.logs[[row, state]], log_sum(&ways), 1e-10, seed);
            let both = forward.logs[[row, state]] + backward.logs[[row, state]] - problem.total;
            assert_close(both.exp(), problem.posterior(row, state), 1e-9, seed);
            assert_close(posterior.logs[[row, state]], both, 1e-8, seed);
            assert_eq!(pointers[[row, state]].is_some(), row > 0 && log > NEVER);
            if row > 0 && best.path[row] as usize == state {
                assert_eq!(pointers[[row, state]], Some(best.path[row - 1]));
            }
        }
    }
    Ok(())
}

#[test]
fn a_state_that_sinks_out_of_range_is_still_found() -> Outcome {
    let chain = Chain::new(vec![0.5, 0.5], Array2::eye(2))?;
    let model = Hmm::new(chain, Categorical::new(array![[0.9, 0.1], [0.1, 0.9]])?)?;
    let data = Sequences::symbols([vec![0_u8; 1000], vec![1; 1030]].concat())?;
    let ranked = model.best_paths(&data, 5)?.remove(0);
    assert_eq!(Vec::from_iter(ranked.iter().map(|path| path.states[0])), [1, 0]);
    assert_close(ranked[0].log_prob - ranked[1].log_prob, 30.0 * 9_f64.ln(), 1e-9, "margin");
    assert!(model.sample_paths(&data, 5, 0)?.iter().all(|path| path.states == [1; 2030]));
    assert_refused(model.best_paths(&data, 0), &["from 1 to"]);
    assert_refused(model.sample_paths(&data, usize::MAX, 0), &["from 1 to"]);
    Ok(())
}

#[test]
fn states_are_matched_with_labels_for_the_highest_accuracy() -> Outcome {
    for seed in 0..100 {
        let mut random = Random::new(seed);
        let (states, kinds) = (1 + random.below(4), 1 + random.below(4));
        let flat = 1.0 / states as f64;
        let chain = Chain::new(vec![flat; states], Array2::from_elem((states, states), flat))?;
        let mut draw = |limit| Vec::from_iter((0..30).map(|_| random.below(limit) as u32));
        let (path, labels) = (draw(states), draw(kinds));
        let data = Sequences::symbols(&path[..])?.with_lengths([10, 20])?;
        let names = names(&["a", "b", "c", "d"][..kinds]);
        let found =
            Hmm::observed(chain, None)?.evaluate(&data, &labels, &names, Decoder::Viterbi)?;
        let agreeing = |order: Vec<usize>| {
            (0..30).filter(|&step| order[path[step] as usize] == labels[step] as usize).count()
        };
        let orders = all_paths(4, 4).into_iter().filter(|o| (0..4).all(|label| o.contains(&label)));
        assert_eq!(Some(found.correct), orders.map(agreeing).max(), "{seed}");
        let wrong =
            (0..30).filter(|&t| found.matching[path[t] as usize] != Some(labels[t] as usize));
        let listed = found
            .differences
            .iter()
            .flat_map(|run| run.steps.clone().map(|step| 10 * run.sequence + step));
        assert!(listed.eq(wrong), "{seed}");
    }
    Ok(())
}
