"""Turns a race between threads in one predictor into an error.

A request is several calls: set the inputs, run, read the outputs. Threads may hand a predictor over
between any two of them. So it is not enough to refuse calls that overlap: a thread must also be
told if another has replaced what it was about to use.
"""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from skiff import errors

_ADVICE = "a predictor serves one thread at a time, so give each its own clone()"


class Turns:
    """Refuses calls that overlap."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    @contextmanager
    def take(self) -> Iterator[None]:
        if not self._lock.acquire(blocking=False):
            raise errors.PreconditionNotMet(f"another thread is using this predictor; {_ADVICE}")
        try:
            yield
        finally:
            self._lock.release()


class Ownership:
    """Whose request an input or an output belongs to. It is used only during a turn."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._unread_by: threading.Thread | None = None
        self._overtaken: weakref.WeakSet[threading.Thread] = weakref.WeakSet()

    def note_write(self, owner: threading.Thread) -> None:
        if self._unread_by is not None:
            self._overtaken.add(self._unread_by)
        self._overtaken.discard(owner)
        self._unread_by = owner

    def check_is_intact(self) -> None:
        """For the calling thread."""
        if threading.current_thread() in self._overtaken:
            raise errors.PreconditionNotMet(
                f"another thread has replaced {self._name} in the middle of this request; {_ADVICE}"
            )

    def note_read(self) -> None:
        self._unread_by = None
