"""Symbols that depend on the symbols before them."""

import pickle

import numpy as np
import pytest

import spalier

AFTER = [[[0.9, 0.1], [0.2, 0.8]]]


def repeating():
    return spalier.HMM([1], [[1]], spalier.Categorical([[0.5, 0.5]], ["a", "b"], AFTER))


def test_a_context_ends_at_a_missing_symbol():
    log = repeating().log_likelihood(["a", "b", "b", None, "a"])
    assert log == pytest.approx(np.log(0.5 * 0.1 * 0.8 * 0.5))


def test_a_sample_gives_its_parameters_back():
    symbols = repeating().sample(20_000).observations
    for X in symbols, (symbols == "b").astype(int):
        emission = spalier.fit(X, states=1, order=1).model.emission
        assert emission.order == 1
        np.testing.assert_allclose(emission.context_probs, AFTER, atol=0.015)


def test_files_and_pickles_keep_the_contexts(tmp_path):
    model = repeating()
    model.save(tmp_path / "model.json")
    assert spalier.load(tmp_path / "model.json").emission == model.emission
    assert pickle.loads(pickle.dumps(model)).emission == model.emission
    assert model.emission != spalier.Categorical([[0.5, 0.5]], ["a", "b"])


@pytest.mark.parametrize(
    "options", [{"order": -1}, {"order": 40}, {"order": 1, "emission": "poisson"}]
)
def test_a_bad_order_is_refused(options):
    with pytest.raises(ValueError, match="order"):
        spalier.fit([0, 1, 1, 0], states=1, **options)
