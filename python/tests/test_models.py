"""Models as values, sampling, and emissions of the user's own."""

import copy
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, poisson

import spalier

EMISSIONS = [
    spalier.Categorical([[0.1, 0.9], [0.7, 0.3]], symbols="ab"),
    spalier.Multinomial([[0.1, 0.9], [0.7, 0.3]], trials=5),
    spalier.Poisson([1 / 3, 7]),
    spalier.Gaussian([[0, 1], [2, 3]], [0.1, 3], "spherical"),
    spalier.GaussianMixture([[0.5, 0.5], [0.2, 0.8]], [[0, 1], [5, 7]], [[1, 2], [3, 4]]),
]
CHAIN = [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]]


@pytest.mark.parametrize("emission", EMISSIONS, ids=lambda emission: emission.family)
def test_models_survive_files_and_pickles(emission, tmp_path):
    model = spalier.HMM(
        [1, 0], [[0.8, 0.1], [0.2, 0.7]], emission, states=["x", "y"], end=[0.1, 0.1]
    )
    copies = [pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    for name in ["m.json", "m.toml"]:
        model.save(tmp_path / name)
        copies.append(spalier.load(tmp_path / name))
    X = model.sample(50, seed=3).observations
    for other in copies:
        assert other == model
        assert other.log_likelihood(X) == model.log_likelihood(X)
    assert model != spalier.HMM(*CHAIN, emission)
    assert emission.family in repr(model)


def test_models_are_immutable(weather):
    with pytest.raises(AttributeError, match="immutable"):
        weather.start = [1, 0]
    with pytest.raises(ValueError, match="read-only"):
        weather.emission.probs[0, 0] = 1


def test_tables_agree_with_each_other(regimes):
    X = regimes.sample(40, seed=1).observations
    forward, backward, total = (
        regimes.log_forward(X),
        regimes.log_backward(X),
        regimes.log_likelihood(X),
    )
    assert_allclose(regimes.posteriors(X), np.exp(forward + backward - total), atol=1e-12)
    assert_allclose(
        regimes.filter(X), np.exp(forward - logsumexp(forward, 1, keepdims=True)), atol=1e-12
    )
    assert_allclose(
        regimes.transition_posteriors(X).sum(2)[:-1], regimes.posteriors(X)[:-1], atol=1e-12
    )
    assert_array_equal(regimes.posterior_path(X).states, regimes.posteriors(X).argmax(1))
    assert regimes.smooth(X)[0] == pytest.approx([total])


def test_samples_follow_the_seed_and_the_model(weather):
    sample = weather.sample([20_000, 5], seed=1)
    assert_array_equal(sample.observations, weather.sample([20_000, 5], seed=1).observations)
    assert np.mean(sample.states) == pytest.approx(7 / 9, abs=0.02)
    assert np.mean(sample.observations[sample.states == 0] == "Rain") == pytest.approx(
        0.6, abs=0.03
    )
    assert list(sample.to_frame().columns) == ["sequence", "symbol", "state"]


def test_a_sparse_chain_is_never_made_dense():
    states = 100_000
    ring = scipy.sparse.diags([0.5, 0.5, 0.5], [0, 1, 1 - states], shape=(states, states))
    model = spalier.HMM(np.eye(1, states)[0], ring, spalier.Poisson(np.arange(states) % 50))
    assert_array_equal(pickle.loads(pickle.dumps(model)).viterbi([0, 1, 2, 3]).states, [0, 1, 2, 3])
    assert "200000 arcs" in repr(model)


def test_log_densities_are_decoded_directly(regimes):
    X, emission = regimes.sample(200).observations, regimes.emission
    normals = map(multivariate_normal, emission.means, emission.covariances)
    logs = np.column_stack([normal.logpdf(X) for normal in normals])
    bare = spalier.HMM(regimes.start, regimes.transitions)
    assert bare.log_likelihood(logs) == pytest.approx(regimes.log_likelihood(X), rel=1e-12)
    assert_array_equal(bare.viterbi(logs).states, regimes.viterbi(X).states)


@dataclass
class OwnPoisson:
    rates: np.ndarray
    parameter_count = 2

    def log_densities(self, X):
        return poisson.logpmf(X, self.rates)

    def updated(self, X, weights):
        return OwnPoisson(X[:, 0] @ weights / weights.sum(0))

    def sample(self, states, rng):
        return rng.poisson(self.rates[states])


def test_a_custom_family_trains_like_the_built_in_one():
    own = spalier.HMM(*CHAIN, OwnPoisson(np.array([2.0, 9.0])))
    X = own.sample(3000).observations.astype(float)
    X[::7] = np.nan
    options = {"lengths": [1000, 2000], "max_iter": 4, "tol": 0}
    ours = spalier.fit(X, init=own, **options)
    theirs = spalier.fit(
        X, init=spalier.HMM(*CHAIN, spalier.Poisson([2, 9])), accelerate=False, **options
    )
    assert_allclose(ours.history, theirs.history, rtol=1e-12)
    assert_allclose(ours.model.emission.rates, theirs.model.emission.rates[:, 0], rtol=1e-10)
    assert ours.parameters == theirs.parameters
    assert_allclose(
        pickle.loads(pickle.dumps(ours)).model.posteriors(X), theirs.model.posteriors(X), atol=1e-10
    )


def test_a_custom_family_s_own_exception_comes_through():
    class Broken(OwnPoisson):
        def updated(self, X, weights):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        spalier.fit([1, 2, 3], init=spalier.HMM(*CHAIN, Broken(np.ones(2))))
