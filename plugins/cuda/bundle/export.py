"""Writes a traced PyTorch network as a Paddle model, so that both can run the same weights.

The program is protobuf text, and each parameter is a file of its own, so Paddle is not needed.
"""

import json
import operator
import struct
from pathlib import Path

import torch
from torch import fx, nn

Attribute = bool | int | str | list[int]
# Of Paddle's OpDesc.Attr: the type, and the field that holds the value.
ATTRIBUTE_FORMS = {bool: "BOOLEAN b", int: "INT i", str: "STRING s", list: "INTS ints"}
FLOAT32 = 5


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def serialize(tensor: torch.Tensor) -> bytes:
    """A version, no LoD, another version, the TensorDesc with its length, and the elements."""
    desc = bytes([0x08, FLOAT32]) + b"".join(b"\x10" + varint(size) for size in tensor.shape)
    return (
        struct.pack("<IQIi", 0, 0, 0, len(desc)) + desc + bytes(tensor.detach().numpy().tobytes())
    )


def pair(value: int | tuple[int, ...]) -> list[int]:
    return [value, value] if isinstance(value, int) else list(value)


class Program:
    """One block of a ProgramDesc. Variables go by their names."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.items = [
            'vars { name: "feed" type { type: FEED_MINIBATCH } persistable: true }',
            'vars { name: "fetch" type { type: FETCH_LIST } persistable: true }',
        ]

    def declare(self, name: str, dims: list[int], persistable: bool = False) -> str:
        dense = f"type: LOD_TENSOR lod_tensor {{ tensor {{ data_type: FP32 dims: {dims} }} }}"
        self.items.append(
            f'vars {{ name: "{name}" type {{ {dense} }} persistable: {persistable} }}'
        )
        return name

    def parameter(self, tensor: torch.Tensor) -> str:
        name = self.declare(f"weight{len(self.items)}", list(tensor.shape), persistable=True)
        (self.folder / name).write_bytes(serialize(tensor))
        return name

    def append(
        self, op: str, inputs: dict[str, str], outputs: dict[str, str], **attributes: Attribute
    ) -> None:
        parts = [f'type: "{op}"']
        for field, slots in (("inputs", inputs), ("outputs", outputs)):
            parts += [f'{field} {{ parameter: "{k}" arguments: "{v}" }}' for k, v in slots.items()]
        for name, value in attributes.items():
            form = ATTRIBUTE_FORMS[type(value)]
            parts.append(f'attrs {{ name: "{name}" type: {form}: {json.dumps(value)} }}')
        self.items.append(f"ops {{ {' '.join(parts)} }}")

    def apply(self, op: str, inputs: dict[str, str], **attributes: Attribute) -> str:
        """Appends an operator with one result, whose shape is left for Skiff to infer."""
        result = self.declare(f"value{len(self.items)}", [-1])
        self.append(op, inputs, {"Output" if op == "conv2d" else "Out": result}, **attributes)
        return result

    def add_bias(self, x: str, bias: torch.Tensor | None) -> str:
        if bias is None:
            return x
        return self.apply("elementwise_add", {"X": x, "Y": self.parameter(bias)}, axis=1)

    def save(self) -> None:
        block = "\n".join(self.items)
        (self.folder / "__model__").write_text(f"blocks {{ idx: 0 parent_idx: -1\n{block}\n}}\n")


def translate(program: Program, callee: object, arguments: list[str]) -> str:
    """Appends what a module or a function does. Only the forms in the benchmark's networks."""
    x = arguments[0]
    match callee:
        case nn.Conv2d(padding=tuple(padding)):
            sums = program.apply(
                "conv2d",
                {"Input": x, "Filter": program.parameter(callee.weight)},
                strides=pair(callee.stride),
                paddings=pair(padding),
                dilations=pair(callee.dilation),
                groups=callee.groups,
            )
            return program.add_bias(sums, callee.bias)
        case nn.Linear():
            weight = program.parameter(callee.weight)
            sums = program.apply("matmul_v2", {"X": x, "Y": weight}, trans_y=True)
            return program.add_bias(sums, callee.bias)
        case nn.MaxPool2d():
            return program.apply(
                "pool2d",
                {"X": x},
                pooling_type="max",
                ksize=pair(callee.kernel_size),
                strides=pair(callee.stride),
                paddings=pair(callee.padding),
            )
        case nn.AdaptiveAvgPool2d() | nn.functional.adaptive_avg_pool2d:
            return program.apply(
                "pool2d", {"X": x}, pooling_type="avg", ksize=[1, 1], adaptive=True
            )
        case nn.ReLU():
            return program.apply("relu", {"X": x})
        case nn.ReLU6():
            return program.apply("relu6", {"X": x})
        case nn.Dropout():
            return x
        case operator.add:
            return program.apply("elementwise_add", {"X": x, "Y": arguments[1]})
        case torch.flatten:
            return program.apply("flatten_contiguous_range", {"X": x}, start_axis=1, stop_axis=-1)
    raise NotImplementedError(f"cannot export {callee}")


def export(network: fx.GraphModule, folder: Path) -> None:
    """The network takes one batch of images, which the model calls `x`."""
    program = Program(folder)
    names: dict[fx.Node, str] = {}
    for node in network.graph.nodes:
        arguments = [names[argument] for argument in node.args if isinstance(argument, fx.Node)]
        if node.op == "placeholder":
            names[node] = program.declare("x", [-1] * 4)
            program.append("feed", {"X": "feed"}, {"Out": "x"}, col=0)
        elif node.op == "output":
            program.append("fetch", {"X": arguments[0]}, {"Out": "fetch"}, col=0)
        else:
            callee = network.get_submodule(node.target) if node.op == "call_module" else node.target
            names[node] = translate(program, callee, arguments)
    program.save()
