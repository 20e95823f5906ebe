"""Models that emit on transitions."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import spalier

EXAMPLES = Path(__file__).parents[2] / "examples"
STRIP = spalier.load(EXAMPLES / "strip.json")


def test_the_strip_s_path_has_one_more_state():
    path = STRIP.viterbi("01011100")
    assert (path.initial_state, "".join(path.names)) == (0, "WWWBBBEE")
    assert np.exp(path.log_prob) == pytest.approx(0.00052488, rel=1e-12)
    assert "".join(path.to_frame()["from_state"]) == "WWWWBBBE"
    many = STRIP.viterbi([np.array([1, 1]), np.array([1])])
    assert many.initial_state.tolist() == [0, 0]
    assert [list(frame["from_state"]) for frame in many.to_frame()] == [["W", "B"], ["W"]]
    assert STRIP.to_state_emitting().viterbi("01").initial_state is None


@pytest.mark.parametrize("name", ["m.json", "m.toml", "m.hmm"])
def test_saving_and_pickling_keep_the_model(name, tmp_path):
    STRIP.save(tmp_path / name)
    assert spalier.load(tmp_path / name) == STRIP == pickle.loads(pickle.dumps(STRIP))


def test_conversions_keep_the_likelihood():
    there = STRIP.to_state_emitting()
    back = there.to_transition_emitting()
    assert (there.emit_on, back.emit_on) == ("states", "transitions")
    for model in (STRIP, there, back):
        assert np.exp(model.log_likelihood("01011100")) == pytest.approx(0.001921062890625)


def test_a_table_s_from_state_is_read_with_its_labels():
    emission = spalier.Poisson([[1], [10], [20], [40]])
    model = spalier.HMM([0.2, 0.8], [[0.7, 0.3], [0.4, 0.6]], emission, emit_on="transitions")
    sample = model.sample([4] * 2000)
    options = {"labels": "state", "emission": "poisson", "emit_on": "transitions"}
    fitted = spalier.fit(sample.to_frame(), by="sequence", **options).model
    assert fitted.start[1] == pytest.approx((sample.initial_state.sum() + 0.5) / 2001)
    assert fitted.emission.rates == pytest.approx(emission.rates, rel=0.1)


def test_mistakes_are_explained():
    with pytest.raises(ValueError, match="one for each of its 4 arcs"):
        spalier.HMM(
            [1, 0], np.full((2, 2), 0.5), spalier.Poisson([[1], [2]]), emit_on="transitions"
        )
    with pytest.raises(ValueError, match="choose states or transitions"):
        spalier.fit("abab", states=2, emit_on="arcs")
    with pytest.raises(ValueError, match="emits on transitions"):
        spalier.fit("abab", labels=[0, 1, 0, 1], from_state=[0, 0, 1, 0])
