import pickle

import pytest

from spalier import Tagger

RACES = 10 * [
    [("the", "DET"), ("race", "NOUN")],
    [("a", "DET"), ("race", "NOUN")],
    [("to", "PART"), ("race", "VERB")],
]


def test_rules_are_listed_and_survive_pickling():
    tagger = pickle.loads(pickle.dumps(Tagger.train(RACES, method="brill")))
    assert tagger.tag(["to", "race"]) == [("to", "PART"), ("race", "VERB")]
    [rule] = tagger.rules
    assert (rule.old, rule.new, rule.mended, rule.made) == ("NOUN", "VERB", 10, 0)
    assert str(rule) == f"NOUN → VERB if {rule.condition}"
    assert Tagger.train(RACES).rules == []


@pytest.mark.parametrize("limit", [{"rules": 0}, {"min_gain": 11}])
def test_limits_apply_to_brill_alone(limit):
    assert Tagger.train(RACES, method="brill", **limit).rules == []
    with pytest.raises(ValueError, match="only the method brill"):
        Tagger.train(RACES, **limit)


def test_probabilities_are_refused():
    with pytest.raises(ValueError, match="no probabilities"):
        Tagger.train(RACES, method="brill").tag(["race"], probabilities=True)
