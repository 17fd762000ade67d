"""Lets code that was written for Paddle Inference run, unmodified, on Skiff.

    python -m skiff.as_paddle SCRIPT [ARGS]
    python -m skiff.as_paddle -m MODULE [ARGS]

or, before anything imports paddle:

    import skiff.as_paddle
    skiff.as_paddle.install()

Importing this module changes nothing.
"""

import sys
from pathlib import Path

from ._stand_in import Importer

__all__ = ["install"]


def install() -> None:
    """From now on, `import paddle` gives Skiff's stand-in, whether or not Paddle is installed.

    That holds in this process and in those that multiprocessing starts from it. A second call does
    nothing. Raises RuntimeError if the real Paddle has been imported.
    """
    if any(isinstance(finder, Importer) for finder in sys.meta_path):
        return
    if sys.modules.get("paddle") is not None:
        raise RuntimeError(
            "Skiff cannot stand in for paddle, which is already imported. Call "
            "skiff.as_paddle.install() first, or use skiff.inference beside the real Paddle."
        )
    sys.meta_path.insert(0, Importer())
    # Of all this, a spawned child inherits only sys.path. Scripts expect their own folder first.
    for_children = str(Path(__file__).with_name("_for_children"))
    if for_children not in sys.path:
        sys.path.insert(1, for_children)
