"""Lets code that was written for Paddle Inference run, unmodified, on Skiff.

    python -m skiff.as_paddle SCRIPT [ARGS]
    python -m skiff.as_paddle -m MODULE [ARGS]

or, before anything imports paddle:

    import skiff.as_paddle
    skiff.as_paddle.install()

Importing this module changes nothing.
"""

import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

__all__ = ["install"]


class _Importer(MetaPathFinder, Loader):
    """Makes paddle, and any module under it."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname.partition(".")[0] != "paddle":
            return None
        return ModuleSpec(fullname, self, origin="Skiff's stand-in", is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        # No sooner, since a script may set variables that NumPy reads when it is imported.
        from ._stand_in import fill

        fill(module)


def install() -> None:
    """From now on, `import paddle` gives Skiff's stand-in, whether or not Paddle is installed.

    That holds in this process and in those that multiprocessing starts from it. A second call does
    nothing. Raises RuntimeError if the real Paddle has been imported.
    """
    if any(isinstance(finder, _Importer) for finder in sys.meta_path):
        return
    if sys.modules.get("paddle") is not None:
        raise RuntimeError(
            "Skiff cannot stand in for paddle, which is already imported. Call "
            "skiff.as_paddle.install() first, or use skiff.inference beside the real Paddle."
        )
    sys.meta_path.insert(0, _Importer())
    # Of all this, a spawned child inherits only sys.path. Scripts expect their own folder first.
    for_children = str(Path(__file__).with_name("_for_children"))
    if for_children not in sys.path:
        sys.path.insert(1, for_children)
