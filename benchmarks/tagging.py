"""The taggers' scores on seven test sets, and their speed beside NLTK's on English EWT.

Reads the corpora from the folder that SPALIER_DATA names.
"""

from __future__ import annotations

import argparse
import gzip
import os
import random
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import nltk
import spalier
from nltk.tag.brill import fntbl37

import page
from timing import launched, timed

Sentences = list[list[tuple[str, str]]]

EWT = ["en_ewt-ud-train.conllu"], "en_ewt-ud-test.conllu"
#: The files to train on, the file to test on, and the column of tags.
SETS = {
    "EWT UPOS": (*EWT, "upos"),
    "EWT XPOS": (*EWT, "xpos"),
    "German UPOS": (
        ["de_gsd-ud-dev.conllu", "de_pud-ud-test.conllu"],
        "de_gsd-ud-test.conllu",
        "upos",
    ),
    "Russian UPOS": (["ru_taiga-ud-train.conllu"], "ru_taiga-ud-test.conllu", "upos"),
    "UNER F1": (["uner_en_ewt-train.iob2"], "uner_en_ewt-test.iob2", None),
    "WikiGold F1": (["wikigold-train.conll"], "wikigold-test.conll", None),
    "WNUT F1": (["wnut17-train.conll"], "wnut17-test.conll", None),
}
#: The command line tags so many copies of the test file, a million tokens, from start to exit.
COPIES = 40


@dataclass
class Corpora:
    folder: Path
    #: Use only so many sentences of each corpus.
    most: int | None

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.gz"

    def read(self, title: str) -> tuple[Sentences, Sentences]:
        training, test, tags = SETS[title]
        train, held_out = (
            spalier.read_corpus(map(self.path, names), tags=tags)[: self.most]
            for names in (training, [test])
        )
        return train, held_out

    def text(self, name: str) -> str:
        whole = gzip.decompress(self.path(name).read_bytes()).decode()
        return "\n\n".join(whole.strip().split("\n\n")[: self.most]) + "\n\n"


def best(call: Callable[[], object]) -> float:
    return min(timed(call)[1] for _ in range(3))


def scores(corpora: Corpora) -> str:
    rows = {"hmm": ["HMM"], "brill": ["Brill"]}
    for title in SETS:
        train, test = corpora.read(title)
        for method, row in rows.items():
            found = spalier.Tagger.train(train, method=method).evaluate(test)
            row.append(f"{100 * (found.accuracy if found.f1 is None else found.f1):.2f}")
    return page.table(["Tagger", *SETS], rows.values())


def command_line(corpora: Corpora, tagger: Path) -> tuple[float, float]:
    """The seconds for each copy of the test file, and the peak megabytes."""
    file = tagger.with_name("input.conllu")
    file.write_text(corpora.text(EWT[1]) * COPIES, encoding="utf-8")
    command = [sys.executable, "-m", "spalier", "tagger", "tag", tagger, file]
    seconds, peaks = zip(*(launched(command) for _ in range(3)), strict=True)
    return min(seconds) / COPIES, max(peaks)


def speed(corpora: Corpora) -> str:
    train, test = corpora.read("EWT UPOS")
    sentences = [[word for word, _ in sentence] for sentence in test]
    tagger, tnt = spalier.Tagger.train(train), nltk.TnT(C=True)
    tnt.train(train)
    times = {
        "NLTK's TnT": best(lambda: tnt.tag_sents(sentences)),
        "Python, `tag_sents`": best(lambda: tagger.tag_sents(sentences)),
        "Python, `tag_sents`, one thread": best(lambda: tagger.tag_sents(sentences, threads=1)),
        "Python, `tag` on each sentence": best(lambda: [tagger.tag(one) for one in sentences]),
    }
    with tempfile.TemporaryDirectory() as folder:
        tagger.save(saved := Path(folder, "ewt.tagger"))
        loading = best(lambda: spalier.Tagger.load(saved))
        times["`spalier tagger tag`"], megabytes = command_line(corpora, saved)
    tokens, slowest = sum(map(len, sentences)), times["NLTK's TnT"]
    rows = [[name, f"{tokens / s:,.0f}", f"{slowest / s:.1f}×"] for name, s in times.items()]
    return (
        page.table(["Tagging", "Tokens a second", "Speed"], rows)
        + f"\n\nThe tagger loads in {loading:.3f} s, and the command peaks at {megabytes:.0f} MB."
    )


def nltk_perceptron(train: Sentences) -> nltk.tag.TaggerI:
    random.seed(0)
    tagger = nltk.PerceptronTagger(load=False)
    tagger.train(train)
    return tagger


def nltk_brill(train: Sentences) -> nltk.tag.TaggerI:
    """Like ours, it starts from each word's commonest tag, or its suffix's."""
    commonest = nltk.FreqDist(tag for sentence in train for _, tag in sentence).max()
    suffixes = nltk.AffixTagger(train, backoff=nltk.DefaultTagger(commonest))
    start = nltk.UnigramTagger(train, backoff=suffixes)
    return nltk.BrillTaggerTrainer(start, fntbl37(), deterministic=True).train(train, max_rules=200)


def training(corpora: Corpora, method: str, name: str, peer: Callable[..., object]) -> str:
    train, test = corpora.read("EWT UPOS")
    theirs = timed(lambda: peer(train))
    ours = timed(lambda: spalier.Tagger.train(train, method=method))
    rows = [
        [title, f"{seconds:.2f}", f"{theirs[1] / seconds:.1f}×", f"{100 * one.accuracy(test):.2f}"]
        for title, (one, seconds) in {name: theirs, f"spalier, {method}": ours}.items()
    ]
    return page.table(["Training", "Seconds", "Speed", "Accuracy"], rows)


PARTS: dict[str, Callable[[Corpora], str]] = {
    "scores": scores,
    "speed": speed,
    "perceptron": lambda corpora: training(corpora, "hmm", "NLTK's perceptron", nltk_perceptron),
    "brill": lambda corpora: training(corpora, "brill", "NLTK's Brill, 200 rules", nltk_brill),
}


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark tagging", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}")
    parser.add_argument("--sentences", type=int, metavar="N", help="only N of each corpus")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}: choose among {', '.join(PARTS)}")
    if "SPALIER_DATA" not in os.environ:
        parser.error("set SPALIER_DATA to the folder that holds text/")
    corpora = Corpora(Path(os.environ["SPALIER_DATA"], "text"), arguments.sentences)
    for part in arguments.parts or PARTS:
        print(PARTS[part](corpora), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
