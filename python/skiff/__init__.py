"""Runs and trains PaddlePaddle models. Start at `load`."""

import importlib
from typing import TYPE_CHECKING

from skiff import errors
from skiff.errors import Error

if TYPE_CHECKING:
    from skiff import as_paddle as as_paddle
    from skiff import inference as inference
    from skiff._arrays import LoDArray
    from skiff._builder import ProgramBuilder
    from skiff._inputs import Variable
    from skiff._model import Model, load
    from skiff._program import Executor, Program
    from skiff._registry import Operator, load_plugin, operators
    from skiff._training import Optimizer, Trainer
    from skiff._version import __version__ as __version__


else:
    # NumPy and the library load on first use. The command needs neither, and a script under
    # as_paddle may want to set NumPy's environment first.
    _NAMES = {
        "_arrays": ["LoDArray"],
        "_builder": ["ProgramBuilder"],
        "_version": ["__version__"],
        "_inputs": ["Variable"],
        "_model": ["Model", "load"],
        "_program": ["Executor", "Program"],
        "_registry": ["Operator", "load_plugin", "operators"],
        "_training": ["Optimizer", "Trainer"],
    }

    def __getattr__(name):
        if name in ("as_paddle", "inference"):
            return importlib.import_module(f"skiff.{name}")
        for module, names in _NAMES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"skiff.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'skiff' has no attribute {name!r}")

    def __dir__():
        return [*__all__, "__version__"]


__all__ = [
    "Error",
    "Executor",
    "LoDArray",
    "Model",
    "Operator",
    "Optimizer",
    "Program",
    "ProgramBuilder",
    "Trainer",
    "Variable",
    "errors",
    "load",
    "load_plugin",
    "operators",
]
