"""spalier.hmm against hmmlearn, and against the textbook update where hmmlearn's is wrong."""

import inspect

import numpy as np
import pytest
from hmm_support import (
    FAMILIES,
    FEATURES,
    KINDS,
    MIX,
    STATES,
    build,
    random_covars,
    random_model,
    random_parameters,
)
from hmmlearn import hmm as theirs
from scipy.stats import multivariate_normal

from spalier import hmm as ours

LENGTHS = [250, 1, 40, 309]
FIVE_STEPS = {"n_iter": 5, "tol": -np.inf}
every_family = pytest.mark.parametrize(("name", "kind"), FAMILIES)
seeds = pytest.mark.parametrize("seed", [1, 2])


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-10)
    assert np.shape(actual) == np.shape(expected)


def draw(name, kind, seed):
    return random_model(ours, name, kind, seed).sample(sum(LENGTHS), random_state=seed)[0]


def pair(name, kind, seed, **options):
    if name == "GaussianHMM":
        options = {"covars_prior": 0.0} | options
    return [random_model(module, name, kind, seed, **options) for module in (ours, theirs)]


def assert_same_fit(mine, other, X):
    mine.fit(X, LENGTHS)
    other.fit(X, LENGTHS)
    close(mine.monitor_.history, other.monitor_.history)
    assert mine.monitor_.iter == other.monitor_.iter
    close(mine.score(X, LENGTHS), other.score(X, LENGTHS))
    for attribute in ["startprob_", "transmat_", "emissionprob_", "lambdas_", "weights_", "means_"]:
        if hasattr(other, attribute):
            close(getattr(mine, attribute), getattr(other, attribute))
    if hasattr(other, "covars_"):
        # A fitted spherical GaussianHMM of hmmlearn repeats each matrix for every feature.
        close(mine.covars_, other.covars_[:: len(other.covars_) // STATES])


def chain_priors(rng):
    return {
        "startprob_prior": rng.uniform(1, 3, STATES),
        "transmat_prior": rng.uniform(0.5, 3, (STATES, STATES)),
    }


def emission_priors(rng, name, kind):
    if name == "CategoricalHMM":
        return {"emissionprob_prior": rng.uniform(1, 3, (STATES, FEATURES))}
    if kind is None:
        return {}
    if name == "GaussianHMM":
        return {
            "means_prior": rng.normal(size=(STATES, FEATURES)),
            "means_weight": 2.5,
            "covars_prior": random_covars(rng, "diag" if kind == "spherical" else kind, STATES),
            "covars_weight": 6.5,
        }
    scale = random_covars(rng, kind, STATES, MIX)
    count = rng.uniform(1, 4, {"tied": STATES, "diag": (STATES, MIX, 1)}.get(kind, (STATES, MIX)))
    is_matrix = kind in ("full", "tied")
    return {
        "weights_prior": rng.uniform(1, 3, (STATES, MIX)),
        "means_prior": rng.normal(size=(STATES, MIX, FEATURES)),
        "means_weight": rng.uniform(1, 3, (STATES, MIX)),
        "covars_prior": scale if is_matrix else count,
        "covars_weight": count if is_matrix else scale,
    }


@pytest.mark.parametrize("name", sorted(dict(FAMILIES)))
def test_same_arguments_and_public_names(name):
    def arguments(function):
        return [(p.name, p.kind) for p in inspect.signature(function).parameters.values()]

    mine, other = getattr(ours, name), getattr(theirs, name)
    assert arguments(mine) == arguments(other)
    assert {n for n in dir(other()) if not n.startswith("_")} <= set(dir(mine()))
    for method in ["fit", "score", "score_samples", "decode", "predict", "sample", "aic", "bic"]:
        assert arguments(getattr(mine, method)) == arguments(getattr(other, method))


@seeds
@every_family
def test_inference(name, kind, seed):
    X, (mine, other) = draw(name, kind, seed + 10), pair(name, kind, seed)
    close(mine.score(X, LENGTHS), other.score(X, LENGTHS))
    for method in ["score_samples", "decode"]:
        for part in zip(*(getattr(m, method)(X, LENGTHS) for m in (mine, other)), strict=True):
            close(*part)
    close(*(m.decode(X, LENGTHS, "map")[1] for m in (mine, other)))
    close(mine.get_stationary_distribution(), other.get_stationary_distribution())
    assert mine.n_features == other.n_features
    if name != "GMMHMM":
        close(mine.aic(X, LENGTHS), other.aic(X, LENGTHS))
        close(mine.bic(X, LENGTHS), other.bic(X, LENGTHS))


@seeds
@every_family
@pytest.mark.parametrize("with_priors", [False, True])
def test_five_steps(name, kind, seed, with_priors):
    rng, X, options = np.random.default_rng(seed), draw(name, kind, seed + 10), FIVE_STEPS
    if with_priors:
        options = options | chain_priors(rng) | emission_priors(rng, name, kind)
    elif (name, kind) == ("GMMHMM", "spherical"):
        options = options | {"covars_prior": -(FEATURES + 2) / 2}  # The shape that adds nothing.
    # hmmlearn's mixture variances are right only while the means stand still.
    for params in ["stmw", "stcw"] if name == "GMMHMM" else [None]:
        chosen = {"params": params} if params else {}
        assert_same_fit(*pair(name, kind, seed, **options, **chosen), X)


@pytest.mark.parametrize("kind", KINDS)
def test_hmmlearn_default_prior_can_be_asked_for(kind):
    models = pair("GaussianHMM", kind, 1, covars_prior=1e-2, **FIVE_STEPS)
    assert_same_fit(*models, draw("GaussianHMM", kind, 2))


@pytest.mark.parametrize("params", ["", "s", "t", "e", "te"])
def test_frozen_parameters(params):
    models = pair("CategoricalHMM", None, 1, params=params, **FIVE_STEPS)
    assert_same_fit(*models, draw("CategoricalHMM", None, 2))


def test_a_tolerance_stops_at_the_same_iteration():
    mine, other = pair("PoissonHMM", None, 1, n_iter=500, tol=1e-2)
    assert_same_fit(mine, other, draw("PoissonHMM", None, 2))
    assert mine.monitor_.converged
    assert 2 < mine.monitor_.iter < 500


def test_a_prior_fills_in_zeros_of_emissions_but_not_of_the_chain():
    models = pair("CategoricalHMM", None, 1, emissionprob_prior=2, transmat_prior=2, **FIVE_STEPS)
    for model in models:
        model.emissionprob_[0], model.transmat_[0] = [0, 0.5, 0.25, 0.25], [0.5, 0.5, 0]
    assert_same_fit(*models, draw("CategoricalHMM", None, 2))


def textbook_steps(name, options, values, X, emission_update):
    """Five steps, with hmmlearn's posteriors and chain but another update of the emissions."""
    model = build(getattr(theirs, name), values, **options, n_iter=1, params="st")
    for _ in range(5):
        updated = emission_update(model, model.predict_proba(X, LENGTHS))
        vars(model.fit(X, LENGTHS)).update(updated)
    return model


@seeds
@pytest.mark.parametrize("kind", KINDS)
def test_mixture_variances_are_taken_about_the_new_means(kind, seed):
    X = draw("GMMHMM", kind, seed + 10)

    def update(model, posteriors):
        shares = np.empty((len(X), STATES, MIX))
        for k, m in np.ndindex(STATES, MIX):
            covariance = model.covars_[k] if kind == "tied" else model.covars_[k, m]
            density = multivariate_normal.pdf(X, model.means_[k, m], covariance)
            shares[:, k, m] = model.weights_[k, m] * density
        shares *= (posteriors / shares.sum(axis=2))[..., None]
        counts = shares.sum(axis=0)
        means = np.einsum("tkm,td->kmd", shares, X) / counts[..., None]
        deviations = X[:, None, None] - means
        full = np.einsum("tkm,tkmd,tkme->kmde", shares / counts, deviations, deviations)
        weights, diag = counts / counts.sum(axis=1, keepdims=True), np.einsum("kmdd->kmd", full)
        tied = np.einsum("km,kmde->kde", weights, full)
        covars = {"full": full, "tied": tied, "diag": diag, "spherical": diag.mean(axis=2)}[kind]
        return {"weights_": weights, "means_": means, "covars_": covars}

    options, values = random_parameters("GMMHMM", kind, seed)
    expected = textbook_steps("GMMHMM", options, values, X, update)
    fitted = build(ours.GMMHMM, values, **options, **FIVE_STEPS).fit(X, LENGTHS)
    for attribute in values:
        close(getattr(fitted, attribute), getattr(expected, attribute))


@seeds
def test_a_poisson_prior_is_weighed_against_the_steps_of_its_own_state(seed):
    X = draw("PoissonHMM", None, seed + 10)
    events, steps = np.random.default_rng(seed).uniform(5, 50, (2, STATES, FEATURES))

    def update(model, posteriors):
        return {"lambdas_": (events + posteriors.T @ X) / (steps + posteriors.sum(axis=0)[:, None])}

    options, values = random_parameters("PoissonHMM", None, seed)
    expected = textbook_steps("PoissonHMM", options, values, X, update)
    options |= FIVE_STEPS | {"lambdas_prior": events, "lambdas_weight": steps}
    fitted = build(ours.PoissonHMM, values, **options).fit(X, LENGTHS)
    for attribute in values:
        close(getattr(fitted, attribute), getattr(expected, attribute))


@every_family
def test_a_converted_model_scores_the_same(name, kind):
    X, other = draw(name, kind, 2), random_model(theirs, name, kind, n_iter=2)
    close(ours.from_hmmlearn(other).log_likelihood(X, LENGTHS), other.score(X, LENGTHS))
    other.fit(X, LENGTHS)
    close(ours.from_hmmlearn(other).log_likelihood(X, LENGTHS), other.score(X, LENGTHS))


def test_only_fitted_models_convert():
    with pytest.raises(TypeError, match="model must be one of hmmlearn's"):
        ours.from_hmmlearn("model.pkl")
    with pytest.raises(ValueError, match="not fitted"):
        ours.from_hmmlearn(theirs.GaussianHMM(2))
