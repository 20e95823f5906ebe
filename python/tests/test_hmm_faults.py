"""Inputs on which hmmlearn 0.3.3 goes wrong, with the right values."""

import os
from pathlib import Path

import numpy as np
import pytest
from hmm_support import FAMILIES, FEATURES, KINDS, MIX, STATES, build, random_model, two_regimes
from numpy.testing import assert_allclose, assert_array_equal

from spalier import hmm

CHAIN = {"startprob_": [0.5, 0.5], "transmat_": [[0.9, 0.1], [0.1, 0.9]]}
ONE_STATE = {"startprob_": [1.0], "transmat_": [[1.0]]}
# Whether a fit needs its fallback prior depends on its starts; the result must be sound either way.
may_collapse = pytest.mark.filterwarnings("ignore:.*fitted again with a weak prior")


def gaussian(means, variances=(1.0, 1.0), **options):
    values = CHAIN | {"means_": np.vstack(means), "covars_": np.vstack(variances)}
    return build(hmm.GaussianHMM, values, n_components=2, **options)


def test_a_default_fit_runs_until_it_converges():
    X, _ = two_regimes(0, means=(0.0, 0.8))
    model = gaussian([0.3, 0.31]).fit(X)
    assert model.monitor_.converged
    assert model.monitor_.iter > 10
    assert model.score(X) == pytest.approx(gaussian([0, 0.8], tol=1e-10).fit(X).score(X), abs=1e-3)


def test_running_out_of_iterations_is_not_convergence(caplog):
    X, _ = two_regimes(0, means=(0.0, 0.8))
    assert not gaussian([0.3, 0.31], n_iter=10).fit(X).monitor_.converged
    assert "not converged after n_iter=10" in caplog.text


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scale", [1e-2, 1e-9, 1e9])
def test_the_units_of_the_data_do_not_matter(kind, scale):
    X, _ = two_regimes(1, means=(0.0, 1.0), deviations=(0.5, 2.0))
    plain, scaled = (hmm.GaussianHMM(2, kind).fit(X * factor) for factor in (1, scale))
    assert_allclose(scaled.covars_ / scale**2, plain.covars_, rtol=1e-3)
    assert_array_equal(scaled.predict(X * scale), plain.predict(X))


def test_calm_daily_returns_keep_their_width():
    X, regimes = two_regimes(2, steps=2000, means=(0.0, 0.0), deviations=(0.005, 0.02))
    widths = np.sort(hmm.GaussianHMM(2).fit(X).covars_.ravel()) ** 0.5
    assert_allclose(widths, [X[regimes == 0].std(), X[regimes == 1].std()], rtol=0.02)


@pytest.mark.parametrize("kind", ["diag", "full"])
@pytest.mark.parametrize(("offset", "dtype"), [(1e9, np.float64), (1e4, np.float32)])
def test_variances_survive_a_large_offset(kind, offset, dtype):
    X, regimes = two_regimes(3, means=(offset, offset + 30))
    X = X.astype(dtype)
    expected = [X[regimes == regime].astype(float).var() for regime in (0, 1)]
    assert_allclose(hmm.GaussianHMM(2, kind).fit(X).covars_.ravel(), expected, rtol=1e-8)


def test_variances_are_learned_about_frozen_means():
    X, regimes = two_regimes(4, means=(0.0, 30.0))
    model = gaussian([0.5, 30.0], params="stc").fit(X)
    expected = [np.mean((X[regimes == 0] - 0.5) ** 2), np.mean((X[regimes == 1] - 30) ** 2)]
    assert_allclose(model.covars_.ravel(), expected, rtol=1e-8)
    assert_array_equal(model.means_, [[0.5], [30.0]])


@may_collapse
@pytest.mark.parametrize("make", [lambda: hmm.GaussianHMM(2), lambda: gaussian([0.0, 100.0])])
def test_a_state_that_is_seen_only_at_the_end_keeps_a_row(make):
    X = np.c_[[0.1, -0.1, 0.2, -0.2, 100.0]]
    model = make().fit(X)
    assert_allclose(model.transmat_.sum(axis=1), 1)
    assert_allclose(model.means_.ravel(), [0, 100], atol=1e-6)
    assert model.covars_[0, 0, 0] == pytest.approx(X[:4].var(), rel=0.1)
    assert_array_equal(model.predict(X), [0, 0, 0, 0, 1])


def test_a_state_far_from_all_data_keeps_its_parameters():
    X = np.random.default_rng(5).normal(size=(200, 1))
    model = gaussian([0.0, 1e6]).fit(X)
    assert_allclose(model.means_.ravel(), [X.mean(), 1e6])
    assert_allclose(model.covars_.ravel(), [X.var(), 1])
    assert_allclose(model.transmat_, [[1, 0], [0.1, 0.9]])
    assert model.score(X) == pytest.approx(-len(X) / 2 * (np.log(2 * np.pi * X.var()) + 1))


def tied_durations():
    rng = np.random.default_rng(6)
    durations = rng.normal(rng.choice([2.0, 4.2], 300), 0.3)
    return np.where(rng.random(300) < 0.25, durations.round(), durations)


def geyser_durations():
    if "SPALIER_DATA" not in os.environ:
        pytest.skip("SPALIER_DATA is not set")
    path = Path(os.environ["SPALIER_DATA"], "series", "geyser.csv")
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=1)


@may_collapse
@pytest.mark.parametrize("durations", [tied_durations, geyser_durations])
@pytest.mark.parametrize("seed", range(3))
def test_mixtures_keep_a_variance_on_tied_values(durations, seed):
    X = durations()[:, None]
    model = hmm.GMMHMM(2, n_mix=3, random_state=seed).fit(X)
    assert model.covars_.min() > 1e-5
    assert hmm.GaussianHMM().fit(X).score(X) < model.score(X) < len(X)


def test_bad_symbols_lengths_and_widths_are_refused():
    symbols, normals = (random_model(hmm, *family) for family in (FAMILIES[0], FAMILIES[4]))
    for method in ["score", "predict", "predict_proba", "fit"]:
        with pytest.raises(ValueError, match=r"X.*-1"):
            getattr(symbols, method)([[0], [-1]])
        with pytest.raises(ValueError, match="lengths"):
            getattr(symbols, method)([[0], [1]], [2, 0])
        with pytest.raises(ValueError, match=r"X.*shape"):
            getattr(normals, method)(np.c_[[0.0, 1.0, 2.0, 3.0]])


def test_map_decoding_scores_its_own_path():
    model = random_model(hmm, "CategoricalHMM", None)
    X, _ = model.sample(50, random_state=0)
    log_prob, path = model.decode(X, algorithm="map")
    moves, emitted = model.transmat_[path[:-1], path[1:]], model.emissionprob_[path, X[:, 0]]
    assert log_prob == pytest.approx(np.log([model.startprob_[path[0]], *moves, *emitted]).sum())


@pytest.mark.parametrize(
    ("params", "count"),
    [("w", STATES * (MIX - 1)), ("st", STATES**2 - 1), ("mc", 2 * STATES * MIX * FEATURES)],
)
def test_criteria_count_the_free_parameters(params, count):
    model = random_model(hmm, "GMMHMM", "diag", params=params)
    X, _ = model.sample(100, random_state=0)
    assert model.aic(X) == pytest.approx(2 * count - 2 * model.score(X))
    assert model.bic(X) == pytest.approx(np.log(100) * count - 2 * model.score(X))


def test_criteria_count_a_probability_that_the_fit_took_to_zero():
    X, _ = two_regimes(7, means=(0.0, 100.0))
    model = hmm.GaussianHMM(2).fit(X)
    assert model.startprob_[1] == 0
    assert model.aic(X) == pytest.approx(2 * 7 - 2 * model.score(X))


def test_set_params_changes_the_number_of_iterations():
    model = gaussian([0.3, 0.31], n_iter=10, tol=0)
    assert model.monitor_.n_iter == 10
    model.set_params(n_iter=50).fit(two_regimes(0, means=(0.0, 0.8))[0])
    assert model.monitor_.iter == model.monitor_.n_iter == len(model.monitor_.history) == 50


@pytest.mark.parametrize(("name", "kind"), FAMILIES[3:])
def test_covars_can_be_set_to_themselves(name, kind):
    model = random_model(hmm, name, kind, n_iter=2)
    X, _ = model.sample(300, random_state=0)
    score = model.fit(X).score(X)
    model.covars_ = model.covars_
    assert model.score(X) == score


@pytest.mark.parametrize(("name", "kind"), FAMILIES)
def test_a_sample_of_no_steps_is_empty(name, kind):
    X, states = random_model(hmm, name, kind).sample(0)
    assert X.shape == (0, 1 if name == "CategoricalHMM" else FEATURES)
    assert states.shape == (0,)


def test_a_fitted_spherical_model_samples_with_each_state_s_variance():
    values = CHAIN | {"means_": [[0, 0], [50, 50]], "covars_": [1, 25]}
    model = build(hmm.GaussianHMM, values, n_components=2, covariance_type="spherical")
    X, states = model.fit(model.sample(4000, random_state=0)[0]).sample(4000, random_state=1)
    assert_allclose([X[states == state].var(axis=0).mean() for state in (0, 1)], [1, 25], rtol=0.1)


def test_a_poisson_prior_has_its_stated_weight():
    X = np.c_[[1, 2, 3, 200, 220]]
    options = {"n_components": 2, "lambdas_prior": 10, "lambdas_weight": 1, "n_iter": 1}
    model = build(hmm.PoissonHMM, CHAIN | {"lambdas_": [[2], [200]]}, **options).fit(X)
    assert_allclose(model.lambdas_.ravel(), [(6 + 10) / (3 + 1), (420 + 10) / (2 + 1)])


def test_one_step_gives_a_lone_component_the_variance_of_the_data():
    X = np.random.default_rng(8).normal(size=(100, 1))
    values = ONE_STATE | {"weights_": [[1.0]], "means_": [[[10.0]]], "covars_": [[[1.0]]]}
    assert build(hmm.GMMHMM, values, n_iter=1).fit(X).covars_.item() == pytest.approx(X.var())
