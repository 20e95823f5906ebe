"""Small conversions that the public classes share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
#: The first step of each sequence, and the state before it.
Beginnings: TypeAlias = tuple[list[int], list[int]]
_Array = TypeVar("_Array", bound=NDArray[Any])


class Immutable:
    """A value whose attributes cannot be set from outside."""

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable: build a new one to set {name}")


def read_only(array: _Array) -> _Array:
    """Writing to a copy of a parameter would change nothing, so it should fail."""
    array.setflags(write=False)
    return array


def names(argument: str, given: Iterable[object] | None) -> list[str] | None:
    """Names as strings. A string is a list of its characters, and booleans are 0 and 1."""
    if given is None:
        return None
    if not isinstance(given, Iterable) or isinstance(given, set | frozenset):
        raise TypeError(f"{argument} must be a list of names, not {given!r}")
    return [str(int(name) if isinstance(name, bool | np.bool_) else name) for name in given]


def one_or_more(argument: str, given: object) -> list[str]:
    """Names as strings, where a single name need not be in a list."""
    if given is None or (type(given) is tuple and not given):
        return []
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [str(given)]
    return names(argument, given) or []


def text(argument: str, given: str | None) -> str | None:
    """An option that is a name, if it is given."""
    if given is not None and not isinstance(given, str):
        raise TypeError(f"{argument} must be a name, not {given!r}")
    return given
