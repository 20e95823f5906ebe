import signal
from pathlib import Path

import numpy as np
import pytest

import spalier

# A shell starts a background job with Ctrl-C ignored, and the tests of it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parents[2]


@pytest.fixture
def weather():
    emission = spalier.Categorical([[0.6, 0.4], [0.4, 0.6]], symbols=["Rain", "Sun"])
    return spalier.HMM([0.4, 0.6], [[0.3, 0.7], [0.2, 0.8]], emission, states=["Low", "High"])


@pytest.fixture
def regimes():
    covariances = [[[1.0, 0.3], [0.3, 2.0]], [[0.5, 0.0], [0.0, 0.5]]]
    emission = spalier.Gaussian(np.array([[0.0, 1.0], [4.0, -2.0]]), covariances)
    return spalier.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], emission, states=["calm", "wild"])
