from dataclasses import dataclass
from typing import Any, NamedTuple

from skiff import _core
from skiff._options import StrPath, opening


class Slot(NamedTuple):
    """An input or an output. A duplicable one takes a list, and a dispensable one may be absent."""

    name: str
    doc: str
    duplicable: bool
    dispensable: bool
    unused: bool


class Attribute(NamedTuple):
    """`choices` are an enum's values, and `from_tensors` the input slots that override it."""

    name: str
    doc: str
    type: str
    required: bool
    default: Any
    choices: tuple[str, ...]
    from_tensors: tuple[str, ...]
    unused: bool


class KernelKey(NamedTuple):
    backend: str
    layout: str
    dtype: str


@dataclass(frozen=True)
class Operator:
    """What an operator declares. Programs may name what is `unused`, but it has no effect."""

    type: str
    doc: str
    inputs: dict[str, Slot]
    outputs: dict[str, Slot]
    attrs: dict[str, Attribute]
    kernels: tuple[KernelKey, ...]


def describe(op_type: str) -> Operator:
    fields = _core.describe_operator(op_type)
    return Operator(
        type=op_type,
        doc=fields["doc"],
        inputs={slot["name"]: Slot(**slot) for slot in fields["inputs"]},
        outputs={slot["name"]: Slot(**slot) for slot in fields["outputs"]},
        attrs={attr["name"]: Attribute(**attr) for attr in fields["attrs"]},
        kernels=tuple(KernelKey(**key) for key in fields["kernels"]),
    )


def operators() -> dict[str, Operator]:
    """All that are registered now, by type."""
    return {op_type: describe(op_type) for op_type in _core.operator_types()}


def load_plugin(path: StrPath) -> None:
    """Adds a shared library's operators, kernels and device: all of them, or none if it raises."""
    with opening(path):
        _core.load_plugin(path)
