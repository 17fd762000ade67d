"""What callers may pass for a tensor, and what they get back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skiff import errors

Array = NDArray[Any]

# NumPy has no bfloat16: as in Paddle, uint16 holds its bits.
_NUMBERS = "bool uint8 int8 int16 int32 int64 float16 float32 float64"
DTYPES = {name: np.dtype(name) for name in _NUMBERS.split()} | {"bfloat16": np.dtype("uint16")}
_KNOWN = frozenset(DTYPES.values())


def as_array(value: object) -> Array:
    """An array that _core can read. It shares the value's memory unless the bytes need swapping."""
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        try:
            value = np.from_dlpack(value)
        except (BufferError, RuntimeError, TypeError) as error:
            raise errors.InvalidArgument(
                f"a DLPack tensor must be on the CPU, with one of NumPy's dtypes: {error}"
            ) from error
    array = np.asarray(value)
    if array.dtype.byteorder in "<>":
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype not in _KNOWN:
        raise errors.InvalidArgument(f"a tensor cannot be {array.dtype}; the dtypes are {_NUMBERS}")
    return array
