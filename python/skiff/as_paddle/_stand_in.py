"""The modules that `import paddle` gives once the stand-in is installed."""

import functools
import importlib
from types import ModuleType
from typing import Any

import skiff.inference
from skiff.inference._version import COMMIT, PADDLE_VERSION

from . import _placeholder


def _nothing() -> None:
    pass


def _no(*args: object) -> bool:
    return False


def _set_device(device: str) -> None:
    if device.partition(":")[0].lower() != "cpu":
        raise ValueError(
            f"paddle.set_device({device!r}): Skiff is standing in for a CPU build of Paddle. "
            "Choose a predictor's device in its Config."
        )


def _try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        raise ImportError(err_msg or f"{module_name} is needed: install it with pip") from error


# The answers are those of a CPU build of Paddle, so a client that may use a GPU takes the CPU.
_DEVICE = {
    "get_device": lambda: "cpu",
    "set_device": _set_device,
    **{
        f"is_compiled_with_{name}": _no
        for name in ("cinn", "cuda", "custom_device", "distribute", "ipu", "rocm", "xpu")
    },
}

_PROVIDED: dict[str, dict[str, Any]] = {
    "paddle": {
        "__version__": PADDLE_VERSION,
        "__git_commit__": COMMIT,
        "disable_signal_handler": _nothing,
        "disable_static": _nothing,
        "enable_static": _nothing,
        **_DEVICE,
    },
    "paddle.device": {"get_all_custom_device_type": list, **_DEVICE},
    "paddle.device.cuda": {"device_count": lambda: 0, "empty_cache": _nothing},
    "paddle.distributed": {
        "get_rank": lambda group=None: 0,
        "get_world_size": lambda group=None: 1,
    },
    "paddle.inference": {
        name: getattr(skiff.inference, name) for name in ("__all__", *skiff.inference.__all__)
    },
    "paddle.utils": {"try_import": _try_import},
    "paddle.version": {
        **dict(zip(("major", "minor", "patch"), PADDLE_VERSION.split("."), strict=True)),
        "full_version": PADDLE_VERSION,
        "commit": COMMIT,
        "cuda": lambda: "False",
        "cudnn": lambda: "False",
    },
}


def _look_up(module: str, name: str) -> Any:
    if f"{module}.{name}" in _PROVIDED:
        return importlib.import_module(f"{module}.{name}")
    return _placeholder.attribute(module, name)


def fill(module: ModuleType) -> None:
    names = vars(module)
    names.update(_PROVIDED.get(module.__name__, {}))
    names["__getattr__"] = functools.partial(_look_up, module.__name__)
