"""Finding the genes of bacteria and archaea."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, SupportsBytes, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from . import _core as core
from ._layout import FLAT
from ._model import _path

_File: TypeAlias = "str | os.PathLike[str]"
_Bases: TypeAlias = str | bytes | bytearray | SupportsBytes
_Genome: TypeAlias = "_File | _Bases | Mapping[Any, _Bases] | Iterable[_Bases]"

#: Neither a header nor compression.
_BARE = re.compile(rb"[A-Za-z\s*.-]*")
#: A string with a header or a line break, or one that is too long or too plain for a file's name.
_NO_NAME = re.compile(r"\s*>.*|[^\n]*\n.*|[^/\\]{256,}|[A-Z*]*|[ACGTUNacgtun]*", re.DOTALL)


class Gene(NamedTuple):
    """A protein-coding gene.

    Attributes:
        id: Its name in the files: the record's, and its number there from 1.
        record: The name of the record.
        start: The lower end on either strand, counted from 0.
        end: The upper end, excluded, so that `start:end` is a slice of the record. It passes the
            record's length if the gene crosses the origin.
        strand: "+" or "-".
        score: Its natural log-odds against non-coding sequence.
        has_start: False if the gene is cut off before its start codon.
        has_stop: False if it is cut off before its stop codon.
        protein: The amino acids, without the stop.
        sequence: The bases of the coding strand, with the stop codon.
    """

    id: str
    record: str
    start: int
    end: int
    strand: str
    score: float
    has_start: bool
    has_stop: bool
    protein: str
    sequence: str

    @property
    def partial(self) -> bool:
        """Whether either end is cut off."""
        return not (self.has_start and self.has_stop)


class GeneModel:
    """What the finder learned from a genome: `find_genes(genome).model`."""

    _core: core.GeneModel

    def __init__(self, *_: object, **__: object) -> None:
        raise TypeError("get a gene model from find_genes(genome).model or GeneModel.load(path)")

    @classmethod
    def _wrap(cls, inner: core.GeneModel) -> GeneModel:
        model = cls.__new__(cls)
        model._core = inner
        return model

    @classmethod
    def load(cls, path: _File) -> GeneModel:
        """Read what `save` or `spalier genes --save-model` wrote."""
        return cls._wrap(core.GeneModel.load(_path(path)))

    def save(self, path: _File) -> None:
        """Write the model as JSON."""
        self._core.save(_path(path))

    @property
    def table(self) -> int:
        """The translation table, 11 or 4."""
        return self._core.table

    def __getstate__(self) -> str:
        return self._core.to_json()

    def __setstate__(self, state: str) -> None:
        self._core = core.GeneModel(state)

    def __repr__(self) -> str:
        return f"GeneModel(table={self.table})"


class Genes(Sequence[Gene]):
    """The genes that `find_genes` found, record by record, and the `model` that found them."""

    def __init__(self, inner: core.Annotation) -> None:
        self._core = inner
        self.model = GeneModel._wrap(inner.model())

    def __len__(self) -> int:
        return len(self._core)

    @overload
    def __getitem__(self, index: int) -> Gene: ...
    @overload
    def __getitem__(self, index: slice) -> list[Gene]: ...
    def __getitem__(self, index: int | slice) -> Gene | list[Gene]:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no gene {index} among {len(self)}")
        return Gene(*self._core.gene(index % len(self)))

    def to_frame(self) -> Any:
        """Return a data frame with a row for each gene, and the fields of `Gene` as columns."""
        genes = list(self)
        numbers = {"start": int, "end": int, "score": float, "has_start": bool, "has_stop": bool}
        # As NumPy's strings, every sequence would take the room of the longest.
        words = object if genes else str
        columns: dict[str, NDArray[Any]] = {
            name: np.array([getattr(gene, name) for gene in genes], numbers.get(name, words))
            for name in Gene._fields
        }
        return FLAT.frames(columns, dict)

    def write_gff(self, path: _File) -> None:
        """Write GFF3, in which positions count from 1 and include the end."""
        self._core.write_gff(_path(path))

    def write_proteins(self, path: _File) -> None:
        """Write each gene's `protein` as FASTA."""
        self._core.write_proteins(_path(path))

    def write_nucleotides(self, path: _File) -> None:
        """Write each gene's `sequence` as FASTA."""
        self._core.write_nucleotides(_path(path))

    def __getstate__(self) -> tuple[bytes, GeneModel]:
        return self._core.genome(), self.model

    def __setstate__(self, state: tuple[bytes, GeneModel]) -> None:
        genome, self.model = state
        self._core = core.Annotation(genome, None, False, self.model._core, None)

    def __repr__(self) -> str:
        return f"Genes({len(self)} genes, table={self.model.table})"


def find_genes(
    genome: _Genome,
    *,
    table: int | None = None,
    circular: bool = False,
    model: GeneModel | _File | None = None,
    threads: int | None = None,
) -> Genes:
    """Find the protein-coding genes of a bacterium or an archaeon, training on the genome itself.

    Args:
        genome: The path of a FASTA file; FASTA or bare bases, as a string or bytes; a dict from
            headers to bases; or a list of sequences, which are named 1, 2 and so on.
        table: The translation table, 11 or 4. By default it is detected.
        circular: Take every record as circular, and not only those whose header says so.
        model: A model or its file, to use in place of training: for short contigs, say.
        threads: The most threads to use. It changes no result.
    """
    if not isinstance(circular, bool | np.bool_):
        raise TypeError(f"circular must be True or False, not {circular!r:.80}")
    if isinstance(model, str | os.PathLike):
        model = GeneModel.load(model)
    if not isinstance(model, GeneModel | None):
        raise TypeError(f"model must be the .model of earlier genes or its file, not {model!r:.80}")
    inner = None if model is None else model._core
    return Genes(core.Annotation(_as_fasta(genome), table, bool(circular), inner, threads))


def _as_fasta(genome: Any) -> str | bytes:
    """The name of a FASTA file, or the content of one."""
    if isinstance(genome, os.PathLike) or _is_file(genome):
        return _path(genome)
    if isinstance(genome, str) and not _NO_NAME.fullmatch(genome):
        return genome
    if isinstance(genome, _Bases):
        content = _as_bytes(genome)
        return b">1\n" + content if _BARE.fullmatch(content) else content
    if not isinstance(genome, Iterable) or isinstance(genome, set | frozenset):
        raise TypeError(
            f"genome must be a path, bases, or a dict or list of them, not {genome!r:.80}"
        )
    records = genome.items() if isinstance(genome, Mapping) else enumerate(genome, 1)
    return b"".join(_record(header, bases) for header, bases in records)


def _record(header: object, bases: object) -> bytes:
    if isinstance(bases, os.PathLike) or _is_file(bases):
        raise TypeError(f"genome lists the file {bases}; give one path, or the bases themselves")
    if not isinstance(bases, _Bases):
        raise TypeError(f"genome: record {header} must be a string of bases, not {bases!r:.80}")
    line = " ".join(str(header).split()).removeprefix(">")
    return b">%b\n%b\n" % (line.encode(), _as_bytes(bases))


def _is_file(name: object) -> bool:
    return isinstance(name, str) and os.path.isfile(name)


def _as_bytes(bases: _Bases) -> bytes:
    return bases.encode() if isinstance(bases, str) else bytes(bases)
