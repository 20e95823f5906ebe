"""The numerically hard cases of the Rust tests, through Python."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

import spalier

CASES = sorted((Path(__file__).parents[2] / "crates/spalier/tests/cases").glob("*.json*"))
FAMILIES = {
    "categorical": spalier.Categorical,
    "poisson": spalier.Poisson,
    "gaussian": spalier.Gaussian,
}


def assert_close(actual, expected, tolerance):
    actual, expected = np.asarray(actual), np.asarray(expected, dtype=float)
    finite = np.isfinite(expected)
    assert np.array_equal(actual[~finite], expected[~finite])
    assert np.all(
        np.abs(actual[finite] - expected[finite])
        <= np.broadcast_to(tolerance, finite.shape)[finite]
    )


def assert_logs_close(actual, expected, rtol):
    assert_close(actual, expected, rtol * np.maximum(1, np.abs(np.asarray(expected, dtype=float))))


def test_all_cases_are_found():
    assert len(CASES) == 40


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.name.partition(".")[0])
def test_case(path):
    raw = path.read_bytes()
    case = json.loads(gzip.decompress(raw) if path.suffix == ".gz" else raw)
    expected, rtol = case["expected"], case["expected"]["rtol"]
    emission = FAMILIES[case["emission"].pop("family")](**case["emission"])
    model = spalier.HMM(case["start"], case["transitions"], emission)
    sequences = [np.array(sequence, dtype=float) for sequence in case["sequences"]]

    assert_logs_close(model.log_likelihoods(sequences), expected["log_likelihood"], rtol)
    for sequence, best in zip(sequences, expected["viterbi_log_prob"], strict=True):
        if best == "-inf":
            with pytest.raises(spalier.ImpossibleSequenceError):
                model.viterbi(sequence)
        else:
            found = model.viterbi(sequence)
            assert_logs_close(
                [found.log_prob, *model.path_log_probs(sequence, found.states)], [best, best], rtol
            )
    tables = {
        index: model.posteriors(sequences[index])
        for index in {row[0] for row in expected["posteriors"]}
    }
    for index, step, row in expected["posteriors"]:
        assert_close(tables[index][step], row, rtol)
    if "em_step" in expected:
        fitted = spalier.fit(sequences, init=model, max_iter=1, tol=0).model
        check_update(fitted, expected["em_step"], rtol)


def check_update(model, expected, rtol):
    assert_close(model.start, expected["start"], rtol)
    emission = expected["emission"]
    for state, row in enumerate(expected["transitions"]):
        if row is not None:
            assert_close(model.transitions[state], row, rtol)
        if "probs" in emission and emission["probs"][state] is not None:
            assert_close(model.emission.probs[state], emission["probs"][state], rtol)
        if "rates" in emission and emission["rates"][state] is not None:
            assert_logs_close(model.emission.rates[state], emission["rates"][state], rtol)
        if "means" in emission and emission["means"][state] is not None:
            mean, covariance = emission["means"][state], emission["covariances"][state]
            sd = np.sqrt(np.diag(covariance))
            assert_close(model.emission.means[state], mean, rtol * sd + 1e-15 * np.abs(mean))
            assert_close(model.emission.covariances[state], covariance, rtol * np.outer(sd, sd))
