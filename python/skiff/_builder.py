from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from skiff import _core, errors
from skiff._arrays import TensorLike, as_array
from skiff._inputs import Variable, variable_of
from skiff._options import Names, list_of
from skiff._program import Program
from skiff._registry import describe

Slots = Mapping[str, Names]
Attributes = Mapping[str, object]


class ProgramBuilder:
    """Builds a program one operator at a time. Variables go by their names.

    Whatever is wrong with an operator is raised as it is added, and leaves no trace.
    """

    def __init__(self) -> None:
        self._core = _core.ProgramBuilder()

    def data(
        self, name: str, shape: Sequence[int], dtype: DTypeLike = "float32", lod_level: int = 0
    ) -> str:
        """The next input. -1 is a size that each run chooses."""
        self._core.data(name, shape, _dtype_name(dtype), lod_level)
        return name

    def parameter(self, name: str, value: TensorLike) -> str:
        self._core.parameter(name, as_array(value))
        return name

    def fetch(self, *names: str) -> None:
        """The next outputs."""
        for name in names:
            self._core.fetch(name)

    def op(self, type: str, inputs: Slots | None = None, attrs: Attributes | None = None) -> str:
        """Appends an operator with new variables for its outputs, and returns the first."""
        return self._core.op(type, _slots(inputs), _attributes(type, attrs))

    def append_op(
        self,
        type: str,
        inputs: Slots | None = None,
        outputs: Slots | None = None,
        attrs: Attributes | None = None,
    ) -> None:
        """Appends an operator whose outputs the caller names. They may exist already."""
        self._core.append_op(type, _slots(inputs), _slots(outputs), _attributes(type, attrs))

    def block(self, body: Callable[[], object]) -> object:
        """The value for a `sub_block` attribute: a new block, of the operators that `body` adds."""
        self._core.begin_block()
        try:
            body()
        finally:
            block = self._core.end_block()
        return block

    def var(self, name: str) -> Variable:
        """With the dtype and shape that have been worked out."""
        return variable_of(self._core.var(name))

    def build(self) -> Program:
        """A copy of what has been built so far."""
        return Program(self._core.build())


def _dtype_name(dtype: Any) -> str:
    return dtype if isinstance(dtype, str) else str(np.dtype(dtype).name)


def _slots(slots: Slots | None) -> dict[str, list[str]]:
    return {slot: list_of(names) for slot, names in (slots or {}).items()}


def _attributes(op_type: str, attrs: Attributes | None) -> dict[str, Any]:
    declared = describe(op_type).attrs
    values = {}
    for name, value in (attrs or {}).items():
        # Files have many attributes that mean nothing, but here it is a slip.
        if name not in declared:
            raise errors.InvalidArgument(
                f"{op_type} has no attribute {name!r}; it has {list(declared)}"
            )
        if declared[name].type == "dtype" and not isinstance(value, int):
            values[name] = _core.dtype_code(_dtype_name(value))
        else:
            values[name] = _plain(value)
    return values


def _plain(value: object) -> Any:
    """Without NumPy's types, and with one type in a list."""
    is_numpy = isinstance(value, np.generic | np.ndarray)
    return np.asarray(value).tolist() if is_numpy or isinstance(value, list | tuple) else value
