from skiff import _core
from skiff._arrays import Array, TensorLike, as_array, with_lod
from skiff._inputs import Inputs, Variable, to_feed, variable_of
from skiff._options import Names, StrPath, list_of, make_config, opening


class Program:
    """A program and its parameters, from a file or a `ProgramBuilder`. It serves one thread."""

    def __init__(self, core: _core.Program) -> None:
        self._core = core

    @classmethod
    def load(cls, path: StrPath, params: StrPath | None = None) -> "Program":
        """From a folder, or a program file in any format."""
        with opening(path, params):
            return cls(_core.Program.load(path, params or ""))

    @classmethod
    def from_bytes(cls, program: bytes, params: bytes = b"") -> "Program":
        """From the contents of a program file and of a combined file of weights."""
        return cls(_core.Program.from_bytes(program, params))

    def save(self, folder: StrPath) -> None:
        """Writes model.pdmodel and, if there are parameters, model.pdiparams."""
        self._core.save(folder)

    @property
    def input_names(self) -> list[str]:
        return self._core.input_names()

    @property
    def output_names(self) -> list[str]:
        return self._core.output_names()

    @property
    def parameter_names(self) -> list[str]:
        return self._core.parameter_names()

    def var(self, name: str) -> Variable:
        return variable_of(self._core.var(name))

    def parameter(self, name: str) -> Array:
        """A copy of its value."""
        return self._core.parameter(name)

    def set_parameter(self, name: str, value: TensorLike) -> None:
        """The dtype and shape must stay as they are."""
        self._core.set_parameter(name, as_array(value))

    def append_backward(self, loss: str, parameters: Names = ()) -> dict[str, str]:
        """Derives the backward pass, by default for all parameters. Names each one's gradient."""
        return self._core.append_backward(loss, list_of(parameters))

    def append_cross_entropy(self, output: str, labels: TensorLike) -> tuple[str, str]:
        """Adds a classifier's loss, for labels like these. Names their new input, and the loss."""
        return self._core.append_cross_entropy(output, as_array(labels))

    def __str__(self) -> str:
        """As protobuf text."""
        return self._core.text()


class Executor:
    """Runs a `Program` on its own parameters. It prepares each run anew: to deploy, use `load`."""

    def __init__(
        self,
        *,
        threads: int | None = None,
        device: str = "cpu",
        optimize: bool = True,
        timeout: float | None = None,
    ) -> None:
        self._config = make_config(threads, device, optimize, timeout)

    def run(self, program: Program, feed: Inputs | None = None, fetch: Names = ()) -> list[Array]:
        """Returns the variables in `fetch`, or else the program's outputs.

        Parameters that the program writes keep their new values.
        """
        feeds = {name: to_feed(program.var(name), value) for name, value in (feed or {}).items()}
        results = program._core.run(feeds, list_of(fetch), self._config)
        return [with_lod(array, lod) for array, lod in results]
