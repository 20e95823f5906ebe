"""Labels, methods, acceleration and ranges of states."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import spalier

SKY = ["Sun", "Sun", "Rain", "Rain", "Sun", "Rain", "Sun"]
PRESSURE = ["High", "High", "Low", "Low", "High", "Low", "Low"]
LENGTHS = [4, 3]


def halves(items):
    return [items[:4], items[4:]]


@pytest.mark.parametrize("labels", [PRESSURE, [*PRESSURE[:2], None, *PRESSURE[3:]]])
def test_labels_in_every_form_give_the_same_model(labels):
    expected = spalier.fit(SKY, LENGTHS, labels=labels).model
    frame = pd.DataFrame({"id": list("aaaabbb"), "sky": SKY, "p": labels})
    mixed = frame.iloc[[0, 4, 1, 5, 2, 6, 3]]
    for fit in [
        spalier.fit(SKY, LENGTHS, labels=np.array(labels)),
        spalier.fit(SKY, LENGTHS, labels=pl.Series(labels)),
        spalier.fit(halves(SKY), labels=halves(labels)),
        spalier.fit(halves(SKY), labels=labels),
        spalier.fit(mixed, by="id", labels="p"),
        spalier.fit(mixed, by="id", columns="sky", labels=mixed["p"].astype("category")),
        spalier.fit(halves(frame[["sky", "p"]]), labels="p"),
    ]:
        assert fit.model.states == expected.states
        assert np.array_equal(fit.model.transitions, expected.transitions)
        assert np.array_equal(fit.model.emission.probs, expected.emission.probs)


@pytest.mark.parametrize("dtype", [np.int64, np.int32, np.int16, np.int8, np.uint8, float])
def test_whole_numbers_are_counted_in_numeric_order(dtype):
    X, y = np.array([0, 1, 1, 2, 0], dtype), np.array([10, 10, 2, 2, 2], dtype)
    model = spalier.fit(X, labels=y, emission="categorical", pseudocounts=1).model
    assert list(model.states) == ["2", "10"]
    assert np.allclose(model.start, [1 / 3, 2 / 3])
    assert np.allclose(model.transitions, [[3 / 4, 1 / 4], [1 / 2, 1 / 2]])
    assert np.allclose(model.emission.probs, [[1 / 3, 1 / 3, 1 / 3], [2 / 5, 2 / 5, 1 / 5]])


def test_strings_hold_one_label_per_character():
    model = spalier.fit([list("abb"), list("ba")], labels=["FLL", "LF"], pseudocounts=0).model
    assert np.array_equal(model.emission.probs, np.eye(2))
    assert spalier.fit("abba", labels="xyyx", pseudocounts=0).model.transitions[0, 1] == 1


def test_labels_name_or_index_the_states_of_init(weather):
    by_name = spalier.fit(SKY, labels=PRESSURE, init=weather).model
    assert by_name.states == weather.states
    assert by_name.start[1] == 1
    assert by_name == spalier.fit(SKY, labels=[1, 1, 0, 0, 1, 0, 0], init=weather).model


def test_states_that_are_never_labelled_are_found(regimes):
    sample = regimes.sample(300, seed=1)
    labels = np.where((sample.states == 1) & (np.arange(300) < 100), 7, np.nan)
    model = spalier.fit(sample.observations, labels=labels, states=2).model
    assert list(model.states) == ["7", "1"]
    assert np.allclose(model.emission.means[::-1], regimes.emission.means, atol=0.3)


def test_a_range_gives_all_candidates(regimes):
    fit = spalier.fit(regimes.sample(300, seed=1).observations, states=range(1, 4))
    assert [len(candidate.model.start) for candidate in fit.candidates] == [1, 2, 3]
    assert fit.model == fit.candidates[1].model == pickle.loads(pickle.dumps(fit)).model
    assert "3 states: AIC" in repr(fit)


def test_viterbi_training_records_the_best_path(regimes):
    X = regimes.sample(300, seed=1).observations
    fit = spalier.fit(X, states=3, covariance="diagonal", method="viterbi", seed=7, threads=1)
    assert fit.history[-1] == pytest.approx(fit.model.viterbi(X).log_prob)
    assert fit.log_likelihood == fit.model.log_likelihood(X)
    assert np.diff(fit.history).min() > -1e-9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": PRESSURE[:3]}, "labels: there are 3 labels, but 7 rows"),
        ({"labels": [None] * 7}, "labels: every label is missing"),
        ({"labels": 3}, "labels must name a column"),
        ({"labels": [[1, 2]] * 7}, "labels must hold one label"),
        ({"labels": PRESSURE, "states": 3}, "states is 3, but the number of different labels is 2"),
        ({"states": range(3)}, "states must be a whole number from 1"),
        ({"states": range(1, 10**12)}, "states must hold"),
        ({"states": [1, 2], "criterion": "best"}, "choose bic, aic or held-out"),
        ({"states": 2, "method": "guess"}, "baum-welch, viterbi, anneal or genetic"),
        ({"states": 2, "accelerate": "no"}, "accelerate must be"),
        ({"states": 2, "pseudocounts": {"moves": 1}}, "pseudocounts has the key"),
        ({"states": 2, "pseudocounts": {"start": [1, 2, 3]}}, "start has 3 entries"),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        spalier.fit(SKY, **options)


def test_a_label_that_init_rules_out_gives_its_row(weather):
    with pytest.raises(ValueError, match='labels, row 1: unknown label "Mid"'):
        spalier.fit(SKY[:2], labels=["Low", "Mid"], init=weather)
    one_way = spalier.HMM([0.5, 0.5], [[0.5, 0.5], [0, 1]], weather.emission, states=weather.states)
    with pytest.raises(ValueError, match=r'labels, row 2: label "Low" .* from "High"'):
        spalier.fit(SKY, labels=PRESSURE, init=one_way)
