import _thread
import gc
import itertools
import os
import pickle
import random
import threading
from pathlib import Path

import pytest

import spalier
from spalier import Entity, Tagger


def parse(*lines):
    return [[tuple(token.rsplit("/", 1)) for token in line.split()] for line in lines]


SPEECH = parse("dogs/NOUN bark/VERB ./PUNCT", "the/DET bark/NOUN peels/VERB ./PUNCT") * 20
NAMES = (
    parse("Zoë/B-PER Brontë/I-PER left/O Köln/B-LOC ./O", "😀/O we/O left/O Köln/B-LOC ./O") * 20
)


@pytest.fixture(scope="module")
def tagger():
    return Tagger.train(SPEECH)


@pytest.fixture(scope="module")
def finder():
    return Tagger.train(NAMES)


def words(sentence):
    return [word for word, _ in sentence]


def test_tokens_sentences_and_strings_get_the_same_tags(tagger):
    first, second = SPEECH[:2]
    for container in list, tuple, iter:
        assert tagger.tag(container(words(first))) == first
        assert tagger.tag(container([container(words(first)), [], words(second)])) == [
            first,
            [],
            second,
        ]
    assert tagger.tag("dogs bark.\nthe bark peels.") == first + second
    assert tagger.tag([]) == tagger.tag("") == tagger.tag(" \n") == tagger.tag_sents([]) == []


def test_many_sentences_keep_their_order_on_any_number_of_threads(tagger):
    rng = random.Random(0)
    vocabulary = ["dogs", "bark", "the", "new"]
    sentences = [rng.choices(vocabulary, k=rng.randrange(40)) for _ in range(6000)]
    expected = [tagger.tag(sentence) for sentence in sentences]
    assert tagger.tag_sents(sentences, threads=1) == expected
    assert tagger.tag_sents(iter(sentences), threads=3) == expected


@pytest.mark.parametrize("is_on", [False, True])
def test_the_garbage_collector_is_left_as_it_was(tagger, is_on):
    (gc.enable if is_on else gc.disable)()
    tagger.tag(["dogs"] * 1000)
    found = gc.isenabled()
    gc.enable()
    assert found == is_on


def test_probabilities_come_with_the_same_tags(tagger):
    weighed = tagger.tag(words(SPEECH[1]), probabilities=True)
    assert [(word, tag) for word, tag, _ in weighed] == SPEECH[1]
    assert all(0.5 < probability <= 1 for *_, probability in weighed)
    assert tagger.tag_sents([words(SPEECH[1])], probabilities=True) == [weighed]


@pytest.mark.parametrize("probabilities", [False, True])
def test_any_token_comes_back_as_it_went_in(tagger, probabilities):
    tokens = ["", " ", "👩‍👩‍👧", "\ud800", "a\udfffb", "漢字", "ᚠᚢ", "\0", "x" * 300, "İ"] * 10_000
    tagged = tagger.tag(tokens, probabilities=probabilities)
    assert all(found[0] is token for found, token in zip(tagged, tokens, strict=True))
    assert {found[1] for found in tagged} <= set(tagger.tags)


def test_entities_have_character_offsets_in_a_string(finder):
    text = "😀  we left Köln.\n\n\ud83d.\n\nZoë  Brontë left Köln."
    found = [entity for entity in finder.entities(text) if "\ud83d" not in entity.text]
    expected = [("LOC", "Köln"), ("PER", "Zoë  Brontë"), ("LOC", "Köln")]
    assert [entity[:2] for entity in found] == expected
    assert all(text[entity.start : entity.end] == entity.text for entity in found)


def test_entities_have_token_offsets_in_a_list(finder, tagger):
    expected = [Entity("PER", "Zoë Brontë", 0, 2), Entity("LOC", "Köln", 3, 4)]
    assert finder.entities(words(NAMES[0])) == expected
    assert finder.entities([[], iter(words(NAMES[0]))]) == [[], expected]
    assert finder.entities([]) == finder.entities("") == []
    with pytest.raises(ValueError, match="marks no entities"):
        tagger.entities("dogs")


def test_scores_are_those_counted_by_hand(tagger, finder):
    scores = tagger.evaluate(parse("dogs/NOUN bark/NOUN ./PUNCT", "dogs/NOUN bark/VERB ./PUNCT"))
    assert (scores.accuracy, scores.known, scores.unknown) == (5 / 6, (5 / 6, 6, 5), (None, 0, 0))
    assert (scores.confusions, scores.f1) == ([("NOUN", "VERB", 1)], None)
    assert "0.8333" in repr(scores)
    scores = finder.evaluate(parse("Zoë/B-PER Brontë/E-PER left/O Köln/O ./O"))
    assert (scores.accuracy, scores.precision, scores.recall, scores.f1) == (0.8, 0.5, 1, 2 / 3)
    assert scores.types == {"LOC": (0, 0, 0, 0, 1, 0), "PER": (1, 1, 1, 1, 1, 1)}


def test_files_and_sentences_train_the_same_tagger(tagger, tmp_path):
    halves = [tmp_path / "a.conll", tmp_path / "b.conll"]
    for path in halves:
        lines = ("".join(f"{w}\t{tag}\t{len(w)}\n" for w, tag in one) for one in SPEECH[:20])
        path.write_text("\n".join(lines))
    assert spalier.read_corpus(halves, tags=2) == SPEECH
    assert spalier.read_corpus(str(halves[0]), tags=2) == SPEECH[:20]
    unseen = ["the", "cats", "bark"]
    for other in Tagger.train(halves, tags=2), Tagger.train(map(iter, SPEECH), threads=1):
        assert other.tag(unseen, probabilities=True) == tagger.tag(unseen, probabilities=True)
    assert tagger.accuracy(halves[0], tags=2) == 1
    assert Tagger.train(halves, tags=3).evaluate(halves).tokens == 140
    with pytest.raises(ValueError, match=r"a\.conll: .* as in tags=\d"):
        Tagger.train(halves)


def test_a_tagger_survives_a_file_and_a_pickle(finder, tmp_path):
    finder.save(path := tmp_path / "names.tagger")
    for copy in Tagger.load(path), pickle.loads(pickle.dumps(finder)):
        assert copy.tag(words(NAMES[0])) == NAMES[0]
        assert repr(copy) == "<Tagger, hmm, 5 IOB2 tags: B-LOC B-PER I-LOC I-PER O>"
    with pytest.raises(ValueError, match=r"Tagger\.load"):
        spalier.load(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match=r"names\.tagger: the tagger is damaged"):
        Tagger.load(path)
    with pytest.raises(FileNotFoundError):
        Tagger.load(tmp_path / "absent")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.tag(["a", None]), "token 1: expected a string, not None"),
        (lambda t: t.tag([["a"], ["b", 3]]), "sentence 1, token 1: expected a string, not 3"),
        (lambda t: t.tag(b"dogs"), "not b'dogs'"),
        (lambda t: t.tag_sents(["dogs bark"]), "sentence 0: expected a list of strings"),
        (lambda t: t.tag(None), "expected a string, or a list"),
        (lambda t: t.tag(["a"], threads=0), "threads must be"),
        (lambda t: t.evaluate([[]]), "no tagged words"),
        (lambda _: Tagger(), "Tagger.train"),
        (lambda _: Tagger.train([]), "no tagged words"),
        (lambda _: Tagger.train(None), "corpus must be"),
        (lambda _: Tagger.train([[("a", "X")], [("b", None)]]), "sentence 1, token 0"),
        (lambda _: Tagger.train([[("a", "X", "Y")]]), r"expected a \(word, tag\) pair"),
        (lambda _: Tagger.train([("to", "IN"), ("be", "VB")]), "in a list of sentences"),
        (lambda _: Tagger.train(SPEECH, tags="upos"), "leave them out"),
        (lambda _: Tagger.train(SPEECH, method="crf"), "choose hmm"),
    ],
)
def test_wrong_input_is_named(tagger, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(tagger)


def test_ctrl_c_stops_endless_tagging(finder):
    # The timer can fire only because tagging lets go of the GIL.
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        finder.tag_sents(itertools.repeat(["left"] * 1000))


def test_russian_is_tagged_well():
    if "SPALIER_DATA" not in os.environ:
        pytest.skip("SPALIER_DATA is not set")
    folder = Path(os.environ["SPALIER_DATA"], "text")
    tagger = Tagger.train(folder / "ru_taiga-ud-train.conllu.gz")
    scores = tagger.evaluate(folder / "ru_taiga-ud-dev.conllu.gz")
    assert scores.tokens == 10_094
    assert scores.accuracy >= 0.90
