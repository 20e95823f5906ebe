"""Weights, ties and smoothing, as Python passes them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import spalier

TABLE = pd.DataFrame(
    {"id": list("ababa"), "x": list("uvvvu"), "s": list("pqppq"), "w": [3, 1, 3, 1, 3]}
)


def test_weights_come_by_sequence_or_from_a_column():
    a, b = (part.drop(columns="id") for _, part in TABLE.groupby("id"))
    expected = spalier.fit([a, a, a, b], columns="x", labels="s")
    for fit in [
        spalier.fit(TABLE, by="id", labels="s", weights="w"),
        spalier.fit(TABLE, by="id", columns="x", labels="s", weights=np.array([3, 1])),
        spalier.fit([a, b], labels="s", weights="w"),
        spalier.fit(pd.concat([a, b]), [3, 2], labels="s", weights="w"),
    ]:
        assert fit.model == expected.model
        assert_allclose(fit.bic, expected.bic)


@pytest.mark.parametrize("groups", [["p", "q"], [[0, 1]], np.array([[1, 0]])])
def test_a_group_of_tied_states_needs_no_list_around_it(groups):
    fit = spalier.fit(TABLE.x, labels=TABLE.s, tie_emissions=groups, pseudocounts=0)
    assert_allclose(fit.model.emission.probs, [[0.4, 0.6]] * 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "w"}, "row 1.*weight is 1"),
        ({"weights": [-1]}, "sequence 0"),
        ({"tie_transitions": ["p", "z"]}, "not among p, q"),
        ({"topology": "ring"}, "left_right"),
        ({"smoothing": "good-turing", "pseudocounts": 1}, "not both"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        spalier.fit(TABLE, columns="x", labels="s", **options)


@pytest.mark.parametrize("count", [-1, 0.5, np.nan])
def test_good_turing_takes_only_counts(count):
    with pytest.raises(ValueError, match="counts"):
        spalier.good_turing([1, count])


def test_held_out_likelihood_chooses_among_stationary_fits():
    counts = np.random.default_rng(0).poisson(np.tile(np.repeat([2, 20], 15), 4))
    options = {"emission": "poisson", "states": [1, 2], "stationary": True}
    fit = spalier.fit(counts, criterion="held_out", **options)
    assert (fit.stationary, fit.parameters) == (True, 4)
    assert_allclose(fit.model.start @ fit.model.transitions, fit.model.start)
    assert fit.candidates[0].held_out < fit.candidates[1].held_out == fit.held_out
    assert "held-out" in repr(fit)
    assert spalier.fit(counts, **options).held_out is None
    with pytest.raises(ValueError, match="end probabilities"):
        spalier.fit(counts, end=True, **options)
