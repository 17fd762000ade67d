"""What the stand-in gives for the parts of Paddle that Skiff lacks.

Clients import much that they never use, such as the base classes of their training code. So naming
a part succeeds, and only using it is an error.
"""

import functools
from abc import ABCMeta
from typing import Any, NoReturn


def not_provided(name: str) -> str:
    return (
        f"{name} is not available: Skiff is standing in for Paddle, and provides only "
        "paddle.inference and the queries about Paddle's version and devices"
    )


class _PlaceholderType(ABCMeta):
    """A placeholder is a class, so that it can be a base, an annotation or isinstance's second
    argument. This is an ABCMeta so that a client's class can also derive from an ABC."""

    def __getattr__(cls, name: str) -> Any:
        if not _is_placeholder(cls):
            raise AttributeError(f"type object '{cls.__name__}' has no attribute '{name}'")
        return attribute(_name_in_paddle(cls), name)

    def __getitem__(cls, key: object) -> type:
        """A generic base, such as Dataset[Image], is only named."""
        return _refuse(cls) if isinstance(key, int | slice | str) else cls

    def __bool__(cls) -> bool:
        return _refuse(cls) if _is_placeholder(cls) else True


def _is_placeholder(cls: type) -> bool:
    """As opposed to a client's class that derives from one."""
    return cls.__module__ == "paddle"


def _name_in_paddle(cls: type) -> str:
    return f"paddle.{cls.__qualname__}"


def _refuse(cls: type, /, *args: object, **kwargs: object) -> NoReturn:
    name = _name_in_paddle(next(filter(_is_placeholder, cls.__mro__)))
    if not _is_placeholder(cls):
        name += f", the base of {cls.__name__},"
    raise NotImplementedError(not_provided(name))


# A constant, such as paddle.pi or paddle.float32, is used without a call.
_OPERATORS = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
_OTHER_USES = ["call", "contains", "index", "float", "neg", "lt", "le", "gt", "ge"]
for _use in [*_OPERATORS, *(f"r{each}" for each in _OPERATORS), *_OTHER_USES]:
    setattr(_PlaceholderType, f"__{_use}__", _refuse)


@functools.cache
def attribute(owner: str, name: str) -> type:
    """The one placeholder for `name` in `owner`, such as "Layer" in "paddle.nn"."""
    # Python and its libraries probe for such names, and must not find them.
    if name.startswith("_"):
        raise AttributeError(not_provided(f"{owner}.{name}"))
    path = f"{owner}.{name}".removeprefix("paddle.")
    return _PlaceholderType(name, (), {"__module__": "paddle", "__qualname__": path})
