"""Wrong input raises ValueError or TypeError, and names the argument."""

import numpy as np
import pandas as pd
import pytest

import spalier
from spalier import HMM, Categorical, Gaussian, Poisson, fit

EYE, COIN = np.eye(2), Categorical([[0.5, 0.5], [0.1, 0.9]])
COINS = HMM([1, 0], EYE, COIN)
NORMAL = HMM([0.5, 0.5], EYE, Gaussian([0, 1], [1, 1]))
COUNTS = HMM([1], [[1]], Poisson([2]))
X = np.linspace(0, 1, 20)
TABLE = pd.DataFrame({"id": ["a", None] * 10, "u": X, "v": X**2})

CASES = [
    (lambda: HMM([0.5, 0.4], EYE, COIN), "start: sums to 0.9"),
    (lambda: HMM([1, 0], [[1, 0], [0.4, 0.3]], COIN, states="ab"), 'state "b": sums to 0.7'),
    (lambda: HMM([1, 0], [[1, 0], [1]], COIN), "transitions"),
    (lambda: HMM([1, 0], np.eye(3), COIN), "transitions"),
    (lambda: HMM("ab", EYE, COIN), "start"),
    (lambda: HMM([1], [[1]], COIN), "emission"),
    (lambda: HMM([1, 0], EYE, "gaussian"), "emission"),
    (lambda: HMM([1, 0], EYE, COIN, states=2), "states"),
    (lambda: HMM([1, 0], EYE, COIN, states=["a", "a"]), "states"),
    (lambda: Categorical([0.5, 0.5]), "probs"),
    (lambda: Categorical([[np.nan, 1]]), "probs"),
    (lambda: Categorical([[1]], symbols=["a", "b"]), "symbols"),
    (lambda: Poisson([-1]), "rates"),
    (lambda: Gaussian([[0, 0]], [[[1, 2], [2, 1]]]), "covariances.*positive definite"),
    (lambda: Gaussian([[0, 0]], [[1, 1]], "round"), "covariance"),
    (lambda: COINS.log_likelihood(np.array([0, -1])), "X, row 1: symbol -1"),
    (lambda: COINS.log_likelihood(np.array([0, 255], "u1")), "X, row 1: symbol 255"),
    (lambda: COINS.log_likelihood(np.array([0, 2**32 - 1], "u4")), "X, row 1"),
    (lambda: COINS.log_likelihood([0, 0.5]), "X, row 1"),
    (lambda: COINS.log_likelihood(["0", "heads"]), 'X, row 1: unknown symbol "heads"'),
    (lambda: COINS.log_likelihood(np.zeros((3, 2), int)), "X has the shape"),
    (lambda: COINS.log_likelihood([0, 1], lengths=[2, 0]), "lengths"),
    (lambda: COINS.log_likelihood([0, 1], lengths=[3, -1]), "lengths"),
    (lambda: COINS.log_likelihood([0, 1], lengths=[1]), "lengths"),
    (lambda: COINS.log_likelihood([0, 1], lengths=2), "lengths"),
    (lambda: COINS.log_likelihood([0, 1], threads=0), "threads"),
    (lambda: COINS.log_likelihood([0, 1], by=[1]), "by"),
    (lambda: COINS.log_likelihood([0, 1], by="id"), "by"),
    (lambda: COINS.log_likelihood([[0, 1], []]), "X: sequence 1 is empty"),
    (lambda: COINS.path_log_probs([0, 1], [0, 2]), "path"),
    (lambda: COINS.path_log_probs([[0], [0, 0]], [[0, 0], [0]]), "path must hold one array"),
    (lambda: COINS.sample(0), "length"),
    (lambda: COINS.sample(None), "length"),
    (lambda: COINS.sample(10**15), "length"),
    (lambda: COINS.sample(5, seed=-1), "seed"),
    (lambda: COUNTS.viterbi([1, 2.5]), "X, row 1: 2.5 is fractional"),
    (lambda: NORMAL.posteriors([0, np.inf]), "X, row 1: inf"),
    (lambda: NORMAL.posteriors([0, "a"]), "X, row 1"),
    (lambda: NORMAL.posteriors(np.array([1j])), "X"),
    (lambda: NORMAL.posteriors([np.zeros((2, 1)), np.zeros((2, 2))]), "X"),
    *(
        (lambda X=X: NORMAL.filter(X), "X")
        for X in [[], "", None, 3, {}, np.zeros(0), np.zeros((2,) * 4), [object()]]
    ),
    (lambda: HMM([1, 0], EYE).viterbi(np.array([[0, np.nan]])), "X, row 0, column 1"),
    (lambda: HMM([1, 0], EYE).viterbi(np.array([[0, np.inf]])), "X, row 0, column 1"),
    (lambda: fit(X), "states"),
    (lambda: fit(X, states=0), "states"),
    (lambda: fit(X, states=2.5), "states"),
    (lambda: fit(X, states=2, emission="normal"), "emission"),
    (lambda: fit(X, states=2, emission="poisson", covariance="tied"), "covariance"),
    (lambda: fit(X, states=2, tol=-1), "tol"),
    (lambda: fit(X, states=2, max_iter="many"), "max_iter"),
    (lambda: fit(X, states=2, freeze="mean"), "freeze"),
    (lambda: fit(X, init="m.json"), "init"),
    (lambda: fit(X, init=NORMAL, states=3), "init"),
    (lambda: fit([1, 2, 3], states=2), "emission="),
    (lambda: fit([[0.5, 1.5], [2.5, 3.5]], states=1), "X could be"),
    (lambda: fit(TABLE, states=2), "columns="),
    (lambda: fit(TABLE, states=2, columns="w"), 'columns: there is no column "w"'),
    (lambda: fit(TABLE, states=2, columns="u", by="id"), "by, row 1"),
    (lambda: spalier.load(3), "path"),
]


@pytest.mark.parametrize(("call", "message"), CASES, ids=[message for _, message in CASES])
def test_wrong_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_an_impossible_sequence_is_named():
    model = HMM([1, 0], EYE, Categorical(EYE))
    X, ids = [0, 0, 0, 1], ["a", "b", "a", "b"]
    assert list(model.log_likelihoods(X, by=ids)) == [0, -np.inf]
    with pytest.raises(spalier.ImpossibleSequenceError, match=r'row 3: sequence "b".*step 1'):
        model.viterbi(X, by=ids)


def test_a_collapse_names_the_state():
    init = HMM([0.5, 0.5], np.full((2, 2), 0.5), Gaussian([0, 100], [1, 1]), states=["low", "high"])
    with pytest.raises(spalier.CollapsedStateError, match='"high"'):
        fit([0.1, -0.2, 0.3, 0.0, 100.0], init=init)


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError):
        spalier.load(tmp_path / "absent.json")


def test_a_regularised_fit_warns_with_the_cause():
    x = np.column_stack([np.sin(np.arange(50)), np.ones(50)])
    with pytest.warns(spalier.DegeneracyWarning, match="column 2 of 2 is constant"):
        fit = spalier.fit(x, states=2)
    assert fit.regularised
    assert fit.warning in repr(fit)
