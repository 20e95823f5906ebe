"""Plain chains, the further decoders, the trellis and evaluation."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import spalier

EXAMPLES = Path(__file__).parents[2] / "examples"
WEATHER = spalier.load(EXAMPLES / "weather.json")
STRIP = spalier.load(EXAMPLES / "strip.json")
SKY = spalier.MarkovChain([0.4, 0.6], [[0.3, 0.7], [0.2, 0.8]], states=["Rain", "Sun"])


def test_a_chain_scores_names_and_indices(tmp_path):
    assert SKY.probability(["Sun", "Sun", "Rain", "Rain"]) == pytest.approx(0.0288)
    assert SKY.probability(np.array([1, 1, 0, 0])) == pytest.approx(0.0288)
    assert SKY.probability(["Sun", None, "Rain"]) == pytest.approx(0.132)
    assert_allclose(SKY.stationary, [2 / 9, 7 / 9])
    assert_allclose(SKY.transitions_after(3), np.linalg.matrix_power(SKY.transitions, 3))
    SKY.save(tmp_path / "sky.toml")
    assert spalier.MarkovChain.load(tmp_path / "sky.toml") == SKY == pickle.loads(pickle.dumps(SKY))
    with pytest.raises(ValueError, match="Snow"):
        SKY.probability(["Sun", "Snow"])
    with pytest.raises(ValueError, match="moves"):
        SKY.distribution_after(-1)


def test_a_chain_is_estimated_from_sequences_or_counts():
    fitted = spalier.MarkovChain.fit(SKY.sample([20] * 2000, seed=1))
    assert fitted.states == SKY.states
    assert_allclose(fitted.transitions, SKY.transitions, atol=0.02)
    assert_allclose(fitted.start, SKY.start, atol=0.03)
    counted = spalier.MarkovChain.from_counts([1, 0], [[1, 1], [0, 0]], states="ab", pseudocounts=1)
    assert counted == spalier.MarkovChain.fit("aab", pseudocounts=1)
    assert spalier.MarkovChain.fit("aab", states="cba").start.tolist() == [0, 0, 1]


def test_best_paths_come_per_sequence():
    ranked = WEATHER.best_paths(["Sun", "Rain"], 9)
    assert_allclose(np.exp([path.log_prob for path in ranked]), [0.1152, 0.0448, 0.0432, 0.0288])
    both = WEATHER.best_paths([["Sun"], ["Sun", "Rain"]], 3)
    assert [len(paths) for paths in both] == [2, 3]
    assert both[1][1].names.tolist() == ["Low", "High"]
    best = STRIP.best_paths("01011100", 2)[0]
    assert (best.initial_state, "".join(best.names)) == (0, "WWWBBBEE")


def test_draws_line_up_with_interleaved_rows():
    days = pd.DataFrame({"town": list("ABAB"), "sky": ["Rain", "Sun", "Rain", "Sun"]})
    draws = WEATHER.sample_paths(days, 4000, by="town", seed=3)
    high = np.mean([path.states for path in draws], axis=0)
    assert_allclose(high, WEATHER.posteriors(days, by="town")[:, 1], atol=0.03)


def test_the_possible_path_avoids_a_forbidden_move():
    model = spalier.HMM([0.4, 0.3, 0.3], [[1, 0, 0], [0, 0, 1], [0, 0, 1]])
    silent = np.zeros((3, 3))
    assert model.posterior_path(silent).log_prob == -np.inf
    assert model.possible_posterior_path(silent).log_prob == pytest.approx(np.log(0.3))


def test_the_trellis_has_a_start_row():
    trellis = STRIP.explain("01011100", log10=True)
    assert_allclose(trellis.minus_log10[[0, 8]], [[0, np.inf, np.inf], [5.592, 5.438, 3.28]], 1e-3)
    assert trellis.back_pointers[1].tolist() == [0, 0, -1]
    assert "3.280*" in repr(trellis)
    with pytest.raises(ValueError, match="one sequence"):
        STRIP.explain([list("01"), list("10")])


def test_a_fit_without_labels_is_matched_up():
    truth = spalier.HMM([1, 0], [[0.9, 0.1], [0.1, 0.9]], spalier.Poisson([30, 2]))
    sample = truth.sample(300)
    model = spalier.fit(sample.observations, states=2, emission="poisson").model
    for labels in [sample.states, 1 - sample.states, np.array(["hi", "lo"])[sample.states]]:
        evaluation = model.evaluate(sample.observations, labels)
        assert evaluation.matched_up
        assert (evaluation.accuracy, evaluation.differences) == (1, [])
