import dataclasses
from typing import Literal

from skiff import _core, errors
from skiff._arrays import Array, TensorLike
from skiff._inputs import Inputs, Variable, match, variable_of
from skiff._options import Names, StrPath, list_of, make_config
from skiff._program import Program


@dataclasses.dataclass(frozen=True)
class Optimizer:
    """How a `Trainer` updates parameters. The names and the defaults are Paddle's."""

    kind: Literal["sgd", "momentum", "adam", "adamw"] = "sgd"
    learning_rate: float = 0.001
    _: dataclasses.KW_ONLY
    weight_decay: float | None = None
    clip_global_norm: float = 0
    momentum: float = 0.9
    use_nesterov: bool = False
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    lazy_mode: bool = False


def _options_of(optimizer: Optimizer) -> _core.OptimizerOptions:
    kinds = _core.OptimizerKind.__members__
    if optimizer.kind not in kinds:
        raise errors.InvalidArgument(f"{optimizer.kind!r} is none of the optimizers {list(kinds)}")
    options = _core.OptimizerOptions()
    for name, value in (dataclasses.asdict(optimizer) | {"kind": kinds[optimizer.kind]}).items():
        setattr(options, name, value)
    return options


class Trainer:
    """Trains a copy of a program, one batch at a time. It serves one thread.

    Args:
        program: A `Program`, or its path.
        loss: A variable with one element.
        optimizer: With it, the backward pass and the updates are derived. Without, the program has
            its own.
        frozen: Shell patterns, such as "conv*", for parameters that keep their values.
        train_mode: Dropout and batch norms train, even in a program that was exported to infer.
        recompute: The backward pass computes activations again, which saves memory.
        outputs: Of the inference program. By default the program's own.
        seed: A step's random numbers follow from this and the step's number.
    """

    def __init__(
        self,
        program: Program | StrPath,
        loss: str,
        optimizer: Optimizer | None = None,
        *,
        frozen: Names = (),
        train_mode: bool = False,
        recompute: bool = False,
        outputs: Names = (),
        seed: int = 0,
        threads: int | None = None,
        device: str = "cpu",
        optimize: bool = True,
    ) -> None:
        if not isinstance(program, Program):
            program = Program.load(program)
        options = _core.TrainerOptions()
        options.loss = loss
        options.frozen = list_of(frozen)
        options.train_mode = train_mode
        options.outputs = list_of(outputs)
        options.seed = seed
        if optimizer is not None:
            options.optimizer = _options_of(optimizer)
        if recompute:
            options.enable_recompute()
        self._core = _core.Trainer(program._core, options, make_config(threads, device, optimize))
        self._inputs = tuple(map(variable_of, self._core.inputs()))

    @property
    def inputs(self) -> tuple[Variable, ...]:
        return self._inputs

    @property
    def trained_parameters(self) -> list[str]:
        return self._core.trained_parameters()

    @property
    def steps(self) -> int:
        return self._core.steps()

    @property
    def losses(self) -> list[float]:
        return self._core.losses()

    def step(self, /, *arrays: TensorLike | Inputs, **named: TensorLike) -> float:
        """Takes a batch as a `Model` takes inputs. Returns the loss before the update.

        If the run fails, as it does for a loss that is not finite, load a checkpoint to go on.
        """
        return self._core.step(match(self._inputs, arrays, named))

    def set_learning_rate(self, rate: float) -> None:
        self._core.set_learning_rate(rate)

    def parameter(self, name: str) -> Array:
        """A copy of any persistable variable."""
        return self._core.parameter(name)

    def save_checkpoint(self, path: StrPath) -> None:
        """One file, replaced atomically, with all that the next step depends on."""
        self._core.save_checkpoint(path)

    def load_checkpoint(self, path: StrPath) -> bool:
        """Returns False if there is no such file."""
        return self._core.load_checkpoint(path)

    def inference_program(self) -> Program:
        """The forward pass in test mode, with a copy of the present parameters."""
        return Program(self._core.inference_program())
