"""Seeded parameters for the estimators of spalier.hmm and of hmmlearn."""

import copy

import numpy as np

KINDS = ["spherical", "diag", "full", "tied"]
FAMILIES = [
    ("CategoricalHMM", None),
    ("MultinomialHMM", None),
    ("PoissonHMM", None),
    *[("GaussianHMM", kind) for kind in KINDS],
    *[("GMMHMM", kind) for kind in KINDS],
]
STATES, MIX, FEATURES = 3, 2, 4


def random_covars(rng, kind, *owners):
    if kind in ("spherical", "diag"):
        return rng.uniform(0.5, 2, (*owners, FEATURES) if kind == "diag" else owners)
    roots = rng.normal(size=(*(owners[:-1] if kind == "tied" else owners), FEATURES, FEATURES))
    return roots @ roots.swapaxes(-1, -2) / FEATURES + 0.5 * np.eye(FEATURES)


def random_parameters(name, kind, seed):
    """The constructor's arguments and the attributes of a model."""
    rng = np.random.default_rng(seed)

    def rows(width):
        return rng.dirichlet(np.full(width, 3.0), STATES)

    options = {"n_components": STATES}
    values = {"startprob_": rows(STATES)[0], "transmat_": rows(STATES)}
    if name == "PoissonHMM":
        values["lambdas_"] = rng.uniform(0.5, 9, (STATES, FEATURES))
    elif kind is None:
        values["emissionprob_"] = rows(FEATURES)
    else:
        owners = (STATES, MIX) if name == "GMMHMM" else (STATES,)
        options["covariance_type"] = kind
        values["means_"] = rng.normal(0, 1.5, (*owners, FEATURES))
        values["covars_"] = random_covars(rng, kind, *owners)
    if name == "MultinomialHMM":
        options["n_trials"] = 7
    if name == "GMMHMM":
        options["n_mix"], values["weights_"] = MIX, rows(MIX)
    return options, values


def build(estimator, values, **options):
    """An estimator that starts from copies of these attributes."""
    model = estimator(**{"init_params": ""} | options)
    for attribute, value in values.items():
        setattr(model, attribute, copy.deepcopy(value))
    return model


def random_model(module, name, kind, seed=0, **options):
    arguments, values = random_parameters(name, kind, seed)
    return build(getattr(module, name), values, **arguments | options)


def two_regimes(seed, steps=600, means=(0.0, 5.0), deviations=(1.0, 1.0)):
    """One column that changes regime every 50 steps, and the regime of each step."""
    regimes = np.arange(steps) // 50 % 2
    draws = np.random.default_rng(seed).normal(
        np.take(means, regimes), np.take(deviations, regimes)
    )
    return draws[:, None], regimes
