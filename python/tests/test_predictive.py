"""Forecasts and pseudo-residuals, against SciPy and against simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import spalier

START, MOVES = [0.3, 0.7], np.array([[0.9, 0.1], [0.2, 0.8]])
FAMILIES = {
    "categorical": spalier.Categorical([[0.7, 0.3, 0.0], [0.1, 0.3, 0.6]]),
    "multinomial": spalier.Multinomial([[0.7, 0.2, 0.1], [0.2, 0.3, 0.5]], trials=12),
    "poisson": spalier.Poisson([[0.4, 3000.0], [6.0, 3100.0]]),
    "large counts": spalier.Poisson([1e9, 1.0001e9]),
    "gaussian": spalier.Gaussian([[0, 5], [3, 4]], [[[1, 0.8], [0.8, 2]], [[4, -1], [-1, 0.5]]]),
    "mixture": spalier.GaussianMixture(
        [[0.3, 0.7], [0.5, 0.5]], [[-4, 0], [1, 6]], [[1, 0.2], [2, 1]]
    ),
}


def lone(emission):
    return spalier.HMM([1.0], [[1.0]], emission)


def score(log_below, log_above):
    far = special.ndtri_exp(np.minimum(log_below, log_above))
    return np.where(log_below < log_above, far, -far)


@pytest.mark.parametrize("kind", ["forecast", "ordinary"])
@pytest.mark.parametrize("family", FAMILIES)
def test_residuals_of_the_true_model_are_standard_normal(family, kind):
    model = spalier.HMM(START, MOVES, FAMILIES[family])
    X = model.sample(30_000).observations
    residuals = model.residuals(X, kind=kind)
    assert np.array_equal(residuals, model.residuals(X, kind=kind, threads=1))
    for column in np.atleast_2d(residuals.T):
        assert stats.kstest(column, "norm").pvalue > 1e-3
        assert abs(column.std() - 1) < 0.02
        if kind == "forecast":
            for series in (column, column**2):
                assert abs(np.corrcoef(series[1:], series[:-1])[0, 1]) < 0.02


def test_a_wrong_chain_leaves_correlated_residuals():
    X = spalier.HMM(START, MOVES, FAMILIES["mixture"]).sample(5000).observations
    residuals = spalier.HMM(START, [[2 / 3, 1 / 3]] * 2, FAMILIES["mixture"]).residuals(X)
    assert np.corrcoef(residuals[1:], residuals[:-1])[0, 1] > 0.2


def test_normal_tails_keep_their_digits_however_far_out():
    far = np.r_[np.linspace(0, 45, 451), np.logspace(2, 150, 40)]
    z = np.r_[far, -far]
    assert lone(spalier.Gaussian([0.0], [1.0])).residuals(z) == pytest.approx(z, 1e-12, 1e-14)
    means, deviations, z = np.array([0.0, 2.0]), np.array([1.0, 3.0]), z[abs(z) < 1e10]
    model = spalier.HMM(START, [START, START], spalier.Gaussian(means, deviations**2))
    tails = (
        special.logsumexp(log_tail(z[:, None], means, deviations), 1, b=START)
        for log_tail in (stats.norm.logcdf, stats.norm.logsf)
    )
    assert model.residuals(z) == pytest.approx(score(*tails), 1e-10)


def counts_around(law):
    near = law.mean() + law.std() * np.r_[np.linspace(-30, 30, 121), 1e-5]
    counts = np.r_[0, 1, 2, np.round(near), 2 * np.round(law.mean()) + 500]
    return np.unique(counts.clip(*law.support()))


def midpoint_scores(law, counts):
    """Sums SciPy's log-probabilities, because its tails underflow."""
    last = min(2 * counts.max(), law.support()[1])
    logs = law.logpmf(np.arange(last + 1))
    below = np.r_[-np.inf, np.logaddexp.accumulate(logs)]
    above = np.r_[np.logaddexp.accumulate(logs[::-1])[::-1], -np.inf]
    at = counts.astype(int)
    return score(*(np.logaddexp(t[at], t[at + 1]) - np.log(2) for t in (below, above)))


@pytest.mark.parametrize("rate", [1e-9, 0.3, 7, 500, 9999, 10_001, 200_000.5])
def test_poisson_tails_agree_with_scipy(rate):
    law = stats.poisson(rate)
    counts = counts_around(law)
    found = lone(spalier.Poisson([rate])).residuals(counts, midpoints=True)
    assert found == pytest.approx(midpoint_scores(law, counts), abs=1e-7)


@pytest.mark.parametrize(
    ("n", "p"), [(1, 0.5), (20, 0.3), (3000, 1e-6), (3000, 0.999), (50_000, 0.3), (200_000, 0.9)]
)
def test_binomial_tails_agree_with_scipy(n, p):
    law = stats.binom(n, p)
    counts = counts_around(law)
    model = lone(spalier.Multinomial([[p / 2, (1 - p) / 2, 0.5]]))
    found = model.residuals(np.c_[counts, n - counts, counts * np.nan], midpoints=True)
    expected = midpoint_scores(law, counts)
    assert found[:, :2] == pytest.approx(np.c_[expected, -expected], abs=1e-7)
    assert np.isnan(found[:, 2]).all()


@pytest.mark.parametrize("rate", [0, 0.01, 4.2, 800, 1e6, 1e9])
def test_quantiles_of_counts_agree_with_scipy(rate):
    forecast = lone(spalier.Poisson([rate])).forecast([np.nan], steps=1, level=0.99)
    expected = stats.poisson.ppf([0.005, 0.5, 0.995], rate)
    assert np.r_[forecast.lower, forecast.median, forecast.upper].tolist() == expected.tolist()


def test_forecasts_follow_matrix_powers_to_the_stationary_distribution():
    means, deviations = np.array([0.0, 40.0]), np.array([1e-3, 3.0])
    model = spalier.HMM(START, MOVES, spalier.Gaussian(means, deviations**2))
    X = model.sample(20_000).observations
    forecast = model.forecast(X, steps=100, level=0.9)
    shares = np.array(
        [model.filter(X)[-1] @ np.linalg.matrix_power(MOVES, h) for h in range(1, 101)]
    )
    assert forecast.state_probs == pytest.approx(shares, abs=1e-12)
    assert forecast.state_probs[-1] == pytest.approx(model.stationary)
    assert forecast.mean == pytest.approx(shares @ means)
    assert forecast.std**2 == pytest.approx(shares @ (deviations**2 + means**2) - forecast.mean**2)
    for quantiles, p in [(forecast.lower, 0.05), (forecast.median, 0.5), (forecast.upper, 0.95)]:
        below = (shares * stats.norm.cdf(quantiles[:, None], means, deviations)).sum(1)
        assert below == pytest.approx(p, abs=1e-10)


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "categorical"])
def test_intervals_cover_simulated_futures(family):
    model = spalier.HMM(START, MOVES, FAMILIES[family])
    X = model.sample([8] * 4000, seed=1).observations.reshape(4000, 8, -1)
    forecast = model.forecast(X[:, :5], steps=3, level=0.9)
    future = X[:, 5:].reshape(forecast.mean.shape)
    # The ends of an interval of counts have a probability of their own.
    assert ((forecast.lower <= future) & (future <= forecast.upper)).mean(0).min() > 0.885
    assert ((forecast.lower < future) & (future < forecast.upper)).mean(0).max() < 0.915
    errors = (future - forecast.mean) / forecast.std
    assert abs(errors.mean()) < 0.05
    assert abs(errors.std() - 1) < 0.05


def test_results_line_up_with_interleaved_rows():
    model = spalier.HMM(START, MOVES, spalier.Gaussian([0.0, 3.0], [1.0, 1.0]), columns="y")
    rows = pd.DataFrame({"id": [*"baba"], "y": [0.1, 2.0, None, 4.0]}, index=[5, 6, 7, 8])
    frame = model.residuals(rows, by="id", as_frame=True)
    assert frame.loc[[6, 8], "y"].tolist() == model.residuals([2.0, 4.0]).tolist()
    assert frame["y"].isna().tolist() == [False, False, True, False]
    table = model.forecast(rows, by="id", steps=2).to_frame()
    assert table[["sequence", "step"]].values.tolist() == [["b", 1], ["b", 2], ["a", 1], ["a", 2]]
    assert table["y_upper"][:2].tolist() == pytest.approx(model.forecast([0.1], steps=3).upper[1:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 0}, "steps must be a whole number from 1"),
        ({"steps": 10**9}, "steps must be from 1 to 100000"),
        ({"level": 95}, "as 0.95 for 95%"),
        ({"level": np.nan}, "level must lie between"),
        ({"steps": 100_000, "lengths": [1] * 1000}, "at most 250000000 numbers"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        lone(spalier.Poisson([1.0])).forecast(np.zeros(1000), **options)


def test_what_cannot_be_predicted_says_why():
    with pytest.raises(ValueError, match="gives only densities"):
        spalier.HMM(START, MOVES).residuals(np.zeros((3, 2)))
    with pytest.raises(ValueError, match="needs the number of trials"):
        lone(spalier.Multinomial([[0.5, 0.5]])).forecast(np.ones((3, 2)))
    with pytest.raises(ValueError, match="choose forecast or ordinary"):
        lone(spalier.Poisson([1.0])).residuals([1], kind="pearson")
    with pytest.raises(ValueError, match="row 1"):
        lone(spalier.Poisson([1.0])).residuals([1, -1])
