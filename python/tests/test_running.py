"""Fits as processes see them: progress, Ctrl-C, threads, forks and the command."""

import _thread
import multiprocessing
import subprocess
import sys
import threading

import joblib
import pytest
from numpy.testing import assert_array_equal

import spalier


def test_a_callback_sees_each_iteration_and_a_bar_is_drawn(regimes, capsys):
    seen = []
    X = regimes.sample(100).observations
    fit = spalier.fit(X, init=regimes, max_iter=3, tol=0, callback=seen.append, progress=True)
    assert [progress.iteration for progress in seen] == [0, 1, 2, 3]
    assert [progress.log_likelihood for progress in seen] == list(fit.history)
    assert "[====================] iteration 3" in capsys.readouterr().err


def test_an_exception_in_the_callback_ends_the_fit(regimes):
    with pytest.raises(ZeroDivisionError):
        spalier.fit(regimes.sample(100).observations, init=regimes, callback=lambda _: 1 / 0)


def test_ctrl_c_stops_an_endless_fit(regimes):
    # The timer can fire only because the fit lets go of the GIL.
    X = regimes.sample(100_000).observations
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        spalier.fit(X, init=regimes, max_iter=10**9, tol=0)


def test_threads_change_no_bit(regimes):
    X = regimes.sample(100_000).observations
    assert_array_equal(regimes.posteriors(X, threads=1), regimes.posteriors(X, threads=3))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", [*multiprocessing.get_all_start_methods(), "joblib"])
def test_other_processes_work_after_the_parent_has_used_threads(regimes, method):
    X = regimes.sample(200_000).observations
    expected = regimes.log_likelihood(X, threads=2)
    if method == "joblib":
        found = joblib.Parallel(2)(joblib.delayed(regimes.log_likelihood)(X) for _ in range(2))
    else:
        with multiprocessing.get_context(method).Pool(1) as pool:
            found = pool.map_async(regimes.log_likelihood, [X, X]).get(timeout=120)
    assert found == [expected, expected]


def test_the_command_comes_with_the_package(repository):
    def run(*arguments):
        command = [sys.executable, "-m", "spalier", *arguments]
        return subprocess.run(command, cwd=repository, capture_output=True, text=True)

    assert "-4.3905" in run("score", "examples/weather.json", "examples/weather.txt").stdout
    assert run("fit").returncode == 2


def test_importing_needs_only_numpy():
    code = (
        "import sys, spalier; print({'sklearn', 'pandas', 'scipy', 'narwhals'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
