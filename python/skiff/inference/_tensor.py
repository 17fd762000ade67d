import operator
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field

from skiff import _core, errors
from skiff._arrays import DTYPES, Array, TensorLike, as_array

from ._enums import DataType
from ._subset import SubsetOfPaddle
from ._threads import Ownership, Turns


@dataclass
class Requests:
    """What a predictor and its tensors know of the request in hand."""

    turns: Turns = field(default_factory=Turns)
    # The last thread to set an input. The outputs are meant for it, whichever thread runs.
    owner: threading.Thread = field(default_factory=threading.current_thread)
    is_answered: bool = False


class Tensor(SubsetOfPaddle):
    """An input or an output of a predictor. It stays valid across runs and shapes, and keeps the
    predictor alive."""

    def __init__(
        self, tensor: _core.Tensor, requests: Requests, input_desc: _core.VarDesc | None = None
    ) -> None:
        self._tensor = tensor
        self._requests = requests
        self._is_input = input_desc is not None
        self._declared_dtype = "float32" if input_desc is None else input_desc.dtype
        self._ownership = Ownership(tensor.name)
        self._external: Array | None = None

    def copy_from_cpu(self, data: TensorLike, /) -> None:
        """Sets an input's shape, dtype and elements, from any array or DLPack tensor."""
        array = as_array(data)
        with self._requests.turns.take():
            self._set(array)

    def share_external_data(self, data: TensorLike, /) -> None:
        """Each run reads the input from `data` as that then is, until it is set again."""
        array = as_array(data)
        with self._requests.turns.take():
            self._set(array)
            self._external = array

    def reshape(self, shape: Iterable[int], /) -> None:
        """copy_from_cpu sets the shape anyway."""
        sizes = [operator.index(size) for size in shape]
        with self._requests.turns.take():
            self._begin_write()
            self._tensor.shape = sizes

    def set_lod(self, lod: Iterable[Iterable[int]], /) -> None:
        """For each level, the offsets at which its sequences start, and then its end."""
        levels = [[operator.index(offset) for offset in level] for level in lod]
        if any(offset < 0 for level in levels for offset in level):
            raise errors.InvalidArgument(f"the LoD {levels} has a negative offset")
        with self._requests.turns.take():
            self._begin_write()
            self._tensor.lod = levels

    def copy_to_cpu(self) -> Array:
        """A new array, which later runs leave alone."""
        with self._requests.turns.take():
            return self._copy_out()

    def shape(self) -> list[int]:
        """As in Paddle, it is [0] until it is set."""
        shape = self._tensor.shape
        return shape if shape or self._tensor.dtype in DTYPES else [0]

    def type(self) -> DataType:
        """Until an input is set, what the model declares."""
        dtype = self._tensor.dtype
        return DataType[(dtype if dtype in DTYPES else self._declared_dtype).upper()]

    def lod(self) -> list[list[int]]:
        return self._tensor.lod

    # The rest is called during a turn.

    def _begin_write(self) -> None:
        if not self._is_input:
            raise errors.PreconditionNotMet(f"{self._tensor.name} is an output, and cannot be set")
        self._requests.owner = threading.current_thread()
        self._ownership.note_write(self._requests.owner)

    def _set(self, array: Array) -> None:
        self._begin_write()
        self._external = None
        self._tensor.copy_from(array)

    def _hand_to_run(self) -> None:
        if self._external is not None:
            self._tensor.copy_from(self._external)
        self._ownership.note_read()

    def _copy_out(self) -> Array:
        self._ownership.check_is_intact()
        if not self._is_input:
            if not self._requests.is_answered:
                raise errors.PreconditionNotMet(
                    f"{self._tensor.name} holds no data: the predictor has not run, or its last "
                    "run failed"
                )
            self._ownership.note_read()
        return self._tensor.copy_out()
