"""What callers may pass for a tensor, and what they get back."""

import operator
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skiff import errors


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> object: ...


Array = NDArray[Any]
TensorLike = ArrayLike | SupportsDLPack

# NumPy has no bfloat16: as in Paddle, uint16 holds its bits.
_NUMBERS = "bool uint8 int8 int16 int32 int64 float16 float32 float64"
DTYPES = {name: np.dtype(name) for name in _NUMBERS.split()} | {"bfloat16": np.dtype("uint16")}
_KNOWN = frozenset(DTYPES.values())


class LoDArray(np.ndarray[Any, np.dtype[Any]]):
    """An array whose rows are divided into sequences. Arrays that are derived from it have no LoD.

    `lod` has a list for each level: the offsets at which sequences start, and then the last's end.
    """

    _lod: tuple[tuple[int, ...], ...] = ()

    def __new__(cls, array: TensorLike, lod: Iterable[Iterable[int]]) -> "LoDArray":
        self = as_array(array).view(cls)
        self._lod = tuple(tuple(map(operator.index, level)) for level in lod)
        if not all(0 <= offset < 2**63 for level in self._lod for offset in level):
            raise errors.InvalidArgument(f"the LoD {self.lod} has an offset that is out of range")
        return self

    @property
    def lod(self) -> list[list[int]]:
        return [list(level) for level in self._lod]

    def __reduce__(self) -> tuple[Any, ...]:
        return LoDArray, (np.asarray(self), self._lod)


def with_lod(array: Array, lod: list[list[int]]) -> Array:
    return LoDArray(array, lod) if lod else array


class _Capsule:
    """What `to_dlpack` returns in Paddle and PyTorch, in the form that NumPy takes."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_: object) -> object:
        return self._capsule


def as_array(value: object) -> Array:
    """An array that _core can read. It shares the value's memory unless the bytes need swapping."""
    if type(value).__name__ == "PyCapsule":
        value = _Capsule(value)
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        try:
            value = np.from_dlpack(value)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            raise errors.InvalidArgument(
                f"a DLPack tensor must be on the CPU, with one of NumPy's dtypes: {error}"
            ) from error
    array = np.asarray(value)
    if array.dtype.byteorder in "<>":
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype not in _KNOWN:
        raise errors.InvalidArgument(f"a tensor cannot be {array.dtype}; the dtypes are {_NUMBERS}")
    return array
