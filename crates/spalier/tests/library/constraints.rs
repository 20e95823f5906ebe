//! Frozen entries, ties, weights and topologies, under every method.

use spalier::ndarray::{Array2, array};
use spalier::*;

use crate::engine::priors;
use crate::fitting::{FULL, draw, gaussians, two_states};
use crate::random::{Random, as_sequences, rows};
use crate::reference::Reference;
use crate::support::*;

/// Each emitter's numbers in one array of the emission.
fn block(model: &Hmm, name: &str) -> Outcome<Vec<Vec<f64>>> {
    let emission = model.emission();
    let alone = Hmm::from_shared(uniform(emission.states())?, model.shared_emission())?;
    let file: serde_json::Value = serde_json::from_str(&alone.to_json()?)?;
    Ok(file["emission"][name].as_array().into_iter().flatten().map(numbers).collect())
}

fn uniform(states: usize) -> Result<Chain> {
    let share = 1.0 / states as f64;
    Chain::new(vec![share; states], Array2::from_elem((states, states), share))
}

#[test]
fn every_method_keeps_the_constraints_and_never_lowers_its_objective() -> Outcome {
    let mut fits = [0; 4];
    for seed in 0..480 {
        let (mut random, index) = (Random::new(seed), seed as usize / 20 % 4);
        let method = Method::ALL[index];
        let mut model = random.model(3);
        let data = random.data(&model, &[60, 30, 25]);
        let mut priors = priors(&mut random, 3);
        if random.chance(0.25) {
            model = Hmm::emitting_on(EmitOn::Transitions, uniform(3)?, random.emission(9))?;
        }
        let data = if model.emits_on_transitions() { draw(&model, 115) } else { data };
        let data = data.with_lengths([60, 30, 25])?;
        priors.start = 0.5.into();
        let name = match model.emission().family() {
            "categorical" | "multinomial" => "probs",
            "poisson" => "rates",
            _ => random.pick(&["means", "covariances"]),
        };
        let part = if ["probs", "rates"].contains(&name) { "[0]" } else { "" };
        let frozen = ["start[1]".into(), "transitions[0][1]".into(), format!("{name}[1]{part}")];
        let (frozen, weights) = (Frozen::from_names(frozen)?, [1.0, 0.3, 2.0]);
        let (ties_rows, ties_emissions) = (random.chance(0.5), random.chance(0.7));
        let fit = |updates| {
            let mut training = Training::from_model(&model).method(method).polish(false);
            if ties_rows {
                training = training.tie_transitions([0, 2]);
            }
            if ties_emissions {
                training = training.tie_emissions([1, 2]);
            }
            let training = training.priors(priors.clone()).freeze(frozen.clone());
            training.weights(&weights).max_iter(updates).tol(0.0).fit(&data)
        };
        let mut before = f64::NEG_INFINITY;
        for updates in 0..if index < 2 { 7 } else { 3 } {
            let new = match fit(updates) {
                Ok(fit) => fit,
                Err(Error::Impossible { .. } | Error::Collapsed { .. }) => break,
                Err(error) if error.to_string().contains("zeros are in different places") => break,
                Err(error) => return Err(format!("seed {seed}: {error}").into()),
            };
            let (score, new) = (new.history[updates], new.model);
            let has_lost_arcs = new.emission().states() < model.emission().states();
            if has_lost_arcs || Reference::new(&new.to_state_emitting()?).family.may_collapse() {
                break;
            }
            let objective = score + new.log_prior(&priors);
            assert!(objective >= before - 1e-8 * before.abs(), "{seed}: {before} to {objective}");
            let (chain, old) = (new.chain(), model.chain());
            assert_eq!(chain.start()[1], old.start()[1], "seed {seed}");
            assert_eq!(chain.transition(0, 1), old.transition(0, 1), "seed {seed}");
            assert!(chain.arcs().all(|(from, to, _)| old.transition(from, to) > 0.0));
            let (values, old_values) = (block(&new, name)?, block(&model, name)?);
            let held = if part.is_empty() { values[1].len() } else { 1 };
            assert_eq!(values[1][..held], old_values[1][..held], "seed {seed}");
            assert!(!ties_rows || chain.arcs_from(0).eq(chain.arcs_from(2)), "seed {seed}");
            for name in ["probs", "rates", "weights", "means", "covariances"] {
                let values = block(&new, name)?;
                assert!(!ties_emissions || values.get(1) == values.get(2), "seed {seed}: {name}");
            }
            (before, fits[index]) = (objective, fits[index] + 1);
        }
    }
    assert!(fits.iter().all(|&count| count > 120), "only {fits:?} fits");
    Ok(())
}

#[test]
fn counts_are_pooled_and_the_rest_of_a_row_shares_what_is_left() -> Outcome {
    let emission = Gaussian::new(array![[0.0], [1.0], [2.0]], Array2::ones((3, 1)))?;
    let model = Hmm::new(uniform(3)?, emission)?.with_state_names(names(&["a", "b", "c"]))?;
    let data = Sequences::numbers(vec![1.0, 3.0, 1.0, 4.0, 3.0, 6.0, 8.0], 1)?;
    let frozen = Frozen::from_names(["transitions[a][c]", "means[a]"])?;
    let training = Training::from_model(&model).labels(&[0, 0, 0, 1, 0, 2, 2]).freeze(frozen);
    let fit = training.tie_emissions(["b", "c"]).tie_transitions([1, 2]).fit(&data)?;
    let expected = [4.0 / 9.0, 2.0 / 9.0, 1.0 / 3.0, 0.5, 0.0, 0.5, 0.5, 0.0, 0.5];
    assert_all_close(&fit.model.chain().transitions(), &expected, 1e-14, "transitions");
    let gaussian = crate::support::emission::<Gaussian>(&fit.model);
    assert_all_close(gaussian.means(), &[0.0, 6.0, 6.0], 1e-14, "means");
    assert_all_close(gaussian.covariances(), &[5.0, 8.0 / 3.0, 8.0 / 3.0], 1e-14, "variances");
    assert_eq!(fit.parameters, 2 + (1 + 2) + 1 + 2);
    Ok(())
}

#[test]
fn a_whole_weight_is_that_many_copies() -> Outcome {
    for seed in 0..40 {
        let mut random = Random::new(seed);
        let model = Hmm::from_shared(uniform(2)?, random.emission(2))?;
        // Enough different weights, in some cases, for threads to take whole groups.
        let count = if seed % 7 == 0 { 40 } else { 4 };
        let data = draw(&model, 30 * count).with_lengths(vec![30; count])?;
        let (weights, all) = (Vec::from_iter((0..count).map(|n| n as f64)), rows(&data));
        let copies = (0..count).flat_map(|n| all[30 * n..][..30].concat().repeat(n));
        let lengths = std::iter::repeat_n(30, count * (count - 1) / 2);
        let repeated = as_sequences(&model, copies.collect(), lengths);
        let training = || {
            let training = Training::from_model(&model).method(Method::ALL[seed as usize % 2]);
            training.accelerate(false).max_iter(2).tol(0.0)
        };
        let Ok(expected) = training().fit(&repeated) else { continue };
        if !Reference::new(&expected.model).family.may_collapse() {
            let fit = training().weights(&weights).fit(&data)?;
            assert_all_close(&fit.history, &expected.history, 1e-9, seed);
            assert_close(fit.bic, expected.bic, 1e-9, seed);
        }
    }
    Ok(())
}

#[test]
fn new_models_have_their_topology_under_every_method() -> Outcome {
    let word = [[30.0; 6], [2.0; 6], [12.0; 6]].concat();
    let data = Sequences::numbers(word.repeat(5), 1)?.with_lengths([18; 5])?;
    for method in Method::ALL {
        let training = || Training::new(3, Family::Poisson).method(method).tol(1e-6);
        let fit = training().topology("left_right".parse()?).end(true).fit(&data)?;
        let chain = fit.model.chain();
        assert_all_close(emission::<Poisson>(&fit.model).rates(), &[30.0, 2.0, 12.0], 0.01, method);
        assert_all_close(chain.end().ok_or("no end")?, &[0.0, 0.0, 1.0 / 6.0], 0.01, method);
        assert_eq!(
            (chain.start(), chain.arc_count(), fit.parameters),
            (&[1.0, 0.0, 0.0][..], 5, 6)
        );

        let fit = training().topology(Topology::Banded(1)).tie_emissions([0, 2]).fit(&data)?;
        assert!(fit.model.chain().arcs().all(|(from, to, _)| from.abs_diff(to) <= 1));
        assert_eq!(fit.parameters, 2 + 4 + 2);
    }
    let labels = [[0; 6], [1; 6], [2; 6]].concat().repeat(5);
    let on_arcs = Training::new(3, Family::Poisson).emit_on(EmitOn::Transitions).labels(&labels);
    let fit =
        on_arcs.topology(Topology::LeftRight(1)).tie_emissions(["0->1", "1->1"]).fit(&data)?;
    assert_all_close(
        emission::<Poisson>(&fit.model).rates(),
        &[30.0, 2.0, 2.0, 12.0, 12.0],
        0.1,
        "arcs",
    );
    Ok(())
}

#[test]
fn constraints_that_cannot_hold_are_refused() -> Outcome {
    let data = draw(&gaussians(), 6).with_lengths([4, 2])?;
    let (given, new) = (|| Training::from_model(&gaussians()), || Training::new(3, FULL));
    let frozen = |name| Frozen::from_names([name]);
    assert_refused(frozen("transitions[0"), &["transitions[0][1]"]);
    assert_refused(given().freeze(frozen("start[2]")?).fit(&data), &["start[2]", "not among 0, 1"]);
    assert_refused(given().freeze(frozen("rates[0]")?).fit(&data), &["no such part"]);
    assert_refused(new().freeze(frozen("start[0]")?).fit(&data), &["initial model"]);
    assert_refused(given().tie_emissions([0, 0]).fit(&data), &["named twice"]);
    assert_refused(given().end(true).fit(&data), &["new model"]);
    assert_refused(given().weights(&[1.0]).fit(&data), &["2, not 1"]);
    assert_refused(given().weights(&[1.0, f64::NAN]).fit(&data), &["sequence 1", "NaN"]);
    assert_refused(given().weights(&[0.0, 1e-12]).fit(&data), &["scale them up"]);
    let ladder = || new().topology(Topology::LeftRight(1));
    assert_refused(ladder().end(true).fit(&data), &["length 2"]);
    assert_refused(ladder().tie_transitions([0, 1]).fit(&data), &["zeros"]);
    let back = ladder().labels(&[0, 1, 0, 1, 0, 1]).fit(&data);
    assert_refused(back, &["sequence 0, step 2", "no transition"]);

    let counts = Sequences::numbers(vec![1.0, 2.0, -3.0], 1)?.with_lengths([1; 3])?;
    let poisson = Training::from_model(&two_states(Poisson::new(array![[1.0], [2.0]])?));
    assert_refused(poisson.weights(&[0.0, 2.0, 1.0]).fit(&counts), &["sequence 2", "negative"]);
    Ok(())
}
