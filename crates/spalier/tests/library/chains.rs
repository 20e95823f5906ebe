//! Plain Markov chains.

use spalier::ndarray::{Array1, Array2, array};
use spalier::{Chain, Hmm, Sequences};

use crate::random::Random;
use crate::support::{Outcome, assert_all_close, assert_close, assert_refused, names};

#[test]
fn the_chain_of_rain_and_sun() -> Outcome {
    let model = Hmm::from_json(include_str!("../../../../examples/sky.json"))?;
    let days = Sequences::symbols(vec![1_u8, 1, 0, 0])?;
    assert_close(model.chain().log_likelihoods(&days)?[0].exp(), 0.0288, 1e-15, "directly");
    assert_close(model.log_likelihood(&days)?.exp(), 0.0288, 1e-15, "as a model");
    assert_all_close(&model.chain().stationary()?, &[2.0 / 9.0, 7.0 / 9.0], 1e-15, "stationary");
    let gap = Sequences::symbols(vec![1, u8::MAX, 0])?;
    let expected = 0.6 * (0.8 * 0.2 + 0.2 * 0.3);
    assert_close(model.chain().log_likelihoods(&gap)?[0].exp(), expected, 1e-15, "gap");
    let text = model.to_toml()?;
    assert!(!text.contains("emission"));
    assert_eq!(Hmm::from_toml(&text)?.state_names(), names(&["Rain", "Sun"]));
    Ok(())
}

#[test]
fn estimates_are_relative_counts() -> Outcome {
    let data = Sequences::symbols(vec![0_u8, 0, 1, 0, 1, 1, 2])?.with_lengths([5, 2])?;
    let (plain, third) = (Chain::from_sequences(&data, 3, 0.0)?, 1.0 / 3.0);
    assert_eq!(plain.start(), [0.5, 0.5, 0.0]);
    assert_eq!(plain.transitions(), array![[third, 2.0 / 3.0, 0.0], [0.5, 0.0, 0.5], [third; 3]]);
    let smoothed = Chain::from_sequences(&data, 3, 1.0)?;
    assert_eq!(smoothed.start(), [0.4, 0.4, 0.2]);
    assert_eq!(smoothed.transitions().row(1), array![0.4, 0.2, 0.4]);
    assert_refused(Chain::from_sequences(&data, 2, 0.0), &["sequence 1, step 1", "2 states"]);
    assert_refused(Chain::from_counts(&[1.0], [(0, 0, -1.0)], 0.0), &["counts", "-1"]);
    assert_refused(Chain::from_counts(&[1.0; 5000], [], 1.0), &["arcs"]);
    Ok(())
}

#[test]
fn a_move_that_nobody_saw_is_estimated_too() -> Outcome {
    let data = Sequences::symbols(vec![0, u8::MAX, 1, 1])?;
    let chain = Chain::from_sequences(&data, 2, 0.0)?;
    assert_close(chain.log_likelihoods(&data)?[0], 0.0, 1e-3, "0, 1, 1, 1 can be made certain");
    Ok(())
}

#[test]
fn several_moves_are_powers_of_the_matrix() -> Outcome {
    for seed in 0..40 {
        let chain = Random::new(seed).chain(1 + seed as usize % 6);
        let mut power = Array2::eye(chain.states());
        for moves in 0..20 {
            assert_all_close(&chain.transitions_after(moves)?, &power, 1e-12, seed);
            let expected = Array1::from(chain.start().to_vec()).dot(&power);
            assert_all_close(&chain.distribution_after(moves)?, &expected, 1e-12, seed);
            power = power.dot(&chain.transitions());
        }
    }
    let rounded = Chain::new(vec![1.0, 0.0], array![[0.3, 0.7000001], [0.2, 0.8]])?;
    assert_all_close(&rounded.distribution_after(u64::MAX)?, &[2.0 / 9.0, 7.0 / 9.0], 1e-6, "far");
    Ok(())
}

#[test]
fn every_closed_class_has_a_period_and_a_distribution() -> Outcome {
    // State 0 leads to a swing or a trap. Nothing leads to the ring of three.
    let swing = [(0, 1, 0.25), (0, 3, 0.75), (1, 2, 1.0), (2, 1, 1.0), (3, 3, 1.0)];
    let arcs = swing.into_iter().chain([(4, 5, 1.0), (5, 6, 1.0), (6, 4, 1.0)]);
    let start = vec![1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    let classes = Chain::from_arcs(start, arcs, None)?.closed_classes()?;
    let expected = [(vec![1, 2], 2, 0.25), (vec![3], 1, 0.75), (vec![4, 5, 6], 3, 0.0)];
    assert_eq!(classes.len(), 3);
    for (class, (states, period, weight)) in classes.iter().zip(expected) {
        assert_eq!((&class.states, class.period), (&states, period));
        assert_close(class.weight, weight, 1e-15, "weight");
        assert_all_close(&class.stationary, &vec![1.0 / period as f64; period], 1e-15, "shares");
    }
    let pairs = Chain::from_arcs(vec![1.0, 0.0], [(0, 1, 1.0)], Some(vec![0.0, 1.0]))?;
    assert_eq!(pairs.closed_classes()?[0].period, 2);
    Ok(())
}

#[test]
fn an_iteration_that_only_seems_settled_is_an_error() -> Outcome {
    const HALF: usize = 4096;
    let shuffle =
        |from: usize| [0, 1].map(|bit| (from, from / HALF * HALF + (2 * from + bit) % HALF, 0.5));
    let bridges = [(1, HALF, 1e-30), (HALF + 1, 0, 3e-30)];
    let arcs = (0..2 * HALF).flat_map(shuffle).chain(bridges);
    let chain = Chain::from_arcs(vec![0.5 / HALF as f64; 2 * HALF], arcs, None)?;
    assert_refused(chain.stationary(), &["mixes too slowly"]);
    Ok(())
}
