//! Choosing the number of states.

use spalier::*;

use crate::fitting::{FULL, draw, gaussians};
use crate::support::*;

#[test]
fn the_candidate_with_the_lowest_criterion_wins() -> Outcome {
    let data = draw(&gaussians(), 300);
    let fit = Training::choosing(1..=3, FULL).fit(&data)?;
    assert_eq!((fit.model.states(), fit.candidates.len()), (2, 3));
    for (candidate, states) in fit.candidates.iter().zip(1..) {
        assert_eq!(candidate.history, Training::new(states, FULL).fit(&data)?.history);
        assert!(fit.bic <= candidate.bic);
    }
    // A gain that is enough for AIC alone.
    let counts = Sequences::numbers([[2.0; 100], [2.0; 100], [3.0; 100]].concat(), 1)?;
    let by =
        |criterion| Training::choosing(1..3, Family::Poisson).criterion(criterion).fit(&counts);
    assert_eq!((by(Criterion::Bic)?.model.states(), by(Criterion::Aic)?.model.states()), (1, 2));
    Ok(())
}

#[test]
fn numbers_that_the_data_cannot_bear_are_skipped_with_a_reason() -> Outcome {
    let data = Sequences::numbers(vec![0.1, 0.9, 0.4], 1)?;
    let fit = Training::choosing([4, 1], FULL).fit(&data)?;
    assert_eq!((fit.candidates.len(), fit.skipped[0].0), (1, 4));
    assert_refused(Training::choosing(4..6, FULL).fit(&data), &["too few observations"]);
    assert_refused(Training::choosing([], FULL).fit(&data), &["states"]);
    assert_refused(Training::choosing(1.., FULL).fit(&data), &["4096"]);
    Ok(())
}
