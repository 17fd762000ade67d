"""Matches a call's arguments with a program's inputs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from skiff import _core, errors
from skiff._arrays import DTYPES, Array, LoDArray, TensorLike, as_array

Inputs = Mapping[str, TensorLike]
Feed = tuple[Array, list[list[int]]]


class Variable(NamedTuple):
    """What a program declares of a variable. Its sizes are hints, and -1 is unknown."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    lod_level: int


def variable_of(desc: _core.VarDesc) -> Variable:
    return Variable(desc.name, desc.dtype, tuple(desc.shape), desc.lod_level)


def match(
    variables: Sequence[Variable], positional: Sequence[TensorLike | Inputs], named: Inputs
) -> dict[str, Feed]:
    """One feed for each variable. A positional argument that is a mapping gives inputs by name."""
    names = [variable.name for variable in variables]
    ordered = [value for value in positional if not isinstance(value, Mapping)]
    if len(ordered) > len(names):
        raise errors.InvalidArgument(f"{len(ordered)} arrays are too many for the inputs {names}")
    given = dict(zip(names, ordered, strict=False))
    for mapping in (*(value for value in positional if isinstance(value, Mapping)), named):
        for name, value in mapping.items():
            if name not in names:
                raise errors.NotFound(f"the model has no input {name!r}; it has {names}")
            if name in given:
                raise errors.InvalidArgument(f"the input {name!r} is given twice")
            given[name] = value
    if missing := [name for name in names if name not in given]:
        raise errors.InvalidArgument(f"the inputs {missing} are missing")
    return {variable.name: to_feed(variable, given[variable.name]) for variable in variables}


def to_feed(variable: Variable, value: TensorLike) -> Feed:
    try:
        array = as_array(value)
    except ValueError as error:
        raise errors.InvalidArgument(f"input {variable.name!r}: {error.args[0]}") from error
    wanted = DTYPES.get(variable.dtype, array.dtype)
    if array.dtype != wanted and isinstance(value, list | tuple | int | float):
        array = _convert_literal(array, variable.dtype)
    if array.dtype != wanted:
        raise errors.InvalidArgument(
            f"input {variable.name!r} must be {variable.dtype}, but is {array.dtype}; "
            + ("give its bits as uint16" if wanted == np.uint16 else "convert it with astype")
        )
    return array, value.lod if isinstance(value, LoDArray) else []


def _convert_literal(array: Array, dtype: str) -> Array:
    """Python's numbers have no dtype of their own. They may be rounded, but not cut short."""
    if dtype == "bfloat16":
        return array
    with np.errstate(invalid="ignore"):
        converted = array.astype(dtype)
    return converted if dtype.startswith("float") or np.array_equal(converted, array) else array
