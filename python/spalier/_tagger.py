"""Part-of-speech and named-entity taggers."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Literal, NamedTuple, TypeAlias, overload

from . import _core as core
from ._model import _path
from ._tagger_scores import TaggerEvaluation
from ._values import text

_File: TypeAlias = "str | os.PathLike[str]"
_Corpus: TypeAlias = "_File | Iterable[_File] | Iterable[Iterable[tuple[str, str]]]"
_Tagged: TypeAlias = list[tuple[str, str]]
_Weighed: TypeAlias = list[tuple[str, str, float]]
#: A string is itself an iterable of strings, so the type names the containers.
_Sentences: TypeAlias = Iterable[list[str]] | Iterable[tuple[str, ...]]

_SURROGATE = re.compile("[\ud800-\udfff]")


class Entity(NamedTuple):
    """A named entity. `start:end` is its slice of the string, or of the tokens, that held it."""

    type: str
    text: str
    start: int
    end: int


class Rule(NamedTuple):
    """A rule of a Brill tagger, with the errors that it `mended` and `made` in training."""

    old: str
    new: str
    condition: str
    mended: int
    made: int
    text: str

    def __str__(self) -> str:
        return self.text


class Tagger:
    """Gives each word of a sentence a tag. `Tagger.train` and `Tagger.load` make one.

    `threads` limits the threads of a call, and changes no result.
    """

    _core: core.Tagger

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError("make a tagger with Tagger.train(corpus) or Tagger.load(path)")

    @classmethod
    def _wrap(cls, inner: core.Tagger) -> Tagger:
        tagger = cls.__new__(cls)
        tagger._core = inner
        return tagger

    @classmethod
    def train(
        cls,
        corpus: _Corpus,
        *,
        tags: str | int | None = None,
        words: int | None = None,
        format: str | None = None,
        method: str = "hmm",
        rules: int | None = None,
        min_gain: int | None = None,
        threads: int | None = None,
    ) -> Tagger:
        """Learn from tagged sentences.

        Args:
            corpus: A file, several files, or any iterable of sentences of `(word, tag)` pairs.
            tags: Where files have their tags: "upos", "xpos", or a column counted from 1.
            words: The column of the words, if it is not the usual one.
            format: "conllu", "columns" or "slash", if the files' content leaves it open.
            method: "hmm" or "brill".
            rules: The most rules that "brill" learns; by default 2,000.
            min_gain: How many more errors a rule must mend than it makes; by default 3.
            threads: At most so many; by default, one per core.
        """
        given = _corpus(corpus, tags, words, format)
        sentences = given.read() if isinstance(given, core.Files) else given
        method = text("method", method) or "hmm"
        return cls._wrap(core.Tagger.train(sentences, method, rules, min_gain, threads))

    @classmethod
    def load(cls, path: _File) -> Tagger:
        """Read a file that `save` or `spalier tagger train` wrote."""
        return cls._wrap(core.Tagger.load(_path(path)))

    def save(self, path: _File) -> None:
        """Write the tagger to one file."""
        self._core.save(_path(path))

    @property
    def method(self) -> str:
        """How the tagger works."""
        return self._core.method

    @property
    def tags(self) -> list[str]:
        """Every tag that it can give."""
        return sorted(self._core.names)

    @property
    def scheme(self) -> str | None:
        """How its tags mark entities, if they do: "IOB1", "IOB2", "BIOES" or "BILOU"."""
        return self._core.scheme

    @property
    def rules(self) -> list[Rule]:
        """The rules of a Brill tagger, in the order in which they apply. Others have none."""
        return [Rule(*fields) for fields in self._core.rules()]

    @overload
    def tag(
        self,
        tokens: Iterable[str],
        *,
        probabilities: Literal[False] = False,
        threads: int | None = None,
    ) -> _Tagged: ...
    @overload
    def tag(
        self, tokens: Iterable[str], *, probabilities: Literal[True], threads: int | None = None
    ) -> _Weighed: ...
    @overload
    def tag(
        self, tokens: _Sentences, *, probabilities: bool = False, threads: int | None = None
    ) -> list[list[Any]]: ...
    def tag(
        self, tokens: Any, *, probabilities: bool = False, threads: int | None = None
    ) -> list[Any]:
        """The `(word, tag)` pairs of a list of tokens, or of a string, which is split first.

        A list of such lists gives a list of results. With `probabilities`, each pair becomes
        `(word, tag, posterior probability)`.
        """
        if type(tokens) is not list:
            if isinstance(tokens, str):
                sentences, _ = self._split(tokens)
                tagged = self._core.tag_all(sentences, probabilities, threads)
                return list(chain.from_iterable(tagged))
            tokens = _listed(tokens)
        if _are_sentences(tokens):
            return self._core.tag_all(tokens, probabilities, threads)
        return self._core.tag(tokens, probabilities, threads)

    @overload
    def tag_sents(
        self,
        sentences: Iterable[Iterable[str]],
        *,
        probabilities: Literal[False] = False,
        threads: int | None = None,
    ) -> list[_Tagged]: ...
    @overload
    def tag_sents(
        self,
        sentences: Iterable[Iterable[str]],
        *,
        probabilities: Literal[True],
        threads: int | None = None,
    ) -> list[_Weighed]: ...
    def tag_sents(
        self, sentences: Any, *, probabilities: bool = False, threads: int | None = None
    ) -> list[Any]:
        """`tag` for each of many lists of tokens, in parallel."""
        return self._core.tag_all(sentences, probabilities, threads)

    @overload
    def entities(self, text: Iterable[str], *, threads: int | None = None) -> list[Entity]: ...
    @overload
    def entities(self, text: _Sentences, *, threads: int | None = None) -> list[list[Entity]]: ...
    def entities(self, text: Any, *, threads: int | None = None) -> list[Any]:
        """The entities in a string, with character offsets, or in tokens, with token offsets.

        A list of lists of tokens gives a list of results.
        """
        if self.scheme is None:
            raise ValueError(
                f"this tagger marks no entities: its tags are {_some(self.tags)}; "
                "train one on tags such as B-PER, I-PER and O"
            )
        if isinstance(text, str):
            return self._entities_in_string(text, threads)
        given = _listed(text)
        are_several = _are_sentences(given)
        sentences = [given]
        if are_several:
            sentences = [list(one) if isinstance(one, Iterator) else one for one in given]
        found = [
            [Entity(kind, " ".join(tokens[start:end]), start, end) for kind, start, end in spans]
            for tokens, spans in zip(
                sentences, self._core.entities(sentences, threads), strict=True
            )
        ]
        return found if are_several else found[0]

    def _entities_in_string(self, text: str, threads: int | None) -> list[Entity]:
        sentences, bounds = self._split(text)
        found = []
        for tokens, spans in zip(bounds, self._core.entities(sentences, threads), strict=True):
            for kind, first, after in spans:
                start, end = tokens[first][0], tokens[after - 1][1]
                found.append(Entity(kind, text[start:end], start, end))
        return found

    def _split(self, text: str) -> tuple[list[list[str]], list[list[tuple[int, int]]]]:
        """The tokens of each sentence, and their bounds."""
        # UTF-8 has no surrogates. One character stands in for each, so that the offsets hold.
        bounds = self._core.split(_SURROGATE.sub("\ufffd", text))
        return [[text[start:end] for start, end in sentence] for sentence in bounds], bounds

    def evaluate(
        self,
        corpus: _Corpus,
        *,
        tags: str | int | None = None,
        words: int | None = None,
        format: str | None = None,
        threads: int | None = None,
    ) -> TaggerEvaluation:
        """Tag the words of a corpus, given as for `train`, and compare with its tags.

        Without `tags`, files are read for the kind of tags that the tagger learned.
        """
        report, scores = self._core.evaluate(_corpus(corpus, tags, words, format), threads)
        return TaggerEvaluation._of(json.loads(scores), report)

    def accuracy(self, corpus: _Corpus, **options: Any) -> float:
        """The fraction of a corpus's tokens that get their true tag. `options` go to `evaluate`."""
        return self.evaluate(corpus, **options).accuracy

    def __getstate__(self) -> bytes:
        return self._core.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self._core = core.Tagger(state)

    def __repr__(self) -> str:
        kind = f"{self.scheme} tags" if self.scheme else "tags"
        return f"<Tagger, {self.method}, {len(self.tags)} {kind}: {_some(self.tags)}>"


def read_corpus(
    path: _File | Iterable[_File],
    *,
    tags: str | int | None = None,
    words: int | None = None,
    format: str | None = None,
) -> list[_Tagged]:
    """The sentences of one or more files, as lists of `(word, tag)` pairs.

    The formats are CoNLL-U, CoNLL columns and `word/TAG`. The options are as in `Tagger.train`.
    """
    several = isinstance(path, Iterable) and not isinstance(path, str | bytes)
    return _files(_listed(path) if several else [path], tags, words, format).read().sentences()


def _corpus(given: Any, *options: Any) -> core.Corpus | core.Files:
    if isinstance(given, str | os.PathLike):
        return _files([given], *options)
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise TypeError(
            f"corpus must be files, or sentences of (word, tag) pairs, not {given!r:.80}"
        )
    items = iter(given)
    for first in items:
        items = chain([first], items)
        if isinstance(first, str | os.PathLike):
            return _files(items, *options)
        break
    if any(option is not None for option in options):
        raise ValueError("tags, words and format describe files; leave them out for sentences")
    return core.Corpus(items)


def _files(paths: Iterable[object], tags: object, words: object, format: str | None) -> core.Files:
    column = None if tags is None else str(tags)
    return core.Files([_path(path) for path in paths], column, words, text("format", format))


def _listed(tokens: Any) -> list[Any]:
    if not isinstance(tokens, Iterable) or isinstance(tokens, bytes | set | frozenset | dict):
        raise TypeError(f"expected a string, or a list of strings, not {tokens!r:.80}")
    return list(tokens)


def _are_sentences(items: list[Any]) -> bool:
    return bool(items) and not isinstance(items[0], (str, bytes)) and isinstance(items[0], Iterable)


def _some(names: Sequence[str], most: int = 8) -> str:
    return " ".join(names[:most]) + (" ..." if len(names) > most else "")
