"""Writes PIR's JSON and Paddle's records of parameters, as pir_text.h does for C++."""

import json
import struct


def tagged(tag, data):
    return {"#": tag, "D": data}


def tensor(dims, element="f32", tag="0.t_dtensor"):
    return tagged(tag, [{"#": f"0.t_{element}"}, list(dims), "NCHW", [], 0])


def attribute(value):
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        return tagged("0.a_array", [attribute(each) for each in value])
    tags = {bool: "0.a_bool", int: "0.a_i32", float: "0.a_f64", str: "0.a_str"}
    return tagged(tags[type(value)], value)


def op(op_name, operands=(), results=None, regions=(), **attributes):
    """`results` maps the number of each value to its type."""
    return {
        "#": op_name,
        "A": [{"N": key, "AT": attribute(value)} for key, value in attributes.items()],
        "I": [{"%": operand} for operand in operands],
        "O": [{"%": number, "TT": kind} for number, kind in (results or {}).items()],
        "regions": list(regions),
    }


def parameter(number, name, kind):
    return {"#": "p", "A": [0, 1, 1, name], "O": {"%": number, "TT": kind}}


def region(ops, arguments=None):
    args = [{"#": number, "TT": kind} for number, kind in (arguments or {}).items()]
    return {"blocks": [{"args": args, "ops": ops}]}


def program(ops, **layout):
    document = {"base_code": {"magic": "pir", "version": 3}, "program": {"regions": [region(ops)]}}
    return json.dumps(document, **layout)


def record(dtype_code, dims, elements, lod=()):
    """Each of `dims` is below 128, and so takes one byte."""
    levels = [struct.pack(f"<Q{len(level)}Q", 8 * len(level), *level) for level in lod]
    desc = bytes([0x08, dtype_code, *(byte for dim in dims for byte in (0x10, dim))])
    header = struct.pack("<IQ", 0, len(lod)) + b"".join(levels) + struct.pack("<Ii", 0, len(desc))
    return header + desc + elements
