//! Leaps save passes, and keep every promise of plain updates.

use spalier::ndarray::array;
use spalier::*;

use crate::engine::{frozen, priors};
use crate::fitting::{changed, draw, two_states};
use crate::random::Random;
use crate::reference::Reference;
use crate::support::*;

#[test]
fn leaps_keep_zeros_and_frozen_blocks_and_never_lower_the_objective() -> Outcome {
    let mut leapt = 0;
    for seed in 0..200 {
        let mut random = Random::new(seed);
        let states = 2 + random.below(3);
        let model = random.model(states);
        let data = random.data(&model, &[60, 25]);
        let (priors, frozen) = (priors(&mut random, states), frozen(&mut random));
        let run = |accelerate, updates| {
            let training = Training::from_model(&model).accelerate(accelerate).tol(0.0);
            training.priors(priors.clone()).freeze(frozen.clone()).max_iter(updates).fit(&data)
        };
        let Ok(fits) = (0..9).map(|updates| run(true, updates)).collect::<Result<Vec<_>>>() else {
            continue;
        };
        if Reference::new(&fits[8].model).family.may_collapse() {
            continue;
        }
        let objective = |fit: &Fit| fit.log_likelihood + fit.model.log_prior(&priors);
        for pair in fits.windows(2) {
            let (before, after) = (objective(&pair[0]), objective(&pair[1]));
            assert!(after >= before - 1e-9 * before.abs(), "seed {seed}: {before} to {after}");
        }
        assert_close(fits[8].log_likelihood, fits[8].model.log_likelihood(&data)?, 1e-12, seed);
        let [old, new] = [&model, &fits[8].model].map(|model| Reference::new(model).parameters());
        for ((name, old), (_, new)) in old.into_iter().zip(new) {
            let block =
                if ["start", "transitions", "end"].contains(&name) { name } else { "emission" };
            if frozen.contains(name) || frozen.contains(block) {
                assert_eq!(old, new, "seed {seed}: {name}");
            } else if name != "covariances" {
                assert!(
                    old.iter().zip(&new).all(|(&old, &new)| old != 0.0 || new == 0.0),
                    "{seed}"
                );
            }
        }
        leapt += usize::from(run(false, 8).is_ok_and(|plain| plain.history != fits[8].history));
    }
    assert!(leapt > 80, "only {leapt} runs leapt");
    Ok(())
}

fn overlapping(scale: f64, shift: f64) -> Outcome<Hmm> {
    let (means, variances) = (array![[0.0], [0.8]] * scale + shift, array![[1.0], [1.5]]);
    Ok(two_states(Gaussian::new(means, variances * scale * scale)?))
}

#[test]
fn a_slow_climb_reaches_the_same_top_in_far_fewer_passes() -> Outcome {
    let model = overlapping(1.0, 0.0)?;
    let data = draw(&model, 1000);
    let fast = Training::from_model(&model).fit(&data)?;
    let plain = Training::from_model(&model).accelerate(false).fit(&data)?;
    assert_close(fast.log_likelihood, plain.log_likelihood, 1e-7, "the optimum");
    assert!(fast.converged && 3 * fast.passes < plain.passes, "{}, {}", fast.passes, plain.passes);
    assert_eq!(plain.passes, plain.iterations + 1);
    Ok(())
}

#[test]
fn leaps_do_not_depend_on_units() -> Outcome {
    let data = draw(&overlapping(1.0, 0.0)?, 500);
    let history = |scale: f64, shift: f64| -> Outcome<Vec<f64>> {
        let training = Training::from_model(&overlapping(scale, shift)?).max_iter(8).tol(0.0);
        let fit = training.fit(&changed(&data, |_, x| x * scale + shift))?;
        Ok(fit.history.iter().map(|value| value + 500.0 * scale.ln()).collect())
    };
    for (scale, shift) in [(1e-100, 0.0), (1e6, 0.0), (1.0, 1e9)] {
        assert_all_close(&history(scale, shift)?, &history(1.0, 0.0)?, 1e-7, scale);
    }
    Ok(())
}
