from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from skiff import _core, errors
from skiff._arrays import Array, TensorLike, as_array

from ._config import Config
from ._subset import SubsetOfPaddle
from ._tensor import Requests, Tensor


class Output(np.ndarray[Any, np.dtype[Any]]):
    """What run(inputs) gives: an array, with the method that callers expect of a paddle.Tensor."""

    def numpy(self) -> Array:
        return np.asarray(self)


class Predictor(SubsetOfPaddle):
    """A loaded model. It serves one thread at a time; for more, clone it."""

    def __init__(self, config: Config, /) -> None:
        self._adopt(config._load())

    @classmethod
    def _around(cls, core: _core.Predictor) -> "Predictor":
        predictor = cls.__new__(cls)
        predictor._adopt(core)
        return predictor

    def _adopt(self, core: _core.Predictor) -> None:
        self._core = core
        self._requests = requests = Requests()
        self._inputs = {
            name: Tensor(core.input(name), requests, core.input_desc(name))
            for name in core.input_names
        }
        self._outputs = {name: Tensor(core.output(name), requests) for name in core.output_names}

    def get_input_names(self) -> list[str]:
        return self._core.input_names

    def get_output_names(self) -> list[str]:
        return self._core.output_names

    def get_input_handle(self, name: str, /) -> Tensor:
        return _find(self._inputs, name, "input")

    def get_output_handle(self, name: str, /) -> Tensor:
        return _find(self._outputs, name, "output")

    @overload
    def run(self) -> None: ...
    @overload
    def run(self, inputs: Sequence[TensorLike]) -> list[Output]: ...
    def run(self, inputs: Sequence[TensorLike] | None = None) -> list[Output] | None:
        """On what the input handles hold; or on a list of arrays, giving a list of the outputs."""
        with self._requests.turns.take():
            if inputs is None:
                self._run()
                return None
            self._feed(inputs)
            self._run()
            return [self._outputs[n]._copy_out().view(Output) for n in self.get_output_names()]

    def clone(self) -> "Predictor":
        """Shares the weights, and has its own inputs, outputs and working memory."""
        return self._around(self._core.clone())

    def cancel(self) -> bool:
        """Skiff's own: from any thread, ends the run in progress. False if there is none."""
        return self._core.cancel()

    def try_shrink_memory(self) -> int:
        """Frees nothing. Clients call this after every run because Paddle's memory grows with each
        new shape, whereas Skiff's is bounded by the largest."""
        return 0

    def clear_intermediate_tensor(self) -> None:
        """Frees nothing, for the same reason."""

    def _feed(self, inputs: Sequence[TensorLike]) -> None:
        if not isinstance(inputs, list | tuple) or len(inputs) != len(self._inputs):
            raise errors.InvalidArgument(
                f"run takes a list with one array for each of {self.get_input_names()}"
            )
        for handle, value in zip(self._inputs.values(), inputs, strict=True):
            handle._set(as_array(value))

    def _run(self) -> None:
        for handle in self._inputs.values():
            handle._ownership.check_is_intact()
        for handle in self._inputs.values():
            handle._hand_to_run()
        for handle in self._outputs.values():
            handle._ownership.note_write(self._requests.owner)
        self._requests.is_answered = False
        self._core.run()
        self._requests.is_answered = True


def _find(handles: dict[str, Tensor], name: str, kind: str) -> Tensor:
    if name not in handles:
        raise errors.NotFound(f"the model has no {kind} {name}; it has {list(handles)}")
    return handles[name]


def create_predictor(config: Config, /) -> Predictor:
    return Predictor(config)


class PredictorPool:
    """Clones for so many threads. They share out the cores, unless the config sets a number."""

    def __init__(self, config: Config, size: int = 1, /) -> None:
        if size < 1:
            raise errors.InvalidArgument(f"a pool cannot have {size} predictors")
        first = Predictor._around(config._load(predictors=size))
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int, /) -> Predictor:
        if not 0 <= index < len(self._predictors):
            raise errors.OutOfRange(f"a pool of {len(self._predictors)} has no predictor {index}")
        return self._predictors[index]

    retrive = retrieve  # As Paddle 2 spells it.
