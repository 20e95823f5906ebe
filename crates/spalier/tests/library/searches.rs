//! Annealing and the genetic algorithm.

use spalier::*;

use crate::fitting::{FULL, changed, draw, gaussians};
use crate::published::second_column;
use crate::support::*;

const SEARCHES: [Method; 2] = [Method::Anneal, Method::Genetic];

#[test]
fn alone_they_find_the_best_known_fits_of_the_earthquakes() -> Outcome {
    let Some(path) = data_file("series/earthquakes.csv") else { return Ok(()) };
    let data = second_column(&path)?;
    for method in SEARCHES {
        for (states, best) in [(2, -341.8787), (3, -328.5275)] {
            let training = || Training::new(states, Family::Poisson).method(method).polish(false);
            let gap = |seed| Ok(best - training().seed(seed).fit(&data)?.log_likelihood);
            let gaps: Vec<f64> = (0..10).map(gap).collect::<Result<_>>()?;
            println!("{method}, {states} states: {gaps:.4?}");
            assert!(gaps.iter().filter(|gap| gap.abs() < 0.1).count() >= 9);
        }
    }
    Ok(())
}

#[test]
fn they_reach_the_optimum_of_baum_welch_and_stop() -> Outcome {
    let data = draw(&gaussians(), 150);
    let model = FULL.initial_model(2, &data, 0)?;
    let best = Training::from_model(&model).fit(&data)?;
    for method in SEARCHES {
        let alone = Training::from_model(&model).method(method).polish(false).fit(&data)?;
        assert!(alone.converged && alone.history.is_sorted());
        assert_close(alone.log_likelihood, best.log_likelihood, 1e-5, method);
        assert_eq!(alone.log_likelihood, alone.model.log_likelihood(&data)?);

        let short = || Training::from_model(&model).method(method).max_iter(5);
        let (rough, polished) = (short().polish(false).fit(&data)?, short().fit(&data)?);
        assert_eq!(rough.history, polished.history[..6]);
        assert!(!rough.converged && polished.log_likelihood > rough.log_likelihood);
    }
    Ok(())
}

#[test]
fn a_seed_gives_one_result_on_any_threads_and_in_any_units() -> Outcome {
    let data = draw(&gaussians(), 100);
    let rescaled = changed(&data, |at, x| if at % 2 == 0 { 1e6 * x + 3e7 } else { 1e-6 * x });
    for method in SEARCHES {
        let fit = |threads, seed, data: &Sequences<'_>| {
            let training = || Training::new(2, FULL).method(method).polish(false).max_iter(10);
            Runtime::default().threads(threads).run(|| training().seed(seed).fit(data))
        };
        let first = fit(1, 4, &data)?;
        assert_eq!(first.model.to_json()?, fit(3, 4, &data)?.model.to_json()?);
        let poor = FULL.initial_model(3, &data, 0)?;
        let search =
            |seed| Training::from_model(&poor).method(method).max_iter(10).seed(seed).fit(&data);
        assert_ne!(search(4)?.history, search(5)?.history);
        assert_all_close(&first.history, &fit(1, 4, &rescaled)?.history, 1e-9, method);
    }
    Ok(())
}
