//! Training with some or all of the path known.

use spalier::ndarray::{Array2, array};
use spalier::*;

use crate::enumeration::all_paths;
use crate::fitting::{FULL, gaussians, two_states};
use crate::random::{Random, rows};
use crate::reference::{NEVER, Reference, largest, log_sum};
use crate::support::*;

fn hidden(path: &[u32], mut is_hidden: impl FnMut(usize) -> bool) -> Vec<u32> {
    let label = |(step, &state): (usize, &u32)| if is_hidden(step) { UNLABELLED } else { state };
    path.iter().enumerate().map(label).collect()
}

#[test]
fn only_the_paths_that_agree_with_the_labels_count() -> Outcome {
    let mut impossible = 0;
    for seed in 0..400 {
        let mut random = Random::new(seed);
        let (states, steps) = (1 + random.below(5), 1 + random.below(5));
        let model = random.model(states);
        let data = random.data(&model, &[steps]);
        if data.observed_steps() == 0 {
            continue;
        }
        let path: Vec<u32> = (0..steps).map(|_| random.below(states) as u32).collect();
        let (kept, share) = (random.below(steps), random.pick(&[0.0, 0.7]));
        let labels = hidden(&path, |step| step != kept && random.chance(share));
        let (reference, rows, mut paths) =
            (Reference::new(&model), rows(&data), all_paths(states, steps));
        paths.retain(|path| {
            path.iter().zip(&labels).all(|(&s, &l)| l == UNLABELLED || s == l as usize)
        });
        let joint: Vec<f64> =
            paths.iter().map(|path| reference.path_log_prob(&rows, path)).collect();
        let training = || Training::from_model(&model).labels(&labels).tol(0.0);
        if largest(&joint) == NEVER {
            let error = training().fit(&data).err();
            assert!(
                matches!(error, Some(Error::Label { .. } | Error::Impossible { .. })),
                "{seed}"
            );
            impossible += 1;
            continue;
        }
        let best = training().method(Method::Viterbi).max_iter(0).fit(&data)?;
        assert_close(best.history[0], largest(&joint), 1e-10, seed);
        assert_close(best.log_likelihood, log_sum(&joint), 1e-10, seed);

        let mut counts = Array2::<f64>::ones((states, states + 1));
        for (path, log_prob) in paths.iter().zip(&joint) {
            let share = (log_prob - log_sum(&joint)).exp();
            path.windows(2).for_each(|pair| counts[[pair[0], pair[1]]] += share);
            counts[[path[steps - 1], states]] += share;
        }
        let training = training().max_iter(1).priors(Priors::pseudocounts(1.0));
        let fit = training.freeze(Frozen::from_names(["emission"])?).fit(&data)?;
        let chain = model.chain();
        for (from, to, p) in fit.model.chain().arcs() {
            let stops = chain.end().is_some_and(|end| end[from] > 0.0).then_some(states);
            let targets = chain.arcs_from(from).map(|arc| arc.0).chain(stops);
            let total: f64 = targets.map(|to| counts[[from, to]]).sum();
            assert_close(p, counts[[from, to]] / total, 1e-9, seed);
        }
    }
    assert!((20..300).contains(&impossible), "{impossible} impossible");
    Ok(())
}

/// A last sequence with one unlabelled, missing step sends the same data through the engine.
#[test]
fn counting_agrees_with_the_masked_engine_for_every_family() -> Outcome {
    for seed in 0..60 {
        let mut random = Random::new(seed);
        let emission = random.emission(3);
        let model = Hmm::from_shared(
            Chain::new(vec![1.0 / 3.0; 3], Array2::eye(3) * 0.4 + 0.2)?,
            emission,
        )?;
        let lengths = [if seed < 5 { 140_000 } else { 400 }, 1, 300];
        let sample = model.sample_many(&lengths, seed)?;
        let mut values = rows(&sample.observations).concat();
        values.iter_mut().step_by(11).for_each(|value| *value = f64::NAN);
        let data = crate::random::as_sequences(&model, values.clone(), lengths.into_iter());
        values.extend(vec![f64::NAN; data.width()]);
        let longer = crate::random::as_sequences(&model, values, lengths.into_iter().chain([1]));
        let partial = [&sample.states[..], &[UNLABELLED]].concat();
        let update = |labels, data| {
            let priors = Priors { scatter: 1.0.into(), ..Priors::default() };
            let training = Training::from_model(&model).labels(labels).max_iter(1).priors(priors);
            training.freeze(Frozen::from_names(["start"])?).fit(data)
        };
        let on =
            |threads| Runtime::default().threads(threads).run(|| update(&sample.states, &data));
        let (counted, masked) = (on(1)?, update(&partial, &longer)?);
        assert_eq!(counted.model.to_json()?, on(3)?.model.to_json()?);
        assert_all_close(&counted.history, &masked.history, 1e-9, seed);
        let [counted, masked] =
            [counted, masked].map(|fit| Reference::new(&fit.model).parameters());
        for ((name, counted), (_, masked)) in counted.iter().zip(&masked) {
            assert_all_close(counted, masked, 1e-8, format_args!("seed {seed}: {name}"));
        }
    }
    Ok(())
}

#[test]
fn smoothing_keeps_the_unseen_possible_unless_it_is_turned_off() -> Outcome {
    let symbols = Family::Categorical { symbols: names(&["a", "b"]) };
    let (seen, unseen) =
        (Sequences::symbols(vec![0_u8, 0, 0, 1])?, Sequences::symbols(vec![1_u8, 0])?);
    let training = |family| Training::new(2, family).labels(&[1, 1, 1, 0]);
    let exact = training(symbols.clone()).priors(Priors::default()).fit(&seen)?;
    assert_eq!((exact.iterations, exact.converged), (1, true));
    assert_close(exact.log_likelihood, (4.0_f64 / 27.0).ln(), 1e-14, "path and data");
    assert_eq!(exact.model.log_likelihood(&unseen)?, NEVER);
    let smooth = training(symbols).state_names(names(&["x", "y"])).fit(&seen)?.model;
    assert_eq!(smooth.state_names(), ["x", "y"]);
    assert_eq!(smooth.chain().transitions(), array![[0.5, 0.5], [0.375, 0.625]]);
    assert_eq!(emission::<Categorical>(&smooth).probs(), array![[0.25, 0.75], [0.875, 0.125]]);
    let counts =
        training(Family::Poisson).fit(&Sequences::numbers(vec![2.0, 3.0, 4.0, 0.0], 1)?)?;
    assert_eq!(emission::<Poisson>(&counts.model).rates(), array![[0.5], [3.0]]);
    Ok(())
}

#[test]
fn a_few_labels_name_the_states_in_small_and_large_data() -> Outcome {
    for steps in [500, 150_000] {
        let sample = gaussians().sample(steps, 3)?;
        let swapped: Vec<u32> = sample.states.iter().map(|state| 1 - state).collect();
        // The windows of a large sample miss the first steps.
        let labels = hidden(&swapped, |step| step > 200 || step % 10 > 0);
        for method in [Method::BaumWelch, Method::Viterbi] {
            let training = Training::new(2, FULL).labels(&labels).method(method).starts(3);
            let model = training.fit(&sample.observations)?.model;
            assert_all_close(
                emission::<Gaussian>(&model).means(),
                &[2.0, 0.0, -1.0, 2.0],
                0.3,
                steps,
            );
        }
    }
    Ok(())
}

#[test]
fn a_bad_label_is_found_and_explained() -> Outcome {
    let chain = Chain::new(vec![1.0, 0.0], array![[0.5, 0.5], [0.0, 1.0]])?;
    let model = Hmm::new(chain, Categorical::new(array![[0.5, 0.5], [0.0, 1.0]])?)?;
    let model = model.with_state_names(names(&["early", "late"]))?;
    let data = Sequences::symbols(vec![0_u8, 0, 1, 1, 0])?.with_lengths([1, 4])?;
    let any = UNLABELLED;
    for (labels, phrases) in [
        (&[0, 1, 1, 1, 1][..], ["sequence 1, step 0", "never starts"]),
        (&[0, 0, 1, 0, 0], ["sequence 1, step 2", "no transition to it from \"late\""]),
        (&[0, 0, 0, 0, 1], ["step 3", "cannot emit"]),
        (&[any, any, 1, any, 0], ["step 3", "label \"early\" is impossible"]),
        (&[0, 0, 2, 0, 0], ["step 1", "label 2 is unknown"]),
        (&[0, 0], ["2 entries", "5 steps"]),
        (&[any; 5], ["every label", "missing"]),
    ] {
        assert_refused(Training::from_model(&model).labels(labels).fit(&data), &phrases);
    }
    let numbers = Sequences::numbers(vec![0.5, 1.5, 7.0], 1)?;
    let lonely = Training::new(2, FULL).labels(&[0, 0, 1]).state_names(names(&["a", "b"]));
    assert_refused(lonely.fit(&numbers), &["\"b\" collapsed"]);
    let counts = two_states(Poisson::new(array![[1.0], [2.0]])?);
    assert_refused(Training::from_model(&counts).labels(&[0, 0, 1]).fit(&numbers), &["fractional"]);
    Ok(())
}
