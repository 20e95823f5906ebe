//! Forecasts and residuals of symbols, against the likelihoods of every way to fill in a step.

use spalier::ndarray::{Array2, array};
use spalier::{Categorical, Chain, Hmm, ResidualKind, Residuals, Runtime, Sequences, Tails};

use crate::support::{Outcome, assert_all_close, assert_close, assert_refused};

const MISSING: u8 = u8::MAX;

/// A dense model, one with zeros that never forgets, and one that emits on transitions.
fn models() -> Outcome<Vec<Hmm>> {
    let dense = Chain::new(vec![0.3, 0.7], array![[0.9, 0.1], [0.3, 0.7]])?;
    let onward = Chain::new(vec![1.0, 0.0], array![[0.9, 0.1], [0.0, 1.0]])?;
    let probs = array![[0.7, 0.3, 0.0], [0.1, 0.3, 0.6]];
    let by_arc = array![[0.7, 0.3, 0.0], [0.1, 0.3, 0.6], [0.2, 0.2, 0.6], [0.5, 0.1, 0.4]];
    Ok(vec![
        Hmm::new(dense.clone(), Categorical::new(probs.clone())?)?,
        Hmm::new(onward, Categorical::new(probs)?)?,
        Hmm::on_transitions(dense, Categorical::new(by_arc)?)?,
    ])
}

fn ending() -> Outcome<Hmm> {
    let chain =
        Chain::with_end(vec![1.0, 0.0], array![[0.6, 0.4], [0.2, 0.5]], Some(vec![0.0, 0.3]));
    Ok(Hmm::new(chain?, Categorical::new(array![[0.7, 0.3, 0.0], [0.1, 0.3, 0.6]])?)?)
}

/// The distribution of the symbol at `step`, given all the others.
fn filled_in(model: &Hmm, symbols: &[u8], step: usize) -> Outcome<Vec<f64>> {
    let mut probs = Vec::new();
    for symbol in 0..3 {
        let mut symbols = symbols.to_vec();
        symbols[step] = symbol;
        probs.push(model.log_likelihood(&Sequences::symbols(symbols)?)?.exp());
    }
    Ok(probs.iter().map(|p| p / probs.iter().sum::<f64>()).collect())
}

fn data(model: &Hmm) -> Outcome<Vec<Vec<u8>>> {
    let draw = |(seed, length)| {
        let sample = model.sample(length, seed)?.observations;
        let symbol = |step| {
            let mut row = [0.0];
            sample.read_row(step, &mut row);
            if step % 7 == 3 { MISSING } else { row[0] as u8 }
        };
        // Only a state that can end emits a 2.
        Ok((0..sample.steps()).map(symbol).chain(model.chain().end().map(|_| 2)).collect())
    };
    (0..).zip([41, 1, 2, 30]).map(draw).collect()
}

fn joined(parts: &[Vec<u8>]) -> Outcome<Sequences<'static>> {
    Ok(Sequences::symbols(parts.concat())?.with_lengths(parts.iter().map(Vec::len))?)
}

fn runtimes() -> impl Iterator<Item = Runtime> {
    [2, 3, 5, 16]
        .map(|len| Runtime::default().block_length(len))
        .into_iter()
        .chain([Runtime::default()])
}

#[test]
fn residuals_are_scores_of_conditional_distributions_across_seams() -> Outcome {
    let cases = models()?.into_iter().flat_map(|model| {
        [(model.clone(), ResidualKind::Forecast), (model, ResidualKind::Ordinary)]
    });
    for (model, kind) in cases.chain([(ending()?, ResidualKind::Ordinary)]) {
        let parts = data(&model)?;
        let (data, mut expected) = (joined(&parts)?, Vec::new());
        for symbols in &parts {
            for (step, &symbol) in symbols.iter().enumerate().filter(|&(_, &s)| s != MISSING) {
                let known =
                    if kind == ResidualKind::Forecast { &symbols[..=step] } else { symbols };
                let (probs, symbol) = (filled_in(&model, known, step)?, usize::from(symbol));
                let below = probs[..symbol].iter().sum::<f64>() + probs[symbol] / 2.0;
                expected.push(Tails::new(below, 1.0 - below).normal_score());
            }
        }
        let present = |all: Array2<f64>| Vec::from_iter(all.into_iter().filter(|z| !z.is_nan()));
        let options = Residuals { kind, ..Residuals::default() };
        let random = present(model.residuals(&data, options)?);
        for runtime in runtimes() {
            let with = |midpoints| {
                runtime
                    .run(|| model.residuals(&data, Residuals { midpoints, ..options }))
                    .map(present)
            };
            assert_all_close(&with(true)?, &expected, 1e-9, format!("{kind:?}"));
            assert_all_close(&with(false)?, &random, 1e-9, "the draws");
        }
    }
    Ok(())
}

#[test]
fn forecasts_are_distributions_of_later_steps_across_seams() -> Outcome {
    for model in models()? {
        let parts = data(&model)?;
        let data = joined(&parts)?;
        for runtime in runtimes() {
            let forecast = runtime.run(|| model.forecast(&data, 3, 0.95))?;
            let (states, probs) = (forecast.state_probs(), forecast.symbol_probs().unwrap());
            let rows = states.rows().into_iter().zip(probs.rows());
            for (index, (states, probs)) in rows.enumerate() {
                let longer = [&parts[index / 3][..], &[MISSING; 3][..=index % 3]].concat();
                let last = longer.len() - 1;
                assert_all_close(probs, &filled_in(&model, &longer, last)?, 1e-11, "symbols");
                let filter = model.filter(&Sequences::symbols(longer)?)?;
                assert_all_close(states, filter.row(last), 1e-11, "states");
            }
        }
    }
    Ok(())
}

#[test]
fn a_sequence_that_can_end_is_forecast_given_that_it_goes_on() -> Outcome {
    // No sequence can end after its first step.
    let first = Sequences::symbols(vec![0_u8])?;
    let forecast = ending()?.forecast(&first, 2, 0.95)?;
    assert_all_close(forecast.survival().unwrap(), &[1.0, 0.88], 1e-12, "survival");
    assert_all_close(forecast.state_probs(), &[0.6, 0.4, 0.5, 0.5], 1e-12, "states");
    let residuals =
        ending()?.residuals(&first, Residuals { midpoints: true, ..Residuals::default() })?;
    assert_close(residuals[[0, 0]], Tails::new(0.35, 0.65).normal_score(), 1e-12, "residual");

    let chain = Chain::from_arcs(vec![1.0, 0.0], [(0, 1, 1.0)], Some(vec![0.0, 1.0]))?;
    let brief = Hmm::new(chain, Categorical::new(array![[1.0], [1.0]])?)?;
    assert_refused(brief.forecast(&first, 2, 0.95), &["certain to end before step 2"]);
    Ok(())
}
