"""The same data gives the same answer however it is held."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import spalier

TABLES = [pd.DataFrame, pl.DataFrame, pa.table, pl.LazyFrame]
ROWS = np.array([[0.0, 1.0], [4.0, -2.0], [3.0, -1.0], [1.0, 2.0], [0.0, 0.0], [5.0, -3.0]])


@pytest.mark.parametrize(
    "X",
    [
        *(
            np.array([1, 0], dtype=t)
            for t in ["i1", "u1", "i2", "i4", "u4", "i8", "u8", "f4", "f8", ">i8", "?"]
        ),
        np.array([[1], [0]]),
        np.array([1, 9, 0])[::2],
        [1, 0],
        (1.0, 0.0),
        range(1, -1, -1),
        [[1], [0]],
        ["Sun", "Rain"],
        "Sun Rain",
        np.array(["Sun", "Rain"]),
        np.array([["Sun"], ["Rain"]], dtype=object),
        pd.Series(["Sun", "Rain"]),
        pd.Series(["Sun", "Rain"], dtype="category"),
        pl.Series(["Sun", "Rain"], dtype=pl.Categorical),
        pa.array(["Sun", "Rain"]),
        pd.DataFrame({"day": ["Mon", "Tue"], "sky": ["Sun", "Rain"]}),
    ],
    ids=repr,
)
def test_symbols(weather, X):
    assert np.exp(weather.log_likelihood(X)) == pytest.approx(0.232, rel=1e-12)


@pytest.mark.parametrize(
    "X",
    [
        ["Sun", "Rain", None],
        ["Sun", "Rain", float("nan")],
        [1, 0, None],
        np.array([1, 0, np.nan]),
        np.ma.array([1, 0, 7], mask=[0, 0, 1]),
        pd.Series([1, 0, None], dtype="Int64"),
        pd.Series(["Sun", "Rain", None], dtype="string"),
        pl.Series([1, 0, None]),
    ],
    ids=repr,
)
def test_missing_symbols(weather, X):
    assert np.exp(weather.log_likelihood(X)) == pytest.approx(0.232, rel=1e-12)


@pytest.mark.parametrize(
    "X",
    [
        ROWS.astype("f4"),
        ROWS.astype("i2"),
        ROWS.astype(">f8"),
        ROWS.astype(object),
        np.asfortranarray(ROWS),
        ROWS[::-1].copy()[::-1],
        np.frombuffer(b"." + ROWS.tobytes(), offset=1).reshape(-1, 2),
        ROWS.tolist(),
        list(ROWS),
        pd.DataFrame(ROWS),
        *(table({"a": ROWS[:, 0], "b": ROWS[:, 1].astype(int)}) for table in TABLES),
    ],
    ids=lambda X: type(X).__name__,
)
def test_numbers(regimes, X):
    assert_array_equal(regimes.posteriors(X), regimes.posteriors(ROWS))


def test_whole_numbers_match_symbols_that_are_whole_numbers():
    die = spalier.HMM([1], [[1]], spalier.Categorical([[0.5, 0.3, 0.2]], symbols=[1, 2, 6]))
    assert die.log_likelihood(np.array([6, 1])) == pytest.approx(np.log(0.1))
    assert set(die.sample(100).observations) == {1, 2, 6}


def test_a_string_is_its_characters():
    fit = spalier.fit("ACCA GT", states=1)
    assert fit.model.emission.symbols == [" ", "A", "C", "G", "T"]


def test_results_line_up_with_a_list(regimes, weather):
    flat = regimes.posteriors(ROWS, lengths=[2, 4])
    for X in [
        [ROWS[:2], ROWS[2:]],
        [ROWS[:2].tolist(), ROWS[2:].tolist()],
        [pl.DataFrame(ROWS[:2], orient="row"), pl.DataFrame(ROWS[2:], orient="row")],
    ]:
        first, second = regimes.posteriors(X)
        assert_array_equal(first, flat[:2])
        assert_array_equal(second, flat[2:])
    assert regimes.viterbi(ROWS.reshape(3, 2, 2)).states.shape == (3, 2)
    for X in [[["Sun", "Rain"], ["Rain", "Rain"]], [[1, 0], [0, 0]], [[1, 0], [0]]]:
        assert np.exp(weather.log_likelihoods(X)[0]) == pytest.approx(0.232)
        assert [len(states) for states in weather.viterbi(X).states] == [len(x) for x in X]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "ids", [list("xyxyyx"), [2**60, 2**60 + 1, 2**60, 2**60 + 1, 2**60 + 1, 2**60]]
)
def test_interleaved_ids_keep_their_rows(regimes, table, ids):
    X, first = table({"id": ids, "a": ROWS[:, 0], "b": ROWS[:, 1]}), np.array(ids) == ids[0]
    posteriors = regimes.posteriors(X, by="id")
    assert_allclose(posteriors[first], regimes.posteriors(ROWS[first]), atol=1e-14)
    assert_allclose(posteriors[~first], regimes.posteriors(ROWS[~first]), atol=1e-14)
    assert_array_equal(regimes.posteriors(ROWS, by=np.array(ids)), posteriors)
    path = regimes.viterbi(X, by="id")
    assert_allclose(regimes.path_log_probs(X, path.states, by="id"), path.log_probs)


def test_frames_have_state_names_and_the_index(regimes):
    X = pd.DataFrame(ROWS, index=pd.date_range("2020-01-01", periods=6))
    frame = regimes.posteriors(X, as_frame=True)
    assert list(frame.columns) == ["calm", "wild"]
    assert frame.index.equals(X.index)
    path = regimes.viterbi(X).to_frame()
    assert list(path["state"]) == ["calm", "wild", "wild", "calm", "calm", "wild"]
    assert path.index.equals(X.index)
    assert isinstance(regimes.filter(pl.DataFrame(ROWS, orient="row"), as_frame=True), pl.DataFrame)
    assert regimes.viterbi([X[:2], X[2:]]).to_frame()[1].index.equals(X.index[2:])


def test_a_fitted_model_finds_its_columns_by_name(regimes):
    a, b = regimes.sample(300).observations.T
    model = spalier.fit(
        pd.DataFrame({"t": range(300), "a": a, "b": b}), states=2, columns=["a", "b"]
    ).model
    assert model.columns == ["a", "b"]
    assert model.log_likelihood(pl.DataFrame({"b": b, "a": a})) == model.log_likelihood(np.c_[a, b])


def test_contiguous_arrays_are_not_copied(weather, regimes):
    for model, X in [
        (regimes, np.zeros((100_000, 2))),
        *((weather, np.zeros(400_000, t)) for t in ["u1", "i4", "i8"]),
    ]:
        tracemalloc.start()
        model.log_likelihood(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < X.nbytes / 10


def test_a_series_of_arrays_is_many_sequences(regimes):
    expected = regimes.log_likelihoods(ROWS, lengths=[2, 4])
    for parts in [[ROWS[:2], ROWS[2:]], [ROWS[:2].tolist(), ROWS[2:].tolist()]]:
        assert_array_equal(regimes.log_likelihoods(pd.Series(parts)), expected)


def test_booleans_match_symbols_that_are_booleans():
    coin = spalier.HMM([1], [[1]], spalier.Categorical([[0.9, 0.1]], symbols=[True, False]))
    for X in [[True], np.array([True]), pd.Series([True, None]), pl.Series([True, None])]:
        assert coin.log_likelihood(X) == pytest.approx(np.log(0.9))


def test_numbers_name_columns_and_never_count_them():
    model = spalier.fit(pd.DataFrame(ROWS + 0.5), states=1, columns=[1]).model
    assert model.emission.means[0, 0] == pytest.approx(ROWS[:, 1].mean() + 0.5)
    with pytest.raises(ValueError, match='no column "1"'):
        model.log_likelihood(pd.DataFrame(ROWS, columns=["a", "b"]))
