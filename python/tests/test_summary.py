"""`fit.summary()`, against a numerical Hessian and in the cases that have no errors."""

import copy
import pickle
import re

import numpy as np
import pandas as pd
import pytest

import spalier
from spalier import HMM, Categorical, Gaussian, GaussianMixture, Multinomial, Poisson

START, MOVES = [0.5, 0.5], [[0.8, 0.2], [0.3, 0.7]]
MEANS, FULL = [[0, 0], [3, 2]], np.array([[[1, 0.5], [0.5, 1]], [[2, -0.6], [-0.6, 1]]])
PROBS = [[0.8, 0.15, 0.05], [0.1, 0.2, 0.7]]
COMPONENTS = [[[0, 0], [4, 0]], [[0, 5], [5, 6]]]
COUNTS = HMM(START, MOVES, Poisson([[2, 9], [7, 3]]))
MODELS = {
    "full": HMM(START, MOVES, Gaussian(MEANS, FULL)),
    "diagonal": HMM(START, MOVES, Gaussian(MEANS, [[1, 2], [2, 1]])),
    "spherical": HMM(START, MOVES, Gaussian(MEANS, [1, 2], covariance="spherical")),
    "tied": HMM(START, MOVES, Gaussian(MEANS, FULL[0], covariance="tied")),
    "mixture": HMM(START, MOVES, GaussianMixture(MOVES, COMPONENTS, FULL, covariance="tied")),
    "poisson": COUNTS,
    "categorical": HMM(START, MOVES, Categorical(PROBS)),
    "multinomial": HMM(START, MOVES, Multinomial(PROBS, trials=4)),
    "end": HMM(START, [[0.7, 0.2], [0.2, 0.6]], COUNTS.emission, end=[0.1, 0.2]),
    "arcs": HMM(START, MOVES, Poisson([[1], [8], [20], [40]]), emit_on="transitions"),
}


def sample(model, sequences=60):
    drawn = model.sample([12] * sequences, seed=1)
    data = drawn.observations
    if data.ndim == 2:
        data = np.where(np.random.default_rng(0).random(data.shape) < 0.1, np.nan, data)
    return data, drawn.lengths


def moved(model, names, steps, ties):
    """`model` with the named entries moved. A distribution's first entry pays for the others."""
    emission, kind = model.emission, getattr(model.emission, "covariance", None)
    chain = {"start": model.start, "transitions": model.transitions, "end": model.end}
    own = {b: getattr(emission, b, None) for b in ("weights", "means", "covariances", "rates")}
    own["probs"] = getattr(emission, "probs", None)
    arrays = {block: np.array(a) for block, a in (chain | own).items() if a is not None}
    for name, step in zip(names, steps, strict=True):
        block, *keys = re.findall(r"[^\[\]]+", name)
        index = tuple(int(key.replace("->", ""), 2) if "->" in key else int(key) for key in keys)
        array, change = arrays[block], np.zeros(arrays[block].shape)
        if block == "covariances" and kind == "tied":
            index = (*index[:-3], slice(None), *index[-2:])
        change[index] = step
        if block == "covariances" and kind in ("full", "tied"):
            change[(*index[:-2], index[-1], index[-2])] = step
        elif block == "end":
            arrays["transitions"][index[0], 0] -= step
        elif block in ("start", "transitions", "probs", "weights"):
            change[(*index[:-1], 0)] = -step
        array += change
        if block in ties:
            array[1] = array[0]
    options = {"covariance": kind} if kind else {}
    emission = type(emission)(**{b: arrays[b] for b in own if b in arrays}, **options)
    start, moves = arrays["start"], arrays["transitions"]
    return HMM(start, moves, emission, end=arrays.get("end"), emit_on=model.emit_on)


def assert_matches_hessian(fit, objective, ties=()):
    follows = re.compile(r"correlations.*|(start|transitions|probs|weights).*\[0\]")
    free = [e for e in fit.summary().estimates if e.status != "fixed"]
    free = [e for e in free if not follows.fullmatch(e.name)]
    free = [e for e in free if not (fit.stationary and e.name.startswith("start"))]
    assert len(free) == fit.parameters
    names, errors = [e.name for e in free], np.array([e.std_error for e in free], dtype=float)
    steps = np.diag(0.01 * errors)

    def curvature(a, b):
        corners = (a + b, a - b, b - a, -a - b)
        return np.dot(
            [objective(moved(fit.model, names, c, ties)) for c in corners], [1, -1, -1, 1]
        )

    information = -np.array([[curvature(a, b) for b in steps] for a in steps]) / (4 * 0.01**2)
    np.testing.assert_allclose(np.sqrt(np.diag(np.linalg.inv(information))), 1, rtol=1e-3)


@pytest.mark.parametrize("name", MODELS)
def test_errors_match_a_numerical_hessian(name):
    data, lengths = sample(MODELS[name])
    fit = spalier.fit(data, lengths, init=MODELS[name], tol=1e-13)
    assert_matches_hessian(fit, lambda model: model.log_likelihood(data, lengths))


def test_errors_match_it_under_ties_and_freezing():
    data, lengths = sample(COUNTS)
    options = {"tie_transitions": [0, 1], "freeze": ["start", "rates[1][0]"], "tol": 1e-13}
    fit = spalier.fit(data, lengths, init=COUNTS, **options)
    assert_matches_hessian(fit, lambda model: model.log_likelihood(data, lengths), ["transitions"])
    summary = fit.summary()
    assert summary["rates[1][0]"].status == summary["start[0]"].status == "fixed"
    assert summary["transitions[0][1]"].shared_with == ["1"]
    assert summary["dwell_times[1]"].status == "estimated"


def test_errors_match_it_with_a_stationary_start():
    data, lengths = sample(COUNTS)
    fit = spalier.fit(data, lengths, init=COUNTS, stationary=True, tol=1e-13)

    def objective(model):
        leaving = np.array([model.transitions[1, 0], model.transitions[0, 1]])
        started = HMM(leaving / leaving.sum(), model.transitions, model.emission)
        return started.log_likelihood(data, lengths)

    assert_matches_hessian(fit, objective)
    summary = fit.summary()
    assert summary["start[1]"].std_error == pytest.approx(summary["stationary[1]"].std_error)


def test_errors_match_it_with_priors():
    data, lengths = sample(MODELS["full"], 8)
    priors = spalier.Priors(
        start=2, transitions=3, means=1, means_weight=5, scatter=4, scatter_weight=6
    )

    def objective(model):
        total = 2 * np.log(model.start).sum() + 3 * np.log(model.transitions).sum()
        for mean, covariance in zip(model.emission.means, model.emission.covariances, strict=True):
            scatter = 4 * np.eye(2) + 5 * np.outer(mean - 1, mean - 1)
            total -= np.trace(np.linalg.solve(covariance, scatter)) / 2
            total -= 3 * np.linalg.slogdet(covariance)[1]
        return total + model.log_likelihood(data, lengths)

    fit = spalier.fit(data, lengths, init=MODELS["full"], priors=priors, tol=1e-13)
    assert_matches_hessian(fit, objective)


def test_errors_match_it_with_some_labels_and_weights():
    drawn = COUNTS.sample([12] * 30, seed=2)
    labels = [state if step % 5 == 0 else None for step, state in enumerate(drawn.states)]
    given = {"lengths": drawn.lengths, "labels": labels, "weights": np.arange(30) % 3 / 2}
    fit = spalier.fit(drawn.observations, init=COUNTS, tol=1e-13, **given)
    assert_matches_hessian(
        fit, lambda m: spalier.fit(drawn.observations, init=m, max_iter=0, **given).log_likelihood
    )


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e9)])
def test_errors_follow_the_units(scale, shift):
    data, lengths = sample(MODELS["full"])
    plain = spalier.fit(data, lengths, states=2).summary()
    other = spalier.fit(data * scale + shift, lengths, states=2).summary()
    for a, b in zip(plain.estimates, other.estimates, strict=True):
        power = {"means": 1, "covariances": 2}.get(a.name.split("[")[0], 0)
        assert b.std_error / scale**power == pytest.approx(a.std_error, rel=1e-3)


def test_what_went_to_zero_is_on_the_boundary_and_what_began_there_is_left_out():
    counts = np.array([0] * 20 + [5, 9, 7, 6] * 5)
    summary = spalier.fit(counts, states=2, emission="poisson").summary()
    for name in ("start[0]", "start[1]", "rates[0][0]", "transitions[1][0]", "dwell_times[1]"):
        assert (summary[name].status, summary[name].std_error) == ("boundary", None)
    assert summary["stationary[0]"].status == summary["stationary[1]"].status == "boundary"
    assert summary["rates[1][0]"].std_error == pytest.approx((6.75 / 20) ** 0.5, rel=1e-2)

    summary = spalier.fit(counts, states=2, emission="poisson", topology="left_right").summary()
    assert summary["start[0]"].status == summary["transitions[1][1]"].status == "fixed"
    assert summary["dwell_times[1]"].estimate == np.inf
    with pytest.raises(KeyError, match="has no"):
        summary["transitions[1][0]"]


def test_what_is_identified_keeps_its_error():
    data = np.random.default_rng(0).poisson(4, (200, 1))
    alike = HMM(START, MOVES, Poisson([[4], [4]]))
    summary = spalier.fit(data, init=alike, tie_emissions=[0, 1]).summary()
    assert summary["transitions[0][1]"].status == summary["stationary[0]"].status == "unidentified"
    assert summary["rates[0][0]"].std_error == pytest.approx((data.mean() / 200) ** 0.5)
    assert "unidentified: " in repr(summary)


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_a_variance_on_its_floor_is_on_the_boundary(covariance):
    data = np.c_[np.random.default_rng(0).normal(size=100), np.full(100, 2.5)]
    with pytest.warns(spalier.DegeneracyWarning):
        fit = spalier.fit(data, states=1, covariance=covariance)
    summary = fit.summary()
    assert (summary.estimates[-1].status, summary.notes[-1]) == ("boundary", fit.warning)
    assert summary["means[0][0]"].std_error == pytest.approx(data[:, 0].std() / 10)


def test_a_saddle_and_an_early_stop_are_named():
    data, lengths = sample(COUNTS)
    saddle = spalier.fit(data, lengths, init=HMM(START, MOVES, Poisson([[4, 4]] * 2)), max_iter=0)
    assert saddle.summary()["rates[0][0]"].status == "not at a maximum"
    early = spalier.fit(data, lengths, init=COUNTS, max_iter=0).summary()
    assert any("from the likelihood's maximum" in note for note in early.notes)


def test_the_names_can_be_frozen():
    table = pd.DataFrame(sample(COUNTS)[0], columns=["a", "b"])
    fit = spalier.fit(table, columns=["a", "b"], states=2, emission="poisson")
    names = [estimate.name for estimate in fit.summary().estimates]
    assert names[-1] == "rates[1][b]"
    frame = spalier.fit(table, init=fit.model, freeze=names).summary().to_frame()
    assert set(frame["status"]) == {"fixed"}


def test_changed_data_is_noticed():
    data, lengths = sample(COUNTS)
    fit = spalier.fit(data, lengths, init=COUNTS)
    data[np.isfinite(data[:, 0]).argmax(), 0] += 1
    with pytest.raises(ValueError, match="changed since the fit"):
        fit.summary()


def test_fits_pickle_without_their_data_and_summaries_with_their_numbers():
    fit = spalier.fit(*sample(COUNTS), states=[1, 2], emission="poisson")
    assert fit.candidates[0].summary().parameters == 2
    summary = copy.deepcopy(fit).summary()
    assert pickle.loads(pickle.dumps(summary)).estimates == fit.summary().estimates
    with pytest.raises(ValueError, match="pickled"):
        pickle.loads(pickle.dumps(fit)).candidates[0].summary()


def test_too_many_parameters_are_refused():
    fit = spalier.fit(np.arange(2000), states=1, emission="categorical")
    with pytest.raises(ValueError, match="limited to 1000 free parameters"):
        fit.summary()
