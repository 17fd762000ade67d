from skiff import _core
from skiff._arrays import Array, TensorLike, with_lod
from skiff._inputs import Inputs, Variable, match, variable_of
from skiff._options import Names, StrPath, check_positive, list_of, make_config, opening
from skiff._pool import Pool
from skiff._program import Program


class Model:
    """A model that is ready to run, from `load`. Any number of threads may call it."""

    def __init__(self, predictor: _core.Predictor, concurrency: int) -> None:
        self._inputs = tuple(variable_of(predictor.input_desc(n)) for n in predictor.input_names)
        self._output_names = tuple(predictor.output_names)
        self._pool = Pool(predictor, concurrency)

    @property
    def inputs(self) -> tuple[Variable, ...]:
        return self._inputs

    @property
    def input_names(self) -> list[str]:
        return [variable.name for variable in self._inputs]

    @property
    def output_names(self) -> list[str]:
        return list(self._output_names)

    def __call__(self, /, *arrays: TensorLike | Inputs, **named: TensorLike) -> list[Array]:
        """Takes inputs in order, by name, or in a dict. Returns a new array for each output."""
        feeds = match(self._inputs, arrays, named)
        with self._pool.lend() as predictor:
            for name, (array, lod) in feeds.items():
                tensor = predictor.input(name)
                tensor.copy_from(array)
                tensor.lod = lod
            predictor.run()
            outputs = map(predictor.output, self._output_names)
            return [with_lod(output.copy_out(), output.lod) for output in outputs]

    def cancel(self) -> None:
        """Ends the calls that other threads have made so far, with `errors.Cancelled`."""
        self._pool.cancel()

    def __repr__(self) -> str:
        inputs = ", ".join(f"{v.name!r}: {v.dtype}{list(v.shape)}" for v in self._inputs)
        return f"<skiff.Model {{{inputs}}} -> {self.output_names}>"


def load(
    path: StrPath | Program,
    params: StrPath | None = None,
    *,
    threads: int | None = None,
    concurrency: int | None = None,
    device: str = "cpu",
    optimize: bool = True,
    memory_limit: int | None = None,
    timeout: float | None = None,
    fetch: Names = (),
) -> Model:
    """Loads a model, and prepares it to run.

    Args:
        path: A folder, a program file in any format, or a `Program`, which is copied.
        params: The file of weights, if it is not beside the program.
        threads: For each call. By default the cores, divided by `concurrency`.
        concurrency: The most calls that run at once; others wait. By default the cores, divided by
            `threads`, or 1 if neither is given.
        device: "cpu", "gpu:0", "opencl", or the name of a plug-in's device.
        optimize: Off, every operator runs as it is written.
        memory_limit: The most bytes that the weights and one call's tensors may take.
        timeout: The most seconds that loading, and then each run, may take.
        fetch: Variables that become outputs, after the model's own.
    """
    check_positive(threads=threads, concurrency=concurrency, memory_limit=memory_limit)
    cores = _core.default_threads()
    threads = min(threads or max(cores // (concurrency or 1), 1), cores)
    config = make_config(threads, device, optimize, timeout)
    config.set_memory_limit(int(memory_limit or 0))
    for name in list_of(fetch):
        config.add_fetch(name)
    if isinstance(path, Program):
        if params is not None:
            raise TypeError("a Program has its own parameters")
        predictor = _core.Predictor(path._core, config)
    else:
        config.set_model(path, params or "")
        with opening(path, params):
            predictor = _core.Predictor(config)
    return Model(predictor, concurrency or cores // threads)
