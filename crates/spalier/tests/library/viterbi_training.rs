//! Viterbi training against its definition: decode, then count.

use spalier::*;

use crate::engine::priors;
use crate::fitting::{FULL, draw, gaussians};
use crate::random::Random;
use crate::reference::Reference;
use crate::support::*;

#[test]
fn each_update_counts_along_the_best_path_and_never_lowers_its_objective() -> Outcome {
    let mut updates = 0;
    for seed in 0..200 {
        let mut random = Random::new(seed);
        let states = 1 + random.below(4);
        let mut model = random.model(states);
        let (data, priors) = (random.data(&model, &[70, 20]), priors(&mut random, states));
        for _ in 0..4 {
            let once = || Training::from_model(&model).priors(priors.clone()).max_iter(1);
            let Ok(fit) = once().method(Method::Viterbi).fit(&data) else { break };
            if Reference::new(&fit.model).family.may_collapse() {
                break;
            }
            let path = model.viterbi(&data)?;
            let counted = once().labels(&path.states).fit(&data)?;
            assert_eq!(fit.model.to_json()?, counted.model.to_json()?, "seed {seed}");
            assert_all_close(
                &fit.history,
                &[path.log_prob, fit.model.viterbi(&data)?.log_prob],
                1e-9,
                seed,
            );
            assert_eq!(fit.log_likelihood, fit.model.log_likelihood(&data)?);
            let before = fit.history[0] + model.log_prior(&priors);
            let after = fit.history[1] + fit.model.log_prior(&priors);
            assert!(
                after >= before - 1e-9 * before.abs().max(1.0),
                "seed {seed}: {before} to {after}"
            );
            (model, updates) = (fit.model, updates + 1);
        }
    }
    assert!(updates > 500, "only {updates} updates");
    Ok(())
}

#[test]
fn seeded_starts_do_as_well_as_a_run_from_the_truth() -> Outcome {
    let data = draw(&gaussians(), 400);
    let fit = Training::new(2, FULL).method("Viterbi".parse()?).fit(&data)?;
    let known = Training::from_model(&gaussians()).method(Method::Viterbi).fit(&data)?;
    assert!(fit.converged && fit.history[fit.iterations] > known.history[known.iterations] - 1e-6);
    assert_close(fit.history[fit.iterations], fit.model.viterbi(&data)?.log_prob, 1e-12, "score");
    assert_refused("guess".parse::<Method>(), &["baum-welch, viterbi, anneal or genetic"]);
    Ok(())
}
