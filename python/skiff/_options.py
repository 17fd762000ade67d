"""Arguments that several functions take."""

import contextlib
import os
from collections.abc import Iterable, Iterator

from skiff import _core, errors

StrPath = str | os.PathLike[str]
Names = str | Iterable[str]


def list_of(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def check_positive(**options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not value > 0:
            raise errors.InvalidArgument(f"{name} must be above 0, or None, but is {value}")


def make_config(
    threads: int | None, device: str, optimize: bool, timeout: float | None = None
) -> _core.Config:
    check_positive(threads=threads, timeout=timeout)
    config = _core.Config()
    config.threads = threads or 0
    config.device = device
    config.optimize = optimize
    config.set_timeout(timeout or 0)
    return config


@contextlib.contextmanager
def opening(*paths: StrPath | None) -> Iterator[None]:
    """Tells a missing file from all else that may be absent, such as an operator or a library."""
    try:
        yield
    except (errors.NotFound, errors.Unavailable) as error:
        if all(path is None or os.access(path, os.F_OK) for path in paths):
            raise
        raise errors.FileNotFound(*error.args) from None
