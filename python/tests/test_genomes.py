import pickle

import numpy as np
import pytest

import spalier


@pytest.fixture
def grouped():
    emission = spalier.Categorical([[0.9, 0.1], [0.2, 0.8], [0.4, 0.6]], symbols="AC")
    transitions = [[0.8, 0.1, 0.1], [0.1, 0.6, 0.3], [0.2, 0.2, 0.6]]
    return spalier.HMM([0.4, 0.3, 0.3], transitions, emission, labels=["y", "x", "y"])


def test_answers_by_label(grouped):
    X = "AAACCCCA"
    path, posteriors = grouped.viterbi(X), grouped.posteriors(X)
    assert list(path.labels) == [grouped.labels[state] for state in path.states]
    assert grouped.label_names == ["y", "x"]
    expected = np.column_stack([posteriors[:, 0] + posteriors[:, 2], posteriors[:, 1]])
    np.testing.assert_allclose(grouped.label_posteriors(X), expected)


def test_labels_are_kept(grouped, tmp_path):
    grouped.save(tmp_path / "m.json")
    assert spalier.load(tmp_path / "m.json") == pickle.loads(pickle.dumps(grouped)) == grouped
    fit = spalier.fit("AAACCCCA", init=grouped, max_iter=2, tol=0)
    assert fit.model.labels == ["y", "x", "y"]
    on_arcs = grouped.to_transition_emitting()
    assert on_arcs.labels == ["y", "x", "y", "start"]
    assert on_arcs.to_state_emitting().labels == ["y", "x", "y"] * 4
    with pytest.raises(ValueError, match="labels has 1 names"):
        spalier.HMM(grouped.start, grouped.transitions, grouped.emission, labels=["x"])


def test_islands_stop_at_a_gap(tmp_path):
    genome, model = tmp_path / "g.fa", spalier.load("cpg-islands")
    genome.write_text(f">a\n{'CG' * 50}{'N' * 500}{'CG' * 50}\n>b\n{'AT' * 50}\n")
    assert spalier.find_segments(model, genome) == [
        ("a", 0, 100, "island"),
        ("a", 600, 700, "island"),
    ]
    assert spalier.find_segments(model, genome, only="background") == [("b", 0, 100, "background")]
    genome.write_text(">a\nAC\n>a\nAC\n")
    with pytest.raises(ValueError, match="rename one"):
        spalier.find_segments(model, genome)
