//! Fits whose start is the stationary distribution of their transitions.

use spalier::ndarray::{Array2, array};
use spalier::*;

use crate::fitting::{FULL, draw, gaussians};
use crate::random::Random;
use crate::support::*;

/// By the matrix-tree theorem: a state's share is in proportion to the total weight of the trees
/// that lead to it.
fn balance(transitions: &Array2<f64>) -> Vec<f64> {
    let (states, rows) = (transitions.nrows(), transitions.as_slice().expect("row-major"));
    let mut shares = vec![0.0; states];
    for choice in 0..states.pow(states as u32) {
        // Each state points to one state. In a tree only the root points to itself.
        let next = |state: usize| choice / states.pow(state as u32) % states;
        let end = |state| (0..states).fold(state, |state, _| next(state));
        let root = end(0);
        if next(root) == root && (1..states).all(|state| end(state) == root) {
            let others = (0..states).filter(|&state| state != root);
            shares[root] += others.map(|from| rows[from * states + next(from)]).product::<f64>();
        }
    }
    shares.iter().map(|share| share / shares.iter().sum::<f64>()).collect()
}

fn restarted(model: &Hmm, transitions: Array2<f64>) -> Result<Hmm> {
    let chain = Chain::new(balance(&transitions), transitions)?;
    Hmm::emitting_on(model.emit_on(), chain, model.shared_emission())
}

/// A chain with every arc, whose states show themselves.
fn visible(states: usize) -> Result<Hmm> {
    let transitions = Array2::from_elem((states, states), 1.0 / states as f64);
    let chain = Chain::new(transitions.row(0).to_vec(), transitions)?;
    Hmm::new(chain, Categorical::new(Array2::eye(states))?)
}

#[test]
fn one_update_reaches_the_maximum_however_much_the_starts_weigh() -> Outcome {
    for seed in 0..150 {
        let mut random = Random::new(seed);
        let (states, heavy) = (2 + random.below(3), random.pick(&[1.0, 30.0, 1e4]));
        let (stay, is_tied, is_held) =
            (random.pick(&[1.0, 1e3]), random.chance(0.3), states > 2 && random.chance(0.3));
        // Each state alone, and each move, is a sequence whose weight is its count.
        let (mut path, mut lengths, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for from in 0..states as u32 {
            for to in (0..states as u32).map(Some).chain([None]) {
                path.extend([from].into_iter().chain(to));
                lengths.push(1 + usize::from(to.is_some()));
                let scale = to.map_or(heavy, |to| if to == from { stay } else { 1.0 });
                let is_seen = to.is_none() || random.chance(0.75);
                weights.push(if is_seen { scale * random.between(0.1, 5.0) } else { 0.0 });
            }
        }
        let data = Sequences::symbols(&path[..])?.with_lengths(lengths)?;
        let model = visible(states)?;
        let frozen = Frozen::from_names(is_held.then_some("transitions[0][2]"))?;
        let mut training = Training::from_model(&model).stationary(true).freeze(frozen);
        if is_tied {
            training = training.tie_transitions([0, 1]);
        }
        let fit = training.labels(&path).weights(&weights).fit(&data)?;
        let found = fit.model.chain().transitions();
        let height = |transitions: &Array2<f64>| {
            let start = balance(transitions);
            let terms = data.ranges().zip(&weights).filter(|(_, weight)| **weight > 0.0);
            let term = |(steps, weight): (std::ops::Range<usize>, &f64)| {
                let (from, to) = (path[steps.start] as usize, path[steps].get(1));
                weight * (start[from] * to.map_or(1.0, |&to| transitions[[from, to as usize]])).ln()
            };
            terms.map(term).sum::<f64>()
        };
        assert_close(fit.log_likelihood, height(&found), 1e-12, seed);
        assert!(!is_held || found[[0, 2]] == 1.0 / states as f64, "seed {seed}");
        assert!(!is_tied || found.row(0) == found.row(1), "seed {seed}");

        // Plain steps in any direction must fail, and so must those that leave the start alone.
        let start = balance(&found);
        for trial in 0..30 {
            let (mut other, size) = (found.clone(), 0.1_f64.powi(1 + trial % 5));
            let (a, b) = (random.below(states), random.below(states));
            let moves = match trial % 2 {
                0 => vec![(a, b, random.below(states), size * found[[a, b]])],
                _ => {
                    let flow = size * (start[a] * found[[a, a]]).min(start[b] * found[[b, b]]);
                    vec![(a, a, b, flow / start[a]), (b, b, a, flow / start[b])]
                }
            };
            for (row, from, to, amount) in moves {
                let row = if is_tied && row == 1 { 0 } else { row };
                if !(is_held && row == 0 && [from, to].contains(&2)) {
                    let amount = amount.min(other[[row, from]] / 2.0);
                    other[[row, from]] -= amount;
                    other[[row, to]] += amount;
                }
            }
            if is_tied {
                let first = other.row(0).to_owned();
                other.row_mut(1).assign(&first);
            }
            let gain = height(&other) - fit.log_likelihood;
            assert!(gain < 1e-10 * fit.observations as f64, "seed {seed}: {gain} is left");
        }
    }
    Ok(())
}

#[test]
fn a_move_that_was_never_seen_may_be_needed_to_explain_the_start() -> Outcome {
    // The likelihood is b / (a + b) · a · (1 − b)³ with a = 1, whose maximum has 3b² + 4b = 1.
    let path = [0, 1, 1, 1, 1];
    let training = Training::from_model(&visible(2)?).stationary(true);
    let fit = training.labels(&path).fit(&Sequences::symbols(&path[..])?)?;
    let back = (7.0_f64.sqrt() - 2.0) / 3.0;
    assert_all_close(&fit.model.chain().transitions(), &[0.0, 1.0, back, 1.0 - back], 1e-6, "A");
    Ok(())
}

#[test]
fn every_method_keeps_the_start_stationary_and_never_lowers_its_objective() -> Outcome {
    let mut fits = 0;
    for seed in 0..160 {
        let (mut random, method) = (Random::new(seed), Method::ALL[seed as usize % 4]);
        let ring = array![[0.5, 0.3, 0.2], [0.0, 0.6, 0.4], [0.3, 0.3, 0.4]];
        let (emit_on, emitters) = random.pick(&[(EmitOn::States, 3), (EmitOn::Transitions, 8)]);
        let chain = Chain::new(vec![1.0, 0.0, 0.0], ring.clone())?;
        let model = Hmm::emitting_on(emit_on, chain, random.emission(emitters))?;
        let length = random.pick(&[2, 120]);
        let data = draw(&model, 120).with_lengths(vec![length; 120 / length])?;
        let count = random.pick(&[0.0, 0.5]);
        let priors = Priors { start: count.into(), transitions: count.into(), ..Priors::default() };
        let mut before = f64::NEG_INFINITY;
        for updates in 0..if seed % 4 < 2 { 8 } else { 3 } {
            let training = Training::from_model(&model).stationary(true).priors(priors.clone());
            let training = training.method(method).polish(false).max_iter(updates).tol(0.0);
            let fit = match training.fit(&data) {
                Err(Error::Impossible { .. } | Error::Collapsed { .. }) => break,
                fit => fit?,
            };
            let chain = fit.model.chain();
            assert_all_close(chain.start(), &balance(&chain.transitions()), 1e-9, seed);
            assert_eq!((chain.transition(1, 0), fit.stationary), (0.0, true), "seed {seed}");
            assert_eq!(fit.parameters, model.parameter_count(&Frozen::default()), "seed {seed}");
            let objective = fit.history[updates] + fit.model.log_prior(&priors);
            assert!(objective >= before - 1e-8 * before.abs(), "{seed}: {before} to {objective}");
            (before, fits) = (objective, fits + 1);
        }
    }
    assert!(fits > 400, "only {fits} fits");
    Ok(())
}

#[test]
fn many_short_sequences_end_at_a_maximum_of_the_likelihood() -> Outcome {
    let lengths = [[1; 900].as_slice(), &[2; 50]].concat();
    let data = draw(&gaussians(), 1000).with_lengths(lengths)?;
    let fit = Training::new(2, FULL).stationary(true).tol(1e-13).fit(&data)?;
    let found = fit.model.chain().transitions();
    let free = Training::from_model(&fit.model).fit(&data)?;
    assert!(fit.converged && !free.stationary && free.log_likelihood >= fit.log_likelihood);
    assert_eq!(fit.parameters + 1, free.parameters);
    for (a, b) in [(1.01, 1.01), (0.99, 0.99), (1.001, 1.0), (0.999, 1.0)] {
        let (a, b) = (found[[0, 1]] * a, found[[1, 0]] * b);
        let near = restarted(&fit.model, array![[1.0 - a, a], [b, 1.0 - b]])?;
        assert!(near.log_likelihood(&data)? < fit.log_likelihood);
    }
    Ok(())
}

#[test]
fn it_is_refused_where_it_makes_no_sense() -> Outcome {
    let data = draw(&gaussians(), 50);
    let new = || Training::new(2, FULL).stationary(true);
    assert_refused(new().end(true).fit(&data), &["stationary", "end probabilities"]);
    assert_refused(new().topology(Topology::LeftRight(1)).fit(&data), &["left_right"]);
    assert_refused(new().freeze(Frozen::from_names(["start"])?).fit(&data), &["frozen"]);
    assert_refused(new().smoothing(Smoothing::GoodTuring).fit(&data), &["good-turing"]);
    assert_refused(Training::new(513, FULL).stationary(true).fit(&data), &["512"]);
    for (leave, reason) in [(0.0, "no unique"), (0.1, "never be visited")] {
        let chain = Chain::new(vec![0.5, 0.5], array![[1.0 - leave, leave], [0.0, 1.0]])?;
        let model = Hmm::from_shared(chain, gaussians().shared_emission())?;
        assert_refused(Training::from_model(&model).stationary(true).fit(&data), &[reason]);
    }
    Ok(())
}
