"""spalier.hmm as scikit-learn estimators: starts, awkward data and wrong input."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hmm_support import FAMILIES, FEATURES, KINDS, random_model, random_parameters, two_regimes
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

import spalier
from spalier import hmm

every_family = pytest.mark.parametrize(("name", "kind"), FAMILIES)


def test_only_the_estimators_need_scikit_learn():
    script = (
        "import sys; sys.modules['sklearn'] = None; import spalier; print(spalier.HMM.__name__)"
    )
    run = subprocess.run(
        [sys.executable, "-c", f"{script}; from spalier import hmm"], capture_output=True, text=True
    )
    assert run.stdout.strip() == "HMM"
    assert "spalier.hmm needs scikit-learn" in run.stderr


@every_family
def test_default_fits_repeat_clone_and_pickle(name, kind):
    truth = random_model(hmm, name, kind)
    X, _ = truth.sample(300, random_state=0)
    options, values = random_parameters(name, kind, 0)
    model = getattr(hmm, name)(**options, tol=0.01)
    arguments = model.get_params()
    assert model.fit(X, [100, 200]).get_params() == arguments
    assert model.score(X, [100, 200]) > truth.score(X, [100, 200])
    assert model.n_features == FEATURES
    assert model.monitor_.converged

    fresh, copy = clone(model), pickle.loads(pickle.dumps(model))
    with pytest.raises(NotFittedError):
        check_is_fitted(fresh)
    for other in [fresh.fit(X, [100, 200]), copy]:
        assert other.monitor_.history == model.monitor_.history
        for attribute in values:
            assert_array_equal(getattr(other, attribute), getattr(model, attribute))


def test_a_default_fit_is_the_seeded_search():
    X, _ = two_regimes(0)
    expected = spalier.fit(X, states=2, emission="gaussian", covariance="diagonal")
    model = hmm.GaussianHMM(2).fit(X)
    assert model.aic(X) == pytest.approx(expected.aic, abs=1e-4)
    assert_allclose(model.to_hmm().emission.means, expected.model.emission.means, atol=1e-4)


def test_pipelines_and_grid_search():
    X, regimes = two_regimes(1, means=(0.0, 10.0))
    table = pd.DataFrame({"x": X[:, 0]})
    pipeline = make_pipeline(StandardScaler(), hmm.GaussianHMM())
    search = GridSearchCV(pipeline, {"gaussianhmm__n_components": [1, 2]}, cv=3)
    assert_array_equal(search.fit(table).predict(table), regimes)
    assert search.best_estimator_.fit(X, [100, 500])[-1].startprob_[0] == pytest.approx(1)


def test_a_refit_takes_the_size_of_the_new_data():
    model = hmm.CategoricalHMM(2).fit([0, 1, 1, 0])
    assert model.fit([0, 5, 1, 0]).n_features == 6
    assert hmm.CategoricalHMM(2, n_features=9).fit([0, 1, 1, 0]).emissionprob_.shape == (2, 9)
    counts = hmm.MultinomialHMM(2).fit([[1, 2], [3, 0], [2, 1]])
    assert_array_equal(counts.n_trials, [3, 3, 3])
    assert_array_equal(counts.fit([[1, 4], [5, 0], [2, 3]]).sample(3)[0].sum(axis=1), [5, 5, 5])


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1], [1, 2, 0]])
def test_a_left_to_right_chain_finds_its_emissions(order):
    X = np.random.default_rng(2).normal(np.tile(np.repeat(order, 20), 5) * 10.0)
    model = hmm.GaussianHMM(3, init_params="mc")
    model.startprob_, model.transmat_ = [1, 0, 0], [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]]
    assert_allclose(model.fit(X, [60] * 5).means_.ravel(), np.multiply(order, 10), atol=0.5)


def test_states_with_one_given_mean_find_their_variances():
    X, _ = two_regimes(3, means=(0.0, 0.0), deviations=(1.0, 5.0))
    model = hmm.GaussianHMM(2, params="stc", init_params="stc")
    model.means_ = np.zeros((2, 1))
    assert_allclose(np.sort(model.fit(X).covars_.ravel()), [1, 25], rtol=0.25)


def test_a_monitor_of_one_s_own_decides_when_to_stop():
    class ThreeSteps(hmm.ConvergenceMonitor):
        @property
        def converged(self):
            return self.iter == 3

    ruled, counted = (random_model(hmm, "PoissonHMM", None, n_iter=n) for n in (100, 3))
    X, _ = ruled.sample(200, random_state=0)
    ruled.monitor_ = ThreeSteps(ruled.tol, ruled.n_iter, False)
    assert_allclose(ruled.fit(X).lambdas_, counted.fit(X).lambdas_)
    assert_allclose(ruled.monitor_.history, counted.monitor_.history)


def test_verbose_prints_each_iteration(capsys):
    model = random_model(hmm, "PoissonHMM", None, n_iter=3, tol=0, verbose=True)
    model.fit(model.sample(100, random_state=0)[0])
    printed = np.array([line.split() for line in capsys.readouterr().err.splitlines()], float)
    assert_allclose(printed[:, :2], np.c_[[1, 2, 3], model.monitor_.history])


def test_samples_follow_their_random_state():
    model = random_model(hmm, "GaussianHMM", "full")
    for source in [int, np.random.RandomState, np.random.default_rng]:
        first, again, other = (model.sample(5, source(seed))[0] for seed in (1, 1, 2))
        assert_array_equal(first, again)
        assert not np.allclose(first, other)
    assert not np.allclose(model.sample(5)[0], model.sample(5)[0])
    assert {model.sample(2, seed, currstate=2)[1][0] for seed in range(20)} == {2}


def test_nan_is_a_missing_value():
    model = random_model(hmm, "GaussianHMM", "full")
    X, _ = model.sample(20, random_state=0)
    assert model.bic(np.r_[X, np.full((3, FEATURES), np.nan)]) == pytest.approx(model.bic(X))


NOISE = np.random.default_rng(4).normal(size=(60, 2))
AWKWARD = {
    "constant": np.full((60, 1), 7.0),
    "zeros": np.zeros((60, 2)),
    "constant column": np.c_[NOISE[:, 0], np.ones(60)],
    "copied column": np.c_[NOISE[:, 0], 3 * NOISE[:, 0]],
    "two values": np.sign(NOISE),
    "outlier": np.r_[NOISE, [[1e6, 1e6]]],
    "few rows": NOISE[:6],
}


@pytest.mark.filterwarnings("ignore:.*fitted again with a weak prior")
@pytest.mark.parametrize("data", AWKWARD)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mixture", [False, True])
@pytest.mark.parametrize("chain_given", [False, True])
def test_awkward_data_gives_a_valid_model(data, kind, mixture, chain_given):
    X, estimator = AWKWARD[data], hmm.GMMHMM(n_mix=2) if mixture else hmm.GaussianHMM()
    model = estimator.set_params(n_components=2, covariance_type=kind, init_params="mcw", tol=0.01)
    if chain_given:
        model.startprob_, model.transmat_ = np.full(2, 0.5), np.full((2, 2), 0.5)
    # A Gaussian as narrow as rounding error would score some 35 for each value.
    assert -np.inf < model.fit(X).score(X) < 10 * X.size
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.filterwarnings("ignore:.*fitted again with a weak prior")
@pytest.mark.parametrize("name", sorted(dict(FAMILIES)))
def test_more_states_than_rows_give_a_valid_model(name):
    X = [[1, 2], [3, 0], [2, 1]] if name == "MultinomialHMM" else [0, 2, 1]
    assert np.isfinite(getattr(hmm, name)(5).fit(X).score(X))


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_fallback_prior_warns_and_follows_the_units(scale):
    X = np.repeat([[1.0], [3.0]], 30, axis=0)
    with pytest.warns(RuntimeWarning, match="weak prior"):
        plain, scaled = (hmm.GaussianHMM(2).fit(X * factor) for factor in (1, scale))
    assert_allclose(scaled.covars_ / scale**2, plain.covars_)
    with pytest.warns(RuntimeWarning, match="weak prior"):
        assert (hmm.GaussianHMM(2, min_covar=10).fit(X).covars_ > plain.covars_).all()


@pytest.mark.parametrize(
    ("family", "attribute", "value"),
    [
        *[(0, "n_components", value) for value in (0, 2.5, "3", None)],
        *[(0, "n_iter", value) for value in (-1, 1.5, None)],
        *[(0, "tol", value) for value in (np.nan, "small")],
        *[(0, "params", value) for value in ("stx", None)],
        (0, "init_params", None),
        (0, "implementation", "fast"),
        *[(0, "startprob_", value) for value in ([1], [0.5, 0.4, 0.3], [2, -1, 0], "abc", None)],
        *[(0, "transmat_", value) for value in (np.ones((3, 3)), [[1], [0, 1]], np.eye(2))],
        *[(0, "emissionprob_", value) for value in ([], np.full((3, 4), np.nan))],
        *[(0, "startprob_prior", value) for value in (-1, [1, 1], "flat")],
        (0, "emissionprob_prior", np.ones((3, 5))),
        (0, "n_features", 0),
        *[(1, "n_trials", value) for value in (6, [7, 7], "seven")],
        *[(2, "lambdas_", value) for value in (-np.ones((3, 4)), np.ones((2, 4)))],
        (2, "lambdas_weight", -1),
        (4, "covariance_type", "banded"),
        (4, "min_covar", -1),
        *[(4, "means_", value) for value in (np.ones(3), np.full((3, 4), np.inf))],
        *[
            (4, "covars_", value)
            for value in (np.zeros((3, 4)), np.ones((3, 2)), np.ones(3), [], 1)
        ],
        (5, "covars_", np.ones((3, 4, 4))),
        (4, "covars_prior", -1),
        (4, "means_weight", [1, 2]),
        (8, "n_mix", 0),
        (8, "weights_", np.ones((3, 2))),
        (8, "covars_", np.ones((3, 2))),
        (8, "covars_prior", [1, 2, 3, 4]),
    ],
)
def test_a_wrong_setting_is_named(family, attribute, value):
    model = random_model(hmm, *FAMILIES[family])
    X, _ = model.sample(50, random_state=0)

    def set_and_fit():
        setattr(model, attribute, value)
        model.fit(X)

    with pytest.raises((ValueError, TypeError), match=attribute):
        set_and_fit()


@pytest.mark.parametrize("name", sorted(dict(FAMILIES)))
@pytest.mark.parametrize(
    "X", [None, [], [[1], [2, 3]], ["a", "b"], np.ones((2, 2, 2)), [1j, 2], [1, 2, np.inf]]
)
def test_wrong_data_is_named(name, X):
    with pytest.raises((ValueError, TypeError), match=r"\bX\b"):
        getattr(hmm, name)().fit(X)


@pytest.mark.parametrize(
    ("argument", "call"),
    [
        ("algorithm", lambda model: model.decode([0], algorithm="best")),
        ("n_samples", lambda model: model.sample(-1)),
        ("currstate", lambda model: model.sample(1, currstate=3)),
        ("random_state", lambda model: model.sample(1, "seed")),
        ("lengths", lambda model: model.score([0, 1], [3])),
        ("lengths", lambda model: model.score([0, 1], [1.5, 0.5])),
        ("X", lambda model: model.score([0, 4])),
        ("X", lambda model: model.score([0, 0.5])),
        ("X", lambda model: model.score([[0, 1], [1, 0]])),
        ("X", lambda model: clone(model).fit([0, 1, -1, 1])),
        ("X", lambda model: clone(model).fit([0, 1, 10**12, 1])),
        ("X", lambda model: clone(model).set_params(n_features=2).fit([0, 1, 2, 1])),
        ("emissionprob_", lambda model: clone(model).score([0])),
    ],
)
def test_a_wrong_argument_is_named(argument, call):
    with pytest.raises((ValueError, TypeError), match=rf"\b{argument}\b"):
        call(random_model(hmm, "CategoricalHMM", None))
