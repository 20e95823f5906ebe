"""hmmlearn's installed tests, run with spalier.hmm in the place of hmmlearn.hmm.

They run in a process of their own, which this file is also the script of, because they change
NumPy's global settings.
"""

import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

FILES = ["categorical_hmm", "gaussian_hmm", "gmm_hmm_multisequence", "gmm_hmm_new"]
FILES += ["multinomial_hmm", "poisson_hmm"]
PUBLIC_CASES = 144
EXPECTED_FAILURES = {
    "TestGaussianHMMWithSphericalCovars::test_underflow_from_scaling[scaling]": (
        "a fault: it demands an error where scaled arithmetic underflows"
    ),
}


class Recorder:
    """A pytest plugin that keeps the cases without private names, and notes their failures."""

    def __init__(self):
        self.failures = {}

    def pytest_collection_modifyitems(self, items):
        def is_public(item):
            uses_private_name = re.search(r"\._[a-z]", inspect.getsource(item.function))
            return not uses_private_name and not item.get_closest_marker("xfail")

        items[:] = filter(is_public, items)

    def pytest_runtest_logreport(self, report):
        case = report.nodeid.split("::", 1)[1]
        if report.when == "call" or not report.passed:
            self.failures[case] = None if report.passed else report.longreprtext


def run_aliased(report):
    import hmmlearn
    import hmmlearn.base

    from spalier import hmm

    sys.modules["hmmlearn.hmm"] = hmmlearn.hmm = hmm
    hmmlearn.base.ConvergenceMonitor = hmm.ConvergenceMonitor
    folder, recorder = Path(hmmlearn.__file__).parent / "tests", Recorder()
    files = [str(folder / f"test_{name}.py") for name in FILES]
    options = [
        "-q",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        "-c",
        os.devnull,
        f"--rootdir={folder}",
    ]
    pytest.main([*options, *files], plugins=[recorder])
    Path(report).write_text(json.dumps(recorder.failures))


def test_hmmlearns_own_tests_pass(tmp_path):
    report = tmp_path / "report.json"
    environment = {"HMMLEARN_SEED": "0"} | dict(os.environ)
    subprocess.run([sys.executable, __file__, report], env=environment, check=True)
    cases = json.loads(report.read_text())
    assert len(cases) == PUBLIC_CASES
    failures = {case: failure for case, failure in cases.items() if failure}
    assert {case: failures[case] for case in failures.keys() - EXPECTED_FAILURES} == {}
    assert EXPECTED_FAILURES.keys() <= cases.keys()


if __name__ == "__main__":
    run_aliased(sys.argv[1])
